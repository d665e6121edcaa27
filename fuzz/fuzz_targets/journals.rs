//! Whatever a backup's journal says, a restore gives the original back or leaves the repaired file.
//!
//! The first line of the input becomes the journal's header, and the rest its one entry.
#![no_main]

mod support;

use parquet_rebase::dataset::ConvertOptions;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (table, backup) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = table.path().join("part");
    std::fs::write(&file, support::SPARK_FILE).unwrap();
    let options = ConvertOptions::default();
    let open = || support::open(table.path()).unwrap();
    open()
        .convert_in_place(Some(backup.path()), &options, |_, _| {})
        .unwrap();
    let repaired = std::fs::read(&file).unwrap();

    let (header, entry) = text.split_once('\n').unwrap_or((text, ""));
    for found in backup
        .path()
        .join("_parquet_rebase_journal")
        .read_dir()
        .unwrap()
    {
        let path = found.unwrap().path();
        std::fs::write(
            &path,
            if path.ends_with("backup.json") {
                header
            } else {
                entry
            },
        )
        .unwrap();
    }
    support::check(open().restore(Some(backup.path()), &options, |_, _| {}));
    let now = std::fs::read(&file).unwrap();
    assert!(now == support::SPARK_FILE || now == repaired);
});
