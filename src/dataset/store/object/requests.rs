//! Sends a store's requests on threads of their own, so that blocking code can have many under way.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use futures::FutureExt;
use object_store::ObjectStore;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::errors::Explainer;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::text_of;

/// The threads only sign requests and move bytes, so a few keep up with many that decode.
const MOST_THREADS: usize = 8;

#[derive(Clone)]
pub(in crate::dataset::store) struct Client {
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) concurrent_requests: usize,
    /// For a store that does not limit its requests itself.
    pub timeout: Option<Duration>,
    explainer: Arc<Explainer>,
    turns: Arc<Semaphore>,
}

impl Client {
    pub fn new(
        store: Arc<dyn ObjectStore>,
        concurrent_requests: usize,
        explainer: Explainer,
    ) -> Self {
        Self {
            store,
            concurrent_requests,
            timeout: None,
            explainer: Arc::new(explainer),
            turns: Arc::new(Semaphore::new(concurrent_requests)),
        }
    }

    /// The same store for requests that must not queue behind the others.
    pub(super) fn with_own_turns(&self) -> Self {
        Self {
            turns: Arc::new(Semaphore::new(self.concurrent_requests)),
            ..self.clone()
        }
    }

    pub(super) fn explain_answer(&self, status: u16, body: &[u8]) -> Error {
        self.explainer
            .of_answer(status, &String::from_utf8_lossy(body))
    }

    /// Sends `request` as soon as it is its turn.
    pub fn send<T, F>(&self, request: impl FnOnce(Arc<dyn ObjectStore>) -> F) -> Pending<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let request = AssertUnwindSafe(request(self.store.clone())).catch_unwind();
        let turns = self.turns.clone();
        let explainer = self.explainer.clone();
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        spawn(async move {
            let _turn = turns.acquire().await;
            match tokio::time::timeout(timeout, request).await {
                Ok(Ok(answer)) => answer.map_err(|error| explainer.explain(&error)),
                Ok(Err(panic)) => Err(explainer.of_panic(text_of(panic.as_ref()))),
                Err(_) => Err(explainer.unreachable(&format!("no answer within {timeout:?}"))),
            }
        })
    }
}

/// An answer that is on its way. Dropping it cancels the request.
pub(in crate::dataset::store) struct Pending<T> {
    answer: mpsc::Receiver<Result<T>>,
    task: Option<AbortHandle>,
}

impl<T> Pending<T> {
    /// It blocks without a runtime's help, and so may be called inside one too.
    pub fn wait(self) -> Result<T> {
        self.answer.recv().unwrap_or_else(|_| {
            let error = Error::new(
                ErrorKind::Internal,
                "a store's client stopped without an answer",
            );
            Err(error.with_advice("please report it"))
        })
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.abort();
        }
    }
}

pub(in crate::dataset::store) fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Pending<T> {
    // Sending fails only if no one waits for the answer any more.
    let (sender, answer) = mpsc::channel();
    let task = match runtime() {
        Ok(runtime) => Some(
            runtime
                .spawn(async move { _ = sender.send(work.await) })
                .abort_handle(),
        ),
        Err(error) => {
            _ = sender.send(Err(error));
            None
        }
    };
    Pending { answer, task }
}

/// The runtime of this process. A forked child, as Python makes them, has none of its parent's threads.
fn runtime() -> Result<&'static Runtime> {
    static BY_PROCESS: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);

    let mut made = BY_PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((process, runtime)) = *made
        && process == std::process::id()
    {
        return Ok(runtime);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.min(MOST_THREADS))
        .thread_name("store")
        .enable_all()
        .build()?;
    let runtime = Box::leak(Box::new(runtime));
    *made = Some((std::process::id(), runtime));
    Ok(runtime)
}
