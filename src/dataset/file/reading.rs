//! How each file of a dataset is read.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::avro::AvroSchema;
use crate::policy::ReadOptions;

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    pub rebase: ReadOptions,
    pub avro_schema: Option<AvroSchema>,
    pub positional_field_matching: bool,
    pub wall_clock: bool,
}

impl Serialize for ReadSettings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.rebase.fallback.is_some() {
            return Err(ser::Error::custom(
                "a fallback time zone has a callback; use time_zone in its place",
            ));
        }
        let schema = self.avro_schema.as_ref().map(|schema| &schema.json);
        (
            self.rebase.to_string(),
            schema,
            self.positional_field_matching,
            self.wall_clock,
        )
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ReadSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (rebase, schema, positional_field_matching, wall_clock) =
            <(String, Option<String>, _, _)>::deserialize(deserializer)?;
        Ok(Self {
            rebase: rebase.parse().map_err(de::Error::custom)?,
            avro_schema: schema
                .map(|json| json.parse())
                .transpose()
                .map_err(de::Error::custom)?,
            positional_field_matching,
            wall_clock,
        })
    }
}
