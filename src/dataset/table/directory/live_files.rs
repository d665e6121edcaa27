//! Finds the live files of all plain tables under a directory.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::databricks::Commits;
use super::hive_acid::{Transactions, refusal_of_deletions};
use super::writes::Writes;
use crate::dataset::store::Location;
use crate::dataset::table::data_file::{DataFile, Table};
use crate::dataset::table::journal::JOURNAL;
use crate::dataset::table::listing::{Listing, Refusal};
use crate::dataset::table::names::{below, is_partition, name_of, table_of};
use crate::dataset::table::selection::Selection;
use crate::dataset::table::walk::Contents;
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

/// `contents` has no table with a log.
pub(crate) fn list(
    root: &Location,
    mut contents: Contents,
    selection: &Selection,
) -> Result<Listing> {
    let mut listing = Listing::default();
    let (commits, refusals) = read_marks(root.path(), &contents)?;
    for refusal in refusals {
        let files = contents.take_table(&refusal.table);
        listing.refuse_if_wanted(refusal, root.path(), &files, selection);
    }
    let transactions = Transactions::of(&contents.directories);

    let mut tables = HashMap::new();
    for entry in contents.files {
        let relative = below(root.path(), entry.path()).to_owned();
        if commits.is_dead(entry.path()) || transactions.is_dead(entry.path()) {
            if selection.selects(&relative) {
                listing.dead_files.push(entry.path().to_owned());
            }
            continue;
        }
        let directory = table_of(Path::new(""), relative.parent().unwrap_or(Path::new("")));
        let table: &Arc<Table> = tables
            .entry(directory.to_owned())
            .or_insert_with(|| Arc::new(Table::plain(root, directory)));
        listing.add(DataFile::new(entry, relative, table), selection);
    }

    let counts = |path: &Path| !transactions.is_in_dead_directory(path);
    contents.hidden_files.retain(|file| counts(file.path()));
    contents.directories.retain(|directory| counts(directory));
    contents
        .empty_files
        .retain(|file| counts(file) && selection.selects(below(root.path(), file)));
    listing
        .warnings
        .extend(warn_of_subdirectories(&listing.files));
    listing.hidden_tables = hidden_tables(
        root.path(),
        &contents.hidden_directories,
        &tables,
        selection,
    );
    listing.hidden_files = contents.hidden_files;
    listing.hidden_directories = contents.hidden_directories;
    listing.directories = contents.directories;
    listing.unlisted = contents.unlisted;
    listing.empty_files = contents.empty_files;
    Ok(listing)
}

/// What Databricks' markers say, and the tables whose live rows cannot be told.
fn read_marks(root: &Path, contents: &Contents) -> Result<(Commits, Vec<Refusal>)> {
    let mut commits = Commits::default();
    let mut refusals = Vec::new();
    for marker in &contents.commit_markers {
        match commits.add(marker) {
            Err(error) if !error.is_about_access() => {
                let table = table_of(root, marker.path().parent().unwrap_or(root));
                refusals.push(Refusal::new(table, error));
            }
            outcome => outcome?,
        }
    }
    for file in &contents.files {
        for directory in file
            .path()
            .ancestors()
            .skip(1)
            .take_while(|directory| *directory != root)
        {
            if let Some(error) = refusal_of_deletions(directory) {
                refusals.push(Refusal::new(table_of(root, directory), error));
            }
        }
    }
    let mut seen = HashSet::new();
    refusals.retain(|refusal| seen.insert(refusal.table.clone()));
    Ok((commits, refusals))
}

/// Warns of the directories with data that are no partitions, and that have data files beside them.
fn warn_of_subdirectories(files: &[DataFile]) -> Option<Warning> {
    let directories_with_files: HashSet<&Path> = files
        .iter()
        .filter_map(|file| file.path().parent())
        .collect();
    let mut found = BTreeSet::new();
    for file in files {
        let depth = file.relative.components().count().saturating_sub(1);
        for directory in file.path().ancestors().skip(1).take(depth) {
            let name = name_of(directory);
            let is_plain = !is_partition(&name) && Writes::of_directory(&name).is_none();
            if is_plain
                && directory
                    .parent()
                    .is_some_and(|parent| directories_with_files.contains(parent))
            {
                found.insert(directory.to_owned());
            }
        }
    }
    Warning::for_files(
        WarningKind::PlainSubfolder,
        &Vec::from_iter(found),
        "this subdirectory is no partition, so Spark ignores it, but its files are read here with those beside it",
    )
}

/// Within a table, Spark skips such a directory too. Among tables it may be one, which an audit must not pass over in silence.
fn hidden_tables(
    root: &Path,
    hidden: &[PathBuf],
    tables: &HashMap<PathBuf, Arc<Table>>,
    selection: &Selection,
) -> Vec<Refusal> {
    const OF_ENGINES: [&str; 5] = [
        JOURNAL,
        "_temporary",
        "_tmp",
        "_impala_insert_staging",
        "_SCRATCH",
    ];

    let mut candidates = Vec::new();
    for directory in hidden {
        let relative = below(root, directory);
        let name = name_of(directory);
        let is_in_a_table = tables.contains_key(table_of(
            Path::new(""),
            relative.parent().unwrap_or(relative),
        ));
        let is_an_engines = name.starts_with('.')
            || OF_ENGINES
                .iter()
                .any(|known| name.split('.').next() == Some(known));
        if !is_in_a_table && !is_an_engines && selection.selects(relative) {
            let error = Error::new(
                ErrorKind::Unsupported,
                "this directory holds data, but is skipped as its name starts with _",
            )
            .with_advice("name it itself, or leave it out with `exclude`");
            candidates.push(Refusal::new(directory, error.in_file(directory)));
        }
    }
    candidates
}
