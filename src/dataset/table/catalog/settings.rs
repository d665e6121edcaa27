//! The options that a line of a list gives to its table. They win over those of the run.

use serde::{Deserialize, Serialize};

use crate::dataset::file::{ReadSettings, parse_time_zones};
use crate::error::Result;
use crate::policy::{StringOptions, TimestampType};

/// They are text, as in the line, and travel to workers so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableSettings {
    pub time_zones: Vec<String>,
    pub unknown_calendar: Option<String>,
    pub copied_from_legacy: Option<bool>,
    pub timestamp_type: Option<String>,
}

impl TableSettings {
    pub fn apply_to(&self, of_run: &ReadSettings) -> Result<ReadSettings> {
        let mut reading = of_run.clone();
        if !self.time_zones.is_empty() {
            reading.set_time_zones(parse_time_zones(&self.time_zones.join(","))?);
        }
        if let Some(calendar) = &self.unknown_calendar {
            let strings = StringOptions::new([("unknown_calendar", calendar)]);
            reading.rebase = reading.rebase.with_strings(&strings, "parquet")?;
        }
        if let Some(is_a_copy) = self.copied_from_legacy {
            reading.rebase.copied_from_legacy = is_a_copy;
        }
        Ok(reading)
    }

    pub fn timestamp_type(&self) -> Result<Option<TimestampType>> {
        self.timestamp_type.as_deref().map(str::parse).transpose()
    }
}
