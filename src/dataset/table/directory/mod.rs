//! Tables without a log. Their files are live unless Hive's directories or Databricks' markers say otherwise.

pub(super) mod databricks;
mod hive_acid;
pub(super) mod live_files;
pub(super) mod writes;
