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

fn into_fresh(output: &Path, work: impl FnOnce()) -> Duration {
    _ = fs::remove_dir_all(output);
    fs::create_dir(output).unwrap();
    timed(work)
}

pub fn run(folder: &Path) {
    heading("Convert 30 columns, 2 ancient", "Copy and sync");
    let [input, converted, copied] = ["in", "converted", "copied"].map(|name| folder.join(name));
    let ancient = [Storage::Date, Storage::Int96]
        .map(|storage| temporal(storage, Values::ShuffledAncient, ROWS_PER_FILE));
    let rows = table(ancient.into(), 30);
    let names = || (0..FILES).map(|number| format!("{number}.parquet"));
    fs::create_dir(&input).unwrap();
    names().for_each(|name| write_legacy(&input.join(name), &rows, Storage::Int96));

    let convert = || {
        let options = ConvertOptions::new(WriteOptions::new());
        let summary = Dataset::open([&input])
            .unwrap()
            .convert(&converted, &options, |_, _| {})
            .unwrap();
        assert_eq!(summary.converted, FILES as u64);
    };
    let copy = || {
        for name in names() {
            fs::copy(input.join(&name), copied.join(&name)).unwrap();
            File::open(copied.join(name)).unwrap().sync_all().unwrap();
        }
    };
    let case = format!("{FILES} files of {ROWS_PER_FILE} rows");
    compare(
        &case,
        Goal::AtMost(3.0),
        || into_fresh(&converted, convert),
        || into_fresh(&copied, copy),
    );
    names().for_each(|name| assert_holds(read_plain(&converted.join(name), None), &rows));
}
