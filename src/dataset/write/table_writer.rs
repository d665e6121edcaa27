//! Sorts rows by their partition, and writes the files of each.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;

use super::file_writer::FileWriter;
use super::output_file::OutputFile;
use super::sizes::bytes_of_batch;
use super::{directories, partitioner};
use crate::dataset::parallel;
use crate::dataset::store::StorageOptions;
use crate::dataset::table::names::is_data;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_own_panic;
use crate::prune::{find_field, unknown_column};
use crate::writer::{ArrowWriter, ArrowWriterOptions};

/// Once the rows in memory take this much, each partition among them gets a file.
const MOST_HELD_BYTES: usize = 128 << 20;
/// Rows are split by their directory in chunks of about this many bytes, which fit the processor's cache.
const CHUNK_BYTES: usize = 4 << 20;
/// A thread waits for the disk after each file.
const THREADS_PER_CORE: usize = 2;

/// Writes batches as Parquet files in the `key=value` directories of a table. It holds about 128 MiB of rows, and a few open files.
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
/// let go_on = || Ok::<_, parquet_rebase::Error>(());
/// writer.write(&batch, go_on)?;
/// writer.finish(go_on)?;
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
    /// The rows in memory, in chunks of one or more batches. The last chunk may take more.
    held: Vec<Vec<RecordBatch>>,
    held_bytes: usize,
    /// How often the held rows were written out.
    turns: usize,
    moved_labels: usize,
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
            held_bytes: 0,
            turns: 0,
            moved_labels: 0,
        })
    }

    /// Takes the rows of `batch`. `go_on` is called after each file, and its error ends the work.
    ///
    /// # Errors
    /// If the batch has other types, a value in it or in an earlier one is refused, or writing fails.
    pub fn write<E: From<Error>>(
        &mut self,
        batch: &RecordBatch,
        go_on: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        let batch = RecordBatch::try_new(self.schema.clone(), batch.columns().to_vec())
            .map_err(|error| Error::new(ErrorKind::SchemaMismatch, error.to_string()))?;
        let rows_per_chunk = batch
            .num_rows()
            .div_ceil(bytes_of_batch(&batch).div_ceil(CHUNK_BYTES).max(1))
            .max(1);
        for start in (0..batch.num_rows()).step_by(rows_per_chunk) {
            let rows = batch.slice(start, rows_per_chunk.min(batch.num_rows() - start));
            let bytes = bytes_of_batch(&rows);
            // Only short batches are put together, since that copies them.
            let fits = bytes < CHUNK_BYTES / 8
                && self.held_bytes / CHUNK_BYTES == (self.held_bytes + bytes) / CHUNK_BYTES;
            match self.held.last_mut() {
                Some(chunk) if fits => chunk.push(rows),
                _ => self.held.push(vec![rows]),
            }
            self.held_bytes += bytes;
            if self.held_bytes >= MOST_HELD_BYTES {
                self.write_held_rows(&go_on)?;
            }
        }
        Ok(())
    }

    /// Writes the rows that are left, and returns how many values were moved to 1582-10-15.
    ///
    /// # Errors
    /// As for [`Self::write`].
    pub fn finish<E: From<Error>>(mut self, go_on: impl Fn() -> Result<(), E>) -> Result<usize, E> {
        // Without partitions, even no rows give a file, from which readers take the columns.
        if self.partition_columns.is_empty() && self.turns == 0 {
            self.held
                .push(vec![RecordBatch::new_empty(self.schema.clone())]);
        }
        self.write_held_rows(&go_on)?;
        Ok(self.moved_labels)
    }

    fn write_held_rows<E: From<Error>>(
        &mut self,
        go_on: &impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        let cores = parallel::cores();
        let split = parallel::try_map(std::mem::take(&mut self.held), cores, |chunk| {
            let batch = match chunk.as_slice() {
                [only] => only.clone(),
                several => concat_batches(&self.schema, several)?,
            };
            partitioner::split(
                &batch,
                &self.partition_columns,
                &self.stored_columns,
                &self.options.rebase,
            )
        })?;
        let mut by_directory: BTreeMap<PathBuf, Vec<RecordBatch>> = BTreeMap::new();
        let mut moved_labels = 0;
        for (parts, moved) in split {
            moved_labels += moved;
            for (directory, rows) in parts {
                by_directory.entry(directory).or_default().push(rows);
            }
        }

        let threads = by_directory.len().min(cores * THREADS_PER_CORE);
        let threads_per_file = NonZeroUsize::new(cores.div_ceil(threads.max(1)));
        let write = |(directory, batches): (PathBuf, Vec<RecordBatch>)| {
            let path = self
                .table
                .join(directory)
                .join(format!("{}.c{:03}.parquet", self.name, self.turns));
            catch_own_panic(|| self.write_file(&path, &batches, threads_per_file))
                .map_err(|error| error.in_file(&path))
        };
        parallel::for_each_in_order(by_directory, threads, 4 * threads, write, |moved| {
            moved_labels += moved?;
            go_on()
        })?;
        self.moved_labels += moved_labels;
        self.held_bytes = 0;
        self.turns += 1;
        Ok(())
    }

    fn write_file(
        &self,
        path: &Path,
        batches: &[RecordBatch],
        threads: Option<NonZeroUsize>,
    ) -> Result<usize> {
        let schema = Arc::new(self.schema.project(&self.stored_columns)?);
        let mut writer = FileWriter::new(
            OutputFile::create(path, &self.storage, true)?,
            schema,
            self.options.clone(),
            threads,
        )?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        let (file, moved_labels) = writer.finish()?;
        file.commit()?;
        Ok(moved_labels)
    }
}
