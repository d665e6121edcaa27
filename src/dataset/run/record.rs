//! The record of a run: a line of JSON for each file, and the totals last. Programs read it, so its fields are a promise.

use std::path::Path;

use serde_json::{Value, json};

use super::outcome::{ConvertSummary, Outcome};
use crate::dataset::warning::Warning;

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

pub(super) fn last_line(summary: &ConvertSummary, is_dry_run: bool) -> Value {
    json!({"dry_run": is_dry_run, "totals": summary})
}
