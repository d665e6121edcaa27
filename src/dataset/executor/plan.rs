//! Lets a scheduler drive an operation. The operation runs on a thread of its own, and waits there for the workers.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use super::cluster::{Cluster, Command, Event};
use super::dispatch::{Executor, run_on};
use super::worker::{ConvertTask, TaskReport};
use crate::dataset::parallel::STACK_BYTES;
use crate::dataset::run::{ConvertOptions, ConvertSummary, Outcome, Reporter};
use crate::dataset::source::Dataset;
use crate::error::{Error, ErrorKind, Result};

/// A conversion, a verification or a restore in three steps that any scheduler can drive: plan it, run its tasks, and finish it.
///
/// The plan holds the lock on the output for as long as it lives. `F` hears what becomes of each file.
///
/// ```
/// use parquet_rebase::WriteOptions;
/// use parquet_rebase::dataset::{ConvertOptions, ConvertTask, Dataset, StorageOptions};
///
/// /// Runs on a worker. Tasks and reports travel as text.
/// fn work(task: &str) -> parquet_rebase::Result<String> {
///     Ok(task.parse::<ConvertTask>()?.run(&StorageOptions::new())?.to_string())
/// }
///
/// let (input, output) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// std::fs::copy("testdata/spark-4.3.0-legacy-int96.parquet", input.path().join("part-0"))?;
/// let options = ConvertOptions::new(WriteOptions::new());
/// let mut plan = Dataset::open([&input])?.plan_convert(&output, &options, |_, _| {})?;
/// while let Some(tasks) = plan.next_tasks(100.try_into()?)? {
///     for task in tasks {
///         plan.record(&work(&task.to_string())?.parse()?)?;
///     }
/// }
/// assert_eq!(plan.finish()?.converted, 1);
/// assert!(output.path().join("_SUCCESS").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ConvertPlan<F> {
    /// Dropping the sender ends the operation.
    operation: Option<(Sender<Command>, JoinHandle<()>)>,
    events: Receiver<Event>,
    on_file: F,
    /// Set once the operation has ended.
    end: Option<Result<ConvertSummary>>,
}

impl<F: FnMut(&Path, &Outcome)> ConvertPlan<F> {
    /// Runs `operation` until it has files to hand out. By then it has made its checks, and taken its first lock.
    pub(crate) fn start(
        dataset: &Dataset,
        options: &ConvertOptions,
        on_file: F,
        operation: impl FnOnce(&mut Executor, &mut Reporter) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (to_operation, commands) = mpsc::channel();
        let (to_plan, events) = mpsc::channel();
        let (dataset, options) = (dataset.clone(), options.clone());
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let cluster = Cluster {
                    commands,
                    events: to_plan.clone(),
                };
                let mut pass_on = |path: &Path, outcome: &Outcome| {
                    _ = to_plan.send(Event::Outcome(path.to_owned(), outcome.clone()))
                };
                let summary = run_on(Some(cluster), &dataset, &options, &mut pass_on, operation);
                _ = to_plan.send(Event::Ended(summary));
            })?;
        let mut plan = Self {
            operation: Some((to_operation, thread)),
            events,
            on_file,
            end: None,
        };
        plan.wait_for_answer()?;
        Ok(plan)
    }

    /// The tasks that can run now, at most `count`, or `None` if no more will come. They can run in any order.
    ///
    /// Record the report of each, and then ask again. A repair has one such pass that finds the affected
    /// files, and then those that rewrite them. With a `count` no smaller than the number of files, a task has about one file.
    ///
    /// # Errors
    /// If a report of the last pass is missing, or as for [`Dataset::shards`].
    pub fn next_tasks(&mut self, count: NonZeroUsize) -> Result<Option<Vec<ConvertTask>>> {
        self.send(Command::HandOut(count))
    }

    /// Takes the report of a task. A second report of one task is ignored, and so is one of another pass or plan.
    ///
    /// A table gets its `_SUCCESS` as soon as the last of its files is recorded.
    ///
    /// # Errors
    /// As for [`Dataset::convert`]. The conversion then cannot go on.
    pub fn record(&mut self, report: &TaskReport) -> Result<()> {
        self.send(Command::Record(report.clone())).map(drop)
    }

    /// Converts in this process whatever has not been handed out as a task, gives up the lock, and returns the totals.
    ///
    /// # Errors
    /// If the report of a task is missing, or as for [`Dataset::convert`].
    pub fn finish(mut self) -> Result<ConvertSummary> {
        loop {
            self.send(Command::FinishHere)?;
            if let Some(summary) = self.end.take() {
                return summary;
            }
        }
    }

    fn send(&mut self, command: Command) -> Result<Option<Vec<ConvertTask>>> {
        if let Some((commands, _)) = &self.operation {
            _ = commands.send(command);
        }
        self.wait_for_answer()
    }

    /// Passes outcomes on to `on_file` meanwhile. `None` if the operation has ended.
    fn wait_for_answer(&mut self) -> Result<Option<Vec<ConvertTask>>> {
        loop {
            if let Some(end) = &self.end {
                return end.clone().map(|_| None);
            }
            match self.events.recv() {
                Ok(Event::Outcome(path, outcome)) => (self.on_file)(&path, &outcome),
                Ok(Event::Waiting(answer)) => return answer.map(Some),
                Ok(Event::Ended(summary)) => self.end = Some(summary),
                Err(_) => {
                    self.end = Some(Err(Error::new(
                        ErrorKind::Internal,
                        "the operation has panicked",
                    )))
                }
            }
        }
    }
}

/// Waits until the operation has stopped its workers and released its locks.
impl<F> Drop for ConvertPlan<F> {
    fn drop(&mut self) {
        if let Some((commands, thread)) = self.operation.take() {
            drop(commands);
            _ = thread.join();
        }
    }
}

impl<F> fmt::Debug for ConvertPlan<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConvertPlan")
            .field("end", &self.end)
            .finish_non_exhaustive()
    }
}
