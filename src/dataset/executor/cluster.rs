//! The operation's end of the channels to a [`ConvertPlan`](super::ConvertPlan). It hands files out as tasks, and takes the reports.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use serde::de::IgnoredAny;

use super::threads::{Assignment, progress_through};
use super::worker::{ConvertTask, SentReport, SentTask, TaskReport};
use crate::dataset::run::{ConvertOptions, ConvertSummary, LockGuard, Outcome};
use crate::dataset::source::{Dataset, SentDataset, envelope, even_ranges};
use crate::dataset::store::{Location, Lock, create_unless_there};
use crate::dataset::table::DataFile;
use crate::dataset::tasks::FileTask;
use crate::error::{Error, ErrorKind, Result};

/// From the plan to the operation.
pub(super) enum Command {
    HandOut(NonZeroUsize),
    Record(TaskReport),
    FinishHere,
}

/// From the operation to the plan.
pub(super) enum Event {
    Outcome(PathBuf, Outcome),
    /// The answer to a command. The operation waits for the next.
    Waiting(Result<Vec<ConvertTask>>),
    Ended(Result<ConvertSummary>),
}

pub(super) struct Cluster {
    pub commands: Receiver<Command>,
    pub events: Sender<Event>,
}

/// The files behind the workers' fencing tokens, by the address of their lock. Dropping them stops the workers.
///
/// They are named as temporary files, so the next run removes those of a plan that was killed.
#[derive(Default)]
struct TokenFiles(HashMap<*const LockGuard, Location>);

impl Cluster {
    /// As [`Executor::for_each`](super::Executor::for_each). Returns `false` if the plan wants the work done in this process.
    pub fn for_each<T: FileTask>(
        &self,
        task: &T,
        assignments: &[Assignment<T::Input>],
        dataset: &Dataset,
        options: &ConvertOptions,
        take: &mut impl FnMut(usize, Result<T::Output>) -> Result<()>,
    ) -> Result<bool> {
        let count = loop {
            match self.answer_and_wait(Ok(Vec::new()))? {
                Command::HandOut(count) => break count,
                Command::Record(_) => {}
                Command::FinishHere => return Ok(false),
            }
        };
        let files: Vec<DataFile> = assignments
            .iter()
            .map(|assignment| assignment.file.clone())
            .collect();
        let pass = fastrand::u64(..);
        let mut tokens = TokenFiles::default();
        let mut tasks = Vec::new();
        for range in even_ranges(&files, count) {
            let mut inputs = Vec::new();
            let mut originals = Vec::new();
            for Assignment {
                original,
                input,
                lock,
                ..
            } in &assignments[range.clone()]
            {
                let token = lock
                    .as_ref()
                    .map(|lock| tokens.path_for(lock))
                    .transpose()?;
                inputs.push((input, original.is_some(), token));
                originals.extend(original.clone());
            }
            tasks.push(ConvertTask::from_text(envelope::seal(&SentTask {
                kind: T::KIND,
                pass,
                first_file: range.start,
                task,
                files: SentDataset::new(dataset, &files[range])?,
                originals: SentDataset::new(dataset, &originals)?,
                inputs,
                options: options.clone(),
                working_directory: std::env::current_dir().unwrap_or_default(),
            })?));
        }

        let progress = progress_through(&files, options);
        let mut is_done = vec![false; files.len()];
        let mut first_missing = 0;
        let mut command = self.answer_and_wait(Ok(tasks))?;
        loop {
            if let Command::Record(report) = &command {
                options.check_not_cancelled()?;
                for (position, result) in results_of::<T>(report, pass)? {
                    if is_done.get(position) == Some(&false) {
                        assignments[position]
                            .lock
                            .as_deref()
                            .map_or(Ok(()), Lock::check)?;
                        is_done[position] = true;
                        progress(files[position].size());
                        take(position, result)?;
                    }
                }
            }
            while is_done.get(first_missing) == Some(&true) {
                first_missing += 1;
            }
            let answer = match (files.get(first_missing), &command) {
                (None, _) => break,
                (_, Command::Record(_)) => Ok(Vec::new()),
                (Some(file), _) => Err(Error::new(
                    ErrorKind::InvalidOption,
                    "no report of this file's task has been recorded",
                )
                .with_advice("run the task, and record its report")
                .in_file(file.path())),
            };
            command = self.answer_and_wait(answer)?;
        }

        // Killed workers leave temporary files.
        for lock in assignments
            .iter()
            .filter_map(|assignment| assignment.lock.as_ref())
        {
            if let Some(token) = tokens.0.remove(&Arc::as_ptr(lock)) {
                token.remove()?;
                if lock.is_directory {
                    lock.location.remove_temporary_files()?;
                }
            }
        }
        Ok(true)
    }

    fn answer_and_wait(&self, answer: Result<Vec<ConvertTask>>) -> Result<Command> {
        _ = self.events.send(Event::Waiting(answer));
        self.commands
            .recv()
            .map_err(|_| Error::new(ErrorKind::Cancelled, "the plan was dropped"))
    }
}

/// There are none if the report is of another pass.
fn results_of<T: FileTask>(
    report: &TaskReport,
    pass: u64,
) -> Result<Vec<(usize, Result<T::Output>)>> {
    if envelope::open::<SentReport<IgnoredAny>>(&report.0)?.0 != pass {
        return Ok(Vec::new());
    }
    Ok(envelope::open::<SentReport<T::Output>>(&report.0)?.1)
}

impl TokenFiles {
    fn path_for(&mut self, lock: &Arc<LockGuard>) -> Result<PathBuf> {
        if let Some(token) = self.0.get(&Arc::as_ptr(lock)) {
            return token.portable_path();
        }
        let directory = if lock.is_directory {
            lock.location.clone()
        } else {
            lock.location.directory()?
        };
        let token = directory.temporary_file();
        self.0.insert(Arc::as_ptr(lock), token.clone());
        create_unless_there(&token, b"")?;
        token.portable_path()
    }
}

impl Drop for TokenFiles {
    fn drop(&mut self) {
        for token in self.0.values() {
            // If this fails, the next run removes the file.
            _ = token.remove();
        }
    }
}
