//! What a builder has been told, and how that becomes a configured `parquet` builder.

use std::ops::Range;
use std::sync::Arc;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::metrics::ArrowReaderMetrics;
use parquet::arrow::arrow_reader::{
    self as upstream, ArrowPredicateFn, RowFilter, RowGroupSelection, RowSelection,
    RowSelectionPolicy,
};
use parquet::errors::{ParquetError, Result};

use super::ArrowReaderMetadata;
use super::rebaser::{Rebaser, SharedPredicate};
use crate::arrays::leaves;
use crate::arrays::text::{invalid_text, is_decoders_text_error};
use crate::error::Error;
use crate::panics::catch_own_panic;
use crate::prune::{Bound, Fetched, GroupRows, Predicate, PruneMetrics, Pruner};

/// The caller's choice of rows.
#[derive(Clone, Debug, Default)]
pub(super) struct Rows {
    pub groups: Option<Vec<usize>>,
    pub selection: Option<RowSelection>,
    pub per_group: Option<Vec<RowGroupSelection>>,
}

impl Rows {
    pub fn is_unset(&self) -> bool {
        self.groups.is_none() && self.selection.is_none() && self.per_group.is_none()
    }

    pub fn of_groups(groups: Vec<GroupRows>) -> Self {
        Self {
            per_group: Some(
                groups
                    .into_iter()
                    .map(|(group, rows)| RowGroupSelection::new(group, rows))
                    .collect(),
            ),
            ..Self::default()
        }
    }
}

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
pub(super) struct Scan {
    pub metadata: ArrowReaderMetadata,
    pub projection: ProjectionMask,
    pub rows: Rows,
    pub forwarded: Forwarded,
    pub row_filter: Vec<SharedPredicate>,
    pub predicate: Option<(Predicate, Arc<Bound>)>,
    pub fetched: Fetched,
}

/// A scan after pruning.
pub(super) struct Prepared {
    pub decoder: upstream::ArrowReaderMetadata,
    pub rows: Rows,
    pub output: Output,
}

/// What a reader needs beside `parquet`'s.
#[derive(Clone, Debug)]
pub(super) struct Output {
    pub rebaser: Arc<Rebaser>,
    pub prune_metrics: PruneMetrics,
    metadata: ArrowReaderMetadata,
    /// The leaves that are decoded, for the batches or for a filter.
    pub read_leaves: ProjectionMask,
}

impl Output {
    /// Gives `parquet`'s complaint about text that is not UTF-8 the columns that it can be about, and the way out.
    pub fn explain<E: std::error::Error + From<Error> + 'static>(&self, error: E) -> E {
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
        invalid_text(&suspects).into()
    }
}

impl Scan {
    pub fn new(metadata: ArrowReaderMetadata) -> Self {
        let (rows, forwarded, fetched) = Default::default();
        Self {
            metadata,
            projection: ProjectionMask::all(),
            rows,
            forwarded,
            row_filter: Vec::new(),
            predicate: None,
            fetched,
        }
    }

    pub fn set_predicate(&mut self, predicate: Predicate) -> Result<()> {
        let bound = Bound::new(&predicate, self.metadata.schema())?;
        self.predicate = Some((predicate, Arc::new(bound)));
        Ok(())
    }

    fn pruner(&self) -> Option<Pruner<'_>> {
        let (_, predicate) = self.predicate.as_ref()?;
        Some(Pruner {
            predicate,
            metadata: self.metadata.mended(),
            decision: self.metadata.decision(),
            fetched: &self.fetched,
        })
    }

    /// The row groups that the caller chose.
    fn groups(&self) -> Result<Vec<usize>> {
        let count = self.metadata.mended().num_row_groups();
        let per_group = self.rows.per_group.as_ref().map(|chosen| {
            chosen
                .iter()
                .map(RowGroupSelection::row_group_index)
                .collect()
        });
        if per_group.is_some() && (self.rows.groups.is_some() || self.rows.selection.is_some()) {
            return Err(ParquetError::General(
                "use either with_row_group_selections, or with_row_groups and with_row_selection"
                    .to_owned(),
            ));
        }
        let groups: Vec<usize> = per_group
            .or_else(|| self.rows.groups.clone())
            .unwrap_or_else(|| (0..count).collect());
        groups
            .iter()
            .find(|group| **group >= count)
            .map_or(Ok(()), |group| {
                Err(ParquetError::IndexOutOfBound(*group, count))
            })?;
        Ok(groups)
    }

    pub fn missing_ranges(&self) -> Result<Vec<Range<u64>>> {
        let groups = self.groups()?;
        Ok(self
            .pruner()
            .map(|pruner| pruner.missing_ranges(groups.into_iter()))
            .unwrap_or_default())
    }

    /// Keeps bytes for pruning. Too few of them would be asked for again without end.
    pub fn push_ranges(&mut self, ranges: Vec<Range<u64>>, data: Vec<bytes::Bytes>) -> Result<()> {
        if !ranges
            .iter()
            .map(|range| range.end.saturating_sub(range.start))
            .eq(data.iter().map(|bytes| bytes.len() as u64))
        {
            return Err(ParquetError::EOF(
                "the bytes of an index or bloom filter are fewer or more than its range".to_owned(),
            ));
        }
        ranges
            .into_iter()
            .zip(data)
            .for_each(|(range, bytes)| self.fetched.insert(range.start, bytes));
        Ok(())
    }

    pub fn prepare(&self) -> Result<Prepared> {
        self.metadata.check_view()?;
        let groups = self.groups()?;
        let rebaser = Arc::new(Rebaser::new(
            &self.metadata,
            &self.projection,
            &self.possible_groups(),
        ));
        let Some(pruner) = self.pruner() else {
            let output = Output {
                metadata: self.metadata.clone(),
                read_leaves: self.read_leaves(),
                rebaser,
                prune_metrics: PruneMetrics::default(),
            };
            return Ok(Prepared {
                decoder: self.metadata.decoder().clone(),
                rows: self.rows.clone(),
                output,
            });
        };
        let tested = pruner.predicate.leaves();
        let all_leaves = 0..self.metadata.parquet_schema().num_columns();
        let needed: Vec<usize> = all_leaves
            .filter(|leaf| self.projection.leaf_included(*leaf) || tested.contains(leaf))
            .collect();
        let (kept, index, prune_metrics) = pruner.prune(self.rows_by_group(groups)?, &needed);
        let decoder = self
            .metadata
            .decoder_with_page_index(index.into_provider())?;
        Ok(Prepared {
            decoder,
            rows: Rows::of_groups(kept),
            output: Output {
                metadata: self.metadata.clone(),
                read_leaves: self.read_leaves(),
                rebaser,
                prune_metrics,
            },
        })
    }

    fn read_leaves(&self) -> ProjectionMask {
        let mut mask = self.projection.clone();
        for predicate in &self.row_filter {
            mask.union(&predicate.projection);
        }
        if let Some((_, bound)) = &self.predicate {
            mask.union(&self.mask_of(bound));
        }
        mask
    }

    /// The leaves that `predicate` tests. Virtual columns have none, and are always read.
    fn mask_of(&self, predicate: &Bound) -> ProjectionMask {
        let schema = self.metadata.parquet_schema();
        ProjectionMask::leaves(
            schema,
            predicate
                .leaves()
                .into_iter()
                .filter(|leaf| *leaf < schema.num_columns()),
        )
    }

    fn possible_groups(&self) -> Vec<usize> {
        self.groups()
            .unwrap_or_else(|_| (0..self.metadata.mended().num_row_groups()).collect())
    }

    fn rows_by_group(&self, groups: Vec<usize>) -> Result<Vec<GroupRows>> {
        if let Some(chosen) = &self.rows.per_group {
            return Ok(chosen
                .iter()
                .map(|group| (group.row_group_index(), group.selection().cloned()))
                .collect());
        }
        let mut rest = self.rows.selection.clone();
        let split = |group| {
            let rows = self.metadata.mended().row_group_num_rows(group)?;
            Ok((group, rest.as_mut().map(|rest| rest.split_off(rows))))
        };
        groups.into_iter().map(split).collect()
    }

    /// Removes and returns the predicate if the batches are to hold just the columns that it tests. As a row filter
    /// it would then save nothing, and have them decoded twice.
    pub fn take_predicate_of_whole_rows(&mut self) -> Option<Arc<Bound>> {
        let is_last_step = self.row_filter.is_empty()
            && self.forwarded.offset.is_none()
            && self.forwarded.limit.is_none();
        let projected = (0..self.metadata.parquet_schema().num_columns())
            .filter(|leaf| self.projection.leaf_included(*leaf));
        self.predicate
            .take_if(|(_, bound)| is_last_step && projected.eq(bound.leaves()))
            .map(|(_, bound)| bound)
    }

    /// Passes on everything but selections by row group, which not every builder takes.
    pub fn configure<T>(
        &self,
        mut builder: upstream::ArrowReaderBuilder<T>,
        rows: &mut Rows,
    ) -> upstream::ArrowReaderBuilder<T> {
        macro_rules! forward {
            ($($setter:ident($value:expr)),*) => { $(if let Some(value) = $value { builder = builder.$setter(value); })* };
        }
        let settings = self.forwarded.clone();
        // The predicate cache fetches whole batches, and with them pages that pruning has ruled out.
        let skips_pages = self.predicate.is_some()
            && rows
                .per_group
                .iter()
                .flatten()
                .any(|group| group.selection().is_some());
        forward!(
            with_batch_size(settings.batch_size),
            with_row_selection_policy(settings.selection_policy),
            with_limit(settings.limit),
            with_offset(settings.offset),
            with_metrics(settings.metrics),
            with_max_predicate_cache_size(
                settings
                    .max_predicate_cache_size
                    .or(skips_pages.then_some(0))
            ),
            with_row_groups(rows.groups.take()),
            with_row_selection(rows.selection.take()),
            with_row_filter(self.row_filter())
        );
        builder.with_projection(self.projection.clone())
    }

    fn row_filter(&self) -> Option<RowFilter> {
        let ours = self.predicate.as_ref().map(|(_, bound)| {
            let mask = self.mask_of(bound);
            let bound = bound.clone();
            SharedPredicate::new(Box::new(ArrowPredicateFn::new(mask, move |batch| {
                Ok(catch_own_panic(|| bound.evaluate(&batch))?)
            })))
        });
        let groups = self.possible_groups();
        let predicates: Vec<_> = ours
            .iter()
            .chain(&self.row_filter)
            .map(|predicate| predicate.rebasing(&self.metadata, &groups))
            .collect();
        (!predicates.is_empty()).then(|| RowFilter::new(predicates))
    }
}
