//! Any text is a shard, a task or a report, or is refused. No task is run, since it could name any place to write to.
#![no_main]

mod support;

use parquet_rebase::dataset::{ConvertTask, Shard, StorageOptions, TaskReport};

libfuzzer_sys::fuzz_target!(init: support::let_the_library_catch_panics(), |contents: &str| {
    let text = format!(r#"{{"release": "{}", "contents": {contents}}}"#, env!("CARGO_PKG_VERSION"));
    support::check(text.parse::<ConvertTask>());
    support::check(text.parse::<TaskReport>());
    if let Some(shard) = support::check(text.parse::<Shard>())
        && let Some(dataset) = support::check(shard.open(&StorageOptions::new()))
    {
        support::check(dataset.partitions());
    }
});
