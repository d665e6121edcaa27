//! The report on one file, for people and for programs.

use std::path::Path;

use crate::dataset::{ColumnReport, FileReport, Format};
use crate::{Error, TimeZoneSource};
use serde_json::{Value, json};

use crate::command::message;

pub fn as_text(path: &Path, report: &FileReport) -> String {
    let decision = &report.decision;
    let zone = match (decision.time_zone(), decision.time_zone_source()) {
        (Some(zone), Some(TimeZoneSource::Footer)) => format!("{zone}, from the file"),
        (Some(zone), _) => format!("{zone}, from --time-zone"),
        (None, _) => "unknown".to_owned(),
    };
    let mut lines = vec![
        path.display().to_string(),
        format!(
            "  writer    {}",
            report.writer.as_deref().unwrap_or("unknown")
        ),
        format!(
            "  datetime  {}, because {}",
            decision.datetime_rebase_mode(),
            decision.datetime_reason()
        ),
    ];
    if report.format == Format::Parquet {
        lines.push(format!(
            "  int96     {}, because {}",
            decision.int96_rebase_mode(),
            decision.int96_reason()
        ));
    }
    lines.push(format!("  zone      {zone}"));
    for column in &report.columns {
        lines.push(format!(
            "  column    {} ({}): {}",
            column.path,
            column.storage,
            findings(column)
        ));
    }
    for hint in &report.hints {
        lines.push(format!("  hint      {hint}"));
    }
    lines.push(String::new());
    message::lines(lines)
}

fn findings(column: &ColumnReport) -> String {
    match column.range {
        Some((earliest, latest)) => format!(
            "{} ancient, {} misread, from {earliest} to {latest}",
            column.ancient, column.misread
        ),
        None => "nothing ancient".to_owned(),
    }
}

pub fn failure_as_json(path: &Path, error: &Error) -> Value {
    json!({"path": path.to_string_lossy(), "error": message::describe(error)})
}
