//! Finds the files that hold the rows of a table.

mod databricks;
mod delta;
mod hive_acid;
mod logs;
pub(super) mod selection;
mod walk;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::delta::DeltaTable;
use super::{DataFile, OpenOptions, Warning, WarningKind, partition};
use crate::error::{Error, Result};
use crate::store::{Entry, Kind, Place};
pub(super) use logs::{refuse_enclosing_table, refuse_file_of_a_log};
use selection::Selection;
pub(super) use walk::{Entries, below, is_data, is_part_of_table, table_of};

/// What lies under one path. Nothing in it is in a table that is refused.
#[derive(Default)]
pub(super) struct Listing {
    /// The data files that the patterns select, in the order of their paths.
    pub files: Vec<DataFile>,
    /// The other data files of the folders that were entered.
    pub unselected: Vec<DataFile>,
    pub hidden_files: Vec<DataFile>,
    /// The selected files that are dead or empty.
    pub skipped: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<Warning>,
    /// The Delta tables whose live files are among those above.
    pub delta_tables: Vec<Arc<DeltaTable>>,
    /// The files that lie in a table with a log, by their path.
    pub under_logs: HashMap<PathBuf, Entry>,
}

/// A table of which we cannot tell the live files.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub table: PathBuf,
    pub error: Error,
    /// Whether its log is Delta's, which [`list`] goes on to read.
    is_delta: bool,
}

impl Refusal {
    pub fn new(table: PathBuf, error: Error) -> Self {
        Self {
            table,
            error,
            is_delta: false,
        }
    }
}

/// A `root` that is a file is taken whatever its name.
pub(super) fn list(root: &Entry, options: &OpenOptions) -> Result<Listing> {
    let mut listing = Listing::default();
    if root.kind() == Kind::Folder {
        refuse_enclosing_table(&root.place)?;
        listing = list_folder(root.path(), &root.place, &options.selection)?;
    } else {
        listing
            .files
            .push(DataFile::new(root.clone(), PathBuf::new()));
    }
    delta::add_live_files(&root.place, options, &mut listing)?;
    let ends_it =
        |refusal: &&Refusal| !options.skips_refused_tables || refusal.table == root.path();
    match listing.refusals.iter().find(ends_it) {
        Some(refusal) => Err(refusal.error.clone()),
        None => Ok(listing),
    }
}

/// What lies in `start`, which is `root` or a folder below it. No log is read, so Delta tables count as refused.
pub(super) fn list_folder(root: &Path, start: &Place, selection: &Selection) -> Result<Listing> {
    let mut entries = Entries::under(root, start, selection)?;
    let commits = read_commits(root, &mut entries)?;
    refuse_tables_with_deleted_rows(root, &mut entries);
    let transactions = hive_acid::Transactions::of(&entries.folders);
    let unused_patterns = warn_of_unused_patterns(root, &entries, selection);

    let refused_tables: HashSet<&Path> = entries
        .refusals
        .iter()
        .map(|refusal| refusal.table.as_path())
        .collect();
    let refused_table_of = |path: &Path| {
        path.ancestors()
            .find_map(|folder| refused_tables.get(folder).copied())
    };
    let is_selected = |path: &Path| selection.selects(below(root, path));
    let mut wanted_tables: HashSet<&Path> = refused_tables
        .iter()
        .copied()
        .filter(|table| is_selected(table))
        .collect();
    let mut listing = Listing::default();
    let mut dead = Vec::new();
    for file in entries.files {
        let is_dead = commits.is_dead(file.path()) || transactions.is_dead(file.path());
        match (
            refused_table_of(file.path()),
            is_selected(file.path()),
            is_dead,
        ) {
            (Some(table), is_selected, _) => {
                if is_selected {
                    wanted_tables.insert(table);
                }
                listing
                    .under_logs
                    .insert(file.path().to_owned(), file.entry);
            }
            (None, true, false) => listing.files.push(file),
            (None, true, true) => dead.push(file.path().to_owned()),
            (None, false, false) => listing.unselected.push(file),
            _ => {}
        }
    }

    let counts =
        |path: &Path| refused_table_of(path).is_none() && !transactions.is_in_dead_folder(path);
    listing.hidden_files = entries
        .hidden_files
        .into_iter()
        .filter(|file| counts(file.path()))
        .collect();
    listing.folders = entries
        .folders
        .into_iter()
        .filter(|folder| counts(folder))
        .collect();
    entries
        .empty_files
        .retain(|file| counts(file) && is_selected(file));
    for refusal in &entries.refusals {
        if wanted_tables.remove(refusal.table.as_path()) {
            listing.refusals.push(refusal.clone());
        }
    }

    listing.warnings = warnings(&entries.empty_files, &dead, &listing.files);
    listing.warnings.extend(unused_patterns);
    listing.skipped = [dead, entries.empty_files].concat();
    Ok(listing)
}

fn read_commits(root: &Path, entries: &mut Entries) -> Result<databricks::Commits> {
    let mut commits = databricks::Commits::default();
    for marker in &entries.commit_markers {
        match commits.add(marker) {
            Err(error) if !error.is_about_access() => {
                let table = table_of(root, marker.path().parent().unwrap_or(root));
                entries.refusals.push(Refusal::new(table.to_owned(), error));
            }
            outcome => outcome?,
        }
    }
    Ok(commits)
}

fn refuse_tables_with_deleted_rows(root: &Path, entries: &mut Entries) {
    for file in &entries.files {
        if let Err(error) = hive_acid::refuse_deleted_rows(file) {
            let table = table_of(root, error.file().unwrap_or(root)).to_owned();
            entries.refusals.push(Refusal::new(table, error));
        }
    }
}

/// A pattern with a slip in it would let a run take files that it was to leave alone.
fn warn_of_unused_patterns(root: &Path, entries: &Entries, selection: &Selection) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for pattern in selection.included.iter().chain(&selection.excluded) {
        let files = entries
            .files
            .iter()
            .chain(&entries.hidden_files)
            .map(DataFile::path);
        let mut paths = entries
            .folders
            .iter()
            .chain(&entries.empty_files)
            .map(PathBuf::as_path)
            .chain(files);
        if !paths.any(|path| pattern.covers(below(root, path))) {
            let message = format!(
                "nothing below it matches the pattern {:?}",
                pattern.text.replace('`', "'")
            );
            warnings.push(Warning::new(WarningKind::UnusedPattern, root, message));
        }
    }
    warnings
}

fn warnings(empty: &[PathBuf], dead: &[PathBuf], live: &[DataFile]) -> Vec<Warning> {
    let warnings = [
        Warning::for_files(
            WarningKind::EmptyFiles,
            empty,
            "this file is empty, and is skipped",
        ),
        Warning::for_files(
            WarningKind::DeadFiles,
            dead,
            "this file was superseded or never committed, and is skipped",
        ),
        Warning::for_files(
            WarningKind::PlainSubfolder,
            &plain_subfolders(live),
            "this subfolder is no partition, so Spark ignores it, but its files are read here with those beside it",
        ),
    ];
    warnings.into_iter().flatten().collect()
}

/// The folders with data that are no partitions, and that have data files beside them.
fn plain_subfolders(files: &[DataFile]) -> Vec<PathBuf> {
    let folders_with_files: HashSet<&Path> = files
        .iter()
        .filter_map(|file| file.path().parent())
        .collect();
    let mut found = BTreeSet::new();
    for file in files {
        for folder in file.folders_below_root() {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let is_plain =
                !partition::is_partition(&name) && !hive_acid::is_transaction_folder(&name);
            if is_plain
                && folder
                    .parent()
                    .is_some_and(|parent| folders_with_files.contains(parent))
            {
                found.insert(folder.to_owned());
            }
        }
    }
    found.into_iter().collect()
}
