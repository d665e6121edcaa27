//! Files that differ are one table, and a condition means the same to `cat` and to `sql`.

use std::sync::Arc;

use parquet_rebase::WriteOptions;
use parquet_rebase::arrow::array::*;
use serde_json::json;

use super::*;

/// A table of one column `x`, with a file for each array.
fn table_of(arrays: impl IntoIterator<Item = ArrayRef>) -> Sandbox {
    let sandbox = Sandbox::new();
    for (number, array) in arrays.into_iter().enumerate() {
        sandbox.put(
            &format!("t/{number}"),
            store(&batch([("x", array)]), marked(&[])),
        );
    }
    sandbox
}

fn decimals(unscaled: &[i128], precision: u8, scale: i8) -> ArrayRef {
    Arc::new(
        Decimal128Array::from(unscaled.to_vec())
            .with_precision_and_scale(precision, scale)
            .unwrap(),
    )
}

#[test]
fn numbers_may_have_been_widened() {
    let integers = table_of([
        ints([1]),
        Arc::new(Int64Array::from(vec![1 << 40])),
        Arc::new(UInt8Array::from(vec![200])),
    ]);
    assert_eq!(
        integers.select("x", "x > 100", ""),
        json!([1_i64 << 40, 200])
    );

    // The single-precision 0.1 is another number once it is a double.
    let floats = table_of([
        Arc::new(Float32Array::from(vec![0.1])) as _,
        Arc::new(Float64Array::from(vec![0.1])) as _,
    ]);
    assert_eq!(floats.select("x", "x = 0.1", ""), json!([0.1]));
    assert_eq!(
        floats.select("x", "x > 0.1", ""),
        json!([f64::from(0.1_f32)])
    );

    let amounts = table_of([decimals(&[123_456], 6, 1), decimals(&[1234], 4, 3)]);
    assert_eq!(
        amounts.select("x", "x >= 1.234", ""),
        json!([1.234, 12345.6])
    );
    assert_eq!(amounts.select("x", "x = 12345.6", ""), json!([12345.6]));

    table_of([ints([1]), Arc::new(UInt64Array::from(vec![1]))])
        .run("cat t")
        .exits(1, &["t/0", "t/1"]);
}

#[test]
fn names_may_differ_in_letter_case_at_any_depth() {
    let row = |outer: &str, inner: &str, id: i32| {
        let nested = Arc::new(StructArray::from(batch([(inner, ints([id]))])));
        store(&batch([("id", ints([id])), (outer, nested)]), marked(&[]))
    };
    let sandbox = Sandbox::new();
    sandbox
        .put("t/Part=1/spark", row("Order", "userId", 1))
        .put("t/part=2/hive", row("order", "userid", 2));
    assert_eq!(
        sandbox.select("Order", "true", ""),
        json!([{"userId": 1}, {"userId": 2}])
    );
    assert_eq!(
        sandbox.select("Part", r#""Order"."userId" = 2"#, ""),
        json!([2])
    );
}

#[test]
fn bare_bytes_are_text_if_another_file_says_so() {
    let sandbox = table_of([
        Arc::new(BinaryArray::from_vec(vec![b"ab", b"\xff"])) as _,
        Arc::new(StringArray::from(vec!["ab"])) as _,
    ]);
    assert_eq!(
        sandbox.select("x", "x > 'a'", "--replace-invalid-utf8"),
        json!(["ab", "ab", "\u{fffd}"])
    );
    sandbox
        .run("cat t")
        .exits(1, &["t/0: column \"x\"", "--replace-invalid-utf8"]);
}

#[test]
fn text_that_is_not_utf8_is_traced_to_its_column() {
    let texts = |text: &str| Arc::new(StringArray::from(vec![text])) as ArrayRef;
    let mut file = store(
        &batch([("good", texts("tea")), ("bad", texts("cafe"))]),
        marked(&[]),
    )
    .to_vec();
    let last_letter = file.windows(4).position(|bytes| bytes == b"cafe").unwrap() + 3;
    file[last_letter] = 0xe9;
    let sandbox = Sandbox::new();
    sandbox
        .put("t", file)
        .run("cat t")
        .exits(1, &["t: column \"bad\""]);
    sandbox.run("cat t --columns good").succeeds();
}

#[test]
fn a_table_of_nanoseconds_keeps_those_of_int96_in_that_column_alone() {
    let instant = nanos([1_600_000_000_123_456_789]);
    let sentinel = micros([i64::from(PROLEPTIC_DAY) * DAY]);
    let sandbox = Sandbox::new();
    sandbox.put(
        "t/a",
        as_int96(
            &batch([("at", instant.clone()), ("since", sentinel)]),
            WriteOptions::new(),
        ),
    );
    sandbox.put("t/b", store(&batch([("at", instant)]), marked(&[])));
    assert_eq!(
        sandbox.select("at", "true", ""),
        json!(["2020-09-13T12:26:40.123456789Z"; 2].to_vec())
    );
    assert_eq!(
        sandbox.select("since", "since IS NOT NULL", ""),
        json!(["0001-01-01T00:00:00Z"])
    );
}

#[test]
fn a_table_does_not_carry_one_files_spark_schema() {
    let sandbox = Sandbox::new();
    sandbox.put("t/p=1/a", field_file("customers"));
    let table = parquet_rebase::dataset::Dataset::open([sandbox.path("t")])
        .unwrap()
        .schema()
        .unwrap();
    let key = "org.apache.spark.sql.parquet.row.metadata";
    assert!(
        open(&field_file("customers"))
            .schema()
            .metadata()
            .contains_key(key)
    );
    assert!(!table.metadata().contains_key(key));
}

fn partitioned_by(values: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (id, value) in (0..).zip(values) {
        sandbox.put(&format!("t/p={value}/f"), legacy_row(id));
    }
    sandbox
}

#[test]
fn partitions_of_text_compare_by_value_with_numbers_and_typed_literals() {
    let numbers = partitioned_by(&["09", "10", "9.5", "__HIVE_DEFAULT_PARTITION__"]);
    assert_eq!(numbers.select("p", "p > 9", ""), json!(["10", "9.5"]));
    assert_eq!(numbers.select("p", "p NOT IN (9, 10)", ""), json!(["9.5"]));
    assert_eq!(numbers.select("p", "p > '9'", ""), json!(["9.5"]));
    numbers
        .put("t/p=late/f", legacy_row(9))
        .run("cat t --where p>9")
        .exits(1, &["\"late\" cannot be compared"]);

    let times = partitioned_by(&["0001-01-01 00%3A00%3A00", "2015-03-04 10%3A11%3A12.5"]);
    assert_eq!(
        times.select("id", "p <= TIMESTAMP '1753-01-01 00:00:00'", ""),
        json!([0])
    );
    assert_eq!(times.select("id", "p = DATE '0001-01-01'", ""), json!([0]));
    assert_eq!(
        times.select("id", "p = TIMESTAMP '2015-03-04 18:11:12.5Z'", ""),
        json!([1])
    );
}

#[test]
fn a_partition_of_dates_keeps_each_folders_day() {
    let days = partitioned_by(&["0001-01-01", "9999-12-31"]);
    assert_eq!(
        days.select("p", "true", ""),
        json!(["0001-01-01", "9999-12-31"])
    );
    assert_eq!(days.select("id", "p < DATE '1582-10-15'", ""), json!([0]));
}

#[test]
fn a_partitions_type_can_be_set() {
    let sandbox = partitioned_by(&["09", "10"]);
    assert_eq!(
        sandbox.select("p", "true", "--partition-type p=int"),
        json!([10, 9])
    );
    assert_eq!(
        partitioned_by(&["7"]).select("p", "true", "--partition-type P=STRING"),
        json!(["7"])
    );
    sandbox
        .run("cat t --partition-type p=date")
        .exits(1, &["t/p=09/f", "\"09\" does not fit"]);
    sandbox
        .run("cat t --partition-type q=int")
        .exits(1, &["\"q\"", "[\"p\"]"]);
    sandbox
        .run("cat t --partition-type p=colour")
        .exits(2, &["bigint"]);
    partitioned_by(&["1.25"])
        .run("cat t --partition-type p=decimal(5,1)")
        .exits(1, &["does not fit"]);
}

#[test]
fn a_timestamp_literal_means_one_instant_however_it_is_written() {
    // 2020-11-01 01:30 in Los Angeles comes twice. 2200-07-01 00:00 there is in daylight saving time.
    let instants =
        [1_604_219_400, 1_604_223_000, 7_273_782_000].map(|seconds: i64| seconds * 1_000_000);
    let sandbox = Sandbox::new();
    sandbox.put(
        "t",
        store(
            &batch([("id", ints(0..3)), ("at", micros(instants))]),
            marked(&[]),
        ),
    );
    let cases = [
        ("'2020-11-01 01:30:00'", 0),
        ("TIMESTAMP '2020-11-01 01:30:00'", 0),
        ("TIMESTAMP '2020-11-01 01:30:00-08:00'", 1),
        ("'2020-11-01 09:30:00 UTC'", 1),
        ("'2020-11-01 10:30 Europe/Paris'", 1),
        ("'2200-07-01 00:00:00'", 2),
        ("DATE '2200-07-01'", 2),
    ];
    for (literal, id) in cases {
        assert_eq!(
            sandbox.select("id", &format!("at = {literal}"), ""),
            json!([id]),
            "{literal}"
        );
    }
}

#[test]
fn a_number_keeps_all_its_digits() {
    let long = 1_234_567_890_123_456_789_012;
    let sandbox = Sandbox::new();
    let rows = batch([
        ("id", ints([0, 1])),
        ("amount", decimals(&[long, long + 1], 38, 10)),
        ("single", Arc::new(Float32Array::from(vec![0.1, 0.2]))),
        ("day", days([0, 1])),
    ]);
    sandbox.put("t", store(&rows, marked(&[])));
    for condition in [
        "amount = 123456789012.3456789013",
        "single = 0.2",
        "id = '1'",
        "id > '0.5'",
        "day >= '1970-01-01 12:00:00'",
    ] {
        assert_eq!(
            sandbox.select("id", condition, ""),
            json!([1]),
            "{condition}"
        );
    }
}

#[test]
fn flags_are_taken_as_people_type_them() {
    let sandbox = Sandbox::new();
    let flags = ["--columns", " `day`, id ,", "--where", " id = 1 ; "];
    let rows = sandbox
        .put("t", legacy_row(1))
        .run_with("cat t --format jsonl", &flags)
        .succeeds();
    assert_eq!(rows, "{\"day\":\"0001-01-01\",\"id\":1}\n");
}
