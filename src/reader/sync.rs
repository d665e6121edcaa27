//! The blocking reader.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{self as upstream, ArrowReaderOptions};
use parquet::bloom_filter::Sbbf;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::ChunkReader;

use super::checked::CheckedInput;
use super::column_scan::FileColumns;
use super::pages::PagedRead;
use super::row_trail::Cursor;
use super::settings::{Output, Prepared, ReadSettings};
use super::{ArrowReaderBuilder, ArrowReaderMetadata};
use crate::error::Error;
use crate::panics::catch_decoder_panic;
use crate::policy::sentinels::ColumnScan;
use crate::prune::{Condition, Predicate, PruneMetrics};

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
    pub fn build(self) -> Result<ParquetRecordBatchReader> {
        let prepared = self.settings.prepare()?;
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

/// The error behind one that `parquet` has reduced to text.
fn explain<E: std::error::Error + From<Error> + 'static>(
    error: E,
    input_failure: &OnceLock<Error>,
    output: &Output,
) -> E {
    match input_failure.get() {
        Some(failure) => output.explain(failure.clone().into()),
        None => output.explain(error),
    }
}

/// An iterator of batches in the proleptic calendar. It ends after an error.
pub struct ParquetRecordBatchReader {
    inner: Option<upstream::ParquetRecordBatchReader>,
    schema: SchemaRef,
    output: Output,
    /// A predicate that `inner` does not apply.
    last_filter: Option<Arc<Condition>>,
    input_failure: Arc<OnceLock<Error>>,
    cursor: Cursor,
    /// The file's sentinel check can use this for as long as the reader lives.
    _scan: Option<Arc<dyn ColumnScan>>,
}

impl std::fmt::Debug for ParquetRecordBatchReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ParquetRecordBatchReader")
            .field("inner", &self.inner)
            .finish_non_exhaustive()
    }
}

impl ParquetRecordBatchReader {
    pub(super) fn new(
        inner: upstream::ParquetRecordBatchReader,
        output: Output,
        cursor: Cursor,
    ) -> Self {
        Self {
            schema: output.rebaser.output_schema(&inner.schema()),
            inner: Some(inner),
            output,
            last_filter: None,
            input_failure: Arc::default(),
            cursor,
            _scan: None,
        }
    }

    pub(super) fn of_prepared(
        input: impl ChunkReader + 'static,
        mut settings: ReadSettings,
        prepared: Prepared,
    ) -> Result<Self> {
        let Prepared {
            decoder,
            rows,
            mut output,
        } = prepared;
        let mut rows = rows.across_groups(decoder.metadata())?;
        let last_filter = settings.take_predicate_of_whole_rows();
        let input = CheckedInput::new(input, settings.metadata.page_check().clone());
        let input_failure = input.failure.clone();

        let trail = settings.trail(&rows);
        let scan = settings.metadata.decision().check.as_ref().map(|check| {
            let scan: Arc<dyn ColumnScan> = Arc::new(FileColumns {
                input: Arc::new(input.apart()),
                metadata: settings.metadata.clone(),
            });
            check.offer_scan(&scan);
            scan
        });
        let build = || {
            if let Some(paged) = PagedRead::plan(&settings, &decoder, &rows)
                && let Some((inner, rest)) = paged.start(&input, settings.metadata.page_check())
            {
                output.rebaser = Arc::new(rest);
                return Ok(inner);
            }
            let builder =
                upstream::ParquetRecordBatchReaderBuilder::new_with_metadata(input, decoder);
            settings.configure(builder, &mut rows, &trail).build()
        };
        let inner =
            catch_decoder_panic(build).map_err(|error| explain(error, &input_failure, &output))?;
        Ok(Self {
            last_filter,
            input_failure,
            _scan: scan,
            ..Self::new(inner, output, Cursor::new(trail))
        })
    }

    /// Reads all of `reader` in batches of `batch_size` rows.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file.
    pub fn try_new<T: ChunkReader + 'static>(reader: T, batch_size: usize) -> Result<Self> {
        ParquetRecordBatchReaderBuilder::try_new(reader)?
            .with_batch_size(batch_size)
            .build()
    }

    /// What the predicate ruled out. All zero without one.
    pub fn prune_metrics(&self) -> PruneMetrics {
        self.output.prune_metrics
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        let Some(inner) = &mut self.inner else {
            return Ok(None);
        };
        while let Some(decoded) = catch_decoder_panic(|| inner.next().transpose())? {
            let batch = self.output.rebaser.apply_at(decoded, &mut self.cursor)?;
            let Some(filter) = &self.last_filter else {
                return Ok(Some(batch));
            };
            let passes = filter.evaluate(&batch)?;
            if passes.true_count() > 0 {
                return filter_record_batch(&batch, &passes).map(Some);
            }
        }
        Ok(None)
    }
}

impl Iterator for ParquetRecordBatchReader {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.next_batch() {
            Ok(batch) => batch.map(Ok),
            Err(error) => {
                self.inner = None;
                Some(Err(explain(error, &self.input_failure, &self.output)))
            }
        }
    }
}

impl RecordBatchReader for ParquetRecordBatchReader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
