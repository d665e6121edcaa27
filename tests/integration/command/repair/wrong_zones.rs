//! A time zone that is probably not the writer's does not pass in silence.

use super::*;

const AT_AN_OFFSET: &str = "--time-zone -08:00";
const REPAIR: &str = "convert t --in-place --no-backup --to corrected";

/// A table that Spark 2.4 wrote in Los Angeles.
fn customers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", field_file("customers"));
    sandbox
}

#[test]
fn inspect_and_convert_doubt_a_fixed_offset() {
    let sandbox = customers();
    let report = sandbox.run(&format!("inspect t {AT_AN_OFFSET}")).succeeds();
    assert_mentions(report, &["fixed offset", "--time-zone ZONE"]);
    let json = sandbox.run(&format!("inspect t --json {AT_AN_OFFSET}"));
    assert_mentions(json.succeeds(), &["offset_as_zone"]);

    for offset in [AT_AN_OFFSET, "--time-zone Etc/GMT+8"] {
        sandbox
            .run(&format!("convert t out --to corrected {offset}"))
            .exits(1, &["t/a", "minutes off", "--trust-time-zone"]);
        assert!(!sandbox.path("out/a").exists());
    }
}

#[test]
fn a_repair_takes_a_fixed_offset_only_on_trust() {
    let sandbox = customers();
    let before = sandbox.tree("t");
    sandbox
        .run(&format!("{REPAIR} {AT_AN_OFFSET}"))
        .exits(1, &["t/a", "fixed offset", "--trust-time-zone"]);
    assert_eq!(sandbox.tree("t"), before);

    sandbox
        .run(&format!("{REPAIR} {AT_AN_OFFSET} --trust-time-zone"))
        .exits(0, &["converted 1 file "]);
}

#[test]
fn a_repair_calls_no_file_unaffected_because_of_a_fixed_offset() {
    let sandbox = Sandbox::new();
    let in_1800 = batch([("at", micros([-62_000 * DAY]))]);
    sandbox.put("t/a", store(&in_1800, marked(&[("version", "2.4.8")])));
    sandbox
        .run(&format!("{REPAIR} {AT_AN_OFFSET}"))
        .exits(1, &["fixed offset", "0 unaffected"]);
    sandbox
        .run(&format!("{REPAIR} --time-zone {LOS_ANGELES}"))
        .exits(0, &["converted 1 file "]);
}

#[test]
fn a_fixed_offset_passes_where_no_timestamp_rests_on_it() {
    let sandbox = Sandbox::new();
    let old_day = batch([("day", days([HYBRID_DAY])), ("at", micros([0]))]);
    sandbox
        .put("t/a", store(&old_day, marked(&[("version", "2.4.8")])))
        .put("t/b", load("spark-4.3.0-legacy-int96.parquet"));
    let ran = sandbox
        .run(&format!("{REPAIR} {AT_AN_OFFSET}"))
        .exits(0, &["converted 2 files"]);
    assert!(!ran.stderr.contains("offset"), "{}", ran.stderr);
}

#[test]
fn cat_names_the_file_that_speaks_against_the_zone() {
    let sandbox = customers();
    let in_los_angeles = format!("cat t --format jsonl --time-zone {LOS_ANGELES}");
    assert_eq!(sandbox.run(&in_los_angeles).exits(0, &[]).stderr, "");
    // The offset is obeyed, and the labels in it are those that were entered.
    assert_mentions(
        sandbox.run(&format!("cat t {AT_AN_OFFSET}")).succeeds(),
        &["0001-01-01 00:00:00"],
    );

    sandbox
        .put("t/b", field_file("from-berlin"))
        .put("t/c", field_file("from-berlin"));
    let ran = sandbox
        .run(&in_los_angeles)
        .exits(1, &["t/b", "+01:00", "--trust-time-zone"]);
    assert_eq!(ran.stderr.lines().count(), 1);
}

#[cfg(feature = "datafusion")]
#[test]
fn sql_names_the_table_that_speaks_against_the_zone() {
    let sandbox = customers();
    let query = ["SELECT ts_from FROM t"];
    // A table with wall clocks is read by our own scan, and the other by DataFusion's.
    for sql in ["sql --table t=t", "sql --table t=t --wall-clock"] {
        let run_in = |zone| sandbox.run_with(&format!("{sql} --time-zone {zone}"), &query);
        assert!(!run_in(LOS_ANGELES).exits(0, &[]).stderr.contains("warning"));
        run_in("Europe/Berlin").exits(1, &["t/a", "-08:00", "--trust-time-zone"]);
        run_in("Europe/Berlin --trust-time-zone").succeeds();
        sandbox.run_with(sql, &query).exits(1, &["--time-zone"]);
    }
}

#[test]
fn a_mirror_in_a_contradicted_zone_gets_no_output_and_no_success_marker() {
    let sandbox = customers();
    sandbox
        .run("convert t out --to corrected --time-zone Europe/Paris")
        .exits(1, &["--trust-time-zone"]);
    assert!(!sandbox.path("out/a").exists() && !sandbox.path("out/_SUCCESS").exists());
}

#[test]
fn an_avro_file_contradicts_a_zone_too() {
    let sandbox = customers();
    sandbox
        .run("convert t/a a.avro --to legacy --time-zone PST")
        .succeeds();
    sandbox
        .run("cat a.avro --time-zone Europe/Paris --ignore-footer")
        .exits(1, &["-08:00", "--trust-time-zone"]);
}
