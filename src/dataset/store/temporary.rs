//! The hidden names that a run makes up. Only files with such a name are ever cleared away.

use std::path::{Path, PathBuf};

/// With its leading dot, such a name is not data to Spark, Hive or us.
pub(crate) const TEMPORARY_PREFIX: &str = ".parquet-rebase-";
pub(super) const TEMPORARY_SUFFIX: &str = ".tmp";

pub(super) fn temporary_name_in(directory: &Path) -> PathBuf {
    directory.join(format!(
        "{TEMPORARY_PREFIX}{:032x}{TEMPORARY_SUFFIX}",
        fastrand::u128(..)
    ))
}

pub(super) fn has_temporary_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}
