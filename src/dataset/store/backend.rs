//! What each kind of store has to provide.

use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::attributes::FileAttributes;
use super::input::Source;
use super::publication::{Precondition, PutResult, Version};
use super::status::Status;
use crate::error::{Error, ErrorKind, Result};

/// Most file systems allow no more bytes in a name, and neither do HDFS and MinIO.
pub(super) const LONGEST_NAME: usize = 255;

/// A disk, a bucket or a cluster. Each path is whole, as the user would write it.
pub(super) trait Store: Debug + Send + Sync {
    /// What is at `path`, with links followed. It is an error if there is nothing.
    fn status(&self, path: &Path) -> Result<Status>;

    /// What a new file at `path` would replace. A link counts as special.
    fn head(&self, path: &Path) -> Result<Option<Status>>;

    fn is_directory(&self, path: &Path) -> Result<bool>;

    /// Everything below `root`, in the order of the paths. A directory that `enters` refuses is listed without its contents.
    fn walk(&self, root: &Path, enters: &Enters) -> Result<Vec<(PathBuf, Status)>>;

    /// The one spelling of `path`, whose last parts need not exist yet.
    fn real_path(&self, path: &Path) -> Result<PathBuf>;

    fn open(&self, path: &Path, status: &Status) -> Result<Arc<dyn Source>>;

    /// A text that changes whenever the file does. Converted files carry it, so it is a format.
    fn fingerprint(&self, path: &Path, status: &Status) -> Result<String>;

    /// The version that [`Self::open`] would read.
    fn version(&self, path: &Path, status: &Status) -> Result<Version>;

    /// The version that is at `path` at this moment, if any.
    fn current_version(&self, path: &Path) -> Result<Option<Version>>;

    fn attributes_of(&self, path: &Path) -> Result<FileAttributes>;

    /// The file's attachments as far as they are about encryption, if someone has chosen a key for it.
    fn own_key(&self, path: &Path) -> Result<Option<FileAttributes>>;

    /// Starts the file `target`. Without a `model`, it gets the defaults of its place.
    fn stage(&self, target: &Path, model: Option<AttributeSource>)
    -> Result<Box<dyn PendingWrite>>;

    /// Writes a small file in one step that fails if the name is taken. It returns whether the name was free.
    fn create_new(&self, path: &Path, contents: &[u8]) -> Result<bool>;

    /// Whether a directory is more than the start of some names.
    fn has_directories(&self) -> bool;

    /// Makes `directory` as a mirror of `like`, if the store has directories. One that exists stays as it is.
    fn create_directory(&self, directory: &Path, like: Option<&Path>) -> Result<()>;

    /// Removes a file for good. It is no error if there is none.
    fn remove(&self, path: &Path) -> Result<()>;

    /// Removes a directory if the store has directories and this one is empty. It may as well stay, so nothing is an error.
    fn remove_empty_directory(&self, directory: &Path);

    /// Clears away what killed runs have left below `directory`.
    fn remove_temporary_files(&self, directory: &Path) -> Result<()>;

    /// Keeps other runs from writing to a file or a directory.
    fn lock(&self, path: &Path, is_directory: bool) -> Result<Box<dyn Lock>>;

    /// As [`Location::lock_shared`](super::Location::lock_shared).
    fn lock_shared(&self, directory: &Path) -> Result<Box<dyn Lock>>;

    /// How many requests may wait for their answers at once. `None` if reading takes no requests.
    fn concurrent_requests(&self) -> Option<usize>;
}

/// What a new file is to the one that it is made from. It decides what the new one takes over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It gets the defaults of its own place, but is never more open than its model on the same file system.
    Mirror,
    /// It takes the place of its model, and keeps all that is attached to that.
    Successor,
    /// As a successor, and it keeps the time of modification too. It needs a directory that is as closed as its model's.
    Backup,
    /// A backup on its way back.
    Restored,
}

/// The file that a new one is made from.
pub(super) struct AttributeSource {
    pub store: Arc<dyn Store>,
    pub path: PathBuf,
    pub role: Role,
    /// Permissions mean nothing in another store, which has other users.
    pub is_in_same_store: bool,
    /// Whether the new file may be published without an attachment that its role should keep.
    pub allows_loss: bool,
}

impl AttributeSource {
    /// The encryption that a mirror has to keep.
    pub fn key_to_keep(&self) -> Result<Option<FileAttributes>> {
        if self.allows_loss {
            return Ok(None);
        }
        self.store
            .own_key(&self.path)
            .map_err(|error| error.in_file(&self.path))
    }

    /// Fails if the new file would lack the `lost` attachments, and may not.
    pub fn check_loss(&self, lost: &[String]) -> Result<()> {
        if self.allows_loss || lost.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the new file would lack what could not be read or carried over: {}",
            lost.join(", ")
        );
        Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("run as a user who may set that, or set `allow_lost_attributes`"))
    }

    /// Ask just before the new file is published, so that a change during the work counts.
    pub fn attributes_of(&self) -> Result<FileAttributes> {
        self.store
            .attributes_of(&self.path)
            .map_err(|error| error.in_file(&self.path))
    }
}

/// [`Store::create_new`] for a store whose renames can refuse to replace a file.
pub(super) fn create_by_rename(store: &dyn Store, path: &Path, contents: &[u8]) -> Result<bool> {
    let mut staged = store.stage(path, None)?;
    staged.write_all(contents)?;
    staged.finish()?;
    let publication = staged.publish(&Precondition::Create)?;
    Ok(matches!(publication, PutResult::Done { .. }))
}

/// Tells whether a walk goes into the directory at this path.
pub(crate) type Enters<'a> = dyn Fn(&Path) -> bool + Sync + 'a;

/// A new file that no reader sees before it is published.
///
/// Until then it has a made-up name or none, and that is all that dropping it removes.
pub(super) trait PendingWrite: Write + Send {
    /// Ends the writing, and gives the bytes, so that they can be checked.
    fn finish(&mut self) -> Result<Arc<dyn Source>>;

    /// Gives the finished file its final name, if `condition` holds for that.
    fn publish(self: Box<Self>, condition: &Precondition) -> Result<PutResult>;
}

/// The sole right to write to a place, for as long as this lives.
pub(crate) trait Lock: Send + Sync {
    /// Fails if another run may have taken over.
    fn check(&self) -> Result<()>;

    /// `false` on a file system without locks.
    fn keeps_others_out(&self) -> bool {
        true
    }
}

/// Stands where there is nothing to hold.
pub(super) struct NoLock;

impl Lock for NoLock {
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

pub(super) fn locked_by_another() -> Error {
    Error::new(ErrorKind::Io, "another conversion is writing here")
        .with_advice("wait for it to end")
}
