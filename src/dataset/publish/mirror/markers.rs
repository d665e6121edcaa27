//! The `_SUCCESS` files of a mirror. Each goes before anything below it changes, and comes back when all of that is done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::dataset::store::{Location, create_unless_there};
use crate::dataset::table::DataFile;
use crate::error::Result;

use crate::dataset::table::names::SUCCESS;

/// The directory of the file at `relative`, if that is a marker.
pub(crate) fn marked_directory(relative: &Path) -> Option<&Path> {
    relative.parent().filter(|_| relative.ends_with(SUCCESS))
}

/// All paths are below the root of the mirror.
pub(crate) struct Markers {
    root: Location,
    marked_directories: Mutex<HashSet<PathBuf>>,
}

impl Markers {
    /// `marked_directories` are those that have a marker now.
    pub fn new(root: &Location, marked_directories: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            root: root.clone(),
            marked_directories: Mutex::new(marked_directories.into_iter().collect()),
        }
    }

    /// The directories whose marker has to go before one of `files` is written.
    pub fn marked_above(&self, files: &[DataFile]) -> HashSet<PathBuf> {
        let marked = self.marked();
        let directories = files.iter().flat_map(|file| file.relative.ancestors());
        directories
            .filter_map(|directory| marked.get(directory).cloned())
            .collect()
    }

    /// Removes the marker of each directory that is `path` or holds it, the outermost first.
    pub fn take_back_above(&self, path: &Path) -> Result<()> {
        // The lock is held throughout, so that no other thread changes a file under a marker that is still there.
        let mut marked = self.marked();
        let innermost_first: Vec<&Path> = path.ancestors().collect();
        for directory in innermost_first.into_iter().rev() {
            if marked.contains(directory) {
                self.root.join(directory.join(SUCCESS)).remove()?;
                marked.remove(directory);
            }
        }
        Ok(())
    }

    pub fn write(&self, directory: &Path) -> Result<()> {
        let marker = self.root.join(directory.join(SUCCESS));
        create_unless_there(&marker, b"")?;
        self.marked().insert(directory.to_owned());
        Ok(())
    }

    fn marked(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.marked_directories
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
