//! What a conversion reports.

use serde::{Deserialize, Serialize};

use crate::dataset::warning::Warning;
use crate::error::Error;

/// What became of one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Outcome {
    /// It was converted, or in a dry run would be.
    #[non_exhaustive]
    Converted {
        /// The rows in it. A dry run does not count those of Avro files.
        rows: u64,
        /// The size of the input.
        bytes: u64,
        /// The values on a day that the output's calendar lacks. A Julian leap day became 1 March, and 1582-10-05 to 1582-10-14 became 1582-10-15.
        moved_labels: u64,
        /// What only the user can judge. Each cause is told once in a conversion, with the first file that shows it.
        warnings: Vec<Warning>,
    },
    /// An earlier run converted the same input with the same options.
    AlreadyDone,
    /// This file or table was not converted, and any earlier output is as it was.
    Failed(Error),
    /// In place: it needs no change, and is left as it is.
    Unaffected,
    /// This output's input is gone, so it was removed, or in a dry run would be.
    Removed,
    /// Something about a table or a file beside its data, which does not stop the conversion.
    Noticed(Warning),
    /// Verifying: the new file has the rows of this one.
    #[non_exhaustive]
    Same {
        /// The rows that were compared.
        rows: u64,
    },
    /// Verifying: a value differs, or a file is missing or extra. The error names the file, the column and the row.
    Differs(Error),
    /// Verifying in any order: what all rows of the side at this path come to.
    #[non_exhaustive]
    Fingerprint {
        /// How many there are.
        rows: u64,
        /// 32 hexadecimal digits, which are the same for the same rows in any order, files and types.
        fingerprint: String,
    },
    /// Verifying in any order: this file has a row, given as text, that the other side lacks or has less often.
    UnmatchedRow(String),
    /// Restoring: the original is back, or in a dry run would be.
    Restored,
    /// Restoring: this is no longer what the repair left, so it stays as it is.
    Kept(Warning),
    /// Files of this table of a list were repaired or restored. It is told once.
    #[non_exhaustive]
    TableChanged {
        /// As the list has it.
        name: String,
        /// The statement after which a running Spark sees the new files.
        refresh: String,
    },
}

impl Outcome {
    pub(crate) fn add_warning(&mut self, warning: Option<Warning>) {
        if let Self::Converted { warnings, .. } = self {
            warnings.extend(warning);
        }
    }
}

/// The totals of a conversion, a verification or a restore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConvertSummary {
    /// Files converted.
    pub converted: u64,
    /// Files that an earlier run had finished.
    pub already_done: u64,
    /// Files that failed, and tables that were refused.
    pub failed: u64,
    /// Rows in the files that were converted, or found to be the same.
    pub rows: u64,
    /// Values moved to the next day that the output's calendar has.
    pub moved_labels: u64,
    /// Files that a conversion in place left as they are.
    pub unaffected: u64,
    /// Files that a conversion did not get to, since their table was held back or the run was refused.
    pub skipped: u64,
    /// Outputs that were removed because their input is gone.
    pub removed: u64,
    /// The size of the inputs that were converted.
    pub bytes: u64,
    /// Verifying: files with the same rows on both sides.
    pub same: u64,
    /// Verifying: files that differ, are missing or are extra.
    pub different: u64,
    /// Restoring: originals that are back.
    pub restored: u64,
    /// Restoring: files that were changed or removed since the repair.
    pub kept: u64,
}

impl ConvertSummary {
    pub(crate) fn add(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Converted {
                rows,
                bytes,
                moved_labels,
                ..
            } => {
                self.converted += 1;
                self.rows += rows;
                self.bytes += bytes;
                self.moved_labels += moved_labels;
            }
            Outcome::AlreadyDone => self.already_done += 1,
            Outcome::Failed(_) => self.failed += 1,
            Outcome::Unaffected => self.unaffected += 1,
            Outcome::Removed => self.removed += 1,
            Outcome::Noticed(_)
            | Outcome::TableChanged { .. }
            | Outcome::Fingerprint { .. }
            | Outcome::UnmatchedRow(_) => {}
            Outcome::Same { rows } => {
                self.same += 1;
                self.rows += rows;
            }
            Outcome::Differs(_) => self.different += 1,
            Outcome::Restored => self.restored += 1,
            Outcome::Kept(_) => self.kept += 1,
        }
    }
}
