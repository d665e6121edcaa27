//! Any bytes are read as a file or refused: its footer, its page headers and its page index, or its Avro framing.
#![no_main]

mod support;

use parquet_rebase::dataset::{ConvertOptions, ScanOptions};
use parquet_rebase::{Column, TimeZone, WriteOptions};

libfuzzer_sys::fuzz_target!(init: support::let_the_library_catch_panics(), |contents: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("file");
    std::fs::write(&path, contents).unwrap();
    let Some(dataset) = support::open(&path) else {
        return;
    };
    support::scan(&dataset, ScanOptions::new());
    support::scan(&dataset, ScanOptions::new().with_predicate(Column::new("day").eq("0001-01-01")));

    // For Spark 2.4, even a dry run reads every page header.
    let options = ConvertOptions::new(WriteOptions::for_spark_2_4(TimeZone::UTC)).with_dry_run(true);
    support::check(dataset.convert(directory.path().join("out"), &options, |_, outcome| {
        if let parquet_rebase::dataset::Outcome::Failed(error) = outcome {
            support::check(Err::<(), _>(error.clone()));
        }
    }));
});
