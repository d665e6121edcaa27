//! Google Cloud Storage.

use std::path::PathBuf;
use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Key};

use super::layers::{self, Layer};
use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, new_bucket};
use crate::dataset::store::cloud::gcs::Gcs;
use crate::dataset::store::cloud::http;
use crate::dataset::store::object::Bucket;
use crate::dataset::store::url::{Address, Service};
use crate::error::{Error, ErrorKind, Result};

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
        layers::layer(&hadoop_conf::core_site()?, parse_key),
        Layer::from([(
            Key::Client(ClientConfigKey::Timeout),
            REQUEST_TIMEOUT.to_owned(),
        )]),
    ];
    let merged = layers::merge(layers, is_credential);
    layers::check(&merged, &Key::BaseUrl)?;
    refuse_federated_credentials(&merged)?;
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

/// The client knows only the keys of service accounts and the logins of users, and would call any other file malformed.
fn refuse_federated_credentials(settings: &Layer<Key>) -> Result<()> {
    const FEDERATED: [&str; 3] = [
        "external_account",
        "external_account_authorized_user",
        "impersonated_service_account",
    ];

    let named = settings
        .get(&Key::ServiceAccount)
        .or(settings.get(&Key::ApplicationCredentials));
    let of_gcloud =
        || Some(std::env::home_dir()?.join(".config/gcloud/application_default_credentials.json"));
    let path = match named {
        Some(path) => Some(PathBuf::from(path)),
        None => of_gcloud().filter(|_| !settings.keys().any(is_credential)),
    };
    // The client reports a file that cannot be read.
    let in_file = path.and_then(|path| std::fs::read_to_string(path).ok());
    let text = settings
        .get(&Key::ServiceAccountKey)
        .cloned()
        .or(in_file)
        .unwrap_or_default();
    let credentials: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    match FEDERATED.iter().find(|kind| credentials["type"] == **kind) {
        Some(kind) => {
            let message = format!("our client for GCS cannot use credentials of the type {kind}");
            Err(Error::new(ErrorKind::Unsupported, message).with_advice(
                "unset GOOGLE_APPLICATION_CREDENTIALS, and set GOOGLE_BEARER_TOKEN to what \"gcloud auth print-access-token\" prints",
            ))
        }
        None => Ok(()),
    }
}
