//! The fields that make a list of tables a plan: each table's options, and the questions that an audit has left open.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::settings::TableSettings;
use crate::dataset::file::ReadSettings;
use crate::dataset::table::selection::Pattern;

/// What an audit says about a table, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    /// No value depends on the calendar, or all are proleptic.
    Clean,
    /// It has legacy values, which a repair fixes.
    Repairable,
    /// Some of it was not read.
    Unread,
    /// A file looks like a copy that has lost its calendar.
    Suspect,
    /// A copy through nanoseconds has wrapped or clamped its sentinels.
    Destroyed,
}

impl Verdict {
    pub const ALL: [Self; 5] = [
        Self::Clean,
        Self::Repairable,
        Self::Suspect,
        Self::Destroyed,
        Self::Unread,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Repairable => "repairable",
            Self::Unread => "unread",
            Self::Suspect => "suspect",
            Self::Destroyed => "destroyed",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PlanFields {
    /// Set if an audit wrote the line.
    pub verdict: Option<Verdict>,
    pub settings: TableSettings,
    pub include: Vec<Pattern>,
    /// What has to be done to the line before its table may be converted.
    pub open_question: Option<&'static str>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text or a list of texts")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

fn listed(texts: Option<Texts>) -> Vec<String> {
    match texts {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Many(texts)) => texts,
        None => Vec::new(),
    }
}

impl PlanFields {
    /// Takes its own out of the `fields` of a line.
    pub fn take_from(fields: &mut BTreeMap<String, Value>) -> Result<Self, String> {
        let asks_for_calendar = fields.get("unknown_calendar") == Some(&Value::Null);
        let has_candidates = !listed(take(fields, "zone_candidates")?).is_empty();
        let verdict = take(fields, "verdict")?;
        let settings = TableSettings {
            time_zones: listed(take(fields, "time_zone")?),
            unknown_calendar: take(fields, "unknown_calendar")?,
            copied_from_legacy: take(fields, "copied_from_legacy")?,
            timestamp_type: take(fields, "timestamp_type")?,
        };
        let checked = settings
            .apply_to(&ReadSettings::default())
            .and(settings.timestamp_type());
        checked.map_err(|error| error.to_string())?;
        let patterns = listed(take(fields, "include")?);
        let include: crate::Result<Vec<Pattern>> =
            patterns.iter().map(|text| Pattern::new(text)).collect();
        if verdict.is_some() {
            for found_by_audit in ["rows", "misread", "to_do"] {
                fields.remove(found_by_audit);
            }
            refuse_misspelled(fields)?;
        }

        let open_question = match verdict {
            None => None,
            Some(Verdict::Destroyed | Verdict::Unread) => {
                Some("see to it and audit it again, or take its line out")
            }
            Some(Verdict::Suspect) if settings.copied_from_legacy.is_none() => Some(
                "set \"copied_from_legacy\" in its line to true or false, or take the line out",
            ),
            _ if asks_for_calendar => {
                Some("set \"unknown_calendar\" in its line to \"legacy\" or \"corrected\"")
            }
            _ if has_candidates && settings.time_zones.is_empty() => {
                Some("set \"time_zone\" in its line to the zone that its writer ran in")
            }
            _ => None,
        };
        Ok(Self {
            verdict,
            settings,
            include: include.map_err(|error| error.to_string())?,
            open_question,
        })
    }
}

fn take<T: DeserializeOwned>(
    fields: &mut BTreeMap<String, Value>,
    name: &str,
) -> Result<Option<T>, String> {
    serde_json::from_value(fields.remove(name).unwrap_or_default())
        .map_err(|error| format!("{name:?}: {error}"))
}

/// People edit a plan, and an option that is ignored would change what is written.
fn refuse_misspelled(others: &BTreeMap<String, Value>) -> Result<(), String> {
    let is_misspelled = |field: &&String| {
        let field = field.to_lowercase();
        [
            "time", "zone", "tz", "unknown", "calendar", "copied", "includ", "exclud",
        ]
        .iter()
        .any(|start| field.starts_with(start))
    };
    match others.keys().find(is_misspelled) {
        Some(field) => Err(format!(
            "{field:?} is none of time_zone, unknown_calendar, copied_from_legacy, timestamp_type and include"
        )),
        None => Ok(()),
    }
}
