//! Whatever the log of a Spark stream says, its live files lie in its directory, or it is refused.
#![no_main]

mod support;

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let table = tempfile::tempdir().unwrap();
    std::fs::create_dir(table.path().join("_spark_metadata")).unwrap();
    std::fs::write(table.path().join("_spark_metadata/0"), log).unwrap();
    std::fs::write(table.path().join("part"), "not empty").unwrap();

    if let Some(dataset) = support::open(table.path()) {
        assert!(
            dataset
                .files()
                .iter()
                .all(|file| file.path() == table.path().join("part"))
        );
    }
});
