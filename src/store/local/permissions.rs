//! Opens a new file or folder to no one who could not read the original.

use std::path::Path;

use crate::error::Result;

/// Gives `copy` the group and the mode of `original`, so that it is open to no one new.
#[cfg(unix)]
pub(super) fn copy_permissions(original: &Path, copy: &Path) -> Result<()> {
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    const OWNER: u32 = 0o700;
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const INHERIT_GROUP: u32 = 0o2000;

    let original = original.metadata()?;
    let mut mode = original.mode() & (OWNER | GROUP | OTHERS);
    if original.is_dir() {
        // We have to write into it, in this run and in the next.
        mode |= OWNER | (original.mode() & INHERIT_GROUP);
    }
    if copy.metadata()?.gid() != original.gid() && chown(copy, None, Some(original.gid())).is_err()
    {
        // Our own group may have other members, so it gets what everyone gets.
        mode = (mode & !GROUP) | ((mode & OTHERS) << 3);
    }
    match std::fs::set_permissions(copy, PermissionsExt::from_mode(mode)) {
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
