//! Starts an operation, and sends its files to the threads or to the cluster.

use std::path::Path;

use super::cluster::Cluster;
use super::threads::{self, Assignment};
use crate::dataset::run::{ConvertOptions, ConvertSummary, Outcome, Reporter};
use crate::dataset::source::Dataset;
use crate::dataset::store::{Location, Lock};
use crate::dataset::tasks::FileTask;
use crate::error::Result;

pub(crate) struct Executor<'a> {
    /// It has the tables, the settings for reading, and the number of threads.
    pub dataset: &'a Dataset,
    pub options: &'a ConvertOptions,
    /// How many requests the stores of this run take at once. `None` on the local disk.
    concurrent_requests: Option<usize>,
    cluster: Option<Cluster>,
}

/// Runs `operation` on `dataset` in this process, and returns its totals.
pub(crate) fn run(
    dataset: &Dataset,
    options: &ConvertOptions,
    on_file: &mut dyn FnMut(&Path, &Outcome),
    operation: impl FnOnce(&mut Executor, &mut Reporter) -> Result<()>,
) -> Result<ConvertSummary> {
    run_on(None, dataset, options, on_file, operation)
}

pub(super) fn run_on(
    cluster: Option<Cluster>,
    dataset: &Dataset,
    options: &ConvertOptions,
    on_file: &mut dyn FnMut(&Path, &Outcome),
    operation: impl FnOnce(&mut Executor, &mut Reporter) -> Result<()>,
) -> Result<ConvertSummary> {
    let mut executor = Executor {
        dataset,
        options,
        concurrent_requests: dataset.concurrent_requests(),
        cluster,
    };
    let list = dataset
        .found
        .tables
        .as_deref()
        .filter(|tables| tables.is_list());
    let mut reporter = Reporter::new(on_file, options, list);
    let outcome = operation(&mut executor, &mut reporter);
    reporter.finish(outcome, &dataset.files)
}

impl Executor<'_> {
    /// The location of an output or a backup. Threads mostly wait for a store, so it may get more of them.
    pub fn locate(&mut self, path: &Path) -> Result<Location> {
        let location = self.dataset.found.request.storage.locate(path)?;
        self.concurrent_requests = self.concurrent_requests.max(location.concurrent_requests());
        Ok(location)
    }

    pub fn threads(&self) -> usize {
        self.dataset.workers(self.concurrent_requests)
    }

    /// Whether other processes write the files. A killed one leaves temporary files.
    pub fn has_workers(&self) -> bool {
        self.cluster.is_some()
    }

    /// Runs `task` on each file. `take` gets each file's position and result on this thread, in any order.
    ///
    /// It stops early if the run is cancelled, a lock is lost, or `take` fails.
    pub fn for_each<T: FileTask>(
        &mut self,
        task: &T,
        files: &[Assignment<T::Input>],
        mut take: impl FnMut(usize, Result<T::Output>) -> Result<()>,
    ) -> Result<()> {
        if let Some(cluster) = self.cluster.as_ref().filter(|_| !files.is_empty()) {
            if cluster.for_each(task, files, self.dataset, self.options, &mut take)? {
                return Ok(());
            }
            self.cluster = None;
        }
        let lock_of = |position: usize| {
            files[position]
                .lock
                .as_deref()
                .map(|lock| lock as &dyn Lock)
        };
        threads::for_each(
            task,
            files,
            (self.dataset, self.options, Path::new("")),
            self.threads(),
            lock_of,
            take,
        )
    }
}
