//! What lies under one path, as plain data.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::data_file::{DataFile, Table};
use super::names::below;
use super::selection::Selection;
use crate::dataset::store::Entry;
use crate::dataset::warning::Warning;
use crate::error::Error;

/// Nothing in it is in a table that is refused.
#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    /// The live files that the patterns select, in the order of their paths.
    pub files: Vec<DataFile>,
    /// The other live files of the directories that were entered.
    pub unselected: Vec<DataFile>,
    /// The tables with a log, even if they have no file.
    pub logged_tables: Vec<Arc<Table>>,
    /// The selected files that were superseded, or never committed.
    pub dead_files: Vec<PathBuf>,
    pub empty_files: Vec<PathBuf>,
    /// These three are only of tables without a log.
    pub directories: Vec<PathBuf>,
    pub hidden_files: Vec<Entry>,
    pub hidden_directories: Vec<PathBuf>,
    /// What a catalog does not count as a part of the table.
    pub unlisted: Vec<PathBuf>,
    pub refusals: Vec<Refusal>,
    /// The directories among the tables whose names start with `_`, and that hold Parquet or Avro.
    pub hidden_tables: Vec<Refusal>,
    pub warnings: Vec<Warning>,
}

/// A table that is left out, and why.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub table: PathBuf,
    pub error: Error,
    /// The position of the table in its list, if it is from one.
    pub in_list: Option<usize>,
}

impl Refusal {
    pub fn new(table: &Path, error: Error) -> Self {
        Self {
            table: table.to_owned(),
            error,
            in_list: None,
        }
    }
}

impl Listing {
    pub(super) fn add(&mut self, file: DataFile, selection: &Selection) {
        if selection.selects(&file.relative) {
            self.files.push(file);
        } else {
            self.unselected.push(file);
        }
    }

    pub(super) fn refuse_if_wanted(
        &mut self,
        refusal: Refusal,
        root: &Path,
        files: &[Entry],
        selection: &Selection,
    ) {
        if is_wanted(&refusal.table, root, files, selection) {
            self.refusals.push(refusal);
        }
    }
}

/// Whether the patterns select a table, or one of the `files` in it.
pub(super) fn is_wanted(table: &Path, root: &Path, files: &[Entry], selection: &Selection) -> bool {
    let mut paths = files.iter().map(Entry::path).chain([table]);
    paths.any(|path| selection.selects(below(root, path)))
}
