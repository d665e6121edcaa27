//! Narrows the rows of a read by filters, an offset and a limit. `None` stands for all rows.

use arrow::array::{Array, BooleanArray, BooleanBufferBuilder};
use arrow::compute::prep_null_mask_filter;
use parquet::arrow::arrow_reader::{RowSelection, RowSelector};

/// If runs are shorter than this on average, `parquet` decodes the rows between them too, and drops those afterwards.
const SHORT_RUN: usize = 32;
/// A run of this many rows covers much of a page.
const LONG_RUN: usize = 8192;
/// Fewer rows do not pay for a page that is rewritten.
pub(super) const FEWEST_ROWS: usize = 4096;

/// How many rows a selection has, how many it selects, and in how many runs. Short runs are counted only as far as that shows.
fn shape_of(selection: &RowSelection) -> (usize, usize, usize) {
    if let Some(mask) = selection.as_mask() {
        return (
            mask.len(),
            selection.row_count(),
            mask.set_slices().take(mask.len() / SHORT_RUN).count(),
        );
    }
    let (mut total, mut selected, mut runs) = (0, 0, 0);
    for run in selection.iter() {
        total += run.row_count;
        selected += if run.skip { 0 } else { run.row_count };
        runs += usize::from(!run.skip);
    }
    (total, selected, runs)
}

pub(in crate::reader) fn has_short_runs(selection: &RowSelection) -> bool {
    let (total, _, runs) = shape_of(selection);
    runs >= total / SHORT_RUN / 2
}

/// Whether most values in the pages that `selection` touches are decoded.
pub(super) fn is_dense(selection: &RowSelection) -> bool {
    let (total, selected, runs) = shape_of(selection);
    selected >= FEWEST_ROWS
        && (selected * 2 >= total || runs <= selected / LONG_RUN || runs >= total / SHORT_RUN / 2)
}

/// What a filter has answered for the selected rows so far.
pub(super) struct Answers {
    passes: BooleanBufferBuilder,
    pub passed: usize,
}

impl Answers {
    pub fn new() -> Self {
        Self {
            passes: BooleanBufferBuilder::new(0),
            passed: 0,
        }
    }

    pub fn add(&mut self, answer: &BooleanArray) {
        self.passed += answer.true_count();
        match answer.null_count() {
            0 => self.passes.append_buffer(answer.values()),
            _ => self
                .passes
                .append_buffer(prep_null_mask_filter(answer).values()),
        }
    }

    /// Narrows `selection`, which has this many `rows`. Those that the filter has not seen are left out.
    pub fn narrow(mut self, selection: &mut Option<RowSelection>, rows: usize) {
        if self.passed == rows {
            return;
        }
        self.passes.resize(rows);
        let passing = RowSelection::from_boolean_buffer(self.passes.finish());
        narrow(selection, passing);
    }
}

fn narrow(selection: &mut Option<RowSelection>, among_selected: RowSelection) {
    *selection = Some(match selection {
        Some(selection) => selection.and_then(&among_selected),
        None => among_selected,
    });
}

/// What is left of the offset and the limit of a read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Window {
    /// How many more rows have to pass the filters.
    pub fn rows_wanted(self) -> usize {
        self.limit
            .map_or(usize::MAX, |limit| limit.saturating_add(self.offset))
    }

    /// Narrows `selection`, which has this many `rows`, and moves past them.
    pub fn cut(&mut self, selection: &mut Option<RowSelection>, rows: usize) {
        let skipped = self.offset.min(rows);
        let taken = self.limit.unwrap_or(usize::MAX).min(rows - skipped);
        self.offset -= skipped;
        self.limit = self.limit.map(|limit| limit - taken);
        if taken < rows {
            let runs = [
                RowSelector::skip(skipped),
                RowSelector::select(taken),
                RowSelector::skip(rows - skipped - taken),
            ];
            narrow(selection, runs.into_iter().collect());
        }
    }
}
