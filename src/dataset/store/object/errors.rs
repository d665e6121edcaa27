//! Says why a store failed, and what to set.
//!
//! A store's own message may quote the request with its signature and token. So ours is put together from the status and
//! the code alone, and never has the store's error as its source.

use crate::dataset::store::url::Service;
use crate::error::{Error, ErrorKind, causes};

/// Parts of the requests by which a client asks its machine for credentials.
const CREDENTIAL_REQUESTS: [&str; 4] = [
    "/latest/api/token",
    "/latest/meta-data/",
    "/computeMetadata/",
    "/metadata/identity/",
];

/// The error of a source of credentials of our own. Its text holds no secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(in crate::dataset::store) struct NoCredentials(pub String);

/// What has to be known of a store to explain its errors.
#[derive(Clone, Default)]
pub(in crate::dataset::store) struct Explainer {
    pub service: Option<Service>,
    pub secrets: Vec<String>,
}

impl Explainer {
    pub fn of_panic(&self, text: &str) -> Error {
        // The name node counts the last block of an open file in its status, but not in the length that the client checks.
        if self.service == Some(Service::Hdfs) && text.contains("past end of the file") {
            return Error::new(ErrorKind::Changed, "this file is still being written")
                .with_advice("wait until its writer has closed it, or if that has died, run hdfs debug recoverLease");
        }
        Error::new(ErrorKind::Internal, "a store's client has panicked")
            .with_advice("please report it")
    }

    pub fn explain(&self, error: &object_store::Error) -> Error {
        let text = causes(error)
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(": ");
        if let Some(NoCredentials(reason)) = causes(error).find_map(|cause| cause.downcast_ref()) {
            return self.denied(reason);
        }
        if CREDENTIAL_REQUESTS
            .iter()
            .any(|request| text.contains(request))
        {
            return self.denied("no credentials were found");
        }
        if let object_store::Error::InvalidPath { source } = error {
            let message = format!("the store holds a key that its client cannot handle ({source})");
            return Error::new(ErrorKind::Unsupported, message)
                .with_advice("rename that object, or name the directories beside it");
        }
        if let Some(error) = self.of_status(error, &text) {
            return error;
        }
        if text.contains("redirect without LOCATION") {
            return wrong_region();
        }
        if text.contains("URL scheme is not allowed") {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "the store's endpoint is plain HTTP",
            );
            return error.with_advice(
                "to allow that, set `storage_option` allow_http=true, or AWS_ALLOW_HTTP=true",
            );
        }

        // The innermost cause says the most, as in "Connection refused".
        let reason = self.without_secrets(&causes(error).last().unwrap_or(error).to_string());
        let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if has_any(&["AccessControlException", "SASL", "GSSAPI"]) {
            return self.denied(&format!("the store denied access ({reason})"));
        }
        if has_any(&["RetriableException", "ServerTooBusy"]) {
            return throttled(&reason);
        }
        if has_any(&["HTTP error", "StandbyException", "data transfer error"])
            || causes(error).any(|cause| cause.is::<std::io::Error>())
        {
            return self.unreachable(&reason);
        }
        Error::new(ErrorKind::Io, format!("the store failed ({reason})"))
    }

    /// For an error from setting up a client, before any request.
    #[cfg(any(feature = "s3", feature = "gcs", feature = "azure", feature = "hdfs"))]
    pub fn invalid_setting(&self, error: impl std::fmt::Display) -> Error {
        let reason = self.without_secrets(&error.to_string());
        let error = Error::new(
            ErrorKind::InvalidOption,
            format!("the store cannot be set up ({reason})"),
        );
        error.with_advice("check the URL, the environment and each `storage_option`")
    }

    /// `None` unless the store has answered.
    fn of_status(&self, error: &object_store::Error, text: &str) -> Option<Error> {
        let status = match error {
            object_store::Error::NotFound { .. } => 404,
            object_store::Error::AlreadyExists { .. } => 409,
            object_store::Error::Precondition { .. } => 412,
            object_store::Error::PermissionDenied { .. } => 403,
            object_store::Error::Unauthenticated { .. } => 401,
            // `object_store` keeps the status of other answers to itself, but for this text.
            _ if text.contains("Server returned error response") => 500,
            _ => text.split_once("status code: ")?.1.get(..3)?.parse().ok()?,
        };
        Some(self.of_answer(status, text))
    }

    /// `text` holds the body of the answer.
    pub fn of_answer(&self, status: u16, text: &str) -> Error {
        let code = code_in(text).unwrap_or_default();
        let answer = format!("{status} {code}");
        let answer = answer.trim_end();

        match (status, code) {
            (_, "AuthorizationHeaderMalformed" | "PermanentRedirect") => wrong_region(),
            (_, "InvalidObjectState" | "BlobArchived" | "BlobBeingRehydrated") => archived(),
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId") => {
                self.denied(&format!("the store denied access ({answer})"))
            }
            (_, "NoSuchBucket" | "ContainerNotFound") => Error::new(
                ErrorKind::NotFound,
                "the store has no such bucket or container",
            )
            .with_advice("check its name and the endpoint"),
            (404, _) => not_found(),
            (412 | 416, _) => changed(),
            (429 | 503, _) | (_, "SlowDown") => throttled(answer),
            (501, _) => Error::new(ErrorKind::Unsupported, format!("the store does not have what the request needs ({answer})"))
                .with_advice("if it has no conditional writes, set `storage_option` aws_conditional_put=disabled"),
            (408 | 500.., _) => self.unreachable(answer),
            _ => Error::new(
                ErrorKind::Io,
                format!("the store refused the request ({answer})"),
            ),
        }
    }

    pub fn denied(&self, message: &str) -> Error {
        let advice = match self.service {
            Some(Service::S3) => {
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, for a user who has access"
            }
            Some(Service::Gcs) => {
                "set GOOGLE_APPLICATION_CREDENTIALS for an account that has access"
            }
            Some(Service::Azure) => {
                "set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN for this account"
            }
            Some(Service::Hdfs) => "set HADOOP_USER_NAME, or run kinit, for a user who has access",
            None => "check the store's credentials",
        };
        Error::new(ErrorKind::Denied, self.without_secrets(message)).with_advice(advice)
    }

    pub fn unreachable(&self, reason: &str) -> Error {
        let advice = match self.service {
            Some(Service::S3) => "check the network and AWS_ENDPOINT_URL, and try again",
            Some(Service::Hdfs) => {
                "check the network, the name node in the URL and HADOOP_CONF_DIR, and try again"
            }
            _ => "check the network and the store's endpoint, and try again",
        };
        Error::new(
            ErrorKind::Unreachable,
            format!("the store cannot be reached ({reason})"),
        )
        .with_advice(advice)
    }

    /// The first line of `text`, without the secrets that we know of and without URLs, which may hold others.
    fn without_secrets(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self.secrets.iter().filter(|secret| !secret.is_empty()) {
            text = text.replace(secret, "[hidden]");
        }
        let words = text.lines().next().unwrap_or_default().split(' ');
        let words: Vec<&str> = words
            .map(|word| if word.contains("://") { "[URL]" } else { word })
            .collect();
        words.join(" ")
    }
}

/// The name of the error in the XML that S3, GCS and Azure answer with.
fn code_in(text: &str) -> Option<&str> {
    let (code, _) = text.split_once("<Code>")?.1.split_once("</Code>")?;
    code.bytes()
        .all(|byte| byte.is_ascii_alphanumeric())
        .then_some(code)
}

pub(super) fn not_found() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "the store has no such file or directory",
    )
    .with_advice("check the URL")
}

pub(in crate::dataset::store) fn changed() -> Error {
    Error::new(
        ErrorKind::Changed,
        "the file was replaced or removed after it had been listed",
    )
    .with_advice("try again when it is at rest")
}

fn throttled(reason: &str) -> Error {
    Error::new(
        ErrorKind::Throttled,
        format!("the store is throttling requests ({reason})"),
    )
    .with_advice("try again later, or with a lower `storage_option` max_concurrent_requests")
}

fn archived() -> Error {
    Error::new(
        ErrorKind::Denied,
        "the object is archived, and cannot be read",
    )
    .with_advice("restore it first, or leave it out with `exclude`")
}

fn wrong_region() -> Error {
    Error::new(ErrorKind::InvalidOption, "the bucket is in another region")
        .with_advice("set AWS_REGION to the bucket's")
}
