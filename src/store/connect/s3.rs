//! Amazon S3, and the stores that speak its protocol.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use super::aws_profile::Profile;
use super::layers::{self, Layer};
use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, new_bucket};
use crate::error::Result;
use crate::store::cloud::http;
use crate::store::cloud::s3::S3;
use crate::store::object::Bucket;
use crate::store::url::{Address, Service};

pub(super) const CONNECTOR: Connector = Connector {
    service: Service::S3,
    knows: |key| PROFILE_KEYS.contains(&key) || parse_key(key).is_some(),
    connect,
};

const DEFAULT_REGION: &str = "us-east-1";
const PROFILE_KEYS: [&str; 2] = ["aws_profile", "profile"];

fn parse_key(key: &str) -> Option<Key> {
    Some(match key {
        "fs.s3a.access.key" | "fs.s3n.awsAccessKeyId" | "fs.s3.awsAccessKeyId" => Key::AccessKeyId,
        "fs.s3a.secret.key" | "fs.s3n.awsSecretAccessKey" | "fs.s3.awsSecretAccessKey" => {
            Key::SecretAccessKey
        }
        "fs.s3a.session.token" => Key::Token,
        "fs.s3a.endpoint" => Key::Endpoint,
        "fs.s3a.endpoint.region" => Key::Region,
        _ => key.parse().ok()?,
    })
}

fn is_credential(key: &Key) -> bool {
    matches!(key, Key::AccessKeyId | Key::SecretAccessKey | Key::Token)
}

fn connect(address: &Address, settings: &Settings) -> Result<Bucket> {
    let bucket = layers::checked_name(&address.authority)?;
    let options = layer(&settings.options);
    let mut environment = layer(&layers::environment("AWS_"));
    let mut hadoop = hadoop_layer(bucket)?;

    // As in the AWS command, keys in the environment give way to a profile only if an option names it.
    let named = settings
        .options
        .iter()
        .rfind(|(key, _)| PROFILE_KEYS.contains(&key.as_str()));
    if named.is_some() {
        environment.retain(|key, _| !is_credential(key));
    }
    let has_keys = options.keys().chain(environment.keys()).any(is_credential);
    let profile = Profile::load(named.map(|(_, name)| name.clone()))?;
    let credentials = profile.credentials().filter(|_| !has_keys);
    if credentials.is_some() {
        hadoop.retain(|key, _| !is_credential(key));
    }

    let defaults = Layer::from([(
        Key::Client(ClientConfigKey::Timeout),
        REQUEST_TIMEOUT.to_owned(),
    )]);
    let merged = layers::merge(
        vec![
            options,
            environment,
            layer(&profile.settings),
            hadoop,
            defaults,
        ],
        is_credential,
    );
    layers::check(&merged, &Key::Endpoint)?;
    let explainer = layers::explainer(address, &merged, |key, _| {
        is_credential(key) || matches!(key, Key::Encryption(_))
    });
    if credentials.is_none() && would_ask_instance(&merged) && is_instance_ruled_out() {
        return Err(explainer.denied("no credentials were found"));
    }

    let mut builder = AmazonS3Builder::new().with_retry(layers::retries(settings));
    for (key, value) in merged {
        builder = builder.with_config(key, value);
    }
    if let Some(credentials) = credentials {
        builder = builder.with_credentials(credentials);
    }
    let builder = builder.with_bucket_name(bucket);
    let build = |builder: AmazonS3Builder| {
        builder
            .build()
            .map_err(|error| explainer.invalid_setting(error))
    };
    let plain = build(builder.clone())?;
    let setting = |key| builder.get_config_value(&key).unwrap_or_default();
    // A directory bucket signs in another way, and its objects have neither tags nor grants nor a key of their own.
    if setting(Key::S3Express).eq_ignore_ascii_case("true") {
        return Ok(new_bucket(
            Arc::new(plain),
            address,
            settings,
            explainer,
            None,
        ));
    }

    let cloud = Arc::new(S3 {
        credentials: plain.credentials().clone(),
        region: builder
            .get_config_value(&Key::Region)
            .unwrap_or(DEFAULT_REGION.to_owned()),
        has_conditions: setting(Key::ConditionalPut) != "disabled",
    });
    let store = build(
        builder
            .with_credentials(cloud.credentials.clone())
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

/// Of two keys for one setting, only one is left, so that a later layer cannot win through the other.
fn layer(pairs: &[(String, String)]) -> Layer<Key> {
    let mut layer = layers::layer(pairs, parse_key);
    if let Some(endpoint) = layer.remove(&Key::S3Endpoint) {
        layer.insert(Key::Endpoint, endpoint);
    }
    if let Some(region) = layer.remove(&Key::DefaultRegion) {
        layer.entry(Key::Region).or_insert(region);
    }
    layer
}

fn hadoop_layer(bucket: &str) -> Result<Layer<Key>> {
    let mut properties = hadoop_conf::properties()?;
    properties.retain(|(name, _)| name.starts_with("fs.s3"));
    // What is set for this bucket comes last, and so wins.
    let of_bucket = format!("fs.s3a.bucket.{bucket}.");
    for (name, value) in properties.clone() {
        if let Some(rest) = name.strip_prefix(&of_bucket) {
            properties.push((format!("fs.s3a.{rest}"), value));
        }
    }
    let ssl = properties
        .iter()
        .rfind(|(name, _)| name == "fs.s3a.connection.ssl.enabled");
    let scheme = if ssl.is_some_and(|(_, value)| value == "false") {
        "http"
    } else {
        "https"
    };

    let mut layer = layer(&properties);
    // Amazon's own endpoints follow from the region.
    layer.retain(|key, value| {
        *key != Key::Endpoint || !(value.starts_with("s3") && value.ends_with(".amazonaws.com"))
    });
    if let Some(endpoint) = layer.get_mut(&Key::Endpoint) {
        if !endpoint.contains("://") {
            *endpoint = format!("{scheme}://{endpoint}");
        }
        if endpoint.starts_with("http://") {
            layer.insert(Key::Client(ClientConfigKey::AllowHttp), "true".to_owned());
        }
    }
    Ok(layer)
}

/// Whether the client would turn to the metadata address of an EC2 instance, for want of any other credentials.
fn would_ask_instance(settings: &Layer<Key>) -> bool {
    let has = |key| settings.contains_key(&key);
    let is_anonymous = settings
        .get(&Key::SkipSignature)
        .is_some_and(|value| !matches!(value.to_lowercase().as_str(), "false" | "0"));
    let has_other_source = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || has(Key::ContainerCredentialsRelativeUri)
        || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile))
        || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn));
    !is_anonymous && !has_other_source
}

fn is_instance_ruled_out() -> bool {
    std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true"))
}
