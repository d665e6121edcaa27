//! Timestamps as the labels that people entered.

use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::{ReadOptions, WriteOptions};
use serde_json::json;

use super::*;

/// The wall clocks 0001-01-01 00:00 and 9999-12-31 23:59:59.999999.
const FIRST: i64 = PROLEPTIC_DAY as i64 * DAY;
const LAST: i64 = 2_932_897 * DAY - 1;

/// A file in which Spark 3 has stored those two, with `zone` `hours` east of Greenwich in winter.
fn sentinels_from(zone: &str, hours: i64) -> Bytes {
    let offset = hours * DAY / 24;
    let stored = micros([i64::from(HYBRID_DAY) * DAY - offset, LAST - offset]);
    store(
        &batch([("id", ints([1, 2])), ("at", stored)]),
        legacy_in(zone),
    )
}

#[test]
fn each_file_gives_the_labels_of_its_own_zone_and_filters_see_them() {
    let sandbox = Sandbox::new();
    // Spark's offset for Amsterdam before 1900 is no longer tzdb's.
    sandbox
        .put("t/a", sentinels_from("Europe/Amsterdam", 1))
        .put("t/b", sentinels_from(LOS_ANGELES, -8));
    let [first, last] = ["0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"];
    assert_eq!(
        sandbox.select("at", "id > 0", "--wall-clock"),
        json!([first, first, last, last])
    );
    assert_eq!(
        sandbox.select("id", "at = '0001-01-01 00:00:00'", "--wall-clock"),
        json!([1, 1])
    );
    let limited = sandbox.run_with(
        "cat t --wall-clock --format jsonl --columns id --limit 1 --where",
        &["at > '2000-01-01'"],
    );
    assert_eq!(limited.json_lines(), json!([{"id": 2}]));
    assert_eq!(
        sandbox
            .run("inspect t --json")
            .sorted_column("needs_wall_clock"),
        json!([true, true])
    );
}

#[test]
fn instants_on_both_sides_of_a_change_of_offset_get_their_own() {
    // Berlin's clocks went from 02:00 to 03:00 at 2021-03-28T01:00:00Z.
    let change = 1_616_893_200_000_000;
    let stored = micros([change - DAY, change - 1, change, change - 2, change + DAY]);
    let sandbox = Sandbox::new();
    sandbox.put(
        "f",
        store(&batch([("at", stored)]), legacy_in("Europe/Berlin")),
    );
    assert_eq!(
        sandbox
            .run("cat f --wall-clock --format jsonl")
            .sorted_column("at"),
        json!([
            "2021-03-27T02:00:00",
            "2021-03-28T01:59:59.999998",
            "2021-03-28T01:59:59.999999",
            "2021-03-28T03:00:00",
            "2021-03-29T03:00:00"
        ])
    );
}

#[test]
fn a_conversion_stores_them_without_a_zone_in_both_formats_and_in_place() {
    let sandbox = Sandbox::new();
    sandbox.put("t/f", sentinels_from("Europe/Berlin", 1));
    sandbox
        .run("convert t/f out.avro --to corrected --wall-clock --verify")
        .succeeds();
    sandbox
        .run("convert t/f corrected.avro --to corrected")
        .succeeds();
    sandbox.put("no-zone", store(&batch([("at", micros([0]))]), unmarked()));
    sandbox
        .run("convert no-zone a.parquet --to corrected --wall-clock")
        .exits(1, &["column \"at\"", "--time-zone"]);
    // A converted file remembers the zone that it was rebased in.
    sandbox
        .run(
            "convert corrected.avro a.parquet --to corrected --wall-clock --time-zone PST --verify",
        )
        .succeeds();
    sandbox
        .run("convert out.avro b.parquet --to corrected")
        .succeeds();
    let in_place =
        "convert t --in-place --no-backup --to corrected --wall-clock --ignore-table-definitions";
    sandbox.run(in_place).exits(0, &["converted 1 file "]);
    sandbox
        .run(&format!("{in_place} --time-zone UTC"))
        .exits(0, &["1 already done"]);

    for name in ["a.parquet", "b.parquet", "t/f"] {
        let rows = read_plain(&sandbox.get(name));
        assert_eq!(
            rows["at"].data_type(),
            &DataType::Timestamp(TimeUnit::Microsecond, None)
        );
        assert_eq!(values(&rows["at"]), [FIRST, LAST], "{name}");
    }
}

#[test]
fn nested_int96_and_nanoseconds_become_wall_clocks_too() {
    let sandbox = Sandbox::new();
    sandbox.put("nested", load("spark-4.3.0-legacy-int96.parquet"));
    sandbox
        .run("convert nested out --to corrected --wall-clock --verify")
        .succeeds();
    let as_text = |line| sandbox.run(line).succeeds();
    assert_eq!(
        as_text("cat out --format csv"),
        as_text("cat nested --format csv --time-zone PST")
    );

    sandbox.put(
        "nanos",
        write(&batch([("at", nanos([1]))]), WriteOptions::new()).unwrap(),
    );
    sandbox
        .run("convert nanos shifted --to corrected --wall-clock --time-zone +01:00 --verify")
        .succeeds();
    assert_eq!(
        values(&read_with(&sandbox.get("shifted"), ReadOptions::new()).unwrap()["at"]),
        [3_600_000_000_001]
    );
}

#[test]
fn wall_clocks_do_not_go_with_legacy_files_or_int96() {
    let sandbox = Sandbox::new();
    sandbox.put("f", legacy_row(1));
    for flags in ["--to legacy", "--to corrected --timestamp-type int96"] {
        sandbox
            .run(&format!(
                "convert f out --wall-clock --time-zone UTC {flags}"
            ))
            .exits(1, &["leave --wall-clock out"]);
    }
}
