//! The local disk.

pub(super) mod file;
mod lock;
mod output;
#[cfg(unix)]
mod permissions;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod system;
mod temporary;

use std::fs::{File, Metadata};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use walkdir::WalkDir;

use super::backend::NoLock;
use super::{
    AttributeSource, Enters, FileAttributes, Kind, Lock, PendingWrite, Source, Status, Store,
    Version, create_by_rename,
};
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug)]
struct Disk;

pub(super) fn disk() -> Arc<dyn Store> {
    static DISK: LazyLock<Arc<Disk>> = LazyLock::new(|| Arc::new(Disk));
    DISK.clone()
}

impl Store for Disk {
    fn status(&self, path: &Path) -> Result<Status> {
        Ok(status_of(&path.metadata()?))
    }

    fn head(&self, path: &Path) -> Result<Option<Status>> {
        Ok(file::metadata_if_present(path)?.as_ref().map(status_of))
    }

    fn is_directory(&self, path: &Path) -> Result<bool> {
        Ok(path.is_dir())
    }

    fn walk(&self, root: &Path, enters: &Enters) -> Result<Vec<(PathBuf, Status)>> {
        let mut found = Vec::new();
        let walk = WalkDir::new(root).min_depth(1).follow_links(true);
        let mut walk = walk.sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            match entry.and_then(|entry| Ok((status_of(&entry.metadata()?), entry.into_path()))) {
                Ok((status, path)) => {
                    if status.kind == Kind::Directory && !enters(&path) {
                        walk.skip_current_dir();
                    }
                    found.push((path, status));
                }
                // A broken link, or a file that has just gone, under a name that is of no interest.
                Err(error)
                    if error
                        .path()
                        .is_some_and(|path| path != root && !enters(path)) => {}
                Err(error) => {
                    return Err(Error::new(ErrorKind::Io, error.to_string()).with_source(error));
                }
            }
        }
        Ok(found)
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        if let Ok(real) = path.canonicalize() {
            return Ok(real);
        }
        let mut resolved = PathBuf::new();
        for part in std::path::absolute(path)?.components() {
            if part == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(part);
            }
            if let Ok(real) = resolved.canonicalize() {
                resolved = real;
            }
        }
        Ok(resolved)
    }

    fn open(&self, path: &Path, _: &Status) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(file::OpenFile::new(path)?))
    }

    fn fingerprint(&self, path: &Path, _: &Status) -> Result<String> {
        file::OpenFile::new(path)?.fingerprint()
    }

    fn version(&self, path: &Path, _: &Status) -> Result<Version> {
        Ok(file::version_of(&path.symlink_metadata()?))
    }

    fn current_version(&self, path: &Path) -> Result<Option<Version>> {
        file::current_version(path)
    }

    fn attributes_of(&self, path: &Path) -> Result<FileAttributes> {
        system::attributes_of(path)
    }

    fn own_key(&self, _: &Path) -> Result<Option<FileAttributes>> {
        Ok(None)
    }

    fn stage(
        &self,
        target: &Path,
        model: Option<AttributeSource>,
    ) -> Result<Box<dyn PendingWrite>> {
        Ok(Box::new(output::TemporaryFile::new(target, model)?))
    }

    fn create_new(&self, path: &Path, contents: &[u8]) -> Result<bool> {
        create_by_rename(self, path, contents)
    }

    fn has_directories(&self) -> bool {
        true
    }

    fn create_directory(&self, directory: &Path, like: Option<&Path>) -> Result<()> {
        output::create_directory(directory, like)
    }

    fn remove(&self, path: &Path) -> Result<()> {
        output::remove_for_good(path)
    }

    fn remove_empty_directory(&self, directory: &Path) {
        _ = std::fs::remove_dir(directory);
    }

    fn remove_temporary_files(&self, directory: &Path) -> Result<()> {
        output::remove_temporary_files(directory)
    }

    fn lock(&self, path: &Path, is_directory: bool) -> Result<Box<dyn Lock>> {
        if !is_directory {
            // Of two runs into one file, only one can meet its precondition.
            return Ok(Box::new(NoLock));
        }
        Ok(Box::new(lock::FileLock::on_directory(
            path,
            File::try_lock,
        )?))
    }

    fn lock_shared(&self, directory: &Path) -> Result<Box<dyn Lock>> {
        Ok(Box::new(lock::FileLock::on_directory(
            directory,
            File::try_lock_shared,
        )?))
    }

    fn concurrent_requests(&self) -> Option<usize> {
        None
    }
}

fn status_of(metadata: &Metadata) -> Status {
    let kind = if metadata.is_file() {
        Kind::File
    } else if metadata.is_dir() {
        Kind::Directory
    } else {
        Kind::Special
    };
    Status::new(kind, metadata.len())
}
