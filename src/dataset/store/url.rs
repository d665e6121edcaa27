//! The URLs of stores, as Hadoop's users write them. Nothing in them is percent-encoded.

use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::location::split_scheme;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Service {
    S3,
    Gcs,
    Azure,
    Hdfs,
}

/// What a URL says about its store: all but the key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Address {
    /// In lower case. Of several schemes for one service, this is always the same.
    pub scheme: String,
    /// A bucket, `container@account.host`, or the host of a name node. It is empty in `hdfs:///path`.
    pub authority: String,
    pub service: Option<Service>,
}

impl Address {
    /// `None` for a local path or a `file:` URL.
    pub fn of(location: &Path) -> Result<Option<Self>> {
        let Some((scheme, rest)) = split_scheme(location) else {
            return Ok(None);
        };
        let scheme = scheme.to_ascii_lowercase();
        let (scheme, service) = match scheme.as_str() {
            "file" => return Ok(None),
            "s3" | "s3a" | "s3n" => ("s3", Some(Service::S3)),
            "gs" => ("gs", Some(Service::Gcs)),
            "az" | "abfs" | "abfss" | "wasb" | "wasbs" => ("az", Some(Service::Azure)),
            "hdfs" => ("hdfs", Some(Service::Hdfs)),
            other => (other, None),
        };

        let (authority, _) = split_authority(rest);
        if may_hold_a_secret(rest, service) {
            // Not even the URL is repeated.
            let message =
                format!("a URL that starts with {scheme}: holds a password or a signature");
            let error = Error::new(ErrorKind::InvalidOption, message);
            return Err(error.with_advice("leave that out, and set the credentials in the environment or with `storage_option`"));
        }
        Ok(Some(Self {
            scheme: scheme.to_owned(),
            authority: authority.to_owned(),
            service,
        }))
    }
}

/// The path within its store of a URL, without empty parts, which Hadoop drops too.
pub(super) fn key_of(url: &Path) -> String {
    let text = url.to_string_lossy();
    let (_, rest) = text.split_once(':').unwrap_or_default();
    let (_, path) = split_authority(rest);
    let parts: Vec<&str> = path
        .split(std::path::is_separator)
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("/")
}

fn split_authority(after_scheme: &str) -> (&str, &str) {
    match after_scheme.strip_prefix("//") {
        Some(rest) => rest
            .split_once(std::path::is_separator)
            .unwrap_or((rest, "")),
        None => ("", after_scheme),
    }
}

/// Whether `text` has a URL in it that would be refused for its password or signature.
pub fn may_be_a_secret_url(text: &str) -> bool {
    text.split_once(":/")
        .is_some_and(|(_, rest)| may_hold_a_secret(&format!("/{rest}"), Some(Service::S3)))
}

/// Old Hadoop took `s3n://KEY:SECRET@bucket`, where the secret may have slashes. A signed link ends in a query.
fn may_hold_a_secret(after_scheme: &str, service: Option<Service>) -> bool {
    let (authority, _) = split_authority(after_scheme);
    let has_password = authority.split_once(':').is_some_and(|(_, rest)| {
        let is_port =
            rest.bytes().all(|byte| byte.is_ascii_digit()) && service != Some(Service::S3);
        !is_port && after_scheme.contains('@')
    });
    let query = after_scheme
        .split_once('?')
        .unwrap_or_default()
        .1
        .to_ascii_lowercase();
    has_password
        || ["sig=", "signature=", "token="]
            .iter()
            .any(|name| query.contains(name))
}

/// For an address that this build has no store for.
pub(super) fn unsupported(address: &Address) -> Error {
    let feature = match address.service {
        Some(Service::S3) => "s3",
        Some(Service::Gcs) => "gcs",
        Some(Service::Azure) => "azure",
        Some(Service::Hdfs) => "hdfs",
        None if address.scheme == "viewfs" => "hdfs",
        None => {
            let error = Error::new(
                ErrorKind::Unsupported,
                "no store is known for this kind of URL",
            );
            return error.with_advice(
                "use s3, s3a, s3n, gs, abfs, abfss, wasb, wasbs, az, hdfs, viewfs or file",
            );
        }
    };
    let message = format!("this URL needs the feature \"{feature}\", which this build lacks");
    Error::new(ErrorKind::Unsupported, message).with_advice("build it with the feature \"stores\"")
}
