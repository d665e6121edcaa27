//! Reading into, and writing with, a schema that differs from that of the data.

use std::sync::Arc;

use parquet_rebase::ErrorKind;
use parquet_rebase::arrow::array::{AsArray, Int64Array, RecordBatch, StringArray, StructArray};
use parquet_rebase::arrow::datatypes::{DataType, Field, Schema};
use parquet_rebase::avro::AvroReaderBuilder;
use serde_json::{Value, json};

use super::{
    LEGACY, SYNC_MARKER, container, logical, read, read_default, reading_into, schema_of,
    write_configured, write_default,
};
use crate::support::*;

#[test]
fn a_reader_schema_gives_defaults_aliases_promotions_and_units() {
    let stored = json!([
        {"name": "old", "type": "int"},
        {"name": "AT", "type": logical("timestamp-millis")},
    ]);
    let file = container(stored, &LEGACY, &[5, HYBRID_MICROS.div_euclid(1000)]);
    let wanted = reading_into(json!([
        {"name": "added", "type": logical("date"), "default": HYBRID_DAY},
        {"name": "at", "type": [logical("timestamp-micros"), "null"]},
        {"name": "new", "aliases": ["old"], "type": "long"},
    ]));
    let whole_millis = PROLEPTIC_MICROS.div_euclid(1000) * 1000;
    let expected = [
        // A default is not stored in the file, so it is not rebased.
        days([HYBRID_DAY]),
        micros([whole_millis]),
        Arc::new(Int64Array::from(vec![5])),
    ];
    assert_eq!(read(&file, wanted).unwrap().columns(), expected);

    let without_default = reading_into(json!([{"name": "absent", "type": "int"}]));
    let error = read(&file, without_default).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::SchemaMismatch);
    assert_eq!(error.column(), Some("absent"));
}

/// One row of the struct `a`, which holds an integer and a text under these names.
fn nested_pair(integer_name: &str, text_name: &str) -> RecordBatch {
    let pair = batch([
        (integer_name, ints([1])),
        (text_name, Arc::new(StringArray::from(vec!["x"]))),
    ]);
    batch([("a", Arc::new(StructArray::from(pair)))])
}

#[test]
fn the_reader_matches_by_position_at_every_depth() {
    let file = write_default(&nested_pair("id", "label")).unwrap();
    let swapped = nested_pair("label", "id");
    let by_name = AvroReaderBuilder::new().with_schema(swapped.schema());
    let by_position = by_name.clone().with_positional_field_matching(true);

    assert_eq!(read(&file, by_position).unwrap(), swapped);
    let error = read(&file, by_name).unwrap_err();
    assert_mentions(error, &["a.label", "Utf8", "Int32"]);
}

#[test]
fn the_writer_matches_by_position_at_every_depth() {
    let given = nested_pair("id", "label");
    let swapped = json!({"type": "record", "name": "record", "fields": [
        {"name": "label", "type": "int"},
        {"name": "id", "type": ["string", "null"]},
    ]});
    let schema = schema_of(json!([{"name": "b", "type": swapped}]));

    let by_position = write_configured(&given, |builder| {
        builder
            .with_avro_schema(schema.clone())
            .with_positional_field_matching(true)
    });
    let rows = read_default(&by_position.unwrap()).unwrap();
    assert_eq!(values(&rows["b"].as_struct()["label"]), [1]);

    let by_name = write_configured(&given, |builder| builder.with_avro_schema(schema));
    assert_eq!(by_name.unwrap_err().kind(), ErrorKind::SchemaMismatch);
}

#[test]
fn a_position_that_the_file_lacks_is_null() {
    let given = nested_pair("id", "label");
    let file = write_default(&given).unwrap();
    let one_more = Schema::new(vec![
        given.schema().field(0).clone(),
        Field::new("more", DataType::Int32, true),
    ]);
    let reader = AvroReaderBuilder::new()
        .with_schema(one_more.into())
        .with_positional_field_matching(true);
    assert_eq!(numbers(&read(&file, reader).unwrap()["more"]), [None]);
}

/// A record type of nullable integers.
fn named(name: &str, fields: &[&str]) -> Value {
    let fields = fields
        .iter()
        .map(|field| json!({"name": field, "type": ["null", "int"]}));
    json!({"type": "record", "name": name, "fields": fields.collect::<Value>()})
}

#[test]
fn a_record_in_a_union_goes_to_the_branch_of_its_name() {
    let only_field = |kind: Value| json!([{"name": "u", "type": kind}]);
    let a_or_b = || json!([named("A", &["x"]), named("B", &["x"])]);
    // The branch B, the branch of `x` that is not null, and its value.
    let file = container(only_field(a_or_b()), &[], &[1, 1, 7]);

    let reordered = json!([named("A", &["y"]), "int", named("shop.B", &["y", "x"])]);
    let mut renamed = named("C", &["x"]);
    renamed["aliases"] = json!(["B"]);
    let with_alias = json!([named("D", &["x"]), renamed]);
    for (wanted, branch) in [(a_or_b(), 1), (reordered, 2), (with_alias, 1)] {
        let rows = read(&file, reading_into(only_field(wanted))).unwrap();
        let union = rows["u"].as_union();
        assert_eq!(union.type_id(0), branch);
        assert_eq!(values(&union.value(0).as_struct()["x"]), [7]);
    }

    for without_b in [
        json!([named("A", &["x"]), "int"]),
        json!(["null", named("A", &["x"])]),
    ] {
        let error = read(&file, reading_into(only_field(without_b))).unwrap_err();
        assert_mentions(error, &["\"u\"", "no branch for B"]);
    }

    let outside_a_union = container(only_field(named("B", &["x"])), &[], &[1, 7]);
    let rows = read(&outside_a_union, reading_into(only_field(a_or_b()))).unwrap();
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
    let record_b_with_7 = [1, 1, 7].as_slice();
    let spades = [1, 1].as_slice();
    // The length, and the number whose zigzag form is the letter's byte.
    let text_b = [1, i64::from(b'B' / 2)];
    let file = container(
        fields.clone(),
        &[],
        &[record_b_with_7, spades, &text_b].concat(),
    );
    let rows = read_default(&file).unwrap();
    assert_eq!(rows["c"].as_string::<i32>().value(0), "B");
    let written = write_configured(&rows, |builder| {
        builder
            .with_avro_schema(schema_of(fields))
            .with_compression(None)
    })
    .unwrap();
    // The block is nine bytes: its record count, its length, and the seven numbers.
    let block = |file: &[u8]| {
        let end = file.len() - SYNC_MARKER.len();
        file[end - 9..end].to_vec()
    };
    assert_eq!(block(&written), block(&file));
    assert_mentions(String::from_utf8_lossy(&written), &["uuid"]);
}

#[test]
fn a_coarser_given_schema_drops_digits_only_on_request() {
    let rows = batch([("at", micros([-1001]))]);
    let in_millis = schema_of(json!([{"name": "at", "type": logical("timestamp-millis")}]));
    let write_in_millis = |options| {
        write_configured(&rows, |builder| {
            builder
                .with_avro_schema(in_millis.clone())
                .with_rebase_options(options)
        })
    };

    let error = write_in_millis(for_spark().with_allow_truncation(false)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Lossy);
    let file = write_in_millis(for_spark().with_allow_truncation(true)).unwrap();
    assert_eq!(values(&read_default(&file).unwrap()["at"]), [-2]);
}
