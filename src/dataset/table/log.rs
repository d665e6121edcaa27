//! What the code above needs from a log that takes commits. Only the directory of its kind knows its format.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::columns::Columns;
use crate::dataset::file::Batches;
use crate::dataset::store::Location;
use crate::error::{Error, Result};

/// The log of a table, as of one version.
pub(crate) trait Log: Debug + Send + Sync {
    fn version(&self) -> u64;

    fn columns(&self) -> &Columns;

    fn live_files(&self) -> Result<Vec<LogEntry>>;

    /// Where the file with this path in the log is.
    fn location_of(&self, logged: &str) -> Result<Location>;

    /// The partition directories that a file would lie in, if its table had no log.
    fn partition_directories(&self, file: &LogEntry) -> std::path::PathBuf;

    /// The positions of the rows that are deleted.
    fn deleted_rows(&self, vector: &DeletionVector) -> Result<Vec<u64>>;

    /// Fails if the table does not let us replace files. With `changes_data`, readers get other rows afterwards.
    fn check_rewritable(&self, changes_data: bool) -> Result<()>;

    /// A name that no file has yet, for one that a repair writes.
    fn new_name(&self) -> String;

    /// The path in the log for a file of this `name` that takes the place of `old`.
    fn path_beside(&self, old: &LogEntry, name: &str) -> String;

    /// The statistics of a new file, as JSON. `scan` gives its rows in some of the stored columns.
    fn statistics(&self, scan: &dyn Fn(&[usize]) -> Result<Batches>) -> Result<String>;

    /// Swaps all these files in one commit, on top of whatever has been committed since this version.
    fn replace(&self, replacements: &[(LogEntry, NewFile)], changes_data: bool) -> Result<Commit>;

    /// Swaps the files that repairs have written for their originals, in one commit. It tells what became of each.
    fn undo_repairs(&self, undo: &Undo) -> Result<Vec<(Location, Undone)>>;
}

/// What is to be undone.
pub(crate) struct Undo<'a> {
    /// The logged paths of the live files that may be replaced.
    pub selected: HashSet<&'a str>,
    /// The repairs, by the version that each started from. `None` stands for all.
    pub read_versions: Option<Vec<u64>>,
    pub is_dry_run: bool,
}

/// Whether the original of a repaired file is back.
pub(crate) enum Undone {
    Now,
    Earlier,
    /// With the reason.
    Not(&'static str),
}

/// A file that is written, but not yet in the log.
#[derive(Serialize, Deserialize)]
pub(crate) struct NewFile {
    /// As in a [`LogEntry`].
    pub path: String,
    pub size: u64,
    /// As [`Log::statistics`] gives them.
    pub statistics: Option<String>,
    /// Only an original that comes back can have one.
    pub deletion_vector: Option<DeletionVector>,
}

/// How a commit has ended, if that is certain.
pub(crate) enum Commit {
    Done,
    /// The table is unchanged, for this reason.
    Refused(Error),
}

/// What the log says about one live file. The fields are those of Delta's protocol.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LogEntry {
    /// A URL, or a path below the table. It is percent-encoded.
    pub path: String,
    pub size: i64,
    /// By the physical name of each column.
    pub partition_values: BTreeMap<String, Option<String>>,
    pub deletion_vector: Option<DeletionVector>,
    /// As JSON.
    #[serde(rename = "stats", skip_serializing, default)]
    pub statistics: Option<String>,
    /// These two tell other writers which files are clustered already.
    pub tags: Option<BTreeMap<String, Option<String>>>,
    pub clustering_provider: Option<String>,
}

/// Where the positions of a file's deleted rows are kept. The fields are those of the protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<i32>,
    pub size_in_bytes: i32,
    pub cardinality: i64,
}
