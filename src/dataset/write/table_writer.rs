//! Sorts rows by their partition, and writes the files of each.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;
use arrow::datatypes::SchemaRef;

use super::directories;
use super::output_file::OutputFile;
use crate::dataset::store::StorageOptions;
use crate::dataset::table::names::is_data;
use crate::error::{Error, ErrorKind, Result};
use crate::prune::{find_field, unknown_column};
use crate::writer::{ArrowWriter, ArrowWriterOptions};

/// Once the rows in memory take this much, each partition among them gets a file.
const MOST_HELD_BYTES: usize = 128 << 20;
const ROWS_PER_BATCH: usize = 8192;

/// A row by the number of its batch and its place in that.
type Row = (usize, usize);

/// Writes batches as Parquet files in the `key=value` directories of a table. It holds about 128 MiB of rows, and one open file.
///
/// Begin a [`TableJob`](super::TableJob), let any number of writers work, also in other processes, and then complete the job.
///
/// ```
/// use std::sync::Arc;
/// use parquet_rebase::arrow::array::{Date32Array, Int32Array, RecordBatch};
/// use parquet_rebase::{__private::{TableJob, TableWriter}, dataset::StorageOptions};
///
/// let (ids, days) = (Int32Array::from(vec![7]), Date32Array::from(vec![-719_162]));
/// let batch = RecordBatch::try_from_iter([("id", Arc::new(ids) as _), ("day", Arc::new(days) as _)])?;
/// let (table, storage) = (tempfile::tempdir()?, StorageOptions::new());
/// let mut writer = TableWriter::new(&table, &storage, "part-0-job7", batch.schema(), &["day"], Default::default())?;
/// let job = TableJob::begin("job7", &writer, false)?;
/// writer.write(&batch)?;
/// writer.finish()?;
/// job.complete()?;
/// assert!(table.path().join("day=0001-01-01/part-0-job7.c000.parquet").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct TableWriter {
    pub(super) table: PathBuf,
    pub(super) storage: StorageOptions,
    pub(super) name: String,
    pub(super) options: ArrowWriterOptions,
    pub(super) schema: SchemaRef,
    pub(super) partition_columns: Vec<usize>,
    pub(super) stored_columns: Vec<usize>,
    /// Batches of the stored columns, and the rows of each directory in them.
    pub(super) held: Vec<RecordBatch>,
    pub(super) rows_by_directory: BTreeMap<PathBuf, Vec<Row>>,
    pub(super) held_bytes: usize,
    /// How often the held rows were written out.
    pub(super) turns: usize,
    pub(super) moved_labels: usize,
}

impl TableWriter {
    /// A writer whose files start with `name`. They replace files of the same names, so a task that is run again adds no rows.
    ///
    /// # Errors
    /// If a partition column is unknown or has no form as text, no other column is left, or the options do not fit those.
    pub fn new(
        table: impl AsRef<Path>,
        storage: &StorageOptions,
        name: &str,
        schema: SchemaRef,
        partition_columns: &[impl AsRef<str>],
        options: ArrowWriterOptions,
    ) -> Result<Self> {
        let invalid = |message: &str| Error::new(ErrorKind::InvalidOption, message);
        if !is_data(name, false) || name.is_empty() || name.contains(['/', '\\']) {
            return Err(invalid("readers would not find a file of this name").in_file(name));
        }
        let mut partitions = Vec::new();
        for name in partition_columns.iter().map(AsRef::as_ref) {
            let column = find_field(schema.fields(), name)
                .ok_or_else(|| unknown_column(name, schema.fields()))?;
            if partitions.contains(&column) || name.is_empty() {
                return Err(
                    invalid("a partition column needs a name, and can be named only once")
                        .in_column(name),
                );
            }
            crate::writer::spark_2_4::refuse_period(schema.field(column))
                .and_then(|()| {
                    directories::check_type(schema.field(column).data_type(), &options.rebase)
                })
                .map_err(|error| error.in_column(name))?;
            partitions.push(column);
        }
        let stored_columns: Vec<usize> = (0..schema.fields().len())
            .filter(|column| !partitions.contains(column))
            .collect();
        if stored_columns.is_empty() {
            return Err(invalid(
                "a table needs a column that it is not partitioned by",
            ));
        }
        // Whatever the writer refuses in the schema is reported before a row is taken.
        ArrowWriter::try_new_with_options(
            std::io::sink(),
            Arc::new(schema.project(&stored_columns)?),
            options.clone(),
        )?;
        Ok(Self {
            table: table.as_ref().to_owned(),
            storage: storage.clone(),
            name: name.to_owned(),
            options,
            schema,
            partition_columns: partitions,
            stored_columns,
            held: Vec::new(),
            rows_by_directory: BTreeMap::new(),
            held_bytes: 0,
            turns: 0,
            moved_labels: 0,
        })
    }

    /// Takes the rows of `batch`.
    ///
    /// # Errors
    /// If the batch has other types, a value is refused, or writing fails.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = RecordBatch::try_new(self.schema.clone(), batch.columns().to_vec())
            .map_err(|error| Error::new(ErrorKind::SchemaMismatch, error.to_string()))?;
        for start in (0..batch.num_rows()).step_by(ROWS_PER_BATCH) {
            self.hold(&batch.slice(start, ROWS_PER_BATCH.min(batch.num_rows() - start)))?;
            if self.held_bytes >= MOST_HELD_BYTES {
                self.write_held_rows()?;
            }
        }
        Ok(())
    }

    /// Writes the rows that are left, and returns how many values were moved to 1582-10-15.
    ///
    /// # Errors
    /// If a value is refused, or writing fails.
    pub fn finish(mut self) -> Result<usize> {
        // Without partitions, even no rows give a file, from which readers take the columns.
        if self.partition_columns.is_empty() && self.turns == 0 {
            self.rows_by_directory.entry(PathBuf::new()).or_default();
        }
        self.write_held_rows()?;
        Ok(self.moved_labels)
    }

    fn hold(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut directories = vec![PathBuf::new(); batch.num_rows()];
        for column in &self.partition_columns {
            let name = self.schema.field(*column).name();
            let texts = directories::texts_of(
                batch.column(*column),
                &self.options.rebase,
                &mut self.moved_labels,
            )
            .map_err(|error| error.in_column(name))?;
            for (directory, text) in directories.iter_mut().zip(texts) {
                directory.push(
                    directories::name_for(name, text.as_deref())
                        .map_err(|error| error.in_column(name))?,
                );
            }
        }
        for (row, directory) in directories.into_iter().enumerate() {
            let bytes_of_entry = directory.capacity() + size_of::<(PathBuf, Vec<Row>)>();
            let rows = self.rows_by_directory.entry(directory).or_default();
            self.held_bytes += size_of::<Row>() + if rows.is_empty() { bytes_of_entry } else { 0 };
            rows.push((self.held.len(), row));
        }
        let stored = batch.project(&self.stored_columns)?;
        for array in stored.columns() {
            self.held_bytes += array.to_data().get_slice_memory_size()?;
        }
        self.held.push(stored);
        Ok(())
    }

    fn write_held_rows(&mut self) -> Result<()> {
        for (directory, rows) in std::mem::take(&mut self.rows_by_directory) {
            let path = self
                .table
                .join(directory)
                .join(format!("{}.c{:03}.parquet", self.name, self.turns));
            self.moved_labels += self
                .write_file(&path, &rows)
                .map_err(|error| error.in_file(&path))?;
        }
        self.held.clear();
        self.held_bytes = 0;
        self.turns += 1;
        Ok(())
    }

    fn write_file(&self, path: &Path, rows: &[Row]) -> Result<usize> {
        let schema = Arc::new(self.schema.project(&self.stored_columns)?);
        let file = OutputFile::create(path, &self.storage, true)?;
        let mut writer = ArrowWriter::try_new_with_options(file, schema, self.options.clone())?;
        for rows in rows.chunks(ROWS_PER_BATCH) {
            writer.write(&self.batch_of(rows)?)?;
        }
        let moved_labels = writer.moved_labels();
        let mut file = writer.into_inner()?;
        file.flush()?;
        file.commit()?;
        Ok(moved_labels)
    }

    /// Only the batches that have one of the `rows` are looked at, which matters if there are many small partitions.
    fn batch_of(&self, rows: &[Row]) -> Result<RecordBatch> {
        let mut batches = Vec::new();
        let mut renumbered = Vec::with_capacity(rows.len());
        for of_one_batch in rows.chunk_by(|left, right| left.0 == right.0) {
            renumbered.extend(of_one_batch.iter().map(|(_, row)| (batches.len(), *row)));
            batches.push(&self.held[of_one_batch[0].0]);
        }
        Ok(interleave_record_batch(&batches, &renumbered)?)
    }
}
