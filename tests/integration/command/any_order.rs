//! `verify --any-order`, which compares two tables as multisets of rows.

use std::sync::Arc;

use parquet_rebase::WriteOptions;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::datatypes::Int32Type;

use super::*;

const VERIFY: &str = "verify old new --any-order";

fn texts<const N: usize>(values: [&str; N]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn compared(old: RecordBatch, new: RecordBatch) -> Ran {
    let sandbox = Sandbox::new();
    sandbox
        .put("old", store(&old, unmarked()))
        .put("new", store(&new, unmarked()));
    sandbox.run(VERIFY)
}

#[test]
fn files_order_types_and_partitions_do_not_count() {
    let sandbox = Sandbox::new();
    sandbox
        .put("old/code=7/a", legacy_row(1))
        .put("old/code=7/b", legacy_row(1))
        .put("old/code=8/a", modern_row(2));
    let ids = Arc::new(
        Decimal128Array::from(vec![200, 100, 100])
            .with_precision_and_scale(9, 2)
            .unwrap(),
    );
    let rows = batch([
        ("Day", days([0, PROLEPTIC_DAY, PROLEPTIC_DAY])),
        ("code", texts(["8", "7", "7"])),
        ("id", ids),
    ]);
    sandbox.put("new/all", write(&rows, WriteOptions::new()).unwrap());

    let printed = sandbox.run(VERIFY).exits(0, &["the same 3 rows"]).stdout;
    let lines: Vec<_> = printed.lines().map(|line| line.split_at(32)).collect();
    assert_eq!(
        (lines[0].0, lines[0].1, lines[1].1),
        (lines[1].0, "  3 rows  old", "  3 rows  new")
    );
    sandbox.run("verify old new").exits(3, &["--any-order"]);

    std::fs::rename(sandbox.path("old/code=8"), sandbox.path("old/code=9")).unwrap();
    let said = [
        "other values in \"code\"",
        "only in old/code=9/a: id: 2, day: 1970-01-01, code: \"9\"",
    ];
    assert_mentions(sandbox.run(VERIFY).exits(3, &[]).stdout, &said);
}

#[test]
fn every_kind_of_difference_is_found() {
    let pairs = |a: [i32; 2], b: [i32; 2]| batch([("a", ints(a)), ("b", ints(b))]);
    let one = |array: ArrayRef| batch([("a", array)]);
    let lists = |lists: [Option<&[i32]>; 1]| {
        let lists = lists.map(|list| list.map(|items| items.iter().copied().map(Some)));
        one(Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
            lists,
        )))
    };
    let cases = [
        (
            one(ints([1, 1, 2])),
            one(ints([1, 2, 2])),
            "only in new: a: 2",
        ),
        (one(ints([1, 1])), one(ints([1])), "1 rows, not 2"),
        (
            pairs([1, 2], [3, 4]),
            pairs([1, 2], [4, 3]),
            "make up other rows",
        ),
        (
            pairs([1, 1], [2, 2]),
            pairs([2, 2], [1, 1]),
            "other values in \"a\", \"b\"",
        ),
        (
            one(ints([1, 2])),
            batch([("a", ints([1, 2])), ("b", days([None, None]))]),
            "also has \"b\"",
        ),
        (one(days([None])), one(days([0])), "only in old: a: null"),
        (one(ints([0])), one(days([0])), "other values"),
        (one(micros([1])), one(nanos([1001])), "00:00:00.000001001Z"),
        (
            lists([Some(&[1, 2])]),
            lists([Some(&[2, 1])]),
            "only in old: a: [1, 2]",
        ),
        (lists([Some(&[])]), lists([None]), "only in old: a: []"),
    ];
    for (old, new, said) in cases {
        assert_mentions(compared(old, new).exits(3, &[]).stdout, &[said]);
    }
}

#[test]
fn one_row_in_many_is_shown() {
    let old = batch([("id", ints(0..50_000))]);
    let new = batch([(
        "id",
        ints(
            (0..50_000)
                .rev()
                .map(|id| if id == 31_415 { -1 } else { id }),
        ),
    )]);
    let printed = compared(old, new).exits(3, &[]).stdout;
    assert_eq!(
        Vec::from_iter(printed.lines().skip(3)),
        ["only in old: id: 31415", "only in new: id: -1"]
    );
}

#[test]
fn nanoseconds_in_int96_count_and_a_damaged_file_is_no_verdict() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "old/a",
        as_int96(&batch([("at", nanos([1001]))]), WriteOptions::new()),
    );
    for (value, status) in [(1000, 3), (1001, 0)] {
        sandbox.put("new/a", store(&batch([("at", nanos([value]))]), unmarked()));
        sandbox.run(VERIFY).exits(status, &[]);
    }
    assert_eq!(
        sandbox
            .put("new/b", "x")
            .run(VERIFY)
            .exits(1, &["new/b"])
            .stdout,
        ""
    );
}
