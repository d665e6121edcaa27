//! `verify`, and the record of `convert --json`.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, Float32Array, Float64Array, Int64Array, LargeListArray, LargeStringArray, ListArray,
    RecordBatch, StringArray, TimestampMillisecondArray,
};
use arrow::datatypes::{Date32Type, Int32Type};
use parquet::file::properties::WriterProperties;
use serde_json::json;

use super::*;

fn by_another_tool(rows: &RecordBatch) -> Bytes {
    store(rows, WriterProperties::builder())
}

fn lists<const N: usize>(rows: [Option<Vec<i32>>; N]) -> ArrayRef {
    let rows = rows.map(|row| row.map(|days| days.into_iter().map(Some)));
    Arc::new(ListArray::from_iter_primitive::<Date32Type, _, _>(rows))
}

#[test]
fn rows_are_compared_by_what_they_mean() {
    let old = batch([
        ("id", ints([1, 2])),
        ("day", days([Some(HYBRID_DAY), None])),
        ("at", micros([1000, 2000])),
        ("name", Arc::new(StringArray::from(vec!["a", "b"])) as _),
        ("x", Arc::new(Float32Array::from(vec![0.5, f32::NAN])) as _),
        (
            "list",
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([
                None,
                Some([Some(1), None]),
            ])) as _,
        ),
    ]);
    let new = batch([
        ("DAY", days([Some(PROLEPTIC_DAY), None])),
        ("id", Arc::new(Int64Array::from(vec![1, 2])) as _),
        (
            "at",
            Arc::new(TimestampMillisecondArray::from(vec![1, 2])) as _,
        ),
        (
            "name",
            Arc::new(LargeStringArray::from(vec!["a", "b"])) as _,
        ),
        ("x", Arc::new(Float64Array::from(vec![0.5, -f64::NAN])) as _),
        (
            "list",
            Arc::new(LargeListArray::from_iter_primitive::<Int32Type, _, _>([
                None,
                Some([Some(1), None]),
            ])) as _,
        ),
    ]);
    let sandbox = Sandbox::new();
    sandbox
        .put("old", store(&old, legacy_in("UTC")))
        .put("new", by_another_tool(&new));
    sandbox
        .run("verify old new")
        .exits(0, &["1 file with 2 rows the same"]);

    // A copy that keeps the numbers and loses the marks has other dates.
    sandbox.put("copy", by_another_tool(&old));
    assert_mentions(
        sandbox.run("verify old copy").exits(3, &[]).stdout,
        &[
            "copy",
            "\"day\"",
            "row 1 has 0000-12-30 in place of 0001-01-01",
        ],
    );
}

#[test]
fn each_kind_of_difference_is_named_with_its_row() {
    let old = lists([Some(vec![1, 2]), None, Some(vec![3, 4])]);
    let cases = [
        (
            batch([("a", lists([Some(vec![1, 2]), None, Some(vec![3, 5])]))]),
            "row 3 has 1970-01-06 in place of 1970-01-05",
        ),
        (
            batch([("a", lists([Some(vec![1, 2]), None, Some(vec![3])]))]),
            "row 3 has 1 items",
        ),
        (
            batch([(
                "a",
                lists([Some(vec![1, 2]), Some(vec![]), Some(vec![3, 4])]),
            )]),
            "row 2 has a value in place of null",
        ),
        (
            batch([("a", lists([Some(vec![1, 2]), None]))]),
            "it ends before row 3",
        ),
        (
            batch([("a", lists([Some(vec![1, 2]), None, Some(vec![3, 4]), None]))]),
            "extra rows from row 4",
        ),
        (
            batch([("a", days([Some(1), None, Some(3)]))]),
            "row 1 has the type Date32",
        ),
        (batch([("b", old.clone())]), "no such column"),
        (
            batch([("a", old.clone()), ("b", old.clone())]),
            "an extra column",
        ),
    ];
    let sandbox = Sandbox::new();
    sandbox.put("old", by_another_tool(&batch([("a", old)])));
    for (new, expected) in cases {
        sandbox.put("new", by_another_tool(&new));
        assert_mentions(
            sandbox
                .run("verify old new")
                .exits(3, &["1 different"])
                .stdout,
            &[expected],
        );
    }
}

#[test]
fn a_row_is_counted_through_all_row_groups() {
    let in_groups = |ids: Vec<i32>, rows| {
        store(
            &batch([("id", ints(ids))]),
            WriterProperties::builder().set_max_row_group_row_count(Some(rows)),
        )
    };
    let mut changed = Vec::from_iter(0..100);
    changed[76] = -1;
    let sandbox = Sandbox::new();
    sandbox.put("old", in_groups(Vec::from_iter(0..100), 10));
    for rows in [10, 33] {
        sandbox.put("new", in_groups(changed.clone(), rows));
        assert_mentions(
            sandbox
                .run("verify old new --threads 2")
                .exits(3, &[])
                .stdout,
            &["row 77 has -1 in place of 76"],
        );
    }
}

#[test]
fn a_lost_nanosecond_of_int96_is_a_difference() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "old",
        as_int96(&batch([("at", nanos([1_000_001]))]), Default::default()),
    );
    sandbox
        .run("convert old new --to corrected --allow-truncation --verify")
        .succeeds();
    assert_mentions(
        sandbox.run("verify old new").exits(3, &[]).stdout,
        &["00.001000001"],
    );
}

#[test]
fn wall_clocks_are_compared_in_the_zone_of_the_original() {
    let sandbox = Sandbox::new();
    sandbox.put("old", field_file("customers"));
    sandbox
        .run("convert old new --to corrected --wall-clock --time-zone PST")
        .succeeds();
    sandbox.run("verify old new --time-zone PST").succeeds();
    sandbox
        .run("verify old new --time-zone Europe/Berlin --trust-time-zone")
        .exits(3, &[]);
}

#[test]
fn files_that_are_missing_or_extra_count_unless_old_is_a_backup() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/a", legacy_row(1))
        .put("t/b", modern_row(2))
        .put("other/a", legacy_row(1))
        .put("other/c", modern_row(2));
    let ran = sandbox.run("verify t other").exits(3, &["2 different"]);
    assert_mentions(
        ran.stdout,
        &[
            "other/b: this file is missing",
            "other/c: this file is extra",
        ],
    );

    sandbox
        .run("convert t --in-place --backup saved --to corrected")
        .succeeds();
    sandbox
        .run("verify saved t")
        .exits(0, &["1 file with 1 row the same"]);
    sandbox.run("verify saved t/a").succeeds();
    std::fs::remove_dir_all(sandbox.path("saved/_parquet_rebase_journal")).unwrap();
    sandbox
        .run("verify saved t")
        .exits(0, &["taken for a backup"]);
    sandbox.put("t/a", "PAR1 and no more");
    sandbox
        .run("verify saved t --include a")
        .exits(1, &["t/a", "1 failed"]);
}

#[test]
fn the_record_has_a_line_for_each_file_and_the_totals_last() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", legacy_row(1)).put("t/b", modern_row(2));
    let lines = sandbox
        .run("convert t --in-place --backup saved --to corrected --json")
        .json_lines();
    let fields = [
        "path",
        "outcome",
        "rows",
        "changed_columns",
        "datetime_rebase_mode",
        "datetime_reason",
        "time_zone_source",
    ];
    let line = |number: usize| Value::from_iter(fields.map(|field| lines[number][field].clone()));
    assert_eq!(
        line(0),
        json!(["t/b", "unaffected", 1, [], "legacy", "legacy_key", "footer"])
    );
    assert_eq!(
        line(1),
        json!([
            "t/a",
            "converted",
            1,
            ["day"],
            "legacy",
            "legacy_key",
            "footer"
        ])
    );
    assert_eq!(
        (&lines[2]["totals"]["converted"], &lines[3]),
        (&json!(1), &Value::Null)
    );
}
