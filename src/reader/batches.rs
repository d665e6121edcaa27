//! The iterator of batches that all three readers hand out.

use std::sync::{Arc, OnceLock};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use parquet::arrow::arrow_reader as upstream;

use super::row_trail::Cursor;
use super::settings::Output;
use crate::error::Error;
use crate::panics::catch_decoder_panic;
use crate::policy::sentinels::ColumnScan;
use crate::prune::{Condition, PruneMetrics};

/// The error behind one that `parquet` has reduced to text.
pub(super) fn explain<E: std::error::Error + From<Error> + 'static>(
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
    pub(super) last_filter: Option<Arc<Condition>>,
    pub(super) input_failure: Arc<OnceLock<Error>>,
    cursor: Cursor,
    /// Whether it is on the [page path](super::paged).
    pub(super) is_paged: bool,
    /// The file's sentinel check can use this for as long as the reader lives.
    pub(super) _scan: Option<Arc<dyn ColumnScan>>,
}

impl std::fmt::Debug for ParquetRecordBatchReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ParquetRecordBatchReader")
            .field("inner", &self.inner)
            .field("is_paged", &self.is_paged)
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
            is_paged: false,
            _scan: None,
        }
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
