//! A file's report as JSON. Programs read it, so its fields and values are a promise.

use std::path::Path;

use serde_json::{Value, json};

use super::report::{ColumnReport, FileReport};
use crate::dataset::file::{Format, Hint};
use crate::policy::TimeZoneSource;

impl FileReport {
    /// The report on the file at `path` as one line of JSON, as `inspect --json` prints it.
    ///
    /// Later releases may add fields and values.
    ///
    /// | Field | Holds |
    /// |---|---|
    /// | `path`, `format`, `writer` | The file, `parquet` or `avro`, and the program that wrote it |
    /// | `datetime_rebase_mode`, `int96_rebase_mode` | `legacy`, `corrected` or `exception` |
    /// | `datetime_reason`, `int96_reason` | `footer_ignored`, `spark_version`, `options`, `legacy_key`, `old_spark`, `old_hive`, `hive_keys`, `proleptic_writer`, `copied_from_legacy`, `hybrid_sentinel`, `proleptic_sentinel`, `unmarked` or `unknown_calendar` |
    /// | `time_zone`, `time_zone_source` | The zone, and `footer` or `options`. Both are null without a zone. |
    /// | `affected` | Whether a reader that does not rebase gets any value wrong |
    /// | `table`, `bytes` | The directory of the file's table, and the file's length |
    /// | `needs_wall_clock` | Whether an instant lies outside the years 1 to 9999 in UTC |
    /// | `overflows_nanos` | Whether an INT96 value does not fit nanoseconds |
    /// | `columns` | For each column: `path`, `storage`, `mode`, the counts `ancient` and `misread`, and `earliest` and `latest` |
    /// | `hints` | Guesses, which are never applied. The `kind` of each is `hybrid_calendar`, `proleptic_calendar`, `writer_offset` with `minutes`, `other_zone`, `offset_as_zone`, `bucket` or `zoneless_copy`. |
    #[doc(hidden)]
    pub fn to_json(&self, path: &Path) -> String {
        let format = match self.format {
            Format::Parquet => "parquet",
            Format::Avro => "avro",
        };
        let mut report = json!({
            "path": path.to_string_lossy(),
            "format": format,
            "writer": self.writer,
            "affected": self.is_affected(),
            "table": self.table.to_string_lossy(),
            "bytes": self.bytes,
            "overflows_nanos": self.overflows_nanos(),
            "needs_wall_clock": self.needs_wall_clock,
            "columns": self.columns.iter().map(column_as_json).collect::<Value>(),
            "hints": self.hints.iter().map(hint_as_json).collect::<Value>(),
        });
        if let (Value::Object(fields), Value::Object(decision)) =
            (&mut report, self.decision_as_json())
        {
            fields.extend(decision);
        }
        if let Some(naming) = &self.naming {
            naming.add_to(&mut report);
        }
        report.to_string()
    }

    pub(crate) fn decision_as_json(&self) -> Value {
        let decision = &self.decision;
        json!({
            "datetime_rebase_mode": decision.datetime_rebase_mode().to_string(),
            "datetime_reason": decision.datetime_reason().name(),
            "int96_rebase_mode": decision.int96_rebase_mode().to_string(),
            "int96_reason": decision.int96_reason().name(),
            "time_zone": decision.time_zone().map(ToString::to_string),
            "time_zone_source": decision.time_zone_source().map(source_name),
        })
    }
}

fn source_name(source: TimeZoneSource) -> &'static str {
    match source {
        TimeZoneSource::Footer => "footer",
        _ => "options",
    }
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
        Hint::WriterOffset { minutes } => json!({"kind": "writer_offset", "minutes": minutes}),
        Hint::OtherZone => json!({"kind": "other_zone"}),
        Hint::OffsetAsZone => json!({"kind": "offset_as_zone"}),
        Hint::Bucket => json!({"kind": "bucket"}),
        Hint::ZonelessCopy => json!({"kind": "zoneless_copy"}),
    }
}
