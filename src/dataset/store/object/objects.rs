//! The simplest requests about one object, and the terms in which a store's client speaks of it.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::cloud::{Cloud, ask};
use super::requests::Client;
use crate::dataset::store::url::key_of;
use crate::dataset::store::{Kind, Status, Version};
use crate::error::{Error, ErrorKind, Result};

/// The objects of one bucket.
#[derive(Clone)]
pub(in crate::dataset::store) struct Objects {
    pub client: Client,
    /// `None` for a store of the caller's, and for HDFS.
    pub cloud: Option<Arc<dyn Cloud>>,
    /// A larger object is uploaded in parts.
    pub largest_single_upload: u64,
    /// The account that owns the objects which we make here, once a probe has shown it.
    pub owner_of_new: Arc<OnceLock<Option<String>>>,
}

impl Objects {
    pub fn describe(&self, key: &Key) -> Result<Option<ObjectMeta>> {
        if key.as_ref().is_empty() {
            return Ok(None);
        }
        let key = key.clone();
        let object = self
            .client
            .send(|store| async move { store.head(&key).await });
        if_present(object.wait())
    }

    pub fn head(&self, key: &Key) -> Result<Option<Status>> {
        Ok(self.describe(key)?.as_ref().map(status_of))
    }

    pub fn current_version(&self, key: &Key) -> Result<Option<Version>> {
        Ok(self.head(key)?.as_ref().map(version_of))
    }

    /// It is no error if there is no such object.
    pub fn delete(&self, key: &Key) -> Result<()> {
        if self
            .cloud
            .as_ref()
            .is_some_and(|cloud| cloud.refuses_batch_deletes())
        {
            return match ask(&self.client, key, "DELETE", "")? {
                (200..300 | 404, _) => Ok(()),
                (status, body) => Err(self.client.explain_answer(status, &body)),
            };
        }
        let key = key.clone();
        let deleted = self
            .client
            .send(|store| async move { store.delete(&key).await });
        if_present(deleted.wait()).map(drop)
    }
}

pub(in crate::dataset::store) fn key(url: &Path) -> Result<Key> {
    // Unlike `Key::from`, this leaves % and all other signs as they are.
    Key::parse(key_of(url)).map_err(|_| {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "a key cannot have . or .. as a part, nor a control character",
        );
        error.with_advice("write the URL without it")
    })
}

pub(in crate::dataset::store) fn status_of(object: &ObjectMeta) -> Status {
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
pub(in crate::dataset::store) fn version_of(status: &Status) -> Version {
    Version(match &status.e_tag {
        Some(e_tag) => format!("size={} etag={}", status.size, e_tag.trim_matches('"')),
        None => format!("size={} modified={}", status.size, status.modified),
    })
}

/// `None` in place of the error that there is no such thing.
pub(in crate::dataset::store) fn if_present<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
