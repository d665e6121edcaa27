//! Avro schemas, from text and from files.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::{DataType, Schema, SchemaRef};
use json_comments::CommentSettings;
use serde_json::Value;

use super::decoder::{Strings, decoder, has_too_wide_decimal, invalid_schema};
use super::empty_items::Shape;
use super::schema_tree::{Expander, rules_of_type};
use crate::error::{Error, ErrorKind, Result};
use crate::location::local_path;
use crate::policy::StringOptions;
use crate::schema_evolution::conform::{AvroFieldRules, Conformer, Matching};

const MAX_BYTES: u64 = 16 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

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
    /// The text as it was given, unless it had comments.
    pub(crate) json: String,
    pub(super) tree: Value,
    /// Whether the field `arrow` has strings as text or as bytes.
    pub(super) strings: Strings,
    arrow: SchemaRef,
    rules: AvroFieldRules,
    /// The columns with a decimal of more digits than Arrow holds. In `arrow`, that is bytes.
    too_wide: Vec<usize>,
    /// Set if a record can declare array items that take no bytes.
    pub(super) shape: Option<Shape>,
}

impl AvroSchema {
    /// Reads a schema file, as Spark's `avroSchemaUrl` does. `location` is a path or a `file:` URL.
    ///
    /// The file may be UTF-8, or UTF-16 with a byte order mark.
    ///
    /// # Errors
    /// For another scheme, a file that cannot be read or is over 16 MiB, or an invalid schema.
    pub fn from_file(location: impl AsRef<Path>) -> Result<Self> {
        let location = location.as_ref();
        let read = || Self::from_reader(std::fs::File::open(local_path(location)?)?);
        read().map_err(|error| error.in_file(location))
    }

    pub(crate) fn from_reader(file: impl Read) -> Result<Self> {
        read_text(file)?.parse()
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
        if let Some(url) = options.text(&["avroSchemaUrl"]) {
            return Self::from_file(url).map(Some);
        }
        Ok(None)
    }

    /// A file's own schema. Its defaults are of no use, so they need not be valid, and any name is taken.
    pub(crate) fn of_writer(text: &str) -> Result<Self> {
        let (schema, _expanded) = Self::parse(text, Expander::taking_any_name())?;
        Ok(schema)
    }

    /// The schema, and its JSON with each named type written out.
    fn parse(text: &str, mut expander: Expander) -> Result<(Self, Value)> {
        let (json, tree) = without_comments(text)?;
        let expanded = expander.expand(&tree, "", 0)?;
        if expanded["type"] != "record" {
            return Err(invalid_schema("its top level is not a record"));
        }
        let fields = expanded["fields"].as_array().map_or(&[][..], Vec::as_slice);
        let schema = Self {
            too_wide: (0..fields.len())
                .filter(|column| has_too_wide_decimal(&fields[*column]))
                .collect(),
            arrow: to_arrow(&tree, Strings::AsText)?,
            shape: Shape::if_needed(&expanded),
            json,
            tree,
            strings: Strings::AsText,
            rules: AvroFieldRules::default(),
        };
        Ok((schema, expanded))
    }

    /// Fails if Arrow cannot hold one of the columns that `is_wanted` accepts by its position.
    pub(crate) fn check_arrow_holds(&self, is_wanted: impl Fn(&usize) -> bool) -> Result<()> {
        let Some(column) = self.too_wide.iter().find(|column| is_wanted(column)) else {
            return Ok(());
        };
        let error = Error::new(
            ErrorKind::Unsupported,
            "Arrow holds no decimal of more than 76 digits",
        );
        Err(error
            .with_advice("choose the other `columns`")
            .in_column(self.arrow.field(*column).name()))
    }

    /// The same schema, for batches that carry its strings as bytes.
    pub(super) fn with_strings_as_bytes(self) -> Result<Self> {
        Ok(Self {
            strings: Strings::AsBytes,
            arrow: to_arrow(&self.tree, Strings::AsBytes)?,
            ..self
        })
    }

    pub(super) fn conformer(&self, matching: Matching) -> Conformer {
        Conformer {
            rules: self.rules.clone(),
            ..Conformer::new(self.arrow.clone(), matching)
        }
    }
}

impl FromStr for AvroSchema {
    type Err = Error;

    fn from_str(json: &str) -> Result<Self> {
        let json = json.trim_start_matches(BYTE_ORDER_MARK).trim();
        let (mut schema, expanded) = Self::parse(json, Expander::default())?;
        schema.check_arrow_holds(|_| true).map_err(invalid_schema)?;
        let record = DataType::Struct(schema.arrow.fields().clone());
        schema.rules = rules_of_type(&expanded, &record)?;
        Ok(schema)
    }
}

/// The fields that `arrow-avro` decodes such records into, without the schema's own metadata.
fn to_arrow(tree: &Value, strings: Strings) -> Result<SchemaRef> {
    let decoded = decoder(tree, None, strings, 1)?.schema();
    Ok(Arc::new(Schema::new(decoded.fields().clone())))
}

/// The JSON of `text`, as text and parsed. Java's parser allows `//` and `/* */` comments in a schema.
fn without_comments(text: &str) -> Result<(String, Value)> {
    if let Ok(tree) = serde_json::from_str(text) {
        return Ok((text.to_owned(), tree));
    }
    // The line break ends a comment on the last line.
    let text = format!("{text}\n");
    let stripped = CommentSettings::c_style().strip_comments(text.as_bytes());
    match serde_json::from_reader::<_, Value>(std::io::BufReader::new(stripped)) {
        Ok(tree) => Ok((tree.to_string(), tree)),
        Err(error) => Err(invalid_schema(format_args!("it is not JSON ({error})"))),
    }
}

fn read_text(file: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid_schema("the file is over 16 MiB"));
    }
    decode_text(bytes).ok_or_else(|| invalid_schema("the file is not UTF-8 text; save it as that"))
}

fn decode_text(bytes: Vec<u8>) -> Option<String> {
    match bytes.as_slice() {
        [0xff, 0xfe, ..] => decode_utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] => decode_utf16(&bytes, u16::from_be_bytes),
        // JSON with a zero byte is UTF-16 that lacks its byte order mark.
        _ if bytes.contains(&0) => None,
        _ => String::from_utf8(bytes).ok(),
    }
}

fn decode_utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, _) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(to_unit).collect();
    String::from_utf16(&units).ok()
}
