//! With default settings, a result is right or the run fails.

use std::sync::Arc;

use parquet_rebase::arrow::array::FixedSizeBinaryArray;
use parquet_rebase::parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet_rebase::parquet::schema::parser::parse_message_type;
use parquet_rebase::parquet::schema::types::SchemaDescriptor;
use serde_json::json;

use super::*;

const REPAIR: &str = "--in-place --backup saved --to corrected";

#[test]
fn a_julian_leap_day_stays_in_a_legacy_file_and_is_counted_where_it_moves() {
    // 1200 is a leap year in both calendars.
    let stored = [LEAP_DAY, LEAP_DAY + 1, LEAP_DAY, LEAP_DAY + 2 * 36_525];
    let sandbox = Sandbox::new();
    sandbox.put(
        "a",
        store(&batch([("day", days(stored))]), legacy_in("UTC")),
    );
    for (flags, moved) in [
        ("legacy --time-zone UTC", 0),
        ("legacy --time-zone UTC --compression gzip", 0),
        ("corrected", 2),
    ] {
        let lines = sandbox
            .run(&format!("convert a b --overwrite --json --to {flags}"))
            .json_lines();
        assert_eq!(lines[0]["moved_labels"], moved, "{flags}");
        if moved == 0 {
            assert_eq!(
                values(&read_plain(&sandbox.get("b"))["day"]),
                stored.map(i64::from)
            );
        }
    }
}

#[test]
fn a_partition_on_a_day_that_the_hybrid_calendar_lacks_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.put("t/at=1582-10-10/a", modern_row(1));
    for place in ["out", "--in-place --no-backup"] {
        let line = format!("convert t {place} --to legacy --time-zone UTC");
        sandbox
            .run(&line)
            .exits(1, &["1582-10-10", "--allow-moved-labels"]);
        sandbox
            .run(&format!("{line} --allow-moved-labels"))
            .succeeds();
    }
}

/// 14 months, 3 days and one second.
fn interval_file() -> Bytes {
    let bytes: Vec<u8> = [14_i32, 3, 1000]
        .into_iter()
        .flat_map(i32::to_le_bytes)
        .collect();
    let rows = batch([(
        "term",
        Arc::new(FixedSizeBinaryArray::try_from_iter([bytes].into_iter()).unwrap()) as _,
    )]);
    let schema =
        parse_message_type("message m { optional fixed_len_byte_array(12) term (INTERVAL); }")
            .unwrap();
    let options = ArrowWriterOptions::new()
        .with_skip_arrow_metadata(true)
        .with_parquet_schema(SchemaDescriptor::new(Arc::new(schema)));
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap().into()
}

#[test]
fn an_interval_keeps_its_months_or_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.put("a", interval_file());
    assert_mentions(
        sandbox.run("cat a --format csv").succeeds(),
        &["14 mons 3 days 1.000000000 secs"],
    );
    sandbox
        .run("convert a b --to corrected --verify")
        .succeeds();
    if cfg!(feature = "datafusion") {
        let query = "SELECT DATE '2020-01-01' + term AS day FROM t";
        let found = sandbox
            .run_with("sql --table t=a --format jsonl", &[query])
            .json_lines();
        assert_eq!(found, json!([{"day": "2021-03-04"}]));
    }
    let refusal = read_with(&interval_file(), Default::default()).unwrap_err();
    assert_mentions(refusal, &["term", "14 months"]);
}

#[test]
fn impalas_wall_clocks_stay_as_they_were_entered() {
    let sandbox = Sandbox::new();
    sandbox.put("a", field_file("impala"));
    sandbox
        .run("convert a legacy --to legacy --time-zone PST")
        .succeeds();
    sandbox
        .run("convert a corrected --to corrected --time-zone PST --allow-truncation")
        .succeeds();
    for name in ["a", "legacy", "corrected"] {
        let found = sandbox
            .run(&format!(
                "cat {name} --time-zone PST --wall-clock --format jsonl"
            ))
            .sorted_column("t");
        assert_eq!(
            found,
            json!(["1400-01-01T00:00:00", "2001-01-01T01:01:01"]),
            "{name}"
        );
    }
    sandbox
        .run("convert a b --to legacy --time-zone PST --timestamp-type micros")
        .exits(1, &["--int96-timestamp-conversion"]);
}

#[cfg(feature = "datafusion")]
#[test]
fn set_operations_that_would_ignore_duplicates_are_refused() {
    for operator in ["EXCEPT", "INTERSECT"] {
        let query =
            format!("SELECT * FROM (SELECT 1 UNION ALL (SELECT 1 {operator} ALL SELECT 2))");
        Sandbox::new()
            .run_with("sql", &[&query])
            .exits(1, &[operator, "GROUP BY"]);
        Sandbox::new()
            .run_with("sql", &[&query.replace(" ALL SELECT", " SELECT")])
            .succeeds();
    }
}

#[test]
fn a_mistyped_pattern_or_a_readers_schema_stops_a_repair() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/keep/a", legacy_row(1))
        .put("w/other/a", legacy_row(2));
    sandbox.put(
        "schema",
        r#"{"type": "record", "name": "r", "fields": [{"name": "id", "type": "int"}]}"#,
    );
    let before = sandbox.tree("w");
    for (flags, named) in [
        ("--exclude kep", "kep"),
        ("--include other --include kep", "kep"),
        ("--avro-schema schema", "--avro-schema"),
    ] {
        sandbox
            .run(&format!("convert w {REPAIR} {flags}"))
            .exits(1, &[named]);
    }
    assert_eq!(sandbox.tree("w"), before);
    sandbox
        .run("inspect w --check --include other --include kep")
        .exits(1, &["kep"]);
}

#[test]
fn the_originals_in_a_backup_are_no_output() {
    let sandbox = Sandbox::new();
    sandbox.put("w/t/a", legacy_row(1));
    sandbox.run(&format!("convert w {REPAIR}")).succeeds();
    let before = sandbox.tree("saved");
    for paths in ["w saved", "w/t saved/t", "w/t/a saved/t/a"] {
        sandbox
            .run(&format!("convert {paths} --overwrite --to corrected"))
            .exits(1, &["original in the backup"]);
    }
    assert_eq!(sandbox.tree("saved"), before);
}

#[test]
fn sync_spares_a_copy_of_an_output() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a", legacy_row(1));
    sandbox.run("convert in out --to corrected").succeeds();
    sandbox.put("out/keep/mine", sandbox.get("out/a"));
    sandbox
        .run("convert in out --to corrected --sync")
        .exits(1, &["mine", "never removed"]);
    assert!(sandbox.path("out/keep/mine").exists());
}

#[test]
fn a_hidden_table_fails_a_run_unless_it_is_excluded() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/t/a", modern_row(1))
        .put("w/_staged/a", legacy_row(2))
        .put("w/_logs/today", "text");
    for line in [
        "inspect w --check",
        "convert w --in-place --no-backup --to corrected",
        "convert w out --to corrected",
    ] {
        sandbox.run(line).exits(1, &["_staged", "--exclude"]);
        sandbox.run(&format!("{line} --exclude _staged")).succeeds();
    }
    sandbox.run("cat w").exits(0, &["warning", "_staged"]);
}

#[cfg(unix)]
#[test]
fn no_output_is_more_open_than_its_input_or_than_what_it_replaces() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    let set_mode = |name, mode| {
        std::fs::set_permissions(sandbox.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    let for_others = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o077;
    sandbox
        .put("closed/t/a", legacy_row(1))
        .put("open/a", legacy_row(1))
        .put("secret", "old");
    for (name, mode) in [
        ("", 0o755),
        ("closed", 0o700),
        ("closed/t", 0o755),
        ("closed/t/a", 0o644),
        ("open", 0o755),
        ("secret", 0o600),
    ] {
        set_mode(name, mode);
    }

    sandbox
        .run("convert open/a secret --to corrected --overwrite")
        .succeeds();
    sandbox
        .run("convert closed/t mirror --to corrected")
        .succeeds();
    sandbox
        .run("convert closed/t/a single --to corrected")
        .succeeds();
    std::fs::create_dir(sandbox.path("made")).unwrap();
    set_mode("made", 0o755);
    sandbox
        .run("convert closed/t --in-place --backup made --to corrected")
        .exits(1, &["closed directory"]);
    sandbox
        .run(&format!("convert closed/t {REPAIR}"))
        .succeeds();
    assert_eq!(
        ["secret", "mirror", "single", "saved"].map(for_others),
        [0; 4]
    );
    assert_eq!(for_others("saved/a"), 0o044);
}
