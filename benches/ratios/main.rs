//! Prints what rebasing costs beside plain `parquet`. Name groups to run only those: `cargo bench -- read open`.

#[cfg(feature = "dataset")]
mod convert;
#[cfg(feature = "delta")]
mod delta;
mod filter;
mod kernel;
mod read;
#[path = "../support/mod.rs"]
mod support;
mod write;

use std::path::Path;

use support::report::is_chosen;

/// A name, and the benchmarks that it runs in a scratch folder.
type Group = (&'static str, fn(&Path));

fn main() {
    let folder = tempfile::tempdir().unwrap();
    // The scripts in `tests/spark` have us work on files that Spark wrote.
    if let Some(file) = std::env::var_os("TIME_READ_OF") {
        return read::print_best_times(file.as_ref());
    }
    if let Some(file) = std::env::var_os("TIME_WRITE_OF") {
        return write::print_best_times(file.as_ref(), folder.path());
    }
    let groups: &[Group] = &[
        ("read", read::run),
        ("open", read::open),
        ("kernel", |_| kernel::run()),
        ("filter", filter::run),
        #[cfg(feature = "dataset")]
        ("convert", convert::run),
        #[cfg(feature = "dataset")]
        ("one-file", convert::one_large_file),
        #[cfg(feature = "dataset")]
        ("in-place", convert::in_place),
        #[cfg(feature = "delta")]
        ("delta", delta::run),
    ];
    for (name, run) in groups {
        if is_chosen(name) {
            run(folder.path());
        }
    }
}
