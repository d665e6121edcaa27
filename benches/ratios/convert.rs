//! Converting a folder, beside copying it.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use parquet_rebase::WriteOptions;
use parquet_rebase::dataset::{ConvertOptions, Dataset};

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::*;

const FILES: usize = 8;
const ROWS_PER_FILE: usize = 500_000;

/// Times `work`, which fills the folder `output`. Emptying that folder first is not timed.
fn timed_into_empty(output: &Path, work: impl FnOnce()) -> Duration {
    _ = fs::remove_dir_all(output);
    fs::create_dir(output).unwrap();
    timed(work)
}

fn file_names() -> impl Iterator<Item = String> {
    (0..FILES).map(|number| format!("{number}.parquet"))
}

fn convert(input: &Path, output: &Path) {
    let options = ConvertOptions::new(WriteOptions::new());
    let dataset = Dataset::open([input]).unwrap();
    let summary = dataset.convert(output, &options, |_, _| {}).unwrap();
    assert_eq!(summary.converted, FILES as u64);
}

/// Converting syncs each file, so the copy does too.
fn copy_and_sync(input: &Path, output: &Path) {
    for name in file_names() {
        fs::copy(input.join(&name), output.join(&name)).unwrap();
        File::open(output.join(name)).unwrap().sync_all().unwrap();
    }
}

pub fn run(folder: &Path) {
    heading("Convert 30 columns, 2 ancient", "Copy and sync");
    let input = folder.join("in");
    let converted = folder.join("converted");
    let copied = folder.join("copied");

    let storages = [Storage::Date, Storage::Int96];
    let rows = mixed_table(&storages, Values::ShuffledAncient, ROWS_PER_FILE, 30);
    fs::create_dir(&input).unwrap();
    for name in file_names() {
        write_legacy(&input.join(name), &rows, Storage::Int96);
    }

    compare(
        &format!("{FILES} files of {ROWS_PER_FILE} rows"),
        Goal::AtMost(3.0),
        || timed_into_empty(&converted, || convert(&input, &converted)),
        || timed_into_empty(&copied, || copy_and_sync(&input, &copied)),
    );
    for name in file_names() {
        assert_holds(read_plain(&converted.join(name), None), &rows);
    }
}
