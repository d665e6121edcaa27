//! Runs one task on many files: on the threads of this process, or on the workers of a cluster.
//!
//! A worker writes only while its fencing token, a hidden file, exists. So a worker that was given up for dead cannot disturb a
//! later run. Stamps make it safe to run a task twice.

mod cluster;
mod dispatch;
mod plan;
mod threads;
mod worker;

pub(crate) use dispatch::{Executor, run};
pub use plan::ConvertPlan;
pub(crate) use threads::Assignment;
pub use worker::{ConvertTask, TaskReport};
