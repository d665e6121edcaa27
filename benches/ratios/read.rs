//! Reading whole files, and opening a wide one.

use std::fs::File;
use std::path::Path;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder as PlainBuilder;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::{ParquetRecordBatchReaderBuilder, WriteOptions};

use crate::support::report::{Goal, best_in_turn, compare, heading, timed};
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
    for (name, values, limit) in [
        ("1% sentinels", Sentinels, 1.3),
        ("ancient, sorted", SortedAncient, 1.3),
    ] {
        let rows = one_column(storage, values, ROWS);
        write_legacy(file, &rows, storage);
        case(&format!("{storage:?}, legacy, {name}"), limit, file, &rows);
    }
}

pub fn run(folder: &Path) {
    heading("Read", "Plain `parquet`");
    let file = folder.join("read");
    for storage in [Date, Micros, Int96] {
        read_corrected(&file, storage);
        read_legacy(&file, storage);
    }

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

/// Prints our best time and plain `parquet`'s in seconds, and the sum of the first column for the caller to check.
pub fn print_best_times(file: &Path) {
    let [ours, plain] = best_in_turn(
        || count_rows(read_ours(file)),
        || count_rows(read_plain(file, None)),
    );
    let mut sum = 0_i128;
    for batch in read_ours(file) {
        sum += numbers(batch.column(0))
            .into_iter()
            .map(i128::from)
            .sum::<i128>();
    }
    println!("{ours} {plain} {sum}");
}
