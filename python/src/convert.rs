//! Plans a conversion, a verification or a restore, runs its tasks and finishes it.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use parquet_rebase::__private::Successors;
use parquet_rebase::dataset::{ConvertOptions, ConvertPlan, ConvertSummary, ConvertTask, Outcome};
use parquet_rebase::{Error, WriteOptions};
use pyo3::prelude::*;

use crate::background::{self, Watch, lock};
use crate::dataset::Dataset;
use crate::errors::{Result, describe_warning, exception};
use crate::storage::{Pairs, storage_options};

/// The attributes of `_plan.Converting`.
#[derive(FromPyObject)]
pub struct Converting {
    /// `None` for a conversion in place.
    target: Option<PathBuf>,
    backup: Option<PathBuf>,
    rebase_options: Pairs,
    convert_options: Pairs,
}

impl Converting {
    fn options(&self) -> parquet_rebase::Result<ConvertOptions> {
        let write = WriteOptions::from_spark_options(self.rebase_options.clone())?;
        ConvertOptions::new(write).with_options(self.convert_options.clone())
    }
}

/// What a conversion has told beside its totals.
#[derive(Default)]
struct Told {
    errors: Vec<Error>,
    warnings: Vec<String>,
    refreshes: Vec<String>,
    converted: Vec<OsString>,
    fingerprints: Vec<String>,
    unmatched_rows: Vec<(OsString, String)>,
    record: Vec<String>,
}

/// The attributes of `_plan.Watching`.
#[derive(FromPyObject)]
pub struct Watching {
    on_tick: Py<PyAny>,
    /// Set if the run is to keep a record.
    command: Option<String>,
}

impl Told {
    fn add(&mut self, path: &Path, outcome: &Outcome) {
        match outcome {
            Outcome::Failed(error) | Outcome::Differs(error) => self.errors.push(error.clone()),
            Outcome::Converted { warnings, .. } => {
                self.converted.push(path.into());
                self.warnings.extend(warnings.iter().map(describe_warning));
            }
            Outcome::Fingerprint { fingerprint, .. } => self.fingerprints.push(fingerprint.clone()),
            Outcome::UnmatchedRow(row) => self.unmatched_rows.push((path.into(), row.clone())),
            Outcome::TableChanged { refresh, .. } => self.refreshes.push(refresh.clone()),
            Outcome::Noticed(warning) | Outcome::Kept(warning) => {
                self.warnings.push(describe_warning(warning))
            }
            _ => {}
        }
    }
}

type OnFile = Box<dyn FnMut(&Path, &Outcome) + Send>;

#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct Plan {
    /// An error if it was refused, and once it is finished or closed.
    plan: Arc<Mutex<parquet_rebase::Result<ConvertPlan<OnFile>>>>,
    watch: Arc<Watch>,
    told: Arc<Mutex<Told>>,
    on_tick: Py<PyAny>,
}

#[derive(IntoPyObject)]
pub struct Totals {
    converted: u64,
    already_done: u64,
    unaffected: u64,
    skipped: u64,
    removed: u64,
    failed: u64,
    rows: u64,
    bytes: u64,
    moved_labels: u64,
    same: u64,
    different: u64,
    restored: u64,
    kept: u64,
}

impl From<ConvertSummary> for Totals {
    fn from(summary: ConvertSummary) -> Self {
        Self {
            converted: summary.converted,
            already_done: summary.already_done,
            unaffected: summary.unaffected,
            skipped: summary.skipped,
            removed: summary.removed,
            failed: summary.failed,
            rows: summary.rows,
            bytes: summary.bytes,
            moved_labels: summary.moved_labels,
            same: summary.same,
            different: summary.different,
            restored: summary.restored,
            kept: summary.kept,
        }
    }
}

impl Plan {
    fn begin(
        py: Python<'_>,
        options: ConvertOptions,
        watching: Watching,
        make_plan: impl FnOnce(&ConvertOptions, OnFile) -> parquet_rebase::Result<ConvertPlan<OnFile>>
        + Send
        + 'static,
    ) -> Result<Self> {
        let this = Self {
            plan: Arc::new(Mutex::new(Err(closed()))),
            watch: Arc::new(Watch::for_writing()),
            told: Arc::default(),
            on_tick: watching.on_tick,
        };
        let watched = this.watch.clone();
        let mut options = options
            .with_cancel_flag(this.watch.cancel_flag.clone())
            .with_progress(move |done, total| watched.set_progress(done, total));
        if let Some(command) = &watching.command {
            let told = this.told.clone();
            options = options.with_record(command, move |line| {
                lock(&told).record.push(line.to_owned())
            });
        }
        let told = this.told.clone();
        let on_file: OnFile = Box::new(move |path, outcome| lock(&told).add(path, outcome));
        // A refusal waits for the next step, so that the caller gets the record of the run too.
        this.run(py, move |plan| {
            *plan = make_plan(&options, on_file);
            Ok(())
        })?;
        Ok(this)
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        step: impl FnOnce(&mut parquet_rebase::Result<ConvertPlan<OnFile>>) -> parquet_rebase::Result<T>
        + Send
        + 'static,
    ) -> Result<T> {
        let plan = self.plan.clone();
        self.watch.run(py, Some(self.on_tick.bind(py)), move || {
            step(&mut lock(&plan))
        })
    }
}

fn closed() -> Error {
    std::io::Error::other("the conversion has ended").into()
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        py: Python<'_>,
        dataset: &Dataset,
        converting: Converting,
        watching: Watching,
    ) -> Result<Self> {
        let dataset = dataset.inner.clone();
        Self::begin(
            py,
            converting.options()?,
            watching,
            move |options, on_file| match converting.target {
                Some(target) => dataset.plan_convert(target, options, on_file),
                None => {
                    dataset.plan_convert_in_place(converting.backup.as_deref(), options, on_file)
                }
            },
        )
    }

    #[staticmethod]
    fn to_verify(
        py: Python<'_>,
        old: &Dataset,
        new: &Dataset,
        any_order: bool,
        watching: Watching,
    ) -> Result<Self> {
        let (old, new) = (old.inner.clone(), new.inner.clone());
        Self::begin(
            py,
            ConvertOptions::default(),
            watching,
            move |options, on_file| match any_order {
                true => old.plan_verify_any_order(&new, options, on_file),
                false => old.plan_verify(&new, options, on_file),
            },
        )
    }

    #[staticmethod]
    fn to_verify_tables(
        py: Python<'_>,
        tables: &Dataset,
        copies: PathBuf,
        watching: Watching,
    ) -> Result<Self> {
        let tables = tables.inner.clone();
        Self::begin(
            py,
            ConvertOptions::default(),
            watching,
            move |options, on_file| tables.plan_verify_tables(copies, options, on_file),
        )
    }

    #[staticmethod]
    fn for_successors(
        py: Python<'_>,
        dataset: &Dataset,
        converting: Converting,
        locations: Vec<PathBuf>,
        name_mapping: String,
        is_zoneless: bool,
        watching: Watching,
    ) -> Result<Self> {
        let dataset = dataset.inner.clone();
        let successors = Successors {
            locations,
            name_mapping,
            is_zoneless,
        };
        Self::begin(
            py,
            converting.options()?,
            watching,
            move |options, on_file| successors.plan(&dataset, options, on_file),
        )
    }

    #[staticmethod]
    fn to_restore(
        py: Python<'_>,
        dataset: &Dataset,
        backup: Option<PathBuf>,
        dry_run: bool,
        allow_lost_attributes: bool,
        watching: Watching,
    ) -> Result<Self> {
        let dataset = dataset.inner.clone();
        let options = ConvertOptions::default()
            .with_dry_run(dry_run)
            .with_allow_lost_attributes(allow_lost_attributes);
        Self::begin(py, options, watching, move |options, on_file| {
            dataset.plan_restore(backup.as_deref(), options, on_file)
        })
    }

    fn next_tasks(&self, py: Python<'_>, count: NonZeroUsize) -> Result<Option<Vec<String>>> {
        let tasks = self.run(py, move |plan| {
            plan.as_mut()
                .map_err(|error| error.clone())?
                .next_tasks(count)
        })?;
        Ok(tasks.map(|tasks| tasks.iter().map(ConvertTask::to_string).collect()))
    }

    fn record(&self, py: Python<'_>, report: String) -> Result<()> {
        self.run(py, move |plan| {
            plan.as_mut()
                .map_err(|error| error.clone())?
                .record(&report.parse()?)
        })
    }

    fn finish(&self, py: Python<'_>) -> Result<Totals> {
        Ok(self
            .run(py, |plan| std::mem::replace(plan, Err(closed()))?.finish())?
            .into())
    }

    /// Gives up the lock. An exception may keep this object alive for long.
    fn close(&self, py: Python<'_>) -> Result<()> {
        let plan = self.plan.clone();
        background::run(py, move || {
            *lock(&plan) = Err(closed());
            Ok(())
        })
    }

    fn warnings(&self) -> Vec<String> {
        lock(&self.told).warnings.clone()
    }

    fn refreshes(&self) -> Vec<String> {
        lock(&self.told).refreshes.clone()
    }

    fn fingerprints(&self) -> Vec<String> {
        lock(&self.told).fingerprints.clone()
    }

    fn unmatched_rows(&self) -> Vec<(OsString, String)> {
        lock(&self.told).unmatched_rows.clone()
    }

    fn record_lines(&self) -> Vec<String> {
        lock(&self.told).record.clone()
    }

    /// The inputs that were converted, or in a dry run would be.
    fn converted(&self) -> Vec<OsString> {
        lock(&self.told).converted.clone()
    }

    fn errors<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let errors = lock(&self.told).errors.clone();
        errors
            .iter()
            .map(|error| exception(py, error, None))
            .collect()
    }
}

/// Returns the task's report.
#[pyfunction]
pub fn run_task(
    py: Python<'_>,
    task: String,
    storage: Pairs,
    on_tick: &Bound<'_, PyAny>,
) -> Result<String> {
    let watch = Watch::for_writing();
    let cancel_flag = watch.cancel_flag.clone();
    watch.run(py, Some(on_tick), move || {
        let task = task.parse::<ConvertTask>()?.with_cancel_flag(cancel_flag);
        Ok(task.run(&storage_options(&storage)?)?.to_string())
    })
}
