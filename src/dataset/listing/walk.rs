//! Sorts what lies under a folder by name.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::selection::Selection;
use super::{Refusal, databricks, hive_acid, logs};
use crate::dataset::{DataFile, partition};
use crate::error::Result;
use crate::store::{Entry, Kind, Place};

#[derive(Default)]
pub(in crate::dataset) struct Entries {
    /// Every file whose name says that it is data, live or not.
    pub files: Vec<DataFile>,
    pub empty_files: Vec<PathBuf>,
    /// The files whose names start with `_` or `.`.
    pub hidden_files: Vec<DataFile>,
    pub commit_markers: Vec<Entry>,
    /// The folders below the root that may hold data.
    pub folders: Vec<PathBuf>,
    /// The tables that have a log.
    pub refusals: Vec<Refusal>,
}

impl Entries {
    /// What lies in `start`, which is `root` or a folder below it. Only whole tables that are excluded are not listed.
    pub fn under(root: &Path, start: &Place, selection: &Selection) -> Result<Self> {
        let enters = |folder: &Path| {
            // Whatever the patterns say, the parts of a table have to be known.
            let name = name_of(folder).to_string_lossy();
            let is_in_a_table = is_part_of_table(&name) || name == logs::ICEBERG_LOG;
            is_data(name_of(folder), true)
                && (is_in_a_table || !selection.excludes(below(root, folder)))
        };
        let mut entries = Self::default();
        for entry in start.walk(&enters)? {
            if let Some(refusal) = logs::refusal_for(&entry, start.path())
                && entries
                    .refusals
                    .last()
                    .is_none_or(|last| last.table != refusal.table)
            {
                entries.refusals.push(refusal);
            }
            entries.add(root, entry);
        }
        Ok(entries)
    }

    fn add(&mut self, root: &Path, entry: Entry) {
        let path = entry.path();
        let relative = below(root, path).to_owned();
        if is_folder(&entry) {
            if is_data(name_of(path), true) {
                self.folders.push(path.to_owned());
            }
        } else if databricks::is_marker(name_of(path)) {
            self.commit_markers.push(entry);
        } else if !is_data(name_of(path), false) {
            self.hidden_files.push(DataFile::new(entry, relative));
        } else if entry.kind() != Kind::Special && entry.size() == 0 {
            self.empty_files.push(path.to_owned());
        } else {
            self.files.push(DataFile::new(entry, relative));
        }
    }
}

pub(in crate::dataset) fn below<'a>(root: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(root).unwrap_or(path)
}

/// Whether a folder of this name belongs to the table in the folder above it.
pub(in crate::dataset) fn is_part_of_table(name: &str) -> bool {
    partition::is_partition(name)
        || hive_acid::is_transaction_folder(name.strip_prefix("delete_").unwrap_or(name))
        || name.starts_with("HIVE_UNION_SUBDIR_")
}

/// The table that `folder` belongs to, without leaving `root`.
pub(in crate::dataset) fn table_of<'a>(root: &Path, mut folder: &'a Path) -> &'a Path {
    while folder != root
        && is_part_of_table(&name_of(folder).to_string_lossy())
        && let Some(parent) = folder.parent()
    {
        folder = parent;
    }
    folder
}

/// An object store keeps an empty folder as an empty object, which only its name tells from an empty file.
fn is_folder(entry: &Entry) -> bool {
    let name = name_of(entry.path()).to_string_lossy();
    let is_named_as_one =
        || is_part_of_table(&name) || !(name.contains('.') || name.starts_with('_'));
    entry.kind() == Kind::Folder || (entry.kind() == Kind::EmptyObject && is_named_as_one())
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}

/// Whether Spark would look at a file or a folder of this name.
pub(in crate::dataset) fn is_data(name: &OsStr, is_folder: bool) -> bool {
    let name = name.as_encoded_bytes();
    let is_partition = is_folder && name.contains(&b'=');
    let is_hidden = name.starts_with(b".") || (name.starts_with(b"_") && !is_partition);
    // Hadoop names a file so while it copies it, and marks a folder so on an object store.
    let is_hadoops = name.ends_with(b"._COPYING_") || name.ends_with(b"_$folder$");
    !is_hidden && !is_hadoops
}
