//! Any pattern is taken or refused, and a file is either included by it or left when it excludes.
#![no_main]

use std::sync::LazyLock;

use parquet_rebase::dataset::{Dataset, OpenOptions};
use tempfile::TempDir;

const FILES: [&str; 4] = [
    "a.csv",
    "sales/year=2019/part-0",
    "sales/year=2020/part-0",
    "é [x]/{y}",
];

static ROOT: LazyLock<TempDir> = LazyLock::new(|| {
    let root = tempfile::tempdir().unwrap();
    for name in FILES {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "not empty").unwrap();
    }
    root
});

libfuzzer_sys::fuzz_target!(|pattern: &str| {
    let Ok(including) = OpenOptions::new().with_include(pattern) else {
        return;
    };
    let excluding = OpenOptions::new().with_exclude(pattern).unwrap();
    let count = |options| {
        Dataset::open_with_options([ROOT.path()], options)
            .unwrap()
            .files()
            .len()
    };
    assert_eq!(count(&including) + count(&excluding), FILES.len());
});
