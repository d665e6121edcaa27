//! HDFS, through a client that needs no Java.

use std::sync::Arc;

use hdfs_native::ClientBuilder;
use hdfs_native_object_store::HdfsObjectStore;

use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, new_bucket};
use crate::dataset::store::hdfs::{Cluster, Hdfs};
use crate::dataset::store::object::Bucket;
use crate::dataset::store::object::errors::Explainer;
use crate::dataset::store::object::requests::spawn;
use crate::dataset::store::url::{Address, Service};
use crate::error::{Error, ErrorKind, Result};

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
const KEYS: [&str; 13] = [
    TIMEOUT,
    "dfs.client.block.write.replace-datanode-on-failure",
    "dfs.client.failover",
    "dfs.client.socket-timeout",
    "dfs.client.use.datanode.hostname",
    "dfs.data.transfer.protection",
    "dfs.ha.namenodes",
    "dfs.namenode.rpc-address",
    "fs.defaultFS",
    UMASK,
    "fs.viewfs.mounttable",
    "hadoop.security.authentication",
    "hadoop.security.key.provider.path",
];
const NAME_NODES: &str = "dfs.ha.namenodes.";
const ADDRESS: &str = "dfs.namenode.rpc-address.";
const UMASK: &str = "fs.permissions.umask-mode";
const USUAL_PORT: u16 = 8020;

/// Hadoop's files and the options, as far as the client heeds them. Of two with one key, the later counts.
struct Properties(Vec<(String, String)>);

impl Properties {
    fn load(settings: &Settings) -> Result<Self> {
        let mut properties = hadoop_conf::core_site()?;
        properties.extend(hadoop_conf::properties_in("hdfs-site.xml")?);
        properties.extend_from_slice(&settings.options);
        properties.retain(|(key, _)| (CONNECTOR.knows)(key));
        // Hadoop takes these forms, and the client does not.
        for (key, value) in &mut properties {
            if key.starts_with(NAME_NODES) {
                value.retain(|symbol| !symbol.is_whitespace());
            } else if key.starts_with(ADDRESS) {
                *value = with_port(value.trim());
            }
        }
        Ok(Self(properties))
    }

    fn get(&self, key: &str) -> Option<&str> {
        Some(&self.0.iter().rfind(|(found, _)| found == key)?.1)
    }

    /// The name of a cluster with several name nodes, or else a host and a port. It is empty if nothing names one.
    fn cluster(&self, authority: &str) -> String {
        let default = self
            .get("fs.defaultFS")
            .and_then(|url| url.strip_prefix("hdfs://"));
        let name = match authority {
            "" => default.unwrap_or_default().trim_end_matches('/'),
            given => given,
        };
        if name.is_empty() || self.get(&format!("{NAME_NODES}{name}")).is_some() {
            return name.to_owned();
        }
        with_port(self.get(&format!("{ADDRESS}{name}")).unwrap_or(name))
    }

    /// It is in octal, or names the rights that it leaves, as in `u=rwx,g=rx,o=`.
    fn umask(&self) -> Result<u32> {
        let text = self.get(UMASK).unwrap_or("022").trim();
        let umask = u32::from_str_radix(text, 8)
            .ok()
            .or_else(|| symbolic_umask(text));
        umask.ok_or_else(|| {
            Error::new(ErrorKind::InvalidOption, "this is not a umask")
                .with_advice("write it as in 027")
                .in_option(UMASK)
        })
    }
}

fn symbolic_umask(text: &str) -> Option<u32> {
    let mut umask = 0o777;
    for clause in text.split(',') {
        let (who, rights) = clause.trim().split_once('=')?;
        let shift = 3 * ["o", "g", "u"].iter().position(|name| *name == who)?;
        for right in rights.chars() {
            umask &= !(1 << (shift + "xwr".find(right)?));
        }
    }
    Some(umask)
}

fn with_port(host: &str) -> String {
    // An address of IPv6 has colons between its brackets.
    if host.contains(':') && !host.ends_with(']') {
        return host.to_owned();
    }
    format!("{host}:{USUAL_PORT}")
}

fn connect(address: &Address, settings: &Settings) -> Result<Bucket> {
    let explainer = Explainer {
        service: address.service,
        secrets: Vec::new(),
    };
    let properties = Properties::load(settings)?;
    let cluster = properties.cluster(&address.authority);
    let umask = properties.umask()?;
    let url = format!("hdfs://{cluster}/");
    let Properties(mut options) = properties;
    // The client would try for minutes to fail over from a name node that has no second one.
    if cluster.contains(':') {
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
    let cluster = Cluster::new(hdfs, bucket.objects.clone(), umask)?;
    Ok(Bucket {
        file_system: Some(Arc::new(Hdfs(cluster))),
        ..bucket
    })
}
