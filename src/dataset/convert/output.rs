//! Puts output in place whole, or not at all.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::ConvertOptions;
use crate::error::{Error, ErrorKind, Result};

/// With its leading dot, such a name is not data to Spark, Hive or us.
const TEMPORARY_PREFIX: &str = ".parquet-rebase-";
const TEMPORARY_SUFFIX: &str = ".tmp";

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// A file beside `target`, with the permissions of `input`. It vanishes unless it is committed.
pub(super) fn stage(target: &Path, input: &Path) -> Result<NamedTempFile> {
    std::fs::create_dir_all(folder_of(target))?;
    // It starts out readable by its owner alone.
    let staged = temporary_file().tempfile_in(folder_of(target))?;
    copy_permissions(input, staged.path())?;
    Ok(staged)
}

/// As [`stage`], for an empty marker. It gets the permissions of any new file.
pub(super) fn stage_marker(target: &Path) -> Result<NamedTempFile> {
    let mut builder = temporary_file();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    Ok(builder.tempfile_in(folder_of(target))?)
}

fn temporary_file() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
    builder
}

/// Makes `folder` with the permissions of `source`. A folder that exists stays as it is.
pub(super) fn create_folder_like(folder: &Path, source: &Path) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    std::fs::create_dir_all(folder_of(folder))?;
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.create(folder) {
        Ok(()) => copy_permissions(source, folder),
        // Another worker was faster.
        Err(_) if folder.is_dir() => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Gives `copy` the group and the mode of `original`, so that it is open to no one new.
#[cfg(unix)]
fn copy_permissions(original: &Path, copy: &Path) -> Result<()> {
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
fn copy_permissions(_original: &Path, _copy: &Path) -> Result<()> {
    Ok(())
}

/// A staged file whose errors name the `target`, and so cannot be taken for the input's.
///
/// Every kind of conversion writes through it, so this is where a cancelled one stops.
pub(super) struct Sink<'a> {
    pub file: &'a File,
    pub target: &'a Path,
    pub options: &'a ConvertOptions,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.options
            .check_not_cancelled()
            .map_err(io::Error::other)?;
        self.file
            .write(bytes)
            .map_err(|error| io::Error::new(error.kind(), Error::from(error).in_file(self.target)))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub(super) fn commit(staged: NamedTempFile, target: &Path, overwrite: bool) -> Result<()> {
    staged.as_file().sync_all()?;
    let renamed = if overwrite {
        // Hadoop would check the new file against the old one's checksum.
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        remove_if_present(&folder_of(target).join(format!(".{name}.crc")))?;
        staged.persist(target)
    } else {
        staged.persist_noclobber(target)
    };
    renamed.map_err(|failure| failure.error)?;
    sync_folder(folder_of(target))
}

pub(super) fn sync_folder(folder: &Path) -> Result<()> {
    // Other systems cannot open a folder as a file.
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

pub(super) fn remove_if_present(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Claims an output folder for as long as the result lives, and clears away what a killed run left in it.
pub(super) fn claim(folder: &Path, input: &Path) -> Result<Option<File>> {
    create_folder_like(folder, input)?;
    let lock = File::open(folder).ok();
    if let Some(Err(TryLockError::WouldBlock)) = lock.as_ref().map(File::try_lock) {
        return Err(
            Error::new(ErrorKind::Io, "another conversion is writing here")
                .with_advice("wait for it to end"),
        );
    }
    for entry in WalkDir::new(folder).into_iter().flatten() {
        let name = entry.file_name().to_string_lossy();
        if name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX) {
            remove_if_present(entry.path())?;
        }
    }
    Ok(lock)
}
