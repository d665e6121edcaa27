//! Writes one Parquet file, and encodes its columns side by side.

use std::io::Write;
use std::num::NonZeroUsize;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::sizes::bytes_of_batch;
use crate::dataset::parallel;
use crate::error::Result;
use crate::writer::{
    ArrowWriter, ArrowWriterOptions, ColumnWriter, ColumnWriterFactory, ParallelFileWriter,
};

/// The threads meet after this many bytes of rows. Until then the batches are held.
const BYTES_AT_A_TIME: usize = 16 << 20;
/// Less is encoded on the caller's thread.
const FEWEST_BYTES_FOR_THREADS: usize = 256 << 10;

/// Gives the file that [`ArrowWriter`] would give.
#[derive(Debug)]
pub struct FileWriter<W: Write> {
    file: ParallelFileWriter<W>,
    factory: ColumnWriterFactory,
    threads: usize,
    rows_per_group: usize,
    groups: usize,
    /// The open row group: its writers, the batches that they have not seen yet, and its rows in both.
    columns: Vec<ColumnWriter>,
    held: Vec<RecordBatch>,
    held_bytes: usize,
    rows: usize,
}

impl<W: Write + Send> FileWriter<W> {
    /// Without `threads`, it takes one for each core.
    ///
    /// # Errors
    /// If the options do not fit the schema.
    pub fn new(
        sink: W,
        schema: SchemaRef,
        options: ArrowWriterOptions,
        threads: Option<NonZeroUsize>,
    ) -> Result<Self> {
        let rows_per_group = options
            .properties
            .max_row_group_row_count()
            .unwrap_or(usize::MAX);
        let (file, factory) =
            ArrowWriter::try_new_with_options(sink, schema, options)?.into_serialized_writer()?;
        let threads = threads.map_or_else(parallel::cores, NonZeroUsize::get);
        Ok(Self {
            file,
            factory,
            threads,
            rows_per_group,
            groups: 0,
            columns: Vec::new(),
            held: Vec::new(),
            held_bytes: 0,
            rows: 0,
        })
    }

    /// # Errors
    /// If this batch or an earlier one has other types or a value that is refused, or if writing fails.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut done = 0;
        while done < batch.num_rows() && batch.num_columns() > 0 {
            let part = batch.slice(
                done,
                (batch.num_rows() - done).min(self.rows_per_group - self.rows),
            );
            done += part.num_rows();
            self.rows += part.num_rows();
            self.held_bytes += bytes_of_batch(&part);
            self.held.push(part);
            if self.rows == self.rows_per_group || self.held_bytes >= BYTES_AT_A_TIME {
                self.encode_held(self.rows == self.rows_per_group)?;
            }
        }
        Ok(())
    }

    fn encode_held(&mut self, ends_group: bool) -> Result<()> {
        if self.columns.is_empty() {
            self.columns = self.factory.create_column_writers(self.groups)?;
        }
        let threads = if std::mem::take(&mut self.held_bytes) < FEWEST_BYTES_FOR_THREADS {
            1
        } else {
            self.threads
        };
        let held = std::mem::take(&mut self.held);
        // Text takes longest, so it starts first.
        let mut columns: Vec<_> = std::mem::take(&mut self.columns)
            .into_iter()
            .enumerate()
            .collect();
        columns.sort_by_key(|(column, _)| {
            held.first()
                .is_some_and(|batch| batch.column(*column).data_type().is_primitive())
        });
        let mut results = parallel::try_map(columns, threads, |(column, mut writer)| {
            for batch in &held {
                writer.write(batch.column(column))?;
            }
            Ok(if ends_group {
                (column, None, Some(writer.close()?))
            } else {
                (column, Some(writer), None)
            })
        })?;
        results.sort_by_key(|(column, ..)| *column);
        let (open, closed): (Vec<_>, Vec<_>) = results
            .into_iter()
            .map(|(_, open, closed)| (open, closed))
            .unzip();
        self.columns.extend(open.into_iter().flatten());
        if ends_group {
            self.file
                .append_row_group(closed.into_iter().flatten().collect())?;
            (self.groups, self.rows) = (self.groups + 1, 0);
        }
        Ok(())
    }

    /// The sink, which has the row groups that have ended.
    pub fn inner_mut(&mut self) -> &mut W {
        self.file.inner_mut()
    }

    /// Ends the file. Returns the sink, and how many values were moved to 1582-10-15.
    ///
    /// # Errors
    /// As for [`Self::write`].
    pub fn finish(mut self) -> Result<(W, usize)> {
        if self.rows > 0 {
            self.encode_held(true)?;
        }
        let moved_labels = self.file.moved_labels();
        Ok((self.file.into_inner()?, moved_labels))
    }
}
