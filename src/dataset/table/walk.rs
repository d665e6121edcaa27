//! Sorts what lies under a directory by name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::directory::databricks;
use super::logs::{ICEBERG_LOG, LogKind};
use super::names::{below, is_data, is_part_of_table, name_of};
use super::scope::Standing;
use super::selection::Selection;
use crate::dataset::store::{Entry, Kind, Location};
use crate::error::Result;

/// Each list is in the order of the paths.
#[derive(Default)]
pub(crate) struct Contents {
    /// Every file whose name says that it is data, live or not.
    pub files: Vec<Entry>,
    pub empty_files: Vec<PathBuf>,
    /// The files whose names start with `_` or `.`.
    pub hidden_files: Vec<Entry>,
    pub commit_markers: Vec<Entry>,
    /// The directories below the root that may hold data.
    pub directories: Vec<PathBuf>,
    /// Those that may not, and were not entered.
    pub hidden_directories: Vec<PathBuf>,
    /// The directories and files that a catalog does not count as parts of the table.
    pub unlisted: Vec<PathBuf>,
    /// The directories of the tables with a log, each with the log that counts.
    pub logs: BTreeMap<PathBuf, LogKind>,
}

impl Contents {
    /// What lies in `start`, which is `root` or a directory below it. Only whole tables that are excluded are not listed.
    pub fn under(root: &Path, start: &Location, selection: &Selection) -> Result<Self> {
        let scope = &selection.scope;
        if scope.lists_partitions() && !start.is_directory()? {
            return Ok(Self::default());
        }
        let enters = |directory: &Path| {
            if scope.standing_of(below(root, directory)) != Standing::Within {
                return false;
            }
            // Whatever the patterns say, the parts of a table have to be known.
            let name = name_of(directory);
            let is_in_a_table = is_part_of_table(&name) || name == ICEBERG_LOG;
            is_data(&name, true) && (is_in_a_table || !selection.excludes(below(root, directory)))
        };
        let mut contents = Self::default();
        for entry in start.walk(&enters)? {
            match scope.standing_of(below(root, entry.path())) {
                Standing::Within => {}
                Standing::Apart => continue,
                Standing::Unlisted => {
                    contents.unlisted.push(entry.path().to_owned());
                    continue;
                }
            }
            if let Some((table, kind)) = LogKind::shown_by(&entry)
                && table.starts_with(start.path())
            {
                let counting = contents.logs.entry(table.to_owned()).or_insert(kind);
                *counting = kind.min(*counting);
            }
            contents.add(entry);
        }
        Ok(contents)
    }

    fn add(&mut self, entry: Entry) {
        let path = entry.path().to_owned();
        let name = name_of(&path).into_owned();
        if is_directory(&entry, &name) {
            if is_data(&name, true) {
                self.directories.push(path);
            } else {
                self.hidden_directories.push(path);
            }
        } else if databricks::is_marker(&name) {
            self.commit_markers.push(entry);
        } else if !is_data(&name, false) {
            self.hidden_files.push(entry);
        } else if entry.kind() != Kind::Special && entry.size() == 0 {
            self.empty_files.push(path);
        } else {
            self.files.push(entry);
        }
    }

    /// Takes out all that lies in `table`, and returns the data files among that.
    pub(super) fn take_table(&mut self, table: &Path) -> Vec<Entry> {
        for paths in [
            &mut self.empty_files,
            &mut self.directories,
            &mut self.hidden_directories,
        ] {
            take_below(paths, table, PathBuf::as_path);
        }
        take_below(&mut self.hidden_files, table, Entry::path);
        take_below(&mut self.commit_markers, table, Entry::path);
        take_below(&mut self.files, table, Entry::path)
    }
}

fn take_below<T>(sorted: &mut Vec<T>, directory: &Path, path_of: impl Fn(&T) -> &Path) -> Vec<T> {
    let start = sorted.partition_point(|item| path_of(item) < directory);
    let count = sorted[start..].partition_point(|item| path_of(item).starts_with(directory));
    sorted.drain(start..start + count).collect()
}

/// An object store keeps an empty directory as an empty object, which only its name tells from an empty file.
fn is_directory(entry: &Entry, name: &str) -> bool {
    let is_named_as_one =
        || is_part_of_table(name) || !(name.contains('.') || name.starts_with('_'));
    entry.kind() == Kind::Directory || (entry.kind() == Kind::EmptyObject && is_named_as_one())
}
