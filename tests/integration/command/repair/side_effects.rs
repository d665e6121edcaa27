//! A repair changes the calendar and nothing else, and says what it does to other readers.

use std::sync::Arc;

use arrow::array::Float64Array;
use parquet::basic::ColumnOrder;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet_rebase::WriteOptions;
use serde_json::json;

use super::*;

const REPAIR: &str = "convert t --in-place --backup saved --to corrected";

fn by_duckdb(day: i32) -> Bytes {
    store(
        &batch([("day", days([day]))]),
        WriterProperties::builder().set_created_by("DuckDB version v1.1.0".to_owned()),
    )
}

fn begun_by_hive() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .put(
            "t/y=1/hive",
            store(&batch([("day", days([HYBRID_DAY]))]), unmarked()),
        )
        .put("t/y=2/duckdb", by_duckdb(PROLEPTIC_DAY));
    sandbox
}

fn stored_day(sandbox: &Sandbox, name: &str) -> i32 {
    values(&read_plain(&sandbox.get(name))["day"])[0]
        .try_into()
        .unwrap()
}

fn footer_of(file: &Bytes) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(file).unwrap()
}

#[test]
fn the_unknown_calendar_leaves_known_writers_alone() {
    let sandbox = begun_by_hive();
    assert_mentions(
        sandbox.run("inspect t").succeeds(),
        &["--to corrected --unknown-calendar legacy"],
    );
    let ran = sandbox
        .run(&format!("{REPAIR} --unknown-calendar legacy"))
        .exits(0, &["converted 1 file "]);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    assert_eq!(stored_day(&sandbox, "t/y=1/hive"), PROLEPTIC_DAY);
    assert_eq!(sandbox.get("t/y=2/duckdb"), by_duckdb(PROLEPTIC_DAY));

    let sandbox = begun_by_hive();
    assert_eq!(
        sandbox.select("y", "day = '0001-01-01'", "--unknown-calendar legacy"),
        json!([1, 2])
    );
}

#[test]
fn a_mode_that_moves_proleptic_values_is_told_even_in_a_dry_run() {
    let sandbox = begun_by_hive();
    let line = "convert t out --to corrected --datetime-rebase-mode legacy --dry-run";
    sandbox
        .run(line)
        .exits(0, &["t/y=2/duckdb", "--unknown-calendar"]);
    sandbox.put("t/y=2/duckdb", by_duckdb(0));
    assert!(!sandbox.run(line).exits(0, &[]).stderr.contains("warning"));
}

#[test]
fn values_that_are_right_only_by_the_options_get_a_mark() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "t/a",
        store(&batch([("day", days([PROLEPTIC_DAY]))]), unmarked()),
    );
    sandbox.run("inspect t --check").exits(3, &[]);
    sandbox
        .run(&format!("{REPAIR} --unknown-calendar corrected"))
        .succeeds();
    sandbox.run("inspect t --check").succeeds();
    assert_eq!(stored_day(&sandbox, "t/a"), PROLEPTIC_DAY);
}

#[test]
fn an_earlier_repair_in_another_zone_is_told_and_is_no_failure() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", field_file("from-berlin"));
    sandbox
        .run(&format!("{REPAIR} --time-zone Europe/Berlin"))
        .succeeds();
    sandbox
        .run(&format!("{REPAIR} --time-zone PST"))
        .exits(0, &["t/a", "repaired in Europe/Berlin", "1 already done"]);
}

#[test]
fn floats_get_the_order_that_old_readers_know_and_no_bounds_that_hide_nan() {
    let rows = batch([
        ("plain", Arc::new(Float64Array::from(vec![1.0, 3.0])) as _),
        (
            "with_nan",
            Arc::new(Float64Array::from(vec![1.0, f64::NAN])) as _,
        ),
    ]);
    let sandbox = Sandbox::new();
    sandbox.put("written", write(&rows, for_spark()).unwrap());
    sandbox
        .run("convert written copied --to corrected --verify")
        .succeeds();
    sandbox
        .run("convert written encoded --to corrected --compression gzip --verify")
        .succeeds();
    for name in ["written", "copied", "encoded"] {
        let footer = footer_of(&sandbox.get(name));
        let orders = footer.file_metadata().column_orders().unwrap();
        assert!(
            orders
                .iter()
                .all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))),
            "{name}: {orders:?}"
        );
        let greatest = |leaf| {
            footer
                .row_group(0)
                .column(leaf)
                .statistics()?
                .max_bytes_opt()
        };
        assert_eq!(
            (greatest(0), greatest(1)),
            (Some(3.0_f64.to_le_bytes().as_slice()), None),
            "{name}"
        );
    }

    // A file that has the newer order keeps it, unless it is for old readers.
    sandbox.put("new", write(&rows, WriteOptions::new()).unwrap());
    sandbox.run("convert new kept --to corrected").succeeds();
    sandbox
        .run("convert new old --to legacy --time-zone PST")
        .succeeds();
    let order_of = |name| {
        footer_of(&sandbox.get(name))
            .file_metadata()
            .column_order(1)
    };
    assert_eq!(order_of("kept"), ColumnOrder::IEEE_754_TOTAL_ORDER);
    assert!(matches!(
        order_of("old"),
        ColumnOrder::TYPE_DEFINED_ORDER(_)
    ));
}

#[test]
fn a_table_whose_definition_has_to_follow_is_held_back() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", field_file("customers"));
    let repair = format!("{REPAIR} --time-zone PST --wall-clock");
    sandbox
        .run(&repair)
        .exits(1, &["TIMESTAMP_NTZ", "--ignore-table-definitions"]);
    assert_eq!(sandbox.get("t/a"), field_file("customers"));
    sandbox
        .run(&format!("{repair} --ignore-table-definitions"))
        .exits(0, &["TIMESTAMP_NTZ"]);
}

#[test]
fn avro_for_old_readers_warns_of_micros() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "a",
        store(&batch([("at", micros([1000]))]), legacy_in("UTC")),
    );
    sandbox
        .run("convert a micros.avro --to legacy --time-zone PST")
        .exits(0, &["Hive 1", "--timestamp-type"]);
    let ran = sandbox
        .run("convert a millis.avro --to legacy --time-zone PST --timestamp-type millis")
        .exits(0, &[]);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
}

#[test]
fn sync_leaves_the_mirror_of_a_table_that_is_being_overwritten() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/a/old", legacy_row(1))
        .put("w/a/_SUCCESS", "")
        .put("w/b/old", legacy_row(2));
    sandbox.run("convert w out --to corrected").succeeds();
    let before = sandbox.tree("out/a");
    std::fs::remove_file(sandbox.path("w/a/old")).unwrap();
    sandbox
        .put("w/a/_temporary/0/late", legacy_row(3))
        .put("w/a/early", legacy_row(4))
        .put("w/b/new", legacy_row(5));

    sandbox
        .run("convert w out --to corrected --sync")
        .exits(0, &["w/a", "overwriting", "converted 1 file "]);
    assert_eq!(sandbox.tree("out/a"), before);
    assert!(!sandbox.path("out/_SUCCESS").exists());
    std::fs::remove_dir_all(sandbox.path("w/a/_temporary")).unwrap();
    sandbox
        .run("convert w out --to corrected --sync")
        .exits(0, &["1 removed"]);
}

#[test]
fn success_never_covers_two_versions_under_the_same_names() {
    use parquet_rebase::dataset::{ConvertOptions, Dataset};

    let sandbox = Sandbox::new();
    sandbox.put("t/a", legacy_row(1)).put("t/b", legacy_row(2));
    let dataset = Dataset::open([sandbox.path("t")]).unwrap();
    let plan = dataset.plan_convert(sandbox.path("out"), &ConvertOptions::default(), |_, _| {});
    let mut plan = plan.unwrap();
    let tasks = plan.next_tasks(2.try_into().unwrap()).unwrap().unwrap();
    plan.record(&tasks[0].run(&Default::default()).unwrap())
        .unwrap();
    sandbox.put("t/a", modern_row(3)).put("t/b", modern_row(4));
    let error = plan
        .record(&tasks[1].run(&Default::default()).unwrap())
        .unwrap_err();
    assert_mentions(error, &["one changed"]);
    assert!(!sandbox.path("out/_SUCCESS").exists());
}

#[test]
fn the_audit_for_spark_2_4_names_values_types_and_encodings() {
    let sandbox = Sandbox::new();
    let unsigned = batch([(
        "count",
        Arc::new(arrow::array::UInt32Array::from(vec![1])) as _,
    )]);
    let version_2 =
        unmarked().set_writer_version(parquet::file::properties::WriterVersion::PARQUET_2_0);
    sandbox
        .put("t/a", by_duckdb(PROLEPTIC_DAY))
        .put("t/b", store(&unsigned, unmarked()))
        .put("t/c", store(&batch([("id", ints([1]))]), version_2))
        .put("t/d", legacy_row(1))
        .put("t/e", field_file("customers"));
    let lines = sandbox
        .run("inspect t --for-spark-2-4 --json --time-zone PST")
        .json_lines();
    let columns = |file: usize| {
        Value::from_iter(
            lines[file]["objections"]
                .as_array()
                .unwrap()
                .iter()
                .map(|found| found["column"].clone()),
        )
    };
    assert_eq!(
        Value::from_iter((0..5).map(columns)),
        json!([["day"], ["count"], [null], [], []])
    );

    sandbox
        .run("inspect t --for-spark-2-4 --check --time-zone PST")
        .exits(3, &[]);
    sandbox
        .run("convert t out --to legacy --time-zone PST")
        .succeeds();
    sandbox
        .run("inspect out --for-spark-2-4 --check --time-zone PST")
        .succeeds();
}
