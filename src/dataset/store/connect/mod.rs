//! Makes the store for an address, from the options and the environment, and keeps it for the next URL.

#[cfg(feature = "s3")]
mod aws_profile;
#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "gcs")]
mod gcs;
#[cfg(any(feature = "s3", feature = "gcs", feature = "azure", feature = "hdfs"))]
mod hadoop_conf;
#[cfg(feature = "s3")]
mod hadoop_s3;
#[cfg(feature = "hdfs")]
mod hdfs;
#[cfg(any(feature = "s3", feature = "gcs", feature = "azure"))]
mod layers;
#[cfg(feature = "s3")]
mod s3;
mod settings;
#[cfg(feature = "hdfs")]
mod viewfs;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use object_store::ObjectStore;

use super::Store;
use super::object::Bucket;
use super::object::cloud::Cloud;
use super::object::errors::Explainer;
use super::object::objects::Objects;
use super::object::requests::Client;
use super::object::upload::PART_BYTES;
use super::url::{Address, Service, unsupported};
use crate::error::{Error, ErrorKind, Result};
use settings::Settings;

/// Where an upload in parts can have no condition, one request is preferred up to this size.
const LARGEST_SINGLE_UPLOAD: u64 = 64 << 20;

/// The services of this build.
const CONNECTORS: &[Connector] = &[
    #[cfg(feature = "s3")]
    s3::CONNECTOR,
    #[cfg(feature = "gcs")]
    gcs::CONNECTOR,
    #[cfg(feature = "azure")]
    azure::CONNECTOR,
    #[cfg(feature = "hdfs")]
    hdfs::CONNECTOR,
];

struct Connector {
    service: Service,
    /// Whether an option is one of this service's.
    knows: fn(&str) -> bool,
    connect: fn(&Address, &Settings) -> Result<Bucket>,
}

pub(super) fn is_known(key: &str) -> bool {
    let key = settings::normal_form(key);
    Settings::is_own(&key) || CONNECTORS.iter().any(|connector| (connector.knows)(&key))
}

#[derive(Clone, Default)]
pub(super) struct Connections {
    settings: Settings,
    /// The stores of the caller.
    given: HashMap<Address, Arc<dyn ObjectStore>>,
    made: Arc<Mutex<HashMap<Address, Arc<Bucket>>>>,
}

impl Connections {
    pub fn with_option(mut self, key: &str, value: String) -> Result<Self> {
        self.settings.set(key, value)?;
        Ok(Self {
            made: Arc::default(),
            ..self
        })
    }

    pub fn with_store(mut self, address: Address, store: Arc<dyn ObjectStore>) -> Self {
        self.given.insert(address, store);
        Self {
            made: Arc::default(),
            ..self
        }
    }

    /// The URL that a `viewfs:` URL stands for. `None` for any other.
    #[cfg(feature = "hdfs")]
    pub fn behind_mount(
        &self,
        address: &Address,
        url: &std::path::Path,
    ) -> Result<Option<std::path::PathBuf>> {
        if address.scheme != viewfs::SCHEME || self.given.contains_key(address) {
            return Ok(None);
        }
        viewfs::resolve(address, url, &self.settings).map(Some)
    }

    pub fn store(&self, address: &Address) -> Result<Arc<dyn Store>> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bucket) = made.get(address) {
            return Ok(bucket.clone());
        }
        let mut bucket = match self.given.get(address) {
            Some(store) => {
                let explainer = Explainer {
                    service: address.service,
                    secrets: Vec::new(),
                };
                new_bucket(store.clone(), address, &self.settings, explainer, None)
            }
            None => {
                let connector = connector_of(address).ok_or_else(|| unsupported(address))?;
                for other in made
                    .keys()
                    .filter(|other| !self.given.contains_key(other))
                    .filter_map(connector_of)
                {
                    self.refuse_shared_options(connector, other)?;
                }
                (connector.connect)(address, &self.settings)?
            }
        };
        // An output must not overlap its input under another name of the same cluster either.
        if let Some(twin) = made
            .values()
            .find(|other| other.may_be_same_cluster(&bucket))
        {
            bucket.name = twin.name.clone();
        }
        let bucket = Arc::new(bucket);
        made.insert(address.clone(), bucket.clone());
        Ok(bucket)
    }

    /// A `token` that is meant for one cloud must not be sent to another.
    fn refuse_shared_options(&self, one: &Connector, other: &Connector) -> Result<()> {
        for (key, _) in &self.settings.options {
            let names_a_store = key.contains("token") || key.contains("endpoint");
            if one.service != other.service
                && names_a_store
                && (one.knows)(key)
                && (other.knows)(key)
            {
                let error = Error::new(
                    ErrorKind::InvalidOption,
                    format!("the option {key:?} could be meant for either of two stores"),
                );
                return Err(error.with_advice("start it with aws_, azure_storage_ or google_"));
            }
        }
        Ok(())
    }
}

fn connector_of(address: &Address) -> Option<&'static Connector> {
    CONNECTORS
        .iter()
        .find(|connector| Some(connector.service) == address.service)
}

fn new_bucket(
    store: Arc<dyn ObjectStore>,
    address: &Address,
    settings: &Settings,
    explainer: Explainer,
    cloud: Option<Arc<dyn Cloud>>,
) -> Bucket {
    let mut largest_single_upload = LARGEST_SINGLE_UPLOAD;
    if cloud
        .as_ref()
        .is_some_and(|cloud| cloud.has_condition_for_parts())
    {
        largest_single_upload = PART_BYTES;
    }
    Bucket {
        objects: Objects {
            client: Client::new(store, settings.concurrent_requests, explainer),
            largest_single_upload: settings
                .largest_single_upload
                .unwrap_or(largest_single_upload),
            cloud,
            owner_of_new: Arc::default(),
        },
        name: format!("{}://{}", address.scheme, address.authority),
        lease: settings.lease,
        file_system: None,
    }
}
