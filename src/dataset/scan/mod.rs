//! The rows of a dataset, as one table.

mod file_scan;
mod picks;
mod read_ahead;
mod rows;

pub(crate) use rows::rows_in_table;
pub use rows::{Scan, ScanOptions};
