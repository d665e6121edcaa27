//! Runs work on threads. Each call has a pool of its own, since a global one would not survive Python's `fork`.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};
use crate::panics::catch_own_panic;

/// `parquet` recurses once for each level of a nested column, with large frames in a debug build.
pub(crate) const STACK_BYTES: usize = if cfg!(debug_assertions) {
    64 << 20
} else {
    8 << 20
};

/// The answer takes several reads of the system's files, so it is kept.
pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

fn pool(threads: usize) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads.max(1));
    Ok(builder
        .stack_size(STACK_BYTES)
        .build()
        .map_err(std::io::Error::other)?)
}

/// Runs `work` on each item, and gives each result to `take` on this thread as soon as it is ready.
///
/// After the first error of `take`, no further item is begun. The results of those that are under way are still taken.
pub(crate) fn for_each<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let items = Mutex::new(Some(items));
    let queue = || items.lock().unwrap_or_else(PoisonError::into_inner);
    let next_item = || queue().as_mut()?.next();
    let (next_item, work) = (&next_item, &work);
    pool(threads)?.in_place_scope(|scope| {
        let (sender, results) = mpsc::sync_channel(threads);
        for sender in std::iter::repeat_n(sender, threads.max(1)) {
            scope.spawn(move |_| {
                while let Some(item) = next_item()
                    && sender.send(work(item)).is_ok()
                {}
            });
        }
        let mut outcome = Ok(());
        for result in results {
            outcome = outcome.and(take(result));
            if outcome.is_err() {
                *queue() = None;
            }
        }
        outcome
    })
}

/// As [`for_each`], but `take` gets the results in the order of the items. At most `most_ahead` results wait for it.
/// One thread means this one.
pub(crate) fn for_each_in_order<T: Send, R: Send, E: From<Error>>(
    items: impl IntoIterator<Item = T>,
    threads: usize,
    most_ahead: usize,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    if threads <= 1 {
        return items.into_iter().try_for_each(|item| take(work(item)));
    }
    let is_stopped = AtomicBool::new(false);
    let (is_stopped, work) = (&is_stopped, &work);
    pool(threads)?.in_place_scope(|scope| {
        let start = |item| {
            let (sender, result) = mpsc::channel();
            scope.spawn(move |_| {
                if !is_stopped.load(Ordering::Relaxed) {
                    _ = sender.send(work(item));
                }
            });
            result
        };
        let mut started = items.into_iter().map(start);
        let mut waiting: VecDeque<_> = started.by_ref().take(most_ahead.max(1)).collect();
        // A result is missing only after a panic, which the scope passes on.
        while let Some(Ok(result)) = waiting.pop_front().map(|first| first.recv()) {
            waiting.extend(started.next());
            take(result).inspect_err(|_| is_stopped.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    })
}

/// [`for_each_in_order`] for the pieces of one file. The first error ends it.
pub(crate) fn try_each<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<R> + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let threads = threads.min(items.len());
    let work = |item| catch_own_panic(|| work(item));
    for_each_in_order(items, threads, threads, work, |result| take(result?))
}

/// The results of `work`, in the order of the items.
pub(crate) fn try_map<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (count, threads) = (items.len(), threads.min(items.len()));
    let mut results = Vec::with_capacity(count);
    // All results are kept anyway, so a slow item need not hold up the others.
    for_each_in_order(
        items,
        threads,
        count,
        |item| catch_own_panic(|| work(item)),
        |result| result.map(|result| results.push(result)),
    )?;
    Ok(results)
}
