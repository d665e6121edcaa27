//! Finds the row group and the row behind a position in a read's batches, for an error about a value.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{Array, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::prep_null_mask_filter;

use super::ArrowReaderMetadata;
use super::rows::ChosenRows;
use crate::error::Error;

/// A row group and a row in it.
type Rows<'a> = Box<dyn Iterator<Item = (usize, usize)> + 'a>;

/// Which rows a read goes through. It takes one bit for each row that a filter sees.
#[derive(Debug)]
pub(super) struct RowTrail {
    metadata: ArrowReaderMetadata,
    /// `None` if they are not known, as for a decoder that was resumed.
    chosen: Option<ChosenRows>,
    offset: usize,
    /// What each filter has answered so far.
    answers: Mutex<Vec<Vec<BooleanBuffer>>>,
}

/// How far a reader has come.
#[derive(Clone, Debug)]
pub(super) struct Cursor {
    pub trail: Arc<RowTrail>,
    /// For the reader of one row group, how many row groups have given rows before it.
    pub groups_before: Option<usize>,
    pub rows_before: usize,
}

impl RowTrail {
    pub fn new(
        metadata: &ArrowReaderMetadata,
        chosen: Option<ChosenRows>,
        offset: Option<usize>,
    ) -> Arc<Self> {
        Arc::new(Self {
            metadata: metadata.clone(),
            chosen,
            offset: offset.unwrap_or(0),
            answers: Mutex::default(),
        })
    }

    pub fn record(&self, filter: usize, answer: &BooleanArray) {
        if self.chosen.is_none() {
            return;
        }
        let passes = match answer.null_count() {
            0 => answer.values().clone(),
            _ => prep_null_mask_filter(answer).values().clone(),
        };
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if answers.len() <= filter {
            answers.resize_with(filter + 1, Vec::new);
        }
        answers[filter].push(passes);
    }

    /// Gives its place in the file to an error in the batch that `filter` was about to see.
    pub fn locate_in_filter(&self, filter: usize, error: Error) -> Error {
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let seen: usize = answers
            .get(filter)
            .into_iter()
            .flatten()
            .map(BooleanBuffer::len)
            .sum();
        let place = error
            .row()
            .and_then(|row| self.passing(answers.get(..filter)?)?.nth(seen + row));
        self.at(place, error)
    }

    fn at(&self, place: Option<(usize, usize)>, error: Error) -> Error {
        let error = error.at_row(place.map(|(group, _)| group), place.map(|(_, row)| row));
        self.metadata.with_parquet_path(error)
    }

    /// The chosen rows that have passed all of the filters with these `answers`.
    fn passing<'a>(&self, answers: &'a [Vec<BooleanBuffer>]) -> Option<Rows<'a>> {
        let footer = self.metadata.normalized();
        let mut ranges = Vec::new();
        for (group, selection) in self.chosen.as_ref()?.by_group(footer).ok()? {
            let Some(selection) = selection else {
                ranges.push((group, 0..footer.row_group_num_rows(group).ok()?));
                continue;
            };
            let mut start = 0;
            for run in Vec::from(selection) {
                if !run.skip {
                    ranges.push((group, start..start + run.row_count));
                }
                start += run.row_count;
            }
        }
        let mut rows: Rows = Box::new(
            ranges
                .into_iter()
                .flat_map(|(group, rows)| rows.map(move |row| (group, row))),
        );
        for of_filter in answers {
            let passes = of_filter.iter().flat_map(BooleanBuffer::iter);
            rows = Box::new(
                rows.zip(passes)
                    .filter_map(|(row, passes)| passes.then_some(row)),
            );
        }
        Some(rows)
    }
}

impl Cursor {
    pub fn new(trail: Arc<RowTrail>) -> Self {
        Self {
            trail,
            groups_before: None,
            rows_before: 0,
        }
    }

    /// The cursor for the reader of the next row group. This one then no longer counts rows.
    pub fn next_group(&mut self) -> Self {
        let groups_before = self.groups_before.unwrap_or(0);
        self.groups_before = Some(groups_before + 1);
        if self.rows_before > 0 {
            // Batches were taken before, from an unknown number of row groups.
            return Self::new(RowTrail::new(&self.trail.metadata, None, None));
        }
        Self {
            groups_before: Some(groups_before),
            ..Self::new(self.trail.clone())
        }
    }

    /// Gives its place in the file to an error in the next batch.
    #[cold]
    pub fn locate(&self, error: Error) -> Error {
        let answers = self
            .trail
            .answers
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let place = error.row().and_then(|row| {
            let mut rows = self
                .trail
                .passing(&answers)?
                .skip(self.trail.offset)
                .peekable();
            for _ in 0..self.groups_before.unwrap_or(0) {
                let (group, _) = rows.next()?;
                while rows.next_if(|(same, _)| *same == group).is_some() {}
            }
            rows.nth(self.rows_before + row)
        });
        self.trail.at(place, error)
    }
}
