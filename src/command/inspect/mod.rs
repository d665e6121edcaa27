//! The `inspect` command.

mod file;
mod for_spark_2_4;
mod next_step;
mod verdicts;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::command::args::ReadArgs;
use crate::command::failures::Failures;
use crate::command::input_args::InputArgs;
use crate::command::message;
use crate::command::progress;
use crate::command::status::{DONE, FAILED, FOUND_SOMETHING, Status};
use crate::dataset::audit::Audit;
use crate::dataset::report::ReportFile;
use crate::dataset::table::Verdict;
use crate::dataset::{DataFile, Dataset};

#[derive(Args)]
pub struct Inspect {
    /// Files, directories and URLs
    #[arg(required_unless_present = "tables", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The tables in this list or plan, in place of paths. `tables` and `inspect --plan` print one
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    tables: Option<PathBuf>,
    /// Prints a plan for `convert --tables`: one line of JSON for each table. The summary goes to stderr
    #[arg(long, conflicts_with_all = ["json", "for_spark_2_4"])]
    plan: bool,
    /// Writes the audit as one HTML page too, with the evidence for each zone
    #[arg(long, value_name = "FILE.html", conflicts_with = "for_spark_2_4")]
    report: Option<PathBuf>,
    /// Exits with 3 unless every table is clean, and with 1 if something could not be read
    #[arg(long)]
    check: bool,
    /// Describes each file too
    #[arg(long)]
    files: bool,
    /// Describes the files that are affected, and no others
    #[arg(long)]
    affected_only: bool,
    /// Prints one JSON object a file, and no summary
    #[arg(long)]
    json: bool,
    /// Audits the other way: which files a Spark 2.4 that runs in --time-zone would misread or refuse
    #[arg(long = "for-spark-2-4")]
    for_spark_2_4: bool,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    input_args: InputArgs,
}

impl Inspect {
    pub fn run(self, command_line: &str) -> Result<Status> {
        let report_file = self.report.as_deref().map(ReportFile::new).transpose()?;
        let dataset = match &self.tables {
            Some(list) => self.input_args.open_list(list, self.reading.settings())?,
            None => self
                .input_args
                .open_tables(&self.paths, self.reading.settings())?,
        };
        if self.tables.is_none()
            && dataset.files().is_empty()
            && dataset.refused_tables().next().is_none()
        {
            // This fails for want of a file, unless a log gives the columns.
            dataset.schema()?;
        }

        if self.check {
            dataset.refuse_unused_patterns(false)?;
        }
        if self.for_spark_2_4 {
            return self.audit_for_spark_2_4(&dataset);
        }

        let audit = self.audit(&dataset)?;
        if let Some(file) = report_file {
            file.write(&audit.page(command_line))?;
        }
        if self.plan {
            self.print(audit.plan()?)?;
        }
        if !self.json {
            self.tell(
                verdicts::as_text(&audit) + &message::lines([self.next_step(&audit, &dataset)]),
            )?;
        }
        if audit.sum(|found| found.unread) > 0 {
            return Ok(FAILED);
        }
        if self.check && audit.count(Verdict::Clean) < audit.tables.len() as u64 {
            return Ok(FOUND_SOMETHING);
        }
        Ok(DONE)
    }

    /// Prints the errors meanwhile, and what was asked for about each file.
    fn audit(&self, dataset: &Dataset) -> Result<Audit> {
        for error in dataset.refused_tables() {
            message::error(error);
            if self.json {
                self.print(format!(
                    "{}\n",
                    file::failure_as_json(error.file().unwrap_or(Path::new("")), error)
                ))?;
            }
        }
        let describes_files = self.files || self.affected_only || is_one_file(dataset);
        let mut failures = Failures::default();
        let bar = progress::bar(dataset.files().iter().map(DataFile::size).sum())?;
        let findings = dataset.gather_findings(|file, report| -> Result<()> {
            bar.inc(file.size());
            if let Err(error) = &report {
                bar.suspend(|| failures.report(file.table(), error));
            }
            match &report {
                Ok(report) if self.affected_only && !report.is_affected() => {}
                Ok(report) if self.json => {
                    bar.suspend(|| self.print(format!("{}\n", report.to_json(file.path()))))?
                }
                Ok(report) if describes_files => {
                    bar.suspend(|| self.tell(file::as_text(file.path(), report)))?
                }
                Err(error) if self.json => bar.suspend(|| {
                    self.print(format!("{}\n", file::failure_as_json(file.path(), error)))
                })?,
                _ => {}
            }
            Ok(())
        })?;
        bar.finish_and_clear();
        failures.finish();
        Ok(Audit::new(dataset, findings)?)
    }

    /// Prints text for people, where it cannot get into a plan.
    fn tell(&self, text: String) -> std::io::Result<()> {
        if !self.plan {
            return self.print(text);
        }
        _ = std::io::stderr().write_all(text.as_bytes());
        Ok(())
    }

    fn print(&self, text: String) -> std::io::Result<()> {
        match std::io::stdout().write_all(text.as_bytes()) {
            // The exit status has to cover every file, whoever still listens.
            Err(error) if self.check && error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}

fn is_one_file(dataset: &Dataset) -> bool {
    matches!(dataset.files(), [only] if only.is_named_itself())
}
