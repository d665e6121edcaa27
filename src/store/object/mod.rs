//! A bucket, a container or a cluster, through `object_store`.

pub(super) mod errors;
mod lease;
mod listing;
pub(super) mod requests;
mod segments;
mod source;
mod upload;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt, PutMode, PutPayload};

use super::url::key_of;
use super::{
    Claim, Enters, Kind, Source, Staged, Status, Store, TEMPORARY_PREFIX, create_by_rename,
    has_temporary_name,
};
use crate::error::{Error, ErrorKind, Result};
use requests::Client;

/// What Hadoop gives a new folder under its usual umask.
const FOLDER_MODE: u32 = 0o755;

#[derive(Clone)]
pub(super) struct Bucket {
    pub client: Client,
    /// The start of its URLs in one spelling, such as `s3://lake`.
    pub name: String,
    /// The largest object that a rename puts in place in one step.
    pub largest_rename: u64,
    /// How long after its last sign of life a run is taken for dead.
    pub lease: Duration,
    pub file_system: Option<Arc<dyn FileSystem>>,
}

/// What a store with real folders has beyond an object store.
pub(super) trait FileSystem: Send + Sync {
    /// A number that is the same under every name of the cluster, and hardly ever that of another.
    fn likely_identity(&self) -> u64;

    fn is_folder(&self, key: &Key) -> Result<bool>;

    fn create_folder(&self, key: &Key, mode: u32) -> Result<()>;

    fn copy_permissions(&self, original: &Key, copy: &Key) -> Result<()>;

    /// It is no error if this user may not give a file away.
    fn try_to_copy_owner(&self, original: &Key, copy: &Key) -> Result<()>;
}

fn key(url: &Path) -> Result<Key> {
    // Unlike `Key::from`, this leaves % and all other signs as they are.
    Key::parse(key_of(url)).map_err(|_| {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "a key cannot have . or .. as a part, nor a control character",
        );
        error.with_advice("write the URL without it")
    })
}

fn status_of(object: &ObjectMeta) -> Status {
    Status {
        kind: if object.size == 0 {
            Kind::EmptyObject
        } else {
            Kind::File
        },
        size: object.size,
        e_tag: object.e_tag.clone(),
        modified: object.last_modified.timestamp(),
    }
}

/// What changes whenever an object does. Some stores quote an ETag in one kind of answer, and not in another.
fn version_of(status: &Status) -> String {
    match &status.e_tag {
        Some(e_tag) => format!("size={} etag={}", status.size, e_tag.trim_matches('"')),
        None => format!("size={} modified={}", status.size, status.modified),
    }
}

/// `None` in place of the error that there is no such thing.
fn if_present<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Bucket {
    pub fn may_be_same_cluster(&self, other: &Self) -> bool {
        match (&self.file_system, &other.file_system) {
            (Some(own), Some(others)) => own.likely_identity() == others.likely_identity(),
            _ => false,
        }
    }

    fn head(&self, key: &Key) -> Result<Option<Status>> {
        if key.as_ref().is_empty() {
            return Ok(None);
        }
        let key = key.clone();
        let object = self
            .client
            .send(|store| async move { store.head(&key).await });
        Ok(if_present(object.wait())?.as_ref().map(status_of))
    }

    fn has_folder(&self, key: &Key) -> Result<bool> {
        if let Some(file_system) = &self.file_system {
            return file_system.is_folder(key);
        }
        let is_root = key.as_ref().is_empty();
        let key = key.clone();
        let first = self
            .client
            .send(|store| async move { store.list(Some(&key)).try_next().await });
        Ok(first.wait()?.is_some() || is_root)
    }

    fn delete(&self, key: &Key) -> Result<()> {
        let key = key.clone();
        if_present(
            self.client
                .send(|store| async move { store.delete(&key).await })
                .wait(),
        )?;
        Ok(())
    }
}

impl Store for Bucket {
    fn status(&self, path: &Path) -> Result<Status> {
        let key = key(path)?;
        let object = match self.head(&key) {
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
        if self.has_folder(&key)? {
            return Ok(Status::new(Kind::Folder, 0));
        }
        object?.ok_or_else(errors::not_found)
    }

    fn occupant(&self, path: &Path) -> Result<Option<Status>> {
        self.head(&key(path)?)
    }

    fn is_folder(&self, path: &Path) -> Result<bool> {
        self.has_folder(&key(path)?)
    }

    fn walk(&self, root: &Path, enters: &Enters) -> Result<Vec<(PathBuf, Status)>> {
        let mut found = match self.file_system {
            Some(_) => listing::folder_by_folder(&self.client, root, enters)?,
            None => listing::by_prefix(&self.client, root, enters)?,
        };
        found.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(found)
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(format!("{}/{}", self.name, key(path)?).into())
    }

    fn open(&self, path: &Path, status: &Status) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(source::OpenObject::new(
            self.client.clone(),
            key(path)?,
            status.clone(),
        )))
    }

    fn fingerprint(&self, _: &Path, status: &Status) -> Result<String> {
        Ok(version_of(status))
    }

    fn stage(
        &self,
        target: &Path,
        like: Option<&Path>,
        overwrite: bool,
    ) -> Result<Box<dyn Staged>> {
        Ok(Box::new(upload::StagedObject::new(
            self.clone(),
            target,
            like,
            overwrite,
        )?))
    }

    fn create_new(&self, path: &Path, contents: &[u8]) -> Result<bool> {
        if self.file_system.is_some() {
            return create_by_rename(self, path, contents);
        }
        let key = key(path)?;
        let contents = PutPayload::from(contents.to_vec());
        let put = self.client.send(|store| async move {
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

    fn create_folder(&self, folder: &Path, like: Option<&Path>) -> Result<()> {
        let folder = key(folder)?;
        if let Some(file_system) = &self.file_system
            && !file_system.is_folder(&folder)?
        {
            file_system.create_folder(&folder, FOLDER_MODE)?;
            if let Some(like) = like {
                file_system.copy_permissions(&key(like)?, &folder)?;
            }
        }
        Ok(())
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.delete(&key(path)?)
    }

    fn remove_empty_folder(&self, folder: &Path) {
        if self.file_system.is_some() {
            _ = self.remove(folder);
        }
    }

    fn remove_temporary_files(&self, root: &Path) -> Result<()> {
        let enters = |folder: &Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            has_temporary_name(folder) || !name.starts_with(['.', '_']) || name.contains('=')
        };
        // In this order, a folder comes after what it holds.
        for (path, _) in self.walk(root, &enters)?.into_iter().rev() {
            if has_temporary_name(&path) || path.parent().is_some_and(has_temporary_name) {
                self.remove(&path)?;
            }
        }
        Ok(())
    }

    fn claim(&self, path: &Path, is_folder: bool) -> Result<Box<dyn Claim>> {
        let locks = if is_folder {
            path.join(format!("{TEMPORARY_PREFIX}lock"))
        } else {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.with_file_name(format!("{TEMPORARY_PREFIX}lock-{name}"))
        };
        Ok(Box::new(lease::Lease::take(self, key(&locks)?)?))
    }

    fn concurrent_requests(&self) -> Option<usize> {
        Some(self.client.concurrent_requests)
    }
}

/// A client's own `Debug` form may show its keys.
impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
