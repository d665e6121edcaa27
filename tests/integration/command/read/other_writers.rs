//! Ordinary files and directories of other writers: their logical types, their keys, and what lies beside them.

use std::sync::Arc;

use parquet_rebase::WriteOptions;
use parquet_rebase::arrow::array::{DurationSecondArray, StringArray, TimestampMicrosecondArray};
use serde_json::json;

use super::*;

#[test]
fn an_enum_is_text_also_in_avro_and_stays_an_enum_in_parquet() {
    let sandbox = Sandbox::new();
    sandbox.put("t/f", field_file("enum"));
    assert_eq!(sandbox.select("color", "color < 'H'", ""), json!(["GREEN"]));
    sandbox
        .run("convert t/f out.avro --to corrected --verify")
        .succeeds();
    assert_eq!(
        sandbox
            .run("cat out.avro --format jsonl")
            .sorted_column("color"),
        json!(["GREEN", "RED"])
    );
    sandbox
        .run("convert t/f out --to corrected --verify --compression zstd")
        .succeeds();
    assert_eq!(
        open(&sandbox.get("out"))
            .parquet_schema()
            .column(1)
            .converted_type()
            .to_string(),
        "ENUM"
    );
    assert_eq!(
        read(&sandbox.get("t/f")).schema().field(1),
        read_plain(&sandbox.get("t/f")).schema().field(1)
    );
}

#[test]
fn only_the_columns_that_are_read_have_to_fit_together() {
    let zoneless = Arc::new(TimestampMicrosecondArray::from(vec![0]));
    let sandbox = Sandbox::new();
    sandbox.put(
        "t/a",
        store(
            &batch([("id", ints([1])), ("v", ints([1])), ("at", micros([0]))]),
            unmarked(),
        ),
    );
    let text = Arc::new(StringArray::from(vec!["x"]));
    sandbox.put(
        "t/b",
        store(
            &batch([("id", ints([2])), ("v", text), ("at", zoneless)]),
            unmarked(),
        ),
    );

    assert_eq!(
        sandbox
            .run("cat t --columns id --format jsonl")
            .sorted_column("id"),
        json!([1, 2])
    );
    sandbox.run("cat t").exits(1, &["t/b", "\"v\"", "t/a"]);
    sandbox
        .run("cat t --columns id --where v=1")
        .exits(1, &["\"v\""]);
    sandbox
        .run("cat t --columns at")
        .exits(1, &["--wall-clock"]);
    sandbox
        .run("cat t --columns at --wall-clock --time-zone UTC")
        .succeeds();
    if cfg!(feature = "datafusion") {
        let sql = |query| sandbox.run_with("sql --table t=t --format jsonl", &[query]);
        assert_eq!(
            sql("SELECT sum(id) s FROM t").json_lines(),
            json!([{"s": 3}])
        );
        sql("SELECT id FROM t WHERE v + 1 = 2").exits(1, &["\"v\""]);
    }
}

#[test]
fn the_unit_of_int96_wins_over_files_of_nanoseconds_unless_a_digit_would_be_lost() {
    let first = i64::from(PROLEPTIC_DAY) * DAY;
    let sandbox = Sandbox::new();
    sandbox.put(
        "t/a",
        as_int96(&batch([("at", micros([first]))]), WriteOptions::new()),
    );
    sandbox.put("t/b", store(&batch([("at", nanos([1000]))]), unmarked()));
    sandbox.run("cat t").exits(1, &["--int96-unit"]);
    let expected = json!(["0001-01-01T00:00:00Z", "1970-01-01T00:00:00.000001Z"]);
    assert_eq!(
        sandbox.select("at", "at < '2000-01-01'", "--int96-unit us"),
        expected
    );
    sandbox.put("t/b", store(&batch([("at", nanos([1001]))]), unmarked()));
    sandbox
        .run("cat t --int96-unit us")
        .exits(1, &["t/b", ".000001001"]);
}

#[test]
fn an_encrypted_column_is_named_and_the_others_are_read() {
    let sandbox = Sandbox::new();
    sandbox.put("t/f", field_file("encrypted-column"));
    let mut lines = vec![
        "cat t",
        "cat t --columns id --where secret='a'",
        "convert t out --to corrected",
        "verify t t",
    ];
    if cfg!(feature = "datafusion") {
        lines.push("sql --table t=t SELECT*FROM\tt");
        let by_sql = sandbox.run_with(
            "sql --table t=t --format jsonl",
            &["SELECT count(d) n FROM t"],
        );
        assert_eq!(by_sql.json_lines(), json!([{"n": 2}]));
    }
    for line in lines {
        sandbox
            .run(line)
            .exits(1, &["column \"secret\": it is encrypted"]);
    }
    let rows = sandbox.run("cat t --columns d --where d<'1000-01-01' --format jsonl");
    assert_eq!(rows.json_lines(), json!([{"d": "0001-01-01"}]));
}

#[test]
fn documents_among_tables_are_skipped_but_not_within_one() {
    let sandbox = Sandbox::new();
    sandbox
        .put("w/export_info.json", "{}")
        .put("w/shop/README.md", "#")
        .put("w/shop/t/p=1/a", legacy_row(1));
    sandbox
        .run("convert w out --to corrected")
        .exits(0, &["export_info.json", "no data"]);
    assert!(sandbox.path("out/_SUCCESS").exists());
    sandbox.run("inspect w --check").exits(3, &[]);
    for (name, contents) in [
        ("w/shop/t/notes.json", "{}".into()),
        ("w/events/a.json", "{}".into()),
        ("w/all.csv", Bytes::from("1")),
    ] {
        sandbox
            .put(name, contents)
            .run("inspect w")
            .exits(1, &[name]);
        std::fs::remove_file(sandbox.path(name)).unwrap();
    }
    sandbox.put("w/shop/README.md", legacy_row(2));
    assert_eq!(
        sandbox
            .run("inspect w/shop --json")
            .sorted_column("affected"),
        json!([true, true])
    );
}

#[test]
fn csv_guards_no_cell_that_is_not_text() {
    let rows = batch([
        ("span", Arc::new(DurationSecondArray::from(vec![-1]))),
        ("day", days([2_932_897])),
    ]);
    let printed = Sandbox::new()
        .put("f", store(&rows, unmarked()))
        .run("cat f --format csv")
        .succeeds();
    assert_eq!(printed, "span,day\n-PT1S,+10000-01-01\n");
}

#[test]
fn a_list_that_is_no_json_lines_in_utf_8_says_so() {
    let line = r#"{"name": "t", "location": "t"}"#;
    let utf_16: Vec<u8> = format!("\u{feff}{line}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (list, cause) in [
        (utf_16, "not in UTF-8"),
        (format!("\n[{line}]").into_bytes(), "a JSON array"),
    ] {
        Sandbox::new()
            .put("list", list)
            .run("inspect --tables list")
            .exits(1, &["list: ", cause]);
    }
}
