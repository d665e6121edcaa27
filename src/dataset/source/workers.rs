//! Works on many files at once, so that neither the cores nor a store stand idle.

use std::collections::VecDeque;

use super::dataset::Dataset;
use crate::dataset::file::about_file;
use crate::dataset::parallel;
use crate::dataset::table::DataFile;
use crate::error::{Error, Result};

/// While one file takes long, each other thread may finish this many.
const FILES_AHEAD_PER_THREAD: usize = 16;
/// A thread that works on a store's file waits for most of its time.
const WAITING_THREADS_PER_CORE: usize = 4;

/// Hands out the files of a dataset in order, and has asked for the footers of those that come next.
#[derive(Default)]
pub(crate) struct FileQueue {
    started: VecDeque<DataFile>,
    handed_out: usize,
}

impl FileQueue {
    /// The next file with its position. `files` are the same in each call.
    pub fn next(&mut self, files: &[DataFile]) -> Option<(usize, DataFile)> {
        while let Some(file) = files.get(self.handed_out + self.started.len())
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
        roots.filter_map(|root| root.concurrent_requests()).max()
    }

    /// How many threads should work on files that take so many requests at once.
    pub(crate) fn workers(&self, concurrent_requests: Option<usize>) -> usize {
        if let Some(threads) = self.threads {
            return threads.get();
        }
        let cores = parallel::cores();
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

    /// Runs `work` on each file on several threads. `take` gets the results in the order of the files, and its error ends the work.
    pub(crate) fn work_in_order<T: Send, E: From<Error>>(
        &self,
        work: impl Fn(&DataFile) -> Result<T> + Sync,
        mut take: impl FnMut(&DataFile, Result<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let threads = self
            .workers(self.concurrent_requests())
            .min(self.files.len());
        let mut queue = FileQueue::default();
        parallel::for_each_in_order(
            std::iter::from_fn(|| queue.next(&self.files)),
            threads,
            threads * FILES_AHEAD_PER_THREAD,
            |(position, file)| (position, about_file(file.path(), || work(&file))),
            |(position, result)| take(&self.files[position], result),
        )
    }
}
