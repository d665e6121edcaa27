//! What the clients of S3, GCS and Azure have in common: settings that come in layers.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use object_store::RetryConfig;

use super::settings::Settings;
use crate::dataset::store::object::errors::Explainer;
use crate::dataset::store::url::Address;
use crate::error::{Error, ErrorKind, Result};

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
                // A value from a file often keeps its line break.
                merged.entry(key).or_insert(value.trim().to_owned());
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

/// A client would panic on an `endpoint` that is no URL, and on a control character in a header.
pub(super) fn check<K: Eq + Hash + AsRef<str>>(settings: &Layer<K>, endpoint: &K) -> Result<()> {
    for (key, value) in settings {
        let may_have_lines = value.starts_with('{') || value.contains("-----BEGIN");
        if value.contains(char::is_control) && !may_have_lines {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "its value has a control character",
            )
            .in_option(key.as_ref()));
        }
    }
    if settings
        .get(endpoint)
        .is_some_and(|endpoint| !is_plain_url(endpoint))
    {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "the store's endpoint is not a plain URL",
        );
        return Err(error.with_advice("write it as in https://host:9000"));
    }
    Ok(())
}

fn is_plain_url(text: &str) -> bool {
    let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "-._~:/[]%".contains(symbol);
    text.chars().all(is_allowed)
        && url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        && text.contains("://")
}
