//! A new file in any store, for programs that write their own.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use crate::dataset::store::{Condition, Draft, Entry, Kind, Publication, Role, StorageOptions};
use crate::dataset::table::{refuse_logged, refuse_originals};
use crate::error::{Error, ErrorKind, Result};

/// A file at a path or a URL that appears whole when it is committed. If it is dropped before, nothing changes there.
///
/// ```
/// use std::io::Write;
/// use parquet_rebase::dataset::{OutputFile, StorageOptions};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("note");
/// let mut file = OutputFile::create(&path, &StorageOptions::new(), false)?;
/// file.write_all(b"whole")?;
/// assert!(!path.exists());
/// file.commit()?;
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct OutputFile {
    draft: Draft,
    condition: Condition,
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
        let place = storage.place(location.as_ref())?;
        let existing = place.occupant()?;
        let refused = |message, advice| {
            let error = Error::new(ErrorKind::InvalidOption, message);
            Err(error.with_advice(advice).in_file(place.path()))
        };
        match existing.as_ref().map(Entry::kind) {
            Some(Kind::Folder | Kind::Special) => {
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
                draft: Draft::new(&place)?,
                condition: Condition::Create,
            });
        };
        // A new file does no harm in a table with a log, and the caller may go on to commit it.
        refuse_logged(&place.folder()?)?;
        refuse_originals(&place.folder()?, &[], &[&existing])?;
        Ok(Self {
            condition: Condition::Replace(existing.version()?),
            draft: Draft::of(&place, Role::Successor, true, &place)?,
        })
    }

    /// Gives the file its name.
    ///
    /// # Errors
    /// If the store refuses, or another writer has made or changed a file of this name since [`Self::create`].
    pub fn commit(mut self) -> Result<()> {
        let target = self.draft.target().clone();
        self.draft.finish()?;
        match self.draft.publish(&self.condition)? {
            Publication::Done { .. } => Ok(()),
            Publication::Refused(conflict) => Err(target.error_of(conflict)),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

impl fmt::Debug for OutputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OutputFile")
            .field(&self.draft.target().path())
            .finish()
    }
}
