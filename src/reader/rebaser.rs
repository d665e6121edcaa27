//! Rebases the batches of one projection, for the caller or for a row filter.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowPredicate;

use super::ArrowReaderMetadata;
use super::leaf::ReadLeaf;
use super::row_trail::{Cursor, RowTrail};
use crate::arrays::BatchPlan;
use crate::error::Result;
use crate::panics::{catch_own_panic, in_callers_code};

#[derive(Debug)]
pub(super) struct Rebaser {
    leaves: Vec<Option<ReadLeaf>>,
    /// Made from the first batch: only `parquet` knows the shape that a projection has.
    plan: OnceLock<BatchPlan<ReadLeaf>>,
}

impl Rebaser {
    pub fn new(metadata: &ArrowReaderMetadata, mask: &ProjectionMask, groups: &[usize]) -> Self {
        Self::of_leaves(metadata.work(|leaf| mask.leaf_included(leaf), groups))
    }

    pub fn of_leaves(leaves: Vec<Option<ReadLeaf>>) -> Self {
        Self {
            leaves,
            plan: OnceLock::new(),
        }
    }

    pub fn output_schema(&self, decoded: &Schema) -> SchemaRef {
        BatchPlan::new(decoded, self.leaves.clone())
            .output_schema()
            .clone()
    }

    /// As [`Self::apply`], for the batch at `cursor`, which moves past it.
    #[inline]
    pub fn apply_at(&self, batch: RecordBatch, cursor: &mut Cursor) -> Result<RecordBatch> {
        let rebased = self.apply(batch).map_err(|error| cursor.locate(error))?;
        cursor.rows_before += rebased.num_rows();
        Ok(rebased)
    }

    #[inline]
    fn apply(&self, batch: RecordBatch) -> Result<RecordBatch> {
        self.plan
            .get_or_init(|| BatchPlan::new(batch.schema_ref(), self.leaves.clone()))
            .apply_if_needed(batch)
    }
}

/// A row filter's predicate. It is shared so that a decoder can be turned back into a builder.
#[derive(Clone)]
pub(super) struct SharedPredicate {
    pub projection: ProjectionMask,
    inner: Arc<Mutex<Box<dyn ArrowPredicate>>>,
}

impl SharedPredicate {
    pub fn new(inner: Box<dyn ArrowPredicate>) -> Self {
        Self {
            projection: inner.projection().clone(),
            inner: Arc::new(Mutex::new(inner)),
        }
    }

    pub fn evaluate(&self, rebased: RecordBatch) -> Result<BooleanArray, ArrowError> {
        let mut predicate = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
        in_callers_code(|| predicate.evaluate(rebased))
    }

    /// The predicate as `parquet` is to call it: with decoded values, of which it sees the rebased ones.
    pub fn rebasing(
        &self,
        metadata: &ArrowReaderMetadata,
        groups: &[usize],
        trail: &Arc<RowTrail>,
        number: usize,
    ) -> Box<dyn ArrowPredicate> {
        Box::new(RebasingPredicate {
            rebaser: Rebaser::new(metadata, &self.projection, groups),
            predicate: self.clone(),
            trail: trail.clone(),
            number,
        })
    }
}

impl fmt::Debug for SharedPredicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ArrowPredicate")
            .field(&self.projection)
            .finish()
    }
}

struct RebasingPredicate {
    rebaser: Rebaser,
    predicate: SharedPredicate,
    trail: Arc<RowTrail>,
    /// Its place among the filters of the read.
    number: usize,
}

impl ArrowPredicate for RebasingPredicate {
    fn projection(&self) -> &ProjectionMask {
        &self.predicate.projection
    }

    fn evaluate(&mut self, batch: RecordBatch) -> Result<BooleanArray, ArrowError> {
        // The decoder calls this, and would otherwise be blamed for a panic in it.
        let rebased = catch_own_panic(|| self.rebaser.apply(batch))
            .map_err(|error| self.trail.locate_in_filter(self.number, error))?;
        let answer = self.predicate.evaluate(rebased)?;
        self.trail.record(self.number, &answer);
        Ok(answer)
    }
}
