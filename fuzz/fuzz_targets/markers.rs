//! Whatever Databricks' markers say and Hive's directories are called, a directory is listed or refused.
//!
//! Each line of the input is a name, and after a tab the contents of that file. Without a tab, it names a directory with data.
#![no_main]

mod support;

const MOST_ENTRIES: usize = 8;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = tempfile::tempdir().unwrap();
    for line in text.lines().take(MOST_ENTRIES) {
        let (name, contents) = line.split_once('\t').unzip();
        let name = name.unwrap_or(line);
        if !support::is_plain_name(name) {
            continue;
        }
        // A name that the file system refuses gives no file.
        let path = root.path().join(name);
        _ = match contents {
            Some(contents) => std::fs::write(path, contents),
            None => std::fs::create_dir(&path)
                .and_then(|()| std::fs::write(path.join("part"), "not empty")),
        };
    }
    if let Some(dataset) = support::open(root.path()) {
        assert!(dataset.files().iter().all(|file| file.path().is_file()));
    }
});
