//! The record of a run: a line of JSON for each file, and the totals last. Programs read it, so its fields are a promise.

use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::options::ConvertOptions;
use super::outcome::{ConvertSummary, Outcome};
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_SECOND;
use crate::dataset::store::Entry;
use crate::dataset::warning::Warning;
use crate::error::{Error, Result};

/// The lines for one outcome. `line` has what else is known about the file, such as its table and its calendar.
pub(super) fn lines_for(path: &Path, outcome: &Outcome, mut line: Value) -> Vec<Value> {
    let warning_line = |warning: &Warning| json!({"warning": warning.to_string()});
    let mut lines = Vec::new();
    line["path"] = path.to_string_lossy().into();
    line["outcome"] = match outcome {
        Outcome::Noticed(warning) => return vec![warning_line(warning)],
        Outcome::TableChanged { name, refresh } => {
            return vec![json!({"table": name, "refresh": refresh})];
        }
        Outcome::Fingerprint { rows, fingerprint } => {
            return vec![json!({"side": line["path"], "rows": rows, "fingerprint": fingerprint})];
        }
        Outcome::UnmatchedRow(row) => return vec![json!({"only_in": line["path"], "row": row})],
        Outcome::Converted { .. } => "converted",
        Outcome::AlreadyDone => "already_done",
        Outcome::Failed(_) => "failed",
        Outcome::Unaffected => "unaffected",
        Outcome::Removed => "removed",
        Outcome::Same { .. } => "same",
        Outcome::Differs(_) => "different",
        Outcome::Restored => "restored",
        Outcome::Kept(_) => "kept",
    }
    .into();
    if line.get("changed_columns").is_some() && !matches!(outcome, Outcome::Converted { .. }) {
        line["changed_columns"] = json!([]);
    }
    match outcome {
        Outcome::Converted {
            rows,
            moved_labels,
            warnings,
            ..
        } => {
            lines.extend(warnings.iter().map(warning_line));
            line["rows"] = (*rows).into();
            line["moved_labels"] = (*moved_labels).into();
        }
        Outcome::Same { rows } => line["rows"] = (*rows).into(),
        Outcome::Failed(error) | Outcome::Differs(error) => {
            line["error"] = error.to_string().into();
            line["column"] = error.column().into();
        }
        Outcome::Kept(warning) => line["reason"] = warning.to_string().into(),
        _ => {}
    }
    lines.push(line);
    lines
}

pub(super) fn skipped_line(path: &Path, mut line: Value) -> Value {
    line["path"] = path.to_string_lossy().into();
    line["outcome"] = "skipped".into();
    line["changed_columns"] = json!([]);
    line
}

/// `error` is set if the run was refused or cut short.
pub(super) fn last_line(
    summary: &ConvertSummary,
    options: &ConvertOptions,
    started: &str,
    error: Option<&Error>,
) -> Value {
    let mut line = json!({
        "dry_run": options.dry_run,
        "totals": summary,
        "version": env!("CARGO_PKG_VERSION"),
        "command": options.command,
        "started": started,
        "ended": now(),
    });
    if let Some(error) = error {
        line["error"] = error.to_string().into();
    }
    line
}

/// The time in UTC, to the second.
pub(crate) fn now() -> String {
    let seconds = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs();
    format!(
        "{:#}",
        Label::instant(i128::from(seconds) * NANOS_PER_SECOND)
    )
}

/// The checksums of both files, as `sha256sum` prints them. `None` if the run has no record.
pub(crate) fn checksums_for_record(
    old: &Entry,
    new: &Entry,
    options: &ConvertOptions,
) -> Result<Option<Value>> {
    if options.on_record.is_none() {
        return Ok(None);
    }
    Ok(Some(
        json!({"old_sha256": sha256(old)?, "new_sha256": sha256(new)?}),
    ))
}

fn sha256(file: &Entry) -> Result<String> {
    let mut checksum = Sha256::new();
    file.read_blocks(|block| checksum.update(block))?;
    Ok(hex::encode(checksum.finalize()))
}
