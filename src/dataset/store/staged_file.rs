//! A new file on its way to a name: it is written, checked, and then published on a condition.

use std::io::{self, Write};
use std::path::Path;

use super::backend::{AttributeSource, LONGEST_NAME, PendingWrite, Role};
use super::location::{Entry, Location};
use super::publication::{Precondition, PutResult};
use crate::error::{Error, Result};

/// It vanishes unless it is published. Its errors name its target, and so cannot be taken for an input's.
pub(crate) struct StagedFile {
    target: Location,
    staged: Box<dyn PendingWrite>,
}

impl StagedFile {
    /// Starts the file `target`, which has this `role` to `original`. With `allows_loss`, it may lack attachments of that.
    pub fn of(
        original: &Location,
        role: Role,
        allows_loss: bool,
        target: &Location,
    ) -> Result<Self> {
        let model = AttributeSource {
            is_in_same_store: target.shares_store_with(original),
            allows_loss,
            store: original.store.clone(),
            path: original.path.clone(),
            role,
        };
        Self::with_model(target, Some(model))
    }

    /// Starts the file `target`, with the defaults of its place.
    pub fn new(target: &Location) -> Result<Self> {
        Self::with_model(target, None)
    }

    fn with_model(target: &Location, model: Option<AttributeSource>) -> Result<Self> {
        let staged = target.store.stage(target.path(), model);
        Ok(Self {
            target: target.clone(),
            staged: target.named(staged)?,
        })
    }

    pub fn target(&self) -> &Location {
        &self.target
    }

    /// Ends the writing, and gives the file to check. That has the target's path, but the draft's bytes.
    pub fn finish(&mut self) -> Result<Entry> {
        let bytes = self.target.named(self.staged.finish())?;
        Ok(self.target.entry_with(bytes))
    }

    /// Gives the finished file its name, if `condition` holds.
    pub fn publish(self, condition: &Precondition) -> Result<PutResult> {
        if matches!(condition, Precondition::Replace(_)) {
            remove_checksum_of(&self.target)?;
        }
        self.target.named(self.staged.publish(condition))
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.staged.write(bytes).map_err(|error| {
            io::Error::new(error.kind(), Error::from(error).in_file(self.target.path()))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged.flush()
    }
}

/// Hadoop checks a file against a hidden one beside it, and would take any new contents for damage.
pub(crate) fn remove_checksum_of(file: &Location) -> Result<()> {
    let mut name = std::ffi::OsString::from(".");
    name.push(file.path().file_name().unwrap_or_default());
    name.push(".crc");
    // There can be no such file, and merely asking for it is an error.
    if name.len() > LONGEST_NAME {
        return Ok(());
    }
    let directory = file.path().parent().unwrap_or(Path::new(""));
    file.with_path(directory.join(name)).remove()
}

/// Makes a small file, unless the name is taken.
pub(crate) fn create_unless_there(target: &Location, contents: &[u8]) -> Result<()> {
    let mut staged_file = StagedFile::new(target)?;
    staged_file.write_all(contents)?;
    staged_file.finish()?;
    match staged_file.publish(&Precondition::Create)? {
        PutResult::Done { .. } | PutResult::Refused(_) => Ok(()),
    }
}
