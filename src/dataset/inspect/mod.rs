//! What each file holds that depends on its calendar.

mod inspection;
mod report;
mod report_json;
mod tally;

pub use report::{ColumnReport, FileReport, Storage};
