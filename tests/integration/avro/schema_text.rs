//! Avro schemas as text: their files, their names, and what is not valid in them.

use std::sync::Arc;

use parquet_rebase::arrow::array::{DurationSecondArray, StructArray};
use parquet_rebase::arrow::datatypes::DataType;
use parquet_rebase::avro::{AvroReaderBuilder, AvroSchema};
use serde_json::{Value, json};

use super::{container, read, read_default, record, write_configured, write_default};
use crate::support::*;

#[test]
fn the_record_gets_its_name_and_namespace() {
    let file = write_configured(&batch([("id", ints([1]))]), |builder| {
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

fn utf16(to_bytes: fn(u16) -> [u8; 2], text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn a_schema_file_reads_as_editors_save_it() {
    const BYTE_ORDER_MARK: char = '\u{feff}';

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my schema.avsc");
    let without_mark = record(json!([{"name": "id", "type": "int"}])) + "\r\n";
    let text = format!("{BYTE_ORDER_MARK}{without_mark}");

    for saved in [
        text.clone().into_bytes(),
        utf16(u16::to_le_bytes, &text),
        utf16(u16::to_be_bytes, &text),
    ] {
        std::fs::write(&path, saved).unwrap();
        let url = format!("file://{}", path.display()).replace(' ', "%20");
        let builder = AvroReaderBuilder::from_spark_options([("avroSchemaUrl", url)]).unwrap();
        let rows = read(&load("spark-4.3.0-legacy.avro"), builder).unwrap();
        assert_eq!(rows.num_columns(), 1);
    }

    for (saved, cause) in [
        (utf16(u16::to_le_bytes, &without_mark), "UTF-8"),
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
    let holds_its_record = json!(["null", "r"]);
    let is_its_own_type = json!({"name": "itself", "type": "itself"});
    let mut too_deep = json!("int");
    for _ in 0..50 {
        too_deep = json!({"type": "array", "items": too_deep});
    }

    for kind in [holds_its_record, is_its_own_type, too_deep] {
        let text = record(json!([{"name": "a", "type": kind}]));
        assert_mentions(text.parse::<AvroSchema>().unwrap_err(), &["recursive"]);
    }
}

#[test]
fn what_avro_cannot_name_or_hold_is_refused_by_column() {
    let nested = Arc::new(StructArray::from(batch([("first name", ints([1]))])));
    assert_mentions(
        write_default(&batch([("s", nested)])).unwrap_err(),
        &["\"first name\"", "rename"],
    );
    let spans = Arc::new(DurationSecondArray::from(vec![1]));
    assert_mentions(
        write_default(&batch([("span", spans)])).unwrap_err(),
        &["\"span\"", "cast it"],
    );
}

#[test]
fn names_that_spark_or_java_wrote_are_read_and_kept() {
    let by_spark = read_default(&load("field/spark-4-names.avro")).unwrap();
    let written_again = read_default(&write_default(&by_spark).unwrap()).unwrap();
    for rows in [by_spark, written_again] {
        assert_eq!(values(&rows["größe"]), [1]);
        assert_eq!(values(&rows["日期"]), [2]);
    }

    // Java checks no name when it reads a file.
    let unchecked = container(json!([{"name": "user-id", "type": "int"}]), &[], &[5]);
    assert_eq!(values(&read_default(&unchecked).unwrap()["user-id"]), [5]);
}

/// The Arrow type of a fixed type of one byte that has these `attributes` too.
fn type_of_one_byte(attributes: Value) -> DataType {
    let mut definition = attributes;
    definition["type"] = json!("fixed");
    definition["name"] = json!("f");
    definition["size"] = json!(1);
    let file = container(json!([{"name": "a", "type": definition}]), &[], &[1]);
    read_default(&file).unwrap()["a"].data_type().clone()
}

#[test]
fn an_invalid_logical_type_gives_way_to_the_type_beneath_it() {
    assert_eq!(
        type_of_one_byte(json!({"logicalType": "decimal", "precision": 2})),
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
            type_of_one_byte(logical.clone()),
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
    let file = write_configured(&batch([("id", ints([1]))]), |builder| {
        builder.with_avro_schema(schema)
    })
    .unwrap();
    let header = String::from_utf8_lossy(&file);
    assert!(header.contains("http://example.org/*"));
    assert!(!header.contains("Licensed"));
}
