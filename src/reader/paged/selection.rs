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

/// The runs of selected rows, or any number from `enough` on if there are that many.
fn runs(selection: &RowSelection, enough: usize) -> usize {
    match selection.as_mask() {
        Some(mask) => mask.set_slices().take(enough).count(),
        None => selection
            .iter()
            .filter(|run| !run.skip)
            .take(enough)
            .count(),
    }
}

pub(super) fn has_short_runs(selection: &RowSelection) -> bool {
    let enough = selection.total_row_count() / SHORT_RUN / 2;
    runs(selection, enough) >= enough
}

/// Whether most values in the pages that `selection` touches are decoded.
pub(super) fn is_dense(selection: &RowSelection) -> bool {
    let rows = selection.row_count();
    let has_long_runs = || runs(selection, rows / LONG_RUN + 1) <= rows / LONG_RUN;
    rows >= FEWEST_ROWS
        && (rows * 2 >= selection.total_row_count() || has_long_runs() || has_short_runs(selection))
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
