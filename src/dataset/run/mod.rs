//! What every operation on a dataset shares: its options, its locks, and how it reports.

mod context;
mod keep;
mod locks;
mod options;
mod outcome;
mod record;
mod reporter;

pub(crate) use context::Context;
pub use keep::Keep;
pub(crate) use locks::{LockGuard, lock_all};
pub use options::ConvertOptions;
pub use outcome::{ConvertSummary, Outcome};
pub(crate) use record::{checksums_for_record, now};
pub(crate) use reporter::Reporter;
