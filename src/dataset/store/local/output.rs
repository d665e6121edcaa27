//! Puts a local file in place whole, or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::file::{OpenFile, current_version};
use super::system;
use super::temporary::{directory_of, temporary_file_in};
use crate::dataset::store::{
    AttributeSource, Conflict, PendingWrite, Precondition, PutResult, Role, Source,
    has_temporary_name,
};
use crate::error::Result;

/// A temporary file beside its target, which a rename publishes.
pub(super) struct TemporaryFile {
    /// It removes the file when it is dropped.
    file: NamedTempFile,
    target: PathBuf,
    model: Option<AttributeSource>,
}

impl TemporaryFile {
    pub fn new(target: &Path, model: Option<AttributeSource>) -> Result<Self> {
        std::fs::create_dir_all(directory_of(target))?;
        // A file with a model is closed to others until it is published.
        let permissions = system::usual_permissions().filter(|_| model.is_none());
        Ok(Self {
            file: temporary_file_in(directory_of(target), permissions)?,
            target: target.to_owned(),
            model,
        })
    }

    /// Returns the names of what the file does not get from its model.
    fn inherit(&self) -> Result<Vec<String>> {
        let file = self.file.as_file();
        let Some(model) = &self.model else {
            return Ok(Vec::new());
        };
        if model.role == Role::Mirror {
            // The disk has no keys, so the mirror of an encrypted file stays its owner's alone.
            if model.key_to_keep()?.is_none() {
                let local_model = model.is_in_same_store.then_some(model.path.as_path());
                system::limit_to(local_model, file, &self.target)?;
            }
            return Ok(Vec::new());
        }
        if model.role == Role::Backup && model.is_in_same_store {
            system::check_place_of_backup(&model.path, &self.target)?;
        }
        let attributes = model.attributes_of()?;
        let mut lost_attributes = Vec::new();
        if model.role != Role::Successor
            && let Some(modified) = attributes.modified
            && file.set_modified(modified).is_err()
        {
            lost_attributes.push("time of modification".to_owned());
        }
        let lost = system::copy_attributes(&attributes, file)?;
        model.check_loss(&lost)?;
        lost_attributes.extend(lost);
        Ok(lost_attributes)
    }
}

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl PendingWrite for TemporaryFile {
    fn finish(&mut self) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(OpenFile::of(self.file.as_file().try_clone()?)?))
    }

    fn publish(self: Box<Self>, condition: &Precondition) -> Result<PutResult> {
        let lost_attributes = self.inherit()?;
        let Self { file, target, .. } = *self;
        file.as_file().sync_all()?;
        // No rename has the condition that the target is unchanged, so this look comes last before it.
        if let Some(conflict) = condition.unmet_by(current_version(&target)?.as_ref()) {
            return Ok(PutResult::Refused(conflict));
        }
        let renamed = match condition {
            Precondition::Create => file.persist_noclobber(&target),
            Precondition::Replace(_) => file.persist(&target),
        };
        if let Err(failure) = renamed {
            if failure.error.kind() == io::ErrorKind::AlreadyExists {
                return Ok(PutResult::Refused(Conflict::ExistsAlready));
            }
            return Err(failure.error.into());
        }
        sync_directory(directory_of(&target))?;
        Ok(PutResult::Done { lost_attributes })
    }
}

pub(super) fn create_directory(directory: &Path, like: Option<&Path>) -> Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    let Some(like) = like else {
        return Ok(std::fs::create_dir_all(directory)?);
    };
    std::fs::create_dir_all(directory_of(directory))?;
    system::create_mirror_directory(directory, like)
}

pub(super) fn remove_for_good(path: &Path) -> Result<()> {
    if remove_if_present(path)? {
        sync_directory(directory_of(path))?;
    }
    Ok(())
}

pub(super) fn remove_temporary_files(directory: &Path) -> Result<()> {
    for entry in WalkDir::new(directory).into_iter().flatten() {
        if has_temporary_name(entry.path()) {
            remove_if_present(entry.path())?;
        }
    }
    Ok(())
}

fn sync_directory(directory: &Path) -> Result<()> {
    // Other systems cannot open a directory as a file.
    if cfg!(unix) {
        File::open(directory)?.sync_all()?;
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
