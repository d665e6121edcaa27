//! Amazon S3, and the stores that speak its protocol.

use std::sync::Arc;

use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

use super::aws_profile::Profile;
use super::layers::{self, Layer};
use super::settings::{REQUEST_TIMEOUT, Settings};
use super::{Connector, hadoop_conf, hadoop_s3, new_bucket};
use crate::dataset::store::cloud::http;
use crate::dataset::store::cloud::s3::S3;
use crate::dataset::store::object::Bucket;
use crate::dataset::store::url::{Address, Service};
use crate::error::Result;

pub(super) const CONNECTOR: Connector = Connector {
    service: Service::S3,
    knows: |key| PROFILE_KEYS.contains(&key) || hadoop_s3::knows(key) || parse_key(key).is_some(),
    connect,
};

const DEFAULT_REGION: &str = "us-east-1";
const PROFILE_KEYS: [&str; 2] = ["aws_profile", "profile"];

fn parse_key(key: &str) -> Option<Key> {
    key.parse().ok()
}

fn is_credential(key: &Key) -> bool {
    matches!(key, Key::AccessKeyId | Key::SecretAccessKey | Key::Token)
}

fn is_about_encryption(key: &Key) -> bool {
    matches!(key, Key::Encryption(_))
}

fn connect(address: &Address, settings: &Settings) -> Result<Bucket> {
    let bucket = layers::checked_name(&address.authority)?;
    let mut options = layer(&hadoop_s3::translate(&settings.options, bucket)?);
    options.extend(layer(&settings.options));
    let mut environment = layer(&layers::environment("AWS_"));
    let mut hadoop = layer(&hadoop_s3::translate(&hadoop_conf::core_site()?, bucket)?);
    // One source's key does not go with another's kind of encryption.
    if options
        .keys()
        .chain(environment.keys())
        .any(is_about_encryption)
    {
        hadoop.retain(|key, _| !is_about_encryption(key));
    }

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
        is_credential(key) || is_about_encryption(key)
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
