//! What the runs of earlier releases have left is resumed, verified and restored.

use std::time::{Duration, SystemTime};

use super::*;

const FLAGS: &str = "--to corrected --time-zone America/Los_Angeles";

/// The folders `table`, `backup` and `mirror` of each release, and what its run prints when it is repeated.
///
/// The backup holds the mirror's inputs.
fn left_by_releases() -> Vec<(Sandbox, &'static [&'static str])> {
    let mut sandboxes = Vec::new();
    for entry in testdata("").read_dir().unwrap() {
        let entry = entry.unwrap();
        if !entry.file_name().to_string_lossy().starts_with("runs-") {
            continue;
        }
        let sandbox = Sandbox::new();
        for path in files_under(&entry.path()) {
            let name = path.strip_prefix(entry.path()).unwrap().to_str().unwrap();
            sandbox.put(name, std::fs::read(&path).unwrap());
            let file = std::fs::File::options()
                .write(true)
                .open(sandbox.path(name))
                .unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000))
                .unwrap();
        }
        // A Parquet file from before 0.2.0 is written again, since old readers refuse it.
        let repeated: &[&str] = if entry.file_name().to_string_lossy().starts_with("runs-0.1.") {
            &["converted 1 file", "1 already done"]
        } else {
            &["converted 0 files", "2 already done"]
        };
        sandboxes.push((sandbox, repeated));
    }
    assert!(!sandboxes.is_empty());
    sandboxes
}

#[test]
fn a_mirror_is_resumed() {
    for (sandbox, repeated) in left_by_releases() {
        let kept = sandbox.get("mirror/p=2/part");
        sandbox
            .run(&format!("convert backup mirror {FLAGS}"))
            .exits(0, repeated);
        assert_eq!(sandbox.get("mirror/p=2/part"), kept);
        assert!(
            crate::compatibility::newer_than_spark_2_4(&sandbox.get("mirror/p=1/part")).is_empty()
        );
        sandbox
            .run("verify backup mirror --time-zone America/Los_Angeles")
            .exits(0, &["2 files with 24 rows the same"]);
    }
}

#[test]
fn a_repair_is_verified_and_restored_whether_or_not_it_was_run_again() {
    let as_left = left_by_releases()
        .into_iter()
        .map(|sandbox| (sandbox, false));
    for ((sandbox, repeated), is_run_again) in as_left.chain(
        left_by_releases()
            .into_iter()
            .map(|sandbox| (sandbox, true)),
    ) {
        if is_run_again {
            let line = format!("convert table --in-place --backup backup {FLAGS}");
            sandbox.run(&line).exits(0, repeated);
            sandbox.run(&line).exits(0, &["2 already done"]);
        }
        sandbox
            .run("verify backup table --time-zone America/Los_Angeles")
            .exits(0, &["2 files with 24 rows the same"]);
        sandbox
            .run("restore table --backup backup")
            .exits(0, &["restored 2 files"]);
        assert_eq!(
            sandbox.get("table/p=1/part"),
            load("spark-2.4.8-int96.parquet")
        );
        assert_eq!(
            sandbox.get("table/p=2/part"),
            load("spark-4.3.0-legacy.avro")
        );
    }
}
