//! The totals over all files, in one screen however many there are.

use std::collections::BTreeMap;

use crate::command::message::{self, counted};
use crate::dataset::{ColumnReport, FileReport, Hint, Storage};
use crate::{ErrorKind, Reason, RebaseMode, Result};

const MOST_LISTED: usize = 3;

/// Each number but the last counts files.
#[derive(Default)]
pub struct Summary {
    pub files: u64,
    unreadable: u64,
    /// Files that their store did not hand over, and which may well be sound.
    out_of_reach: u64,
    pub affected: u64,
    pub lack_calendar: u64,
    pub lack_zone: u64,
    pub need_wall_clock: u64,
    /// Files that read as corrected, but look like a copy of a legacy file.
    look_legacy: u64,
    /// Files that a sentinel shows to be such a copy.
    pub copies: u64,
    /// Files that a sentinel shows to be proleptic, though they were taken for legacy.
    not_legacy: u64,
    pub doubt_zone: u64,
    buckets: u64,
    writers: Counts,
    columns: Counts,
    hints: Counts,
    pub refused_tables: u64,
}

/// How many files have each name.
#[derive(Default)]
struct Counts(BTreeMap<String, u64>);

impl Counts {
    fn add(&mut self, name: impl ToString) {
        *self.0.entry(name.to_string()).or_default() += 1;
    }

    fn most_common(&self, mut heading: &str) -> Vec<String> {
        let mut counts: Vec<_> = self.0.iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let mut lines = Vec::new();
        for (name, count) in counts.iter().take(MOST_LISTED) {
            lines.push(format!(
                "  {heading:<10}{name} ({})",
                counted(**count, "file")
            ));
            heading = "";
        }
        if counts.len() > MOST_LISTED {
            lines.push(format!(
                "  {heading:<10}and {} more",
                counts.len() - MOST_LISTED
            ));
        }
        lines
    }
}

impl Summary {
    pub fn add(&mut self, report: &Result<FileReport>) {
        self.files += 1;
        let report = match report {
            Ok(report) => report,
            Err(error) => return self.add_failure(error.kind()),
        };
        self.need_wall_clock += u64::from(report.needs_wall_clock);
        let misread: Vec<&ColumnReport> = report
            .columns
            .iter()
            .filter(|column| column.misread > 0)
            .collect();
        let has_timestamps = misread.iter().any(|column| column.storage != Storage::Date);
        self.affected += u64::from(report.is_affected());
        self.copies += u64::from(report.decision.datetime_reason() == Reason::HybridSentinel);
        self.not_legacy +=
            u64::from(report.decision.datetime_reason() == Reason::ProlepticSentinel);
        self.lack_calendar += u64::from(
            !report.decision.is_contradicted()
                && misread
                    .iter()
                    .any(|column| column.mode == RebaseMode::Exception),
        );
        let has_timestamps = has_timestamps || report.hints.contains(&Hint::ZonelessCopy);
        self.lack_zone += u64::from(has_timestamps && report.decision.time_zone().is_none());
        self.look_legacy +=
            u64::from(!report.is_affected() && report.hints.contains(&Hint::HybridCalendar));
        self.doubt_zone += u64::from(report.hints.iter().any(Hint::doubts_zone));
        self.buckets += u64::from(report.hints.contains(&Hint::Bucket));

        self.writers
            .add(report.writer.as_deref().unwrap_or("unknown"));
        for column in misread {
            self.columns.add(&column.path);
        }
        // Buckets get a line of their own, which other hints cannot crowd out.
        for hint in report.hints.iter().filter(|hint| **hint != Hint::Bucket) {
            self.hints.add(hint);
        }
    }

    fn add_failure(&mut self, kind: ErrorKind) {
        use ErrorKind::{Changed, Denied, Throttled, Unreachable};

        match kind {
            Changed | Denied | Throttled | Unreachable => self.out_of_reach += 1,
            _ => self.unreadable += 1,
        }
    }

    /// The files that gave no report, whether the fault is theirs or their store's.
    pub fn not_read(&self) -> u64 {
        self.unreadable + self.out_of_reach
    }

    pub fn has_failures(&self) -> bool {
        self.not_read() + self.refused_tables > 0
    }

    /// `next_command` would convert the files.
    pub fn as_text(&self, next_command: &str) -> String {
        let files = counted(self.files, "file");
        let mut lines = vec![format!(
            "{files}: {} affected, {} unreadable",
            self.affected,
            self.not_read()
        )];
        lines.extend(self.writers.most_common("writers"));
        lines.extend(self.columns.most_common("affected"));
        lines.extend(self.hints.most_common("hints"));
        lines.extend(self.advice());
        if self.affected > 0 {
            lines.push(format!("Next: {next_command}"));
        } else if !self.has_failures() && self.look_legacy == 0 {
            lines.push("No value needs rebasing.".to_owned());
        }
        message::lines(lines)
    }

    fn advice(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut advise = |files: u64, input_args: &str, action: &str| {
            if files > 0 {
                lines.push(format!(
                    "{input_args}: {}; {action}.",
                    counted(files, "file")
                ));
            }
        };
        advise(
            self.unreadable,
            "Unreadable",
            "restore them, or leave them out with --exclude",
        );
        advise(
            self.out_of_reach,
            "Not handed over by the store",
            "the errors say what to set, and the files may well be sound",
        );
        advise(
            self.need_wall_clock,
            "Outside the years 1 to 9999 in UTC",
            "for Python's datetime, read or convert them with --wall-clock",
        );
        advise(
            self.lack_calendar,
            "No calendar named",
            "set --unknown-calendar to legacy for Spark 2 or Hive 2, else corrected",
        );
        advise(
            self.lack_zone,
            "No zone named",
            "find the zone that their writer ran in",
        );
        advise(
            self.look_legacy,
            "Perhaps copied from a legacy file",
            "if so, read them with both rebase modes legacy and --ignore-footer",
        );
        advise(
            self.copies,
            "Copied from a legacy file",
            "set --copied-from-legacy",
        );
        advise(
            self.not_legacy,
            "Taken for legacy, but proleptic",
            "read them without a legacy mode, or if they have Spark's keys, with --ignore-footer and both modes corrected",
        );
        advise(
            self.doubt_zone,
            "Perhaps the wrong --time-zone",
            "compare it with the hints before you convert",
        );
        advise(
            self.buckets,
            "Named as buckets",
            "if a key is affected, bucket the converted table anew, or turn spark.sql.sources.bucketing.enabled off",
        );
        if self.refused_tables > 0 {
            lines.push(format!(
                "Refused: {}; leave them out with --exclude.",
                counted(self.refused_tables, "table")
            ));
        }
        lines
    }
}
