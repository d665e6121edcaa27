//! Runs the library on a thread of its own, while the caller's thread waits without the GIL and heeds Ctrl-C.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::Result;

const TICK: Duration = Duration::from_millis(50);
/// `parquet` recurses once for each level of a nested column.
const STACK_BYTES: usize = 16 << 20;

/// What the two threads tell each other.
#[derive(Default)]
pub struct Watch {
    pub cancel_flag: Arc<AtomicBool>,
    bytes_done: AtomicU64,
    bytes_in_all: AtomicU64,
    /// Work that writes is waited for after Ctrl-C, so that it removes its unfinished files and its lock.
    is_waited_for: bool,
}

impl Watch {
    pub fn for_writing() -> Self {
        Self {
            is_waited_for: true,
            ..Self::default()
        }
    }

    pub fn set_progress(&self, done: u64, total: u64) {
        self.bytes_done.store(done, Ordering::Relaxed);
        self.bytes_in_all.store(total, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel_flag.load(Ordering::Relaxed)
    }

    /// Runs `work`. Meanwhile and at its end, `on_tick` is called with the progress. If it raises, the work is cancelled.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        on_tick: Option<&Bound<'_, PyAny>>,
        work: impl FnOnce() -> parquet_rebase::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        // Sending fails only if no one waits any more.
        thread
            .spawn(move || _ = sender.send(work()))
            .map_err(PyErr::from)?;
        let receiver = Mutex::new(receiver);
        let wait = || py.detach(|| lock(&receiver).recv_timeout(TICK));

        loop {
            let answer = wait();
            let is_running = matches!(answer, Err(RecvTimeoutError::Timeout));
            if let Err(error) = self.tick(py, on_tick) {
                self.cancel_flag.store(true, Ordering::Relaxed);
                while is_running
                    && self.is_waited_for
                    && matches!(wait(), Err(RecvTimeoutError::Timeout))
                {
                    // A second Ctrl-C ends the waiting.
                    py.check_signals()?;
                }
                return Err(error.into());
            }
            match answer {
                Ok(outcome) => return Ok(outcome?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let message =
                        "an internal fault; run again with RUST_BACKTRACE=1 and report it";
                    return Err(PyRuntimeError::new_err(message).into());
                }
            }
        }
    }

    fn tick(&self, py: Python<'_>, on_tick: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        py.check_signals()?;
        if let Some(on_tick) = on_tick {
            let done = self.bytes_done.load(Ordering::Relaxed);
            let total = self.bytes_in_all.load(Ordering::Relaxed);
            on_tick.call1((done, total))?;
        }
        Ok(())
    }
}

/// Runs `work` that only reads. After Ctrl-C, it is left to end by itself.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> parquet_rebase::Result<T> + Send + 'static,
) -> Result<T> {
    Watch::default().run(py, None, work)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
