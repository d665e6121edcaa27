//! The text in which shards, tasks and reports travel between processes. Both ends must run the same release.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    release: String,
    contents: T,
}

pub(crate) fn seal(contents: &impl Serialize) -> Result<String> {
    let envelope = Envelope {
        release: RELEASE.to_owned(),
        contents,
    };
    serde_json::to_string(&envelope).map_err(|error| {
        Error::new(
            ErrorKind::Unsupported,
            format!("this cannot be sent to a worker ({error})"),
        )
        .with_advice("do the work in one process")
    })
}

pub(crate) fn open<T: DeserializeOwned>(text: &str) -> Result<T> {
    let Envelope {
        release,
        contents: serde::de::IgnoredAny,
    } = serde_json::from_str(text).map_err(malformed)?;
    if release != RELEASE {
        let message = format!(
            "this comes from release {release:?} of parquet-rebase, but this process runs {RELEASE}"
        );
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("install the same release on all machines"));
    }
    let envelope: Envelope<T> = serde_json::from_str(text).map_err(malformed)?;
    Ok(envelope.contents)
}

pub(crate) fn malformed(reason: impl std::fmt::Display) -> Error {
    let message = format!("this is not the text of a shard, a task or a report ({reason})");
    Error::new(ErrorKind::InvalidOption, message).with_advice("pass the text on unchanged")
}
