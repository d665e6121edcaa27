//! The work on one file. It is the same on a thread of this process and on a worker of a cluster.

mod convert;
mod hash_rows;
mod moving_sentinel;
mod restore;
mod survey;
mod task;
mod verify;

pub(crate) use convert::{Convert, Destination};
pub(crate) use hash_rows::{HashRows, PartitionValue, Question, RowSums, Sum};
pub(crate) use moving_sentinel::FindMovingSentinel;
pub(crate) use restore::{GONE, Restore, kept};
pub(crate) use survey::{Affected, Finding, Survey};
pub(crate) use task::{FileTask, TaskKind};
pub(crate) use verify::{Verify, still_its_original};
