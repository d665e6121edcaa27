//! Predicates, and the row groups and pages that they rule out.

mod bind;
mod bloom;
mod evaluate;
mod fetched;
mod key;
mod literal;
mod metrics;
#[cfg(feature = "dataset")]
mod per_file;
mod predicate;
mod pruner;
mod summary;

pub(crate) use bind::Bound;
#[cfg(feature = "dataset")]
pub(crate) use bind::{find_field, unknown_column};
pub(crate) use fetched::Fetched;
pub use literal::Literal;
pub use metrics::PruneMetrics;
#[cfg(feature = "dataset")]
pub(crate) use per_file::FileInTable;
pub use predicate::{Column, Predicate};
pub(crate) use pruner::{GroupRows, Pruner};
