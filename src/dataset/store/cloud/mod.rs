//! What S3, Azure and GCS attach to an object, and the HTTP layer by which that gets past their client.

#[cfg(feature = "azure")]
pub(super) mod azure;
#[cfg(feature = "gcs")]
pub(super) mod gcs;
pub(super) mod http;
mod reading;
#[cfg(feature = "s3")]
pub(super) mod s3;
