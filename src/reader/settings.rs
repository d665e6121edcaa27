//! What a builder has been told, and how that becomes a configured `parquet` builder.

use std::ops::Range;
use std::sync::Arc;

use arrow::error::ArrowError;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::metrics::ArrowReaderMetrics;
use parquet::arrow::arrow_reader::{
    self as upstream, ArrowPredicateFn, RowFilter, RowSelectionPolicy,
};
use parquet::arrow::push_decoder::PushBuffers;
use parquet::errors::{ParquetError, Result};

use super::ArrowReaderMetadata;
use super::leaf::ReadLeaf;
use super::rebaser::{Rebaser, SharedPredicate};
use super::row_trail::RowTrail;
use super::rows::ChosenRows;
use crate::arrays::leaves;
use crate::arrays::text::{invalid_text, is_decoders_text_error};
use crate::error::{Error, causes};
use crate::panics::catch_own_panic;
use crate::prune::{Condition, Predicate, PruneMetrics, Pruned, Pruner};

/// Settings that go to `parquet` as they are. `None` leaves its own value.
#[derive(Clone, Debug, Default)]
pub(super) struct Forwarded {
    pub batch_size: Option<usize>,
    pub selection_policy: Option<RowSelectionPolicy>,
    pub limit: Option<usize>,
    pub offset: Option<usize>,
    pub metrics: Option<ArrowReaderMetrics>,
    pub max_predicate_cache_size: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct ReadSettings {
    pub metadata: ArrowReaderMetadata,
    pub projection: ProjectionMask,
    pub rows: ChosenRows,
    pub forwarded: Forwarded,
    pub row_filter: Vec<SharedPredicate>,
    pub predicate: Option<ResolvedPredicate>,
    /// The bytes that were read for pruning.
    fetched: PushBuffers,
}

#[derive(Clone, Debug)]
pub(super) struct ResolvedPredicate {
    /// It is resolved anew if the rebase options change the schema.
    pub written: Predicate,
    condition: Arc<Condition>,
}

/// A read after pruning.
pub(super) struct Prepared {
    pub decoder: upstream::ArrowReaderMetadata,
    pub rows: ChosenRows,
    pub output: Output,
}

/// What a reader needs beside `parquet`'s.
#[derive(Clone, Debug)]
pub(super) struct Output {
    pub rebaser: Arc<Rebaser>,
    pub prune_metrics: PruneMetrics,
    pub metadata: ArrowReaderMetadata,
    /// The leaves that are decoded, for the batches or for a filter.
    pub read_leaves: ProjectionMask,
}

impl Output {
    /// Gives `parquet`'s complaint about text that is not UTF-8 the columns that it can be about, and the way out.
    /// An error of ours comes out in one wrapper, though it has passed through a filter.
    pub fn explain<E: std::error::Error + From<Error> + 'static>(&self, error: E) -> E {
        let innermost =
            causes(&error).find(|cause| !cause.is::<ParquetError>() && !cause.is::<ArrowError>());
        if let Some(ours) = innermost.and_then(|cause| cause.downcast_ref::<Error>()) {
            return self.metadata.with_parquet_path(ours.clone()).into();
        }
        if !is_decoders_text_error(&error) {
            return error;
        }
        let leaves = leaves::of(self.metadata.schema().fields());
        let mut suspects = Vec::new();
        for (number, leaf) in leaves.iter().enumerate() {
            if leaves::is_text(leaf.field.data_type()) && self.read_leaves.leaf_included(number) {
                suspects.push(leaf.path.as_str());
            }
        }
        let error = self.metadata.with_parquet_path(invalid_text(&suspects));
        if self.metadata.has_keys() {
            return error
                .with_advice(
                    "such bytes cannot be replaced in an encrypted file, so decrypt it first",
                )
                .into();
        }
        error.into()
    }
}

impl ReadSettings {
    pub fn new(metadata: ArrowReaderMetadata) -> Self {
        Self {
            metadata,
            projection: ProjectionMask::all(),
            rows: ChosenRows::default(),
            forwarded: Forwarded::default(),
            row_filter: Vec::new(),
            predicate: None,
            // The length of the file is not known here, and pruning does not ask for it.
            fetched: PushBuffers::new(u64::MAX),
        }
    }

    pub fn set_predicate(&mut self, written: Predicate) -> Result<()> {
        let condition = Arc::new(Condition::new(&written, self.metadata.schema())?);
        self.predicate = Some(ResolvedPredicate { written, condition });
        Ok(())
    }

    fn pruner(&self) -> Option<Pruner<'_>> {
        Some(Pruner {
            condition: &self.predicate.as_ref()?.condition,
            metadata: self.metadata.normalized(),
            decision: self.metadata.decision(),
            fetched: &self.fetched,
        })
    }

    /// The next byte ranges that would let the predicate skip more.
    pub fn missing_ranges(&self) -> Result<Vec<Range<u64>>> {
        let groups = self.rows.row_groups(self.metadata.normalized())?;
        match self.pruner() {
            Some(pruner) => Ok(pruner.missing_ranges(&groups)),
            None => Ok(Vec::new()),
        }
    }

    /// Keeps bytes for pruning. Too few of them are an error, since they would be asked for again without end.
    pub fn push_ranges(&mut self, ranges: Vec<Range<u64>>, data: Vec<Bytes>) -> Result<()> {
        let message = "the bytes of an index or bloom filter are fewer or more than its range";
        self.fetched
            .push_ranges(ranges, data)
            .map_err(|_| ParquetError::EOF(message.to_owned()))
    }

    pub fn prepare(&self) -> Result<Prepared> {
        self.metadata.check_view()?;
        let groups = self.rows.row_groups(self.metadata.normalized())?;
        let mut output = Output {
            rebaser: Arc::new(Rebaser::new(&self.metadata, &self.projection, &groups)),
            prune_metrics: PruneMetrics::default(),
            metadata: self.metadata.clone(),
            read_leaves: self.read_leaves(),
        };
        self.metadata
            .check_readable(|leaf| output.read_leaves.leaf_included(leaf))?;
        let Some(pruner) = self.pruner() else {
            return Ok(Prepared {
                decoder: self.metadata.decoder().clone(),
                rows: self.rows.clone(),
                output,
            });
        };

        let mut needed = self.projection.clone();
        needed.union(&self.mask_of(pruner.condition));
        let chosen = self.rows.by_group(self.metadata.normalized())?;
        let Pruned {
            groups,
            page_index,
            metrics,
        } = pruner.prune(chosen, &self.leaves_in(&needed));
        output.prune_metrics = metrics;
        Ok(Prepared {
            decoder: self
                .metadata
                .decoder_with_page_index(page_index.into_provider())?,
            rows: ChosenRows::of_groups(groups),
            output,
        })
    }

    pub fn leaves_in(&self, mask: &ProjectionMask) -> Vec<usize> {
        let all_leaves = 0..self.metadata.parquet_schema().num_columns();
        all_leaves
            .filter(|leaf| mask.leaf_included(*leaf))
            .collect()
    }

    fn read_leaves(&self) -> ProjectionMask {
        let mut mask = self.projection.clone();
        for predicate in &self.row_filter {
            mask.union(&predicate.projection);
        }
        if let Some(predicate) = &self.predicate {
            mask.union(&self.mask_of(&predicate.condition));
        }
        mask
    }

    /// The leaves that `condition` tests. Virtual columns have none, and are always read.
    fn mask_of(&self, condition: &Condition) -> ProjectionMask {
        let schema = self.metadata.parquet_schema();
        let mut tested = condition.leaves();
        tested.retain(|leaf| *leaf < schema.num_columns());
        ProjectionMask::leaves(schema, tested)
    }

    /// Removes and returns the predicate if the batches are to hold just the columns that it tests. As a row filter
    /// it would then save nothing, and have them decoded twice.
    pub fn take_predicate_of_whole_rows(&mut self) -> Option<Arc<Condition>> {
        let condition = self.predicate.as_ref()?.condition.clone();
        let is_last_step = self.row_filter.is_empty()
            && self.forwarded.offset.is_none()
            && self.forwarded.limit.is_none();
        if !is_last_step || self.leaves_in(&self.projection) != condition.leaves() {
            return None;
        }
        self.predicate = None;
        Some(condition)
    }

    /// The trail of a read of `rows`. If no value can be refused, it keeps nothing.
    pub fn trail(&self, rows: &ChosenRows) -> Arc<RowTrail> {
        let read = self.read_leaves();
        let can_refuse = || {
            let groups = rows
                .row_groups(self.metadata.normalized())
                .unwrap_or_default();
            self.metadata
                .work(|leaf| read.leaf_included(leaf), &groups)
                .iter()
                .flatten()
                .any(ReadLeaf::can_refuse)
        };
        // Without a filter or a selection, there is less to keep than to find out.
        let is_kept =
            (self.predicate.is_none() && self.row_filter.is_empty() && rows.selection.is_none())
                || can_refuse();
        RowTrail::new(
            &self.metadata,
            is_kept.then(|| rows.clone()),
            self.forwarded.offset,
        )
    }

    /// Passes everything on to `builder`. Selections by row group stay in `rows`, since not every builder takes them.
    pub fn configure<T>(
        &self,
        mut builder: upstream::ArrowReaderBuilder<T>,
        rows: &mut ChosenRows,
        trail: &Arc<RowTrail>,
    ) -> upstream::ArrowReaderBuilder<T> {
        let forwarded = &self.forwarded;
        if let Some(batch_size) = forwarded.batch_size {
            builder = builder.with_batch_size(batch_size);
        }
        if let Some(policy) = forwarded.selection_policy {
            builder = builder.with_row_selection_policy(policy);
        }
        if let Some(limit) = forwarded.limit {
            builder = builder.with_limit(limit);
        }
        if let Some(offset) = forwarded.offset {
            builder = builder.with_offset(offset);
        }
        if let Some(metrics) = &forwarded.metrics {
            builder = builder.with_metrics(metrics.clone());
        }
        if let Some(bytes) = self.predicate_cache_size(rows) {
            builder = builder.with_max_predicate_cache_size(bytes);
        }
        if let Some(groups) = rows.groups.take() {
            builder = builder.with_row_groups(groups);
        }
        if let Some(selection) = rows.selection.take() {
            builder = builder.with_row_selection(selection);
        }
        if let Some(filter) = self.row_filter(trail) {
            builder = builder.with_row_filter(filter);
        }
        builder.with_projection(self.projection.clone())
    }

    /// The predicate cache fetches whole batches, and with them pages that pruning has ruled out.
    pub fn predicate_cache_size(&self, rows: &ChosenRows) -> Option<usize> {
        let has_selection = rows
            .per_group
            .iter()
            .flatten()
            .any(|group| group.selection().is_some());
        match self.forwarded.max_predicate_cache_size {
            None if self.predicate.is_some() && has_selection => Some(0),
            chosen => chosen,
        }
    }

    /// Our predicate, and then the caller's filters.
    pub fn filters(&self) -> Vec<SharedPredicate> {
        let mut predicates = Vec::new();
        if let Some(predicate) = &self.predicate {
            let condition = predicate.condition.clone();
            let mask = self.mask_of(&condition);
            let evaluate = move |batch| Ok(catch_own_panic(|| condition.evaluate(&batch))?);
            predicates.push(SharedPredicate::new(Box::new(ArrowPredicateFn::new(
                mask, evaluate,
            ))));
        }
        predicates.extend(self.row_filter.iter().cloned());
        predicates
    }

    /// The filters as `parquet` is to call them. Each sees rebased values.
    fn row_filter(&self, trail: &Arc<RowTrail>) -> Option<RowFilter> {
        let predicates = self.filters();
        if predicates.is_empty() {
            return None;
        }

        let footer = self.metadata.normalized();
        let groups = self
            .rows
            .row_groups(footer)
            .unwrap_or_else(|_| (0..footer.num_row_groups()).collect());
        let rebasing = predicates
            .iter()
            .enumerate()
            .map(|(number, predicate)| predicate.rebasing(&self.metadata, &groups, trail, number));
        Some(RowFilter::new(rebasing.collect()))
    }
}
