//! What is read: the files under some paths, with the options, the columns and the threads for them.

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
pub use open_options::OpenOptions;
pub(crate) use relation::ResolvedTable;
pub use shard::Shard;
pub(crate) use shard::{SentDataset, even_ranges};
pub(crate) use workers::FileQueue;
