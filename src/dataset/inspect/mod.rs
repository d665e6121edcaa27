//! What each file holds that depends on its calendar.

mod file_settings;
mod inspection;
mod report;
mod report_json;
mod sample;
mod stored_values;
mod tally;
mod writer_clues;

pub use report::{ColumnReport, FileReport, Storage};
pub(crate) use sample::Sample;
pub(crate) use stored_values::{MICROS_PER_SECOND, StoredValues};
pub(crate) use writer_clues::WriterClues;
