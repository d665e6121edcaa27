//! The markers by which Databricks commits the files of one directory.
//!
//! A write with the id 42 creates `_started_42`, then data files with `tid-42-` in their names, and at last
//! `_committed_42`. That holds JSON with the names of the files that the write `added` and `removed`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::dataset::file::about_file;
use crate::dataset::store::Entry;
use crate::error::{Error, ErrorKind, Result};

const STARTED: &str = "_started_";
const COMMITTED: &str = "_committed_";

pub(crate) fn is_marker(name: &str) -> bool {
    name.starts_with(STARTED) || name.starts_with(COMMITTED)
}

/// What the markers say, by directory.
#[derive(Default)]
pub(crate) struct Commits(HashMap<PathBuf, DirectoryCommits>);

#[derive(Default)]
struct DirectoryCommits {
    /// The ids of the writes that have a marker of either kind.
    writes: HashSet<String>,
    added: HashSet<String>,
    removed: HashSet<String>,
}

impl Commits {
    /// Takes in what one `_started_` or `_committed_` file says.
    pub fn add(&mut self, marker: &Entry) -> Result<()> {
        let Some((directory, name)) = directory_and_name(marker.path()) else {
            return Ok(());
        };
        let commits = self.0.entry(directory.to_owned()).or_default();
        if let Some(id) = name.strip_prefix(STARTED) {
            commits.writes.insert(id.to_owned());
        } else if let Some(id) = name.strip_prefix(COMMITTED) {
            commits.writes.insert(id.to_owned());
            about_file(marker.path(), || commits.add_commit(marker))?;
        }
        Ok(())
    }

    /// Whether a later write removed `file`, or its own write never added it. A file without markers is live.
    pub fn is_dead(&self, file: &Path) -> bool {
        let Some((directory, name)) = directory_and_name(file) else {
            return false;
        };
        let Some(commits) = self.0.get(directory) else {
            return false;
        };
        let has_marked_write = write_id(name).is_some_and(|id| commits.writes.contains(id));
        commits.removed.contains(name) || (has_marked_write && !commits.added.contains(name))
    }
}

impl DirectoryCommits {
    fn add_commit(&mut self, marker: &Entry) -> Result<()> {
        let unreadable = || {
            Error::new(
                ErrorKind::InvalidFile,
                "this commit marker cannot be read, so it is unknown which files are live",
            )
            .with_advice("restore it, or name the live files")
        };
        let text = marker.read_whole()?;
        let commit: Value =
            serde_json::from_slice(&text).map_err(|error| unreadable().with_source(error))?;
        if commit.get("added").is_none() && commit.get("removed").is_none() {
            return Err(unreadable());
        }
        self.added
            .extend(names(&commit["added"]).ok_or_else(unreadable)?);
        self.removed
            .extend(names(&commit["removed"]).ok_or_else(unreadable)?);
        Ok(())
    }
}

/// `None` unless `list` is absent or a list of strings.
fn names(list: &Value) -> Option<Vec<String>> {
    if list.is_null() {
        return Some(Vec::new());
    }
    list.as_array()?
        .iter()
        .map(|name| name.as_str().map(str::to_owned))
        .collect()
}

fn directory_and_name(path: &Path) -> Option<(&Path, &str)> {
    Some((path.parent()?, path.file_name()?.to_str()?))
}

/// The 42 of `part-00000-tid-42-5f3a-1-c000.snappy.parquet`.
fn write_id(name: &str) -> Option<&str> {
    let (_, rest) = name.split_once("tid-")?;
    rest.split(['-', '.']).next()
}
