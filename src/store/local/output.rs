//! Puts a local file in place whole, or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::file::{OpenFile, current_version};
use super::permissions::{copy_permissions, try_to_copy_owner};
use crate::error::Result;
use crate::store::{
    Condition, Conflict, Publication, Source, Staged, TEMPORARY_PREFIX, TEMPORARY_SUFFIX,
    has_temporary_name,
};

/// A temporary file beside its target, which a rename publishes.
pub(super) struct StagedFile {
    /// It removes the file when it is dropped.
    file: NamedTempFile,
    target: PathBuf,
}

impl StagedFile {
    pub fn new(target: &Path, like: Option<&Path>) -> Result<Self> {
        std::fs::create_dir_all(folder_of(target))?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
        // Without this, it starts out readable by its owner alone.
        #[cfg(unix)]
        if like.is_none() {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let file = builder.tempfile_in(folder_of(target))?;
        if let Some(like) = like {
            copy_permissions(like, file.path())?;
            if like == target {
                try_to_copy_owner(like, file.path());
            }
        }
        Ok(Self {
            file,
            target: target.to_owned(),
        })
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Staged for StagedFile {
    fn finish(&mut self) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(OpenFile::of(self.file.as_file().try_clone()?)?))
    }

    fn publish(self: Box<Self>, condition: &Condition) -> Result<Publication> {
        let Self { file, target } = *self;
        file.as_file().sync_all()?;
        // No rename has the condition that the target is unchanged, so this look comes last before it.
        if let Some(conflict) = condition.unmet_by(current_version(&target)?.as_ref()) {
            return Ok(Publication::Refused(conflict));
        }
        let renamed = match condition {
            Condition::Create => file.persist_noclobber(&target),
            Condition::Replace(_) => file.persist(&target),
        };
        if let Err(failure) = renamed {
            if failure.error.kind() == io::ErrorKind::AlreadyExists {
                return Ok(Publication::Refused(Conflict::ExistsAlready));
            }
            return Err(failure.error.into());
        }
        sync_folder(folder_of(&target))?;
        Ok(Publication::Done)
    }
}

pub(super) fn create_folder(folder: &Path, like: Option<&Path>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let Some(like) = like else {
        return Ok(std::fs::create_dir_all(folder)?);
    };
    std::fs::create_dir_all(folder_of(folder))?;
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.create(folder) {
        Ok(()) => copy_permissions(like, folder),
        // Another worker was faster.
        Err(_) if folder.is_dir() => Ok(()),
        Err(error) => Err(error.into()),
    }
}

pub(super) fn remove_for_good(path: &Path) -> Result<()> {
    if remove_if_present(path)? {
        sync_folder(folder_of(path))?;
    }
    Ok(())
}

pub(super) fn remove_temporary_files(folder: &Path) -> Result<()> {
    for entry in WalkDir::new(folder).into_iter().flatten() {
        if has_temporary_name(entry.path()) {
            remove_if_present(entry.path())?;
        }
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

fn sync_folder(folder: &Path) -> Result<()> {
    // Other systems cannot open a folder as a file.
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

/// Returns whether it was there.
fn remove_if_present(path: &Path) -> Result<bool> {
    match std::fs::remove_file(path) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error.into()),
    }
}
