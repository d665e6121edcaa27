//! The report on one file, for people and for programs.

use std::path::Path;

use parquet_rebase::dataset::{ColumnReport, FileReport, Format, Hint};
use parquet_rebase::{Error, Reason, TimeZoneSource};
use serde_json::{Value, json};

use crate::message;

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
    lines.extend(report.columns.iter().map(|column| {
        let found = column
            .range
            .map_or("nothing ancient".to_owned(), |(earliest, latest)| {
                format!(
                    "{} ancient, {} misread, from {earliest} to {latest}",
                    column.ancient, column.misread
                )
            });
        format!("  column    {} ({}): {found}", column.path, column.storage)
    }));
    lines.extend(
        report
            .hints
            .iter()
            .map(|hint| format!("  hint      {hint}")),
    );
    lines.push(String::new());
    super::lines(lines)
}

pub fn as_json(path: &Path, report: &FileReport) -> Value {
    let decision = &report.decision;
    let source = |source| {
        if source == TimeZoneSource::Footer {
            "footer"
        } else {
            "options"
        }
    };
    json!({
        "path": path.to_string_lossy(),
        "format": if report.format == Format::Avro { "avro" } else { "parquet" },
        "writer": report.writer,
        "datetime_rebase_mode": decision.datetime_rebase_mode().to_string(),
        "datetime_reason": reason_name(decision.datetime_reason()),
        "int96_rebase_mode": decision.int96_rebase_mode().to_string(),
        "int96_reason": reason_name(decision.int96_reason()),
        "time_zone": decision.time_zone().map(ToString::to_string),
        "time_zone_source": decision.time_zone_source().map(source),
        "affected": report.is_affected(),
        "columns": report.columns.iter().map(column_as_json).collect::<Value>(),
        "hints": report.hints.iter().map(hint_as_json).collect::<Value>(),
    })
}

pub fn failure_as_json(path: &Path, error: &Error) -> Value {
    json!({"path": path.to_string_lossy(), "error": message::describe(error)})
}

fn column_as_json(column: &ColumnReport) -> Value {
    json!({
        "path": column.path,
        "storage": column.storage.to_string(),
        "mode": column.mode.to_string(),
        "ancient": column.ancient,
        "misread": column.misread,
        "earliest": column.range.map(|(earliest, _)| format!("{earliest:#}")),
        "latest": column.range.map(|(_, latest)| format!("{latest:#}")),
    })
}

fn hint_as_json(hint: &Hint) -> Value {
    match hint {
        Hint::HybridCalendar => json!({"kind": "hybrid_calendar"}),
        Hint::ProlepticCalendar => json!({"kind": "proleptic_calendar"}),
        Hint::WriterOffset { minutes, .. } => json!({"kind": "writer_offset", "minutes": minutes}),
        Hint::OtherZone => json!({"kind": "other_zone"}),
        Hint::Bucket => json!({"kind": "bucket"}),
        Hint::ZonelessCopy => json!({"kind": "zoneless_copy"}),
        _ => json!({"kind": "other"}),
    }
}

/// Spelled out, so that renaming a variant cannot change the JSON.
fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::FooterIgnored => "footer_ignored",
        Reason::SparkVersion => "spark_version",
        Reason::Options => "options",
        Reason::LegacyKey => "legacy_key",
        Reason::OldSpark => "old_spark",
        Reason::OldHive => "old_hive",
        Reason::HiveKeys => "hive_keys",
        Reason::ProlepticWriter => "proleptic_writer",
        Reason::Unmarked => "unmarked",
        _ => "other",
    }
}
