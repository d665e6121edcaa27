//! What a conversion reports.

use crate::dataset::Warning;
use crate::error::Error;

/// What became of one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// It was converted, or in a dry run would be.
    #[non_exhaustive]
    Converted {
        /// The rows in it. A dry run does not count those of Avro files.
        rows: u64,
        /// The values that fell on 1582-10-05 to 1582-10-14, and were moved to 1582-10-15.
        moved_labels: u64,
        /// What only the user can judge. Each cause is told once in a conversion, with the first file that shows it.
        warnings: Vec<Warning>,
    },
    /// An earlier run converted the same input with the same options.
    AlreadyDone,
    /// It was not converted, and any earlier output is as it was.
    Failed(Error),
}

/// The totals of a conversion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConvertSummary {
    /// Files converted.
    pub converted: u64,
    /// Files that an earlier run had finished.
    pub already_done: u64,
    /// Files that failed.
    pub failed: u64,
    /// Rows in the files converted.
    pub rows: u64,
    /// Values moved to 1582-10-15.
    pub moved_labels: u64,
}

impl ConvertSummary {
    pub(super) fn add(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Converted {
                rows, moved_labels, ..
            } => {
                self.converted += 1;
                self.rows += rows;
                self.moved_labels += moved_labels;
            }
            Outcome::AlreadyDone => self.already_done += 1,
            Outcome::Failed(_) => self.failed += 1,
        }
    }
}
