//! Azure Blob Storage and Data Lake Storage.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

use super::layers::{self, Layer};
use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, new_bucket};
use crate::dataset::store::cloud::azure::Azure;
use crate::dataset::store::cloud::http;
use crate::dataset::store::object::Bucket;
use crate::dataset::store::url::{Address, Service};
use crate::error::{Error, ErrorKind, Result};

pub(super) const CONNECTOR: Connector = Connector {
    service: Service::Azure,
    knows: |key| {
        key == CONNECTION_STRING || key.starts_with(HADOOP_KEY) || parse_key(key).is_some()
    },
    connect,
};

const CONNECTION_STRING: &str = "azure_storage_connection_string";
/// The host of an account follows it.
const HADOOP_KEY: &str = "fs.azure.account.key.";

fn parse_key(key: &str) -> Option<Key> {
    match key {
        // The names that the `az` command goes by.
        "azure_storage_account" => Some(Key::AccountName),
        "azure_storage_key" => Some(Key::AccessKey),
        _ => key.parse().ok(),
    }
}

fn is_credential(key: &Key) -> bool {
    matches!(
        key,
        Key::AccessKey | Key::SasKey | Key::Token | Key::ClientSecret
    )
}

fn connect(address: &Address, settings: &Settings) -> Result<Bucket> {
    let (container, host) = address
        .authority
        .split_once('@')
        .unwrap_or((&address.authority, ""));
    let (account_in_url, domain) = host.split_once('.').unwrap_or((host, ""));
    let mut environment = layers::environment("AZURE_");
    if let Ok(endpoint) = std::env::var("IDENTITY_ENDPOINT") {
        environment.push(("identity_endpoint".to_owned(), endpoint));
    }
    let sources = [
        settings.options.clone(),
        environment,
        hadoop_conf::core_site()?,
    ];

    let named_account = sources
        .iter()
        .find_map(|pairs| layer(pairs, "").remove(&Key::AccountName));
    let account = match (account_in_url, &named_account) {
        ("", Some(named)) => named.as_str(),
        ("", None) => {
            let error = Error::new(ErrorKind::InvalidOption, "the URL names no storage account");
            return Err(error.with_advice("write it as container@account.dfs.core.windows.net, or set AZURE_STORAGE_ACCOUNT_NAME"));
        }
        (in_url, _) => in_url,
    };

    let mut layers: Vec<Layer<Key>> = sources.iter().map(|pairs| layer(pairs, account)).collect();
    for layer in &mut layers {
        // The key and the endpoint of another account would lead to that account.
        if layer
            .get(&Key::AccountName)
            .is_some_and(|named| named != account)
        {
            layer.retain(|key, _| !matches!(key, Key::AccessKey | Key::SasKey | Key::Endpoint));
        }
    }
    layers.push(defaults(account, domain));
    let merged = layers::merge(layers, is_credential);
    layers::check(&merged, &Key::Endpoint)?;
    let explainer = layers::explainer(address, &merged, |key, _| {
        is_credential(key) || *key == Key::EncryptionKey
    });

    let mut builder = MicrosoftAzureBuilder::new().with_retry(layers::retries(settings));
    for (key, value) in merged {
        builder = builder.with_config(key, value);
    }
    let builder = builder
        .with_account(layers::checked_name(account)?)
        .with_container_name(layers::checked_name(container)?);
    let build = |builder: MicrosoftAzureBuilder| {
        builder
            .build()
            .map_err(|error| explainer.invalid_setting(error))
    };
    let cloud = Arc::new(Azure {
        credentials: build(builder.clone())?.credentials().clone(),
        account: account.to_owned(),
    });
    let store = build(
        builder
            .with_credentials(cloud.credentials.clone())
            .with_http_connector(http::Connector(cloud.clone())),
    )?;
    Ok(Bucket {
        name: format!("az://{container}@{account}"),
        ..new_bucket(Arc::new(store), address, settings, explainer, Some(cloud))
    })
}

fn layer(pairs: &[(String, String)], account: &str) -> Layer<Key> {
    let mut layer = Layer::new();
    for (key, value) in pairs {
        if key == CONNECTION_STRING {
            layer.extend(of_connection_string(value));
        } else if key.starts_with(&format!("{HADOOP_KEY}{account}.")) {
            layer.insert(Key::AccessKey, value.clone());
        }
    }
    layer.extend(layers::layer(pairs, parse_key));
    layer
}

fn of_connection_string(text: &str) -> Layer<Key> {
    let mut layer = Layer::new();
    for (name, value) in text
        .split(';')
        .filter_map(|part| part.trim().split_once('='))
    {
        let key = match name {
            "AccountName" => Key::AccountName,
            "AccountKey" => Key::AccessKey,
            "SharedAccessSignature" => Key::SasKey,
            "BlobEndpoint" => Key::Endpoint,
            "UseDevelopmentStorage" => Key::UseEmulator,
            _ => continue,
        };
        if key == Key::Endpoint && value.starts_with("http://") {
            layer.insert(Key::Client(ClientConfigKey::AllowHttp), "true".to_owned());
        }
        layer.insert(key, value.to_owned());
    }
    layer
}

/// `domain` is what follows the account in the URL, such as `dfs.core.windows.net`. Other clouds have other ones.
fn defaults(account: &str, domain: &str) -> Layer<Key> {
    let mut layer = Layer::from([(
        Key::Client(ClientConfigKey::Timeout),
        REQUEST_TIMEOUT.to_owned(),
    )]);
    if let Some(cloud) = domain.strip_prefix("dfs.").or(domain.strip_prefix("blob.")) {
        layer.insert(Key::Endpoint, format!("https://{account}.blob.{cloud}"));
    }
    layer
}
