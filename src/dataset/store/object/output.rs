//! Publishes an object.
//!
//! It is written and checked on this machine, and then uploaded straight to its name, on a condition. So the store never
//! holds an object that would have to be deleted again.

use std::io::{self, Write};
use std::sync::Arc;

use object_store::path::Path as Key;
use object_store::{PutMode, UpdateVersion};
use parquet::file::reader::Length;

use super::attached::inherit;
use super::objects::{Objects, status_of, version_of};
use super::source::OpenObject;
use super::spool::Spool;
use super::upload::{Multipart, UploadOptions, put_whole};
use crate::dataset::store::{
    AttributeSource, Conflict, Input, PendingWrite, Precondition, PutResult, Source,
};
use crate::error::{Error, ErrorKind, Result};

pub(super) struct StagedObject {
    objects: Objects,
    key: Key,
    model: Option<AttributeSource>,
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
    pub fn new(objects: Objects, key: Key, model: Option<AttributeSource>) -> Self {
        Self {
            objects,
            key,
            model,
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
    fn look(&self, condition: &Precondition) -> Result<Look> {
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

    fn upload(
        &self,
        bytes: &Input,
        condition: &Precondition,
        upload_options: &UploadOptions,
    ) -> Result<PutResult> {
        let done = PutResult::Done {
            lost_attributes: upload_options.extras.lost_attributes.clone(),
        };
        let mode = match self.look(condition)? {
            Look::Clear(mode) => mode,
            Look::Blocked(conflict) => return Ok(PutResult::Refused(conflict)),
        };
        let outcome = if bytes.len() <= self.objects.largest_single_upload {
            put_whole(
                &self.objects,
                &self.key,
                bytes.read(0..bytes.len())?,
                mode,
                upload_options,
            )
        } else {
            let parts = Multipart::send(&self.objects, &self.key, bytes, mode, upload_options)?;
            // The parts may have taken long.
            if let Look::Blocked(conflict) = self.look(condition)? {
                return Ok(PutResult::Refused(conflict));
            }
            parts.complete()
        };
        let Err(error) = outcome else {
            return Ok(done);
        };

        // The error does not tell what happened. If only the answer was lost, the repeated request failed on our own object.
        match self.look(condition) {
            Ok(Look::Blocked(_)) if self.store_has(bytes)? => Ok(done),
            Ok(Look::Blocked(conflict)) => Ok(PutResult::Refused(conflict)),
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

impl PendingWrite for StagedObject {
    fn finish(&mut self) -> Result<Arc<dyn Source>> {
        Ok(self.bytes()?.0)
    }

    fn publish(mut self: Box<Self>, condition: &Precondition) -> Result<PutResult> {
        let bytes = self.bytes()?;
        let mut upload_options = inherit(&self.objects, &self.key, self.model.as_ref())?;
        let check_loss = |lost: &[String]| {
            self.model
                .as_ref()
                .map_or(Ok(()), |model| model.check_loss(lost))
        };
        check_loss(&upload_options.extras.lost_attributes)?;
        let mut outcome = self.upload(&bytes, condition, &upload_options);
        // A user may be allowed to write an object, but not its tags or grants.
        while let Err(refusal) = &outcome
            && is_refusal(refusal)
            && let Some((name, _)) = upload_options.extras.optional.pop()
        {
            if check_loss(&[name.to_owned()]).is_err() {
                let names: Vec<&str> = upload_options
                    .extras
                    .optional
                    .iter()
                    .map(|(name, _)| *name)
                    .chain([name])
                    .collect();
                let message = format!(
                    "the store refuses the new file with the original's {} ({refusal})",
                    names.join(", ")
                );
                return Err(Error::new(refusal.kind(), message).with_advice(
                    "run as a user who may set that, or set `allow_lost_attributes`",
                ));
            }
            upload_options.extras.lost_attributes.push(name.to_owned());
            outcome = self.upload(&bytes, condition, &upload_options);
        }
        outcome
    }
}

/// Whether the store has understood a request, and will not have it.
fn is_refusal(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Denied | ErrorKind::Io | ErrorKind::Unsupported
    )
}
