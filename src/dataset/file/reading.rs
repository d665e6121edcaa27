//! How each file of a dataset is read.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::avro::AvroSchema;
use crate::calendar::zone::TimeZone;
use crate::policy::ReadOptions;

#[derive(Clone, Debug, Default)]
pub(crate) struct ReadSettings {
    pub rebase: ReadOptions,
    /// Two or more zones, of which each file takes the one that its sentinels fit. `rebase` then has none.
    pub time_zones: Vec<TimeZone>,
    pub avro_schema: Option<AvroSchema>,
    pub positional_field_matching: bool,
    pub wall_clock: bool,
}

impl ReadSettings {
    pub fn set_time_zones(&mut self, zones: impl IntoIterator<Item = TimeZone>) {
        self.time_zones.clear();
        for zone in zones {
            if !self.time_zones.contains(&zone) {
                self.time_zones.push(zone);
            }
        }
        let is_single = self.time_zones.len() == 1;
        self.rebase.time_zone = self.time_zones.pop_if(|_| is_single);
    }

    /// The zones that the caller gave, however many.
    pub fn given_zones(&self) -> Vec<TimeZone> {
        self.rebase
            .time_zone
            .iter()
            .chain(&self.time_zones)
            .cloned()
            .collect()
    }
}

/// Takes apart a text such as `America/Chicago,Europe/Berlin`.
pub fn parse_time_zones(text: &str) -> crate::Result<Vec<TimeZone>> {
    let zones: crate::Result<_> = text.split(',').map(|id| id.trim().parse()).collect();
    zones.map_err(|error| error.in_option("time_zone"))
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
            Vec::from_iter(self.time_zones.iter().map(ToString::to_string)),
            schema,
            self.positional_field_matching,
            self.wall_clock,
        )
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ReadSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (rebase, zones, schema, positional_field_matching, wall_clock) =
            <(String, Vec<String>, Option<String>, _, _)>::deserialize(deserializer)?;
        Ok(Self {
            time_zones: zones
                .iter()
                .map(|id| id.parse().map_err(de::Error::custom))
                .collect::<Result<_, _>>()?,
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
