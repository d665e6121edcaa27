//! What a listing says about a file or a directory.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Directory,
    /// An object without bytes. It is an empty file, or stands for an empty directory.
    EmptyObject,
    /// A pipe, a device or the like.
    Special,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Status {
    pub(super) kind: Kind,
    pub(super) size: u64,
    /// An object's ETag, if its store has those.
    #[cfg(feature = "object-store")]
    pub(super) e_tag: Option<String>,
    /// When an object was written, in seconds since 1970.
    #[cfg(feature = "object-store")]
    #[serde(default)]
    pub(super) modified: i64,
}

impl Status {
    pub fn new(kind: Kind, size: u64) -> Self {
        Self {
            kind,
            size,
            #[cfg(feature = "object-store")]
            e_tag: None,
            #[cfg(feature = "object-store")]
            modified: 0,
        }
    }
}
