//! The `cat` command.

use std::io::Read;
use std::process::Stdio;
use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::buffer::OffsetBuffer;
use parquet_rebase::arrow::datatypes::Field;
use parquet_rebase::arrow::ipc::reader::StreamReader;
use serde_json::json;

use super::*;

fn with_spark_2_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put("old", load("spark-2.4.8-int96.parquet"));
    sandbox
}

#[test]
fn a_table_shows_wall_clocks_and_names_their_zone_once() {
    let table = with_spark_2_file()
        .run("cat old --time-zone pst")
        .succeeds();
    assert_mentions(
        &table,
        &[
            "| 1001-01-01 01:02:03.123456 |",
            "{only: 0001-01-01 00:00:00}",
            "9999-12-31 15:59:59",
        ],
    );
    assert_eq!(table.matches(LOS_ANGELES).count(), 1);
}

#[test]
fn a_missing_zone_is_an_error_if_it_matters() {
    let sandbox = with_spark_2_file();
    sandbox
        .run("cat old")
        .exits(1, &["--time-zone", "\"system\""]);
    let in_tokyo = sandbox
        .run("cat old --time-zone system --trust-time-zone")
        .succeeds();
    assert_mentions(in_tokyo, &["Asia/Tokyo"]);

    let only_dates = sandbox.run("cat old --columns day").exits(0, &[]);
    assert_eq!(only_dates.stderr, "");

    let table = sandbox
        .run("cat old --time-zone -03:00 --trust-time-zone")
        .succeeds();
    assert_mentions(table, &["GMT-03:00"]);
}

#[test]
fn json_lines_lose_no_value() {
    let entries = StructArray::try_from(vec![("key", ints([5])), ("value", days([None]))]).unwrap();
    let entries_field = Arc::new(Field::new("entries", entries.data_type().clone(), false));
    let one_entry = OffsetBuffer::from_lengths([1]);
    let map = MapArray::new(entries_field, one_entry, entries, None, false);
    let rows = batch([
        ("at", micros([i64::MAX])),
        ("clock", Arc::new(TimestampMillisecondArray::from(vec![1]))),
        ("nan", Arc::new(Float32Array::from(vec![f32::NAN]))),
        ("tiny", Arc::new(Float64Array::from(vec![1e-300]))),
        ("map", Arc::new(map)),
    ]);
    let sandbox = Sandbox::new();
    sandbox.put("f", store(&rows, marked(&[])));

    let expected = json!([{
        "at": "+294247-01-10T04:00:54.775807Z",
        "clock": "1970-01-01T00:00:00.001",
        "nan": "NaN",
        "tiny": 1e-300,
        "map": {"5": null},
    }]);
    assert_eq!(sandbox.run("cat f --format jsonl").json_lines(), expected);
}

#[test]
fn an_arrow_stream_has_its_schema_even_without_rows() {
    let output = with_spark_2_file()
        .command(BINARY)
        .args("cat old --format arrow --limit 0 --columns day,id".split(' '))
        .output()
        .unwrap();
    let stream = StreamReader::try_new(output.stdout.as_slice(), None).unwrap();

    let rows = collect(stream).unwrap();
    assert_eq!(rows.num_rows(), 0);
    assert_eq!(rows.num_columns(), 2);
    assert_eq!(rows.schema().field(0).name(), "day");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let rows = batch([("a\x1b[2J", Arc::new(StringArray::from(vec!["b\x07\nc"])))]);
    let sandbox = Sandbox::new();
    assert_mentions(
        sandbox
            .put("f", store(&rows, marked(&[])))
            .run("cat f")
            .succeeds(),
        &[r"a\u{1b}[2J", r"b\u{7}\nc"],
    );
    sandbox.run("cat no\x1b[2J").exits(1, &[r"no\u{1b}[2J"]);
}

#[test]
fn errors_name_the_file_the_column_and_the_flag() {
    let sandbox = Sandbox::new();
    let file = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    sandbox.put("hive", file);
    sandbox
        .run("cat hive")
        .exits(1, &["hive: column \"day\"", "--unknown-calendar"]);
    assert_mentions(
        sandbox
            .run("cat hive --datetime-rebase-mode LEGACY")
            .succeeds(),
        &["0001-01-01"],
    );
    sandbox
        .run("cat ftp://host/key")
        .exits(1, &["no store is known", "s3a"]);
    sandbox
        .run("cat hive --columns nope")
        .exits(1, &["\"nope\"", "choose from \"day\""]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let sandbox = Sandbox::new();
    sandbox.put("f", store(&batch([("id", ints(0..200_000))]), marked(&[])));
    for format in ["table", "jsonl", "arrow"] {
        let mut command = sandbox.command(BINARY);
        let mut child = command
            .args(["cat", "f", "--format", format])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0), "{format}");
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{format}");
    }
}

#[test]
fn where_takes_plain_and_typed_literals_in_parquet_and_avro() {
    let sandbox = with_spark_2_file();
    sandbox.put("avro", load("spark-4.3.0-legacy.avro"));
    let cases: [(_, &[i32]); 8] = [
        ("day = '0001-01-01'", &[1]),
        ("DATE '1000-03-01' >= `day`", &[1, 2]),
        ("at = '1001-01-01 01:02:03.123456'", &[0]),
        ("\"at\" = TIMESTAMP '1001-01-01T08:55:01.123456Z'", &[0]),
        ("day IS NULL OR id BETWEEN -1 AND +0.5", &[0, 11]),
        ("NOT (ID > 2 OR id = 0) AND TRUE", &[1, 2]),
        (
            "id NOT IN (0, 1) AND id NOT BETWEEN 3 AND 10 AND at IS NOT NULL",
            &[2],
        ),
        ("id != NULL", &[]),
    ];
    for (condition, ids) in cases {
        for file in ["old", "avro"] {
            let found = sandbox
                .run_with(
                    "cat --time-zone PST --columns id --format jsonl --where",
                    &[condition, file],
                )
                .json_lines();
            assert_eq!(
                found,
                Value::from_iter(ids.iter().map(|id| json!({"id": id}))),
                "{condition}"
            );
        }
    }
    sandbox
        .run("cat old --explain --where id<0")
        .exits(0, &["row groups: 1, of which 1 skipped by statistics"]);
}

#[test]
fn where_names_what_it_cannot_use() {
    let deep = format!("{}id", "(".repeat(500));
    let long = vec!["id"; 20_000].join("+");
    let cases = [
        ("nope = 1", "\"nope\""),
        ("day = 5", "use a date"),
        ("id LIKE 'a'", "id LIKE 'a' is not supported"),
        ("id = day", "not a literal"),
        ("year(day) = 1", "year(day) is not a column"),
        ("id = 1; DROP TABLE t", "ends before ;"),
        ("day = DATE '1000-01-01 10:00'", "time of day"),
        (&deep, "recursion limit"),
        (&long, "over 4000"),
    ];
    for (condition, cause) in cases {
        with_spark_2_file()
            .run_with("cat old --where", &[condition])
            .exits(1, &[cause]);
    }

    // A long list is flat, so the limits on an expression do not apply to it.
    let ids = Vec::from_iter((-15_000..1).map(|id| id.to_string()));
    let long_list = format!("id IN ({})", ids.join(","));
    let line = "cat old --columns id --format jsonl --where";
    let found = with_spark_2_file().run_with(line, &[&long_list]);
    assert_eq!(found.json_lines(), json!([{"id": 0}]));
}

#[test]
fn an_avro_schema_file_can_match_by_position() {
    let sandbox = Sandbox::new();
    let schema = json!({"type": "record", "name": "r", "fields": [
        {"name": "key", "type": "long"},
        {"name": "on", "type": ["null", {"type": "int", "logicalType": "date"}]},
    ]});
    sandbox.put("f", load("spark-4.3.0-legacy.avro"));
    sandbox.put("s", schema.to_string());

    let line = "cat f --avro-schema s --format jsonl --limit 1";
    assert_eq!(
        sandbox
            .run_with(line, &["--positional-field-matching", "--where=key=1"])
            .json_lines(),
        json!([{"key": 1, "on": "0001-01-01"}])
    );
    sandbox.run(line).exits(1, &["\"key\"", "required field"]);
}

#[test]
fn a_message_leaves_the_users_own_text_alone() {
    let sandbox = Sandbox::new();
    let file = store(&batch([("`time_zone`", days([HYBRID_DAY]))]), unmarked());
    sandbox.put("`overwrite`", file);
    sandbox.run("cat `overwrite`").exits(
        1,
        &[
            "`overwrite`: column \"`time_zone`\"",
            "set --unknown-calendar",
        ],
    );
}
