//! Whatever folders a file lies in, it gets one row of partition values.
#![no_main]

use parquet_rebase::dataset::Dataset;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = tempfile::tempdir().unwrap();
    for line in text.lines().take(4) {
        let names = line.split('/').filter(|name| *name != "..").take(4);
        let folder = names.fold(root.path().to_owned(), |folder, name| folder.join(name));
        _ = std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(folder.join("part"), "not empty"));
    }
    if let Ok(dataset) = Dataset::open([root.path()]) {
        assert_eq!(
            dataset.partitions().unwrap().num_rows(),
            dataset.files().len()
        );
    }
});
