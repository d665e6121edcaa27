//! The `_SUCCESS` files of a mirror. Each goes before anything below it changes, and comes back when all of that is done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::dataset::store::{Location, create_unless_there};
use crate::dataset::table::DataFile;
use crate::error::Result;

use crate::dataset::table::names::SUCCESS;

/// The folder of the file at `relative`, if that is a marker.
pub(crate) fn marked_folder(relative: &Path) -> Option<&Path> {
    relative.parent().filter(|_| relative.ends_with(SUCCESS))
}

/// All paths are below the root of the mirror.
pub(crate) struct Markers {
    root: Location,
    marked_folders: Mutex<HashSet<PathBuf>>,
}

impl Markers {
    /// `marked_folders` are those that have a marker now.
    pub fn new(root: &Location, marked_folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            root: root.clone(),
            marked_folders: Mutex::new(marked_folders.into_iter().collect()),
        }
    }

    /// The folders whose marker has to go before one of `files` is written.
    pub fn marked_above(&self, files: &[DataFile]) -> HashSet<PathBuf> {
        let marked = self.marked();
        let folders = files.iter().flat_map(|file| file.relative.ancestors());
        folders
            .filter_map(|folder| marked.get(folder).cloned())
            .collect()
    }

    /// Removes the marker of each folder that is `path` or holds it, the outermost first.
    pub fn take_back_above(&self, path: &Path) -> Result<()> {
        // The lock is held throughout, so that no other thread changes a file under a marker that is still there.
        let mut marked = self.marked();
        let innermost_first: Vec<&Path> = path.ancestors().collect();
        for folder in innermost_first.into_iter().rev() {
            if marked.contains(folder) {
                self.root.join(folder.join(SUCCESS)).remove()?;
                marked.remove(folder);
            }
        }
        Ok(())
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let marker = self.root.join(folder.join(SUCCESS));
        create_unless_there(&marker, b"")?;
        self.marked().insert(folder.to_owned());
        Ok(())
    }

    fn marked(&self) -> MutexGuard<'_, HashSet<PathBuf>> {
        self.marked_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
