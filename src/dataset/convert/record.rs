//! The record of a run: a line of JSON for each file, and the totals last. Programs read it, so its fields are a promise.

use std::collections::HashMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::outcome::{ConvertSummary, Outcome};
use crate::dataset::table::DataFile;
use crate::dataset::table::names::Naming;
use crate::dataset::warning::Warning;

type Callback = dyn Fn(&str) + Send + Sync;

/// A bare callback would make the options lose `UnwindSafe`, on which programs may rely.
#[derive(Clone)]
pub(crate) struct OnRecord(Arc<AssertUnwindSafe<Box<Callback>>>);

impl OnRecord {
    pub fn new(callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Arc::new(AssertUnwindSafe(Box::new(callback))))
    }
}

impl fmt::Debug for OnRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnRecord")
    }
}

/// What the record says about an input, as it was before the run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Facts {
    pub rows: Option<u64>,
    /// The columns in which a conversion stores other numbers.
    pub changing_columns: Vec<String>,
    /// The modes and the zone with their reasons, as `inspect` gives them.
    pub decision: Value,
}

pub(crate) struct Record {
    on_record: OnRecord,
    is_dry_run: bool,
    /// Of the files whose outcome is still to come.
    facts: HashMap<PathBuf, Facts>,
    /// These two are only for a list of tables.
    names: HashMap<PathBuf, Arc<Naming>>,
    pub table: Option<String>,
}

impl Record {
    pub fn new(on_record: OnRecord, is_dry_run: bool) -> Self {
        Self {
            on_record,
            is_dry_run,
            facts: HashMap::new(),
            names: HashMap::new(),
            table: None,
        }
    }

    pub fn learn_names(&mut self, files: &[DataFile]) {
        for file in files {
            if let Some(naming) = &file.naming {
                self.names.insert(file.path().to_owned(), naming.clone());
            }
        }
    }

    pub fn keep(&mut self, file: &Path, facts: Facts) {
        self.facts.insert(file.to_owned(), facts);
    }

    pub fn add(&mut self, path: &Path, outcome: &Outcome) {
        let name = match outcome {
            Outcome::Noticed(warning) => return self.add_warning(warning),
            Outcome::TableChanged { name, refresh } => {
                return self.write(&json!({"table": name, "refresh": refresh}));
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
        };
        let mut line = json!({});
        if let Some(facts) = self.facts.remove(path) {
            line = facts.decision;
            line["rows"] = facts.rows.into();
            let has_changed = matches!(outcome, Outcome::Converted { .. });
            line["changed_columns"] = json!(if has_changed {
                facts.changing_columns
            } else {
                Vec::new()
            });
        }
        if let Some(naming) = self.names.get(path) {
            naming.add_to(&mut line);
        }
        if let Some(table) = &self.table {
            line["table"] = table.as_str().into();
        }
        line["path"] = path.to_string_lossy().into();
        line["outcome"] = name.into();
        match outcome {
            Outcome::Converted {
                rows,
                moved_labels,
                warnings,
                ..
            } => {
                warnings
                    .iter()
                    .for_each(|warning| self.add_warning(warning));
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
        self.write(&line);
    }

    pub fn end(&self, summary: &ConvertSummary) {
        self.write(&json!({"dry_run": self.is_dry_run, "totals": {
            "converted": summary.converted,
            "already_done": summary.already_done,
            "unaffected": summary.unaffected,
            "removed": summary.removed,
            "failed": summary.failed,
            "same": summary.same,
            "different": summary.different,
            "restored": summary.restored,
            "kept": summary.kept,
            "rows": summary.rows,
            "bytes": summary.bytes,
            "moved_labels": summary.moved_labels,
        }}));
    }

    fn add_warning(&self, warning: &Warning) {
        self.write(&json!({"warning": warning.to_string()}));
    }

    fn write(&self, line: &Value) {
        (self.on_record.0.0)(&line.to_string());
    }
}
