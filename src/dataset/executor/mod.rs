//! Runs one task on many files: on the threads of this process, or on the workers of a cluster.

mod cluster;
mod dispatch;
mod plan;
mod threads;
mod worker;

pub(crate) use dispatch::{Executor, run};
pub use plan::ConvertPlan;
pub(crate) use threads::Assignment;
pub use worker::{ConvertTask, TaskReport};
