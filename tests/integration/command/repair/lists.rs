//! `--tables`, in place of a path.

use serde_json::json;

use super::*;

const REPAIR: &str = "convert --tables list --in-place --backup saved --to corrected";
const MIRROR: &str = "convert --tables list out --to corrected";
const HIVES_AVRO: &str = "org.apache.hadoop.hive.serde2.avro.AvroSerDe";

fn put_list(sandbox: &Sandbox, tables: &[Value]) {
    let lines: Vec<String> = tables.iter().map(Value::to_string).collect();
    sandbox.put(
        "list",
        format!("\u{feff}\r\n{}\r\n\r\n", lines.join("\r\n")),
    );
}

fn customers() -> Value {
    json!({"name": "crm.customers", "location": "wh/c", "owner": "sales", "partitions": [
    {"values": {"y": "2018"}, "location": "archive/c18"},
    {"values": {"y": 2019}, "location": "wh/c/y=2019/"},
    {"values": {"y": null}},
    {"values": {"y": "a/b"}, "location": "wh/c/odd"},
    ]})
}

fn with_missing_partitions() -> Value {
    let mut table = customers();
    let missing = [
        json!({"values": {"y": "2021"}, "location": "gone"}),
        json!({"values": {"y": "2022"}}),
    ];
    table["partitions"].as_array_mut().unwrap().extend(missing);
    table
}

#[test]
fn a_missing_location_fails_the_run_unless_it_is_excluded() {
    let sandbox = warehouse();
    put_list(&sandbox, &[with_missing_partitions()]);
    let said = [
        "gone: this location of crm.customers is missing",
        "wh/c/y=2022: this location",
    ];
    for line in [
        REPAIR,
        "inspect --tables list --check",
        "verify --tables list saved",
    ] {
        sandbox.run(line).exits(1, &said);
        sandbox.run(&format!("{line} --exclude y=202?")).succeeds();
    }
}

const LISTED: [&str; 4] = [
    "archive/c18/a",
    "wh/c/y=2019/a",
    "wh/c/y=__HIVE_DEFAULT_PARTITION__/a",
    "wh/c/odd/a",
];
const IN_COPIES: [&str; 4] = [
    "y=2018/a",
    "y=2019/a",
    "y=__HIVE_DEFAULT_PARTITION__/a",
    "y=a%2Fb/a",
];

/// The folder `y=2018` is what the partition left behind when it moved.
fn warehouse() -> Sandbox {
    let sandbox = Sandbox::new();
    for (id, path) in (1..).zip(LISTED) {
        sandbox.put(path, legacy_row(id));
    }
    sandbox
        .put("wh/c/y=2018/a", legacy_row(9))
        .put("wh/c/_SUCCESS", "");
    put_list(&sandbox, &[customers()]);
    sandbox
}

fn data_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let mut names: Vec<String> = sandbox.tree(folder).into_keys().collect();
    names.retain(|name| !name.contains("_parquet_rebase_journal"));
    names
}

#[test]
fn exactly_the_listed_locations_are_repaired_verified_and_restored() {
    let sandbox = warehouse();
    let before = (sandbox.tree("wh"), sandbox.tree("archive"));
    let said = ["wh/c/y=2018: this is not listed"];
    let inspected = sandbox.run("inspect --tables list --check").exits(3, &said);
    assert_mentions(
        inspected.stdout,
        &[
            "crm.customers  repairable     4        4",
            "convert --tables list --in-place --backup DIR",
        ],
    );
    let reports = sandbox.run("inspect --tables list --json").json_lines();
    let outside = reports
        .as_array()
        .unwrap()
        .iter()
        .find(|report| report["path"] == LISTED[0])
        .unwrap();
    assert_eq!(
        (&outside["table"], &outside["partition"]),
        (&json!("crm.customers"), &json!({"y": "2018"}))
    );

    assert_eq!(
        sandbox
            .run(&format!("{REPAIR} --dry-run"))
            .exits(0, &["would convert 4 files"])
            .stdout,
        ""
    );
    assert!(!sandbox.path("saved").exists());
    let repaired = sandbox.run(REPAIR).exits(0, &["converted 4 files"]);
    assert_eq!(repaired.stdout, "REFRESH TABLE `crm`.`customers`;\n");
    assert_eq!(sandbox.get("wh/c/y=2018/a"), legacy_row(9));
    assert_eq!(data_in(&sandbox, "saved/crm.customers"), IN_COPIES);
    sandbox.run("inspect --tables list --check").succeeds();
    assert_eq!(
        sandbox.run(REPAIR).exits(0, &["4 already done"]).stdout,
        repaired.stdout
    );

    sandbox
        .run("verify saved --tables list")
        .exits(0, &["4 files with 4 rows the same"]);
    let repaired_file = sandbox.get(LISTED[0]);
    sandbox.put(LISTED[0], modern_row(1));
    sandbox
        .run("verify saved --tables list")
        .exits(3, &["1 different"]);
    sandbox.put(LISTED[0], repaired_file);

    let restored = sandbox
        .run("restore --tables list --backup saved")
        .exits(0, &["restored 4 files"]);
    assert_eq!(restored.stdout, repaired.stdout);
    assert_eq!((sandbox.tree("wh"), sandbox.tree("archive")), before);
}

#[test]
fn a_mirror_has_all_partitions_and_its_marker_only_when_all_are_done() {
    let sandbox = warehouse();
    put_list(&sandbox, &[with_missing_partitions()]);
    sandbox
        .run(MIRROR)
        .exits(1, &["gets no _SUCCESS, as a listed partition is missing"]);
    assert_eq!(data_in(&sandbox, "out/crm.customers"), IN_COPIES);

    let mut table = customers();
    put_list(&sandbox, &[table.clone()]);
    sandbox.put("archive/c18/b", "no Parquet");
    sandbox.run(MIRROR).exits(1, &["archive/c18/b"]);
    assert_eq!(data_in(&sandbox, "out/crm.customers"), IN_COPIES);

    std::fs::remove_file(sandbox.path("archive/c18/b")).unwrap();
    assert_eq!(sandbox.run(MIRROR).exits(0, &["4 already done"]).stdout, "");
    assert_eq!(
        data_in(&sandbox, "out/crm.customers"),
        [&["_SUCCESS"][..], &IN_COPIES].concat()
    );
    sandbox
        .run("verify --tables list out")
        .exits(0, &["4 files with 4 rows the same"]);

    // A partition that has left the list would be extra rows.
    table["partitions"].as_array_mut().unwrap().remove(0);
    put_list(&sandbox, &[table]);
    sandbox
        .run("verify --tables list out")
        .exits(3, &["1 different"]);
    sandbox.run(MIRROR).exits(1, &["extra rows"]);
    assert!(!sandbox.path("out/crm.customers/_SUCCESS").exists());
}

#[test]
fn a_table_needs_no_folder_of_its_own() {
    let sandbox = warehouse();
    let partition = json!({"values": {"y": "2018"}, "location": "archive/c18"});
    put_list(
        &sandbox,
        &[json!({"name": "t", "location": "nowhere", "partitions": [partition]})],
    );
    sandbox.run(MIRROR).succeeds();
    assert_eq!(data_in(&sandbox, "out"), ["t/_SUCCESS", "t/y=2018/a"]);
    sandbox.run(REPAIR).exits(0, &["converted 1 file"]);
    sandbox
        .run("restore --tables list --backup saved")
        .exits(0, &["restored 1 file"]);
    assert!(!sandbox.path("nowhere").exists());
}

#[test]
fn shared_files_are_repaired_once_and_names_stay_text() {
    let sandbox = warehouse();
    let second =
        json!({"name": "b", "location": format!("file:{}", sandbox.path("archive/c18").display())});
    put_list(
        &sandbox,
        &[
            json!({"name": "../a`; DROP", "location": "archive/c18"}),
            second,
        ],
    );
    let ran = sandbox.run(REPAIR).exits(0, &["converted 1 file"]);
    assert_eq!(
        ran.stdout,
        "REFRESH TABLE ``.``.`/a``; DROP`;\nREFRESH TABLE `b`;\n"
    );
    assert_eq!(data_in(&sandbox, "saved"), ["%2E.%2Fa`; DROP/a"]);
    sandbox.run(MIRROR).exits(0, &["converted 2 files"]);
}

#[test]
fn definitions_hold_a_table_back_until_a_flag_says_to_go_on() {
    let sandbox = warehouse();
    sandbox.put(
        "avro/a",
        std::fs::read("testdata/spark-4.3.0-legacy.avro").unwrap(),
    );
    put_list(
        &sandbox,
        &[
            json!({"name": "plain", "location": "archive/c18"}),
            json!({"name": "db.by_day", "location": "archive/c18", "bucket_columns": ["DAY"]}),
            json!({"name": "db.by_id", "location": "wh/c/odd", "bucket_columns": ["id"]}),
            json!({"name": "db.events", "location": "avro", "serde": HIVES_AVRO}),
            json!({"name": "db.logs", "location": "wh/c/y=2019", "serde": "org.apache.hadoop.hive.ql.io.orc.OrcSerde"}),
        ],
    );
    let said = [
        "ALTER TABLE `db`.`by_day` NOT CLUSTERED",
        "CREATE TABLE `db`.`events_corrected` USING avro LOCATION 'avro'",
        "this data of db.logs is neither Parquet nor Avro",
        "--ignore-table-definitions",
        "converted 1 file",
    ];
    assert_eq!(
        sandbox.run(REPAIR).exits(1, &said).stdout,
        "REFRESH TABLE `db`.`by_id`;\n"
    );
    assert_eq!(sandbox.get(LISTED[0]), legacy_row(1));
    sandbox
        .run(&format!("{REPAIR} --ignore-table-definitions"))
        .exits(1, &["converted 2 files", "1 failed"]);
    assert_eq!(sandbox.get(LISTED[1]), legacy_row(2));
}

#[test]
fn a_doubt_about_the_zone_in_the_last_table_holds_back_the_first() {
    let sandbox = Sandbox::new();
    let from_los_angeles = std::fs::read("testdata/spark-2.4.8-int96.parquet").unwrap();
    sandbox
        .put("a/f", &from_los_angeles)
        .put("b/f", &from_los_angeles);
    put_list(
        &sandbox,
        &[
            json!({"name": "a", "location": "a"}),
            json!({"name": "b", "location": "b"}),
        ],
    );
    sandbox
        .run(&format!("{REPAIR} --time-zone Asia/Tokyo"))
        .exits(1, &["converted 0 files"]);
    assert!(!sandbox.path("saved").exists());
}

#[test]
fn a_bad_line_or_backup_is_an_error_before_anything_changes() {
    let sandbox = warehouse();
    let before = sandbox.tree("archive");
    let twice = r#"{"name": "t", "location": "t", "partitions": [{"values": {"y": 1}}, {"values": {"Y": "1"}}]}"#;
    for (line, reason) in [
        ("{", "EOF"),
        (r#"{"name": "t"}"#, "location"),
        (
            r#"{"name": "CRM.Customers", "location": "t"}"#,
            "listed twice",
        ),
        (
            r#"{"name": "t", "location": "t", "Partitions": []}"#,
            "none of partitions",
        ),
        (
            r#"{"name": "t", "location": "t", "partitions": [{"values": {}}]}"#,
            "same columns",
        ),
        (twice, "listed twice"),
    ] {
        sandbox.put("list", format!("{}\n\n{line}\n", customers()));
        sandbox.run(REPAIR).exits(1, &["line 3", reason]);
    }

    put_list(&sandbox, &[with_missing_partitions()]);
    for backup in ["archive", "archive/c18/saved", "gone/saved", "wh/c/saved"] {
        sandbox
            .run(&REPAIR.replace("saved", backup))
            .exits(1, &["overlaps the"]);
    }
    sandbox
        .run("convert --tables list --to corrected")
        .exits(2, &["--in-place"]);
    sandbox
        .run("convert --tables list --to corrected --in-place")
        .exits(2, &["--no-backup"]);
    assert_eq!(sandbox.tree("archive"), before);
}

#[test]
fn a_location_that_has_vanished_fails_verify_and_keeps_its_mirror() {
    for vanishing in ["archive", "wh/c/y=2019", "wh", "other"] {
        let sandbox = warehouse();
        sandbox.put("other/a", legacy_row(7));
        put_list(
            &sandbox,
            &[customers(), json!({"name": "other", "location": "other"})],
        );
        sandbox.run(MIRROR).succeeds();
        sandbox.run(REPAIR).succeeds();
        let data_files = || {
            Vec::from_iter(
                data_in(&sandbox, "out")
                    .into_iter()
                    .filter(|name| !name.ends_with("_SUCCESS")),
            )
        };
        let mirrored = data_files();
        std::fs::remove_dir_all(sandbox.path(vanishing)).unwrap();

        for line in [
            "verify --tables list saved",
            "verify --tables list out",
            "restore --tables list --backup saved",
        ] {
            sandbox.run(line).exits(1, &["is missing"]);
        }
        sandbox
            .run(&format!("{MIRROR} --sync"))
            .exits(1, &["0 removed"]);
        assert_eq!(data_files(), mirrored, "{vanishing}");
    }
}

#[test]
fn values_may_come_in_any_order_but_some_location_has_to_exist() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/y=1/m=2/a", legacy_row(1))
        .put("old/a", legacy_row(2));
    let partitions = json!([{"values": {"m": 1, "y": 0}, "location": "old"}, {"values": {"m": 9, "y": 1}}, {"values": {"m": 2, "y": 1}}]);
    put_list(
        &sandbox,
        &[json!({"name": "t", "location": "t", "partitions": partitions})],
    );
    sandbox.run(REPAIR).exits(1, &["t/y=1/m=9: this location"]);
    assert_eq!(data_in(&sandbox, "saved"), ["t/y=0/m=1/a", "t/y=1/m=2/a"]);

    put_list(&sandbox, &[json!({"name": "t", "location": "slip"})]);
    sandbox
        .run("inspect --tables list")
        .exits(1, &["slip: this location of t is missing"]);
}

#[test]
fn a_folder_of_two_partitions_is_mirrored_for_both() {
    let sandbox = warehouse();
    let partitions =
        json!([{"values": {"y": "2019"}}, {"values": {"y": "again"}, "location": "wh/c/y=2019"}]);
    put_list(
        &sandbox,
        &[json!({"name": "c", "location": "wh/c", "partitions": partitions})],
    );
    sandbox.run(MIRROR).succeeds();
    assert_eq!(
        data_in(&sandbox, "out/c"),
        ["_SUCCESS", "y=2019/a", "y=again/a"]
    );
}

#[test]
fn a_pattern_is_unused_only_if_no_location_uses_it() {
    let said = warehouse()
        .run("inspect --tables list --exclude y=2019 --exclude typo")
        .exits(0, &[])
        .stderr;
    assert_eq!(
        (said.matches("typo").count(), said.matches("y=2019").count()),
        (1, 0),
        "{said}"
    );
}
