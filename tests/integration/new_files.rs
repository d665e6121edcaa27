//! What `OutputFile` and `TableWriter` replace, and what they refuse to.

use std::fs;
use std::io::Write;
use std::path::Path;

use parquet_rebase::__private::{OutputFile, TableJob, TableWriter};
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::dataset::{Dataset, ScanOptions, StorageOptions};
use parquet_rebase::{ArrowWriterOptions, Error};

use crate::support::*;

fn writer(
    table: &Path,
    name: &str,
    rows: &RecordBatch,
    partitions: &[&str],
) -> Result<TableWriter, Error> {
    let options =
        ArrowWriterOptions::new().with_rebase_options(for_spark().with_allow_moved_labels(true));
    TableWriter::new(
        table,
        &StorageOptions::new(),
        name,
        rows.schema(),
        partitions,
        options,
    )
}

#[test]
fn a_file_that_another_writer_changes_meanwhile_stays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    fs::write(&path, "old").unwrap();
    let mut file = OutputFile::create(&path, &StorageOptions::new(), true).unwrap();
    file.write_all(b"ours").unwrap();
    fs::write(&path, "the rival's").unwrap();
    assert_mentions(file.commit().unwrap_err(), &["changed"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "the rival's");
}

#[test]
fn neither_a_folder_nor_a_file_of_a_log_is_replaced() {
    let table = tempfile::tempdir().unwrap();
    let storage = StorageOptions::new();
    let refusal =
        |name: &str| OutputFile::create(table.path().join(name), &storage, true).unwrap_err();
    fs::create_dir(table.path().join("p=1")).unwrap();
    fs::write(table.path().join("p=1/a"), "rows").unwrap();
    assert_mentions(refusal("p=1"), &["not a regular file"]);
    let rows = batch([("id", ints([1]))]);
    let begin = |name| {
        TableJob::begin(
            "job",
            &writer(&table.path().join(name), "job", &rows, &[]).unwrap(),
            true,
        )
    };
    let into_file = begin("p=1/a");
    assert_mentions(into_file.unwrap_err(), &["a table needs a directory"]);

    fs::create_dir(table.path().join("_delta_log")).unwrap();
    fs::write(table.path().join("_delta_log/0.json"), "{}").unwrap();
    assert_mentions(refusal("p=1/a"), &["Delta"]);
    let into_log = begin("p=2");
    assert_mentions(into_log.unwrap_err(), &["Delta"]);
}

#[test]
fn a_writer_refuses_before_it_takes_a_row() {
    let table = tempfile::tempdir().unwrap();
    let rows = batch([("id", ints([1])), ("p", ints([1])), ("bad name", ints([1]))]);
    for (name, partitions, words) in [
        ("", &["bad name"][..], "would not find"),
        ("_hidden", &["bad name"], "would not find"),
        ("part/../../a", &["bad name"], "would not find"),
        ("part", &["bad name", "p", "P"], "only once"),
        ("part", &["p"], "bad name"),
    ] {
        assert_mentions(
            writer(table.path(), name, &rows, partitions).unwrap_err(),
            &[words],
        );
    }
}

#[test]
fn rows_from_many_batches_reach_their_partitions_and_moved_days_are_counted() {
    /// 1582-10-10, which the hybrid calendar lacks.
    const MISSING_DAY: i32 = -141_432;

    let table = tempfile::tempdir().unwrap();
    let rows_from = |first: i32| {
        let ids = first..first + 10_000;
        let day = ids.clone().map(|id| if id < 3 { MISSING_DAY } else { 0 });
        batch([
            ("id", ints(ids.clone())),
            ("day", days(day)),
            ("p", ints(ids.map(|id| id % 2))),
        ])
    };
    let mut writer = writer(table.path(), "part", &rows_from(0), &["p"]).unwrap();
    writer.write(&rows_from(0), go_on).unwrap();
    writer.write(&rows_from(10_000), go_on).unwrap();
    assert_eq!(writer.finish(go_on).unwrap(), 3);

    let dataset = Dataset::open([&table]).unwrap();
    assert_eq!(dataset.files().len(), 2);
    let found = collect(dataset.scan(ScanOptions::new()).unwrap()).unwrap();
    let expected = (0..20_000).step_by(2).chain((1..20_000).step_by(2));
    assert!(values(&found["id"]).into_iter().eq(expected));
}

#[test]
fn no_rows_give_a_file_only_without_partitions() {
    let rows = batch([("id", ints([])), ("p", ints([]))]);
    for (partitions, files) in [(&[][..], 1), (&["p"], 0)] {
        let table = tempfile::tempdir().unwrap();
        writer(table.path(), "part", &rows, partitions)
            .unwrap()
            .finish(go_on)
            .unwrap();
        assert_eq!(table.path().read_dir().unwrap().count(), files);
    }
}

#[test]
fn two_jobs_cannot_both_create_a_table() {
    let table = tempfile::tempdir().unwrap();
    let writer = writer(table.path(), "part", &batch([("id", ints([1]))]), &[]).unwrap();
    let _first = TableJob::begin("first", &writer, false).unwrap();
    assert_mentions(
        TableJob::begin("second", &writer, false).unwrap_err(),
        &["writing here"],
    );
}

#[test]
fn a_job_that_is_dropped_leaves_the_table_as_it_was() {
    let table = tempfile::tempdir().unwrap();
    let begin = |id: &str, partition: i32| {
        let rows = batch([("id", ints([1])), ("p", ints([partition]))]);
        let mut writer = writer(table.path(), id, &rows, &["p"]).unwrap();
        let job = TableJob::begin(id, &writer, true).unwrap();
        writer.write(&rows, go_on).unwrap();
        writer.finish(go_on).unwrap();
        job
    };
    begin("first", 1).complete().unwrap();
    fs::write(table.path().join("_SUCCESS"), "a committer's manifest").unwrap();

    let second = begin("second", 2);
    assert!(table.path().join("p=2").exists() && !table.path().join("_SUCCESS").exists());
    drop(second);
    assert!(
        table.path().join("p=1/first.c000.parquet").exists() && !table.path().join("p=2").exists()
    );
    assert_eq!(
        fs::read_to_string(table.path().join("_SUCCESS")).unwrap(),
        "a committer's manifest"
    );
}

fn go_on() -> parquet_rebase::Result<()> {
    Ok(())
}

#[test]
fn the_number_of_files_follows_the_rows_and_not_the_buffers_that_they_share() {
    use parquet_rebase::arrow::array::{ArrayRef, StringArray};
    use parquet_rebase::arrow::{compute::cast, datatypes::DataType};

    let texts = StringArray::from_iter_values((0..100_000).map(|row| format!("{row:0100}")));
    let as_dictionary = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
    let as_lists = DataType::new_list(DataType::Utf8, true);
    for data_type in [DataType::Utf8View, as_dictionary, as_lists] {
        let column: ArrayRef = cast(&texts, &data_type).unwrap();
        let rows = batch([
            ("k", ints((0..100_000).map(|row| row % 3))),
            ("text", column),
        ]);
        let table = tempfile::tempdir().unwrap();
        let mut writer = TableWriter::new(
            &table,
            &StorageOptions::new(),
            "part",
            rows.schema(),
            &["k"],
            Default::default(),
        )
        .unwrap();
        for start in (0..100_000).step_by(2000) {
            writer.write(&rows.slice(start, 2000), go_on).unwrap();
        }
        writer.finish(go_on).unwrap();
        assert_eq!(
            parquet_rebase::dataset::Dataset::open([&table])
                .unwrap()
                .files()
                .len(),
            3,
            "{data_type}"
        );
    }
}
