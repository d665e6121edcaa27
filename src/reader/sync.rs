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
use super::settings::{Output, Prepared};
use super::{ArrowReaderBuilder, ArrowReaderMetadata};
use crate::error::Error;
use crate::panics::catch_decoder_panic;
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
    pub fn with_predicate(mut self, predicate: Predicate) -> Result<Self> {
        self.add_predicate(predicate)?;
        loop {
            let ranges = self.settings.missing_ranges()?;
            if ranges.is_empty() {
                return Ok(self);
            }
            let data = ranges
                .iter()
                .map(|range| read_range(&self.input.0, range))
                .collect::<Result<_>>()?;
            self.settings.push_ranges(ranges, data)?;
        }
    }

    /// Lowers the batch size to `most_rows` or fewer, so that a batch of the chosen rows is bounded in bytes too.
    ///
    /// `same_file` is a second handle on the input. Call this after the projection and the predicate are set.
    #[cfg(feature = "dataset")]
    pub(crate) fn with_bounded_batches(self, same_file: T, most_rows: usize) -> Result<Self> {
        let rows = self.rows_per_batch(same_file)?.min(most_rows);
        Ok(self.with_batch_size(rows))
    }

    /// How many of the chosen rows fit into a batch of bounded size.
    #[cfg(feature = "dataset")]
    pub(crate) fn rows_per_batch(&self, same_file: T) -> Result<usize> {
        let metadata = &self.settings.metadata;
        let Prepared { rows, output, .. } = self.settings.prepare()?;
        let groups = rows.row_groups(metadata.mended())?;
        let leaves = self.settings.leaves_in(&output.read_leaves);
        let input = Arc::new(CheckedInput::new(same_file, metadata.page_check().clone()));
        let sizes = super::batch_size::RowSizes {
            input,
            footer: metadata.mended(),
        };
        Ok(sizes.rows_per_batch(&groups, &leaves)?)
    }

    /// Builds the reader. Like `parquet`'s, it may evaluate a filter now.
    ///
    /// # Errors
    /// If the settings do not fit the file, or a filter fails.
    pub fn build(mut self) -> Result<ParquetRecordBatchReader> {
        let Prepared {
            decoder,
            rows,
            output,
        } = self.settings.prepare()?;
        let mut rows = rows.across_groups(decoder.metadata())?;
        let last_filter = self.settings.take_predicate_of_whole_rows();
        let input = CheckedInput::new(self.input.0, self.settings.metadata.page_check().clone());
        let input_failure = input.failure.clone();

        let builder = upstream::ParquetRecordBatchReaderBuilder::new_with_metadata(input, decoder);
        let builder = self.settings.configure(builder, &mut rows);
        let inner = catch_decoder_panic(|| builder.build())
            .map_err(|error| explain(error, &input_failure, &output))?;
        Ok(ParquetRecordBatchReader {
            last_filter,
            input_failure,
            ..ParquetRecordBatchReader::new(inner, output)
        })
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
        Some(failure) => failure.clone().into(),
        None => output.explain(error),
    }
}

/// An iterator of batches in the proleptic calendar. It ends after an error.
#[derive(Debug)]
pub struct ParquetRecordBatchReader {
    inner: Option<upstream::ParquetRecordBatchReader>,
    schema: SchemaRef,
    output: Output,
    /// A predicate that `inner` does not apply.
    last_filter: Option<Arc<Condition>>,
    input_failure: Arc<OnceLock<Error>>,
}

impl ParquetRecordBatchReader {
    pub(super) fn new(inner: upstream::ParquetRecordBatchReader, output: Output) -> Self {
        Self {
            schema: output.rebaser.output_schema(&inner.schema()),
            inner: Some(inner),
            output,
            last_filter: None,
            input_failure: Arc::default(),
        }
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
            let batch = self.output.rebaser.apply(decoded)?;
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
