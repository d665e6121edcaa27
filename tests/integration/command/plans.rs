//! A plan gives each table its own options, and the record of a run accounts for every file.

use serde_json::json;

use super::audit::{by_duckdb, by_spark_2_4, plan};
use super::*;

const REPAIR: &str = "convert --tables plan --in-place --backup saved --to corrected";
const BOTH: &str = "--time-zone America/Los_Angeles,Europe/Berlin";
/// 0001-01-01 00:00 in the mean time of each.
const IN_LOS_ANGELES: &str = "0001-01-01T07:52:58Z";
const IN_BERLIN: &str = "0000-12-31T23:06:32Z";

fn first_instant(sandbox: &Sandbox, input: &str) -> Value {
    sandbox
        .run(&format!(
            "cat {input} --columns ts_from --limit 1 --format jsonl"
        ))
        .json_lines()[0]["ts_from"]
        .clone()
}

fn save(sandbox: &Sandbox, lines: &Value) {
    let lines = lines.as_object().unwrap().values();
    sandbox.put(
        "plan",
        String::from_iter(lines.map(|line| format!("{line}\n"))),
    );
}

#[test]
fn each_file_takes_the_zone_that_its_sentinels_fit() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/a", field_file("customers"))
        .put("t/b", field_file("from-berlin"));
    assert_eq!(first_instant(&sandbox, &format!("t/b {BOTH}")), IN_BERLIN);
    sandbox
        .run("cat t/a --time-zone Asia/Tokyo,Europe/Berlin")
        .exits(1, &["t/a", "fit none"]);
    sandbox
        .run("cat t/b --time-zone Europe/Paris,Europe/Berlin")
        .exits(1, &["t/b", "just one"]);
    sandbox
        .put("no-sentinel", by_spark_2_4([-200_000 * DAY]))
        .put("modern", by_spark_2_4([0]));
    sandbox
        .run(&format!("cat no-sentinel {BOTH}"))
        .exits(1, &["just one"]);
    sandbox.run(&format!("cat modern {BOTH}")).succeeds();

    sandbox
        .run(&format!("convert t out --to corrected {BOTH}"))
        .succeeds();
    sandbox.run(&format!("verify t out {BOTH}")).succeeds();
    assert_eq!(
        plan(&sandbox, &format!("t {BOTH}"))["t"]["time_zone"],
        json!(["America/Los_Angeles", "Europe/Berlin"])
    );
    sandbox.run(REPAIR).exits(0, &["converted 2 files"]);
    sandbox.run(REPAIR).exits(0, &["2 already done"]);
    sandbox
        .run("verify --tables plan saved")
        .exits(0, &["2 files"]);
    for table in ["t", "out"] {
        assert_eq!(
            ["a", "b"].map(|file| first_instant(&sandbox, &format!("{table}/{file}"))),
            [IN_LOS_ANGELES, IN_BERLIN]
        );
    }
}

#[test]
fn a_table_is_left_alone_until_its_question_is_answered() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/zone/f", field_file("from-berlin"))
        .put("w/copy/f", by_duckdb(days([HYBRID_DAY])));
    sandbox.put(
        "w/calendar/f",
        store(&batch([("day", days([-200_000]))]), unmarked()),
    );
    sandbox
        .put("w/lost/f", by_duckdb(nanos([i64::MAX])))
        .put("w/lost/g", legacy_row(1));
    sandbox.put(
        "w/settled/f",
        store(&batch([("day", days([HYBRID_DAY]))]), unmarked()),
    );
    let mut lines = plan(&sandbox, "w");
    assert_eq!(lines["settled"]["unknown_calendar"], "legacy");

    let before = sandbox.tree("w");
    let flags = "--time-zone Europe/Berlin --unknown-calendar legacy";
    let questions = [
        "\"time_zone\"",
        "\"copied_from_legacy\"",
        "\"unknown_calendar\"",
        "lost is destroyed",
        "5 skipped",
    ];
    sandbox
        .run(&format!("convert --tables plan out --to corrected {flags}"))
        .exits(1, &questions);
    assert_eq!(
        Vec::from_iter(sandbox.tree("out").into_keys()),
        ["settled/_SUCCESS", "settled/f"]
    );
    assert_eq!(
        sandbox
            .run(&format!("{REPAIR} {flags}"))
            .exits(1, &questions)
            .stdout,
        ""
    );
    let changed = sandbox
        .tree("w")
        .into_iter()
        .filter(|(name, contents)| before[name] != *contents);
    assert_eq!(Vec::from_iter(changed.map(|(name, _)| name)), ["settled/f"]);

    lines["zone"]["timezone"] = json!("Europe/Berlin");
    save(&sandbox, &lines);
    sandbox
        .run(REPAIR)
        .exits(1, &["\"timezone\" is none of time_zone"]);
    lines["zone"].as_object_mut().unwrap().remove("timezone");
    lines["zone"]["time_zone"] = json!("Europe/Berlin");
    lines["copy"]["copied_from_legacy"] = json!(true);
    lines["calendar"]["unknown_calendar"] = json!("corrected");
    lines.as_object_mut().unwrap().remove("lost");
    save(&sandbox, &lines);
    sandbox.run(REPAIR).exits(0, &["converted 3 files"]);
    sandbox
        .run("verify --tables plan saved")
        .exits(0, &["4 files"]);
    sandbox.run("inspect w --exclude lost --check").succeeds();
    assert_eq!(first_instant(&sandbox, "w/zone"), IN_BERLIN);
    assert_eq!(
        values(&read_plain(&sandbox.get("w/copy/f"))["at"]),
        [i64::from(PROLEPTIC_DAY)]
    );
}

#[test]
fn a_line_covers_only_the_files_that_were_audited_as_its_table() {
    let sandbox = Sandbox::new();
    for name in [
        "w/t/a[1]",
        "w/t/p=1/a",
        "w/t/p=2/a",
        "w/t/p=2/old",
        "w/t/inner/a",
    ] {
        sandbox.put(name, legacy_row(1));
    }
    let lines = plan(&sandbox, "w --exclude old");
    assert_eq!(lines["t"]["include"], json!([r"/a\[1\]", "/p=1", "/p=2/a"]));
    assert_eq!(lines["t.inner"].get("include"), None);
    sandbox.run(REPAIR).exits(0, &["converted 4 files"]);
    assert_eq!(
        plan(&sandbox, "w/t/p=2/old")["old"]["include"],
        json!(["/old"])
    );
    sandbox
        .run(&REPAIR.replace("saved", "more"))
        .exits(0, &["converted 1 file ", " 0 already done"]);
}

#[test]
fn the_plan_for_a_catalogs_list_keeps_its_fields() {
    let sandbox = Sandbox::new();
    sandbox.put("t/y=1/m=2/f", legacy_row(1));
    let partitions = r#""partitions": [{"values": {"y": "1", "m": "2"}}]"#;
    let line = |name| {
        format!(
            r#"{{"name": "{name}", "location": "t", "serde": "ParquetHiveSerDe", "owner": "crm", {partitions}}}"#
        )
    };
    sandbox.put(
        "list",
        [
            line("db.t"),
            line("db.twin"),
            r#"{"name": "db.gone", "location": "gone"}"#.to_owned(),
        ]
        .join("\n"),
    );
    let lines = plan(&sandbox, "--tables list");
    assert_eq!(
        ["db.t", "db.twin", "db.gone"].map(|name| lines[name]["verdict"].clone()),
        ["repairable", "repairable", "unread"]
    );
    assert_mentions(
        String::from_utf8_lossy(&sandbox.get("plan")),
        &[partitions, r#""owner": "crm""#],
    );
    assert_mentions(
        sandbox.run(REPAIR).exits(1, &["converted 1 file"]).stdout,
        &["REFRESH TABLE `db`.`twin`"],
    );
}

#[test]
fn the_record_has_checksums_and_covers_every_file_of_a_refused_run() {
    let sandbox = Sandbox::new();
    sandbox
        .put("t/a", field_file("customers"))
        .put("t/b", modern_row(1))
        .put("out/foreign", modern_row(1));
    let record = |line: &str, status| -> Vec<Value> {
        let printed = sandbox
            .run(&format!("{line} --to corrected --json"))
            .exits(status, &[])
            .stdout;
        printed
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let refused = record("convert t out --time-zone PST", 1);
    assert_eq!(
        (refused.len(), &refused[2]["totals"]["skipped"]),
        (3, &json!(2))
    );
    assert_mentions(&refused[2]["error"], &["foreign"]);
    let totals = &record(
        "convert t --in-place --backup saved --time-zone Asia/Tokyo",
        1,
    )
    .pop()
    .unwrap()["totals"];
    assert_eq!([&totals["unaffected"], &totals["skipped"]], [1, 1]);

    let done = record("convert t --in-place --backup saved --time-zone PST", 0);
    let converted = done
        .iter()
        .find(|line| line["outcome"] == "converted")
        .unwrap();
    let sums = Ran::of(sandbox.command("sha256sum").args(["saved/a", "t/a"])).succeeds();
    let [old, new] = ["old_sha256", "new_sha256"].map(|field| converted[field].as_str().unwrap());
    assert_eq!(sums, format!("{old}  saved/a\n{new}  t/a\n"));
}
