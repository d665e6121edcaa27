//! The names that our files give as their writer.

pub(crate) use parquet_rebase_core::internal::created_by::{CreatedBy, PARQUET_MR};

/// A name under which Hive, Impala and Spark take our INT96 for instants, if `application` is like parquet-mr.
///
/// The version is that of Spark 3.5's parquet-mr, whose statistics every reader trusts.
pub(crate) fn for_int96_instants(application: &str) -> String {
    format!(
        "{application} version 1.13.1 (build parquet-rebase-{})",
        env!("CARGO_PKG_VERSION")
    )
}

/// A name under which those readers take INT96 for wall clocks, as they do Impala's.
#[cfg(feature = "dataset")]
pub(crate) fn for_int96_wall_clocks() -> String {
    format!("parquet-rebase version {}", env!("CARGO_PKG_VERSION"))
}
