//! Delta tables. `delta_kernel` finds the log's files and checks its protocol, and we replay the log and add to it.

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
