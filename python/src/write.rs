//! Writes a stream of Arrow data as one Parquet file, or into a table.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use parquet_rebase::__private::{FileWriter, OutputFile, TableWriter};
use parquet_rebase::arrow::array::RecordBatchReader;
use parquet_rebase::arrow::datatypes::SchemaRef;
use parquet_rebase::dataset::Codec;
use parquet_rebase::parquet::file::properties::WriterProperties;
use parquet_rebase::{ArrowWriterOptions, WriteOptions};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3_arrow::input::AnyRecordBatch;

use crate::background::lock;
use crate::errors::Result;
use crate::storage::{Pairs, storage_options};
use crate::warnings;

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
    let warnings = warnings::of_schema(&batches.schema(), &writing.rebase_options()?, &[]);
    let moved_labels = match target {
        Target::Location(location) => {
            let written = writing.write_file(py, batches, &location);
            written.map_err(|failure| failure.into_exception(Some(location)))?
        }
        Target::Function(write_all) => {
            let pass_on = |bytes: &mut Vec<u8>| {
                if !bytes.is_empty() {
                    write_all.call1((PyBytes::new(py, &std::mem::take(bytes)),))?;
                }
                Ok(())
            };
            let (mut rest, moved_labels) = writing.encode(py, batches, Vec::new(), pass_on)?;
            pass_on(&mut rest)?;
            moved_labels
        }
    };
    Ok((moved_labels, warnings))
}

/// The library's job. Until it is complete, closing it removes its files.
#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct TableJob(Mutex<Option<parquet_rebase::__private::TableJob>>);

#[pymethods]
impl TableJob {
    /// `data` gives the columns of the rows that will be written.
    #[new]
    fn new(
        py: Python<'_>,
        id: &str,
        data: AnyRecordBatch,
        table: PathBuf,
        partition_columns: Vec<String>,
        writing: Writing,
        append: bool,
    ) -> Result<Self> {
        let writer = writing.table_writer(table, id, data.schema()?, &partition_columns)?;
        let job = py.detach(|| parquet_rebase::__private::TableJob::begin(id, &writer, append))?;
        Ok(Self(Mutex::new(Some(job))))
    }

    fn complete(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| {
            lock(&self.0)
                .take()
                .map_or(Ok(()), parquet_rebase::__private::TableJob::complete)
        })?)
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(lock(&self.0).take()));
    }
}

/// Writes files whose names start with `name`. With `whole_job`, it is the only writer: that has the job's id, and whether it appends.
#[pyfunction]
pub fn write_into_table(
    py: Python<'_>,
    data: AnyRecordBatch,
    table: PathBuf,
    name: &str,
    partition_columns: Vec<String>,
    writing: Writing,
    whole_job: Option<(String, bool)>,
) -> Result<Written> {
    let mut batches = data.into_reader()?;
    let schema = batches.schema();
    let warnings = warnings::of_schema(&schema, &writing.rebase_options()?, &partition_columns);
    let mut writer = writing.table_writer(table, name, schema, &partition_columns)?;
    let begin = |(id, append): (String, bool)| {
        parquet_rebase::__private::TableJob::begin(&id, &writer, append)
    };
    let job = py.detach(|| whole_job.map(begin).transpose())?;
    let go_on = || Result::Ok(Python::attach(|py| py.check_signals())?);
    while let Some(batch) = py.detach(|| batches.next()) {
        let batch = batch?;
        py.detach(|| writer.write(&batch, go_on))?;
        go_on()?;
    }
    let moved_labels = py.detach(|| writer.finish(go_on))?;
    py.detach(|| {
        job.map(parquet_rebase::__private::TableJob::complete)
            .transpose()
    })?;
    Ok((moved_labels, warnings))
}

type Batches = Box<dyn RecordBatchReader + Send>;

impl Writing {
    fn table_writer(
        &self,
        table: PathBuf,
        name: &str,
        schema: SchemaRef,
        partition_columns: &[String],
    ) -> Result<TableWriter> {
        let storage = storage_options(&self.storage_options)?;
        Ok(TableWriter::new(
            table,
            &storage,
            name,
            schema,
            partition_columns,
            self.options()?,
        )?)
    }

    fn write_file(&self, py: Python<'_>, batches: Batches, location: &Path) -> Result<usize> {
        let storage = storage_options(&self.storage_options)?;
        let mut file = py.detach(|| OutputFile::create(location, &storage, self.overwrite))?;
        let (_, moved_labels) = self.encode(py, batches, &mut file, |_| Ok(()))?;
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

    /// Writes a whole file to `sink`, which `on_progress` is shown every so often. Returns it with the count of moved values.
    fn encode<W: Write + Send>(
        &self,
        py: Python<'_>,
        mut batches: Batches,
        sink: W,
        on_progress: impl Fn(&mut W) -> Result<()>,
    ) -> Result<(W, usize)> {
        let mut writer = FileWriter::new(sink, batches.schema(), self.options()?, None)?;
        while let Some(batch) = py.detach(|| batches.next()) {
            let batch = batch?;
            for start in (0..batch.num_rows()).step_by(ROWS_AT_A_TIME) {
                let rows = batch.slice(start, ROWS_AT_A_TIME.min(batch.num_rows() - start));
                py.detach(|| writer.write(&rows))?;
                on_progress(writer.inner_mut())?;
                py.check_signals()?;
            }
        }
        Ok(py.detach(|| writer.finish())?)
    }
}
