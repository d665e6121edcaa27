//! The methods that the sync, async and push builders share.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::metrics::ArrowReaderMetrics;
use parquet::arrow::arrow_reader::{RowFilter, RowSelection, RowSelectionPolicy};
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::SchemaDescriptor;

use super::ArrowReaderMetadata;
use super::paged::has_short_runs;
use super::rebaser::SharedPredicate;
use super::settings::ReadSettings;
use crate::policy::{Decision, ReadOptions};
use crate::prune::Predicate;

/// The builder behind the three readers, as in [`parquet::arrow::arrow_reader::ArrowReaderBuilder`].
///
/// Use it through [`ParquetRecordBatchReaderBuilder`](crate::ParquetRecordBatchReaderBuilder),
/// `ParquetRecordBatchStreamBuilder` or [`ParquetPushDecoderBuilder`](crate::ParquetPushDecoderBuilder).
///
/// # What differs from `parquet`
///
/// - Ancient values are rebased. They are an error if the file's calendar or zone is unknown.
/// - INT96 comes back as `Timestamp(Microsecond, "UTC")`, and finer digits are dropped, as in Spark. You can ask for another
///   unit with [`ReadOptions::with_int96_unit`] or a supplied schema. A value over 292,000 years from 1970 wraps as it does
///   in Spark, unless you ask for nanoseconds. An encrypted INT96 column cannot be read as nanoseconds.
/// - Row filters see rebased values, and so do the statistics and the page index in [`Self::metadata`]. Bounds and bloom
///   filters that would mislead are left out.
/// - Neither the schema nor `metadata()` has keys that call the rows legacy, so you can copy them with the rows. To copy the
///   chunks of a rebased column, take [`Self::stored_metadata`].
/// - A panic inside `parquet`'s decoder becomes an error. A panic in your own filter or input stays one. The sync and async
///   readers end after an error, and the push decoder repeats an error about a value.
/// - A supplied schema that gives TIMESTAMP_NANOS another unit is refused. `parquet` would relabel the values unscaled.
/// - After `into_builder`, a push decoder keeps its INT96 unit. If it had a predicate, it also keeps its rebase options, and
///   takes a row selection only together with row groups.
/// - `ParquetRecordBatchReader::try_new_with_row_groups` is missing, as it has no footer to decide by. Use `parquet`'s with a
///   [`FileRebaser`](crate::FileRebaser).
/// - The input types `SyncReader`, `AsyncReader` and `PushDecoderInput` cannot be named. Use the builders' aliases, or be
///   generic over `T`.
///
/// # The mistakes of old writers
///
/// | In the file | What we do |
/// |---|---|
/// | The total row count is 0 or wrong | Use the counts of the row groups. |
/// | A row group's count disagrees with its chunks | Use the chunks' count where they prove it, and else fail. |
/// | A chunk's pages hold fewer values than the footer says | Fail, and name the column. |
/// | parquet-mr before 1.2.9 understates the length of a chunk | Read the whole chunk. A push decoder needs the file's length for that. |
/// | parquet-mr before 1.8 starts a DELTA_BYTE_ARRAY page with a prefix of the page before | Read the text that parquet-mr reads. A read that collects metrics or has virtual columns fails instead, and so does DataFusion. |
/// | Arrow before 3.0 marks a compressed page of version 2 as uncompressed | Fail. Rewrite the file with a current pyarrow. |
/// | parquet-go's offset index leaves the header out of each page's size | Take the sizes from the offsets. An index that points outside its chunk is ignored. |
/// | Spark's `writeLegacyFormat` stores a list of lists or of maps in two levels | Read the shape that Spark reads. An encrypted file of this kind is refused. |
/// | Bounds leave NaN out, or order decimals, text or unsigned integers as signed bytes | Ignore those bounds. `metadata()` does not show them. |
///
/// # Files that `parquet` itself cannot read
///
/// | File | Way out |
/// |---|---|
/// | A column of the null type from old parquet-cpp, or a decimal whose schema gives no scale | Rewrite it with a current pyarrow. |
/// | A footer field of a writer's own, whose number the format has since given to another | The same |
/// | An INTERVAL with months, which `parquet`'s type lacks | Read it as a `Dataset`, with the command or in Python. |
/// | Booleans or wide decimals that pyarrow wrote from a dictionary array | Set `with_skip_arrow_metadata` in `ArrowReaderOptions`. |
#[derive(Debug)]
pub struct ArrowReaderBuilder<T> {
    pub(super) input: T,
    pub(super) settings: ReadSettings,
}

impl<T> ArrowReaderBuilder<T> {
    pub(super) fn with_input(input: T, metadata: ArrowReaderMetadata) -> Self {
        Self {
            input,
            settings: ReadSettings::new(metadata),
        }
    }

    pub(super) fn add_predicate(&mut self, mut predicate: Predicate) -> Result<()> {
        if let Some(earlier) = self.settings.predicate.take() {
            predicate = predicate.and(earlier.written);
        }
        self.settings.set_predicate(predicate)
    }

    /// Decides the modes and the zone with `options`, for this read alone.
    ///
    /// ```
    /// use parquet_rebase::{ParquetRecordBatchReaderBuilder, ReadOptions};
    ///
    /// let open = || ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?);
    /// // Spark 2 does not record its zone, which the ancient timestamps in this file need.
    /// assert!(open()?.build()?.next().unwrap().is_err());
    ///
    /// let options = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
    /// assert_eq!(open()?.with_rebase_options(options)?.build()?.next().unwrap()?.num_rows(), 12);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`ArrowReaderMetadata::with_rebase_options`].
    pub fn with_rebase_options(mut self, options: ReadOptions) -> Result<Self> {
        self.settings.metadata = self.settings.metadata.with_rebase_options(options)?;
        if let Some(predicate) = self.settings.predicate.take() {
            self.settings.set_predicate(predicate.written)?;
        }
        Ok(self)
    }

    /// The modes and the zone that the file is read in, and why.
    pub fn decision(&self) -> &Decision {
        self.settings.metadata.decision()
    }

    /// The footer in the proleptic calendar. See [`ArrowReaderMetadata::metadata`].
    pub fn metadata(&self) -> &Arc<ParquetMetaData> {
        self.settings.metadata.metadata()
    }

    /// The footer as the file stores it, with bounds in the file's own calendar.
    pub fn stored_metadata(&self) -> &Arc<ParquetMetaData> {
        self.settings.metadata.stored_metadata()
    }

    /// The Parquet schema of the file.
    pub fn parquet_schema(&self) -> &SchemaDescriptor {
        self.settings.metadata.parquet_schema()
    }

    /// The Arrow schema of the file, before any projection.
    pub fn schema(&self) -> &SchemaRef {
        self.settings.metadata.schema()
    }

    /// The most rows in one batch.
    pub fn with_batch_size(mut self, batch_size: usize) -> Self {
        self.settings.forwarded.batch_size = Some(batch_size);
        self
    }

    /// Reads only these row groups.
    pub fn with_row_groups(mut self, row_groups: Vec<usize>) -> Self {
        self.settings.rows.groups = Some(row_groups);
        self
    }

    /// Reads only these columns.
    pub fn with_projection(mut self, mask: ProjectionMask) -> Self {
        self.settings.projection = mask;
        self
    }

    /// How a row selection is carried out.
    pub fn with_row_selection_policy(mut self, policy: RowSelectionPolicy) -> Self {
        self.settings.forwarded.selection_policy = Some(policy);
        self
    }

    /// Reads only these rows, counted over the chosen row groups.
    pub fn with_row_selection(mut self, selection: RowSelection) -> Self {
        // `parquet` would make a mask of it later. That is far smaller, and its clones share their memory.
        self.settings.rows.selection = Some(if has_short_runs(&selection) {
            selection.force_mask()
        } else {
            selection
        });
        self
    }

    /// Keeps only the rows that pass `filter`. Its predicates see rebased values.
    pub fn with_row_filter(mut self, filter: RowFilter) -> Self {
        self.settings.row_filter = filter
            .into_predicates()
            .into_iter()
            .map(SharedPredicate::new)
            .collect();
        self
    }

    /// Stops after this many of the rows that pass the filters.
    pub fn with_limit(mut self, limit: usize) -> Self {
        self.settings.forwarded.limit = Some(limit);
        self
    }

    /// Skips this many of the rows that pass the filters.
    pub fn with_offset(mut self, offset: usize) -> Self {
        self.settings.forwarded.offset = Some(offset);
        self
    }

    /// Collects `parquet`'s metrics in `metrics`.
    pub fn with_metrics(mut self, metrics: ArrowReaderMetrics) -> Self {
        self.settings.forwarded.metrics = Some(metrics);
        self
    }

    /// The most bytes of decoded filter columns that the async and push readers keep for the output.
    ///
    /// Where a predicate skips pages the default is 0, since that cache would fetch their neighbours too.
    pub fn with_max_predicate_cache_size(mut self, max_predicate_cache_size: usize) -> Self {
        self.settings.forwarded.max_predicate_cache_size = Some(max_predicate_cache_size);
        self
    }
}
