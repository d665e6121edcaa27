//! Counts the bytes of input that a conversion has dealt with.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::dataset::table::DataFile;

type Callback = dyn Fn(u64, u64) + Send + Sync;

/// A bare callback would make the options lose `UnwindSafe`, on which programs may rely.
#[derive(Clone)]
pub(crate) struct OnProgress(Arc<AssertUnwindSafe<Box<Callback>>>);

impl OnProgress {
    pub fn new(callback: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self(Arc::new(AssertUnwindSafe(Box::new(callback))))
    }
}

impl fmt::Debug for OnProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnProgress")
    }
}

/// The progress through some files.
pub(crate) struct Progress {
    on_progress: Option<OnProgress>,
    done: AtomicU64,
    total: u64,
}

impl Progress {
    pub fn new(on_progress: Option<OnProgress>, files: &[DataFile]) -> Self {
        let progress = Self {
            on_progress,
            done: AtomicU64::new(0),
            total: files.iter().map(DataFile::size).sum(),
        };
        progress.advance(0);
        progress
    }

    pub fn of_file(&self, file: &DataFile) -> FileProgress<'_> {
        FileProgress {
            all: self,
            bytes_left: file.size(),
        }
    }

    pub fn advance(&self, bytes: u64) {
        let done = self.done.fetch_add(bytes, Ordering::Relaxed) + bytes;
        if let Some(OnProgress(callback)) = &self.on_progress {
            (callback.0)(done, self.total);
        }
    }
}

/// The share of one file. What is left of it counts as done when this is dropped.
pub(crate) struct FileProgress<'a> {
    all: &'a Progress,
    bytes_left: u64,
}

impl FileProgress<'_> {
    /// An output is about as long as its input, so the bytes that are written stand for those that are read.
    pub fn advance(&mut self, written: u64) {
        let bytes = written.min(self.bytes_left);
        self.bytes_left -= bytes;
        self.all.advance(bytes);
    }
}

impl Drop for FileProgress<'_> {
    fn drop(&mut self) {
        self.advance(self.bytes_left);
    }
}
