//! A line for each table under the directories that were inspected.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::next_command::Flags;
use super::summary::Summary;
use crate::command::message::{self, counted, size};
use crate::dataset::{DataFile, FileReport, Hint, Storage};
use crate::{Result, TimeZoneSource};

const MOST_LISTED: usize = 6;

/// A table that is refused has `None`.
#[derive(Default)]
pub struct Tables(BTreeMap<PathBuf, Option<Table>>);

#[derive(Default)]
struct Table {
    summary: Summary,
    delta_version: Option<u64>,
    affected_bytes: u64,
    affected_columns: BTreeSet<String>,
    zones: BTreeSet<String>,
    /// The types in which the files store each timestamp column.
    timestamp_types: BTreeMap<String, BTreeSet<String>>,
}

impl Tables {
    pub fn add_refused(&mut self, path: &Path) {
        self.0.insert(path.to_owned(), None);
    }

    pub fn add(&mut self, file: &DataFile, report: &Result<FileReport>) {
        if file.table() == file.path() {
            return;
        }
        let table = self
            .0
            .entry(file.table_name().map_or(file.table(), Path::new).to_owned())
            .or_default()
            .get_or_insert_default();
        table.delta_version = file.table_version();
        table.summary.add(report);
        if let Ok(report) = report {
            table.add(report);
        }
    }

    pub fn as_text(&self, flags: &Flags) -> String {
        let mut lines = Vec::new();
        for (path, table) in &self.0 {
            let findings = match table {
                Some(table) => table.findings(path, flags).join("; "),
                None => "refused; see its error".to_owned(),
            };
            lines.push(format!("{}: {findings}", path.display()));
        }
        if !lines.is_empty() {
            lines.push(String::new());
        }
        message::lines(lines)
    }
}

impl Table {
    fn add(&mut self, report: &FileReport) {
        for column in report
            .columns
            .iter()
            .filter(|column| column.storage != Storage::Date)
        {
            self.timestamp_types
                .entry(column.path.clone())
                .or_default()
                .insert(column.storage.to_string());
        }
        if !report.is_affected() {
            return;
        }
        self.affected_bytes += report.bytes;
        let misread = || report.columns.iter().filter(|column| column.misread > 0);
        self.affected_columns
            .extend(misread().map(|column| column.path.clone()));
        if misread().any(|column| column.storage != Storage::Date) {
            self.zones.insert(zone_of(report));
        }
    }

    fn findings(&self, path: &Path, flags: &Flags) -> Vec<String> {
        let summary = &self.summary;
        let mut counts = format!(
            "{}, {} affected",
            counted(summary.files, "file"),
            summary.affected
        );
        if summary.affected > 0 {
            counts += &format!(" ({})", size(self.affected_bytes));
        }
        if summary.has_failures() {
            counts += &format!(", {} not read", summary.not_read());
        }

        let mut findings = vec![counts];
        if let Some(version) = self.delta_version {
            findings.push(format!("Delta version {version}"));
        }
        if !self.affected_columns.is_empty() {
            findings.push(format!("columns {}", listed(&self.affected_columns)));
        }
        if !self.zones.is_empty() {
            findings.push(format!("zone {}", listed(&self.zones)));
        }
        let mixed = self
            .timestamp_types
            .iter()
            .find(|(_, types)| types.len() > 1 && self.delta_version.is_none());
        if let Some((column, types)) = mixed {
            findings.push(format!(
                "mixed timestamp types in {column} ({}), on which pyarrow and Polars fail",
                listed(types)
            ));
        }
        if summary.need_wall_clock > 0 {
            findings.push("Python needs --wall-clock".to_owned());
        }
        if summary.affected > 0 || mixed.is_some() {
            let one_type = if mixed.is_some() {
                " --timestamp-type micros"
            } else {
                ""
            };
            findings.push(format!(
                "next: {}{one_type}",
                flags.in_place(path, self.delta_version.is_some(), summary)
            ));
        }
        findings
    }
}

/// The zone of a file, or else what its sentinels suggest.
fn zone_of(report: &FileReport) -> String {
    let suggested = report.hints.iter().find_map(|hint| match hint {
        Hint::WriterOffset { minutes, .. } => {
            let sign = if *minutes < 0 { '-' } else { '+' };
            Some(format!(
                "{sign}{:02}:{:02}",
                minutes.abs() / 60,
                minutes.abs() % 60
            ))
        }
        _ => None,
    });
    let is_doubted = report.hints.contains(&Hint::OtherZone);
    match (report.decision.time_zone(), suggested) {
        (Some(zone), _) if report.decision.time_zone_source() == Some(TimeZoneSource::Footer) => {
            zone.to_string()
        }
        (Some(zone), Some(offset)) if is_doubted => {
            format!("perhaps not {zone} but one at {offset}")
        }
        (Some(zone), _) if report.hints.contains(&Hint::OffsetAsZone) => {
            format!("perhaps not {zone} but a zone with a name")
        }
        (Some(zone), _) => format!("{zone} as given"),
        (None, Some(offset)) => format!("unknown (perhaps at {offset})"),
        (None, None) => "unknown".to_owned(),
    }
}

fn listed(names: &BTreeSet<String>) -> String {
    let first: Vec<&str> = names.iter().take(MOST_LISTED).map(String::as_str).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        others => format!("{} and {others} more", first.join(", ")),
    }
}
