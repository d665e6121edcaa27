//! Sorts what lies under a folder by name.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{databricks, hive_acid, logs};
use crate::dataset::{DataFile, partition};
use crate::error::Result;
use crate::store::{Entry, Kind, Place};

#[derive(Default)]
pub(in crate::dataset) struct Entries {
    /// Every file whose name says that it is data, live or not.
    pub files: Vec<DataFile>,
    pub empty_files: Vec<PathBuf>,
    pub commit_markers: Vec<Entry>,
    /// The folders below the root that may hold data.
    pub folders: Vec<PathBuf>,
}

impl Entries {
    pub fn under(root: &Place) -> Result<Self> {
        logs::refuse_enclosing_table(root)?;
        let mut entries = Self::default();
        for entry in root.walk(&|folder| is_data(name_of(folder), true))? {
            logs::refuse_log(&entry, root.path())?;
            entries.add(root.path(), entry);
        }
        Ok(entries)
    }

    fn add(&mut self, root: &Path, entry: Entry) {
        let path = entry.path();
        let is_folder = is_folder(&entry);
        if !is_folder && databricks::is_marker(name_of(path)) {
            self.commit_markers.push(entry);
            return;
        }
        if !is_data(name_of(path), is_folder) {
            return;
        }

        if is_folder {
            self.folders.push(path.to_owned());
        } else if entry.kind() != Kind::Special && entry.size() == 0 {
            self.empty_files.push(path.to_owned());
        } else {
            let relative = path.strip_prefix(root).unwrap_or(path).to_owned();
            self.files.push(DataFile { entry, relative });
        }
    }
}

/// An object store keeps an empty folder as an empty object, which only its name tells from an empty file.
fn is_folder(entry: &Entry) -> bool {
    let name = name_of(entry.path()).to_string_lossy();
    let is_named_as_one = partition::is_partition(&name) || hive_acid::is_transaction_folder(&name);
    entry.kind() == Kind::Folder || (entry.kind() == Kind::EmptyObject && is_named_as_one)
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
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
