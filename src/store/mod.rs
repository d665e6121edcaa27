//! The one way by which datasets reach their files: list, read ranges, stage and commit.
//!
//! The code above sees a [`Place`] and an [`Entry`], and does not know what kind of store is behind them.

#[cfg(feature = "object-store")]
mod connect;
mod input;
mod local;
#[cfg(feature = "object-store")]
mod object;
mod options;
mod output;
#[cfg(any(unix, feature = "hdfs"))]
mod permissions;
mod url;

use std::fmt::Debug;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use input::{Input, Order};
#[cfg(feature = "delta")]
pub(crate) use object::requests::runtime;
pub use options::StorageOptions;
pub use output::OutputFile;

use crate::error::{Error, ErrorKind, Result};
use input::Source;

/// With its leading dot, such a name is not data to Spark, Hive or us.
pub(crate) const TEMPORARY_PREFIX: &str = ".parquet-rebase-";
const TEMPORARY_SUFFIX: &str = ".tmp";

fn temporary_name_in(folder: &Path) -> PathBuf {
    folder.join(format!(
        "{TEMPORARY_PREFIX}{:032x}{TEMPORARY_SUFFIX}",
        fastrand::u128(..)
    ))
}

fn has_temporary_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}

/// A disk, a bucket or a cluster. Each path is whole, as the user would write it.
trait Store: Debug + Send + Sync {
    /// What is at `path`, with links followed. It is an error if there is nothing.
    fn status(&self, path: &Path) -> Result<Status>;

    /// What a new file at `path` would replace. A link counts as [`Kind::Special`].
    fn occupant(&self, path: &Path) -> Result<Option<Status>>;

    fn is_folder(&self, path: &Path) -> Result<bool>;

    /// Everything below `root`, in the order of the paths. A folder that `enters` refuses is listed without its contents.
    fn walk(&self, root: &Path, enters: &Enters) -> Result<Vec<(PathBuf, Status)>>;

    /// The one spelling of `path`, whose last parts need not exist yet.
    fn real_path(&self, path: &Path) -> Result<PathBuf>;

    fn open(&self, path: &Path, status: &Status) -> Result<Arc<dyn Source>>;

    /// A text that changes whenever the file does. Converted files carry it, so it is a format.
    fn fingerprint(&self, path: &Path, status: &Status) -> Result<String>;

    /// Starts the file `target`, with the permissions of `like`. If `like` is `target` itself, the owner stays too.
    fn stage(&self, target: &Path, like: Option<&Path>, overwrite: bool)
    -> Result<Box<dyn Staged>>;

    /// Writes a small file in one step that fails if the name is taken. It returns whether the name was free.
    fn create_new(&self, path: &Path, contents: &[u8]) -> Result<bool>;

    /// Makes `folder` with the permissions of `like`, if the store has folders. One that exists stays as it is.
    fn create_folder(&self, folder: &Path, like: Option<&Path>) -> Result<()>;

    /// Removes a file for good. It is no error if there is none.
    fn remove(&self, path: &Path) -> Result<()>;

    /// Removes a folder if the store has folders and this one is empty. It may as well stay, so nothing is an error.
    fn remove_empty_folder(&self, folder: &Path);

    /// Clears away what killed runs have left below `folder`.
    fn remove_temporary_files(&self, folder: &Path) -> Result<()>;

    /// Keeps other runs from writing to a file or a folder.
    fn claim(&self, path: &Path, is_folder: bool) -> Result<Box<dyn Claim>>;

    /// How many requests may wait for their answers at once. `None` if reading takes no requests.
    fn concurrent_requests(&self) -> Option<usize>;
}

/// [`Store::create_new`] for a store whose renames can refuse to replace a file.
fn create_by_rename(store: &dyn Store, path: &Path, contents: &[u8]) -> Result<bool> {
    let mut staged = store.stage(path, None, false)?;
    staged.write_all(contents)?;
    staged.finish()?;
    match staged.commit() {
        Err(_) if store.occupant(path)?.is_some() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Tells whether a walk goes into the folder at this path.
pub(crate) type Enters<'a> = dyn Fn(&Path) -> bool + Sync + 'a;

/// A new file. It vanishes unless it is committed, and no reader ever sees a part of it under its final name.
pub(crate) trait Staged: Write + Send {
    /// Ends the writing, and tells where the store now holds the bytes, so that they can be checked.
    fn finish(&mut self) -> Result<(PathBuf, Status)>;

    /// Lets the finished file stay, under its final name.
    fn commit(&mut self) -> Result<()>;

    /// Gives up on the file, but no longer removes what is under its final name. Another run may have accepted that.
    fn disown(&mut self) {}
}

/// The sole right to write to a place, for as long as this lives.
pub(crate) trait Claim: Send + Sync {
    /// Fails if another run may have taken over.
    fn check(&self) -> Result<()>;
}

fn claimed_by_another() -> Error {
    Error::new(ErrorKind::Io, "another conversion is writing here")
        .with_advice("wait for it to end")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Folder,
    /// An object without bytes. It is an empty file, or stands for an empty folder.
    EmptyObject,
    /// A pipe, a device or the like.
    Special,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Status {
    kind: Kind,
    size: u64,
    /// An object's ETag, if its store has those.
    #[cfg(feature = "object-store")]
    e_tag: Option<String>,
    /// When an object was written, in seconds since 1970.
    #[cfg(feature = "object-store")]
    #[serde(default)]
    modified: i64,
}

impl Status {
    pub fn new(kind: Kind, size: u64) -> Self {
        Self {
            kind,
            size,
            #[cfg(feature = "object-store")]
            e_tag: None,
            #[cfg(feature = "object-store")]
            modified: 0,
        }
    }
}

/// A path in a store. There need not be anything at it.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    store: Arc<dyn Store>,
    path: PathBuf,
}

impl Place {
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

    pub fn entry(&self) -> Result<Entry> {
        let status = self.named(self.store.status(&self.path))?;
        Ok(self.entry_at(self.path.clone(), status))
    }

    pub fn occupant(&self) -> Result<Option<Entry>> {
        let status = self.named(self.store.occupant(&self.path))?;
        Ok(status.map(|status| self.entry_at(self.path.clone(), status)))
    }

    pub fn is_folder(&self) -> Result<bool> {
        self.named(self.store.is_folder(&self.path))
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

    pub fn stage(&self, like: Option<&Place>, overwrite: bool) -> Result<Box<dyn Staged>> {
        self.named(
            self.store
                .stage(&self.path, self.in_same_store(like), overwrite),
        )
    }

    /// Writes to what [`Self::stage`] began. An error names this place, and so cannot be taken for an input's.
    pub fn write(&self, staged: &mut dyn Staged, bytes: &[u8]) -> io::Result<usize> {
        staged
            .write(bytes)
            .map_err(|error| io::Error::new(error.kind(), Error::from(error).in_file(&self.path)))
    }

    /// Ends the writing of what [`Self::stage`] began, and gives the file to check.
    pub fn finish(&self, staged: &mut dyn Staged) -> Result<Entry> {
        let (path, status) = self.named(staged.finish())?;
        Ok(self.entry_at(path, status))
    }

    pub fn commit(&self, staged: &mut dyn Staged) -> Result<()> {
        self.named(staged.commit())
    }

    /// A new hidden name in this folder, whose file [`Self::remove_temporary_files`] removes.
    pub fn temporary_file(&self) -> Self {
        self.with_path(temporary_name_in(&self.path))
    }

    pub fn write_empty(&self) -> Result<()> {
        let mut staged = self.stage(None, true)?;
        self.finish(staged.as_mut())?;
        self.commit(staged.as_mut())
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

    /// Whether [`Self::create_new`] can be relied on in this folder. Some stores ignore the condition.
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

    pub fn create_folder(&self, like: &Place) -> Result<()> {
        self.named(
            self.store
                .create_folder(&self.path, self.in_same_store(Some(like))),
        )
    }

    pub fn remove(&self) -> Result<()> {
        self.named(self.store.remove(&self.path))
    }

    pub fn remove_empty_folder(&self) {
        self.store.remove_empty_folder(&self.path);
    }

    /// Keeps other runs from writing here. In a folder, it also clears away what a killed run has left.
    pub fn claim(&self, is_folder: bool) -> Result<Arc<dyn Claim>> {
        let claim = self.named(self.store.claim(&self.path, is_folder))?;
        if is_folder {
            self.remove_temporary_files()?;
        }
        Ok(claim.into())
    }

    /// Only the holder of the claim on this folder may call it.
    pub fn remove_temporary_files(&self) -> Result<()> {
        self.named(self.store.remove_temporary_files(&self.path))
    }

    pub fn concurrent_requests(&self) -> Option<usize> {
        self.store.concurrent_requests()
    }

    /// The path as another process can use it, whatever its working folder.
    pub fn portable_path(&self) -> Result<PathBuf> {
        if self.concurrent_requests().is_some() {
            return Ok(self.path.clone());
        }
        self.named(std::path::absolute(&self.path).map_err(Error::from))
    }

    /// Permissions mean nothing in another store, which has other users.
    fn in_same_store<'a>(&self, other: Option<&'a Place>) -> Option<&'a Path> {
        other
            .filter(|other| Arc::ptr_eq(&self.store, &other.store))
            .map(Place::path)
    }

    /// The file at `path` in this store, as someone has found it.
    pub fn entry_at(&self, path: PathBuf, status: Status) -> Entry {
        Entry {
            place: self.with_path(path),
            status,
            opened: None,
        }
    }

    fn named<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.in_file(&self.path))
    }
}

/// A file or a folder, as it was found.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub place: Place,
    status: Status,
    /// Set if the end of the file has been asked for already.
    opened: Option<Arc<dyn Source>>,
}

impl Entry {
    pub fn path(&self) -> &Path {
        &self.place.path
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
            None => self.place.store.open(self.path(), &self.status)?,
        };
        Ok(Input(source))
    }

    /// Sends the first request that reading the file takes, and does not wait for the answer.
    pub fn start_opening(&mut self) {
        if self.opened.is_none() && self.place.concurrent_requests().is_some() {
            // Opening it again reports the error.
            self.opened = self.place.store.open(self.path(), &self.status).ok();
        }
    }

    /// This entry with the bytes that `input` has at hand from `start` on, and their number. It will not fetch them again.
    pub fn remembering(&self, input: &Input, start: u64) -> (Self, usize) {
        let (opened, bytes) = input.0.remembering(start).unzip();
        let entry = Self {
            opened,
            ..self.clone()
        };
        (entry, bytes.unwrap_or(0))
    }

    pub fn fingerprint(&self) -> Result<String> {
        self.place.store.fingerprint(self.path(), &self.status)
    }
}
