//! A bucket, a container or a cluster, through `object_store`.
//!
//! That crate has no option for one object's key or grants, nor for a condition on an upload in parts. A layer between it and its
//! connections adds those headers, and signs again with the client's own signer.

mod attached;
pub(super) mod cloud;
pub(super) mod errors;
mod lease;
mod listing;
pub(super) mod objects;
mod output;
pub(super) mod requests;
mod segments;
pub(super) mod source;
mod spool;
pub(super) mod upload;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{PutMode, PutPayload};

use super::backend::NoLock;
use super::{
    AttributeSource, Enters, FileAttributes, Kind, LONGEST_NAME, Lock, PendingWrite, Source,
    Status, Store, TEMPORARY_PREFIX, Version, create_by_rename, has_temporary_name,
};
use crate::error::{Error, ErrorKind, Result};
#[cfg(feature = "azure")]
pub(super) use listing::DIRECTORY_MARKER;
use objects::{Objects, key, version_of};

#[derive(Clone)]
pub(super) struct Bucket {
    pub objects: Objects,
    /// The start of its URLs in one spelling, such as `s3://lake`.
    pub name: String,
    /// How long after its last sign of life a run is taken for dead.
    pub lease: Duration,
    pub file_system: Option<Arc<dyn FileSystem>>,
}

/// What a store with real directories has beyond an object store.
pub(super) trait FileSystem: Send + Sync {
    /// A number that is the same under every name of the cluster, and hardly ever that of another.
    fn likely_identity(&self) -> u64;

    fn is_directory(&self, key: &Key) -> Result<bool>;

    /// As [`Store::create_directory`].
    fn create_directory(&self, directory: &Path, like: Option<&Path>) -> Result<()>;

    fn attributes_of(&self, key: &Key) -> Result<FileAttributes>;

    /// As [`Store::stage`].
    fn stage(&self, target: &Path, model: Option<AttributeSource>)
    -> Result<Box<dyn PendingWrite>>;
}

impl Bucket {
    pub fn may_be_same_cluster(&self, other: &Self) -> bool {
        match (&self.file_system, &other.file_system) {
            (Some(own), Some(others)) => own.likely_identity() == others.likely_identity(),
            _ => false,
        }
    }

    fn has_directory(&self, key: &Key) -> Result<bool> {
        if let Some(file_system) = &self.file_system {
            return file_system.is_directory(key);
        }
        let is_root = key.as_ref().is_empty();
        let key = key.clone();
        let first = self
            .objects
            .client
            .send(|store| async move { store.list(Some(&key)).try_next().await });
        Ok(first.wait()?.is_some() || is_root)
    }
}

impl Store for Bucket {
    fn status(&self, path: &Path) -> Result<Status> {
        let key = key(path)?;
        let object = match self.objects.head(&key) {
            Ok(Some(status))
                if status.kind == Kind::File && !path.to_string_lossy().ends_with('/') =>
            {
                return Ok(status);
            }
            // A user may be let into `table/*`, but not ask for `table`.
            Err(error) if error.kind() != ErrorKind::Denied && error.kind() != ErrorKind::Io => {
                return Err(error);
            }
            object => object,
        };
        if self.has_directory(&key)? {
            return Ok(Status::new(Kind::Directory, 0));
        }
        object?.ok_or_else(errors::not_found)
    }

    fn head(&self, path: &Path) -> Result<Option<Status>> {
        self.objects.head(&key(path)?)
    }

    fn is_directory(&self, path: &Path) -> Result<bool> {
        self.has_directory(&key(path)?)
    }

    fn walk(&self, root: &Path, enters: &Enters) -> Result<Vec<(PathBuf, Status)>> {
        let mut found = match self.file_system {
            Some(_) => listing::directory_by_directory(&self.objects.client, root, enters)?,
            None => listing::by_prefix(&self.objects.client, root, enters)?,
        };
        found.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(found)
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(format!("{}/{}", self.name, key(path)?).into())
    }

    fn open(&self, path: &Path, status: &Status) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(source::OpenObject::new(
            self.objects.client.clone(),
            key(path)?,
            status.clone(),
        )))
    }

    fn fingerprint(&self, _: &Path, status: &Status) -> Result<String> {
        Ok(version_of(status).0)
    }

    fn version(&self, _: &Path, status: &Status) -> Result<Version> {
        Ok(version_of(status))
    }

    fn current_version(&self, path: &Path) -> Result<Option<Version>> {
        self.objects.current_version(&key(path)?)
    }

    fn attributes_of(&self, path: &Path) -> Result<FileAttributes> {
        match &self.file_system {
            Some(file_system) => file_system.attributes_of(&key(path)?),
            None => attached::attributes_of(&self.objects, &key(path)?),
        }
    }

    fn own_key(&self, path: &Path) -> Result<Option<FileAttributes>> {
        let found = match &self.file_system {
            Some(file_system) => Some(file_system.attributes_of(&key(path)?)?),
            None => attached::encryption(&self.objects, &key(path)?)?,
        };
        Ok(found.filter(|attributes| attributes.has_own_key))
    }

    fn stage(
        &self,
        target: &Path,
        model: Option<AttributeSource>,
    ) -> Result<Box<dyn PendingWrite>> {
        if let Some(file_system) = &self.file_system {
            return file_system.stage(target, model);
        }
        let staged = output::StagedObject::new(self.objects.clone(), key(target)?, model);
        Ok(Box::new(staged))
    }

    fn create_new(&self, path: &Path, contents: &[u8]) -> Result<bool> {
        if self.file_system.is_some() {
            return create_by_rename(self, path, contents);
        }
        let key = key(path)?;
        let contents = PutPayload::from(contents.to_vec());
        let put = self.objects.client.send(|store| async move {
            match store.put_opts(&key, contents, PutMode::Create.into()).await {
                Ok(_) => Ok(Some(true)),
                Err(object_store::Error::AlreadyExists { .. }) => Ok(Some(false)),
                Err(object_store::Error::NotImplemented { .. }) => Ok(None),
                Err(error) => Err(error),
            }
        });
        put.wait()?.ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                "the store has no conditional writes",
            )
        })
    }

    fn has_directories(&self) -> bool {
        self.file_system.is_some()
    }

    fn create_directory(&self, directory: &Path, like: Option<&Path>) -> Result<()> {
        match &self.file_system {
            Some(file_system) => file_system.create_directory(directory, like),
            None => Ok(()),
        }
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.objects.delete(&key(path)?)
    }

    fn remove_empty_directory(&self, directory: &Path) {
        if self.file_system.is_some() {
            _ = self.remove(directory);
        }
    }

    fn remove_temporary_files(&self, root: &Path) -> Result<()> {
        let enters = |directory: &Path| {
            let name = directory.file_name().unwrap_or_default().to_string_lossy();
            has_temporary_name(directory) || !name.starts_with(['.', '_']) || name.contains('=')
        };
        let found = self.walk(root, &enters)?;
        for (locks, _) in found.iter().filter(|(path, _)| path.ends_with(lock_name())) {
            if let Some(directory) = locks.parent().filter(|directory| *directory != root) {
                self.lock_shared(directory)?;
            }
        }
        // In this order, a directory comes after what it holds.
        for (path, _) in found.into_iter().rev() {
            if has_temporary_name(&path) || path.parent().is_some_and(has_temporary_name) {
                self.remove(&path)?;
            }
        }
        Ok(())
    }

    fn lock(&self, path: &Path, is_directory: bool) -> Result<Box<dyn Lock>> {
        let locks = if is_directory {
            path.join(lock_name())
        } else {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let lock = format!("{}-{name}", lock_name());
            path.with_file_name(&lock[..lock.floor_char_boundary(LONGEST_NAME)])
        };
        Ok(Box::new(lease::Lease::take(
            &self.objects,
            key(&locks)?,
            self.lease,
            self.file_system.is_some(),
        )?))
    }

    /// Nothing has to be held, since a run that locks `directory` later finds the leases below it.
    fn lock_shared(&self, directory: &Path) -> Result<Box<dyn Lock>> {
        lease::wait_until_free(
            &self.objects,
            &key(&directory.join(lock_name()))?,
            self.lease,
            None,
        )?;
        Ok(Box::new(NoLock))
    }

    fn concurrent_requests(&self) -> Option<usize> {
        Some(self.objects.client.concurrent_requests)
    }
}

/// The name of the directory that holds the leases on its parent.
fn lock_name() -> String {
    format!("{TEMPORARY_PREFIX}lock")
}

/// A client's own `Debug` form may show its keys.
impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
