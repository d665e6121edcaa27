//! Reading whole files, and opening a wide one.

use std::fs::File;
use std::path::Path;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder as PlainBuilder;
use parquet_rebase::arrow::array::{BooleanArray, RecordBatch, UInt32Array};
use parquet_rebase::arrow::compute::{nullif, take};
use parquet_rebase::{ParquetRecordBatchReaderBuilder, WriteOptions};

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::{Storage::*, Values::*, *};

/// Times both readers on `file`, which holds `rows`. Plain `parquet` gives INT96 as nanoseconds.
fn case(name: &str, limit: f64, file: &Path, rows: &RecordBatch) {
    assert_holds(read_ours(file), rows);
    compare(
        name,
        Goal::AtMost(limit),
        || timed(|| count_rows(read_ours(file))),
        || timed(|| count_rows(read_plain(file, None))),
    );
}

fn read_corrected(file: &Path, storage: Storage) {
    let rows = one_column(storage, ShuffledAncient, ROWS);
    let corrected = in_storage(WriteOptions::new(), storage);
    write_file(file, &rows, corrected, like_spark(&rows, storage));
    case(&format!("{storage:?}, corrected"), 1.02, file, &rows);
}

fn read_legacy(file: &Path, storage: Storage) {
    let modern_limit = if storage == Int96 { 0.9 } else { 1.02 };
    let shuffled_limit = match storage {
        Date => 1.2,
        Micros => 1.4,
        Int96 => 1.0,
    };
    for (name, values, limit) in [
        ("modern", Modern, modern_limit),
        ("1% sentinels", Sentinels, 1.3),
        ("ancient, sorted", SortedAncient, 1.3),
        ("ancient, shuffled", ShuffledAncient, shuffled_limit),
    ] {
        let rows = one_column(storage, values, ROWS);
        write_legacy(file, &rows, storage);
        case(&format!("{storage:?}, legacy, {name}"), limit, file, &rows);
    }
}

fn read_int96_that_is_not_plain(file: &Path) {
    let distinct = temporal(Int96, ShuffledAncient, 1000);
    let mut random = fastrand::Rng::with_seed(3);
    let picks = UInt32Array::from_iter_values((0..ROWS).map(|_| random.u32(..1000)));
    let rows = table(vec![take(&distinct, &picks, None).unwrap()], 1);
    write_legacy(file, &rows, Int96);
    case("Int96, legacy, ancient, in a dictionary", 1.3, file, &rows);

    let is_null = BooleanArray::from_iter((0..ROWS).map(|_| Some(random.u8(..10) == 0)));
    let rows = table(
        vec![nullif(&temporal(Int96, Modern, ROWS), &is_null).unwrap()],
        1,
    );
    write_legacy(file, &rows, Int96);
    case("Int96, legacy, modern, 10% null", 1.1, file, &rows);
}

pub fn run(folder: &Path) {
    heading("Read", "Plain `parquet`");
    let file = folder.join("read");
    for storage in [Date, Micros, Int96] {
        read_corrected(&file, storage);
        read_legacy(&file, storage);
    }
    read_int96_that_is_not_plain(&file);

    let rows = mixed_table(&[Date, Micros, Int96], ShuffledAncient, ROWS / 10, 20);
    write_legacy(&file, &rows, Int96);
    case("20 mixed columns, 3 ancient", 1.05, &file, &rows);
}

fn open_ours(file: &Path) -> impl Sized {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(file).unwrap());
    builder.unwrap().build().unwrap()
}

fn open_plain(file: &Path) -> impl Sized {
    let builder = PlainBuilder::try_new(File::open(file).unwrap());
    builder.unwrap().build().unwrap()
}

pub fn open(folder: &Path) {
    const COLUMNS: usize = 1000;
    const ROW_GROUPS: usize = 100;
    const GROUP_ROWS: usize = 10;

    heading("Open 1,000 columns, 100 row groups", "Plain `parquet`");
    let file = folder.join("wide");
    for (storage, values, age) in [
        (Micros, Modern, "modern"),
        (Int96, ShuffledAncient, "ancient"),
    ] {
        let storages = [Date, storage].repeat(100);
        let rows = mixed_table(&storages, values, ROW_GROUPS * GROUP_ROWS, COLUMNS);
        let properties = like_spark(&rows, storage).set_max_row_group_row_count(Some(GROUP_ROWS));
        write_file(&file, &rows, legacy(storage), properties);
        assert_holds(read_ours(&file), &rows);

        compare(
            &format!("200 of them Date and {storage:?}, {age}"),
            Goal::AtMost(1.1),
            || timed(|| open_ours(&file)),
            || timed(|| open_plain(&file)),
        );
    }
}

/// Prints the best time in seconds, and the sum of the first column for the caller to check.
pub fn print_best_time(file: &Path) {
    let best = (0..20)
        .map(|_| timed(|| count_rows(read_ours(file))))
        .min()
        .unwrap();
    let sum: i128 = read_ours(file)
        .flat_map(|batch| numbers(batch.column(0)))
        .map(i128::from)
        .sum();
    println!("{} {sum}", best.as_secs_f64());
}

/// Prints the seconds that it takes to have all of a table in memory, and its rows for the caller to check.
#[cfg(feature = "dataset")]
pub fn print_time_of_table(table: &Path) {
    use parquet_rebase::dataset::{Dataset, ScanOptions};

    let mut batches = Vec::new();
    let time = timed(|| {
        let scan = Dataset::open([table]).unwrap().scan(ScanOptions::new());
        batches.extend(scan.unwrap().map(Result::unwrap));
    });
    println!("{} {}", time.as_secs_f64(), count_rows(batches.into_iter()));
}
