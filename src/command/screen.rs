//! Shows how a conversion, a verification or a restore goes on.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use indicatif::ProgressBar;

use crate::command::{message, progress};
use crate::dataset::{ConvertOptions, Outcome};

/// What a long run shows while it goes on: the bar on stderr, and on stdout its record or its SQL statements.
#[derive(Clone)]
pub struct Screen {
    pub bar: ProgressBar,
    prints_record: bool,
    /// The work goes on if stdout fails, since half a repair helps nobody.
    failure: Arc<OnceLock<String>>,
}

impl Screen {
    pub fn new(prints_record: bool) -> anyhow::Result<Self> {
        Ok(Self {
            bar: progress::bar(0)?,
            prints_record,
            failure: Arc::default(),
        })
    }

    pub fn watching(&self, options: ConvertOptions) -> ConvertOptions {
        let (bar, screen) = (self.bar.clone(), self.clone());
        let options = options.with_progress(move |done, total| progress::show(&bar, done, total));
        if !self.prints_record {
            return options;
        }
        options.with_record(move |line| screen.print(&format!("{line}\n")))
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
