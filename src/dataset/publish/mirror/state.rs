//! The mirror of one root while it is written, and its `_SUCCESS` files.
//!
//! Each such marker goes before anything below it changes, and comes back when all of that is done.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::dataset::publish::route::Route;
use crate::dataset::run::{ConvertOptions, LockGuard};
use crate::dataset::store::{Entry, Location, Lock, Version, create_unless_there};
use crate::dataset::table::names::SUCCESS;
use crate::dataset::table::{DataFile, TableRoot};
use crate::error::Result;

pub(crate) struct Mirror<'a> {
    pub root: &'a TableRoot,
    pub route: Route,
    pub(super) options: &'a ConvertOptions,
    pub lock: Option<Arc<LockGuard>>,
    /// The files to convert.
    pub files: Vec<DataFile>,
    /// The versions of the inputs from before any was read.
    pub(super) versions: HashMap<PathBuf, Version>,
    /// The directories that have a marker. All paths here are below the root.
    pub(super) marked: HashSet<PathBuf>,
    /// The root counts as a table too, and each table waits for those below it.
    pub(super) unfinished: BTreeMap<PathBuf, UnfinishedTable>,
    /// Whether everything is done but the root's own marker. That waits for the table's other roots too.
    pub is_whole: bool,
}

#[derive(Default)]
pub(super) struct UnfinishedTable {
    pub files_left: usize,
    /// Set if a file has failed in the table or below it, or if such a table is incomplete.
    pub is_spoiled: bool,
    pub sidecar_files: Vec<Entry>,
    pub empty_directories: Vec<PathBuf>,
    /// The directories of the input that have a marker.
    pub marked_directories: Vec<PathBuf>,
    /// The data files that the patterns leave out.
    pub unselected: Vec<DataFile>,
}

/// The directory of the file at `relative`, if that file is a marker.
pub(super) fn marked_directory(relative: &Path) -> Option<&Path> {
    relative.parent().filter(|_| relative.ends_with(SUCCESS))
}

pub(crate) fn remove_markers(output: &Location, directories: &[PathBuf]) -> Result<()> {
    directories
        .iter()
        .try_for_each(|directory| output.join(directory.join(SUCCESS)).remove())
}

impl Mirror<'_> {
    /// The marked directories that are `path` or hold it, the outermost first.
    pub fn marked_above(&self, path: &Path) -> Vec<PathBuf> {
        let mut directories: Vec<PathBuf> = path
            .ancestors()
            .filter_map(|directory| self.marked.get(directory).cloned())
            .collect();
        directories.reverse();
        directories
    }

    pub(super) fn remove_markers_above(&mut self, path: &Path) -> Result<()> {
        let directories = self.marked_above(path);
        remove_markers(&self.route.output, &directories)?;
        for directory in directories {
            self.marked.remove(&directory);
        }
        Ok(())
    }

    pub fn write_marker(&self, directory: &Path) -> Result<()> {
        self.check_lock()?;
        self.route.create_directories(directory)?;
        create_unless_there(&self.route.output.join(directory.join(SUCCESS)), b"")
    }

    pub(super) fn check_lock(&self) -> Result<()> {
        self.lock.as_deref().map_or(Ok(()), Lock::check)
    }
}
