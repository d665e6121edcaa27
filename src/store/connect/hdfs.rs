//! HDFS, through a client that needs no Java.

use std::sync::Arc;

use hdfs_native::client::FileStatus;
use hdfs_native::{ClientBuilder, HdfsError};
use hdfs_native_object_store::HdfsObjectStore;
use object_store::path::Path as Key;

use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, new_bucket};
use crate::error::{ErrorKind, Result};
use crate::store::object::errors::Explainer;
use crate::store::object::requests::{Client, spawn};
use crate::store::object::{Bucket, FileSystem};
use crate::store::permissions::Mode;
use crate::store::url::{Address, Service};

pub(super) const CONNECTOR: Connector = Connector {
    service: Service::Hdfs,
    knows: |key| {
        KEYS.iter().any(|known| {
            key.strip_prefix(known)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    },
    connect,
};

const TIMEOUT: &str = "timeout";
/// The settings that the client heeds, and ours. The name of a cluster may follow one.
const KEYS: [&str; 10] = [
    TIMEOUT,
    "dfs.client.block.write.replace-datanode-on-failure",
    "dfs.client.failover",
    "dfs.client.socket-timeout",
    "dfs.client.use.datanode.hostname",
    "dfs.data.transfer.protection",
    "dfs.ha.namenodes",
    "dfs.namenode.rpc-address",
    "fs.defaultFS",
    "hadoop.security.authentication",
];

fn connect(address: &Address, settings: &Settings) -> Result<Bucket> {
    let explainer = Explainer {
        service: address.service,
        secrets: Vec::new(),
    };
    let url = format!("hdfs://{}/", address.authority);
    let mut options = settings.options.clone();
    options.retain(|(key, _)| (CONNECTOR.knows)(key));
    // The client would try for minutes to fail over from a name node that has no second one.
    if address.authority.contains(':') {
        options.insert(
            0,
            (
                "dfs.client.failover.max.attempts".to_owned(),
                "3".to_owned(),
            ),
        );
    }
    let timeout = options.iter().rfind(|(key, _)| key == TIMEOUT);
    let timeout = humantime::parse_duration(timeout.map_or(REQUEST_TIMEOUT, |(_, value)| value));
    let timeout = timeout.map_err(|error| explainer.invalid_setting(error))?;
    // The client takes on the runtime in which it is made.
    let built = spawn(async move {
        Ok(ClientBuilder::new()
            .with_url(url)
            .with_config(options)
            .build())
    });
    let hdfs = built
        .wait()?
        .map_err(|error| explainer.invalid_setting(error))?;

    let mut bucket = new_bucket(
        Arc::new(HdfsObjectStore::new(hdfs.clone())),
        address,
        settings,
        explainer,
    );
    // The client itself would wait for ever.
    bucket.client.timeout = Some(timeout);
    let mut cluster = Cluster {
        hdfs,
        client: bucket.client.clone(),
        root_modified: 0,
    };
    cluster.root_modified = cluster.status(&Key::default())?.modification_time;
    Ok(Bucket {
        file_system: Some(Arc::new(cluster)),
        ..bucket
    })
}

struct Cluster {
    hdfs: hdfs_native::Client,
    client: Client,
    root_modified: u64,
}

impl Cluster {
    /// Runs `request` with the client and the path of `key`, and explains its error as any other of the store.
    fn call<T, F>(
        &self,
        key: &Key,
        request: impl FnOnce(hdfs_native::Client, String) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, HdfsError>> + Send + 'static,
    {
        let request = request(self.hdfs.clone(), format!("/{key}"));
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
        self.client
            .send(|_| async move { request.await.map_err(as_store_error) })
            .wait()
    }

    fn status(&self, key: &Key) -> Result<FileStatus> {
        self.call(
            key,
            |hdfs, path| async move { hdfs.get_file_info(&path).await },
        )
    }
}

impl FileSystem for Cluster {
    fn likely_identity(&self) -> u64 {
        self.root_modified
    }

    fn is_folder(&self, key: &Key) -> Result<bool> {
        match self.status(key) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            status => Ok(status?.isdir),
        }
    }

    fn create_folder(&self, key: &Key, mode: u32) -> Result<()> {
        self.call(key, |hdfs, path| async move {
            hdfs.mkdirs(&path, mode, true).await
        })
    }

    fn try_to_copy_owner(&self, original: &Key, copy: &Key) -> Result<()> {
        let owner = self.status(original)?.owner;
        match self.call(copy, |hdfs, path| async move {
            hdfs.set_owner(&path, Some(&owner), None).await
        }) {
            Err(error) if error.kind() == ErrorKind::Denied => Ok(()),
            outcome => outcome,
        }
    }

    fn copy_permissions(&self, original: &Key, copy: &Key) -> Result<()> {
        let original = self.status(original)?;
        let mut mode = Mode::for_copy(original.permission.into(), original.isdir);
        let group = original.group;
        if self.status(copy)?.group != group {
            match self.call(copy, |hdfs, path| async move {
                hdfs.set_owner(&path, None, Some(&group)).await
            }) {
                Err(error) if error.kind() == ErrorKind::Denied => {
                    mode = mode.under_another_group()
                }
                outcome => outcome?,
            }
        }
        self.call(copy, |hdfs, path| async move {
            hdfs.set_permission(&path, mode.0).await
        })
    }
}
