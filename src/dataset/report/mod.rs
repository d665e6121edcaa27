//! An audit, a conversion or a verification as one HTML page that needs no network.

mod audit_page;
mod file;
mod html;
mod run_page;

pub use file::ReportFile;
pub use run_page::run_page;
