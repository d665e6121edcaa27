//! The `inspect` command.

mod file;
mod summary;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use crate::args::Reading;
use crate::finding::Finding;
use crate::message;
use summary::Summary;

#[derive(Args)]
pub struct Inspect {
    /// Files, folders and URLs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Prints one JSON object a file, and no summary
    #[arg(long)]
    json: bool,
    /// Exits with 3 if a reader that does not rebase would get a value wrong
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    finding: Finding,
}

impl Inspect {
    pub fn run(self) -> Result<ExitCode> {
        let dataset = self.finding.open(&self.paths, self.reading.options())?;
        ensure!(
            !dataset.files().is_empty(),
            "{}: there is no data file here",
            self.paths[0].display()
        );
        let mut out = std::io::stdout().lock();
        let mut summary = Summary::default();
        let mut print = |text: String| match out.write_all(text.as_bytes()) {
            // The exit status has to cover every file, whoever still listens.
            Err(error) if self.check && error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        };
        dataset.inspect_all(|file, report| -> Result<()> {
            summary.add(&report);
            match &report {
                Ok(report) if self.json => print(format!("{}\n", report.to_json(file.path())))?,
                Ok(report) => print(file::as_text(file.path(), report))?,
                Err(error) => {
                    message::error(error);
                    if self.json {
                        print(format!("{}\n", file::failure_as_json(file.path(), error)))?;
                    }
                }
            }
            Ok(())
        })?;
        if !self.json {
            print(summary.as_text(&self.paths, &self.reading, &self.finding))?;
        }
        if summary.unreadable > 0 {
            return Ok(crate::FAILED.into());
        }
        if self.check && summary.affected > 0 {
            return Ok(crate::FOUND_SOMETHING.into());
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines
        .into_iter()
        .map(|line| message::escaped(line) + "\n")
        .collect()
}
