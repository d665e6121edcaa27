//! The `inspect` command.

use parquet_rebase::arrow::array::TimestampMicrosecondArray;
use serde_json::json;

use super::*;

#[test]
fn json_gives_the_decision_and_each_columns_ancient_values() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .put("f", load("spark-4.3.0-legacy-int96.parquet"))
        .run("inspect f --json")
        .json_lines();
    let days = |path| {
        json!({"path": path, "storage": "date", "mode": "legacy", "ancient": 5, "misread": 5,
               "earliest": "0001-01-01", "latest": "1582-10-04"})
    };
    // 1899-12-31 is ancient, but the same number in both calendars.
    let instants = |path| {
        json!({"path": path, "storage": "int96", "mode": "legacy", "ancient": 8, "misread": 7,
               "earliest": "0001-01-01T07:52:58Z", "latest": "1899-12-31T20:00:00Z"})
    };
    let expected = json!({
        "path": "f", "format": "parquet", "writer": "Spark 4.3.0", "affected": true, "bytes": sandbox.get("f").len(), "needs_wall_clock": false, "overflows_nanos": true, "table": "f", "hints": [],
        "datetime_rebase_mode": "legacy", "datetime_reason": "legacy_key",
        "int96_rebase_mode": "legacy", "int96_reason": "legacy_key",
        "time_zone": LOS_ANGELES, "time_zone_source": "footer",
        "columns": [days("day"), instants("at"), days("nested.days"), instants("nested.at.value")],
    });
    assert_eq!(report, json!([expected]));
}

#[test]
fn check_exits_with_3_only_if_a_plain_reader_would_be_wrong() {
    let modern = store(&batch([("day", days([0]))]), legacy_in("UTC"));
    let cases = [
        (legacy_row(1), 3),
        (load("spark-4.3.0-legacy.avro"), 3),
        (load("spark-4.3.0-corrected-micros.parquet"), 0),
        (modern, 0),
        ("x".into(), 1),
    ];
    for (file, status) in cases {
        Sandbox::new()
            .put("f", file)
            .run("inspect f --check")
            .exits(status, &[]);
    }
}

#[test]
fn sentinels_give_hints() {
    let sandbox = Sandbox::new();
    sandbox.put("old", load("spark-2.4.5-micros.parquet"));
    let file = store(
        &batch([("day", days([HYBRID_DAY]))]),
        marked(&[]).set_created_by("DuckDB".to_owned()),
    );
    sandbox.put("copy", file);
    let reports = sandbox.run("inspect old copy --json").json_lines();
    let old = &reports[0];
    assert_eq!(
        old["hints"],
        json!([{"kind": "writer_offset", "minutes": -480}])
    );
    assert_eq!(old["time_zone"], Value::Null);
    let copy = &reports[1];
    assert_eq!(copy["hints"], json!([{"kind": "hybrid_calendar"}]));
    assert_eq!(copy["datetime_reason"], "hybrid_sentinel");

    assert_mentions(
        sandbox.run("inspect old").succeeds(),
        &[
            "-08:00",
            "convert old OUT --verify --to corrected --time-zone ZONE",
        ],
    );
}

#[test]
fn the_summary_fits_a_screen_and_quotes_the_path() {
    let sandbox = Sandbox::new();
    for number in 0..40 {
        let rows = batch([(&format!("c{number}"), days([HYBRID_DAY]))]);
        sandbox.put(
            &format!("it's; here/{number}"),
            store(&rows, marked(&[("version", &format!("2.4.{number}"))])),
        );
    }
    let text = sandbox.run_with("inspect", &["it's; here"]).succeeds();
    assert_mentions(
        &text,
        &[
            "1 repairable; 40 files",
            r"convert 'it'\''s; here' --in-place",
        ],
    );
    assert!(text.lines().count() <= 24);
}

#[test]
fn a_zone_that_the_sentinels_contradict_is_doubted() {
    let sandbox = Sandbox::new();
    sandbox.put("f", load("spark-2.4.8-int96.parquet"));
    for (zone, is_doubted) in [("JST", true), ("PST", false)] {
        let report = sandbox
            .run_with("inspect f --time-zone", &[zone])
            .succeeds();
        assert_eq!(report.contains("The given zone is in doubt"), is_doubted);
    }
}

#[test]
fn a_copy_without_zones_is_noticed_and_can_be_repaired() {
    let original = load("spark-2.4.8-int96.parquet");
    let zoneless = TimestampMicrosecondArray::from(numbers(
        &read_plain(&load("spark-2.4.5-micros.parquet"))["at"],
    ));
    let sandbox = Sandbox::new();
    let file = store(&batch([("at", std::sync::Arc::new(zoneless))]), marked(&[]));
    sandbox.put("copy", file);
    let kinds = |file| {
        let report = sandbox.run_with("inspect --json", &[file]).json_lines();
        report[0]["hints"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hint| hint["kind"].clone())
            .collect::<Value>()
    };
    assert_eq!(
        kinds("copy"),
        json!(["hybrid_calendar", "writer_offset", "zoneless_copy"])
    );
    sandbox.run("inspect copy --check").exits(3, &[]);
    sandbox
        .run("convert copy fixed --to corrected")
        .exits(1, &["--copied-from-legacy"]);
    sandbox.put("t/a", sandbox.get("copy"));
    let repair = "convert t --in-place --no-backup --to corrected --time-zone PST";
    sandbox.run(repair).exits(1, &["--copied-from-legacy"]);
    for outcome in ["converted 1 file ", "1 already done"] {
        sandbox
            .run(&format!("{repair} --copied-from-legacy"))
            .exits(0, &[outcome]);
    }
    sandbox.put("fixed", sandbox.get("t/a"));
    assert_eq!(kinds("fixed"), json!([]));
    assert_eq!(
        &read_plain(&sandbox.get("fixed"))["at"],
        &read_with(&original, in_los_angeles()).unwrap()["at"]
    );
}
