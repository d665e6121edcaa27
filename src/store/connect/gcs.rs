//! Google Cloud Storage.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Key};

use super::cloud::{self, Layer};
use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, new_bucket};
use crate::error::Result;
use crate::store::object::Bucket;
use crate::store::url::{Address, Service};

pub(super) const CONNECTOR: Connector = Connector {
    service: Service::Gcs,
    knows: |key| parse_key(key).is_some(),
    connect,
};

fn parse_key(key: &str) -> Option<Key> {
    match key {
        "fs.gs.auth.service.account.json.keyfile"
        | "google.cloud.auth.service.account.json.keyfile" => Some(Key::ServiceAccount),
        _ => key.parse().ok(),
    }
}

fn is_credential(key: &Key) -> bool {
    matches!(
        key,
        Key::ServiceAccount
            | Key::ServiceAccountKey
            | Key::ApplicationCredentials
            | Key::BearerToken
    )
}

fn connect(address: &Address, settings: &Settings) -> Result<Bucket> {
    let bucket = cloud::checked_name(&address.authority)?;
    let layers = vec![
        cloud::layer(&settings.options, parse_key),
        cloud::layer(&cloud::environment("GOOGLE_"), parse_key),
        cloud::layer(&hadoop_conf::properties()?, parse_key),
        Layer::from([(
            Key::Client(ClientConfigKey::Timeout),
            REQUEST_TIMEOUT.to_owned(),
        )]),
    ];
    let merged = cloud::merge(layers, is_credential);
    cloud::check(&merged, &Key::BaseUrl)?;
    // The path of a key file is no secret, but its contents may have been given in its place.
    let is_secret = |key: &Key, value: &str| {
        matches!(key, Key::ServiceAccountKey | Key::BearerToken) || value.contains('{')
    };
    let explainer = cloud::explainer(address, &merged, is_secret);

    let mut builder = GoogleCloudStorageBuilder::new().with_retry(cloud::retries(settings));
    for (key, value) in merged {
        builder = builder.with_config(key, value);
    }
    let store = builder
        .with_bucket_name(bucket)
        .build()
        .map_err(|error| explainer.invalid_setting(error))?;
    Ok(new_bucket(Arc::new(store), address, settings, explainer))
}
