//! `restore`, and the journal that it goes by.

use std::fs;

use super::*;

const REPAIR: &str = "convert t --in-place --backup saved --to corrected";
const RESTORE: &str = "restore t --backup saved";
const JOURNAL: &str = "saved/_parquet_rebase_journal";

fn table() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/p=1/a", legacy_row(1))
        .put("t/p=2/a", legacy_row(2))
        .put("t/p=2/b", modern_row(3))
        .put("t/_metadata", "summary");
    sandbox
}

fn copy_tree(sandbox: &Sandbox, from: &str, to: &str) {
    for (name, contents) in sandbox.tree(from) {
        sandbox.put(&format!("{to}/{name}"), contents);
    }
}

#[test]
fn the_originals_come_back_with_their_times_and_summaries() {
    for has_journal in [true, false] {
        let sandbox = table();
        let time_of = || {
            fs::metadata(sandbox.path("t/p=1/a"))
                .unwrap()
                .modified()
                .unwrap()
        };
        let (before, time) = (sandbox.tree("t"), time_of());
        sandbox.run(REPAIR).succeeds();
        if !has_journal {
            fs::remove_dir_all(sandbox.path(JOURNAL)).unwrap();
        }
        let (repaired, backup) = (sandbox.tree("t"), sandbox.tree("saved"));
        sandbox
            .run(&format!("{RESTORE} --dry-run"))
            .exits(0, &["would restore t/p=1/a", "would restore 2 files"]);
        assert_eq!(sandbox.tree("t"), repaired);

        sandbox.run(RESTORE).exits(0, &["restored 2 files"]);
        sandbox
            .run(RESTORE)
            .exits(0, &["restored 0 files; 2 already done"]);
        assert_eq!(
            (sandbox.tree("t"), time_of(), sandbox.tree("saved")),
            (before, time, backup)
        );
    }
}

#[test]
fn what_has_changed_since_the_repair_stays() {
    for has_journal in [true, false] {
        let sandbox = table();
        sandbox
            .put("t/p=3/a", legacy_row(4))
            .put("t/p=4/a", legacy_row(5));
        sandbox.run(REPAIR).succeeds();
        if !has_journal {
            fs::remove_dir_all(sandbox.path(JOURNAL)).unwrap();
        }
        fs::remove_file(sandbox.path("t/p=1/a")).unwrap();
        // The repair wrote this one too, but of other rows.
        sandbox
            .put("t/p=2/a", sandbox.get("t/p=3/a"))
            .put("t/p=4/a", modern_row(6));
        let mut expected = sandbox.tree("t");
        expected.insert("p=3/a".to_owned(), legacy_row(4).into());

        sandbox.run(RESTORE).exits(
            3,
            &[
                "t/p=1/a",
                "t/p=2/a",
                "t/p=4/a",
                "_metadata",
                "restored 1 file;",
                "3 kept",
            ],
        );
        assert_eq!(sandbox.tree("t"), expected);
    }
}

#[test]
fn a_damaged_original_never_replaces_a_good_file() {
    let sandbox = table();
    sandbox.run(REPAIR).succeeds();
    let repaired = sandbox.get("t/p=1/a");
    sandbox.put("saved/p=1/a", legacy_row(9));
    sandbox
        .run(RESTORE)
        .exits(1, &["saved/p=1/a", "not the original"]);
    assert_eq!(sandbox.get("t/p=1/a"), repaired);
}

#[test]
fn a_part_of_a_table_gives_back_the_summary_above_it_once_all_is_back() {
    let sandbox = table();
    let before = sandbox.tree("t");
    sandbox
        .run("convert t/p=1 --in-place --backup first --to corrected")
        .succeeds();
    sandbox
        .run("convert t/p=2/a --in-place --backup second --to corrected")
        .succeeds();
    sandbox
        .run("restore t/p=1 --backup first")
        .exits(0, &["_metadata", "stays in the backup"]);
    sandbox
        .run("restore t/p=2/a --backup second")
        .exits(0, &["restored 1 file;"]);
    sandbox.run("restore t/p=1 --backup first").succeeds();
    assert_eq!(sandbox.tree("t"), before);
}

#[test]
fn one_table_is_restored_from_the_backup_of_all_and_all_from_those_of_each() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/a/f", legacy_row(1))
        .put("w/b/f", legacy_row(2));
    let before = sandbox.tree("w");
    sandbox
        .run("convert w --in-place --backup all --to corrected")
        .succeeds();
    sandbox
        .run("restore w/a --backup all")
        .exits(0, &["restored 1 file;"]);
    sandbox
        .run("restore w/b --backup all/b")
        .exits(0, &["restored 1 file;"]);

    sandbox
        .run("convert w/a --in-place --backup each/a --to corrected")
        .succeeds();
    sandbox
        .run("convert w/b --in-place --backup each/b --to corrected")
        .succeeds();
    sandbox.run("verify each w").exits(0, &["2 files"]);
    sandbox
        .run("restore w --backup each")
        .exits(0, &["restored 2 files"]);
    assert_eq!(sandbox.tree("w"), before);
    sandbox.run("restore w").exits(1, &["--backup"]);
    sandbox
        .run("restore w --backup nowhere")
        .exits(1, &["nowhere"]);
}

#[test]
fn a_backup_is_no_table_even_where_it_has_been_moved() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/t/a", legacy_row(1))
        .put("w/u/a", legacy_row(2));
    sandbox
        .run("convert w/t --in-place --backup w/saved --to corrected")
        .succeeds();
    for backup in ["w/saved", "w/moved"] {
        fs::rename(sandbox.path("w/saved"), sandbox.path(backup)).unwrap();
        sandbox
            .run("convert w --in-place --no-backup --to corrected")
            .exits(0, &[backup, "is the backup"]);
        assert_eq!(
            sandbox.run("cat w --format jsonl").sorted_column("id"),
            serde_json::json!([1, 2])
        );
        for path in [backup, &format!("{backup}/a")] {
            sandbox
                .run(&format!(
                    "convert {path} --in-place --no-backup --to corrected"
                ))
                .exits(1, &["never changed"]);
        }
        assert_eq!(sandbox.get(&format!("{backup}/a")), legacy_row(1));
    }
}

#[test]
fn a_table_that_a_backup_was_copied_into_is_still_a_table() {
    let sandbox = table();
    sandbox.run(REPAIR).succeeds();
    copy_tree(&sandbox, "saved", "t");
    copy_tree(&sandbox, "t", "w/moved");
    sandbox.put("w/other/a", modern_row(4));
    sandbox
        .run("convert t --in-place --backup again --to corrected")
        .exits(0, &["converted 2 files"]);
    sandbox
        .run("convert w --in-place --no-backup --to corrected")
        .exits(0, &["converted 2 files"]);
}

#[test]
fn the_journal_is_as_documented_and_a_later_version_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", legacy_row(1));
    sandbox.run(REPAIR).succeeds();
    let digest = |name| serde_json::json!({"size": sandbox.get(name).len(), "crc32": crc32fast::hash(&sandbox.get(name))});
    // e8b7be43 is the CRC-32 of "a".
    let name = format!(
        "{JOURNAL}/file-e8b7be43e8b7be43-{:08x}.json",
        crc32fast::hash(&sandbox.get("t/a"))
    );
    let entry: Value = serde_json::from_slice(&sandbox.get(&name)).unwrap();
    assert_eq!(
        [
            &entry["version"],
            &entry["path"],
            &entry["original"],
            &entry["replacement"]
        ],
        [&2.into(), &"a".into(), &digest("saved/a"), &digest("t/a")]
    );

    sandbox.put(&format!("{JOURNAL}/backup.json"), r#"{"version": 3}"#);
    sandbox
        .run(RESTORE)
        .exits(1, &["version 3", "later release"]);
}
