//! Walks a folder on the local disk, and sorts what it finds by name.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{databricks, logs};
use crate::dataset::DataFile;
use crate::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub(in crate::dataset) struct Entries {
    /// Every file whose name says that it is data, live or not.
    pub files: Vec<DataFile>,
    pub empty_files: Vec<PathBuf>,
    pub commit_markers: Vec<PathBuf>,
    /// The folders below the root that may hold data.
    pub folders: Vec<PathBuf>,
}

impl Entries {
    pub fn under(root: &Path) -> Result<Self> {
        logs::refuse_enclosing_table(root)?;
        let is_wanted = |entry: &DirEntry| {
            let is_folder = entry.file_type().is_dir();
            entry.depth() == 0
                || is_data(entry.file_name(), is_folder)
                || (!is_folder && databricks::is_marker(entry.file_name()))
        };

        let mut entries = Self::default();
        for entry in WalkDir::new(root)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted)
        {
            match entry {
                Ok(entry) => entries.add(root, entry)?,
                // A broken link fails before the filter sees it.
                Err(error) if is_about_hidden_name(&error) => {}
                Err(error) => return Err(listing_error(error, root)),
            }
        }
        Ok(entries)
    }

    fn add(&mut self, root: &Path, entry: DirEntry) -> Result<()> {
        if entry.file_type().is_dir() {
            logs::refuse_table(entry.path())?;
            if entry.depth() > 0 {
                self.folders.push(entry.into_path());
            }
        } else if databricks::is_marker(entry.file_name()) {
            self.commit_markers.push(entry.into_path());
        } else if entry.file_type().is_file()
            && entry
                .metadata()
                .map_err(|error| listing_error(error, root))?
                .len()
                == 0
        {
            self.empty_files.push(entry.into_path());
        } else {
            let relative = entry
                .path()
                .strip_prefix(root)
                .unwrap_or(entry.path())
                .to_owned();
            self.files.push(DataFile {
                path: entry.into_path(),
                relative,
            });
        }
        Ok(())
    }
}

fn listing_error(error: walkdir::Error, root: &Path) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
        .with_source(error)
        .in_file(root)
}

fn is_about_hidden_name(error: &walkdir::Error) -> bool {
    let name = error.path().and_then(Path::file_name);
    error.depth() > 0 && name.is_some_and(|name| !is_data(name, true))
}

/// Whether Spark would look at a file or a folder of this name.
fn is_data(name: &OsStr, is_folder: bool) -> bool {
    let name = name.as_encoded_bytes();
    let is_partition = is_folder && name.contains(&b'=');
    let is_hidden = name.starts_with(b".") || (name.starts_with(b"_") && !is_partition);
    // Hadoop names a file so while it copies it, and marks a folder so on an object store.
    let is_hadoops = name.ends_with(b"._COPYING_") || name.ends_with(b"_$folder$");
    !is_hidden && !is_hadoops
}
