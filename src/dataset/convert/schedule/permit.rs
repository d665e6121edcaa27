//! Lets workers see whether their plan still holds its lock.
//!
//! A worker that was given up for dead may wake up after a later run has begun. So the plan keeps a hidden file beside
//! the output while it waits for tasks, and a worker writes only while that is there. It is named as a temporary file,
//! so the next run removes the one of a plan that was killed.

use crate::dataset::store::{Location, Lock, create_unless_there};
use crate::error::{Error, ErrorKind, Result};

/// The plan's side. Dropping it stops the workers.
pub(crate) struct Permit(pub Location);

/// A worker's side.
pub(crate) struct PermitHolder(pub Location);

impl Permit {
    pub fn issue(directory: &Location) -> Result<Self> {
        let permit = Self(directory.temporary_file());
        create_unless_there(&permit.0, b"")?;
        Ok(permit)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        // The next run removes it otherwise.
        _ = self.0.remove();
    }
}

impl Lock for PermitHolder {
    fn check(&self) -> Result<()> {
        if self.0.head()?.is_some() {
            return Ok(());
        }
        let error = Error::new(
            ErrorKind::Cancelled,
            "the plan of this task has ended, or sees other files than this worker",
        );
        Err(error.with_advice("give paths that lead to the same files on all machines"))
    }
}
