//! Sets up `arrow-avro`'s decoder, with a schema that it reads as Java does.

use arrow::datatypes::DECIMAL256_MAX_PRECISION;
use arrow_avro::reader::{Decoder, DecoderMode, ReaderBuilder};
use arrow_avro::schema::{self as upstream, SchemaStore};
use serde_json::{Map, Value};

use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_decoder_panic;

/// How the values of the type `string` are decoded and encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strings {
    AsText,
    /// As `bytes`, which are stored alike and need not be UTF-8. The keys of maps stay text, and so does a `string` in a
    /// union of several types, which may have a branch for bytes already.
    AsBytes,
}

pub(super) fn invalid_schema(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::InvalidOption,
        format!("the Avro schema cannot be used: {cause}"),
    )
}

/// A decoder of bare records that were written with the schema `writer`.
pub(super) fn decoder(
    writer: &Value,
    reader: Option<&Value>,
    strings: Strings,
    batch_size: usize,
) -> Result<Decoder> {
    let mut store = SchemaStore::new();
    let writer = upstream::AvroSchema::new(for_arrow_avro(writer, strings));
    let mut builder = ReaderBuilder::new()
        .with_decoder_mode(DecoderMode::UnframedDatum)
        .with_tz(arrow_avro::codec::Tz::Utc)
        .with_batch_size(batch_size.max(1));
    if let Some(reader) = reader {
        builder =
            builder.with_reader_schema(upstream::AvroSchema::new(for_arrow_avro(reader, strings)));
    }
    catch_decoder_panic(|| {
        store.register(writer).map_err(invalid_schema)?;
        builder
            .with_writer_schema_store(store)
            .build_decoder()
            .map_err(invalid_schema)
    })
}

/// The JSON of `schema`, without the logical types that `arrow-avro` would refuse or misuse.
pub(super) fn for_arrow_avro(schema: &Value, strings: Strings) -> String {
    let mut schema = schema.clone();
    adapt(&mut schema, strings, true);
    schema.to_string()
}

fn adapt(schema: &mut Value, strings: Strings, may_become_bytes: bool) {
    match schema {
        Value::String(name)
            if name == "string" && strings == Strings::AsBytes && may_become_bytes =>
        {
            *name = "bytes".to_owned()
        }
        Value::Array(branches) => {
            let has_one_type = branches.iter().filter(|branch| *branch != "null").count() == 1;
            for branch in branches {
                adapt(branch, strings, has_one_type);
            }
        }
        Value::Object(definition) => {
            if !has_usable_logical_type(definition) {
                definition.remove("logicalType");
            }
            for (key, part) in definition {
                match (key.as_str(), part) {
                    ("type", inner) => adapt(inner, strings, may_become_bytes),
                    ("items" | "values", inner) => adapt(inner, strings, true),
                    ("fields", Value::Array(fields)) => {
                        for field_type in
                            fields.iter_mut().filter_map(|field| field.get_mut("type"))
                        {
                            adapt(field_type, strings, true);
                        }
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

/// The specification has a reader ignore an invalid logical type, and use the type beneath it.
fn has_usable_logical_type(definition: &Map<String, Value>) -> bool {
    let text = |key: &str| definition.get(key).and_then(Value::as_str);
    let size = definition.get("size").and_then(Value::as_u64);
    match (text("type"), text("logicalType")) {
        // To Spark a `uuid` string is a string. `arrow-avro` would parse it, and lose its spelling.
        (Some("string"), _) | (_, None) => false,
        _ if is_too_wide_decimal(definition) => false,
        (Some("bytes"), Some("decimal")) => is_valid_decimal(definition, u64::MAX),
        (Some("fixed"), Some("decimal")) => {
            size.is_some_and(|size| is_valid_decimal(definition, digits_in(size)))
        }
        (Some("fixed"), Some("duration")) => size == Some(12),
        (Some("fixed"), Some("uuid")) => size == Some(16),
        _ => true,
    }
}

/// Such a decimal is decoded as its bytes, so that the other columns can be read.
fn is_too_wide_decimal(definition: &Map<String, Value>) -> bool {
    let most_digits = definition
        .get("size")
        .and_then(Value::as_u64)
        .map_or(u64::MAX, digits_in);
    definition
        .get("logicalType")
        .is_some_and(|name| name == "decimal")
        && is_valid_decimal(definition, most_digits)
        && !is_valid_decimal(definition, DECIMAL256_MAX_PRECISION.into())
}

/// Whether a type, with its named types written out, has a decimal that Arrow cannot hold.
pub(super) fn has_too_wide_decimal(schema: &Value) -> bool {
    match schema {
        Value::Array(parts) => parts.iter().any(has_too_wide_decimal),
        Value::Object(definition) => {
            let mut parts = ["type", "items", "values", "fields"]
                .into_iter()
                .filter_map(|key| definition.get(key));
            is_too_wide_decimal(definition) || parts.any(has_too_wide_decimal)
        }
        _ => false,
    }
}

fn is_valid_decimal(definition: &Map<String, Value>, most_digits: u64) -> bool {
    let precision = definition.get("precision").and_then(Value::as_u64);
    let scale = definition.get("scale").map_or(Some(0), Value::as_u64);
    match (precision, scale) {
        (Some(precision), Some(scale)) => {
            (1..=most_digits).contains(&precision) && scale <= precision
        }
        _ => false,
    }
}

/// The decimal digits that a signed integer of this many bytes always holds.
fn digits_in(bytes: u64) -> u64 {
    let value_bits = bytes.saturating_mul(8).saturating_sub(1);
    (value_bits as f64 * std::f64::consts::LOG10_2) as u64
}
