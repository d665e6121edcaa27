//! The verdict on one table, the options that its repair needs, and what to do about it.

use std::path::PathBuf;

use super::findings::TableFindings;
use super::zone::ZoneSearch;
use crate::dataset::file::ReadSettings;
use crate::dataset::table::{Definition, TableSettings, Verdict};
use crate::dataset::words::counted;
use crate::error::Result;
use crate::policy::{RebaseMode, TimestampType};

/// Spells the name of an option as the caller's interface does.
type Spell<'a> = &'a dyn Fn(&str) -> String;

#[derive(Debug)]
pub(crate) struct TableAudit {
    /// Its name in a list, or else its path from the directory that was opened.
    pub title: String,
    pub(super) location: PathBuf,
    pub(super) definition: Option<Definition>,
    pub delta_version: Option<u64>,
    pub found: TableFindings,
    pub verdict: Verdict,
    pub zone: ZoneSearch,
    /// The options that its repair needs, as far as they are known.
    pub settings: TableSettings,
    /// Whether a repair with the audit's own options would lack one of those.
    #[cfg_attr(
        not(feature = "cli"),
        expect(dead_code, reason = "only the command suggests a next step")
    )]
    pub has_new_settings: bool,
}

impl TableAudit {
    pub(super) fn new(
        location: PathBuf,
        definition: Option<&Definition>,
        delta_version: Option<u64>,
        found: TableFindings,
        of_run: &ReadSettings,
    ) -> Result<Self> {
        let listed = definition
            .map(|table| table.plan.settings.clone())
            .unwrap_or_default();
        let reading = listed.apply_to(of_run)?;
        let given_zones = reading.given_zones();
        let zone = ZoneSearch::new(&found, &given_zones, reading.rebase.trust_time_zone);
        let found_calendar = calendar_of_unmarked(&found);
        let given_calendar = reading
            .rebase
            .unknown_calendar
            .filter(|_| found.uses_unknown_calendar);
        let is_in_hive = found.is_from_hive || definition.is_some_and(Definition::is_read_by_hive);
        let cure = one_timestamp_type(&found, is_in_hive)
            .filter(|_| delta_version.is_none() && listed.timestamp_type.is_none());

        let has_new_zones = !zone.decided.is_empty() && zone.decided != given_zones;
        Ok(Self {
            title: definition.map_or_else(
                || location.to_string_lossy().into_owned(),
                |table| table.name.clone(),
            ),
            has_new_settings: has_new_zones || found_calendar.is_some() || cure.is_some(),
            settings: TableSettings {
                time_zones: if zone.is_needed() {
                    zone.decided.iter().map(ToString::to_string).collect()
                } else {
                    listed.time_zones
                },
                unknown_calendar: found_calendar
                    .or(given_calendar)
                    .map(|calendar| calendar.to_string())
                    .or(listed.unknown_calendar),
                copied_from_legacy: found
                    .uses_copied_from_legacy
                    .then_some(true)
                    .or(listed.copied_from_legacy),
                timestamp_type: listed.timestamp_type.or(cure.map(|kind| kind.to_string())),
            },
            verdict: verdict_on(&found),
            definition: definition.cloned(),
            location,
            delta_version,
            found,
            zone,
        })
    }

    pub fn asks_for_zone(&self) -> bool {
        self.zone.is_needed() && self.zone.decided.is_empty()
    }

    pub fn asks_for_calendar(&self) -> bool {
        !self.found.unmarked.is_empty() && self.settings.unknown_calendar.is_none()
    }

    pub fn asks_if_copied(&self) -> bool {
        let has_other_fault = self.found.shifted.is_some() || self.found.destroyed.is_some();
        self.found.plain_copy.is_some()
            && !has_other_fault
            && self.settings.copied_from_legacy.is_none()
    }

    /// Whether a conversion would do it good, once its questions are answered.
    #[cfg(feature = "cli")]
    pub fn can_be_improved(&self) -> bool {
        match self.verdict {
            Verdict::Clean => self.has_new_settings,
            Verdict::Repairable => true,
            _ => self.asks_if_copied(),
        }
    }

    /// Its zones in a few words.
    pub fn zone_in_short(&self) -> String {
        if self.asks_for_zone() {
            let likeliest: Vec<String> = self
                .zone
                .likeliest()
                .map(|zone| format!("{zone}?"))
                .collect();
            return format!(
                "{} ({} fit)",
                likeliest.join(" and "),
                self.zone.candidates().len()
            );
        }
        let mut names: Vec<String> = self.zone.decided.iter().map(ToString::to_string).collect();
        names.extend(
            self.found
                .recorded_zones_in_use
                .iter()
                .filter(|name| !self.settings.time_zones.contains(name))
                .cloned(),
        );
        names.join(", ")
    }

    /// What to do, and who else misreads the table.
    pub fn advice(&self, spell: Spell) -> String {
        let mut sentences = self.steps(spell);
        sentences.extend(self.remarks(spell));
        sentences.join(" ")
    }

    fn steps(&self, spell: Spell) -> Vec<String> {
        let found = &self.found;
        let mut steps = Vec::new();
        if let Some(witness) = &found.destroyed {
            return vec![format!("Copy it anew from its source: {witness}.")];
        }
        if let Some(witness) = &found.shifted {
            let [ignore, modes] = ["ignore_footer", "datetime_rebase_mode"].map(spell);
            steps.push(format!("Copy it anew from its source, or convert that writer's files with {ignore} and {modes}: {witness}."));
        } else if let Some(witness) = &found.plain_copy {
            steps.push(format!(
                "If it is a copy of a legacy table, set {}: {witness}.",
                spell("copied_from_legacy")
            ));
        }
        if let Some(error) = &found.first_error {
            let others = if found.unread > 1 {
                format!(" Nor could {} more.", found.unread - 1)
            } else {
                String::new()
            };
            steps.push(format!(
                "This could not be read: {}.{others}",
                error.to_string_with(spell)
            ));
        }
        if self.asks_for_calendar() {
            steps.push(format!(
                "Set {}: legacy for Spark 2 or Hive 2, else corrected.",
                spell("unknown_calendar")
            ));
        } else if let Some(calendar) = self
            .settings
            .unknown_calendar
            .as_ref()
            .filter(|_| !found.unmarked.is_empty())
        {
            steps.push(format!(
                "Its sentinels say {} {calendar}.",
                spell("unknown_calendar")
            ));
        }
        if self.asks_for_zone() {
            let doubt = if self.zone.doubts_given {
                "The given zone is in doubt. "
            } else {
                ""
            };
            let minutes = counted(self.zone.minutes_apart.unsigned_abs(), "minute");
            steps.push(format!(
                "{doubt}Set {}; the candidates are up to {minutes} apart.",
                spell("time_zone")
            ));
        } else if self.verdict == Verdict::Repairable && !self.asks_for_calendar() {
            steps.push("Repair it.".to_owned());
        }
        steps
    }

    fn remarks(&self, spell: Spell) -> Vec<String> {
        let found = &self.found;
        let cure = match &self.settings.timestamp_type {
            Some(kind) => format!("; {} {kind} cures that", spell("timestamp_type")),
            None => String::new(),
        };
        let mut remarks = Vec::new();
        if self.delta_version.is_none() {
            if let Some((column, types)) = found
                .timestamp_types
                .iter()
                .find(|(_, types)| types.len() > 1)
            {
                let types = Vec::from_iter(types.iter().map(String::as_str)).join(", ");
                remarks.push(format!(
                    "pyarrow and Polars fail on the mixed types of {column:?} ({types}){cure}."
                ));
            } else if found.overflows_nanos {
                remarks.push(format!("Its INT96 overflows in pyarrow and Polars{cure}."));
            }
        }
        if found.needs_wall_clock {
            remarks.push(format!(
                "Python's datetime needs {} for it.",
                spell("wall_clock")
            ));
        }
        if found.has_buckets {
            remarks.push("If a bucket key changes, bucket it anew, or turn spark.sql.sources.bucketing.enabled off.".to_owned());
        }
        remarks
    }
}

fn verdict_on(found: &TableFindings) -> Verdict {
    if found.destroyed.is_some() {
        Verdict::Destroyed
    } else if found.plain_copy.is_some() || found.shifted.is_some() {
        Verdict::Suspect
    } else if found.unread > 0 {
        Verdict::Unread
    } else if found.affected_files > 0 {
        Verdict::Repairable
    } else {
        Verdict::Clean
    }
}

/// The calendar of the files that name none, if sentinels show the same one for each of their writers.
fn calendar_of_unmarked(found: &TableFindings) -> Option<RebaseMode> {
    let first = found
        .unmarked
        .values()
        .next()
        .filter(|calendars| calendars.len() == 1)?;
    found
        .unmarked
        .values()
        .all(|calendars| calendars == first)
        .then(|| first.first()?.parse().ok())?
}

/// The type in which pyarrow and Polars would read the table, and its own engine still can.
fn one_timestamp_type(found: &TableFindings, is_in_hive: bool) -> Option<TimestampType> {
    let mixed = || {
        found
            .timestamp_types
            .values()
            .filter(|types| types.len() > 1)
    };
    let is_mixed = mixed().next().is_some();
    // Micros would drop nanoseconds, and no type gives a timestamp its zone.
    let has_other_types = found
        .timestamp_types
        .values()
        .flatten()
        .any(|name| name == "nanos")
        || mixed().flatten().any(|name| name == "without a zone");
    match is_in_hive {
        _ if has_other_types => None,
        true => (is_mixed && !found.has_avro).then_some(TimestampType::Int96),
        false => (is_mixed || found.overflows_nanos).then_some(TimestampType::Micros),
    }
}
