//! Converting a folder beside copying it, and verifying the result beside reading it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parquet_rebase::WriteOptions;
use parquet_rebase::dataset::{ConvertOptions, Dataset, ScanOptions};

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
    assert_eq!(summary.converted, dataset.files().len() as u64);
}

/// Converting syncs each file, so the copy does too.
fn copy_and_sync(originals_and_copies: impl Iterator<Item = (PathBuf, PathBuf)>) {
    for (original, copy) in originals_and_copies {
        fs::copy(original, &copy).unwrap();
        File::open(copy).unwrap().sync_all().unwrap();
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
        || {
            timed_into_empty(&copied, || {
                copy_and_sync(file_names().map(|name| (input.join(&name), copied.join(name))))
            })
        },
    );
    for name in file_names() {
        assert_holds(read_plain(&converted.join(name), None), &rows);
    }
    verify(&input, &converted);
}

fn verify(old: &Path, new: &Path) {
    heading("Verify that conversion", "Scan both sides");
    let open = |path: &Path| Dataset::open([path]).unwrap();
    let verify = || {
        let summary = open(old).verify(&open(new), &ConvertOptions::default(), |_, _| {});
        assert_eq!(summary.unwrap().same, FILES as u64);
    };
    let scan_both = || {
        for side in [old, new] {
            let batches = open(side).scan(ScanOptions::new()).unwrap();
            let rows = count_rows(batches.map(Result::unwrap));
            assert_eq!(rows, FILES * ROWS_PER_FILE);
        }
    };
    compare(
        &format!("{FILES} files of {ROWS_PER_FILE} rows"),
        Goal::AtMost(1.2),
        || timed(verify),
        || timed(scan_both),
    );
}

/// One file cannot be spread over the cores as a folder can.
pub fn one_large_file(folder: &Path) {
    heading("Convert one large file", "In 8 files");
    let [one, eight, converted] = ["one", "eight", "converted"].map(|name| folder.join(name));
    let rows = mixed_table(
        &[Storage::Date, Storage::Int96, Storage::Int96],
        Values::Sentinels,
        FILES * 1_000_000,
        12,
    );
    fs::create_dir(&one).unwrap();
    fs::create_dir(&eight).unwrap();
    write_legacy(&one.join("0.parquet"), &rows, Storage::Int96);
    for (number, name) in file_names().enumerate() {
        write_legacy(
            &eight.join(name),
            &rows.slice(number * 1_000_000, 1_000_000),
            Storage::Int96,
        );
    }

    let time_of = |input: &Path| timed_into_empty(&converted, || convert(input, &converted));
    time_of(&one);
    assert_holds(read_plain(&converted.join("0.parquet"), None), &rows);
    compare(
        "8 million rows of 12 columns",
        Goal::AtMost(1.1),
        || time_of(&one),
        || time_of(&eight),
    );
}

/// A warehouse in which statistics clear all files but one in a hundred.
pub fn in_place(folder: &Path) {
    const WAREHOUSE_FILES: usize = 300;
    const ROWS_IN_10_MB: usize = 150_000;

    heading("Repair in place, 1% of the files affected", "Copy and sync");
    let [warehouse, saved, copied] = ["warehouse", "saved", "copied"].map(|name| folder.join(name));
    let [modern, ancient] = ["modern", "ancient"].map(|name| folder.join(name));
    let rows = |values| mixed_table(&[Storage::Date, Storage::Micros], values, ROWS_IN_10_MB, 12);
    write_legacy(&modern, &rows(Values::Modern), Storage::Micros);
    write_legacy(&ancient, &rows(Values::Sentinels), Storage::Micros);

    let names = || (0..WAREHOUSE_FILES).map(|number| number.to_string());
    fs::create_dir(&warehouse).unwrap();
    copy_and_sync(names().map(|name| (modern.clone(), warehouse.join(name))));
    let repair = || {
        copy_and_sync(
            names()
                .step_by(100)
                .map(|name| (ancient.clone(), warehouse.join(name))),
        );
        timed_into_empty(&saved, || {
            let options = ConvertOptions::new(WriteOptions::new());
            let summary = Dataset::open([&warehouse]).unwrap().convert_in_place(
                Some(&saved),
                &options,
                |_, _| {},
            );
            assert_eq!(summary.unwrap().converted, WAREHOUSE_FILES as u64 / 100);
        })
    };
    let copy = || {
        timed_into_empty(&copied, || {
            copy_and_sync(names().map(|name| (warehouse.join(&name), copied.join(name))))
        })
    };
    let megabytes = modern.metadata().unwrap().len() as f64 / 1e6;
    compare(
        &format!("{WAREHOUSE_FILES} files of {megabytes:.1} MB"),
        Goal::FasterBy(10.0),
        repair,
        copy,
    );
    assert_holds(
        read_plain(&warehouse.join("0"), None),
        &rows(Values::Sentinels),
    );
}
