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
