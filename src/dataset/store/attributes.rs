//! What a file has beside its bytes: who may read it, its key, its labels and the like.

use std::any::Any;
use std::time::SystemTime;

use crate::error::{Error, ErrorKind, Result};

pub(super) struct FileAttributes {
    /// All of them, in a type of their own kind of store. Only such a store can give them to another file.
    pub native: Box<dyn Any>,
    /// What the user should hear of if another kind of store gets the file.
    pub names: Vec<String>,
    /// Whether the file is encrypted under a key that someone has chosen for it.
    pub has_own_key: bool,
    pub modified: Option<SystemTime>,
}

impl FileAttributes {
    /// For a copy in another kind of store. Returns the names of what it lacks.
    pub fn leave_behind(&self) -> Result<Vec<String>> {
        if self.has_own_key {
            return Err(not_under_its_key());
        }
        Ok(self.names.clone())
    }
}

pub(super) fn not_under_its_key() -> Error {
    let message = "the original is encrypted, and this copy would not be under its key";
    Error::new(ErrorKind::Unsupported, message).with_advice(
        "put the `backup` into the same kind of store, and on HDFS into the same encryption zone",
    )
}
