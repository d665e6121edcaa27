//! Which files a repair takes, and what it says of those that it leaves.

use std::sync::Arc;

use parquet_rebase::arrow::array::TimestampMicrosecondArray;

use super::*;

const REPAIR: &str = "convert t --in-place --no-backup";

fn by_spark_2(day: i32, at: i64) -> Bytes {
    let rows = batch([("day", days([day])), ("at", micros([at]))]);
    store(&rows, marked(&[("org.apache.spark.version", "2.4.8")]))
}

#[track_caller]
fn assert_converts(file: &Bytes, flags: &str, count: usize) {
    Sandbox::new()
        .put("t/a", file)
        .run(&format!("{REPAIR} {flags}"))
        .exits(0, &[&format!("converted {count} file")]);
}

#[test]
fn a_modern_avro_file_changes_only_for_another_unit_clock_or_codec() {
    const TO_LEGACY: &str = "--to legacy --output-time-zone UTC";

    let avro = |flags: &str| {
        let sandbox = Sandbox::new();
        sandbox
            .put("a", by_spark_2(0, 0))
            .run(&format!("convert a a.avro --to corrected {flags}"))
            .succeeds();
        sandbox.get("a.avro")
    };
    let (in_micros, in_millis) = (
        avro("--timestamp-type micros"),
        avro("--timestamp-type millis"),
    );
    for (file, flags, count) in [
        (&in_micros, "--to corrected --timestamp-type micros", 0),
        (&in_micros, "--to corrected --timestamp-type millis", 1),
        (&in_millis, "--to corrected --timestamp-type millis", 0),
        (&in_millis, "--to corrected --timestamp-type micros", 1),
        (
            &in_micros,
            "--to corrected --wall-clock --time-zone UTC --ignore-table-definitions",
            1,
        ),
        (&in_micros, TO_LEGACY, 0),
        (&avro("--compression zstd"), TO_LEGACY, 1),
    ] {
        assert_converts(file, flags, count);
    }
}

#[test]
fn a_modern_parquet_file_changes_for_another_clock() {
    let wall_clocks = batch([(
        "at",
        Arc::new(TimestampMicrosecondArray::from(vec![0])) as _,
    )]);
    assert_converts(
        &store(&wall_clocks, unmarked()),
        "--to corrected --zoneless-as-wall-clock --output-time-zone UTC",
        1,
    );
    assert_converts(
        &by_spark_2(0, 0),
        "--to corrected --wall-clock --time-zone UTC --ignore-table-definitions",
        1,
    );
}

#[test]
fn a_legacy_file_whose_footer_agrees_with_the_options_stays() {
    let flags = "--to legacy --output-time-zone UTC --ignore-footer --datetime-rebase-mode legacy";
    assert_converts(&legacy_row(1), flags, 0);
}

#[test]
fn a_dry_run_tells_that_a_timestamp_lacks_its_zone() {
    let only_instants = batch([("at", micros([HYBRID_MICROS]))]);
    Sandbox::new()
        .put(
            "t/a",
            store(
                &only_instants,
                marked(&[("org.apache.spark.version", "2.4.8")]),
            ),
        )
        .run(&format!("{REPAIR} --to corrected --dry-run"))
        .exits(1, &["--time-zone"]);
}

#[test]
fn an_earlier_repair_is_doubted_only_if_its_other_zone_has_moved_a_value() {
    let with_own_zone = store(
        &batch([("at", micros([HYBRID_MICROS]))]),
        legacy_in("America/Denver"),
    );
    for (file, later_flags, is_doubted) in [
        (
            by_spark_2(0, HYBRID_MICROS),
            "--time-zone Europe/Paris",
            true,
        ),
        (
            by_spark_2(0, HYBRID_MICROS),
            "--time-zone America/Los_Angeles --allow-truncation",
            false,
        ),
        (by_spark_2(HYBRID_DAY, 0), "--time-zone Europe/Paris", false),
        (with_own_zone, "--time-zone Europe/Paris", false),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .put("t/a", file)
            .run(&format!(
                "{REPAIR} --to corrected --time-zone {LOS_ANGELES}"
            ))
            .succeeds();
        let again = sandbox
            .run(&format!("{REPAIR} --to corrected {later_flags}"))
            .exits(0, &["1 already done"]);
        assert_eq!(
            again.stderr.contains("was repaired in"),
            is_doubted,
            "{}",
            again.stderr
        );
    }
}

#[test]
fn a_repair_without_files_or_with_options_that_clash_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/_SUCCESS", "")
        .run(&format!("{REPAIR} --to corrected"))
        .exits(1, &[]);
    sandbox
        .put("t/a", modern_row(1))
        .run(&format!(
            "{REPAIR} --to corrected --wall-clock --timestamp-type int96"
        ))
        .exits(1, &["can hold wall clocks"]);
}

#[test]
fn only_a_folder_of_icebergs_own_files_is_taken_for_its_log() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/metadata/a", legacy_row(1))
        .put("t/other/a.metadata.json.parquet", legacy_row(2));
    sandbox
        .run(&format!("{REPAIR} --to corrected"))
        .exits(0, &["converted 2 files"]);
}
