//! Publishes an object.
//!
//! It is written and checked on this machine, and then uploaded straight to its name, on a condition. So the store never
//! holds an object that would have to be deleted again.

use std::io::{self, Write};
use std::sync::Arc;

use object_store::path::Path as Key;
use object_store::{PutMode, UpdateVersion};
use parquet::file::reader::Length;

use super::objects::{Objects, status_of, version_of};
use super::source::OpenObject;
use super::spool::Spool;
use super::upload::{Parts, put_whole};
use crate::error::Result;
use crate::store::{Condition, Conflict, Input, Publication, Source, Staged};

pub(super) struct StagedObject {
    objects: Objects,
    key: Key,
    spool: Spool,
    finished: Option<Input>,
}

/// What a look at the name shows.
enum Look {
    /// The condition holds, and this is how the store can be asked to check it again.
    Clear(PutMode),
    Blocked(Conflict),
}

impl StagedObject {
    pub fn new(objects: Objects, key: Key) -> Self {
        Self {
            objects,
            key,
            spool: Spool::new(),
            finished: None,
        }
    }

    fn bytes(&mut self) -> Result<Input> {
        let bytes = match self.finished.take() {
            Some(bytes) => bytes,
            None => Input(self.spool.take()?),
        };
        self.finished = Some(bytes.clone());
        Ok(bytes)
    }

    /// Not every store heeds a condition, so each upload is preceded by this.
    fn look(&self, condition: &Condition) -> Result<Look> {
        let found = self.objects.describe(&self.key)?;
        let version = found.as_ref().map(|found| version_of(&status_of(found)));
        if let Some(conflict) = condition.unmet_by(version.as_ref()) {
            return Ok(Look::Blocked(conflict));
        }
        Ok(Look::Clear(match found {
            None => PutMode::Create,
            Some(found) if found.e_tag.is_none() && found.version.is_none() => PutMode::Overwrite,
            Some(found) => PutMode::Update(UpdateVersion {
                e_tag: found.e_tag,
                version: found.version,
            }),
        }))
    }

    fn upload(&self, bytes: &Input, condition: &Condition) -> Result<Publication> {
        let client = &self.objects.client;
        let mode = match self.look(condition)? {
            Look::Clear(mode) => mode,
            Look::Blocked(conflict) => return Ok(Publication::Refused(conflict)),
        };
        let outcome = if bytes.len() <= self.objects.largest_single_upload {
            put_whole(client, &self.key, bytes.read(0..bytes.len())?, mode)
        } else {
            let parts = Parts::send(client, &self.key, bytes, mode)?;
            // The parts may have taken long.
            if let Look::Blocked(conflict) = self.look(condition)? {
                return Ok(Publication::Refused(conflict));
            }
            parts.complete()
        };
        let Err(error) = outcome else {
            return Ok(Publication::Done);
        };

        // The error does not tell what happened. If only the answer was lost, the repeated request failed on our own object.
        match self.look(condition) {
            Ok(Look::Blocked(_)) if self.store_has(bytes)? => Ok(Publication::Done),
            Ok(Look::Blocked(conflict)) => Ok(Publication::Refused(conflict)),
            Ok(Look::Clear(_)) | Err(_) => Err(error),
        }
    }

    fn store_has(&self, bytes: &Input) -> Result<bool> {
        let Some(status) = self.objects.head(&self.key)? else {
            return Ok(false);
        };
        let stored = OpenObject::new(self.objects.client.clone(), self.key.clone(), status);
        bytes.has_same_bytes(&Input(Arc::new(stored)))
    }
}

impl Write for StagedObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.spool.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Staged for StagedObject {
    fn finish(&mut self) -> Result<Arc<dyn Source>> {
        Ok(self.bytes()?.0)
    }

    fn publish(mut self: Box<Self>, condition: &Condition) -> Result<Publication> {
        let bytes = self.bytes()?;
        self.upload(&bytes, condition)
    }
}
