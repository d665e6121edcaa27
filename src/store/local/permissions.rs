//! Gives a new local file or folder the group and the mode of its original.

use std::path::Path;

use crate::error::Result;

/// Gives `copy` the group and the mode of `original`, so that it is open to no one new.
#[cfg(unix)]
pub(super) fn copy_permissions(original: &Path, copy: &Path) -> Result<()> {
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    use crate::store::permissions::Mode;

    let original = original.metadata()?;
    let mut mode = Mode::for_copy(original.mode(), original.is_dir());
    if copy.metadata()?.gid() != original.gid() && chown(copy, None, Some(original.gid())).is_err()
    {
        mode = mode.under_another_group();
    }
    match std::fs::set_permissions(copy, PermissionsExt::from_mode(mode.0)) {
        // Some mounts, of Windows shares and of object stores, have one mode for all files.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied
            ) =>
        {
            Ok(())
        }
        outcome => Ok(outcome?),
    }
}

/// Other systems pass a folder's permissions on to the files in it.
#[cfg(not(unix))]
pub(super) fn copy_permissions(_original: &Path, _copy: &Path) -> Result<()> {
    Ok(())
}

/// Only the superuser may give a file away, so anyone else becomes the owner.
#[cfg(unix)]
pub(super) fn try_to_copy_owner(original: &Path, copy: &Path) {
    use std::os::unix::fs::{MetadataExt, chown};

    if let Ok(original) = original.metadata() {
        _ = chown(copy, Some(original.uid()), None);
    }
}

#[cfg(not(unix))]
pub(super) fn try_to_copy_owner(_original: &Path, _copy: &Path) {}
