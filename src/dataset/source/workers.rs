//! Works on many files at once, so that neither the cores nor a store stand idle.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};

use super::dataset::Dataset;
use crate::dataset::file::about_file;
use crate::dataset::table::DataFile;
use crate::error::Result;
use crate::panics::catch_own_panic;

/// `parquet` recurses once for each level of a nested column, with large frames in a debug build.
pub(crate) const WORKER_STACK_BYTES: usize = 64 << 20;
/// A thread that works on a store's file waits for most of its time.
const WAITING_THREADS_PER_CORE: usize = 4;

/// Hands out the files of a dataset in order, and has asked for the footers of those that come next.
#[derive(Default)]
pub(crate) struct FileQueue {
    started: VecDeque<DataFile>,
    handed_out: usize,
}

impl FileQueue {
    /// The next file with its position. `dataset` is the same in each call.
    pub fn next(&mut self, dataset: &Dataset) -> Option<(usize, DataFile)> {
        while let Some(file) = dataset.files.get(self.handed_out + self.started.len())
            && self.started.len() < file.entry.location.concurrent_requests().unwrap_or(1)
        {
            let mut file = file.clone();
            file.entry.start_opening();
            self.started.push_back(file);
        }
        let file = self.started.pop_front()?;
        self.handed_out += 1;
        Some((self.handed_out - 1, file))
    }
}

impl Dataset {
    /// How many requests may wait at once. `None` if all files are on the local disk.
    pub(crate) fn concurrent_requests(&self) -> Option<usize> {
        let roots = self.found.roots.iter();
        roots
            .filter_map(|root| root.location.concurrent_requests())
            .max()
    }

    /// How many threads should work on files that take so many requests at once.
    pub(crate) fn workers(&self, concurrent_requests: Option<usize>) -> usize {
        if let Some(threads) = self.threads {
            return threads.get();
        }
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        match concurrent_requests {
            Some(requests) => requests.min(WAITING_THREADS_PER_CORE * cores),
            None => cores,
        }
    }

    /// How many threads each file may use while all are worked on. It is more than one only if files are few.
    pub(crate) fn threads_per_file(&self) -> usize {
        self.workers(self.concurrent_requests())
            .div_ceil(self.files.len().max(1))
    }

    /// The same for encoding. Each thread holds encoded chunks, so more threads than cores would only cost memory.
    pub(crate) fn encoding_threads_per_file(&self) -> usize {
        self.threads_per_file().min(self.workers(None))
    }

    /// Runs `work` on each file, on several threads. `take` gets the file's position and the result on this thread, as
    /// soon as there is one. If it breaks, no more files are begun.
    pub(crate) fn work_on_files<T: Send>(
        &self,
        workers: usize,
        work: impl Fn(&DataFile) -> Result<T> + Sync,
        mut take: impl FnMut(usize, Result<T>) -> ControlFlow<()>,
    ) -> Result<()> {
        let queue = Mutex::new(FileQueue::default());
        let is_stopped = AtomicBool::new(false);
        let next_file = || {
            let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
            queue
                .next(self)
                .filter(|_| !is_stopped.load(Ordering::Relaxed))
        };

        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(workers);
            for _ in 0..workers.min(self.files.len()) {
                let sender = sender.clone();
                let work = &work;
                let worker = move || {
                    while let Some((position, file)) = next_file() {
                        let result = about_file(file.path(), || work(&file));
                        if sender.send((position, result)).is_err() {
                            break;
                        }
                    }
                };
                std::thread::Builder::new()
                    .stack_size(WORKER_STACK_BYTES)
                    .spawn_scoped(scope, worker)?;
            }
            drop(sender);

            for (position, result) in receiver {
                if take(position, result).is_break() {
                    is_stopped.store(true, Ordering::Relaxed);
                }
            }
            Ok(())
        })
    }

    /// As [`Self::work_on_files`], but `take` gets the results in the order of the files, and its error ends the work.
    pub(crate) fn work_in_order<T: Send, E: From<crate::Error>>(
        &self,
        work: impl Fn(&DataFile) -> Result<T> + Sync,
        mut take: impl FnMut(&DataFile, Result<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut early = BTreeMap::new();
        let mut due = 0;
        let mut outcome = Ok(());
        self.work_on_files(
            self.workers(self.concurrent_requests()),
            work,
            |position, result| {
                early.insert(position, result);
                while outcome.is_ok()
                    && let Some(result) = early.remove(&due)
                {
                    outcome = take(&self.files[due], result);
                    due += 1;
                }
                match outcome {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(_) => ControlFlow::Break(()),
                }
            },
        )?;
        outcome
    }
}

/// Runs `work` on each task on up to `threads` threads, and gives the results to `take` on this thread, in order.
///
/// No more results wait to be taken than there are threads. The first error ends it.
pub(crate) fn run_tasks<T: Send, R: Send>(
    tasks: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<R> + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    if threads <= 1 || tasks.len() <= 1 {
        return tasks.into_iter().try_for_each(|task| take(work(task)?));
    }
    std::thread::scope(|scope| {
        let mut tasks = tasks.into_iter();
        let mut running = VecDeque::new();
        let mut start_next = |running: &mut VecDeque<_>| -> Result<()> {
            if let Some(task) = tasks.next() {
                let thread = std::thread::Builder::new().stack_size(WORKER_STACK_BYTES);
                running.push_back(thread.spawn_scoped(scope, || catch_own_panic(|| work(task)))?);
            }
            Ok(())
        };
        for _ in 0..threads {
            start_next(&mut running)?;
        }
        while let Some(first) = running.pop_front() {
            let result = first
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            start_next(&mut running)?;
            take(result)?;
        }
        Ok(())
    })
}
