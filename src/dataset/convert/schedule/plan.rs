//! A conversion whose files can be converted anywhere, while this process keeps the lock and the totals.

use std::fmt;
use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

use super::pass::Pass;
use super::permit::Permit;
use super::steps::Steps;
use super::task::{ConvertTask, PassId, TaskReport};
use super::tracker::Tracker;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::{ConvertSummary, Outcome};
use crate::dataset::convert::progress::Progress;
use crate::dataset::convert::reporter::{NothingClaimed, Reporter, Totals};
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
    /// It is dropped first, so that the workers stop before the lock in `pass` goes.
    state: State,
    pass: Pass,
    tracker: Tracker,
    steps: Option<AssertUnwindSafe<Box<dyn Steps>>>,
    totals: Totals,
    on_file: F,
}

/// How far the current pass is.
enum State {
    NotBegun,
    HandedOut(HandedOut),
    /// It was the last, and is done.
    Over,
    /// The conversion has ended with this error.
    Broken(Error),
}

struct HandedOut {
    id: PassId,
    /// For each file of the pass.
    is_done: Vec<bool>,
    progress: Progress,
    _permit: Option<Permit>,
}

impl<F: FnMut(&Path, &Outcome)> ConvertPlan<F> {
    /// `plan` makes the checks, takes the lock and gives the first pass.
    pub(crate) fn new(
        mut on_file: F,
        options: &ConvertOptions,
        plan: impl FnOnce(&mut Reporter) -> Result<(Pass, Tracker)>,
    ) -> Result<Self> {
        let mut totals = Totals::new(options);
        let (pass, tracker) = plan(&mut Reporter {
            totals: &mut totals,
            on_file: &mut on_file,
        })?;
        Ok(Self {
            pass,
            tracker,
            totals,
            on_file,
            steps: None,
            state: State::NotBegun,
        })
    }

    /// `steps` say what comes after the passes that the plan has begun with.
    pub(crate) fn followed_by(self, steps: impl Steps + 'static) -> Self {
        Self {
            steps: Some(AssertUnwindSafe(Box::new(steps))),
            ..self
        }
    }

    /// The tasks that can run now, at most `count`, or `None` if no more will come. They can run in any order.
    ///
    /// Record the report of each, and then ask again. A conversion in place has two such passes: one finds the affected
    /// files, and one rewrites them. A list of tables has a pass for each of its directories. With a `count` no smaller than the number of files, a task has about one file.
    ///
    /// # Errors
    /// If a report of the last pass is missing, or as for [`Dataset::shards`](crate::dataset::Dataset::shards).
    pub fn next_tasks(&mut self, count: NonZeroUsize) -> Result<Option<Vec<ConvertTask>>> {
        self.leave_pass_that_is_done()?;
        if matches!(self.state, State::Over) {
            return Ok(None);
        }
        let id = PassId::random();
        let dataset = &self.pass.dataset;
        let permit = self.pass.issue_permit()?;
        let mut tasks = Vec::new();
        for files in dataset.even_ranges(count) {
            tasks.push(ConvertTask::new(&self.pass, id, permit.as_ref(), files)?);
        }
        self.state = State::HandedOut(HandedOut {
            id,
            is_done: vec![false; dataset.files.len()],
            progress: Progress::new(self.pass.options.on_progress.clone(), &dataset.files),
            _permit: permit,
        });
        Ok(Some(tasks))
    }

    /// Takes the report of a task. A second report of one task is ignored, and so is one of another pass or plan.
    ///
    /// A table gets its `_SUCCESS` as soon as the last of its files is recorded.
    ///
    /// # Errors
    /// As for [`Dataset::convert`](crate::dataset::Dataset::convert). The conversion then cannot go on.
    pub fn record(&mut self, report: &TaskReport) -> Result<()> {
        let outcome = self.take_results(report);
        self.end_on_error(outcome)
    }

    /// Converts in this process whatever has not been handed out as a task, gives up the lock, and returns the totals.
    ///
    /// # Errors
    /// If the report of a task is missing, or as for [`Dataset::convert`](crate::dataset::Dataset::convert).
    pub fn finish(mut self) -> Result<ConvertSummary> {
        self.leave_pass_that_is_done()?;
        while !matches!(self.state, State::Over) {
            let mut reporter = Reporter {
                totals: &mut self.totals,
                on_file: &mut self.on_file,
            };
            let pass = &self.pass;
            pass.work_through(|position, result| {
                self.tracker.file_is_done(
                    pass,
                    &pass.dataset.files[position],
                    result,
                    &mut reporter,
                )
            })?;
            self.go_to_next_pass()?;
        }
        if let Some(record) = &self.totals.record {
            record.end(&self.totals.summary);
        }
        Ok(self.totals.summary)
    }

    fn take_results(&mut self, report: &TaskReport) -> Result<()> {
        let handed_out = match &mut self.state {
            State::HandedOut(handed_out) => handed_out,
            State::Broken(error) => return Err(error.clone()),
            State::NotBegun | State::Over => return Ok(()),
        };
        self.pass.check_goes_on()?;
        let mut reporter = Reporter {
            totals: &mut self.totals,
            on_file: &mut self.on_file,
        };
        for (position, result) in report.results_of(handed_out.id)? {
            if handed_out.is_done.get(position) != Some(&false) {
                continue;
            }
            handed_out.is_done[position] = true;
            let file = &self.pass.dataset.files[position];
            handed_out.progress.advance(file.size());
            self.tracker
                .file_is_done(&self.pass, file, result, &mut reporter)?;
        }
        Ok(())
    }

    /// Afterwards, the state is `NotBegun` or `Over`.
    fn leave_pass_that_is_done(&mut self) -> Result<()> {
        let is_done = match &self.state {
            State::HandedOut(handed_out) => &handed_out.is_done,
            State::Broken(error) => return Err(error.clone()),
            State::NotBegun | State::Over => return Ok(()),
        };
        if let Some(position) = is_done.iter().position(|is_done| !is_done) {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "no report of this file's task has been recorded",
            );
            return Err(error
                .with_advice("run the task, and record its report")
                .in_file(self.pass.dataset.files[position].path()));
        }
        let outcome = self
            .pass
            .remove_temporary_files()
            .and_then(|()| self.go_to_next_pass());
        self.end_on_error(outcome)
    }

    fn go_to_next_pass(&mut self) -> Result<()> {
        let mut reporter = Reporter {
            totals: &mut self.totals,
            on_file: &mut self.on_file,
        };
        self.state = State::Over;
        if let Some(pass) = self.tracker.next_pass(&self.pass, &mut reporter)? {
            self.pass = pass;
            self.state = State::NotBegun;
        } else if let Some(steps) = &mut self.steps {
            // The next step may want the same lock.
            self.pass.lock = Arc::new(NothingClaimed);
            if let Some(step) = steps.next(&mut self.tracker, &mut reporter)? {
                (self.pass, self.tracker) = step;
                self.state = State::NotBegun;
            }
        }
        Ok(())
    }

    fn end_on_error(&mut self, outcome: Result<()>) -> Result<()> {
        if let Err(error) = &outcome {
            self.state = State::Broken(error.clone());
        }
        outcome
    }
}

impl<F> fmt::Debug for ConvertPlan<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConvertPlan")
            .field("summary", &self.totals.summary)
            .finish_non_exhaustive()
    }
}
