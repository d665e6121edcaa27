//! Damaged Avro files.

use parquet_rebase::arrow::array::AsArray;
use parquet_rebase::avro::AvroReaderBuilder;
use parquet_rebase::{ErrorKind, ReadOptions};
use serde_json::json;

use super::{
    SYNC_MARKER, container, header, long, read, read_default, with_invalid_text, with_length,
};
use crate::support::*;

#[test]
fn damaged_framing_is_a_clear_error() {
    let fields = json!([{"name": "id", "type": "int"}]);
    let whole = container(fields.clone(), &[], &[5]);
    let header = header(fields, &[]);
    let ending_after_length = |length| [header.clone(), long(1), long(length)].concat();
    let with_block = |record_count, marker: [u8; 16]| {
        let one_record = with_length(&long(5));
        [
            header.clone(),
            long(record_count),
            one_record,
            marker.to_vec(),
        ]
        .concat()
    };

    let cases = [
        (whole[..whole.len() - 1].to_vec(), "ends too early"),
        (with_block(1, [8; 16]), "wrong sync marker"),
        (ending_after_length(1 << 50), "absurd length"),
        (ending_after_length(1 << 29), "ends too early"),
        (with_block(2, SYNC_MARKER), "cannot be decoded"),
        (with_block(0, SYNC_MARKER), "record count"),
    ];
    for (file, cause) in cases {
        assert_mentions(read_default(&file).unwrap_err(), &[cause]);
    }
}

#[test]
fn text_that_is_not_utf8_is_named_or_replaced() {
    let error = read_default(&with_invalid_text()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidText);
    assert_eq!(error.column(), Some("s"));

    let replacing = AvroReaderBuilder::new()
        .with_rebase_options(ReadOptions::new().with_replace_invalid_utf8(true));
    let rows = read(&with_invalid_text(), replacing).unwrap();
    assert_eq!(rows["s"].as_string::<i32>().value(0), "\u{fffd}\u{1}");
}

#[test]
fn a_fixed_type_of_absurd_size_is_refused() {
    let huge =
        json!([{"name": "a", "type": ["null", {"type": "fixed", "name": "f", "size": i32::MAX}]}]);
    assert_mentions(
        read_default(&container(huge, &[], &[0])).unwrap_err(),
        &["at most 16 MiB"],
    );
}

#[test]
fn an_array_of_billions_of_nulls_is_refused_before_it_is_decoded() {
    let nulls = json!({"type": "array", "items": "null"});
    let fields = json!([
        {"name": "keys", "type": {"type": "map", "values": ["null", "long"]}},
        {"name": "nothing", "type": {"type": "array", "items": nulls}},
    ]);
    // A map of the empty key to 7, and then two arrays of so many nulls.
    let with_twice = |nulls: i64| {
        container(
            fields.clone(),
            &[],
            &[1, 0, 1, 7, 0, 2, nulls, 0, nulls, 0, 0],
        )
    };
    let two_empty_arrays = container(fields.clone(), &[], &[1, 0, 1, 7, 0, 2, 0, 0, 0]);
    assert_eq!(read_default(&two_empty_arrays).unwrap().num_rows(), 1);
    assert_mentions(
        read_default(&with_twice(3)).unwrap_err(),
        &["nothing", "only if it is empty"],
    );
    for nulls in [1 << 31, (1 << 23) + 1, i64::MAX] {
        let error = read_default(&with_twice(nulls)).unwrap_err();
        assert_mentions(error, &["nothing", "over 16777216 array items"]);
    }
}
