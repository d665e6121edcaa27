//! The `inspect` command.

mod file;
mod for_spark_2_4;
mod next_command;
mod summary;
mod tables;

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
use crate::dataset::DataFile;
use next_command::Flags;
use summary::Summary;
use tables::Tables;

#[derive(Args)]
pub struct Inspect {
    /// Files, directories and URLs
    #[arg(required_unless_present = "tables", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The tables in this list, in place of paths. It is JSON Lines, as the command `tables` prints it
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    tables: Option<PathBuf>,
    /// Prints one JSON object a file, and no summary
    #[arg(long)]
    json: bool,
    /// Exits with 3 if a reader that does not rebase would get a value wrong
    #[arg(long)]
    check: bool,
    /// Leaves out the reports on files that are not affected
    #[arg(long)]
    affected_only: bool,
    /// Audits the other way: which files a Spark 2.4 that runs in --time-zone would misread or refuse
    #[arg(long = "for-spark-2-4")]
    for_spark_2_4: bool,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    input_args: InputArgs,
}

impl Inspect {
    pub fn run(self) -> Result<Status> {
        let dataset = match &self.tables {
            Some(list) => self.input_args.open_list(list, self.reading.options())?,
            None => self
                .input_args
                .open_tables(&self.paths, self.reading.options())?,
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

        let mut summary = Summary::default();
        let mut tables = Tables::default();
        for error in dataset.refused_tables() {
            message::error(error);
            let path = error.file().unwrap_or(Path::new(""));
            summary.refused_tables += 1;
            tables.add_refused(path);
            if self.json {
                self.print(format!("{}\n", file::failure_as_json(path, error)))?;
            }
        }

        // The lines on the tables come first, so the text on their files has to wait.
        let mut text_on_files = String::new();
        let mut failures = Failures::default();
        let bar = progress::bar(dataset.files().iter().map(DataFile::size).sum())?;
        dataset.inspect_all(|file, report| -> Result<()> {
            bar.inc(file.size());
            summary.add(&report);
            tables.add(file, &report);
            match &report {
                Ok(report) if self.affected_only && !report.is_affected() => {}
                Ok(report) if self.json => {
                    bar.suspend(|| self.print(format!("{}\n", report.to_json(file.path()))))?
                }
                Ok(report) => text_on_files += &file::as_text(file.path(), report),
                Err(error) => bar.suspend(|| failures.report(file.table(), error)),
            }
            if let Err(error) = &report
                && self.json
            {
                bar.suspend(|| {
                    self.print(format!("{}\n", file::failure_as_json(file.path(), error)))
                })?;
            }
            Ok(())
        })?;
        bar.finish_and_clear();
        failures.finish();

        if !self.json {
            let flags = Flags {
                paths: &self.paths,
                list: self.tables.as_deref(),
                reading: &self.reading,
                input_args: &self.input_args,
            };
            self.print(tables.as_text(&flags))?;
            self.print(text_on_files)?;
            self.print(summary.as_text(&flags.mirror(&summary)))?;
        }
        if summary.has_failures() {
            return Ok(FAILED);
        }
        if self.check && summary.affected > 0 {
            return Ok(FOUND_SOMETHING);
        }
        Ok(DONE)
    }

    fn print(&self, text: String) -> std::io::Result<()> {
        match std::io::stdout().write_all(text.as_bytes()) {
            // The exit status has to cover every file, whoever still listens.
            Err(error) if self.check && error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}
