//! A backup that is not what it should be stops a repair or a restore before anything is lost.

use std::fs;

use serde_json::json;

use super::*;

const REPAIR: &str = "convert t --in-place --backup saved --to corrected";
const RESTORE: &str = "restore t --backup saved";
const JOURNAL: &str = "saved/_parquet_rebase_journal";

fn table() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put("t/p=1/a", legacy_row(1));
    sandbox
}

#[track_caller]
fn assert_changes_nothing(sandbox: &Sandbox, line: &str, status: i32, words: &str) {
    let before = sandbox.tree("t");
    sandbox.run(line).exits(status, &[words]);
    assert_eq!(sandbox.tree("t"), before);
}

#[cfg(unix)]
#[test]
fn a_backup_may_not_lead_back_into_the_table() {
    let sandbox = table();
    fs::create_dir(sandbox.path("saved")).unwrap();
    std::os::unix::fs::symlink("../t/p=1", sandbox.path("saved/p=1")).unwrap();
    assert_changes_nothing(&sandbox, REPAIR, 1, "overlaps the data");
}

#[test]
fn a_dry_run_finds_a_name_that_is_taken_in_the_backup() {
    let sandbox = table();
    sandbox.put("saved/p=1/a", legacy_row(2));
    assert_changes_nothing(
        &sandbox,
        &format!("{REPAIR} --dry-run"),
        1,
        "another file of this name",
    );
}

#[test]
fn a_journal_of_a_later_version_gets_no_entry() {
    let sandbox = table();
    sandbox.put(&format!("{JOURNAL}/backup.json"), r#"{"version": 3}"#);
    assert_changes_nothing(&sandbox, REPAIR, 1, "use a later release");
}

#[test]
fn an_entry_counts_only_if_all_of_it_fits() {
    for (field, other) in [
        ("/replacement/crc32", json!(1)),
        ("/replacement/size", json!(1)),
    ] {
        let sandbox = table();
        sandbox.run(REPAIR).succeeds();
        let journal = sandbox.tree(JOURNAL);
        let (name, text) = journal
            .iter()
            .find(|(name, _)| name.starts_with("file-"))
            .unwrap();
        let mut entry: Value = serde_json::from_slice(text).unwrap();
        *entry.pointer_mut(field).unwrap() = other;
        sandbox.put(&format!("{JOURNAL}/{name}"), entry.to_string());
        assert_changes_nothing(
            &sandbox,
            RESTORE,
            3,
            "no longer the file that the repair left",
        );
    }
}

#[test]
fn the_journal_of_each_table_counts_in_a_folder_of_backups() {
    let sandbox = Sandbox::new();
    sandbox.put("t/one/a", legacy_row(1));
    sandbox
        .run("convert t/one --in-place --backup saved/one --to corrected")
        .succeeds();
    sandbox.put("saved/one/a", legacy_row(2));
    assert_changes_nothing(
        &sandbox,
        RESTORE,
        1,
        "not the original that the repair saved",
    );
}

#[test]
fn a_restore_with_its_two_folders_swapped_is_refused() {
    let sandbox = table();
    sandbox.run(REPAIR).succeeds();
    assert_changes_nothing(
        &sandbox,
        "restore saved --backup t",
        1,
        "this is the backup of a repair",
    );
}

#[cfg(unix)]
#[test]
fn a_restore_or_a_repair_is_refused_while_another_run_has_the_table() {
    let sandbox = table();
    sandbox.run(REPAIR).succeeds();
    // A run on the table itself, on one of its partitions, and on the directory above it.
    for (locked, is_shared) in [("t", false), ("t", true), ("", false)] {
        let directory = fs::File::open(sandbox.path(locked)).unwrap();
        if is_shared {
            directory.lock_shared()
        } else {
            directory.lock()
        }
        .unwrap();
        for line in [RESTORE, REPAIR] {
            assert_changes_nothing(&sandbox, line, 1, "another conversion");
        }
    }
}

#[cfg(unix)]
#[test]
fn runs_on_a_warehouse_and_on_its_table_keep_each_other_out_but_two_tables_do_not() {
    use parquet_rebase::dataset::{ConvertOptions, Dataset};

    let sandbox = Sandbox::new();
    sandbox
        .put("w/a/f", legacy_row(1))
        .put("w/b/f", legacy_row(2));
    let plan = |path| {
        Dataset::open([sandbox.path(path)])
            .unwrap()
            .plan_convert_in_place(None, &ConvertOptions::default(), |_, _| {})
    };
    for (first, second, is_refused) in [
        ("w", "w/a", true),
        ("w/a", "w", true),
        ("w/a", "w/b", false),
    ] {
        let _running = plan(first).unwrap();
        assert_eq!(plan(second).is_err(), is_refused, "{first}, {second}");
    }
}

#[test]
fn an_original_that_is_gone_emptied_or_damaged_is_named_and_never_restored() {
    let mut damaged = legacy_row(1).to_vec();
    damaged[10] ^= 1;
    for (contents, words) in [
        (None, "gone or empty"),
        (Some(Vec::new()), "gone or empty"),
        (Some(damaged), "not the original"),
    ] {
        let sandbox = table();
        sandbox.run(REPAIR).succeeds();
        fs::remove_file(sandbox.path("saved/p=1/a")).unwrap();
        if let Some(contents) = contents {
            sandbox.put("saved/p=1/a", contents);
        }
        for line in ["verify saved t", RESTORE] {
            sandbox.run(line).exits(1, &["p=1/a"]);
            assert_changes_nothing(&sandbox, line, 1, words);
        }
    }
}

#[test]
fn a_warehouses_backup_that_was_renamed_takes_one_more_of_its_tables() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/a/f", legacy_row(1))
        .put("w/b/f", legacy_row(2));
    sandbox
        .run("convert w --exclude b --in-place --backup old --to corrected")
        .succeeds();
    fs::rename(sandbox.path("old"), sandbox.path("saved")).unwrap();
    sandbox
        .run("convert w/b --in-place --backup saved --to corrected")
        .succeeds();
    sandbox
        .run("restore w/b --backup saved")
        .exits(0, &["restored 1 file"]);
    assert_eq!(sandbox.get("w/b/f"), legacy_row(2));
}

#[test]
fn a_mirror_inside_another_repairs_backup_is_verified_as_a_mirror() {
    let sandbox = table();
    sandbox
        .put("f", legacy_row(2))
        .put("list", r#"{"name": "n", "location": "t"}"#);
    sandbox
        .run("convert f --in-place --backup out --to corrected")
        .succeeds();
    sandbox
        .run("convert --tables list out/m --to corrected")
        .succeeds();
    fs::remove_file(sandbox.path("out/m/n/p=1/a")).unwrap();
    sandbox
        .run("verify --tables list out/m")
        .exits(3, &["1 different"]);
}

#[test]
fn a_table_is_found_by_its_location_whatever_the_list_now_calls_it() {
    let sandbox = table();
    let before = sandbox.tree("t");
    sandbox.put("list", r#"{"name": "old", "location": "t"}"#);
    sandbox
        .run("convert --tables list --in-place --backup saved --to corrected")
        .succeeds();
    sandbox.put("list", r#"{"name": "new", "location": "t"}"#);
    for line in ["verify --tables list saved", "verify saved t"] {
        sandbox.run(line).exits(0, &["1 file with 1 row the same"]);
    }
    let restored = sandbox
        .run("restore --tables list --backup saved")
        .succeeds();
    assert_eq!(
        (restored.as_str(), sandbox.tree("t")),
        ("REFRESH TABLE `new`;\n", before)
    );
}

#[test]
fn verify_takes_its_options_from_the_journal_and_tells_a_file_that_is_still_its_original() {
    let sandbox = Sandbox::new();
    sandbox.put("t/a", load("spark-2.4.8-int96.parquet"));
    sandbox
        .run(&format!("{REPAIR} --time-zone {LOS_ANGELES}"))
        .succeeds();
    sandbox
        .run("verify saved t")
        .exits(0, &["1 file with 12 rows the same"]);
    sandbox.run(RESTORE).succeeds();
    assert_mentions(
        sandbox.run("verify saved t").exits(3, &[]).stdout,
        &["t/a: this file is still its original"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_refresh_statement_that_cannot_be_printed_is_an_error() {
    let sandbox = table();
    sandbox.put("list", r#"{"name": "n", "location": "t"}"#);
    let mut command = sandbox.command(BINARY);
    command.args("convert --tables list --in-place --backup saved --to corrected".split(' '));
    Ran::of(command.stdout(fs::File::create("/dev/full").unwrap()))
        .exits(1, &["REFRESH TABLE statements could not be written"]);
}

#[test]
fn a_cancelled_restore_replaces_nothing() {
    use parquet_rebase::dataset::{ConvertOptions, Dataset};

    let sandbox = table();
    sandbox.run(REPAIR).succeeds();
    let repaired = sandbox.tree("t");
    let cancelled = ConvertOptions::default().with_cancel_flag(std::sync::Arc::new(true.into()));
    let dataset = Dataset::open([sandbox.path("t")]).unwrap();
    let error = dataset
        .restore(Some(&sandbox.path("saved")), &cancelled, |_, _| {})
        .unwrap_err();
    assert_eq!(
        (error.kind(), sandbox.tree("t")),
        (parquet_rebase::ErrorKind::Cancelled, repaired)
    );
}

#[test]
fn a_summary_comes_back_only_with_all_its_files_and_a_newer_one_goes() {
    for rival in [None, Some(modern_row(3))] {
        let sandbox = table();
        sandbox
            .put("t/p=2/a", legacy_row(2))
            .put("t/_metadata", "of the originals");
        sandbox.run(REPAIR).succeeds();
        sandbox.put("t/_metadata", "of the repaired files");
        fs::remove_file(sandbox.path("t/p=2/a")).unwrap();
        if let Some(rows) = rival {
            sandbox.put("t/p=2/a", rows);
        }
        sandbox
            .run(RESTORE)
            .exits(3, &["this summary stays in the backup"]);
        assert!(!sandbox.path("t/_metadata").exists());
    }
}

#[test]
fn a_dry_run_gives_no_summary_back() {
    let sandbox = table();
    sandbox.put("t/_metadata", "summary").run(REPAIR).succeeds();
    sandbox.put("t/p=1/a", legacy_row(1));
    assert_changes_nothing(
        &sandbox,
        &format!("{RESTORE} --dry-run"),
        0,
        "1 already done",
    );
}

#[test]
fn a_list_is_restored_only_from_its_own_backup() {
    let sandbox = table();
    sandbox
        .put("list", r#"{"name": "n", "location": "t"}"#)
        .put("other/n/p=1/a", legacy_row(1));
    sandbox
        .run("convert --tables list --in-place --backup saved --to corrected")
        .succeeds();
    for (flags, words) in [
        ("", "only a Delta table keeps its own originals"),
        (" --backup other", "no original here"),
        (" --backup typo", "No such file"),
    ] {
        assert_changes_nothing(&sandbox, &format!("restore --tables list{flags}"), 1, words);
    }
}

#[test]
fn a_backup_in_a_list_fails_and_the_other_tables_go_on() {
    let sandbox = table();
    sandbox.put("u/a", legacy_row(2)).run(REPAIR).succeeds();
    let list = [
        json!({"name": "first", "location": "saved"}),
        json!({"name": "second", "location": "u"}),
    ];
    sandbox.put("list", format!("{}\n{}", list[0], list[1]));
    sandbox
        .run("convert --tables list --in-place --no-backup --to corrected")
        .exits(1, &["this is the backup of a repair", "converted 1 file"]);
    assert_eq!(sandbox.get("saved/p=1/a"), legacy_row(1));
}

#[test]
fn a_checksum_that_cannot_be_removed_keeps_its_file() {
    let sandbox = table();
    sandbox.put("t/p=1/.a.crc/x", "");
    assert_changes_nothing(&sandbox, REPAIR, 1, ".a.crc");
}

#[test]
fn the_backup_of_a_list_is_verified_in_the_given_zone() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/a", load("spark-2.4.8-int96.parquet"))
        .put("list", r#"{"name": "n", "location": "t"}"#);
    for line in [
        "convert --in-place --backup saved --to corrected",
        "verify saved",
    ] {
        sandbox
            .run(&format!("{line} --tables list --time-zone {LOS_ANGELES}"))
            .exits(0, &["1 file with 12 rows"]);
    }
}

#[test]
fn a_checksum_with_the_longest_name_is_removed() {
    let sandbox = Sandbox::new();
    let name = "n".repeat(250);
    sandbox
        .put(&format!("t/{name}"), legacy_row(1))
        .put(&format!("t/.{name}.crc"), "sum");
    sandbox.run(REPAIR).succeeds();
    assert_eq!(Vec::from_iter(sandbox.tree("t").into_keys()), [name]);
}

#[test]
fn a_summary_that_cannot_be_saved_keeps_its_files() {
    let sandbox = table();
    sandbox
        .put("t/_metadata", "ours")
        .put("saved/_metadata", "another");
    assert_changes_nothing(&sandbox, REPAIR, 1, "another file of this name");
}
