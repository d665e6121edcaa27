//! What is read: the files under some paths, with the options, the columns and the threads for them.
//!
//! The modules `scan`, `inspect` and `convert` each add their own methods to [`Dataset`].

mod dataset;
pub(crate) mod envelope;
mod listed;
mod open_options;
mod partition_values;
mod partitions;
mod relation;
mod shard;
mod workers;

pub use dataset::Dataset;
pub(crate) use dataset::OpenedPaths;
pub use open_options::OpenOptions;
pub(crate) use relation::ResolvedTable;
pub(crate) use shard::SentDataset;
pub use shard::Shard;
pub(crate) use workers::{FileQueue, WORKER_STACK_BYTES, run_tasks};
