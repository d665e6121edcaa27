//! Local files with a made-up name.

use std::fs::Permissions;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::dataset::store::{TEMPORARY_PREFIX, TEMPORARY_SUFFIX};
use crate::error::Result;

/// Without `permissions`, only its owner can read it. Dropping it removes it.
pub(super) fn temporary_file_in(
    directory: &Path,
    permissions: Option<Permissions>,
) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
    if let Some(permissions) = permissions {
        builder.permissions(permissions);
    }
    Ok(builder.tempfile_in(directory)?)
}

pub(super) fn directory_of(path: &Path) -> &Path {
    path.parent()
        .filter(|directory| !directory.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
