//! Remembers which directories of a store have a log or a journal. Thousands of partitions ask about the same parents.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::dataset::store::Location;
use crate::error::{ErrorKind, Result};

/// It is locked while a thread asks the store, so that the others wait for that request and send none of their own.
type Answer = Arc<Mutex<Option<bool>>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Probes(Arc<Mutex<HashMap<PathBuf, Answer>>>);

impl Probes {
    /// Whether the log or journal at `directory` exists. `look` is called unless that is known.
    pub fn exists(
        &self,
        directory: &Location,
        look: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let answer = self.answer_for(directory);
        let mut answer = lock(&answer);
        if let Some(known) = *answer {
            return Ok(known);
        }
        let exists = match look() {
            // A user may well be let into one directory alone.
            Err(error) if error.kind() == ErrorKind::Denied => false,
            looked => looked?,
        };
        *answer = Some(exists);
        Ok(exists)
    }

    pub fn known(&self, directory: &Location) -> Option<bool> {
        *lock(&self.answer_for(directory))
    }

    pub fn note(&self, directory: &Location, exists: bool) {
        *lock(&self.answer_for(directory)) = Some(exists);
    }

    /// The local disk is quick to ask, so its answers are not kept.
    fn answer_for(&self, directory: &Location) -> Answer {
        if !directory.is_remote() {
            return Answer::default();
        }
        lock(&self.0)
            .entry(directory.path().to_owned())
            .or_default()
            .clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
