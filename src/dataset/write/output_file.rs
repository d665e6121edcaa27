//! A new file in any store, for programs that write their own.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use crate::dataset::store::{
    Entry, Kind, Precondition, PutResult, Role, StagedFile, StorageOptions,
};
use crate::dataset::table::{refuse_logged, refuse_originals};
use crate::error::{Error, ErrorKind, Result};

/// A file at a path or a URL that appears whole when it is committed. If it is dropped before, nothing changes there.
///
/// ```
/// use std::io::Write;
/// use parquet_rebase::{__private::OutputFile, dataset::StorageOptions};
///
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("note");
/// let mut file = OutputFile::create(&path, &StorageOptions::new(), false)?;
/// file.write_all(b"whole")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct OutputFile {
    staged_file: StagedFile,
    condition: Precondition,
}

impl OutputFile {
    /// Starts the file. With `overwrite`, it will replace a regular file of its name, and keep what is
    /// attached to that one, such as its permissions.
    ///
    /// # Errors
    /// If something is there that may not be replaced, or the store refuses.
    pub fn create(
        location: impl AsRef<Path>,
        storage: &StorageOptions,
        overwrite: bool,
    ) -> Result<Self> {
        let location = storage.locate(location.as_ref())?;
        let existing = location.head()?;
        let refused = |message, advice| {
            let error = Error::new(ErrorKind::InvalidOption, message);
            Err(error.with_advice(advice).in_file(location.path()))
        };
        match existing.as_ref().map(Entry::kind) {
            Some(Kind::Directory | Kind::Special) => {
                return refused(
                    "this is not a regular file, so it is never replaced",
                    "choose another place",
                );
            }
            Some(_) if !overwrite => {
                return refused("the file exists", "set `overwrite` to replace it");
            }
            _ => {}
        }
        let Some(existing) = existing else {
            return Ok(Self {
                staged_file: StagedFile::new(&location)?,
                condition: Precondition::Create,
            });
        };
        // A new file does no harm in a table with a log, and the caller may go on to commit it.
        refuse_logged(&location.directory()?, &Default::default())?;
        refuse_originals(
            &location.directory()?,
            &[],
            &[&existing],
            &Default::default(),
        )?;
        Ok(Self {
            condition: Precondition::Replace(existing.version()?),
            staged_file: StagedFile::of(&location, Role::Successor, true, &location)?,
        })
    }

    /// Gives the file its name.
    ///
    /// # Errors
    /// If the store refuses, or another writer has made or changed a file of this name since [`Self::create`].
    pub fn commit(mut self) -> Result<()> {
        let target = self.staged_file.target().clone();
        self.staged_file.finish()?;
        match self.staged_file.publish(&self.condition)? {
            PutResult::Done { .. } => Ok(()),
            PutResult::Refused(conflict) => Err(target.error_of(conflict)),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.staged_file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged_file.flush()
    }
}

impl fmt::Debug for OutputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OutputFile")
            .field(&self.staged_file.target().path())
            .finish()
    }
}
