//! What a file says about its writer.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::internal::keys::{CALENDAR_KEYS, SPARK_PREFIX, is_trace_of_spark_or_hive};

/// Arrow's writers keep their own schema here, and in it the keys of the file that they copied.
const ARROW_SCHEMA: &str = "ARROW:schema";

/// The parts of a Parquet footer that show its calendar, as plain strings.
#[derive(Clone, Debug)]
pub struct Footer<'a> {
    created_by: &'a str,
    keys: Vec<(&'a str, &'a str)>,
    schema_name: Option<&'a str>,
}

impl<'a> Footer<'a> {
    /// `keys` are all of the footer's key-value metadata, in their order. Some count without a value, so keep those.
    pub fn new(
        created_by: Option<&'a str>,
        keys: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Self {
        let keys = keys
            .into_iter()
            .map(|(key, value)| (key, value.unwrap_or("")));
        Self {
            created_by: created_by.unwrap_or(""),
            keys: keys.collect(),
            schema_name: None,
        }
    }

    /// The name of the root of the Parquet schema. Without it, the calendar of a file from Hive 1 is unknown.
    pub fn with_schema_name(self, name: &'a str) -> Self {
        Self {
            schema_name: Some(name),
            ..self
        }
    }
}

/// What a decision asks of a Parquet footer or an Avro header.
pub trait FooterKeys {
    /// The value of `key`. If the key repeats, the last one wins.
    fn get(&self, key: &str) -> Option<&str>;
    /// `None` for Avro, whose files do not name their writer.
    fn created_by(&self) -> Option<&str>;
    /// The name of the root of the Parquet schema.
    fn schema_name(&self) -> Option<&str>;
    /// Whether the data passed through Spark or Hive, even if only the embedded Arrow schema remembers it.
    fn mentions_spark_or_hive(&self) -> bool;
}

impl FooterKeys for Footer<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.keys.iter().rfind(|(name, _)| *name == key)?;
        Some(value)
    }

    fn created_by(&self) -> Option<&str> {
        Some(self.created_by)
    }

    fn schema_name(&self) -> Option<&str> {
        self.schema_name
    }

    fn mentions_spark_or_hive(&self) -> bool {
        if self
            .keys
            .iter()
            .any(|(key, _)| is_trace_of_spark_or_hive(key))
        {
            return true;
        }
        let Some(embedded) = self.get(ARROW_SCHEMA) else {
            return false;
        };
        // A schema that cannot be read does not rule it out.
        let Ok(schema) = BASE64_STANDARD.decode(embedded) else {
            return true;
        };
        // Its keys stand in it as plain text. A column with such a name counts too, which can only cause an error.
        let schema = String::from_utf8_lossy(&schema);
        schema.contains(SPARK_PREFIX) || CALENDAR_KEYS.iter().any(|key| schema.contains(key))
    }
}
