//! The `sql` command.

use serde_json::json;

use super::*;

#[test]
fn a_query_sees_the_files_partitions_and_wall_clocks_that_cat_does() {
    for second in ["spark-2.4.8-millis.parquet", "spark-4.3.0-legacy.avro"] {
        let sandbox = Sandbox::new();
        sandbox
            .put("t/p=1/f", load("spark-2.4.8-int96.parquet"))
            .put("t/p=2/f", load(second))
            .put("t/p=2/.f.crc", "x");
        let query = "SELECT p, day, nested.days[1] d, at FROM Events WHERE at = '0001-01-01 00:00:00' ORDER BY p";
        let found = sandbox
            .run_with(
                "sql --table Events=t --time-zone PST --format jsonl",
                &[query],
            )
            .json_lines();
        let row = |p| json!({"p": p, "day": "0001-01-01", "d": "0001-01-01", "at": "0001-01-01T07:52:58Z"});
        assert_eq!(found, json!([row(1), row(2)]));
    }
}

#[test]
fn errors_name_the_file_and_the_flag_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    let file = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    sandbox.put("hive", file);
    let run = |query: &str| sandbox.run_with("sql --table t=hive", &[query]);
    run("SELECT min(day) FROM t").exits(1, &["hive: column \"day\"", "--unknown-calendar"]);
    run("COPY t TO 'out.csv'").exits(1, &["not supported"]);
    run("SELECT nope FROM t").exits(1, &["nope"]);
    sandbox.run("sql x --table hive").exits(2, &["NAME=PATH"]);
}

#[test]
fn names_that_differ_in_case_are_two_tables() {
    let sandbox = Sandbox::new();
    sandbox
        .put("upper", legacy_row(1))
        .put("lower", legacy_row(2));
    let query = r#"SELECT a.id quoted, b.id folded FROM "T" a, T b"#;
    let found = sandbox
        .run_with(
            "sql --table T=upper --table t=lower --format jsonl",
            &[query],
        )
        .json_lines();
    assert_eq!(found, json!([{"quoted": 1, "folded": 2}]));
}

/// The answers are those of Spark 4.3.0 in Los Angeles. The live tests compare many more queries with it.
#[test]
fn sentinels_pass_through_functions_casts_and_unions() {
    let cases = [
        ("ts_from = CAST(valid_from AS TIMESTAMP)", 14),
        ("ts_from IN (SELECT valid_from FROM t)", 14),
        ("ts_from = TIMESTAMP '0001-01-01 07:52:58Z'", 10),
        (
            "date_trunc('day', ts_from) = TIMESTAMP '0001-01-01 00:00:00'",
            10,
        ),
        (
            "date_trunc('month', ts_to) = TIMESTAMP '9999-12-01 00:00:00'",
            15,
        ),
        (
            "date_trunc('month', valid_from) < TIMESTAMP '1600-01-01 00:00:00'",
            13,
        ),
        (
            "CASE WHEN id = 0 THEN TIMESTAMP '2000-01-01 00:00:00' ELSE ts_from END < '1900-01-01'",
            16,
        ),
        (
            "greatest(ts_from, TIMESTAMP '1900-01-01 00:00:00') = TIMESTAMP '1900-01-01 00:00:00'",
            17,
        ),
        ("least(ts_to, now()) > '2020-01-01'", 15),
        ("coalesce(ts_to, '9999-12-31') > '2020-01-01'", 15),
        ("substr(CAST(ts_from AS STRING), 12, 8) = '00:00:00'", 17),
    ];
    let sandbox = Sandbox::new();
    sandbox.put("t", field_file("customers"));
    let count = |rows: &str| {
        let query = format!("SELECT count(*) n FROM {rows}");
        sandbox
            .run_with("sql --table t=t --time-zone PST --format jsonl", &[&query])
            .json_lines()[0]["n"]
            .clone()
    };
    for (condition, expected) in cases {
        assert_eq!(
            count(&format!("t WHERE {condition}")),
            expected,
            "{condition}"
        );
    }
    assert_eq!(
        count("(SELECT ts_from FROM t UNION SELECT TIMESTAMP '2020-01-01 00:00:00') u"),
        5
    );
}

#[test]
fn a_wall_clock_that_the_zone_skips_is_an_error_as_in_cat() {
    let sandbox = Sandbox::new();
    sandbox.put("t", field_file("spark-2.4-noon"));
    let condition = "t = TIMESTAMP '2020-03-08 02:30:00'";
    sandbox
        .run_with("cat t --time-zone PST --where", &[condition])
        .exits(1, &["skip 2020-03-08 02:30:00"]);
    let query = format!("SELECT * FROM t WHERE {condition}");
    sandbox
        .run_with("sql --table t=t --time-zone PST", &[&query])
        .exits(1, &["skip 2020-03-08 02:30:00"]);
}
