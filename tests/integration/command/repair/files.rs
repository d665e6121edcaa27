//! Repairing files under their own names.

use parquet_rebase::parquet::basic::Type as Physical;
use parquet_rebase::{ReadOptions, WriteOptions};

use super::*;

const REPAIR: &str = "convert t --in-place --backup saved --to corrected";
const IN_LOS_ANGELES: &str = "--time-zone America/Los_Angeles";

fn plain_day(file: &Bytes) -> i64 {
    values(&read_plain(file)["day"])[0]
}

fn stored_types(file: &Bytes) -> Vec<Physical> {
    open(file)
        .parquet_schema()
        .columns()
        .iter()
        .map(|column| column.physical_type())
        .collect()
}

#[test]
fn only_affected_files_change_and_the_backup_restores_the_table() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/p=1/old", legacy_row(1))
        .put("t/p=2/new", modern_row(2))
        .put("t/p=2/.new.crc", "true");
    sandbox
        .put("t/p=1/old.avro", load("spark-4.3.0-legacy.avro"))
        .put("t/_SUCCESS", "");
    for stale in [
        "p=1/.old.crc",
        "_metadata",
        "._metadata.crc",
        "_common_metadata",
    ] {
        sandbox.put(&format!("t/{stale}"), "stale");
    }
    let before = sandbox.tree("t");

    let bytes = before["p=1/old"].len() + before["p=1/old.avro"].len();
    let size = format!("({:.2} KiB)", bytes as f64 / 1024.0);
    sandbox
        .run(&format!("{REPAIR} --dry-run"))
        .exits(0, &["would convert 2 files", &size, "1 unaffected"]);
    assert_eq!(sandbox.tree("t"), before);
    assert!(!sandbox.path("saved").exists());

    sandbox.run(REPAIR).exits(0, &["converted 2 files"]);
    let after = sandbox.tree("t");
    assert_eq!(
        Vec::from_iter(after.keys()),
        [
            "_SUCCESS",
            "p=1/old",
            "p=1/old.avro",
            "p=2/.new.crc",
            "p=2/new"
        ]
    );
    assert_eq!(after["p=2/new"], before["p=2/new"]);
    assert_eq!(
        plain_day(&sandbox.get("t/p=1/old")),
        i64::from(PROLEPTIC_DAY)
    );
    sandbox.run("inspect t --check").succeeds();

    sandbox.run("restore t --backup saved").succeeds();
    let mut without_stale_checksums = before;
    without_stale_checksums
        .retain(|name, contents| !(name.ends_with(".crc") && contents == b"stale"));
    assert_eq!(sandbox.tree("t"), without_stale_checksums);
}

#[test]
fn int96_stays_unless_a_type_is_chosen_for_all_files() {
    let sandbox = Sandbox::new();
    let modern = as_int96(&batch([("at", micros([0]))]), WriteOptions::new());
    let ancient = as_int96(&batch([("at", micros([PROLEPTIC_MICROS]))]), for_spark());
    sandbox
        .put("t/ancient", ancient)
        .put("t/modern", modern)
        .put("t/dates", modern_row(1));

    sandbox.run(REPAIR).exits(0, &["converted 1 file "]);
    assert_eq!(stored_types(&sandbox.get("t/ancient")), [Physical::INT96]);

    let retype = "convert t --in-place --to corrected --timestamp-type micros --backup";
    sandbox
        .run(&format!("{retype} saved"))
        .exits(1, &["saved/ancient", "never replaced", "--backup"]);
    sandbox
        .run(&format!("{retype} second"))
        .exits(0, &["converted 1 file ", "1 unaffected", "1 already done"]);
    assert_eq!(
        values(&read_plain(&sandbox.get("t/ancient"))["at"]),
        [PROLEPTIC_MICROS]
    );
    assert_eq!(stored_types(&sandbox.get("t/modern")), [Physical::INT64]);
}

#[test]
fn no_later_run_rebases_a_repaired_file_whatever_it_is_told() {
    let sandbox = Sandbox::new();
    let rows = batch([("day", days([HYBRID_DAY])), ("at", micros([0]))]);
    sandbox.put("t/f", store(&rows, unmarked()));
    sandbox
        .run(&format!("{REPAIR} --dry-run"))
        .exits(1, &["t/f", "--unknown-calendar"]);

    let insisting = "convert t --in-place --no-backup --to corrected --ignore-footer --datetime-rebase-mode legacy";
    sandbox.run(insisting).exits(0, &["converted 1 file "]);
    let repaired = sandbox.tree("t");
    for more in ["", " --time-zone Asia/Tokyo", " --int96-rebase-mode legacy"] {
        sandbox
            .run(&format!("{insisting}{more}"))
            .exits(0, &["1 already done"]);
        assert_eq!(sandbox.tree("t"), repaired);
    }
    sandbox
        .run(&format!("{insisting} --timestamp-type millis"))
        .exits(0, &["converted 1 file "]);
    assert_eq!(plain_day(&sandbox.get("t/f")), i64::from(PROLEPTIC_DAY));
}

#[test]
fn the_output_of_a_mirror_is_not_rebased_again_either() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/f", legacy_row(1))
        .run("convert in t --to corrected")
        .succeeds();
    sandbox
        .run(&format!(
            "{REPAIR} --ignore-footer --datetime-rebase-mode legacy"
        ))
        .exits(0, &["converted 0 files"]);
}

#[test]
fn a_wrong_legacy_mark_goes_though_no_value_changes() {
    let sandbox = Sandbox::new();
    sandbox.put(
        "t/f",
        store(&batch([("day", days([PROLEPTIC_DAY]))]), legacy_in("UTC")),
    );
    sandbox
        .run(&format!(
            "{REPAIR} --ignore-footer --datetime-rebase-mode corrected"
        ))
        .exits(0, &["converted 1 file "]);
    assert_eq!(
        values(&read(&sandbox.get("t/f"))["day"]),
        [i64::from(PROLEPTIC_DAY)]
    );
}

#[test]
fn a_contradicted_zone_stops_its_table_and_every_file_that_rests_on_the_zone() {
    let sandbox = Sandbox::new();
    let berlin = field_file("from-berlin");
    sandbox
        .put("t/eu/a", legacy_row(1))
        .put("t/eu/b", &berlin)
        .put("t/us/a", field_file("customers"))
        .put("t/us/dates", legacy_row(2));
    let before = sandbox.tree("t/eu");
    let repair = format!("{REPAIR} {IN_LOS_ANGELES}");
    sandbox.run(&repair).exits(
        1,
        &["t/eu/b", "+01:00", "--trust-time-zone", "converted 1 file "],
    );
    assert_eq!(sandbox.tree("t/eu"), before);
    assert_eq!(sandbox.get("t/us/a"), field_file("customers"));

    sandbox
        .run(&format!("{REPAIR} --include eu --time-zone Europe/Berlin"))
        .exits(0, &["converted 2 files"]);
    let expected = read_with(
        &berlin,
        ReadOptions::new().with_time_zone(zone("Europe/Berlin")),
    );
    assert_eq!(
        read(&sandbox.get("t/eu/b")).columns(),
        expected.unwrap().columns()
    );

    sandbox
        .put("t/eu/c", &berlin)
        .run(&format!("{repair} --trust-time-zone"))
        .exits(0, &["converted 2 files"]);
}

#[test]
fn a_table_can_go_back_to_spark_2_4_in_place() {
    let sandbox = Sandbox::new();
    let corrected = |day| write(&batch([("day", days([day]))]), WriteOptions::new()).unwrap();
    let zstd = unmarked().set_compression(parquet_rebase::parquet::basic::Compression::ZSTD(
        Default::default(),
    ));
    sandbox
        .put("t/ancient", corrected(PROLEPTIC_DAY))
        .put("t/modern", corrected(0));
    sandbox
        .put("t/zstd", store(&batch([("day", days([0]))]), zstd))
        .put("t/legacy", legacy_row(1));
    let to_legacy = "convert t --in-place --no-backup --to legacy --time-zone UTC";
    sandbox
        .run(to_legacy)
        .exits(0, &["converted 2 files", "2 unaffected"]);
    assert_eq!(plain_day(&sandbox.get("t/ancient")), i64::from(HYBRID_DAY));
    sandbox.run(to_legacy).exits(0, &["converted 0 files"]);
}

#[test]
fn one_file_is_saved_under_its_name_and_a_backup_may_not_lie_in_the_data() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/p=1/f", legacy_row(1))
        .put("t/_metadata", "stale");
    for (input, backup) in [("t", "t/saved"), ("t", "."), ("t/p=1/f", "t/p=1")] {
        sandbox
            .run(&format!(
                "convert {input} --in-place --backup {backup} --to corrected"
            ))
            .exits(1, &["overlaps the"]);
    }
    sandbox
        .run("convert t/p=1/f --in-place --backup saved --to corrected")
        .succeeds();
    assert_eq!(sandbox.get("saved/f"), legacy_row(1));
    assert!(!sandbox.path("t/_metadata").exists());
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_mode_and_a_link_is_refused() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    sandbox
        .put("t/f", legacy_row(1))
        .put("elsewhere", legacy_row(2));
    std::fs::set_permissions(sandbox.path("t/f"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("../elsewhere", sandbox.path("t/link")).unwrap();
    sandbox.put("outside/f", legacy_row(3));
    std::os::unix::fs::symlink("../outside", sandbox.path("t/p=1")).unwrap();
    sandbox.run(REPAIR).exits(
        1,
        &[
            "t/link: this is a link",
            "t/p=1/f: this is a link",
            "converted 1 file ",
        ],
    );
    assert!(sandbox.path("t/link").is_symlink());
    for file in ["t/f", "saved/f"] {
        assert_eq!(
            sandbox.path(file).metadata().unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}

#[test]
fn a_name_may_have_255_bytes() {
    let sandbox = Sandbox::new();
    let name = "n".repeat(255);
    sandbox.put(&format!("t/{name}"), legacy_row(1));
    sandbox.put(&format!("out/{name}"), "old");
    sandbox
        .run("convert t out --to corrected --overwrite")
        .exits(0, &["converted 1 file"]);
    sandbox.run(REPAIR).exits(0, &["converted 1 file"]);
    assert_eq!(sandbox.get(&format!("saved/{name}")), legacy_row(1));
}
