//! Shows how a conversion, a verification or a restore goes on.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indicatif::ProgressBar;

use crate::command::{message, progress};
use crate::dataset::report::{ReportFile, run_page};
use crate::dataset::{ConvertOptions, Outcome};

/// What a long run shows while it goes on: the bar on stderr, and on stdout its record or its SQL statements.
#[derive(Clone)]
pub struct Screen {
    pub bar: ProgressBar,
    prints_record: bool,
    command_line: String,
    /// Set if the record also becomes a page. It holds the lines so far.
    report: Option<Arc<(ReportFile, Mutex<Vec<String>>)>>,
    /// The work goes on if stdout fails, since half a repair helps nobody.
    failure: Arc<OnceLock<String>>,
}

impl Screen {
    pub fn new(
        prints_record: bool,
        report: Option<&Path>,
        command_line: &str,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            command_line: command_line.to_owned(),
            report: report
                .map(ReportFile::new)
                .transpose()?
                .map(|file| Arc::new((file, Mutex::default()))),
            bar: progress::bar(0)?,
            prints_record,
            failure: Arc::default(),
        })
    }

    pub fn watching(&self, options: ConvertOptions) -> ConvertOptions {
        let (bar, screen) = (self.bar.clone(), self.clone());
        let options = options.with_progress(move |done, total| progress::show(&bar, done, total));
        if !self.prints_record && self.report.is_none() {
            return options;
        }
        options.with_record(&self.command_line, move |line| {
            if screen.prints_record {
                screen.print(&format!("{line}\n"));
            }
            if let Some((_, lines)) = screen.report.as_deref() {
                lines
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(line.to_owned());
            }
        })
    }

    /// Call it however the run has ended.
    pub fn write_report(&self, title: &str) -> crate::Result<()> {
        match self.report.as_deref() {
            Some((file, lines)) => file.write(&run_page(
                title,
                &lines.lock().unwrap_or_else(PoisonError::into_inner),
            )),
            None => Ok(()),
        }
    }

    /// Prints the `REFRESH TABLE` in `outcome`, if it has one. Nothing else goes to stdout, so that it can be run as a script.
    pub fn print_refresh(&self, outcome: &Outcome) {
        if let Outcome::TableChanged { refresh, .. } = outcome
            && !self.prints_record
        {
            self.print(&message::lines([format!("{refresh};")]));
        }
    }

    fn print(&self, lines: &str) {
        if let Err(error) = self
            .bar
            .suspend(|| io::stdout().write_all(lines.as_bytes()))
        {
            self.failure.get_or_init(|| error.to_string());
        }
    }

    pub fn check_output_is_whole(&self) -> anyhow::Result<()> {
        let what = if self.prints_record {
            "record"
        } else {
            "REFRESH TABLE statements"
        };
        match self.failure.get() {
            Some(reason) => anyhow::bail!(
                "the work is done, but its {what} could not be written whole ({reason})"
            ),
            None => Ok(()),
        }
    }
}
