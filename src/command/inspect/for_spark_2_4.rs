//! `inspect --for-spark-2-4`.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::Inspect;
use super::file::failure_as_json;
use crate::command::failures::Failures;
use crate::command::message::{self, counted};
use crate::command::progress;
use crate::command::status::{DONE, FAILED, FOUND_SOMETHING, Status};
use crate::dataset::ops::Objection;
use crate::dataset::{DataFile, Dataset};

impl Inspect {
    pub(super) fn audit_for_spark_2_4(&self, dataset: &Dataset) -> Result<Status> {
        let (mut affected, mut failed) = (0, 0);
        for error in dataset.refused_tables() {
            message::error(error);
            failed += 1;
        }
        let mut failures = Failures::default();
        let bar = progress::bar(dataset.files().iter().map(DataFile::size).sum())?;
        dataset.inspect_for_spark_2_4(|file, objections| -> Result<()> {
            bar.inc(file.size());
            let text = match objections {
                Ok(objections) if objections.is_empty() && self.affected_only => String::new(),
                Ok(objections) => {
                    affected += u64::from(!objections.is_empty());
                    if self.json {
                        as_json(file.path(), &objections)
                    } else {
                        as_text(file.path(), &objections)
                    }
                }
                Err(error) => {
                    failed += 1;
                    bar.suspend(|| failures.report(file.table(), &error));
                    if self.json {
                        format!("{}\n", failure_as_json(file.path(), &error))
                    } else {
                        String::new()
                    }
                }
            };
            Ok(bar.suspend(|| self.print(text))?)
        })?;
        bar.finish_and_clear();
        failures.finish();

        if !self.json {
            let files = counted(dataset.files().len() as u64, "file");
            self.print(format!(
                "{files}: {affected} that Spark 2.4 would misread or refuse, {failed} unreadable\n"
            ))?;
        }
        if !self.json && affected > 0 {
            self.print(
                "Next: parquet-rebase convert IN OUT --to legacy --verify --time-zone ZONE\n"
                    .to_owned(),
            )?;
        }
        Ok(match (failed, self.check && affected > 0) {
            (0, false) => DONE,
            (0, true) => FOUND_SOMETHING,
            _ => FAILED,
        })
    }
}

fn as_text(path: &Path, objections: &[Objection]) -> String {
    let verdict = if objections.is_empty() {
        "fine"
    } else {
        "affected"
    };
    let mut lines = vec![format!("{}: {verdict}", path.display())];
    for Objection { column, reason } in objections {
        lines.push(match column {
            Some(column) => format!("  column {column}: {reason}"),
            None => format!("  {reason}"),
        });
    }
    message::lines(lines)
}

fn as_json(path: &Path, objections: &[Objection]) -> String {
    let one =
        |objection: &Objection| json!({"column": objection.column, "reason": objection.reason});
    let line = json!({
        "path": path.to_string_lossy(),
        "affected": !objections.is_empty(),
        "objections": objections.iter().map(one).collect::<Value>(),
    });
    format!("{line}\n")
}
