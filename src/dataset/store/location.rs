//! A path in any store, and what was found at one.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::backend::{Enters, Lock, NoLock, Store};
use super::input::{Input, Source};
use super::publication::{Conflict, Version};
use super::status::{Kind, Status};
use super::temporary::temporary_name_in;
use super::url::key_of;
use crate::error::{Error, ErrorKind, Result};

/// A path in a store. There need not be anything at it.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    pub(super) store: Arc<dyn Store>,
    pub(super) path: PathBuf,
}

impl Location {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Another path in the same store.
    pub fn with_path(&self, path: impl Into<PathBuf>) -> Self {
        Self {
            store: self.store.clone(),
            path: path.into(),
        }
    }

    pub fn join(&self, relative: impl AsRef<Path>) -> Self {
        // Joining nothing would add a slash.
        if relative.as_ref().as_os_str().is_empty() {
            return self.clone();
        }
        self.with_path(self.path.join(relative))
    }

    /// The directory that holds this place, going by its path alone. `None` at the top of the store.
    pub fn parent(&self) -> Option<Self> {
        if self.is_remote() && key_of(&self.path).is_empty() {
            return None;
        }
        self.path.parent().map(|parent| self.with_path(parent))
    }

    /// The directory that holds this file, even if its path is a bare name.
    pub fn directory(&self) -> Result<Self> {
        let whole = self.with_path(self.portable_path()?);
        Ok(whole.parent().unwrap_or(whole))
    }

    /// Whether it is a symbolic link.
    pub fn is_link(&self) -> Result<bool> {
        Ok(!self.is_remote()
            && self
                .head()?
                .is_some_and(|entry| entry.kind() == Kind::Special))
    }

    /// Whether reaching it takes requests.
    pub fn is_remote(&self) -> bool {
        self.store.concurrent_requests().is_some()
    }

    pub fn entry(&self) -> Result<Entry> {
        let status = self.named(self.store.status(&self.path))?;
        Ok(self.entry_at(self.path.clone(), status))
    }

    pub fn head(&self) -> Result<Option<Entry>> {
        let status = self.named(self.store.head(&self.path))?;
        Ok(status.map(|status| self.entry_at(self.path.clone(), status)))
    }

    pub fn is_directory(&self) -> Result<bool> {
        self.named(self.store.is_directory(&self.path))
    }

    pub fn walk(&self, enters: &Enters) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (path, status) in self.named(self.store.walk(&self.path, enters))? {
            entries.push(self.entry_at(path, status));
        }
        Ok(entries)
    }

    pub fn real_path(&self) -> Result<PathBuf> {
        self.named(self.store.real_path(&self.path))
    }

    /// A new hidden name in this directory, whose file [`Self::remove_temporary_files`] removes.
    pub fn temporary_file(&self) -> Self {
        self.with_path(temporary_name_in(&self.path))
    }

    /// The error for a `conflict` at this place that the caller cannot settle.
    pub fn error_of(&self, conflict: Conflict) -> Error {
        let message = match conflict {
            Conflict::ExistsAlready => "another writer has made this file in the meantime",
            Conflict::HasChanged => "the file changed while it was being worked on",
        };
        Error::new(ErrorKind::Changed, message)
            .with_advice("try again when it is at rest")
            .in_file(&self.path)
    }

    /// Of several callers, only one gets `true`. It is no error if the file has just these `contents` already.
    pub fn create_new(&self, contents: &[u8]) -> Result<bool> {
        if self.named(self.store.create_new(&self.path, contents))? {
            return Ok(true);
        }
        // The answer to a request that succeeded may be lost. Sending it again then finds the name taken.
        let existing = self.entry()?;
        Ok(existing.size() == contents.len() as u64
            && self.named(existing.open()?.read(0..existing.size()))? == contents)
    }

    /// Removes the file here if it still has this `version`, as a look just before shows.
    pub fn remove_version(&self, version: &Version) -> Result<()> {
        match self.named(self.store.current_version(&self.path))? {
            Some(current) if current != *version => Err(self.error_of(Conflict::HasChanged)),
            Some(_) => self.remove(),
            None => Ok(()),
        }
    }

    /// Whether [`Self::create_new`] can be relied on in this directory. Some stores ignore the condition.
    pub fn keeps_names_exclusive(&self) -> Result<bool> {
        let probe = self.temporary_file();
        let outcome = probe
            .create_new(b"first")
            .and_then(|_| probe.create_new(b"second"));
        let removal = probe.remove();
        match outcome {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
            outcome => Ok(!outcome.and_then(|has_replaced| removal.map(|()| has_replaced))?),
        }
    }

    /// Whether this is a directory whose permissions a mirror of it at `other` would go by.
    pub fn lends_permissions_to(&self, other: &Location) -> Result<bool> {
        Ok(self.store.has_directories()
            && other.in_same_store(self).is_some()
            && self.is_directory()?)
    }

    pub fn create_directory(&self, like: &Location) -> Result<()> {
        self.named(
            self.store
                .create_directory(&self.path, self.in_same_store(like)),
        )
    }

    /// With the permissions that its store gives by default.
    pub fn create_plain_directory(&self) -> Result<()> {
        self.named(self.store.create_directory(&self.path, None))
    }

    pub fn remove(&self) -> Result<()> {
        self.named(self.store.remove(&self.path))
    }

    pub fn remove_empty_directory(&self) {
        self.store.remove_empty_directory(&self.path);
    }

    /// Keeps other runs from locking this file or directory.
    pub fn lock(&self, is_directory: bool) -> Result<Box<dyn Lock>> {
        self.named(self.store.lock(&self.path, is_directory))
    }

    /// For a run that has locked a directory below this one. It fails if another run has locked this one.
    pub fn lock_shared(&self) -> Result<Arc<dyn Lock>> {
        match self.store.lock_shared(&self.path) {
            // A user may well be let into one directory alone.
            Err(error) if error.kind() == ErrorKind::Denied => Ok(Arc::new(NoLock)),
            outcome => self.named(outcome.map(Arc::from)),
        }
    }

    /// Only the holder of the lock on this directory may call it. It fails if another run has locked a directory below.
    pub fn remove_temporary_files(&self) -> Result<()> {
        self.named(self.store.remove_temporary_files(&self.path))
    }

    pub fn concurrent_requests(&self) -> Option<usize> {
        self.store.concurrent_requests()
    }

    /// The path as another process can use it, whatever its working directory.
    pub fn portable_path(&self) -> Result<PathBuf> {
        if self.is_remote() {
            return Ok(self.path.clone());
        }
        self.named(std::path::absolute(&self.path).map_err(Error::from))
    }

    pub fn shares_store_with(&self, other: &Location) -> bool {
        self.in_same_store(other).is_some()
    }

    /// Permissions mean nothing in another store, which has other users.
    pub(super) fn in_same_store<'a>(&self, other: &'a Location) -> Option<&'a Path> {
        Arc::ptr_eq(&self.store, &other.store).then_some(other.path())
    }

    /// The file at `path` in this store, as someone has found it.
    pub fn entry_at(&self, path: PathBuf, status: Status) -> Entry {
        Entry {
            location: self.with_path(path),
            status,
            opened: None,
        }
    }

    /// A file with this path that holds `bytes`, whatever the store has there.
    pub(super) fn entry_with(&self, bytes: Arc<dyn Source>) -> Entry {
        Entry {
            location: self.clone(),
            status: Status::new(Kind::File, bytes.len()),
            opened: Some(bytes),
        }
    }

    pub(super) fn named<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.in_file(&self.path))
    }
}

/// A file or a directory, as it was found.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub location: Location,
    status: Status,
    /// Set if the file is open, or its end has been asked for already.
    opened: Option<Arc<dyn Source>>,
}

impl Entry {
    pub fn path(&self) -> &Path {
        &self.location.path
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn kind(&self) -> Kind {
        self.status.kind
    }

    pub fn size(&self) -> u64 {
        self.status.size
    }

    pub fn open(&self) -> Result<Input> {
        let source = match &self.opened {
            Some(source) => source.clone(),
            None => self.location.store.open(self.path(), &self.status)?,
        };
        Ok(Input(source))
    }

    pub fn read_whole(&self) -> Result<bytes::Bytes> {
        let read = self.open().and_then(|input| input.read(0..input.0.len()));
        self.location.named(read)
    }

    /// Shows all its bytes to `take`, in order and a block at a time.
    pub fn read_blocks(&self, mut take: impl FnMut(&[u8])) -> Result<()> {
        let mut read = || {
            let mut bytes = self.open()?.read_through();
            while let block @ [_, ..] = bytes.fill_buf()? {
                take(block);
                let count = block.len();
                bytes.consume(count);
            }
            Ok(())
        };
        self.location.named(read())
    }

    /// This entry, open. It goes on giving the same bytes, or an error, even if its file is replaced.
    pub fn held_open(&self) -> Result<Self> {
        let Input(source) = self.open()?;
        let mut entry = self.clone();
        entry.status.size = source.len();
        entry.opened = Some(source);
        Ok(entry)
    }

    /// Sends the first request that reading the file takes, and does not wait for the answer.
    pub fn start_opening(&mut self) {
        if self.opened.is_none() && self.location.is_remote() {
            // Opening it again reports the error.
            self.opened = self.location.store.open(self.path(), &self.status).ok();
        }
    }

    /// This entry with the bytes that `input` has at hand from `start` on, and their number. It will not fetch them again.
    pub fn remembering(&self, input: &Input, start: u64) -> (Self, usize) {
        let (opened, bytes) = input.0.remembering(start).unzip();
        let entry = Self {
            opened: opened.or_else(|| self.opened.clone()),
            ..self.clone()
        };
        (entry, bytes.unwrap_or(0))
    }

    /// Ask for it before the file is opened. A change in between then shows as one.
    pub fn version(&self) -> Result<Version> {
        self.location
            .named(self.location.store.version(self.path(), &self.status))
    }

    pub fn fingerprint(&self) -> Result<String> {
        self.location.store.fingerprint(self.path(), &self.status)
    }
}
