//! An export to a legacy cluster that runs in another zone than the writer did.

use super::audit::by_spark_2_4;
use super::*;

const HOUR: i64 = DAY / 24;
const TO_BERLIN: &str = "--to legacy --time-zone PST --output-time-zone Europe/Berlin";

/// Spark 2.4's numbers for 0001-01-01 00:00 and 1970-01-01 00:00, at this standard offset.
fn midnights(offset: i64) -> [i64; 2] {
    [i64::from(HYBRID_DAY) * DAY - offset * HOUR, -offset * HOUR]
}

#[test]
fn sentinels_make_the_user_choose_before_anything_is_written() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/a", by_spark_2_4([0]))
        .put("t/b", by_spark_2_4(midnights(-8)));
    let before = sandbox.tree(".");
    for target in ["out", "--in-place --backup saved"] {
        sandbox
            .run(&format!("convert t {target} {TO_BERLIN}"))
            .exits(1, &["t/b", "0001-01-01", "--keep"]);
        assert_eq!(sandbox.tree("."), before);
    }
    sandbox
        .run(&format!("convert t/a modern {TO_BERLIN}"))
        .succeeds();

    sandbox
        .run(&format!("convert t/b instants {TO_BERLIN} --keep instants"))
        .succeeds();
    assert_eq!(
        values(&read_plain(&sandbox.get("instants"))["at"])[1],
        8 * HOUR
    );
}

#[test]
fn wall_clocks_are_kept_once_in_both_formats() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", by_spark_2_4(midnights(-8)));
    let flags = format!("{TO_BERLIN} --keep wall-clocks");
    sandbox
        .run(&format!("convert t/a out.avro {flags} --verify"))
        .succeeds();
    for outcome in ["converted 1 file", "1 already done"] {
        sandbox
            .run(&format!("convert t --in-place --backup saved {flags}"))
            .exits(0, &[outcome]);
    }
    assert_eq!(values(&read_plain(&sandbox.get("t/a"))["at"]), midnights(1));
    sandbox.run("verify saved t").succeeds();
    sandbox
        .run("verify saved/a out.avro --time-zone PST")
        .succeeds();
    sandbox.run("verify t out.avro --any-order").succeeds();
    sandbox
        .run("verify saved/a t --any-order --time-zone PST")
        .exits(3, &[]);
    sandbox
        .run("verify saved/a t --any-order --time-zone PST --wall-clock")
        .succeeds();
}
