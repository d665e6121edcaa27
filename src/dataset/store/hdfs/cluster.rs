//! The calls to a name node that `object_store` does not have.

use hdfs_native::HdfsError;
use hdfs_native::client::FileStatus;
use object_store::path::Path as Key;

use crate::dataset::store::object::objects::{Objects, if_present};
use crate::dataset::store::object::requests::Pending;
use crate::error::Result;

#[derive(Clone)]
pub(in crate::dataset::store) struct Cluster {
    hdfs: hdfs_native::Client,
    pub(super) objects: Objects,
    pub(super) root_modified: u64,
    pub(super) umask: u32,
}

impl Cluster {
    pub fn new(hdfs: hdfs_native::Client, objects: Objects, umask: u32) -> Result<Self> {
        let mut cluster = Self {
            hdfs,
            objects,
            root_modified: 0,
            umask,
        };
        cluster.root_modified = cluster.status(&Key::default())?.modification_time;
        Ok(cluster)
    }

    /// Sends `request`, and explains its error as any other of the store.
    pub(super) fn send<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T, HdfsError>> + Send + 'static,
    ) -> Pending<T> {
        let as_store_error = |error| match error {
            HdfsError::FileNotFound(path) => object_store::Error::NotFound {
                path,
                source: "not found".into(),
            },
            error => object_store::Error::Generic {
                store: "HDFS",
                source: Box::new(error),
            },
        };
        let client = &self.objects.client;
        client.send(|_| async move { request.await.map_err(as_store_error) })
    }

    /// Runs `request` with the client and the path of `key`.
    pub(super) fn call<T, F>(
        &self,
        key: &Key,
        request: impl FnOnce(hdfs_native::Client, String) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, HdfsError>> + Send + 'static,
    {
        self.send(request(self.hdfs.clone(), format!("/{key}")))
            .wait()
    }

    pub(super) fn status(&self, key: &Key) -> Result<FileStatus> {
        self.call(
            key,
            |hdfs, path| async move { hdfs.get_file_info(&path).await },
        )
    }

    pub(super) fn is_directory(&self, key: &Key) -> Result<bool> {
        Ok(if_present(self.status(key))?.is_some_and(|status| status.isdir))
    }

    /// Makes those above it too. One that exists stays as it is.
    pub(super) fn create_directory(&self, key: &Key, mode: u32) -> Result<()> {
        self.call(key, |hdfs, path| async move {
            hdfs.mkdirs(&path, mode, true).await
        })
    }

    pub(super) fn rename(&self, from: &Key, to: &Key, may_replace: bool) -> Result<()> {
        let to = format!("/{to}");
        self.call(from, |hdfs, from| async move {
            hdfs.rename(&from, &to, may_replace).await
        })
    }
}
