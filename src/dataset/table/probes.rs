//! Remembers which directories of a store have a log or a journal. Thousands of partitions ask about the same parents.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::dataset::store::Location;
use crate::error::{ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Probes(Arc<Mutex<HashMap<PathBuf, bool>>>);

impl Probes {
    /// Whether the log or journal at `directory` exists. `look` is called unless that is known.
    pub fn exists(
        &self,
        directory: &Location,
        look: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        if let Some(known) = self.known(directory) {
            return Ok(known);
        }
        let exists = match look() {
            // A user may well be let into one directory alone.
            Err(error) if error.kind() == ErrorKind::Denied => false,
            answer => answer?,
        };
        self.note(directory, exists);
        Ok(exists)
    }

    pub fn known(&self, directory: &Location) -> Option<bool> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(directory.path())
            .copied()
    }

    pub fn note(&self, directory: &Location, exists: bool) {
        if directory.is_remote() {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(directory.path().to_owned(), exists);
        }
    }
}
