//! The commands, on folders of files.

use serde_json::json;

use super::*;

#[test]
fn a_folder_reads_as_one_table_with_its_partitions() {
    let sandbox = Sandbox::new();
    let added = store(
        &batch([("id", ints([3])), ("more", ints([9]))]),
        marked(&[]),
    );
    sandbox
        .put("t/_p=a%2Fb/n=1/f", legacy_row(2))
        .put("t/_p=__HIVE_DEFAULT_PARTITION__/n=20/f", legacy_row(1))
        .put("t/_p=c/n=3/f", added);
    sandbox
        .put("t/_SUCCESS", "")
        .put("t/_p=c/.f.crc", "x")
        .put("t/_temporary/0/f", legacy_row(4));
    let expected = json!([
        {"id": 1, "day": "0001-01-01", "more": null, "_p": null, "n": 20},
        {"id": 2, "day": "0001-01-01", "more": null, "_p": "a/b", "n": 1},
        {"id": 3, "day": null, "more": 9, "_p": "c", "n": 3},
    ]);
    assert_eq!(sandbox.run("cat t --format jsonl").json_lines(), expected);
    for (condition, row) in [
        ("n > 5", 0),
        ("NOT _p = 'c'", 1),
        ("day IS NULL", 2),
        ("more = 9 OR (n = 1 AND id = 7)", 2),
    ] {
        assert_eq!(
            sandbox
                .run_with("cat t --format jsonl --where", &[condition])
                .json_lines(),
            json!([expected[row]]),
            "{condition}"
        );
    }
}

#[test]
fn timestamp_storage_may_differ_but_a_conflict_names_both_files() {
    let sandbox = Sandbox::new();
    for name in [
        "spark-2.4.8-millis.parquet",
        "spark-2.4.8-int96.parquet",
        "spark-4.3.0-legacy.avro",
    ] {
        sandbox.put(&format!("t/{name}"), load(name));
    }
    let found = sandbox
        .run("cat t --time-zone PST --format jsonl --columns at --where id=0")
        .json_lines();
    let micros = json!({"at": "1001-01-01T08:55:01.123456Z"});
    let millis = json!({"at": "1001-01-01T08:55:01.123Z"});
    assert_eq!(found, json!([micros, millis, micros]));
    sandbox.put("t/z", store(&batch([("day", ints([1]))]), marked(&[])));
    sandbox
        .run("cat t")
        .exits(1, &["t/z", "t/spark-2.4.8-int96.parquet", "\"day\""]);
}

#[test]
fn a_table_with_a_log_is_refused() {
    let logs = [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/a", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "stream"),
    ];
    for (log, kind) in logs {
        let sandbox = Sandbox::new();
        sandbox
            .put("t/p=1/f", legacy_row(1))
            .put(&format!("t/{log}"), "{}");
        for line in ["cat t", "inspect t/p=1", "convert t out --to corrected"] {
            sandbox.run(line).exits(1, &[kind, "which files are live"]);
        }
    }
}

#[test]
fn convert_mirrors_the_data_files_and_goes_on_past_bad_ones() {
    let sandbox = Sandbox::new();
    let no_rows = store(&batch([("id", ints([]))]), legacy_in("UTC"));
    let ambiguous = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    sandbox
        .put("in/p=1/good", legacy_row(1))
        .put("in/p=1/.good.crc", "x")
        .put("in/_metadata", "x")
        .put("in/p=2/no-rows", no_rows);
    sandbox
        .put("in/p=2/empty", "")
        .put("in/p=2/cut", &legacy_row(2)[..100])
        .put("in/p=2/ambiguous", ambiguous);
    let before = sandbox.tree("in");

    sandbox
        .run("convert in out --to corrected --dry-run")
        .exits(1, &["would convert 3 files"]);
    assert!(!sandbox.path("out").exists());
    sandbox.run("convert in out --to corrected").exits(
        1,
        &[
            "warning: in/p=2/empty",
            "in/p=2/cut",
            "in/p=2/ambiguous",
            "2 failed",
        ],
    );
    assert_eq!(
        Vec::from_iter(sandbox.tree("out").into_keys()),
        ["p=1/good", "p=2/no-rows"]
    );
    assert_eq!(sandbox.tree("in"), before);

    for bad in ["empty", "cut", "ambiguous"] {
        std::fs::remove_file(sandbox.path("in/p=2").join(bad)).unwrap();
    }
    sandbox
        .run("convert in out --to corrected")
        .exits(0, &["converted 0 files", "2 already done"]);
    assert_eq!(
        Vec::from_iter(sandbox.tree("out").into_keys()),
        ["_SUCCESS", "p=1/good", "p=2/no-rows"]
    );
    assert_eq!(
        values(&read_plain(&sandbox.get("out/p=1/good"))["day"]),
        [i64::from(PROLEPTIC_DAY)]
    );
}

#[test]
fn other_options_a_changed_input_or_a_stray_file_are_never_taken_for_done() {
    let sandbox = Sandbox::new();
    sandbox
        .put("in/f", legacy_row(1))
        .run("convert in out --to corrected")
        .succeeds();
    sandbox
        .run("convert in out --to legacy --time-zone UTC")
        .exits(1, &["--overwrite"]);
    sandbox
        .put("in/f", legacy_row(2))
        .run("convert in out --to corrected")
        .exits(1, &["--overwrite"]);
    assert!(!sandbox.path("out/_SUCCESS").exists());
    sandbox
        .run("convert in out --to corrected --overwrite")
        .succeeds();
    assert_eq!(values(&read(&sandbox.get("out/f"))["id"]), [2]);
    sandbox
        .put("out/stray", legacy_row(3))
        .run("convert in out --to corrected")
        .exits(1, &["out/stray", "extra rows"]);
    for output in ["in", "in/sub", "in/../in/new", "."] {
        sandbox
            .run_with("convert --to corrected --overwrite in", &[output])
            .exits(1, &["choose another place"]);
    }
}

#[test]
fn verify_finds_a_changed_value() {
    // Easy to find among the bytes of the file.
    const ID: i32 = 0x1234_5678;

    let sandbox = Sandbox::new();
    sandbox
        .put("in/f", legacy_row(ID))
        .run("convert in out --to corrected")
        .succeeds();
    let mut output = sandbox.get("out/f").to_vec();
    let value = position_of(&ID.to_le_bytes(), &output);
    output[value] ^= 1;
    sandbox
        .put("out/f", output)
        .run("convert in out --to corrected --verify")
        .exits(1, &["\"id\"", "differs"]);
}

#[test]
fn names_that_would_hide_values_are_conflicts() {
    let with = |names: [&str; 2]| store(&batch(names.map(|name| (name, ints([1])))), marked(&[]));
    let cases = [
        (
            ["t/a", "t/p=5/b"],
            [["id", "p"], ["id", "x"]],
            "is a partition of t/p=5/b",
        ),
        (
            ["t/a", "t/p=5/b"],
            [["id", "P"], ["id", "x"]],
            "is a partition of t/p=5/b",
        ),
        (
            ["t/p=1/a", "t/p=2/b"],
            [["x", "x"], ["x", "x"]],
            "several fields have this name",
        ),
    ];
    for ([first, second], [firsts, seconds], cause) in cases {
        Sandbox::new()
            .put(first, with(firsts))
            .put(second, with(seconds))
            .run("cat t")
            .exits(1, &[cause]);
    }
    let sandbox = Sandbox::new();
    let twice = store(&batch([("x", ints([1])), ("x", ints([2]))]), marked(&[]));
    assert_mentions(
        sandbox.put("twice", twice).run("cat twice").succeeds(),
        &["| 1 | 2 |"],
    );
    let rows = sandbox
        .put("t/a", with(["x", "X"]))
        .put("t/b", with(["X", "y"]))
        .run("cat t --format jsonl")
        .json_lines();
    assert_eq!(
        rows,
        json!([{"x": 1, "X": 1, "y": null}, {"x": null, "X": 1, "y": 1}])
    );
}

#[test]
fn another_tables_folder_is_left_untouched() {
    let sandbox = Sandbox::new();
    let before = sandbox
        .put("in/f", legacy_row(1))
        .put("other/g", legacy_row(2))
        .put("other/_SUCCESS", "")
        .tree("other");
    sandbox
        .run("convert in other --to corrected")
        .exits(1, &["other/g"]);
    assert_eq!(sandbox.tree("other"), before);
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_an_error_only_if_it_would_be_data() {
    let sandbox = Sandbox::new();
    sandbox.put("t/f", legacy_row(1));
    for (link, status) in [("t/.hidden", 0), ("t/g", 1)] {
        std::os::unix::fs::symlink("nowhere", sandbox.path(link)).unwrap();
        sandbox.run("cat t").exits(status, &[]);
    }
}

#[test]
fn a_glob_takes_live_files_and_does_not_look_into_other_folders() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/a/y=2018/x.parquet", legacy_row(1))
        .put("w/a/y=2019/deeper/x.parquet", legacy_row(2))
        .put("w/a/y=2019/_temporary/x.parquet", legacy_row(3))
        .put("w/b/y=2019/x.parquet", legacy_row(4))
        .put("w/other/.hoodie/commit", "not looked at")
        .put("w/other/x.parquet", legacy_row(5));
    let ids = |glob| {
        sandbox
            .run_with("cat --columns id,y --format csv", &[glob])
            .succeeds()
    };
    assert_eq!(ids("w/[ab]/*/*.parquet"), "id,y\n1,2018\n4,2019\n");
    assert_eq!(ids("w/a/**/x.parquet"), "id,y\n1,2018\n2,2019\n");
    assert_eq!(ids("w/{a,c}/y=2019"), "id,y\n2,2019\n");
    assert_eq!(ids("?/b"), "id,y\n4,2019\n");
    sandbox.run("cat w/*/x.parquet").exits(1, &["Hudi"]);
    sandbox
        .run("convert w/[ab] --in-place --no-backup --to corrected")
        .exits(1, &["only to read", "--include"]);
}

#[test]
fn named_files_keep_their_partitions_below_a_base_path() {
    let sandbox = Sandbox::new();
    sandbox.put("t/at=2020-01-01 00%3A00%3A00/a", legacy_row(1));
    let flags = "cat --base-path t --file-column f --partition-type at=timestamp_ltz --time-zone PST --columns at,f --format jsonl";
    let rows = sandbox
        .run_with(flags, &["t/at=2020-01-01 00%3A00%3A00/a"])
        .json_lines();
    assert_eq!(rows[0]["at"], "2020-01-01T08:00:00Z");
    assert!(
        rows[0]["f"]
            .as_str()
            .unwrap()
            .ends_with("/t/at=2020-01-01 00%3A00%3A00/a")
    );
}
