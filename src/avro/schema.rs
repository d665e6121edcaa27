//! Avro schemas, from text and from files.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow_avro::reader::{Decoder, DecoderMode, ReaderBuilder};
use arrow_avro::schema::{self as upstream, SchemaStore};
use serde_json::Value;

use super::schema_tree::{Expander, hints};
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_decoder_panic;
use crate::policy::StringOptions;
use crate::resolve::conform::{Conformer, Hints, Matching};

const MAX_BYTES: u64 = 16 << 20;

/// The Avro schema of a record, to read into or to write with.
///
/// ```
/// use parquet_rebase::avro::AvroSchema;
///
/// let schema: AvroSchema = r#"{"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}]}"#.parse()?;
/// assert_eq!(schema.arrow_schema().field(0).name(), "id");
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AvroSchema {
    pub(crate) json: String,
    arrow: SchemaRef,
    hints: Hints,
}

pub(super) fn invalid_schema(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidOption, format!("the Avro schema cannot be used: {cause}"))
}

/// To Spark a `uuid` string is a string. `arrow-avro` would parse it, and lose its spelling.
pub(super) fn with_uuids_as_text(json: &str) -> String {
    fn strip(schema: &mut Value) {
        match schema {
            Value::Array(parts) => parts.iter_mut().for_each(strip),
            Value::Object(parts) => {
                if parts.get("type").is_some_and(|kind| kind == "string") {
                    parts.remove("logicalType");
                }
                parts.iter_mut().filter(|(key, _)| *key != "default").for_each(|(_, part)| strip(part));
            }
            _ => {}
        }
    }
    let Ok(mut schema) = serde_json::from_str(json) else { return json.to_owned() };
    strip(&mut schema);
    schema.to_string()
}

/// A decoder of bare records.
pub(super) fn decoder(writer: &str, reader: Option<String>, batch_size: usize) -> Result<Decoder> {
    catch_decoder_panic(|| {
        let mut store = SchemaStore::new();
        store.register(upstream::AvroSchema::new(with_uuids_as_text(writer))).map_err(invalid_schema)?;
        let builder =
            ReaderBuilder::new().with_writer_schema_store(store).with_decoder_mode(DecoderMode::UnframedDatum);
        let builder = reader
            .map(|json| upstream::AvroSchema::new(with_uuids_as_text(&json)))
            .into_iter()
            .fold(builder, ReaderBuilder::with_reader_schema);
        builder
            .with_tz(arrow_avro::codec::Tz::Utc)
            .with_batch_size(batch_size.max(1))
            .build_decoder()
            .map_err(invalid_schema)
    })
}

impl AvroSchema {
    /// Reads a schema file, as Spark's `avroSchemaUrl` does. `location` is a path or a `file:` URL.
    ///
    /// The file may be UTF-8, or UTF-16 with a byte order mark.
    ///
    /// # Errors
    /// For another scheme, a file that cannot be read or is over 16 MiB, or an invalid schema.
    pub fn from_file(location: impl AsRef<Path>) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            std::fs::File::open(crate::location::local_path(location.as_ref())?)?
                .take(MAX_BYTES + 1)
                .read_to_end(&mut bytes)?;
            if bytes.len() as u64 > MAX_BYTES {
                return Err(invalid_schema("the file is over 16 MiB"));
            }
            decode_text(bytes).ok_or_else(|| invalid_schema("the file is not UTF-8 text; save it as that"))?.parse()
        };
        read().map_err(|error| error.in_file(location.as_ref()))
    }

    /// The Arrow schema of such records.
    pub fn arrow_schema(&self) -> &SchemaRef {
        &self.arrow
    }

    /// Spark's `avroSchema`, or else its `avroSchemaUrl`.
    pub(super) fn from_strings(options: &StringOptions) -> Result<Option<Self>> {
        if let Some(json) = options.text(&["avroSchema"]) {
            return json.parse().map(Some);
        }
        options.text(&["avroSchemaUrl"]).map(Self::from_file).transpose()
    }

    /// A file's own schema, whose defaults are of no use and need not be valid.
    pub(crate) fn of_writer(json: &str) -> Result<Self> {
        Ok(Self::parse(json)?.0)
    }

    fn parse(json: &str) -> Result<(Self, Value)> {
        let tree =
            serde_json::from_str(json).map_err(|error| invalid_schema(format_args!("it is not JSON ({error})")))?;
        let expanded = Expander::default().expand(&tree, "", 0)?;
        if expanded["type"] != "record" {
            return Err(invalid_schema("its top level is not a record"));
        }
        let arrow = Arc::new(Schema::new(decoder(json, None, 1)?.schema().fields().clone()));
        Ok((Self { json: json.to_owned(), arrow, hints: Hints::default() }, expanded))
    }

    pub(super) fn conformer(&self, matching: Matching) -> Conformer {
        Conformer { hints: self.hints.clone(), ..Conformer::new(self.arrow.clone(), matching) }
    }
}

impl FromStr for AvroSchema {
    type Err = Error;

    fn from_str(json: &str) -> Result<Self> {
        let (schema, expanded) = Self::parse(json.trim_start_matches('\u{feff}').trim())?;
        Ok(Self { hints: hints(&expanded, &DataType::Struct(schema.arrow.fields().clone()))?, ..schema })
    }
}

fn decode_text(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes.as_slice() {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        // Only UTF-16 puts a zero byte in JSON.
        _ => return String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')),
    };
    String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
}
