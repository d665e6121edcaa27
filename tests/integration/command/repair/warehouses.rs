//! A root with many tables.

use std::sync::{Arc, Mutex};

use parquet_rebase::WriteOptions;
use parquet_rebase::dataset::{ConvertOptions, Dataset};
use serde_json::json;

use super::*;

const MIRROR: &str = "convert in out --to corrected";

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    sandbox.tree(folder).into_keys().collect()
}

#[test]
fn patterns_match_paths_below_the_root_as_in_gitignore() {
    let sandbox = Sandbox::new();
    for (id, name) in ["a/x", "a/p=1/x", "b/a/x", "b/y.parquet"]
        .into_iter()
        .enumerate()
    {
        sandbox.put(&format!("t/{name}"), modern_row(id as i32));
    }
    for (flags, ids) in [
        ("--include a", json!([0, 1, 2])),
        ("--include a/**", json!([0, 1])),
        ("--include /a --exclude p=*", json!([0])),
        ("--include */x --include *.parquet", json!([0, 3])),
        ("--exclude b/ --threads 1", json!([0, 1])),
    ] {
        assert_eq!(sandbox.select("id", "id >= 0", flags), ids, "{flags}");
    }
    sandbox
        .run("inspect t --exclude t/b")
        .exits(0, &["nothing below it matches the pattern \"t/b\""]);
}

#[test]
fn no_pattern_makes_dead_files_live() {
    let sandbox = Sandbox::new();
    sandbox
        .put("delta/f", legacy_row(1))
        .put("delta/_delta_log/0.json", "{}");
    sandbox
        .run("cat delta --exclude _delta_log --include f")
        .exits(1, &["Delta"]);
    sandbox
        .put("acid/base_0000001/f", legacy_row(1))
        .put("acid/delete_delta_0000002_0000002/f", legacy_row(1));
    sandbox
        .run("cat acid --exclude delete_*")
        .exits(1, &["Hive has deleted"]);
}

#[test]
fn a_table_that_cannot_be_handled_is_reported_once_and_the_others_go_on() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/good/f", legacy_row(1))
        .put("in/good/_SUCCESS", "");
    sandbox
        .put("in/delta/f", legacy_row(2))
        .put("in/delta/_delta_log/0.json", "{}");
    for number in 0..3 {
        sandbox.put(&format!("in/text/p={number}/f.csv"), "1,2\n");
    }
    sandbox.put("in/text/_SUCCESS", "");

    for line in [
        "inspect in",
        MIRROR,
        "convert in --in-place --no-backup --to corrected",
    ] {
        let ran = sandbox.run(line).exits(
            1,
            &[
                "in/delta: this is a Delta table",
                "in/text: 2 more files",
                "--exclude",
            ],
        );
        assert_eq!(ran.stderr.matches("error:").count(), 2, "{}", ran.stderr);
        assert!(!ran.stderr.contains("move"));
    }
    assert_eq!(names(&sandbox, "out"), ["good/_SUCCESS", "good/f"]);
    assert_eq!(sandbox.get("in/delta/f"), legacy_row(2));
    sandbox.run("cat in --exclude text").exits(1, &["Delta"]);
    sandbox
        .run("inspect in --check --exclude delta --exclude *.csv")
        .succeeds();
}

#[test]
fn a_mirror_keeps_markers_side_files_and_empty_partitions() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/db/a/p=1/f", legacy_row(1))
        .put("in/db/b/f", legacy_row(2));
    for kept in [
        "db/a/_SUCCESS",
        "db/a/p=1/_SUCCESS",
        "db/a/_schema.json",
        "db/empty/_SUCCESS",
    ] {
        sandbox.put(&format!("in/{kept}"), "{}");
    }
    for dropped in [
        "db/a/_metadata",
        "db/a/._SUCCESS.crc",
        "db/a/_temporary/0/f",
        "db/b/_started_1",
    ] {
        sandbox.put(&format!("in/{dropped}"), "x");
    }
    std::fs::create_dir(sandbox.path("in/db/a/p=2")).unwrap();

    sandbox.run(MIRROR).succeeds();
    let expected = [
        "_SUCCESS",
        "db/a/_SUCCESS",
        "db/a/_schema.json",
        "db/a/p=1/_SUCCESS",
        "db/a/p=1/f",
        "db/b/f",
        "db/empty/_SUCCESS",
    ];
    assert_eq!(names(&sandbox, "out"), expected);
    assert_eq!(sandbox.get("out/db/a/_schema.json"), "{}");
    assert!(sandbox.path("out/db/a/p=2").is_dir());

    // A failure takes back the markers above it, and no others.
    sandbox
        .put("in/db/a/p=3/cut", "PAR1")
        .run(MIRROR)
        .exits(1, &["p=3/cut"]);
    assert_eq!(names(&sandbox, "out"), expected[2..]);
}

#[test]
fn a_table_from_two_zones_is_marked_when_both_parts_are_done() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/t/at=eu/f", field_file("from-berlin"))
        .put("in/t/at=us/f", field_file("customers"));
    sandbox
        .put("in/t/_SUCCESS", "")
        .put("in/t/notes.txt", "no data");
    sandbox
        .run(&format!(
            "{MIRROR} --include at=eu --time-zone Europe/Berlin"
        ))
        .exits(0, &["in/t: its mirror gets no _SUCCESS yet"]);
    assert_eq!(names(&sandbox, "out"), ["t/at=eu/f"]);
    sandbox
        .run(&format!("{MIRROR} --include at=us --time-zone PST --sync"))
        .succeeds();
    assert_eq!(
        names(&sandbox, "out"),
        ["_SUCCESS", "t/_SUCCESS", "t/at=eu/f", "t/at=us/f"]
    );
}

#[test]
fn sync_redoes_what_changed_and_removes_only_what_a_mirror_wrote() {
    let sandbox = Sandbox::new();
    for (id, name) in ["a/p=1/f", "a/p=2/f", "a/p=3/f", "b/f"]
        .into_iter()
        .enumerate()
    {
        sandbox.put(&format!("in/{name}"), legacy_row(id as i32));
    }
    sandbox.run(MIRROR).succeeds();
    std::fs::remove_dir_all(sandbox.path("in/a/p=1")).unwrap();
    sandbox.put("in/a/p=2/f", legacy_row(7));

    let sync = format!("{MIRROR} --sync");
    sandbox
        .run(&format!("{sync} --dry-run"))
        .exits(0, &["would convert 1 file ", "1 to remove"]);
    sandbox
        .run(&sync)
        .exits(0, &["converted 1 file ", "1 removed, 2 already done"]);
    assert_eq!(
        sandbox.run("cat out --format jsonl").sorted_column("id"),
        json!([2, 3, 7])
    );
    assert!(!sandbox.path("out/a/p=1").exists());

    // A repaired file has a stamp of ours too, but may be the only copy of its rows.
    sandbox
        .put("out/b/repaired", legacy_row(8))
        .put("out/a/p=3/f", legacy_row(9));
    sandbox
        .run("convert out/b/repaired --in-place --no-backup --to corrected")
        .succeeds();
    let before = sandbox.tree("out");
    sandbox.put("in/a/p=4/f", legacy_row(4)).run(&sync).exits(
        1,
        &[
            "out/b/repaired",
            "never removed",
            "out/a/p=3/f",
            "converted 1 file ",
        ],
    );
    for name in ["b/repaired", "a/p=3/f"] {
        assert_eq!(sandbox.get(&format!("out/{name}")), before[name]);
    }
}

#[test]
fn sync_keeps_the_mirror_of_a_table_that_it_can_no_longer_read() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/a/f", legacy_row(1))
        .put("in/b/f", legacy_row(2))
        .run(MIRROR)
        .succeeds();
    sandbox
        .put("in/a/_delta_log/0.json", "{}")
        .run(&format!("{MIRROR} --sync"))
        .exits(1, &["Delta", "0 removed"]);
    sandbox
        .run(&format!("{MIRROR} --sync --exclude a"))
        .exits(0, &["0 removed"]);
}

#[test]
fn progress_counts_the_bytes_of_the_input() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/a", legacy_row(1))
        .put("in/b", modern_row(2));
    let (affected, all) = (
        legacy_row(1).len() as u64,
        (legacy_row(1).len() + modern_row(2).len()) as u64,
    );
    let seen = Arc::new(Mutex::new(Vec::new()));
    let calls = seen.clone();
    let options = ConvertOptions::new(WriteOptions::new())
        .with_progress(move |done, total| calls.lock().unwrap().push((done, total)));
    let dataset = Dataset::open([sandbox.path("in")])
        .unwrap()
        .with_threads(std::num::NonZeroUsize::MIN);
    dataset.convert_in_place(None, &options, |_, _| {}).unwrap();

    let mut seen = seen.lock().unwrap();
    seen.dedup();
    assert_eq!(
        *seen,
        [
            (0, all),
            (affected, all),
            (all, all),
            (0, affected),
            (affected, affected)
        ]
    );
}

#[test]
fn sync_leaves_what_was_converted_from_another_input() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/a", legacy_row(1))
        .put("other/b", legacy_row(2))
        .run("convert other out --to corrected")
        .succeeds();
    sandbox
        .run(&format!("{MIRROR} --sync"))
        .exits(1, &["out/b", "never removed"]);
    assert_eq!(names(&sandbox, "out"), ["_SUCCESS", "b"]);
}

#[test]
fn a_table_without_its_data_has_no_marker() {
    let sandbox = Sandbox::new();
    for table in ["a/p=1", "b/p=2"] {
        sandbox
            .put(&format!("in/{table}/f"), legacy_row(1))
            .put(&format!("in/{}/_SUCCESS", &table[..1]), "");
    }
    sandbox.run(&format!("{MIRROR} --exclude p=2")).succeeds();
    assert_eq!(
        names(&sandbox, "out"),
        ["_SUCCESS", "a/_SUCCESS", "a/p=1/f"]
    );
    sandbox
        .put("in/a/_delta_log/0.json", "{}")
        .run(MIRROR)
        .exits(1, &["Delta"]);
    assert_eq!(names(&sandbox, "out"), ["a/p=1/f", "b/_SUCCESS", "b/p=2/f"]);
}
