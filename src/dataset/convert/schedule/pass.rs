//! One pass over the files of a conversion. Each gets the same work, here or in another process.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::permit::Permit;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::progress::{FileProgress, Progress};
use crate::dataset::convert::proof::Partners;
use crate::dataset::convert::record::Facts;
use crate::dataset::convert::restore::Restoration;
use crate::dataset::convert::result::{FileResult, Worked};
use crate::dataset::convert::survey;
use crate::dataset::publish::mirror::{Mirror, Mirroring};
use crate::dataset::publish::{
    DryRun, Publisher, Replacement, Succession, UnderNewName, convert_file,
};
use crate::dataset::source::Dataset;
use crate::dataset::store::{Kind, Location, Lock};
use crate::dataset::table::DataFile;
use crate::error::{ErrorKind, Result};

pub(crate) struct Pass {
    /// The files of this pass.
    pub dataset: Dataset,
    pub options: ConvertOptions,
    pub lock: Arc<dyn Lock>,
    pub work: Work,
}

pub(crate) enum Work {
    /// Converts each file into another place.
    Mirror(Arc<Mirror>),
    /// Finds out whether each file has to be rewritten in place.
    Survey,
    /// Rewrites each file in place.
    Repair(Replacement),
    /// Writes each file anew, under a name that the caller will commit.
    Succeed(Succession),
    /// Compares each file with its new one.
    Verify(Box<Partners>),
    /// Puts each file of a backup back.
    Restore(Restoration),
}

impl From<Mirroring> for Pass {
    fn from(mirroring: Mirroring) -> Self {
        Self {
            dataset: mirroring.dataset,
            options: mirroring.options,
            lock: mirroring.lock,
            work: Work::Mirror(mirroring.mirror),
        }
    }
}

impl Pass {
    fn work_on(&self, file: &DataFile, progress: &mut FileProgress) -> Result<FileResult> {
        let under_new_name = UnderNewName::of(file);
        let mut publisher: &dyn Publisher = match (&self.work, &under_new_name) {
            (Work::Survey, _) => return survey::judge(&self.dataset, file, &self.options),
            (Work::Verify(partners), _) => {
                return partners
                    .verify(&self.dataset, file, &self.options)
                    .map(FileResult::Done);
            }
            (Work::Restore(restoration), _) => {
                return restoration
                    .restore(file, &self.options, self.lock.as_ref())
                    .map(FileResult::Done);
            }
            (Work::Mirror(mirror), _) => mirror.as_ref(),
            (Work::Succeed(succession), _) => succession,
            (Work::Repair(_), Some(under_new_name)) => under_new_name,
            (Work::Repair(replacement), None) => replacement,
        };
        let dry_run = DryRun(publisher);
        if self.options.dry_run {
            publisher = &dry_run;
        }
        convert_file(
            publisher,
            &self.dataset,
            file,
            &self.options,
            self.lock.as_ref(),
            progress,
        )
    }

    /// A file that cannot be inspected has none. Its work reports why.
    fn facts_of(&self, file: &DataFile) -> Option<Facts> {
        let is_first_pass = matches!(self.work, Work::Mirror(_) | Work::Survey);
        if self.options.on_record.is_none() || !is_first_pass {
            return None;
        }
        survey::facts_of(&self.dataset, file, &self.options).ok()
    }

    /// Where the work writes. It fails for files from several paths, which have no one place.
    pub fn output(&self) -> Result<&Location> {
        match &self.work {
            Work::Mirror(mirror) => Ok(&mirror.route.output),
            Work::Restore(restoration) => Ok(&restoration.target),
            Work::Verify(partners) => Ok(&partners.new.root()?.location),
            _ => Ok(&self.dataset.root()?.location),
        }
    }

    /// Whether it writes under a lock.
    fn writes(&self) -> bool {
        !self.options.dry_run
            && !self.dataset.files.is_empty()
            && !matches!(self.work, Work::Survey | Work::Succeed(_) | Work::Verify(_))
    }

    fn is_of_a_directory(&self) -> Result<bool> {
        Ok(self.dataset.root()?.kind() == Kind::Directory)
    }

    /// Fails if the conversion is cancelled, or has lost its claim. Every other file would fail too.
    pub fn check_goes_on(&self) -> Result<()> {
        self.options.check_not_cancelled()?;
        self.lock.check().map_err(|error| match self.output() {
            Ok(output) => error.in_file(output.path()),
            Err(_) => error,
        })
    }

    /// Works on the files on all cores, and gives `take` each one's position and result on this thread.
    ///
    /// It stops early if the conversion cannot go on, or `take` fails.
    pub fn work_through(&self, mut take: impl FnMut(usize, Worked) -> Result<()>) -> Result<()> {
        let dataset = &self.dataset;
        let progress = Progress::new(self.options.on_progress.clone(), &dataset.files);
        let requests = dataset
            .concurrent_requests()
            .max(self.output().ok().and_then(Location::concurrent_requests));
        let mut outcome = Ok(());
        let take_or_stop = |position: usize, result: Result<Worked>| {
            let taken = match result {
                Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
                Err(error) => take(
                    position,
                    Worked {
                        result: FileResult::Done(Outcome::Failed(error)),
                        facts: None,
                    },
                ),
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
        let work = |file: &DataFile| {
            let facts = self.facts_of(file);
            let result = self.work_on(file, &mut progress.of_file(file))?;
            Ok(Worked { result, facts })
        };
        dataset.work_on_files(dataset.workers(requests), work, take_or_stop)?;
        self.options.check_not_cancelled()?;
        outcome
    }

    /// For workers that are to write. `None` if this pass writes nothing.
    pub fn issue_permit(&self) -> Result<Option<Permit>> {
        if !self.writes() {
            return Ok(None);
        }
        let mut directory = self.output()?.clone();
        if !self.is_of_a_directory()? {
            directory = directory.directory()?;
        }
        Permit::issue(&directory).map(Some)
    }

    /// Clears away the temporary files of workers that were killed.
    pub fn remove_temporary_files(&self) -> Result<()> {
        if !self.writes() || !self.is_of_a_directory()? {
            return Ok(());
        }
        if let Work::Repair(Replacement {
            backup: Some(backup),
            ..
        }) = &self.work
        {
            backup.route.output.remove_temporary_files()?;
        }
        self.output()?.remove_temporary_files()
    }
}
