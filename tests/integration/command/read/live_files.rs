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
        .exits(0, &["warning: t/backup: this subdirectory is no partition"]);
    assert_eq!(
        table_of(&["one/p=1/a", "two/p=1/a"]).run("cat t").stderr,
        ""
    );
}

#[test]
fn impalas_numbers_are_not_padded_and_a_base_covers_earlier_subfolders() {
    let cases: [(&[&str], Value); 4] = [
        (
            &["delta_1_1/a", "delta_2_2/a", "base_3/a", "delta_4_4/a"],
            json!([2, 3]),
        ),
        (&["base_3/a", "base_5/a"], json!([1])),
        (
            &[
                "HIVE_UNION_SUBDIR_1/a",
                "old/a",
                "base_0000003/HIVE_UNION_SUBDIR_1/a",
            ],
            json!([2]),
        ),
        // These are tables.
        (&["base_1/a", "base_2/a", "orders/a"], json!([0, 1, 2])),
    ];
    for (paths, live) in cases {
        assert_eq!(ids(&table_of(paths)), live, "{paths:?}");
    }
}

#[test]
fn a_hidden_folder_among_tables_is_named() {
    let sandbox = table_of(&[
        "_stg_customer/a",
        "orders/a",
        "orders/_old/a",
        "_temporary/0/a",
    ]);
    let audit = sandbox
        .run("inspect t")
        .exits(1, &["t/_stg_customer: this directory holds data"]);
    assert_eq!(audit.stderr.lines().count(), 1);
}

/// One batch of the log of a stream's sink, as Spark writes it.
fn stream_batch(files: &[&str]) -> String {
    let mut lines = vec!["v1".to_owned()];
    for file in files {
        lines.push(
            json!({"path": format!("hdfs://old/t/{file}"), "size": 1, "action": "add"}).to_string(),
        );
    }
    lines.join("\n")
}

#[test]
fn the_log_of_a_stream_decides_its_rows_and_is_never_outdated() {
    let sandbox = table_of(&["p=1%3A/a", "p=2/b", "p=2/c", "p=2/uncommitted"]);
    sandbox
        .put("t/_spark_metadata/8", stream_batch(&["p=2/expired"]))
        .put(
            "t/_spark_metadata/9.compact",
            stream_batch(&["p=1%253A/a", "p=2/b"]),
        )
        .put("t/_spark_metadata/10", stream_batch(&["p=2/c"]))
        .put(
            "t/_spark_metadata/.11.tmp",
            stream_batch(&["p=2/uncommitted"]),
        );
    assert_eq!(ids(&sandbox), json!([0, 1, 2]));
    sandbox.run("inspect t --check").exits(3, &["uncommitted"]);
    sandbox.run("convert t out --to corrected").succeeds();
    assert_eq!(
        Vec::from_iter(sandbox.tree("out").keys()),
        ["_SUCCESS", "p=1%3A/a", "p=2/b", "p=2/c"]
    );

    let before = sandbox.tree("t");
    sandbox
        .run("convert t --in-place --no-backup --to corrected")
        .exits(1, &["Spark stream", "new directory"]);
    assert_eq!(sandbox.tree("t"), before);
    sandbox.put("t/_spark_metadata/12", stream_batch(&[]));
    sandbox.run("cat t").exits(1, &["batch 11 is gone"]);
}

#[test]
fn orc_is_named() {
    let sandbox = table_of(&["a"]);
    sandbox.put("t/b", "ORC, then its stripes");
    sandbox
        .run("inspect t --check")
        .exits(1, &["t/b: this is an ORC file", "same way"]);
}

#[test]
fn of_two_compactions_of_the_same_writes_the_later_counts() {
    let sandbox = table_of(&[
        "delta_0000001_0000002_v0000007/a",
        "delta_0000001_0000002_v0000009/a",
    ]);
    assert_eq!(ids(&sandbox), json!([1]));
}

#[test]
fn a_commit_marker_may_list_only_what_it_adds() {
    let sandbox = table_of(&["a"]);
    sandbox.put("t/_committed_1", r#"{"added": ["a"]}"#);
    assert_eq!(ids(&sandbox), json!([0]));
}
