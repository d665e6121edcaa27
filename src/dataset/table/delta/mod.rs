//! Delta tables. `delta_kernel` finds the log's files and checks its protocol, and we replay the log and add to it.
//!
//! We replay the actions because that library compares paths as text, and writers spell one path in several ways. We write the
//! lines of a commit because it refuses to write to Spark's tables with column mapping or a change feed. Each live file gets the
//! path that it would have in a plain directory, so partitions, patterns and exports need no second implementation.

mod commit;
mod engine;
mod features;
mod live_files;
mod normalize;
mod paths;
mod schema;
mod snapshot;
mod statistics;
mod table;
mod undo;

pub(super) use table::open;
