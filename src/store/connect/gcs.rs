//! Google Cloud Storage.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Key};

use super::layers::{self, Layer};
use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, new_bucket};
use crate::error::Result;
use crate::store::cloud::gcs::Gcs;
use crate::store::cloud::http;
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
    let bucket = layers::checked_name(&address.authority)?;
    let layers = vec![
        layers::layer(&settings.options, parse_key),
        layers::layer(&layers::environment("GOOGLE_"), parse_key),
        layers::layer(&hadoop_conf::properties()?, parse_key),
        Layer::from([(
            Key::Client(ClientConfigKey::Timeout),
            REQUEST_TIMEOUT.to_owned(),
        )]),
    ];
    let merged = layers::merge(layers, is_credential);
    layers::check(&merged, &Key::BaseUrl)?;
    // The path of a key file is no secret, but its contents may have been given in its place.
    let is_secret = |key: &Key, value: &str| {
        matches!(key, Key::ServiceAccountKey | Key::BearerToken) || value.contains('{')
    };
    let explainer = layers::explainer(address, &merged, is_secret);

    let mut builder = GoogleCloudStorageBuilder::new().with_retry(layers::retries(settings));
    for (key, value) in merged {
        builder = builder.with_config(key, value);
    }
    let builder = builder.with_bucket_name(bucket);
    let build = |builder: GoogleCloudStorageBuilder| {
        builder
            .build()
            .map_err(|error| explainer.invalid_setting(error))
    };
    let credentials = build(builder.clone())?.credentials().clone();
    let cloud = Arc::new(Gcs);
    let store = build(
        builder
            .with_credentials(credentials)
            .with_http_connector(http::Connector(cloud.clone())),
    )?;
    Ok(new_bucket(
        Arc::new(store),
        address,
        settings,
        explainer,
        Some(cloud),
    ))
}
