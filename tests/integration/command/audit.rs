//! The verdict on each table, the search for its zone, and the page that shows both.

use std::sync::Arc;

use parquet_rebase::WriteOptions;
use parquet_rebase::arrow::array::{ArrayRef, TimestampMicrosecondArray};
use serde_json::json;

use super::*;

const HOUR: i64 = DAY / 24;
const HYBRID_MIDNIGHT: i64 = HYBRID_DAY as i64 * DAY;
/// Chicago's mean time was 5:50:36 behind Greenwich.
const FIRST_MIDNIGHT_IN_CHICAGO: i64 = PROLEPTIC_DAY as i64 * DAY + 21_036_000_000;

pub fn by_spark_2_4(values: impl IntoIterator<Item = i64>) -> Bytes {
    store(
        &batch([("at", micros(values))]),
        marked(&[("version", "2.4.8")]),
    )
}

pub fn by_duckdb(column: ArrayRef) -> Bytes {
    store(
        &batch([("at", column)]),
        marked(&[]).set_created_by("DuckDB".to_owned()),
    )
}

/// The lines of a plan, by the names of their tables.
pub fn plan(sandbox: &Sandbox, input: &str) -> Value {
    let printed = sandbox.run(&format!("inspect {input} --plan")).stdout;
    sandbox.put("plan", &printed);
    let lines = printed
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .map(|line| (line["name"].as_str().unwrap().to_owned(), line))
        .collect()
}

/// Each `hour` of 2021 in a zone that is `standard` hours from UTC, and one more between the days `summer` of that year.
fn days_of_2021(
    hour: i64,
    standard: i64,
    summer: std::ops::Range<i64>,
) -> impl Iterator<Item = i64> {
    (0..365).map(move |day| {
        (18_628 + day) * DAY + (hour - standard - i64::from(summer.contains(&day))) * HOUR
    })
}

fn candidates(files: &[Bytes]) -> (Vec<String>, Value) {
    let sandbox = Sandbox::new();
    for (number, file) in files.iter().enumerate() {
        sandbox.put(&format!("t/{number}"), file);
    }
    let line = &plan(&sandbox, "t")["t"];
    (
        serde_json::from_value(line["zone_candidates"].clone()).unwrap(),
        line["time_zone"].clone(),
    )
}

fn has(zones: &[String], names: [&str; 3]) -> [bool; 3] {
    names.map(|name| zones.iter().any(|zone| zone == name))
}

#[test]
fn each_table_gets_its_verdict_and_only_clean_passes_the_check() {
    // 0001-01-01 and 9999-12-31 as nanoseconds, modulo 2^64.
    let wrapped = |micros: i64| micros.wrapping_mul(1000);
    let in_spark_4 = || marked(&[("version", "4.3.0")]);
    let zoneless = Arc::new(TimestampMicrosecondArray::from(vec![
        HYBRID_MIDNIGHT + 8 * HOUR,
    ]));
    let cases = [
        ("clean", modern_row(1)),
        ("clean", load("spark-4.3.0-corrected-micros.parquet")),
        ("clean", by_duckdb(nanos([-6_795_364_578_000_000_000]))),
        ("repairable", legacy_row(1)),
        ("suspect", by_duckdb(days([HYBRID_DAY]))),
        (
            "suspect",
            store(&batch([("day", days([HYBRID_DAY, 0]))]), in_spark_4()),
        ),
        ("suspect", store(&batch([("at", zoneless)]), in_spark_4())),
        (
            "suspect",
            store(&batch([("day", days([PROLEPTIC_DAY]))]), legacy_in("UTC")),
        ),
        (
            "destroyed",
            by_duckdb(nanos([wrapped(HYBRID_MIDNIGHT + 8 * HOUR), 0])),
        ),
        (
            "destroyed",
            by_duckdb(micros([wrapped(2_932_897 * DAY - 1_000_000) / 1000])),
        ),
        ("destroyed", by_duckdb(nanos([0, i64::MAX]))),
        ("unread", "1,2".into()),
    ];
    for (number, (verdict, file)) in cases.into_iter().enumerate() {
        let sandbox = Sandbox::new();
        sandbox.put("w/t/a", modern_row(1)).put("w/t/b", file);
        assert_eq!(
            plan(&sandbox, "w")["t"]["verdict"],
            verdict,
            "case {number}"
        );
        let status = match verdict {
            "clean" => 0,
            "unread" => 1,
            _ => 3,
        };
        sandbox.run("inspect w --check").exits(status, &[]);
    }
}

#[test]
fn the_days_of_daylight_saving_tell_zones_of_one_offset_apart() {
    let names = ["America/Chicago", "America/Mexico_City", "America/Regina"];
    // In 2021 the first midnights on summer time were 15 March in Chicago, and 5 April in Mexico City.
    for (summer, expected) in [
        (73..311, [true, false, false]),
        (94..304, [false, true, false]),
        (0..0, [false, false, true]),
    ] {
        let history = by_spark_2_4(days_of_2021(0, -6, summer).chain([HYBRID_MIDNIGHT + 6 * HOUR]));
        let (zones, decided) = candidates(&[history]);
        assert_eq!((has(&zones, names), decided), (expected, Value::Null));
    }
}

#[test]
fn times_that_may_come_from_elsewhere_rule_no_zone_out() {
    let with_sentinel = |values: &mut dyn Iterator<Item = i64>, offset: i64| {
        by_spark_2_4(values.chain([HYBRID_MIDNIGHT - offset * HOUR]))
    };
    let at_utc = ["UTC", "Europe/London", "Africa/Abidjan"];
    let in_america = ["America/Chicago", "America/Mexico_City", "America/Regina"];
    let cases = [
        // Berlin's midnights are 23:00 in London.
        (with_sentinel(&mut days_of_2021(0, 1, 87..304), 0), at_utc),
        (with_sentinel(&mut days_of_2021(0, 0, 0..0), 0), at_utc),
        (with_sentinel(&mut days_of_2021(0, 0, 0..0), -6), in_america),
        (
            with_sentinel(&mut (0..5000).map(|hour| 18_628 * DAY + hour * HOUR), -6),
            in_america,
        ),
        (
            with_sentinel(&mut days_of_2021(0, -6, 73..311).step_by(20), -6),
            in_america,
        ),
        (
            by_spark_2_4(days_of_2021(0, -6, 73..311).chain([-200_000 * DAY])),
            ["UTC", "Asia/Tokyo", "America/Regina"],
        ),
    ];
    for (number, (file, names)) in cases.into_iter().enumerate() {
        let (zones, decided) = candidates(&[file]);
        assert_eq!(
            (has(&zones, names), decided),
            ([true; 3], Value::Null),
            "case {number}"
        );
    }
}

#[test]
fn a_newer_file_names_the_city_if_it_fits_the_sentinel() {
    let old = |offset: i64| by_spark_2_4([HYBRID_MIDNIGHT - offset * HOUR]);
    let recording = |zone| store(&batch([("at", micros([0]))]), legacy_in(zone));
    let cases = [
        (
            old(-6),
            by_duckdb(micros([FIRST_MIDNIGHT_IN_CHICAGO])),
            json!("America/Chicago"),
        ),
        (
            old(-6),
            recording("America/Regina"),
            json!("America/Regina"),
        ),
        (
            old(1),
            by_duckdb(micros([FIRST_MIDNIGHT_IN_CHICAGO])),
            Value::Null,
        ),
        (old(0), recording("UTC"), Value::Null),
        (
            by_spark_2_4([-200_000 * DAY]),
            recording("America/Regina"),
            Value::Null,
        ),
    ];
    for (old, newer, expected) in cases {
        assert_eq!(candidates(&[old, newer]).1, expected);
    }
}

#[test]
fn the_last_second_of_9999_shows_the_offset_and_a_southern_summer() {
    let last_second = |offset: i64| 2_932_897 * DAY - 1_000_000 - offset * HOUR;
    let names = ["Australia/Sydney", "Australia/Brisbane", "Asia/Tokyo"];
    let (zones, _) = candidates(&[by_spark_2_4([HYBRID_MIDNIGHT - 10 * HOUR, last_second(11)])]);
    assert_eq!(has(&zones, names), [true, false, false]);
    let (zones, _) = candidates(&[by_spark_2_4([-200_000 * DAY, last_second(9)])]);
    assert_eq!(has(&zones, names), [false, false, true]);
}

#[test]
fn a_directory_gets_one_row_for_each_table_and_one_next_step() {
    let sandbox = Sandbox::new();
    let at = batch([("at", micros([0]))]);
    sandbox
        .put("w/customers/p=1/f", field_file("customers"))
        .put("w/customers/p=2/f", modern_row(1));
    sandbox
        .put("w/mixed/a", as_int96(&at, WriteOptions::new()))
        .put("w/mixed/b", store(&at, unmarked()));
    sandbox.put("w/modern/f", modern_row(1));

    let report = sandbox.run("inspect w").succeeds();
    let lines: Vec<&str> = report.lines().collect();
    assert_mentions(
        lines[1],
        &[
            "customers  repairable",
            "America/Los_Angeles?",
            "Set --time-zone",
            "--wall-clock",
        ],
    );
    assert_mentions(
        lines[2],
        &[
            "mixed ",
            "clean",
            "(int96, micros); --timestamp-type micros",
        ],
    );
    assert_eq!(
        Vec::from_iter(lines[3].split_whitespace()),
        ["modern", "clean", "1", "0"]
    );
    assert_eq!(
        lines[6..],
        ["Next: parquet-rebase inspect w --report audit.html --plan > PLAN"]
    );

    for (flag, files) in [("--files", 5), ("--affected-only", 1)] {
        assert_eq!(
            sandbox
                .run_with("inspect w", &[flag])
                .succeeds()
                .matches("  writer  ")
                .count(),
            files
        );
    }
    assert_eq!(
        sandbox
            .run("inspect w --json --affected-only")
            .sorted_column("table"),
        json!(["w/customers"])
    );
}

#[test]
#[cfg(feature = "s3")]
fn a_report_keeps_names_as_text_and_secrets_out() {
    let sandbox = Sandbox::new();
    sandbox.put("w/<b>&/f", field_file("customers"));
    let secrets = "--storage-option aws_secret_access_key=hush --storage-option=aws_session_token=hush --time-zone PST";
    for line in ["inspect w", "convert w out --to corrected", "verify w out"] {
        sandbox
            .run(&format!("{line} --report page.html {secrets}"))
            .succeeds();
        let page = String::from_utf8(sandbox.get("page.html").to_vec()).unwrap();
        assert_mentions(
            &page,
            &[
                "&lt;b&gt;&amp;",
                line,
                "aws_session_token=VALUE",
                env!("CARGO_PKG_VERSION"),
            ],
        );
        assert!(!page.contains("<b>&") && !page.contains("hush"));
    }
    sandbox.put("plan.jsonl", "mine");
    sandbox
        .run("inspect w --report plan.jsonl")
        .exits(1, &[".html"]);
    assert_eq!(sandbox.get("plan.jsonl"), "mine");
    sandbox
        .run("convert w other --to corrected --report missing/page.html")
        .exits(1, &["missing"]);
    assert!(!sandbox.path("other").exists());
}
