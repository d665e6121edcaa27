//! Finds the files that hold the rows of a table.

mod databricks;
mod hive_acid;
mod logs;
mod walk;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::{DataFile, Warning, WarningKind, partition};
use crate::error::Result;
use crate::store::{Entry, Kind};
pub(super) use walk::Entries;

#[derive(Default)]
pub(super) struct Listing {
    /// In the order of their paths.
    pub files: Vec<DataFile>,
    pub warnings: Vec<Warning>,
}

/// The live data files under `root`. A `root` that is a file is taken whatever its name.
pub(super) fn list(root: &Entry) -> Result<Listing> {
    if root.kind() != Kind::Folder {
        let file = DataFile {
            entry: root.clone(),
            relative: PathBuf::new(),
        };
        return Ok(Listing {
            files: vec![file],
            warnings: Vec::new(),
        });
    }

    let entries = Entries::under(&root.place)?;
    let commits = databricks::Commits::read(&entries.commit_markers)?;
    let transactions = hive_acid::Transactions::of(&entries.files, &entries.folders)?;
    let mut listing = Listing::default();
    let mut dead = Vec::new();
    for file in entries.files {
        if commits.is_dead(file.path()) || transactions.is_dead(file.path()) {
            dead.push(file.path().to_owned());
        } else {
            listing.files.push(file);
        }
    }

    listing.warnings.extend(Warning::for_files(
        WarningKind::EmptyFiles,
        &entries.empty_files,
        "this file is empty, and is skipped",
    ));
    listing.warnings.extend(Warning::for_files(
        WarningKind::DeadFiles,
        &dead,
        "this file was superseded or never committed, and is skipped",
    ));
    listing.warnings.extend(Warning::for_files(
        WarningKind::PlainSubfolder,
        &plain_subfolders(&listing.files),
        "this subfolder is no partition, so Spark ignores it, but its files are read here with those beside it",
    ));
    Ok(listing)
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
