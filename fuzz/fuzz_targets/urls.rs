//! Any URL leads to a store or to an error. The only store is in memory.
#![no_main]

mod support;

use std::sync::Arc;

use parquet_rebase::dataset::{Dataset, OpenOptions, StorageOptions};
use parquet_rebase::object_store::memory::InMemory;

const SCHEMES: [&str; 5] = ["s3a", "gs", "abfss", "hdfs", "other"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let store = Arc::new(InMemory::new());
    support::check(StorageOptions::new().with_object_store(text, store.clone()));
    if let Some((key, value)) = text.split_once('=') {
        support::check(StorageOptions::new().with_option(key, value));
    }

    let storage = StorageOptions::new()
        .with_object_store("s3://lake", store)
        .unwrap();
    let options = OpenOptions::new().with_storage_options(storage);
    let directory = tempfile::tempdir().unwrap();
    let mut urls = Vec::from(SCHEMES.map(|scheme| format!("{scheme}:/{text}")));
    // A local URL has to stay inside the temporary directory, also once it is decoded.
    if !text.contains('.') && !text.to_lowercase().contains("%2e") {
        urls.push(format!("file://{}/{text}", directory.path().display()));
    }
    for url in urls {
        if let Some(dataset) = support::check(Dataset::open_with_options([url], &options)) {
            assert!(dataset.files().is_empty());
        }
    }
});
