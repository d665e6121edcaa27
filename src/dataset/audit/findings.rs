//! What the files of each table hold, summed up. Workers each gather their share, and the sums are merged.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::calendar::zone::TimeZone;
use crate::calendar::{Label, hybrid_to_proleptic_micros};
use crate::dataset::file::{Format, Hint};
use crate::dataset::inspect::{FileReport, MICROS_PER_SECOND, Storage, StoredValues, WriterClues};
use crate::dataset::source::{Dataset, envelope};
use crate::dataset::table::DataFile;
use crate::error::{Error, Result};
use crate::policy::sentinels::ColumnKind;
use crate::policy::{Reason, RebaseMode, TimeZoneSource};

const MOST_EXAMPLES: usize = 3;

/// By each table's `key_of`. It displays as text that parses back in the same release.
#[derive(Debug, Default)]
pub struct Findings(pub(super) BTreeMap<String, TableFindings>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TableFindings {
    pub files: u64,
    pub affected_files: u64,
    pub rows: u64,
    pub misread: u64,
    /// By column.
    pub examples: BTreeMap<String, Example>,
    /// How many files or locations could not be read, and why the first could not.
    pub unread: u64,
    pub first_error: Option<Error>,
    pub destroyed: Option<Witness>,
    /// A copy by DuckDB, Polars or the like, which `copied_from_legacy` repairs.
    pub plain_copy: Option<Witness>,
    /// Any other file whose 0001-01-01 is two days off.
    pub shifted: Option<Witness>,
    /// For each writer of affected files that name no calendar, the calendars that their sentinels show.
    pub unmarked: BTreeMap<String, BTreeSet<String>>,
    /// Whether a file went by the option of this name.
    pub uses_unknown_calendar: bool,
    pub uses_copied_from_legacy: bool,
    /// One for each standard offset that sentinels show, and one for the files without sentinels.
    pub writers: Vec<WriterClues>,
    /// The zones that files record, and those of them that misread values are rebased in.
    pub recorded_zones: BTreeSet<String>,
    pub recorded_zones_in_use: BTreeSet<String>,
    pub local_mean_times: BTreeSet<i64>,
    /// By column.
    pub timestamp_types: BTreeMap<String, BTreeSet<String>>,
    pub overflows_nanos: bool,
    pub needs_wall_clock: bool,
    pub has_buckets: bool,
    pub has_avro: bool,
    pub is_from_hive: bool,
}

/// A value as it was entered, and as a reader that does not rebase shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Example {
    pub entered: String,
    pub shown: String,
}

/// The first column that shows a fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Witness {
    /// Below its table.
    pub file: PathBuf,
    pub column: String,
    /// Such as `0000-12-30`.
    pub holds: String,
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} in {} holds {}",
            self.column,
            self.file.display(),
            self.holds
        )
    }
}

/// The name of the file's table in a list, or else its location as every machine spells it.
pub(super) fn key_of(file: &DataFile) -> Result<String> {
    match &file.naming {
        Some(naming) => Ok(naming.table.clone()),
        None => Ok(file
            .table
            .location
            .portable_path()?
            .to_string_lossy()
            .into_owned()),
    }
}

impl Dataset {
    /// As [`Self::inspect_all`], and sums up what the files of each table hold.
    #[doc(hidden)]
    pub fn gather_findings<E: From<Error>>(
        &self,
        mut on_file: impl FnMut(&DataFile, Result<FileReport>) -> Result<(), E>,
    ) -> Result<Findings, E> {
        let mut findings = Findings::default();
        self.work_in_order(
            |file| self.inspect_for_audit(file),
            |file, report| {
                let of_file = match &report {
                    Ok(report) => TableFindings::of_file(file, report),
                    Err(error) => TableFindings {
                        files: 1,
                        ..TableFindings::of_error(error)
                    },
                };
                findings.0.entry(key_of(file)?).or_default().merge(of_file);
                on_file(file, report)
            },
        )?;
        Ok(findings)
    }
}

impl Findings {
    /// Adds those of later files.
    pub fn merge(&mut self, other: Self) {
        for (key, of_table) in other.0 {
            self.0.entry(key).or_default().merge(of_table);
        }
    }

    /// The text that parses back.
    pub fn to_text(&self) -> Result<String> {
        envelope::seal(&self.0)
    }
}

impl FromStr for Findings {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        envelope::open(text).map(Self)
    }
}

impl TableFindings {
    pub(super) fn of_error(error: &Error) -> Self {
        Self {
            unread: 1,
            first_error: Some(error.clone()),
            ..Self::default()
        }
    }

    fn of_file(file: &DataFile, report: &FileReport) -> Self {
        let decision = &report.decision;
        let reasons = [decision.datetime_reason(), decision.int96_reason()];
        let has_ancient = report.stored_values.iter().any(|column| column.ancient > 0);
        let mut found = Self {
            files: 1,
            affected_files: u64::from(report.is_affected() || report.regains_instants),
            rows: report.rows.unwrap_or(0),
            misread: report.misread(),
            uses_unknown_calendar: has_ancient && reasons.contains(&Reason::UnknownCalendar),
            uses_copied_from_legacy: reasons.contains(&Reason::CopiedFromLegacy),
            writers: vec![WriterClues::of(report)],
            overflows_nanos: report.overflows_nanos(),
            needs_wall_clock: report.needs_wall_clock,
            has_buckets: report.hints.contains(&Hint::Bucket),
            has_avro: report.format == Format::Avro,
            is_from_hive: report.is_from_hive,
            ..Self::default()
        };
        let misread = || report.columns.iter().filter(|column| column.misread > 0);
        if !decision.is_contradicted()
            && misread().any(|column| column.mode == RebaseMode::Exception)
        {
            let calendars = report
                .calendar_of_sentinels()
                .map(|calendar| calendar.to_string());
            found.unmarked.insert(
                report.writer.clone().unwrap_or_default(),
                calendars.into_iter().collect(),
            );
        }
        if let (Some(zone), Some(TimeZoneSource::Footer)) =
            (decision.time_zone(), decision.time_zone_source())
        {
            found.recorded_zones.insert(zone.to_string());
            if misread().any(|column| column.storage != Storage::Date) {
                found.recorded_zones_in_use.insert(zone.to_string());
            }
        }

        let name = file
            .relative
            .strip_prefix(&file.table.relative)
            .ok()
            .filter(|_| !file.is_named_itself());
        let witness = |column: &str, holds: &str| Witness {
            file: name.unwrap_or(file.path()).to_owned(),
            column: column.to_owned(),
            holds: holds.to_owned(),
        };
        let contradicted = report
            .contradiction
            .as_ref()
            .and_then(Error::column)
            .unwrap_or_default();
        match decision.datetime_reason() {
            Reason::HybridSentinel => found.plain_copy = Some(witness(contradicted, "0000-12-30")),
            Reason::ProlepticSentinel => found.shifted = Some(witness(contradicted, "0001-01-03")),
            _ => {
                let shifted =
                    |column: &StoredValues| Some(witness(&column.path, column.shifted_sentinel()?));
                found.shifted = report.stored_values.iter().find_map(shifted);
                let right_otherwise = report
                    .stored_values
                    .iter()
                    .filter(|column| column.mode.0 == RebaseMode::Corrected);
                found.misread += right_otherwise
                    .filter(|column| column.shifted_sentinel().is_some())
                    .map(|column| column.times_of_least)
                    .sum::<u64>();
            }
        }
        for column in &report.stored_values {
            if column.is_destroyed {
                found.destroyed.get_or_insert_with(|| {
                    witness(&column.path, "a sentinel that overflowed as nanoseconds")
                });
            }
            if column.kind != ColumnKind::Date {
                found
                    .timestamp_types
                    .insert(column.path.clone(), [column.type_name.to_owned()].into());
            }
            found.local_mean_times.extend(column.local_mean_time());
            let is_hybrid = column.mode.0 == RebaseMode::Legacy
                || column.calendar_of_sentinel() == Some(RebaseMode::Legacy);
            if is_hybrid && found.affected_files > 0 {
                found.examples.extend(
                    Example::of(column, decision.time_zone())
                        .map(|example| (column.path.clone(), example)),
                );
            }
        }
        found
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.files += other.files;
        self.affected_files += other.affected_files;
        self.rows += other.rows;
        self.misread += other.misread;
        self.unread += other.unread;
        self.first_error = self.first_error.take().or(other.first_error);
        self.destroyed = self.destroyed.take().or(other.destroyed);
        self.plain_copy = self.plain_copy.take().or(other.plain_copy);
        self.shifted = self.shifted.take().or(other.shifted);
        self.uses_unknown_calendar |= other.uses_unknown_calendar;
        self.uses_copied_from_legacy |= other.uses_copied_from_legacy;
        self.recorded_zones.extend(other.recorded_zones);
        self.recorded_zones_in_use
            .extend(other.recorded_zones_in_use);
        self.local_mean_times.extend(other.local_mean_times);
        self.overflows_nanos |= other.overflows_nanos;
        self.needs_wall_clock |= other.needs_wall_clock;
        self.has_buckets |= other.has_buckets;
        self.has_avro |= other.has_avro;
        self.is_from_hive |= other.is_from_hive;
        for (column, example) in other.examples {
            if self.examples.len() < MOST_EXAMPLES {
                self.examples.entry(column).or_insert(example);
            }
        }
        for (own, others) in [
            (&mut self.unmarked, other.unmarked),
            (&mut self.timestamp_types, other.timestamp_types),
        ] {
            for (key, values) in others {
                own.entry(key).or_default().extend(values);
            }
        }
        for clues in other.writers {
            match self
                .writers
                .iter_mut()
                .find(|own| own.offsets.keys().eq(clues.offsets.keys()))
            {
                Some(own) => own.merge(clues),
                None => {
                    let mut own = WriterClues::default();
                    own.merge(clues);
                    self.writers.push(own);
                }
            }
        }
    }
}

impl Example {
    /// The least value of a hybrid `column`. `None` if it is not misread, or nothing tells its writer's offset.
    fn of(column: &StoredValues, zone: Option<&TimeZone>) -> Option<Self> {
        let (stored, _) = column.ancient_range?;
        let nanos = |micros: i64| i128::from(micros) * 1000;
        let as_label = |wall_clock: i64| {
            Label::wall_clock(nanos(hybrid_to_proleptic_micros(
                wall_clock,
                &TimeZone::UTC,
            )))
        };
        if column.kind == ColumnKind::Date {
            let [entered, shown] = [as_label(stored), Label::wall_clock(nanos(stored))]
                .map(|label| Label::date(label.days()));
            return (entered != shown).then(|| Self {
                entered: entered.to_string(),
                shown: shown.to_string(),
            });
        }
        let offset = column
            .writer_offset
            .map(|(offset, _)| offset)
            .or(zone.map(|zone| zone.ancient_offsets().legacy))?;
        let entered = as_label(stored.checked_add(offset * MICROS_PER_SECOND)?);
        let shown = Label::instant(nanos(stored));
        let shown = zone
            .and_then(|zone| shown.in_zone(zone).ok())
            .unwrap_or(shown);
        (entered != shown).then(|| Self {
            entered: entered.to_string(),
            shown: shown.to_string(),
        })
    }
}
