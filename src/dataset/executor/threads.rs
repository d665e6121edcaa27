//! Runs a task on the threads of one process, which is the caller's or a worker's.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::dataset::file::about_file;
use crate::dataset::parallel;
use crate::dataset::run::{Context, ConvertOptions, LockGuard};
use crate::dataset::source::{Dataset, FileQueue};
use crate::dataset::store::Lock;
use crate::dataset::table::DataFile;
use crate::dataset::tasks::FileTask;
use crate::error::{ErrorKind, Result};

/// One file of a task.
pub(crate) struct Assignment<I> {
    pub file: DataFile,
    /// The file that `file` was made from, if the task needs both.
    pub original: Option<DataFile>,
    pub input: I,
    /// Set if the task writes.
    pub lock: Option<Arc<LockGuard>>,
}

impl<I> Assignment<I> {
    pub fn new(file: DataFile, input: I, lock: Option<Arc<LockGuard>>) -> Self {
        Self {
            file,
            original: None,
            input,
            lock,
        }
    }
}

/// Counts bytes of `files` as done, and tells the caller.
pub(super) fn progress_through(
    files: &[DataFile],
    options: &ConvertOptions,
) -> impl Fn(u64) + Sync + use<> {
    let on_progress = options.on_progress.clone();
    let total = files.iter().map(DataFile::size).sum();
    let done = AtomicU64::new(0);
    let advance = move |bytes| {
        let done = done.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if let Some(on_progress) = &on_progress {
            on_progress(done, total);
        }
    };
    advance(0);
    advance
}

/// `lock_of` gives the lock under which the file at a position is written.
pub(super) fn for_each<'a, T: FileTask>(
    task: &T,
    assignments: &[Assignment<T::Input>],
    (dataset, options, working_directory): (&Dataset, &ConvertOptions, &Path),
    threads: usize,
    lock_of: impl Fn(usize) -> Option<&'a dyn Lock> + Sync,
    mut take: impl FnMut(usize, Result<T::Output>) -> Result<()>,
) -> Result<()> {
    let files: Vec<DataFile> = assignments
        .iter()
        .map(|assignment| assignment.file.clone())
        .collect();
    let progress = progress_through(&files, options);
    // Each thread of a file holds encoded chunks, so more of those than cores would only cost memory.
    let threads_per_file = threads
        .div_ceil(files.len().max(1))
        .min(dataset.workers(None));

    let work = |(position, file): (usize, DataFile)| {
        let bytes_left = AtomicU64::new(file.size());
        let advance = |bytes: u64| {
            let bytes = bytes.min(bytes_left.load(Ordering::Relaxed));
            bytes_left.fetch_sub(bytes, Ordering::Relaxed);
            progress(bytes);
        };
        let context = Context {
            reading: &dataset.reading,
            options,
            storage: &dataset.found.request.storage,
            working_directory,
            threads: threads_per_file,
            lock: lock_of(position),
            advance: &advance,
        };
        let Assignment {
            original, input, ..
        } = &assignments[position];
        let result = about_file(file.path(), || {
            options.check_not_cancelled()?;
            task.run(&file, original.as_ref(), input, &context)
        });
        advance(u64::MAX);
        (position, result)
    };
    let take_or_stop = |(position, result): (usize, Result<T::Output>)| {
        match result {
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            result => take(position, result)?,
        }
        options.check_not_cancelled()?;
        lock_of(position).map_or(Ok(()), Lock::check)
    };
    let mut queue = FileQueue::default();
    let outcome = parallel::for_each(
        std::iter::from_fn(|| queue.next(&files)),
        threads.min(files.len()),
        work,
        take_or_stop,
    );
    options.check_not_cancelled().and(outcome)
}
