//! Reading whole files, and opening a wide one.

use std::fs::File;
use std::path::Path;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder as PlainBuilder;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::arrow::datatypes::SchemaRef;
use parquet_rebase::{ParquetRecordBatchReaderBuilder, WriteOptions};

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::{Storage::*, Values::*, *};

/// Plain `parquet` is asked for the types that we return.
fn case(name: &str, limit: f64, file: &Path, rows: &RecordBatch) {
    beside_plain(name, Goal::AtMost(limit), file, rows, Some(rows.schema()));
}

fn beside_plain(
    name: &str,
    goal: Goal,
    file: &Path,
    rows: &RecordBatch,
    schema: Option<SchemaRef>,
) {
    assert_holds(read_ours(file), rows);
    compare(
        name,
        goal,
        || timed(|| count_rows(read_ours(file))),
        || timed(|| count_rows(read_plain(file, schema.clone()))),
    );
}

pub fn run(folder: &Path) {
    heading("Read", "Plain `parquet`");
    let file = folder.join("read");
    for storage in [Date, Micros, Int96] {
        let rows = table(vec![temporal(storage, ShuffledAncient, ROWS)], 1);
        write(
            File::create(&file).unwrap(),
            &rows,
            in_storage(WriteOptions::new(), storage),
            like_spark(&rows, storage),
        );
        case(&format!("{storage:?}, corrected"), 1.02, &file, &rows);
        if storage == Int96 {
            beside_plain(
                "Int96, corrected, beside nanoseconds",
                Goal::None,
                &file,
                &rows,
                None,
            );
        }
        let cases = [
            ("modern", Modern, if storage == Int96 { 1.1 } else { 1.02 }),
            ("1% sentinels", Sentinels, 1.3),
            ("ancient, sorted", SortedAncient, 1.3),
            (
                "ancient, shuffled",
                ShuffledAncient,
                if storage == Micros { 2.0 } else { 1.5 },
            ),
        ];
        for (name, values, limit) in cases {
            let rows = table(vec![temporal(storage, values, ROWS)], 1);
            write_legacy(&file, &rows, storage);
            case(&format!("{storage:?}, legacy, {name}"), limit, &file, &rows);
        }
    }
    let rows = table(
        [Date, Micros, Int96]
            .map(|storage| temporal(storage, ShuffledAncient, ROWS / 10))
            .into(),
        20,
    );
    write_legacy(&file, &rows, Int96);
    case("20 mixed columns, 3 ancient", 1.05, &file, &rows);
}

pub fn open(folder: &Path) {
    heading("Open 1,000 columns, 100 row groups", "Plain `parquet`");
    let file = folder.join("wide");
    for (storage, values) in [(Micros, Modern), (Int96, ShuffledAncient)] {
        let rows = table(
            (0..200)
                .map(|column| temporal([Date, storage][column % 2], values, 1000))
                .collect(),
            1000,
        );
        let properties = like_spark(&rows, storage).set_max_row_group_row_count(Some(10));
        write(
            File::create(&file).unwrap(),
            &rows,
            legacy(storage),
            properties,
        );
        assert_holds(read_ours(&file), &rows);
        compare(
            &format!(
                "200 of them Date and {storage:?}, {}",
                if values == Modern {
                    "modern"
                } else {
                    "ancient"
                }
            ),
            Goal::AtMost(1.1),
            || {
                timed(|| {
                    ParquetRecordBatchReaderBuilder::try_new(File::open(&file).unwrap())
                        .unwrap()
                        .build()
                        .unwrap()
                })
            },
            || {
                timed(|| {
                    PlainBuilder::try_new(File::open(&file).unwrap())
                        .unwrap()
                        .build()
                        .unwrap()
                })
            },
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
