//! Which files of a folder hold the table's rows.

use serde_json::json;

use super::*;

/// A table with one file at each of `paths`, whose id is its position.
fn table_of(paths: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (id, path) in (0..).zip(paths) {
        sandbox.put(&format!("t/{path}"), legacy_row(id));
    }
    sandbox
}

fn ids(sandbox: &Sandbox) -> Value {
    sandbox.select("id", "true", "")
}

#[test]
fn half_copied_and_empty_files_are_skipped() {
    let sandbox = table_of(&["a", "b._COPYING_"]);
    sandbox.put("t/c", "").put("t/d", "");
    assert_eq!(ids(&sandbox), json!([0]));
    sandbox
        .run("cat t")
        .exits(0, &["warning: t/c: this file is empty", "1 more"]);
    sandbox.run("cat t/c").exits(1, &["t/c: the file is empty"]);
}

#[test]
fn databricks_markers_say_which_files_are_committed() {
    let sandbox = table_of(&[
        "part-0-tid-1-a",
        "part-1-tid-1-retried",
        "part-0-tid-2-a",
        "part-0-tid-3-a",
        "part-0-tid-9-a",
    ]);
    sandbox.put("t/_started_1", "").put(
        "t/_committed_1",
        r#"{"added": ["part-0-tid-1-a"], "removed": []}"#,
    );
    sandbox.put("t/_started_2", "").put("t/_started_3", "");
    assert_eq!(ids(&sandbox), json!([0, 4]));

    sandbox.put(
        "t/_committed_2",
        r#"{"added": ["part-0-tid-2-a"], "removed": ["part-0-tid-1-a", "part-0-tid-9-a"]}"#,
    );
    assert_eq!(ids(&sandbox), json!([2]));
    sandbox
        .run("cat t")
        .exits(0, &["warning", "never committed"]);

    sandbox
        .put("t/_committed_3", r#"{"added": ["#)
        .run("cat t")
        .exits(1, &["t/_committed_3", "which files are live"]);
}

#[test]
fn hives_bases_and_compactions_supersede_earlier_folders() {
    let deltas = [
        "000000_0",
        "delta_0000001_0000001_0000/a",
        "delta_0000001_0000001_0001/a",
        "delta_0000002_0000002_0000/a",
    ];
    let sandbox = table_of(&deltas);
    assert_eq!(ids(&sandbox), json!([0, 1, 2, 3]));
    assert_eq!(sandbox.run("cat t").stderr, "");

    sandbox.put("t/delta_0000001_0000002_v0000007/a", legacy_row(4));
    assert_eq!(ids(&sandbox), json!([0, 4]));
    sandbox
        .put("t/base_0000002/a", legacy_row(5))
        .put("t/delta_0000003_0000003_0000/a", legacy_row(6));
    assert_eq!(ids(&sandbox), json!([5, 6]));

    sandbox
        .put("t/delete_delta_0000004_0000004_0000/a", legacy_row(7))
        .run("cat t")
        .exits(1, &["has deleted"]);
    assert_eq!(
        ids(&table_of(&["base_2019/a", "base_2020/a"])),
        json!([0, 1])
    );
}

#[test]
fn a_subfolder_that_spark_would_ignore_is_read_with_a_warning() {
    let sandbox = table_of(&["a", "backup/a"]);
    assert_eq!(ids(&sandbox), json!([0, 1]));
    sandbox
        .run("cat t")
        .exits(0, &["warning: t/backup: this subfolder is no partition"]);
    assert_eq!(
        table_of(&["one/p=1/a", "two/p=1/a"]).run("cat t").stderr,
        ""
    );
}
