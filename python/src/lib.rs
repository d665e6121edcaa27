//! The native part of the Python package. It uses only the public API of `parquet-rebase`.
//!
//! The Python code beside it checks the arguments and talks to the engines.
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(target_os = "linux")]
mod allocator;
mod background;
mod convert;
mod dataset;
mod errors;
mod file_system;
mod filter;
mod report;
mod scan;
mod storage;
mod warnings;
mod write;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::convert::{Plan, run_task};
    #[pymodule_export]
    use crate::dataset::{Dataset, read_option_names};
    #[pymodule_export]
    use crate::filter::ipc_schema_metadata;
    #[pymodule_export]
    use crate::report::{Audit, ReportFile, may_be_a_secret_url};
    #[pymodule_export]
    use crate::scan::Batches;
    #[pymodule_export]
    use crate::write::{TableJob, write, write_into_table};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const OPEN_FILES: &str = crate::storage::OPEN_FILES;
    #[pymodule_export]
    const FILE_SYSTEM: &str = crate::storage::FILE_SYSTEM;

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        #[cfg(target_os = "linux")]
        crate::allocator::keep_freed_memory_a_while();
        // A decoder's panic on a damaged file becomes an exception, and need not be printed too.
        if std::env::var_os("RUST_BACKTRACE").is_none() {
            std::panic::set_hook(Box::new(|_| {}));
        }
        Ok(())
    }

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| parquet_rebase::__private::run_command(arguments))
    }
}
