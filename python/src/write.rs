//! Writes a stream of Arrow data as one Parquet file, or into a table.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use parquet_rebase::arrow::array::RecordBatchReader;
use parquet_rebase::dataset::{Codec, OutputFile, TableWriter};
use parquet_rebase::parquet::file::properties::WriterProperties;
use parquet_rebase::{ArrowWriter, ArrowWriterOptions, Error, WriteOptions};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3_arrow::input::AnyRecordBatch;

use crate::cautions;
use crate::errors::Result;
use crate::storage::{Pairs, storage_options};

/// Ctrl-C is heeded after so many rows.
const ROWS_AT_A_TIME: usize = 64 << 10;

#[derive(FromPyObject)]
pub enum Target<'py> {
    Location(PathBuf),
    /// A function that writes all the bytes that it is given.
    Function(Bound<'py, PyAny>),
}

/// The attributes of `_write.Writing`.
#[derive(FromPyObject)]
pub struct Writing {
    rebase_options: Pairs,
    storage_options: Pairs,
    compression: String,
    row_group_size: Option<NonZeroUsize>,
    overwrite: bool,
}

/// How many values were moved to 1582-10-15, and what else the caller should know.
type Written = (usize, Vec<String>);

#[pyfunction]
pub fn write(
    py: Python<'_>,
    data: AnyRecordBatch,
    target: Target<'_>,
    writing: Writing,
) -> PyResult<Written> {
    let batches = data.into_reader()?;
    let cautions = cautions::of_schema(&batches.schema(), &writing.rebase_options()?, &[]);
    let moved_labels = match target {
        Target::Location(location) => {
            let written = writing.write_file(py, batches, &location);
            written.map_err(|failure| failure.into_exception(Some(location)))?
        }
        Target::Function(write_all) => writing.encode(py, batches, |bytes| {
            write_all.call1((PyBytes::new(py, bytes),))?;
            Ok(())
        })?,
    };
    Ok((moved_labels, cautions))
}

#[pyfunction]
pub fn begin_table(py: Python<'_>, table: PathBuf, storage: Pairs, append: bool) -> Result<()> {
    Ok(py.detach(|| TableWriter::begin(table, &storage_options(&storage)?, append))?)
}

#[pyfunction]
pub fn complete_table(py: Python<'_>, table: PathBuf, storage: Pairs) -> Result<()> {
    Ok(py.detach(|| TableWriter::complete(table, &storage_options(&storage)?))?)
}

/// Writes files whose names start with `name`, between [`begin_table`] and [`complete_table`].
#[pyfunction]
pub fn write_into_table(
    py: Python<'_>,
    data: AnyRecordBatch,
    table: PathBuf,
    name: &str,
    partition_columns: Vec<String>,
    writing: Writing,
) -> Result<Written> {
    let mut batches = data.into_reader()?;
    let schema = batches.schema();
    let mut cautions = cautions::of_schema(&schema, &writing.rebase_options()?, &partition_columns);
    let storage = storage_options(&writing.storage_options)?;
    let mut writer = TableWriter::new(
        table,
        &storage,
        name,
        schema,
        &partition_columns,
        writing.options()?,
    )?;
    while let Some(batch) = py.detach(|| batches.next()) {
        let batch = batch?;
        cautions::add_those_of_partitions(&batch, &partition_columns, &mut cautions);
        for start in (0..batch.num_rows()).step_by(ROWS_AT_A_TIME) {
            let rows = batch.slice(start, ROWS_AT_A_TIME.min(batch.num_rows() - start));
            py.detach(|| writer.write(&rows))?;
            py.check_signals()?;
        }
    }
    Ok((py.detach(|| writer.finish())?, cautions))
}

type Batches = Box<dyn RecordBatchReader + Send>;

impl Writing {
    fn write_file(&self, py: Python<'_>, batches: Batches, location: &Path) -> Result<usize> {
        let storage = storage_options(&self.storage_options)?;
        let mut file = py.detach(|| OutputFile::create(location, &storage, self.overwrite))?;
        let moved_labels = self.encode(py, batches, |bytes| {
            Ok(py.detach(|| file.write_all(bytes)).map_err(Error::from)?)
        })?;
        py.detach(|| file.commit())?;
        Ok(moved_labels)
    }

    fn rebase_options(&self) -> Result<WriteOptions> {
        Ok(WriteOptions::from_spark_options(
            self.rebase_options.clone(),
        )?)
    }

    fn options(&self) -> Result<ArrowWriterOptions> {
        let codec = self.compression.parse::<Codec>()?.try_into()?;
        let mut properties = WriterProperties::builder().set_compression(codec);
        if let Some(rows) = self.row_group_size {
            properties = properties.set_max_row_group_row_count(Some(rows.get()));
        }
        Ok(ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_rebase_options(self.rebase_options()?))
    }

    /// Gives `take` the bytes of each row group as it ends, and then the footer.
    fn encode(
        &self,
        py: Python<'_>,
        mut batches: Batches,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        let mut writer =
            ArrowWriter::try_new_with_options(Vec::new(), batches.schema(), self.options()?)?;
        while let Some(batch) = py.detach(|| batches.next()) {
            let batch = batch?;
            for start in (0..batch.num_rows()).step_by(ROWS_AT_A_TIME) {
                let rows = batch.slice(start, ROWS_AT_A_TIME.min(batch.num_rows() - start));
                py.detach(|| writer.write(&rows))?;
                if !writer.inner().is_empty() {
                    take(&std::mem::take(writer.inner_mut()))?;
                }
                py.check_signals()?;
            }
        }
        py.detach(|| writer.finish())?;
        take(writer.inner())?;
        Ok(writer.moved_labels())
    }
}
