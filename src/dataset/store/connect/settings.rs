//! The options that the user has given.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};

/// The clients' own 30 seconds are too few for many large parts on a slow line.
#[cfg(any(feature = "s3", feature = "gcs", feature = "azure", feature = "hdfs"))]
pub(super) const REQUEST_TIMEOUT: &str = "2min";
const CONCURRENT_REQUESTS: &str = "max_concurrent_requests";
const RETRIES: &str = "max_retries";
const LOCK_SECONDS: &str = "lock_seconds";
const SINGLE_UPLOAD: &str = "max_single_upload_mib";

#[derive(Clone)]
pub(super) struct Settings {
    pub concurrent_requests: usize,
    pub retries: usize,
    pub lease: Duration,
    /// In bytes. `None` leaves it to the kind of store.
    pub largest_single_upload: Option<u64>,
    /// Those for the clients, with keys in their normal form. Of two with one key, the later counts.
    pub options: Vec<(String, String)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            concurrent_requests: 64,
            retries: 10,
            lease: Duration::from_secs(15),
            largest_single_upload: None,
            options: Vec::new(),
        }
    }
}

impl Settings {
    /// Whether `key` is ours, and not a client's.
    pub fn is_own(key: &str) -> bool {
        [CONCURRENT_REQUESTS, RETRIES, LOCK_SECONDS, SINGLE_UPLOAD].contains(&key)
    }

    pub fn set(&mut self, key: &str, value: String) -> Result<()> {
        let key = normal_form(key);
        let number = |allowed: RangeInclusive<usize>| {
            let message = format!(
                "it must be a number from {} to {}",
                allowed.start(),
                allowed.end()
            );
            let number = value
                .trim()
                .parse()
                .ok()
                .filter(|number| allowed.contains(number));
            number.ok_or_else(|| Error::new(ErrorKind::InvalidOption, message).in_option(&key))
        };
        match key.as_str() {
            CONCURRENT_REQUESTS => self.concurrent_requests = number(1..=4096)?,
            RETRIES => self.retries = number(0..=1000)?,
            LOCK_SECONDS => self.lease = Duration::from_secs(number(1..=86_400)? as u64),
            SINGLE_UPLOAD => self.largest_single_upload = Some((number(1..=4096)? as u64) << 20),
            _ => self.options.push((key, value)),
        }
        Ok(())
    }
}

/// `AWS_REGION` is `aws_region`. Hadoop's keys, which have dots, keep their letter case.
pub(super) fn normal_form(key: &str) -> String {
    if key.contains('.') {
        key.trim().to_owned()
    } else {
        key.trim().to_ascii_lowercase()
    }
}
