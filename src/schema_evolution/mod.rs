//! Finds one schema for files that differ, and gives batches that schema.

#[cfg(feature = "avro")]
pub(crate) mod conform;
#[cfg(any(feature = "dataset", feature = "datafusion"))]
pub(crate) mod merge;
pub(crate) mod names;
