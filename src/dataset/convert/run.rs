//! Works through the files of a conversion on all cores, and reports what became of each.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use super::progress::{FileProgress, Progress};
use super::{ConvertOptions, ConvertSummary, Outcome};
use crate::dataset::{DataFile, Dataset, WarningKind};
use crate::error::{ErrorKind, Result};
use crate::store::{Claim, Place};

pub(super) struct Run<'a> {
    options: &'a ConvertOptions,
    on_file: &'a mut dyn FnMut(&Path, &Outcome),
    pub summary: ConvertSummary,
    causes_told: HashSet<WarningKind>,
}

impl<'a> Run<'a> {
    pub fn new(options: &'a ConvertOptions, on_file: &'a mut dyn FnMut(&Path, &Outcome)) -> Self {
        Self {
            options,
            on_file,
            summary: ConvertSummary::default(),
            causes_told: HashSet::new(),
        }
    }

    pub fn tell(&mut self, path: &Path, mut outcome: Outcome) {
        if let Outcome::Converted { warnings, .. } = &mut outcome {
            warnings.retain(|warning| self.causes_told.insert(warning.kind()));
        }
        self.summary.add(&outcome);
        (self.on_file)(path, &outcome);
    }

    pub fn tell_refused_tables(&mut self, dataset: &Dataset) {
        for refusal in &dataset.refusals {
            self.tell(&refusal.table, Outcome::Failed(refusal.error.clone()));
        }
    }

    /// Runs `work` on each file, and gives its result to `take` on this thread. `output` is where `work` writes.
    ///
    /// It stops early if the conversion is cancelled, `claim` is lost, or `take` fails.
    pub fn work_through<T: Send>(
        &mut self,
        dataset: &Dataset,
        output: &Place,
        claim: Option<&dyn Claim>,
        work: impl Fn(&DataFile, &mut FileProgress) -> Result<T> + Sync,
        mut take: impl FnMut(&mut Self, &DataFile, Result<T>) -> Result<()>,
    ) -> Result<()> {
        let progress = Progress::new(self.options.on_progress.clone(), &dataset.files);
        let workers = dataset.workers(
            dataset
                .concurrent_requests()
                .max(output.concurrent_requests()),
        );
        let mut outcome = Ok(());
        let take_or_stop = |position: usize, result: Result<T>| {
            let taken = match result {
                Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
                result => take(self, &dataset.files[position], result),
            };
            if outcome.is_ok() {
                // Without the claim, every other file would fail too.
                let check_claim = || {
                    claim
                        .map_or(Ok(()), Claim::check)
                        .map_err(|error| error.in_file(output.path()))
                };
                outcome = taken.and_then(|()| check_claim());
            }
            match outcome {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        };
        dataset.work_on_files(
            workers,
            |file| work(file, &mut progress.of_file(file)),
            take_or_stop,
        )?;
        self.options.check_not_cancelled()?;
        outcome
    }
}
