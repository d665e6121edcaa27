//! Whatever directories a file lies in, it gets one row of partition values.
#![no_main]

use parquet_rebase::dataset::Dataset;

const MAX_FILES: usize = 4;
const MAX_DEPTH: usize = 4;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = tempfile::tempdir().unwrap();
    for line in text.lines().take(MAX_FILES) {
        // Without "..", every file stays inside the temporary directory.
        let names = line.split('/').filter(|name| *name != "..");
        let mut directory = root.path().to_owned();
        directory.extend(names.take(MAX_DEPTH));
        // A name that the file system refuses gives no file.
        if std::fs::create_dir_all(&directory).is_ok() {
            _ = std::fs::write(directory.join("part"), "not empty");
        }
    }

    if let Ok(dataset) = Dataset::open([root.path()]) {
        assert_eq!(
            dataset.partitions().unwrap().num_rows(),
            dataset.files().len()
        );
    }
});
