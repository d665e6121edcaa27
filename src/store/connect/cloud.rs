//! What the clients of S3, GCS and Azure have in common: settings that come in layers.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use object_store::RetryConfig;

use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::store::object::errors::Explainer;
use crate::store::url::Address;

/// The settings from one source, such as the environment, by a client's own keys.
pub(super) type Layer<K> = HashMap<K, String>;

/// The variables whose names start with `prefix`, with those in lower case. An empty one counts as unset.
pub(super) fn environment(prefix: &str) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let (Some(name), Some(value)) = (name.to_str(), value.to_str())
            && name.starts_with(prefix)
            && !value.is_empty()
        {
            pairs.push((name.to_ascii_lowercase(), value.to_owned()));
        }
    }
    pairs
}

/// The `pairs` whose key `parse` knows.
pub(super) fn layer<K: Eq + Hash>(
    pairs: &[(String, String)],
    parse: impl Fn(&str) -> Option<K>,
) -> Layer<K> {
    pairs
        .iter()
        .filter_map(|(key, value)| Some((parse(key)?, value.clone())))
        .collect()
}

/// Each setting from the first layer that has it. Credentials all come from one layer, since a mix would not work.
pub(super) fn merge<K: Eq + Hash>(
    layers: Vec<Layer<K>>,
    is_credential: impl Fn(&K) -> bool,
) -> Layer<K> {
    let mut merged = Layer::new();
    for layer in layers {
        let has_credentials = merged.keys().any(&is_credential);
        for (key, value) in layer {
            if !(has_credentials && is_credential(&key)) {
                merged.entry(key).or_insert(value);
            }
        }
    }
    merged
}

pub(super) fn explainer<K>(
    address: &Address,
    settings: &Layer<K>,
    is_secret: impl Fn(&K, &str) -> bool,
) -> Explainer {
    let secrets = settings.iter().filter(|(key, value)| is_secret(key, value));
    Explainer {
        service: address.service,
        secrets: secrets.map(|(_, value)| value.clone()).collect(),
    }
}

pub(super) fn retries(settings: &Settings) -> RetryConfig {
    RetryConfig {
        max_retries: settings.retries,
        retry_timeout: Duration::from_secs(300),
        ..RetryConfig::default()
    }
}

/// `name` if it can be a bucket's, a container's or an account's. It becomes part of each request's address.
pub(super) fn checked_name(name: &str) -> Result<&str> {
    let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "-._$".contains(symbol);
    if name.is_empty() || !name.chars().all(is_allowed) {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "the URL names no valid bucket or container",
        );
        return Err(error.with_advice("write it as in s3://bucket/path or abfss://container@account.dfs.core.windows.net/path"));
    }
    Ok(name)
}

/// A client would panic on an endpoint that is no URL.
pub(super) fn check_endpoint(endpoint: Option<&String>) -> Result<()> {
    let Some(endpoint) = endpoint else {
        return Ok(());
    };
    let host = endpoint
        .strip_prefix("https://")
        .or(endpoint.strip_prefix("http://"));
    let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "-._~:/[]%".contains(symbol);
    if host.is_some_and(|host| !host.is_empty() && host.chars().all(is_allowed)) {
        return Ok(());
    }
    let error = Error::new(
        ErrorKind::InvalidOption,
        "the store's endpoint is not a plain URL",
    );
    Err(error.with_advice("write it as in https://host:9000"))
}
