//! The one step that an audit suggests.

use std::path::Path;

use super::{Inspect, is_one_file};
use crate::command::message::shell_word;
use crate::dataset::Dataset;
use crate::dataset::audit::{Audit, TableAudit};
use crate::dataset::table::Verdict;

/// The options that a plan has for each table.
const IN_A_PLAN: [&str; 3] = ["time_zone", "unknown_calendar", "copied_from_legacy"];

fn has_question(table: &TableAudit) -> bool {
    table.asks_for_zone() || table.asks_for_calendar() || table.verdict > Verdict::Repairable
}

impl Inspect {
    pub(super) fn next_step(&self, audit: &Audit, dataset: &Dataset) -> String {
        let tables = &audit.tables;
        if tables.iter().all(|table| table.verdict == Verdict::Clean) {
            return "No value needs rebasing.".to_owned();
        }
        if !tables.iter().any(TableAudit::can_be_improved) {
            return "Next: see to the tables that are not clean, and audit them again.".to_owned();
        }
        let all_are_delta = tables.iter().all(|table| table.delta_version.is_some());
        let in_place = if all_are_delta {
            "--in-place"
        } else {
            "--in-place --backup DIR"
        };
        let questions = tables.iter().any(has_question);
        if self.plan {
            let first = if questions {
                "do what the plan's lines ask, then "
            } else {
                ""
            };
            let flags = self.input_args.as_flags(self.tables.is_some())
                + &self.reading.as_flags(&IN_A_PLAN);
            return format!(
                "Next: {first}parquet-rebase convert --tables PLAN {in_place} --to corrected{flags}"
            );
        }

        let input = match (&self.tables, &self.paths[..]) {
            (Some(list), _) => format!("--tables {}", quoted(list)),
            (None, paths) => Vec::from_iter(paths.iter().map(|path| quoted(path))).join(" "),
        };
        let finding = self.input_args.as_flags(true);
        let given = self.reading.as_flags(&[]);
        let can_be_converted = dataset.tables().is_ok();
        let reading = match &tables[..] {
            [only] if can_be_converted && self.tables.is_none() => {
                self.reading.as_flags(&IN_A_PLAN) + &flags_for(only)
            }
            _ if can_be_converted
                && !questions
                && !tables.iter().any(|table| table.has_new_settings) =>
            {
                given
            }
            _ => {
                return format!(
                    "Next: parquet-rebase inspect {input}{finding}{given} --report audit.html --plan > PLAN"
                );
            }
        };
        let output = if is_one_file(dataset) {
            "OUT --verify"
        } else {
            in_place
        };
        format!("Next: parquet-rebase convert {input} {output} --to corrected{finding}{reading}")
    }
}

/// The options of `table`, with a word in capitals for each that the user has to find.
fn flags_for(table: &TableAudit) -> String {
    let settings = &table.settings;
    let mut flags = String::new();
    if let Some(calendar) = settings
        .unknown_calendar
        .as_deref()
        .or(table.asks_for_calendar().then_some("CALENDAR"))
    {
        flags += &format!(" --unknown-calendar {calendar}");
    }
    if settings.copied_from_legacy == Some(true) || table.asks_if_copied() {
        flags += " --copied-from-legacy";
    }
    if let Some(kind) = &settings.timestamp_type {
        flags += &format!(" --timestamp-type {kind}");
    }
    if table.asks_for_zone() {
        flags += " --time-zone ZONE";
    } else if !settings.time_zones.is_empty() {
        flags += &format!(
            " --time-zone {}",
            shell_word(&settings.time_zones.join(","))
        );
    }
    flags
}

/// `path` as one word of a POSIX shell, which no command takes for a flag.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') {
        return shell_word(&format!("./{text}"));
    }
    shell_word(&text)
}
