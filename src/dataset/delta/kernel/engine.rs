//! The kernel's engine for one folder, on the threads that serve all our stores.

use std::sync::{Arc, mpsc};

use delta_kernel::{Engine, KernelError, KernelResult};
use delta_kernel_default_engine::executor::TaskExecutor;
use delta_kernel_default_engine::{DefaultEngine, DefaultEngineBuilder};
use futures::future::BoxFuture;
use tokio::runtime::{EnterGuard, Runtime};

use super::store::TableStore;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_decoder_panic;
use crate::store::{Place, runtime};

/// The URL under which the kernel knows the folder. The real one may hold signs that the kernel would decode.
pub(super) const ROOT: &str = "table:///";

/// Runs `work` with an engine for `folder`. What the engine has listed is forgotten afterwards.
pub(super) fn with_engine<T>(
    folder: &Place,
    work: impl FnOnce(&dyn Engine) -> KernelResult<T>,
) -> Result<T> {
    let store = TableStore::new(folder.clone());
    let engine: DefaultEngine<_> = DefaultEngineBuilder::new(Arc::new(store.clone()))
        .with_task_executor(Arc::new(Executor(runtime()?)))
        .build();
    catch_decoder_panic(|| {
        work(&engine).map_err(|error| store.take_failure().unwrap_or_else(|| explain(error)))
    })
}

pub(super) fn explain(error: KernelError) -> Error {
    let (kind, trouble) = match error {
        KernelError::Backtraced { source, .. } => return explain(*source),
        KernelError::FileNotFound(name) => {
            let error = Error::new(
                ErrorKind::InvalidFile,
                format!("its Delta table needs the file {name:?}, which is gone"),
            );
            return error.with_advice("if VACUUM has removed it, read a later `table_version`");
        }
        KernelError::Unsupported(_) | KernelError::MaxCatalogVersion(_) => {
            (ErrorKind::Unsupported, "that is not supported")
        }
        _ => (
            ErrorKind::InvalidFile,
            "whose log cannot tell which files are live",
        ),
    };
    let reason = error.to_string().replace(ROOT, "");
    let error = Error::new(kind, format!("this is a Delta table {trouble} ({reason})"));
    error.with_advice("use the engine that wrote it, or leave the table out with `exclude`")
}

/// The kernel's own executor would start a thread for each engine.
#[derive(Debug)]
struct Executor(&'static Runtime);

impl TaskExecutor for Executor {
    type Guard<'a> = EnterGuard<'a>;

    fn block_on<T>(&self, task: T) -> T::Output
    where
        T: Future + Send + 'static,
        T::Output: Send + 'static,
    {
        // Unlike the runtime's own `block_on`, this may be called inside another runtime.
        let (sender, answer) = mpsc::channel();
        self.0.spawn(async move { _ = sender.send(task.await) });
        // The sender is lost only if the task has panicked. `with_engine` catches this.
        answer
            .recv()
            .unwrap_or_else(|_| std::panic::resume_unwind(Box::new("in the log")))
    }

    fn spawn<F: Future<Output = ()> + Send + 'static>(&self, task: F) {
        self.0.spawn(task);
    }

    fn spawn_blocking<T, R>(&self, task: T) -> BoxFuture<'_, KernelResult<R>>
    where
        T: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        let task = self.0.spawn_blocking(task);
        Box::pin(async { task.await.map_err(KernelError::join_failure) })
    }

    fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }
}
