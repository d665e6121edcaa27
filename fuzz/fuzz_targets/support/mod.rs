//! What the targets that read files share.
#![allow(dead_code, reason = "each target uses only some of it")]

use std::path::Path;

use parquet_rebase::dataset::{Dataset, ScanOptions};
use parquet_rebase::{Error, ErrorKind, ReadOptions};

pub const SPARK_FILE: &[u8] = include_bytes!("../../../testdata/spark-2.4.5-micros.parquet");

/// A decoder of another crate may panic on damage, which the library turns into an error. libFuzzer's hook would abort first.
pub fn let_the_library_catch_panics() {
    std::panic::set_hook(Box::new(|_| {}));
}

/// Any error is fine, except one that reports a panic of our own.
pub fn check<T>(outcome: Result<T, impl Into<Error>>) -> Option<T> {
    let error: Error = match outcome {
        Ok(value) => return Some(value),
        Err(error) => error.into(),
    };
    if error.kind() == ErrorKind::Internal {
        eprintln!("{error}");
        std::process::abort();
    }
    None
}

pub fn open(path: &Path) -> Option<Dataset> {
    let zone = ReadOptions::new().with_time_zone("America/Los_Angeles".parse().ok()?);
    Some(
        check(Dataset::open([path]))?
            .with_rebase_options(zone)
            .with_threads(std::num::NonZeroUsize::MIN),
    )
}

/// Reads the first rows. A few bytes can stand for billions of them.
pub fn scan(dataset: &Dataset, options: ScanOptions) {
    for batch in check(dataset.scan(options.with_limit(10_000)))
        .into_iter()
        .flatten()
    {
        check(batch);
    }
}

/// Whether a directory of this name stays inside the one that it is joined to.
pub fn is_plain_name(name: &str) -> bool {
    !name.contains('/') && name != ".."
}
