//! Copies a file byte for byte, from any store to any.

use std::io::{BufRead, Write};

use crate::dataset::store::{Entry, Kind, Location, Precondition, PutResult, Role, StagedFile};
use crate::error::{Error, ErrorKind, Result};

/// The copy has this `role` to `model`. It is compared with a second reading of the original before it gets its name.
pub(crate) fn copy(
    original: &Entry,
    model: &Location,
    role: Role,
    allows_loss: bool,
    target: &Location,
    condition: &Precondition,
) -> Result<PutResult> {
    let about_original = |error: Error| error.in_file(original.path());
    let mut bytes = original.open().map_err(about_original)?.read_through();
    let mut staged_file = StagedFile::of(model, role, allows_loss, target)?;
    loop {
        let block = bytes
            .fill_buf()
            .map_err(|error| about_original(error.into()))?;
        if block.is_empty() {
            break;
        }
        let count = block.len();
        staged_file.write_all(block)?;
        bytes.consume(count);
    }

    if !is_copy_of(&staged_file.finish()?, original)? {
        let error = Error::new(ErrorKind::Io, "this copy differs from its original");
        return Err(error
            .with_advice("run the conversion again")
            .in_file(target.path()));
    }
    staged_file.publish(condition)
}

pub(crate) fn is_copy_of(found: &Entry, original: &Entry) -> Result<bool> {
    let is_file = matches!(found.kind(), Kind::File | Kind::EmptyObject);
    if !is_file || found.size() != original.size() {
        return Ok(false);
    }
    found.open()?.has_same_bytes(&original.open()?)
}
