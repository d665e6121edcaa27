//! The system's lock on a directory, which ends with the process.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use crate::dataset::store::{Lock, locked_by_another};
use crate::error::{Error, ErrorKind, Result};

pub(super) enum FileLock {
    Held {
        directory: File,
        process: u32,
    },
    /// The file system has no locks on directories.
    Unavailable,
}

impl FileLock {
    pub fn on_directory(
        directory: &Path,
        try_lock: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Self> {
        // Other systems cannot open a directory as a file.
        if !cfg!(unix) {
            return Ok(Self::Unavailable);
        }
        let directory = File::open(directory).map_err(cannot_lock)?;
        match try_lock(&directory) {
            Ok(()) => Ok(Self::Held {
                directory,
                process: std::process::id(),
            }),
            Err(TryLockError::WouldBlock) => Err(locked_by_another()),
            Err(TryLockError::Error(error)) if means_no_locks(&error) => Ok(Self::Unavailable),
            Err(TryLockError::Error(error)) => Err(cannot_lock(error)),
        }
    }
}

/// A forked child has the open directory too, so closing it here would not release the lock. Nor may the child release it.
impl Drop for FileLock {
    fn drop(&mut self) {
        if let Self::Held { directory, process } = self
            && *process == std::process::id()
        {
            _ = directory.unlock();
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
        if error.kind() == io::ErrorKind::PermissionDenied {
            ErrorKind::Denied
        } else {
            ErrorKind::Io
        },
        format!("the directory cannot be locked ({error})"),
    )
    .with_advice("check that it can be read, and try again")
    .with_source(error)
}
