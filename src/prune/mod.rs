//! Predicates, and the row groups and pages that they rule out.
//!
//! Pruning keeps whatever it cannot prove absent. Rebasing merges and reorders values, so a bound is the image of the whole
//! stored interval, not of its two ends, and a bloom filter is probed for every stored value that reads as the literal. INT96
//! bounds count only if the file declares them to be in time order. An INT96 bloom filter counts only in a file from Spark,
//! which stores no digits below a microsecond.

mod bind;
mod bloom;
mod condition;
mod display;
mod evaluate;
mod key;
mod key_set;
mod list;
mod literal;
mod metrics;
#[cfg(feature = "predicate-sql")]
mod parse;
#[cfg(feature = "dataset")]
mod per_file;
mod predicate;
mod pruner;
mod summary;
#[cfg(feature = "dataset")]
mod within;

#[cfg(feature = "dataset")]
pub(crate) use bind::{find_field, unknown_column};
pub(crate) use condition::Condition;
pub use literal::Literal;
pub use metrics::PruneMetrics;
#[cfg(feature = "dataset")]
pub(crate) use per_file::{FileInTable, may_pass};
pub use predicate::{Column, Predicate};
pub(crate) use pruner::{GroupRows, Pruned, Pruner};
