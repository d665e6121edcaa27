//! Shows how a conversion, a verification or a restore goes on.

use std::io::{self, Write};
use std::sync::{Arc, OnceLock};

use indicatif::ProgressBar;

use crate::command::progress;
use crate::dataset::ConvertOptions;

/// What a long run shows while it goes on: the bar on stderr, and perhaps its record on stdout.
pub struct Screen {
    pub bar: ProgressBar,
    /// The work goes on if its record cannot be written, since half a repair helps nobody.
    failure: Arc<OnceLock<String>>,
}

impl Screen {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self {
            bar: progress::bar(0)?,
            failure: Arc::default(),
        })
    }

    pub fn watching(&self, options: ConvertOptions, prints_record: bool) -> ConvertOptions {
        let bar = self.bar.clone();
        let options = options.with_progress(move |done, total| progress::show(&bar, done, total));
        if !prints_record {
            return options;
        }
        let (bar, failure) = (self.bar.clone(), self.failure.clone());
        options.with_record(move |line| {
            if let Err(error) = bar.suspend(|| writeln!(io::stdout(), "{line}")) {
                failure.get_or_init(|| error.to_string());
            }
        })
    }

    pub fn check_record_is_whole(&self) -> anyhow::Result<()> {
        match self.failure.get() {
            Some(reason) => anyhow::bail!(
                "the work is done, but its record could not be written whole ({reason})"
            ),
            None => Ok(()),
        }
    }
}
