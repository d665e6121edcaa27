//! HDFS, through a client that needs no Java.

use std::sync::Arc;

use hdfs_native::ClientBuilder;
use hdfs_native_object_store::HdfsObjectStore;

use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, new_bucket};
use crate::error::Result;
use crate::store::hdfs::{Cluster, Hdfs};
use crate::store::object::Bucket;
use crate::store::object::errors::Explainer;
use crate::store::object::requests::spawn;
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

    let store = Arc::new(HdfsObjectStore::new(hdfs.clone()));
    let mut bucket = new_bucket(store, address, settings, explainer, None);
    // The client itself would wait for ever.
    bucket.objects.client.timeout = Some(timeout);
    let cluster = Cluster::new(hdfs, bucket.objects.clone(), 0o022)?;
    Ok(Bucket {
        file_system: Some(Arc::new(Hdfs(cluster))),
        ..bucket
    })
}
