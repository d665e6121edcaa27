//! The blocking reader.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
use parquet::bloom_filter::Sbbf;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::ChunkReader;

use super::batches::{ParquetRecordBatchReader, explain};
use super::checked::CheckedInput;
use super::column_scan::FileColumns;
use super::paged::PagedRead;
use super::row_trail::Cursor;
use super::settings::{Prepared, ReadSettings};
use super::{ArrowReaderBuilder, ArrowReaderMetadata};
use crate::panics::catch_decoder_panic;
use crate::policy::sentinels::ColumnScan;
use crate::prune::Predicate;

#[doc(hidden)]
#[derive(Debug)]
pub struct SyncReader<T>(T);

/// Builds a [`ParquetRecordBatchReader`], as [its namesake](upstream::ParquetRecordBatchReaderBuilder) does.
///
/// ```
/// use parquet_rebase::ParquetRecordBatchReaderBuilder;
/// use parquet_rebase::arrow::{array::AsArray, datatypes::Date32Type};
///
/// let file = std::fs::File::open("testdata/spark-3.5.10-legacy-micros.parquet")?;
/// let batch = ParquetRecordBatchReaderBuilder::try_new(file)?.build()?.next().unwrap()?;
/// let first_day = batch["day"].as_primitive::<Date32Type>().value_as_date(0).unwrap();
/// assert_eq!(first_day.to_string(), "1001-01-01");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type ParquetRecordBatchReaderBuilder<T> = ArrowReaderBuilder<SyncReader<T>>;

impl<T: ChunkReader + 'static> ParquetRecordBatchReaderBuilder<T> {
    /// Reads the footer of `reader`.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file.
    pub fn try_new(reader: T) -> Result<Self> {
        Self::try_new_with_options(reader, ArrowReaderOptions::default())
    }

    /// Reads the footer of `reader`, with `parquet`'s options.
    ///
    /// # Errors
    /// As for [`ArrowReaderMetadata::load`].
    pub fn try_new_with_options(reader: T, options: ArrowReaderOptions) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&reader, options)?;
        Ok(Self::new_with_metadata(reader, metadata))
    }

    /// Uses metadata that is loaded already.
    pub fn new_with_metadata(input: T, metadata: ArrowReaderMetadata) -> Self {
        Self::with_input(SyncReader(input), metadata)
    }

    /// A chunk's bloom filter. It is `None` too if the filter may hold hybrid values.
    ///
    /// # Errors
    /// If there is no such chunk, or its filter cannot be read.
    pub fn get_row_group_column_bloom_filter(
        &self,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<Sbbf>> {
        Sbbf::read_from_column_chunk(
            self.settings
                .metadata
                .try_metadata()?
                .column_chunk(row_group_idx, column_idx)?,
            &self.input.0,
        )
    }

    /// Keeps only the rows that pass `predicate`, and skips the row groups and pages that hold none.
    ///
    /// It reads the bloom filters and page index that can help. A second predicate narrows the first.
    ///
    /// You can combine it with your own row groups, selection, row filter, offset and limit. The projection need not include the
    /// tested columns. If it has only those, batches may be shorter than the batch size.
    ///
    /// ```
    /// use parquet_rebase::{Column, ParquetRecordBatchReaderBuilder};
    ///
    /// let file = std::fs::File::open("testdata/spark-3.5.10-legacy-micros.parquet")?;
    /// let builder = ParquetRecordBatchReaderBuilder::try_new(file)?.with_predicate(Column::new("day").eq("0001-01-01"))?;
    /// assert_eq!(builder.build()?.next().unwrap()?.num_rows(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the predicate does not fit the schema, or reading fails.
    pub fn with_predicate(self, predicate: Predicate) -> Result<Self> {
        self.with_predicate_fetching(predicate, |input, ranges| {
            ranges
                .iter()
                .map(|range| read_range(input, range))
                .collect()
        })
    }

    /// As [`Self::with_predicate`], for an input that has a faster way to `fetch` many ranges.
    pub(crate) fn with_predicate_fetching(
        mut self,
        predicate: Predicate,
        fetch: impl Fn(&T, &[Range<u64>]) -> Result<Vec<Bytes>>,
    ) -> Result<Self> {
        self.add_predicate(predicate)?;
        loop {
            let ranges = self.settings.missing_ranges()?;
            if ranges.is_empty() {
                return Ok(self);
            }
            let data = fetch(&self.input.0, &ranges)?;
            self.settings.push_ranges(ranges, data)?;
        }
    }

    /// Builds the reader. Like `parquet`'s, it may evaluate a filter now.
    ///
    /// # Errors
    /// If the settings do not fit the file, or a filter fails.
    pub fn build(mut self) -> Result<ParquetRecordBatchReader> {
        // A selection may be large, and only pruning has to look at it here.
        let selection = self
            .settings
            .rows
            .selection
            .take_if(|_| self.settings.predicate.is_none());
        let mut prepared = self.settings.prepare()?;
        prepared.rows.selection = selection;
        ParquetRecordBatchReader::of_prepared(self.input.0, self.settings, prepared)
    }
}

fn read_range(input: &impl ChunkReader, range: &Range<u64>) -> Result<Bytes> {
    // A `File` would allocate the whole length before it finds out.
    if range.end > input.len() {
        return Err(ParquetError::EOF(
            "an index or bloom filter lies beyond the end of the file".to_owned(),
        ));
    }
    input.get_bytes(range.start, usize::try_from(range.end - range.start)?)
}

impl ParquetRecordBatchReader {
    /// Reads all of `reader` in batches of `batch_size` rows.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file.
    pub fn try_new<T: ChunkReader + 'static>(reader: T, batch_size: usize) -> Result<Self> {
        ParquetRecordBatchReaderBuilder::try_new(reader)?
            .with_batch_size(batch_size)
            .build()
    }

    pub(super) fn of_prepared(
        input: impl ChunkReader + 'static,
        mut settings: ReadSettings,
        mut prepared: Prepared,
    ) -> Result<Self> {
        prepared.rows = prepared.rows.across_groups(prepared.decoder.metadata())?;
        let last_filter = settings.take_predicate_of_whole_rows();
        let input = CheckedInput::new(input, settings.metadata.page_check().clone());
        let failure = input.failure.clone();
        let scan = settings.metadata.decision().check.as_ref().map(|check| {
            let scan: Arc<dyn ColumnScan> = Arc::new(FileColumns {
                input: Arc::new(input.apart()),
                metadata: settings.metadata.clone(),
            });
            check.offer_scan(&scan);
            scan
        });

        let paged = PagedRead::plan(&settings, &prepared, false);
        let Prepared {
            decoder,
            mut rows,
            output,
        } = prepared;
        let build = || {
            if let Some(paged) = paged {
                return paged.read_all(rows, || input.twin(paged.check.clone()), &failure);
            }
            let trail = settings.trail(&rows);
            let builder =
                upstream::ParquetRecordBatchReaderBuilder::new_with_metadata(input, decoder);
            let inner = settings.configure(builder, &mut rows, &trail).build()?;
            Ok(Self::new(inner, output.clone(), Cursor::new(trail)))
        };
        let mut reader =
            catch_decoder_panic(build).map_err(|error| explain(error, &failure, &output))?;
        (reader.last_filter, reader.input_failure, reader._scan) = (last_filter, failure, scan);
        Ok(reader)
    }
}
