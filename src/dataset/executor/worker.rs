//! The share of an operation that one worker does, and its report. Both travel as text.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::threads::{self, Assignment};
use crate::dataset::run::ConvertOptions;
use crate::dataset::source::{SentDataset, envelope};
use crate::dataset::store::{Location, Lock, StorageOptions};
use crate::dataset::tasks::{
    Convert, FileTask, FindMovingSentinel, HashRows, Restore, Survey, TaskKind, Verify,
};
use crate::error::{Error, ErrorKind, Result};

/// Some files of a [`ConvertPlan`](crate::dataset::ConvertPlan), which has an example. It is safe to run a task twice, or late:
/// it writes only while its plan waits for it.
///
/// It displays as text that parses back in the same release. The text holds no credentials.
#[derive(Clone, Debug)]
pub struct ConvertTask {
    text: String,
    cancel_flag: Arc<AtomicBool>,
}

/// What became of the files of a [`ConvertTask`]. It displays as text that parses back in the same release.
#[derive(Clone, Debug)]
pub struct TaskReport(pub(super) String);

#[derive(Serialize, Deserialize)]
pub(super) struct SentTask<T, I> {
    pub kind: TaskKind,
    /// A random number that tells the tasks of one pass over the files from those of any other.
    pub pass: u64,
    /// The position of the task's first file in the pass.
    pub first_file: usize,
    pub task: T,
    pub files: SentDataset,
    pub originals: SentDataset,
    /// For each file: its input, whether it has an original, and the path of its fencing token.
    pub inputs: Vec<(I, bool, Option<PathBuf>)>,
    pub options: ConvertOptions,
    pub working_directory: PathBuf,
}

/// The pass, and each result with the position of its file.
pub(super) type SentReport<R> = (u64, Vec<(usize, Result<R>)>);

/// A worker that was given up for dead may wake up after a later run has begun. So the plan keeps a hidden file beside the
/// output while it waits for tasks, and a worker writes only while that file exists.
struct FencingToken(Location);

impl Lock for FencingToken {
    fn check(&self) -> Result<()> {
        if self.0.head()?.is_some() {
            return Ok(());
        }
        let error = Error::new(
            ErrorKind::Cancelled,
            "the plan of this task has ended, or sees other files than this worker",
        );
        Err(error.with_advice("give paths that lead to the same files on all machines"))
    }
}

impl ConvertTask {
    pub(super) fn from_text(text: String) -> Self {
        Self {
            text,
            cancel_flag: Arc::default(),
        }
    }

    /// As [`ConvertOptions::with_cancel_flag`], whose flag does not travel.
    pub fn with_cancel_flag(self, cancel_flag: Arc<AtomicBool>) -> Self {
        Self {
            cancel_flag,
            ..self
        }
    }

    /// Works on its files. A file that fails is in the report, and does not stop the others.
    ///
    /// # Errors
    /// If this build lacks a store of the conversion, the task is cancelled, or its plan no longer waits for it.
    pub fn run(&self, storage: &StorageOptions) -> Result<TaskReport> {
        match envelope::open::<SentTask<IgnoredAny, IgnoredAny>>(&self.text)?.kind {
            TaskKind::Survey => self.run_as::<Survey>(storage),
            TaskKind::Convert => self.run_as::<Convert>(storage),
            TaskKind::Verify => self.run_as::<Verify>(storage),
            TaskKind::Restore => self.run_as::<Restore>(storage),
            TaskKind::HashRows => self.run_as::<HashRows>(storage),
            TaskKind::FindMovingSentinel => self.run_as::<FindMovingSentinel>(storage),
        }
    }

    fn run_as<T: FileTask>(&self, storage: &StorageOptions) -> Result<TaskReport> {
        let sent: SentTask<T, T::Input> = envelope::open(&self.text)?;
        let dataset = sent.files.open(storage)?;
        let mut originals = sent.originals.open(storage)?.files.into_iter();
        let mut assignments = Vec::new();
        let mut tokens = Vec::new();
        for (file, (input, has_original, token)) in dataset.files.iter().zip(sent.inputs) {
            let original = if has_original { originals.next() } else { None };
            assignments.push(Assignment {
                original,
                ..Assignment::new(file.clone(), input, None)
            });
            tokens.push(
                token
                    .map(|path| storage.locate(&path))
                    .transpose()?
                    .map(FencingToken),
            );
        }
        let token_of = |position: usize| Some(tokens.get(position)?.as_ref()? as &dyn Lock);
        token_of(0).map_or(Ok(()), Lock::check)?;

        let options = sent.options.with_cancel_flag(self.cancel_flag.clone());
        let output_requests = tokens
            .iter()
            .flatten()
            .filter_map(|token| token.0.concurrent_requests())
            .max();
        let threads = dataset.workers(dataset.concurrent_requests().max(output_requests));
        let mut results = Vec::new();
        let settings = (&dataset, &options, sent.working_directory.as_path());
        threads::for_each(
            &sent.task,
            &assignments,
            settings,
            threads,
            token_of,
            |position, result| {
                results.push((sent.first_file.saturating_add(position), result));
                Ok(())
            },
        )?;
        Ok(TaskReport(envelope::seal(&(sent.pass, results))?))
    }
}

impl fmt::Display for ConvertTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for ConvertTask {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        envelope::open::<SentTask<IgnoredAny, IgnoredAny>>(text)?;
        Ok(Self::from_text(text.to_owned()))
    }
}

impl fmt::Display for TaskReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for TaskReport {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        envelope::open::<SentReport<IgnoredAny>>(text)?;
        Ok(Self(text.to_owned()))
    }
}
