//! Any second commit of a Delta table is read or refused: its paths, partition values, bounds, vectors and schema.
#![no_main]

mod support;

use parquet_rebase::Column;
use parquet_rebase::dataset::ScanOptions;

const FIRST_COMMIT: &str = include_str!("../seeds/delta_logs/table");

libfuzzer_sys::fuzz_target!(init: support::let_the_library_catch_panics(), |commit: &str| {
    let table = tempfile::tempdir().unwrap();
    let log = table.path().join("_delta_log");
    std::fs::create_dir(&log).unwrap();
    std::fs::write(log.join(format!("{:020}.json", 0)), FIRST_COMMIT).unwrap();
    std::fs::write(log.join(format!("{:020}.json", 1)), commit).unwrap();
    std::fs::write(table.path().join("part"), support::SPARK_FILE).unwrap();

    if let Some(dataset) = support::open(table.path()) {
        let predicate = Column::new("day").gt("2000-01-01").or(Column::new("at").lt("2000-01-01T00:00:00Z"));
        support::scan(&dataset, ScanOptions::new().with_predicate(predicate));
    }
});
