//! Avro files. The helpers here build them byte by byte from the specification.

mod calendars;
mod damage;
mod resolution;
mod schema_text;

use parquet_rebase::Result;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::avro::{AvroReaderBuilder, AvroSchema, AvroWriterBuilder};
use serde_json::{Value, json};

use crate::support::*;

pub fn read(file: &[u8], builder: AvroReaderBuilder) -> Result<RecordBatch> {
    collect(builder.build(file)?)
}

fn read_default(file: &[u8]) -> Result<RecordBatch> {
    read(file, AvroReaderBuilder::new())
}

/// Writes `rows` for Spark 2.4, unless `configure` sets other options.
fn write_configured(
    rows: &RecordBatch,
    configure: impl FnOnce(AvroWriterBuilder) -> AvroWriterBuilder,
) -> Result<Vec<u8>> {
    let builder = AvroWriterBuilder::new(rows.schema()).with_rebase_options(for_spark());
    let mut writer = configure(builder).build(Vec::new())?;
    writer.write(rows)?;
    writer.finish()
}

fn write_default(rows: &RecordBatch) -> Result<Vec<u8>> {
    write_configured(rows, |builder| builder)
}

/// The text of a schema with these fields.
fn record(fields: Value) -> String {
    json!({"type": "record", "name": "r", "fields": fields}).to_string()
}

fn schema_of(fields: Value) -> AvroSchema {
    record(fields).parse().unwrap()
}

fn reading_into(fields: Value) -> AvroReaderBuilder {
    AvroReaderBuilder::new().with_avro_schema(schema_of(fields))
}

fn logical(name: &str) -> Value {
    let stored_as = if name == "date" { "int" } else { "long" };
    json!({"type": stored_as, "logicalType": name})
}

/// `value` as Avro encodes an int or a long: in zigzag form, seven bits to a byte.
fn long(value: i64) -> Vec<u8> {
    const MORE_FOLLOW: u8 = 0x80;

    let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
    let mut bytes = Vec::new();
    while zigzag >= u64::from(MORE_FOLLOW) {
        bytes.push(zigzag as u8 | MORE_FOLLOW);
        zigzag >>= 7;
    }
    bytes.push(zigzag as u8);
    bytes
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&long(bytes.len() as i64), bytes].concat()
}

/// Ends the header and each block of the files that [`container`] builds.
const SYNC_MARKER: [u8; 16] = [7; 16];

/// The start of a container file, up to its first block.
fn header(fields: Value, keys: &[(&str, &str)]) -> Vec<u8> {
    let schema = record(fields);
    let mut entries = keys.to_vec();
    entries.push(("avro.schema", &schema));

    let mut header = b"Obj\x01".to_vec();
    header.extend(long(entries.len() as i64));
    for (key, value) in entries {
        header.extend(with_length(key.as_bytes()));
        header.extend(with_length(value.as_bytes()));
    }
    let no_more_entries = 0;
    header.extend(long(no_more_entries));
    header.extend(SYNC_MARKER);
    header
}

/// A container file by the Avro specification, with one record whose encoding is these numbers.
fn container(fields: Value, keys: &[(&str, &str)], numbers: &[i64]) -> Vec<u8> {
    let encoded: Vec<u8> = numbers.iter().copied().flat_map(long).collect();

    let mut file = header(fields, keys);
    let record_count = 1;
    file.extend(long(record_count));
    file.extend(with_length(&encoded));
    file.extend(SYNC_MARKER);
    file
}

/// The header keys of a file in the hybrid calendar.
const LEGACY: [(&str, &str); 2] = [
    ("org.apache.spark.legacyDateTime", ""),
    ("org.apache.spark.timeZone", LOS_ANGELES),
];

/// A file whose string `s` is the bytes 80 01, which are not UTF-8.
pub fn with_invalid_text() -> Vec<u8> {
    let fields = json!([
        {"name": "day", "type": logical("date")},
        {"name": "s", "type": ["null", "string"]},
    ]);
    // After the day come the string's branch, its length, and a number that is encoded as 80 01.
    container(fields, &LEGACY, &[HYBRID_DAY.into(), 1, 2, 64])
}
