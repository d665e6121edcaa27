//! A profile in `~/.aws/config` and `~/.aws/credentials`, which `object_store` does not read.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::ProvideCredentials;
use object_store::CredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};

use crate::dataset::store::object::errors::NoCredentials;
use crate::dataset::store::object::requests::spawn;
use crate::error::{Error, ErrorKind, Result};

/// A profile with one of these gives credentials.
const CREDENTIAL_KEYS: [&str; 5] = [
    "aws_access_key_id",
    "credential_process",
    "role_arn",
    "sso_account_id",
    "sso_start_url",
];
/// Credentials that expire sooner than this are fetched anew.
const MARGIN: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Profile {
    name: String,
    has_credentials: bool,
    /// Its region and its endpoint.
    pub settings: Vec<(String, String)>,
}

impl Profile {
    /// Without a `name`, it is that of `AWS_PROFILE`, or else the default one, which need not exist.
    pub fn load(name: Option<String>) -> Result<Self> {
        let name = name.or_else(|| {
            std::env::var("AWS_PROFILE")
                .ok()
                .filter(|name| !name.is_empty())
        });
        let load = async {
            let profiles = aws_config::profile::load(
                &Default::default(),
                &Default::default(),
                &Default::default(),
                None,
            )
            .await;
            // The parser's own message may quote a secret.
            profiles.map_err(|_| {
                Error::new(
                    ErrorKind::InvalidOption,
                    "the AWS config or credentials file cannot be parsed",
                )
                .with_advice("check it with \"aws configure list\"")
            })
        };
        let profiles = spawn(load).wait()?;

        let Some(profile) = profiles.get_profile(name.as_deref().unwrap_or("default")) else {
            let Some(name) = name else {
                return Ok(Self::default());
            };
            let error = Error::new(
                ErrorKind::InvalidOption,
                format!("there is no AWS profile {name:?}"),
            );
            return Err(
                error.with_advice("set AWS_PROFILE to one in the AWS config or credentials file")
            );
        };
        let mut settings = Vec::new();
        for key in ["region", "endpoint_url"] {
            if let Some(value) = profile.get(key) {
                settings.push((key.to_owned(), value.to_owned()));
            }
        }
        Ok(Self {
            name: profile.name().to_owned(),
            has_credentials: CREDENTIAL_KEYS.iter().any(|key| profile.get(key).is_some()),
            settings,
        })
    }

    pub fn credentials(&self) -> Option<AwsCredentialProvider> {
        if !self.has_credentials {
            return None;
        }
        // Assuming a role takes a region, though any will do.
        let region = self.settings.iter().find(|(key, _)| key == "region");
        let region =
            Region::new(region.map_or("us-east-1".to_owned(), |(_, region)| region.clone()));
        let config = ProviderConfig::without_region().with_region(Some(region));
        let provider = ProfileFileCredentialsProvider::builder()
            .configure(&config)
            .profile_name(&self.name);
        Some(Arc::new(ProfileCredentials {
            name: self.name.clone(),
            provider: provider.build(),
            current: Default::default(),
        }))
    }
}

struct ProfileCredentials {
    name: String,
    provider: ProfileFileCredentialsProvider,
    /// With the time at which they expire.
    current: tokio::sync::Mutex<Option<(Arc<AwsCredential>, Option<SystemTime>)>>,
}

#[async_trait]
impl CredentialProvider for ProfileCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut current = self.current.lock().await;
        if let Some((credential, expiry)) = &*current
            && expiry.is_none_or(|expiry| expiry > SystemTime::now() + MARGIN)
        {
            return Ok(credential.clone());
        }

        let fresh = self.provider.provide_credentials().await.map_err(|error| {
            // Only the outermost message is sure to quote nothing that a helper program has printed.
            let reason = format!("the AWS profile {:?} gives no credentials ({error}), perhaps because its login has ended", self.name);
            object_store::Error::Generic { store: "S3", source: Box::new(NoCredentials(reason)) }
        })?;
        let credential = Arc::new(AwsCredential {
            key_id: fresh.access_key_id().to_owned(),
            secret_key: fresh.secret_access_key().to_owned(),
            token: fresh.session_token().map(str::to_owned),
        });
        *current = Some((credential.clone(), fresh.expiry()));
        Ok(credential)
    }
}

impl fmt::Debug for ProfileCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProfileCredentials")
            .field(&self.name)
            .finish()
    }
}
