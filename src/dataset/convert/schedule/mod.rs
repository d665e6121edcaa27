//! Takes all files of a conversion through its passes, on the threads of this process or as tasks on a cluster.

mod pass;
mod permit;
mod plan;
mod steps;
mod task;
mod tracker;

pub(crate) use pass::{Pass, Work};
pub use plan::ConvertPlan;
pub(crate) use steps::Steps;
pub use task::{ConvertTask, TaskReport};
pub(crate) use tracker::{Tracker, begin_repair};
