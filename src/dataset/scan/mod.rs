//! The rows of a dataset, as one table.

mod file_rows;
mod file_scan;
mod picks;
mod read_ahead;
mod rows;

pub(crate) use file_rows::{FileRows, declared_columns};
pub use rows::{Scan, ScanOptions};
