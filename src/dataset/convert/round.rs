//! A conversion is one or two rounds. In each, every file gets the same work, here or in another process.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::in_place::Repair;
use super::job::{Destination, Job};
use super::permit::Permit;
use super::progress::{FileProgress, Progress};
use super::run::Run;
use super::survey::{self, Finding};
use super::{ConvertOptions, Outcome};
use crate::dataset::delta::NewFile;
use crate::dataset::{DataFile, Dataset, envelope};
use crate::error::{ErrorKind, Result};
use crate::store::{Claim, Place};

pub(super) struct Round {
    /// The files of this round.
    pub dataset: Dataset,
    pub options: ConvertOptions,
    /// `None` in a dry run.
    pub claim: Option<Arc<dyn Claim>>,
    pub work: Work,
    /// Whether these very files may have had their work already, as when a scheduler repeats a task.
    pub may_have_run: bool,
}

pub(super) enum Work {
    /// Converts each file into another place.
    Mirror(Arc<Destination>),
    /// Finds out whether each file has to be rewritten in place.
    Survey,
    /// Rewrites each file under its own name.
    Rewrite(Repair),
}

/// What the work on one file has come to.
pub(super) enum FileResult {
    /// The file needs no more work.
    Done(Outcome),
    /// A survey has found that the file has to be rewritten.
    Affected(Finding),
    /// The file of a Delta table has been written anew. The outcome holds once that is committed.
    Rewritten(Outcome, NewFile),
}

impl FileResult {
    /// For the round of a mirror.
    pub fn into_outcome(self) -> Result<Outcome> {
        match self {
            Self::Done(outcome) => Ok(outcome),
            _ => Err(envelope::malformed(
                "it has a result of another kind of work",
            )),
        }
    }
}

/// The part of a conversion that sees all files: it hears their results, and decides what comes next.
pub(super) trait Course: Send {
    fn file_is_done(
        &mut self,
        round: &Round,
        file: &DataFile,
        result: FileResult,
        run: &mut Run,
    ) -> Result<()>;

    /// Is called once all files of `round` are done. `None` ends the conversion.
    fn next_round(&mut self, _round: &Round, _run: &mut Run) -> Result<Option<Round>> {
        Ok(None)
    }
}

impl Round {
    /// Where the work writes.
    pub fn output(&self) -> Result<&Place> {
        match &self.work {
            Work::Mirror(destination) => Ok(&destination.places.output),
            _ => Ok(&self.dataset.root()?.place),
        }
    }

    /// Fails if the conversion is cancelled, or has lost its claim. Every other file would fail too.
    pub fn check_goes_on(&self) -> Result<()> {
        self.options.check_not_cancelled()?;
        let output = self.output()?;
        match &self.claim {
            Some(claim) => claim.check().map_err(|error| error.in_file(output.path())),
            None => Ok(()),
        }
    }

    /// Works on the files on all cores, and gives `take` each one's position and result on this thread.
    ///
    /// It stops early if the conversion cannot go on, or `take` fails.
    pub fn work_through(
        &self,
        mut take: impl FnMut(usize, FileResult) -> Result<()>,
    ) -> Result<()> {
        let dataset = &self.dataset;
        let progress = Progress::new(self.options.on_progress.clone(), &dataset.files);
        let requests = dataset
            .concurrent_requests()
            .max(self.output()?.concurrent_requests());
        let mut outcome = Ok(());
        let take_or_stop = |position: usize, result: Result<FileResult>| {
            let taken = match result {
                Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
                Err(error) => take(position, FileResult::Done(Outcome::Failed(error))),
                Ok(result) => take(position, result),
            };
            if outcome.is_ok() {
                outcome = taken.and_then(|()| self.check_goes_on());
            }
            match outcome {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        };
        let work = |file: &DataFile| self.work_on(file, &mut progress.of_file(file));
        dataset.work_on_files(dataset.workers(requests), work, take_or_stop)?;
        self.options.check_not_cancelled()?;
        outcome
    }

    fn work_on(&self, file: &DataFile, progress: &mut FileProgress) -> Result<FileResult> {
        match &self.work {
            Work::Mirror(destination) => Job::new(self, destination)
                .run(file, progress)
                .map(FileResult::Done),
            Work::Survey => survey::judge(&self.dataset, file, &self.options),
            Work::Rewrite(repair) => repair.rewrite(self, file, progress),
        }
    }

    /// For workers that are to write. `None` if this round writes nothing.
    pub fn issue_permit(&self) -> Result<Option<Permit>> {
        if self.claim.is_none()
            || self.dataset.files.is_empty()
            || matches!(self.work, Work::Survey)
        {
            return Ok(None);
        }
        let mut folder = self.output()?.clone();
        if !self.dataset.is_of_a_folder() {
            folder = folder.with_path(folder.path().parent().unwrap_or(folder.path()));
        }
        Permit::issue(&folder).map(Some)
    }

    /// Clears away the temporary files of workers that were killed.
    pub fn remove_temporary_files(&self) -> Result<()> {
        if self.claim.is_none() || self.dataset.files.is_empty() || !self.dataset.is_of_a_folder() {
            return Ok(());
        }
        match &self.work {
            Work::Survey => Ok(()),
            Work::Rewrite(Repair {
                backup: Some(backup),
                ..
            }) => {
                backup.0.output.remove_temporary_files()?;
                self.output()?.remove_temporary_files()
            }
            _ => self.output()?.remove_temporary_files(),
        }
    }
}
