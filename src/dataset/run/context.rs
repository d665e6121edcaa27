//! What the work on one file can reach, in this process or on a worker.

use std::path::Path;

use super::options::ConvertOptions;
use crate::dataset::file::ReadSettings;
use crate::dataset::store::{Location, Lock, StorageOptions};
use crate::dataset::table::DataFile;
use crate::error::Result;

pub(crate) struct Context<'a> {
    pub reading: &'a ReadSettings,
    pub options: &'a ConvertOptions,
    pub storage: &'a StorageOptions,
    /// What the relative paths in a task start from. It is empty in the process that made the task.
    pub working_directory: &'a Path,
    /// How many threads the file may use.
    pub threads: usize,
    /// The lock under which the file is written.
    pub lock: Option<&'a dyn Lock>,
    /// Counts bytes of the file as done.
    pub advance: &'a (dyn Fn(u64) + Sync),
}

impl Context<'_> {
    pub fn locate(&self, path: &Path) -> Result<Location> {
        let location = self.storage.locate(path)?;
        if location.is_remote() {
            return Ok(location);
        }
        Ok(location.with_path(self.working_directory.join(location.path())))
    }

    /// Runs `work` under the options of `file`: those in its table's line, and of several zones the one that it fits.
    pub fn with_options_of<T>(
        &self,
        file: &DataFile,
        work: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        let mut reading = file.read_settings(self.reading, self.threads)?;
        // A coarser unit is for looking at rows. What is stored keeps its digits.
        reading.rebase.int96_unit = None;
        let mut options = self.options.clone();
        if let Some(naming) = &file.naming {
            options.write.timestamp_type = naming
                .settings
                .timestamp_type()?
                .or(options.write.timestamp_type);
            options.check_fits(&reading)?;
        }
        work(&Context {
            reading: &reading,
            options: &options,
            ..*self
        })
    }

    pub fn is_on_worker(&self) -> bool {
        !self.working_directory.as_os_str().is_empty()
    }

    /// Fails if another run may have taken over. Call it just before each change.
    pub fn check_lock(&self) -> Result<()> {
        self.lock.map_or(Ok(()), Lock::check)
    }
}
