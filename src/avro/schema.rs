//! Avro schemas, from text and from files.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::{DataType, Schema, SchemaRef};
use json_comments::CommentSettings;
use serde_json::Value;

use super::decoder::{Strings, decoder, invalid_schema};
use super::schema_tree::{Expander, hints};
use crate::error::{Error, Result};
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
    /// The text as it was given, unless it had comments.
    pub(crate) json: String,
    pub(super) tree: Value,
    /// How `arrow` has the strings.
    pub(super) strings: Strings,
    arrow: SchemaRef,
    hints: Hints,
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
            decode_text(bytes)
                .ok_or_else(|| invalid_schema("the file is not UTF-8 text; save it as that"))?
                .parse()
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
        options
            .text(&["avroSchemaUrl"])
            .map(Self::from_file)
            .transpose()
    }

    /// A file's own schema. Its defaults are of no use, so they need not be valid, and any name is taken.
    pub(crate) fn of_writer(text: &str) -> Result<Self> {
        Ok(Self::parse(text, Expander::taking_any_name())?.0)
    }

    /// The schema, and its JSON with each named type written out.
    fn parse(text: &str, mut expander: Expander) -> Result<(Self, Value)> {
        let (json, tree) = without_comments(text)?;
        let expanded = expander.expand(&tree, "", 0)?;
        if expanded["type"] != "record" {
            return Err(invalid_schema("its top level is not a record"));
        }
        let fields = decoder(&tree, None, Strings::AsText, 1)?
            .schema()
            .fields()
            .clone();
        Ok((
            Self {
                json,
                tree,
                strings: Strings::AsText,
                arrow: Arc::new(Schema::new(fields)),
                hints: Hints::default(),
            },
            expanded,
        ))
    }

    /// The same schema, for batches that carry its strings as bytes.
    pub(super) fn with_strings_as_bytes(self) -> Result<Self> {
        let fields = decoder(&self.tree, None, Strings::AsBytes, 1)?
            .schema()
            .fields()
            .clone();
        Ok(Self {
            strings: Strings::AsBytes,
            arrow: Arc::new(Schema::new(fields)),
            ..self
        })
    }

    pub(super) fn conformer(&self, matching: Matching) -> Conformer {
        Conformer {
            hints: self.hints.clone(),
            ..Conformer::new(self.arrow.clone(), matching)
        }
    }
}

impl FromStr for AvroSchema {
    type Err = Error;

    fn from_str(json: &str) -> Result<Self> {
        let (schema, expanded) = Self::parse(
            json.trim_start_matches('\u{feff}').trim(),
            Expander::default(),
        )?;
        Ok(Self {
            hints: hints(&expanded, &DataType::Struct(schema.arrow.fields().clone()))?,
            ..schema
        })
    }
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

fn decode_text(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes.as_slice() {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        // Only UTF-16 puts a zero byte in JSON.
        _ => {
            return String::from_utf8(bytes)
                .ok()
                .filter(|text| !text.contains('\0'));
        }
    };
    String::from_utf16(
        &bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(unit)
            .collect::<Vec<_>>(),
    )
    .ok()
}
