//! The system's lock on a directory, which ends with the process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use crate::dataset::store::{Lock, locked_by_another};
use crate::error::{Error, ErrorKind, Result};

pub(super) enum FileLock {
    Held {
        _directory: File,
    },
    /// Of two runs into one file, only one can meet its condition.
    NotNeeded,
    /// The file system has no locks on directories.
    Unavailable,
}

impl FileLock {
    pub fn on_directory(directory: &Path) -> Result<Self> {
        // Other systems cannot open a directory as a file.
        if !cfg!(unix) {
            return Ok(Self::Unavailable);
        }
        let directory = File::open(directory).map_err(cannot_lock)?;
        match directory.try_lock() {
            Ok(()) => Ok(Self::Held {
                _directory: directory,
            }),
            Err(TryLockError::WouldBlock) => Err(locked_by_another()),
            Err(TryLockError::Error(error)) if means_no_locks(&error) => Ok(Self::Unavailable),
            Err(TryLockError::Error(error)) => Err(cannot_lock(error)),
        }
    }
}

impl Lock for FileLock {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn keeps_others_out(&self) -> bool {
        !matches!(self, Self::Unavailable)
    }
}

/// NFS answers ENOLCK without its lock service, and EBADF because a directory cannot be opened for writing.
#[cfg(unix)]
fn means_no_locks(error: &io::Error) -> bool {
    use rustix::io::Errno;

    let codes = [
        Errno::NOLCK,
        Errno::BADF,
        Errno::NOSYS,
        Errno::NOTSUP,
        Errno::OPNOTSUPP,
        Errno::INVAL,
    ];
    Errno::from_io_error(error).is_some_and(|code| codes.contains(&code))
}

#[cfg(not(unix))]
fn means_no_locks(_: &io::Error) -> bool {
    true
}

fn cannot_lock(error: io::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("the directory cannot be locked ({error})"),
    )
    .with_advice("check that it can be read, and try again")
    .with_source(error)
}
