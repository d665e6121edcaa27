//! Avro files: modes, schemas and damage.

use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::datatypes::{DataType, Field, Schema};
use parquet_rebase::avro::{AvroReaderBuilder, AvroSchema, AvroWriterBuilder, CompressionCodec};
use parquet_rebase::{ErrorKind, ReadOptions, RebaseMode, Result};
use serde_json::{Value, json};

use crate::support::*;

pub fn read(file: &[u8], builder: AvroReaderBuilder) -> Result<RecordBatch> {
    collect(builder.build(file)?)
}

fn write(
    rows: &RecordBatch,
    configure: impl FnOnce(AvroWriterBuilder) -> AvroWriterBuilder,
) -> Result<Vec<u8>> {
    let mut writer =
        configure(AvroWriterBuilder::new(rows.schema()).with_rebase_options(for_spark()))
            .build(Vec::new())?;
    writer.write(rows)?;
    writer.finish()
}

fn record(fields: Value) -> String {
    json!({"type": "record", "name": "r", "fields": fields}).to_string()
}

fn reading_into(fields: Value) -> AvroReaderBuilder {
    AvroReaderBuilder::new().with_avro_schema(record(fields).parse().unwrap())
}

fn logical(name: &str) -> Value {
    json!({"type": if name == "date" { "int" } else { "long" }, "logicalType": name})
}

fn long(value: i64) -> Vec<u8> {
    let (mut zigzag, mut bytes) = (((value << 1) ^ (value >> 63)) as u64, Vec::new());
    while zigzag >= 0x80 {
        bytes.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
    bytes
}

/// A container file by the Avro specification, with one record whose encoding is these numbers.
fn container(fields: Value, keys: &[(&str, &str)], numbers: &[i64]) -> Vec<u8> {
    let sized = |bytes: &[u8]| [long(bytes.len() as i64), bytes.to_vec()].concat();
    let schema = record(fields);
    let entries = keys
        .iter()
        .copied()
        .chain([("avro.schema", schema.as_str())])
        .flat_map(|(key, value)| [key, value]);
    let entries = entries.flat_map(|text| sized(text.as_bytes())).collect();
    let body = sized(&numbers.iter().copied().flat_map(long).collect::<Vec<_>>());
    [
        b"Obj\x01".to_vec(),
        long(keys.len() as i64 + 1),
        entries,
        long(0),
        vec![7; 16],
        long(1),
        body,
        vec![7; 16],
    ]
    .concat()
}

const LEGACY: [(&str, &str); 2] = [
    ("org.apache.spark.legacyDateTime", ""),
    ("org.apache.spark.timeZone", LOS_ANGELES),
];

#[test]
fn every_codec_stores_hybrid_values_and_reads_them_back() {
    use CompressionCodec::*;
    let rows = |day, at| batch([("day", days([day; 3000])), ("at", micros([at; 3000]))]);
    let as_stored = ReadOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Corrected)
        .with_ignore_footer(true);
    for codec in [
        None,
        Some(Deflate),
        Some(Snappy),
        Some(ZStandard),
        Some(Bzip2),
        Some(Xz),
    ] {
        let file = write(&rows(PROLEPTIC_DAY, PROLEPTIC_MICROS), |builder| {
            builder.with_compression(codec)
        })
        .unwrap();
        assert_eq!(
            read(&file, AvroReaderBuilder::new()).unwrap().columns(),
            rows(PROLEPTIC_DAY, PROLEPTIC_MICROS).columns()
        );
        let stored = read(
            &file,
            AvroReaderBuilder::new().with_rebase_options(as_stored.clone()),
        )
        .unwrap();
        assert_eq!(stored.columns(), rows(HYBRID_DAY, HYBRID_MICROS).columns());
    }
}

#[test]
fn the_header_or_the_option_gives_the_mode() {
    let day = |keys: &[(&str, &str)], options: &[(&str, &str)]| {
        let file = container(
            json!([{"name": "day", "type": logical("date")}]),
            keys,
            &[i64::from(HYBRID_DAY)],
        );
        read(
            &file,
            AvroReaderBuilder::from_spark_options(options.iter().copied())?,
        )
        .map(|rows| values(&rows["day"])[0] as i32)
    };
    assert_eq!(day(&[], &[]).unwrap_err().kind(), ErrorKind::AncientValue);
    assert_eq!(
        day(&[], &[("datetimeRebaseMode", "LEGACY")]).unwrap(),
        PROLEPTIC_DAY
    );
    assert_eq!(
        day(
            &[],
            &[("spark.sql.avro.datetimeRebaseModeInRead", "CORRECTED")]
        )
        .unwrap(),
        HYBRID_DAY
    );
    assert_eq!(
        day(&[("org.apache.spark.version", "2.4.8")], &[]).unwrap(),
        PROLEPTIC_DAY
    );
    assert_eq!(
        day(&[("writer.proleptic", "false")], &[]).unwrap(),
        PROLEPTIC_DAY
    );
    assert_eq!(
        day(&[("writer.proleptic", "true")], &[]).unwrap(),
        HYBRID_DAY
    );
}

#[test]
fn unions_are_rebased_and_local_timestamps_are_not() {
    let fields = json!([{"name": "u", "type": ["string", logical("date")]}, {"name": "local", "type": logical("local-timestamp-micros")}]);
    let rows = read(
        &container(fields, &LEGACY, &[1, HYBRID_DAY.into(), HYBRID_MICROS]),
        AvroReaderBuilder::new(),
    )
    .unwrap();
    assert_eq!(
        (
            values(&rows["u"].as_union().value(0)),
            values(&rows["local"])
        ),
        (vec![PROLEPTIC_DAY.into()], vec![HYBRID_MICROS])
    );
}

#[test]
fn a_reader_schema_gives_defaults_aliases_promotions_and_units() {
    let stored = json!([{"name": "old", "type": "int"}, {"name": "AT", "type": logical("timestamp-millis")}]);
    let file = container(stored, &LEGACY, &[5, HYBRID_MICROS.div_euclid(1000)]);
    let wanted = reading_into(json!([
        {"name": "added", "type": logical("date"), "default": HYBRID_DAY},
        {"name": "at", "type": [logical("timestamp-micros"), "null"]},
        {"name": "new", "aliases": ["old"], "type": "long"},
    ]));
    let expected = [
        days([HYBRID_DAY]),
        micros([PROLEPTIC_MICROS - 456]),
        Arc::new(Int64Array::from(vec![5])),
    ];
    assert_eq!(read(&file, wanted).unwrap().columns(), expected);
    let error = read(
        &file,
        reading_into(json!([{"name": "absent", "type": "int"}])),
    )
    .unwrap_err();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::SchemaMismatch, Some("absent"))
    );
}

#[test]
fn positional_matching_works_at_every_depth_in_both_directions() {
    let pair = |first, second| {
        batch([
            (first, ints([1])),
            (second, Arc::new(StringArray::from(vec!["x"]))),
        ])
    };
    let nested = |name, inner| batch([(name, Arc::new(StructArray::from(inner)))]);
    let (given, swapped) = (
        nested("a", pair("id", "label")),
        nested("a", pair("label", "id")),
    );
    let file = write(&given, |builder| builder).unwrap();
    let reader = AvroReaderBuilder::new().with_schema(swapped.schema());
    assert_eq!(
        read(&file, reader.clone().with_positional_field_matching(true)).unwrap(),
        swapped
    );
    assert_mentions(
        read(&file, reader).unwrap_err(),
        &["a.label", "Utf8", "Int32"],
    );

    let inner = json!({"type": "record", "name": "record", "fields": [{"name": "label", "type": "int"}, {"name": "id", "type": ["string", "null"]}]});
    let schema: AvroSchema = record(json!([{"name": "b", "type": inner}]))
        .parse()
        .unwrap();
    let file = write(&given, |builder| {
        builder
            .with_avro_schema(schema.clone())
            .with_positional_field_matching(true)
    })
    .unwrap();
    assert_eq!(
        values(&read(&file, AvroReaderBuilder::new()).unwrap()["b"].as_struct()["label"]),
        [1]
    );
    assert_eq!(
        write(&given, |builder| builder.with_avro_schema(schema))
            .unwrap_err()
            .kind(),
        ErrorKind::SchemaMismatch
    );

    let extra = Schema::new(vec![
        given.schema().field(0).clone(),
        Field::new("more", DataType::Int32, true),
    ]);
    let reader = AvroReaderBuilder::new()
        .with_schema(extra.into())
        .with_positional_field_matching(true);
    assert_eq!(numbers(&read(&file, reader).unwrap()["more"]), [None]);
}

#[test]
fn the_record_gets_its_name_and_namespace() {
    let file = write(&batch([("id", ints([1]))]), |builder| {
        builder
            .with_record_name("Order")
            .with_record_namespace("shop")
    })
    .unwrap();
    assert_mentions(
        String::from_utf8_lossy(&file),
        &[r#""name":"Order""#, r#""namespace":"shop""#],
    );
}

#[test]
fn a_schema_file_reads_as_editors_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my schema.avsc");
    let text = format!(
        "\u{feff}{}\r\n",
        record(json!([{"name": "id", "type": "int"}]))
    );
    let utf16 = |bytes: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    for saved in [
        text.clone().into_bytes(),
        utf16(u16::to_le_bytes, &text),
        utf16(u16::to_be_bytes, &text),
    ] {
        std::fs::write(&path, saved).unwrap();
        let url = format!("file://{}", path.display()).replace(' ', "%20");
        let builder = AvroReaderBuilder::from_spark_options([("avroSchemaUrl", url)]).unwrap();
        assert_eq!(
            read(&load("spark-4.3.0-legacy.avro"), builder)
                .unwrap()
                .num_columns(),
            1
        );
    }
    for (saved, cause) in [
        (utf16(u16::to_le_bytes, &text[3..]), "UTF-8"),
        (vec![b' '; 17 << 20], "16 MiB"),
        (b"{".to_vec(), "not JSON"),
    ] {
        std::fs::write(&path, saved).unwrap();
        assert_mentions(
            AvroSchema::from_file(&path).unwrap_err(),
            &["my schema.avsc", cause],
        );
    }
    assert_mentions(
        AvroSchema::from_file("hdfs://cluster/a.avsc").unwrap_err(),
        &["URL"],
    );
}

#[test]
fn schemas_without_an_end_are_refused() {
    let deep = (0..50).fold(
        json!("int"),
        |items, _| json!({"type": "array", "items": items}),
    );
    for kind in [
        json!(["null", "r"]),
        json!({"name": "itself", "type": "itself"}),
        deep,
    ] {
        assert_mentions(
            record(json!([{"name": "a", "type": kind}]))
                .parse::<AvroSchema>()
                .unwrap_err(),
            &["recursive"],
        );
    }
}

#[test]
fn damaged_framing_is_a_clear_error() {
    let whole = container(json!([{"name": "id", "type": "int"}]), &[], &[5]);
    let block = whole.len() - 19;
    let with_block = |parts: &[Vec<u8>]| [&whole[..block], &parts.concat()].concat();
    let cases = [
        (whole[..whole.len() - 1].to_vec(), "ends too early"),
        (
            with_block(&[long(1), long(1), long(5), vec![8; 16]]),
            "wrong sync marker",
        ),
        (with_block(&[long(1), long(1 << 50)]), "absurd length"),
        (with_block(&[long(1), long(1 << 29)]), "ends too early"),
        (
            with_block(&[long(2), long(1), long(5), vec![7; 16]]),
            "cannot be decoded",
        ),
        (
            with_block(&[long(0), long(1), long(5), vec![7; 16]]),
            "record count",
        ),
    ];
    for (file, cause) in cases {
        assert_mentions(read(&file, AvroReaderBuilder::new()).unwrap_err(), &[cause]);
    }
}

fn named(name: &str, fields: &[&str]) -> Value {
    let fields = fields
        .iter()
        .map(|field| json!({"name": field, "type": ["null", "int"]}));
    json!({"type": "record", "name": name, "fields": fields.collect::<Value>()})
}

#[test]
fn a_record_in_a_union_goes_to_the_branch_of_its_name() {
    let one = |kind: Value| json!([{"name": "u", "type": kind}]);
    let file = container(
        one(json!([named("A", &["x"]), named("B", &["x"])])),
        &[],
        &[1, 1, 7],
    );
    let branch = |wanted: Value| -> Result<_> {
        let rows = read(&file, reading_into(one(wanted)))?;
        let union = rows["u"].as_union();
        Ok((union.type_id(0), values(&union.value(0).as_struct()["x"])))
    };
    assert_eq!(
        branch(json!([named("A", &["x"]), named("B", &["x"])])).unwrap(),
        (1, vec![7])
    );
    assert_eq!(
        branch(json!([
            named("A", &["y"]),
            "int",
            named("shop.B", &["y", "x"])
        ]))
        .unwrap(),
        (2, vec![7])
    );
    let mut renamed = named("C", &["x"]);
    renamed["aliases"] = json!(["B"]);
    assert_eq!(
        branch(json!([named("D", &["x"]), renamed])).unwrap(),
        (1, vec![7])
    );
    for without in [
        json!([named("A", &["x"]), "int"]),
        json!(["null", named("A", &["x"])]),
    ] {
        assert_mentions(branch(without).unwrap_err(), &["\"u\"", "no branch for B"]);
    }
    let bare = container(one(named("B", &["x"])), &[], &[1, 7]);
    let rows = read(
        &bare,
        reading_into(one(json!([named("A", &["x"]), named("B", &["x"])]))),
    )
    .unwrap();
    assert_eq!(rows["u"].as_union().type_id(0), 1);
}

#[test]
fn unions_and_uuid_strings_are_written_back_as_they_were() {
    let suits = json!({"type": "enum", "name": "suit", "symbols": ["HEARTS", "SPADES"]});
    let fields = json!([
        {"name": "a", "type": [named("A", &["x"]), named("B", &["x"])]},
        {"name": "b", "type": ["null", suits, "int"]},
        {"name": "c", "type": {"type": "string", "logicalType": "uuid"}},
    ]);
    // The last two numbers are the length and the byte of the text "B".
    let file = container(
        fields.clone(),
        &[],
        &[1, 1, 7, 1, 1, 1, i64::from(b'B' / 2)],
    );
    let rows = read(&file, AvroReaderBuilder::new()).unwrap();
    assert_eq!(rows["c"].as_string::<i32>().value(0), "B");
    let written = write(&rows, |builder| {
        builder
            .with_avro_schema(record(fields).parse().unwrap())
            .with_compression(None)
    })
    .unwrap();
    let block = |file: &[u8]| file[file.len() - 25..file.len() - 16].to_vec();
    assert_eq!(block(&written), block(&file));
    assert_mentions(String::from_utf8_lossy(&written), &["uuid"]);
}

#[test]
fn a_bare_integer_is_a_date_or_millis_only_where_the_calendars_agree() {
    let read_as = |stored: &Value, wanted: &Value, number: i64| {
        let file = container(json!([{"name": "c", "type": stored}]), &LEGACY, &[number]);
        read(&file, reading_into(json!([{"name": "c", "type": wanted}])))
            .map(|rows| values(&rows["c"]))
    };
    let pairs = [
        (json!("int"), "date", HYBRID_DAY.into()),
        (json!("long"), "timestamp-millis", HYBRID_MICROS / 1000),
    ];
    for (bare, temporal, ancient) in pairs {
        for (stored, wanted) in [(&bare, &logical(temporal)), (&logical(temporal), &bare)] {
            assert_eq!(read_as(stored, wanted, -5).unwrap(), [-5]);
            assert_eq!(
                read_as(stored, wanted, ancient).unwrap_err().kind(),
                ErrorKind::AncientValue
            );
        }
    }
    assert_eq!(
        read_as(&json!("long"), &logical("timestamp-micros"), 5)
            .unwrap_err()
            .kind(),
        ErrorKind::SchemaMismatch
    );
}

#[test]
fn a_coarser_given_schema_drops_digits_only_on_request() {
    let schema: AvroSchema = record(json!([{"name": "at", "type": logical("timestamp-millis")}]))
        .parse()
        .unwrap();
    let written = |allows| {
        let options = for_spark().with_allow_truncation(allows);
        write(&batch([("at", micros([-1001]))]), |builder| {
            builder
                .with_avro_schema(schema.clone())
                .with_rebase_options(options)
        })
    };
    assert_eq!(written(false).unwrap_err().kind(), ErrorKind::Lossy);
    assert_eq!(
        values(&read(&written(true).unwrap(), AvroReaderBuilder::new()).unwrap()["at"]),
        [-2]
    );
}

#[test]
fn what_avro_cannot_name_or_hold_is_refused_by_column() {
    let nested = Arc::new(StructArray::from(batch([("first name", ints([1]))])));
    assert_mentions(
        write(&batch([("s", nested)]), |builder| builder).unwrap_err(),
        &["\"first name\"", "rename"],
    );
    let spans = Arc::new(DurationSecondArray::from(vec![1]));
    assert_mentions(
        write(&batch([("span", spans)]), |builder| builder).unwrap_err(),
        &["\"span\"", "cast it"],
    );
}

#[test]
fn names_that_spark_or_java_wrote_are_read_and_kept() {
    let by_spark = read(&load("field/spark-4-names.avro"), AvroReaderBuilder::new()).unwrap();
    let written_again = read(
        &write(&by_spark, |builder| builder).unwrap(),
        AvroReaderBuilder::new(),
    )
    .unwrap();
    for rows in [by_spark, written_again] {
        assert_eq!(
            (values(&rows["größe"]), values(&rows["日期"])),
            (vec![1], vec![2])
        );
    }

    // Java checks no name when it reads a file.
    let unchecked = container(json!([{"name": "user-id", "type": "int"}]), &[], &[5]);
    assert_eq!(
        values(&read(&unchecked, AvroReaderBuilder::new()).unwrap()["user-id"]),
        [5]
    );
}

#[test]
fn an_invalid_logical_type_gives_way_to_the_type_beneath_it() {
    let one_byte = |logical: Value| {
        let mut definition = json!({"type": "fixed", "name": "f", "size": 1});
        definition
            .as_object_mut()
            .unwrap()
            .extend(logical.as_object().unwrap().clone());
        let file = container(json!([{"name": "a", "type": definition}]), &[], &[1]);
        read(&file, AvroReaderBuilder::new()).unwrap()["a"]
            .data_type()
            .clone()
    };
    assert_eq!(
        one_byte(json!({"logicalType": "decimal", "precision": 2})),
        DataType::Decimal128(2, 0)
    );
    let invalid = [
        json!({"logicalType": "decimal", "precision": 3}),
        json!({"logicalType": "decimal", "precision": 1, "scale": 2}),
        json!({"logicalType": "decimal", "precision": 0}),
        json!({"logicalType": "decimal"}),
        json!({"logicalType": "duration"}),
        json!({"logicalType": "uuid"}),
        json!({"logicalType": 7}),
    ];
    for logical in invalid {
        assert_eq!(
            one_byte(logical.clone()),
            DataType::FixedSizeBinary(1),
            "{logical}"
        );
    }
}

#[test]
fn a_schema_may_hold_comments() {
    let text = r#"/* Licensed to you. */ {"type": "record", "name": "r", // the row
        "doc": "see http://example.org/*", "fields": [{"name": "id", "type": "int"}]} // the end"#;
    let schema: AvroSchema = text.parse().unwrap();
    let file = write(&batch([("id", ints([1]))]), |builder| {
        builder.with_avro_schema(schema)
    })
    .unwrap();
    let header = String::from_utf8_lossy(&file);
    assert!(header.contains("http://example.org/*") && !header.contains("Licensed"));
}

/// A file whose string `s` is the bytes 80 01, which are not UTF-8.
pub fn with_invalid_text() -> Vec<u8> {
    container(
        json!([{"name": "day", "type": logical("date")}, {"name": "s", "type": ["null", "string"]}]),
        &LEGACY,
        &[HYBRID_DAY.into(), 1, 2, 64],
    )
}

#[test]
fn text_that_is_not_utf8_is_named_or_replaced() {
    let error = read(&with_invalid_text(), AvroReaderBuilder::new()).unwrap_err();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::InvalidText, Some("s"))
    );

    let replacing = AvroReaderBuilder::new()
        .with_rebase_options(ReadOptions::new().with_replace_invalid_utf8(true));
    assert_eq!(
        read(&with_invalid_text(), replacing).unwrap()["s"]
            .as_string::<i32>()
            .value(0),
        "\u{fffd}\u{1}"
    );
}

#[test]
fn a_fixed_type_of_absurd_size_is_refused() {
    let huge =
        json!([{"name": "a", "type": ["null", {"type": "fixed", "name": "f", "size": i32::MAX}]}]);
    assert_mentions(
        read(&container(huge, &[], &[0]), AvroReaderBuilder::new()).unwrap_err(),
        &["at most 16 MiB"],
    );
}
