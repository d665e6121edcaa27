//! The totals over all files, in one screen however many there are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parquet_rebase::dataset::{ColumnReport, FileReport, Hint, Storage};
use parquet_rebase::{RebaseMode, Result};

use crate::args::Reading;
use crate::finding::Finding;
use crate::message::{counted, shell_word};

const MOST_LISTED: usize = 3;

/// Each number counts files.
#[derive(Default)]
pub struct Summary {
    files: u64,
    pub unreadable: u64,
    pub affected: u64,
    lack_calendar: u64,
    lack_zone: u64,
    /// Files that read as corrected, but look like a copy of a legacy file.
    look_legacy: u64,
    doubt_zone: u64,
    buckets: u64,
    writers: Counts,
    columns: Counts,
    hints: Counts,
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
        let Ok(report) = report else {
            self.unreadable += 1;
            return;
        };
        let misread: Vec<&ColumnReport> = report
            .columns
            .iter()
            .filter(|column| column.misread > 0)
            .collect();
        let has_timestamps = misread.iter().any(|column| column.storage != Storage::Date);
        self.affected += u64::from(report.is_affected());
        self.lack_calendar += u64::from(
            misread
                .iter()
                .any(|column| column.mode == RebaseMode::Exception),
        );
        self.lack_zone += u64::from(has_timestamps && report.decision.time_zone().is_none());
        self.look_legacy +=
            u64::from(!report.is_affected() && report.hints.contains(&Hint::HybridCalendar));
        self.doubt_zone += u64::from(report.hints.contains(&Hint::OtherZone));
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

    pub fn as_text(&self, paths: &[PathBuf], reading: &Reading, finding: &Finding) -> String {
        let files = counted(self.files, "file");
        let mut lines = vec![format!(
            "{files}: {} affected, {} unreadable",
            self.affected, self.unreadable
        )];
        lines.extend(self.writers.most_common("writers"));
        lines.extend(self.columns.most_common("affected"));
        lines.extend(self.hints.most_common("hints"));
        lines.extend(self.advice());
        if self.affected > 0 {
            lines.push(self.next_command(paths, reading, finding));
        } else if self.unreadable + self.look_legacy == 0 {
            lines.push("No value needs rebasing.".to_owned());
        }
        super::lines(lines)
    }

    fn advice(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut advise = |files: u64, finding: &str, action: &str| {
            if files > 0 {
                lines.push(format!("{finding}: {}; {action}.", counted(files, "file")));
            }
        };
        advise(
            self.unreadable,
            "Unreadable",
            "restore them, or leave them out with --exclude",
        );
        advise(
            self.lack_calendar,
            "No calendar named",
            "choose legacy for Spark 2 or Hive 2, else corrected",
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
            self.doubt_zone,
            "Perhaps the wrong --time-zone",
            "compare it with the hints before you convert",
        );
        advise(
            self.buckets,
            "Named as buckets",
            "if a key is affected, bucket the converted table anew, or turn spark.sql.sources.bucketing.enabled off",
        );
        lines
    }

    fn next_command(&self, paths: &[PathBuf], reading: &Reading, finding: &Finding) -> String {
        let input = if let [only] = paths {
            quoted(only)
        } else {
            "IN".to_owned()
        };
        let mut reading = reading.clone();
        if self.doubt_zone > 0 {
            reading.time_zone = None;
        }
        let mut line = format!(
            "Next: parquet-rebase convert {input} OUT --to corrected --verify{}{}",
            finding.as_flags(),
            reading.as_flags()
        );
        if self.lack_calendar > 0 {
            line.push_str(" --datetime-rebase-mode MODE --int96-rebase-mode MODE");
        }
        if self.lack_zone + self.doubt_zone > 0 {
            line.push_str(" --time-zone ZONE");
        }
        line
    }
}

/// `path` as one word of a POSIX shell.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') {
        return shell_word(&format!("./{text}"));
    }
    shell_word(&text)
}
