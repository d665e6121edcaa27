//! parquet-mr's summary files, `_metadata` and `_common_metadata`, hold the offsets and the bounds of a table's files.
//!
//! So they go before any of those files is replaced, and come back once all are restored.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::saving::Backup;
use crate::dataset::publish::copy::copy;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::run::Context;
use crate::dataset::store::{
    Entry, Kind, Location, Precondition, PutResult, Role, remove_checksum_of,
};
use crate::dataset::table::names::{SUMMARY_FILES, below, is_part_of_table, name_of};
use crate::dataset::table::{DataFile, TableRoot, list_plain_files};
use crate::error::Result;

/// A function that gives the real paths of the summaries which describe a file of `root`.
pub(crate) fn finder(
    root: &TableRoot,
) -> Result<impl Fn(&DataFile) -> Vec<PathBuf> + Send + use<>> {
    let real_root = root
        .entry
        .location
        .with_path(root.entry.location.real_path()?);
    let mut existing = HashSet::new();
    for file in root
        .listing
        .hidden_files
        .iter()
        .filter(|file| is_summary(file.path()))
    {
        existing.insert(real_root.path().join(below(root.entry.path(), file.path())));
    }
    for location in possible_above(root)? {
        existing.extend(location.head()?.map(|_| location.path().to_owned()));
    }
    Ok(move |file: &DataFile| {
        let directory = real_root.join(&file.relative).parent();
        let candidates = directory
            .iter()
            .flat_map(possible_in_table)
            .map(|location| location.path().to_owned());
        candidates.filter(|path| existing.contains(path)).collect()
    })
}

pub(super) fn is_summary(path: &Path) -> bool {
    SUMMARY_FILES.contains(&name_of(path).as_ref())
}

/// Where summaries of the files in `root` may lie that its listing does not show. The paths are real.
pub(super) fn possible_above(root: &TableRoot) -> Result<Vec<Location>> {
    let directory = root.directory()?;
    let listed = if root.is_directory() {
        SUMMARY_FILES.len()
    } else {
        0
    };
    Ok(
        possible_in_table(&directory.with_path(directory.real_path()?))
            .skip(listed)
            .collect(),
    )
}

/// The summaries that `directory` may have, and those above it as far as its table's.
fn possible_in_table(directory: &Location) -> impl Iterator<Item = Location> + use<> {
    let next = |directory: &Location| {
        directory
            .parent()
            .filter(|_| is_part_of_table(&name_of(directory.path())))
    };
    std::iter::successors(Some(directory.clone()), next)
        .flat_map(|directory| SUMMARY_FILES.map(|name| directory.join(name)))
}

/// Removes those of the summaries at `paths` that still exist, after it has saved them in `backup`.
pub(crate) fn remove_all(
    paths: &[PathBuf],
    backup: Option<&Backup>,
    context: &Context,
) -> Result<()> {
    for path in paths {
        let location = context.locate(path)?;
        let Some(summary) = location
            .head()?
            .filter(|entry| entry.kind() != Kind::Directory)
        else {
            continue;
        };
        match save_and_remove(&summary, backup) {
            // The task of another file may have done so meanwhile.
            Err(_) if location.head()?.is_none() => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

fn save_and_remove(summary: &Entry, backup: Option<&Backup>) -> Result<()> {
    let version = summary.version()?;
    if let Some(backup) = backup {
        backup.save_summary(summary)?;
    }
    remove_checksum_of(&summary.location)?;
    summary.location.remove_version(&version)
}

/// Copies a `saved` summary back to `location`. Returns `false` if it has to wait, since its table still has a repaired file.
pub(crate) fn put_back(saved: &Entry, location: &Location) -> Result<bool> {
    // Another repair, with another backup, may have changed other files of the table.
    let directory = location.directory()?;
    for file in list_plain_files(&directory, &directory, &Default::default())? {
        if Stamp::found_in(&file.entry)?.is_some_and(|stamp| stamp.is_of_a_repair()) {
            return Ok(false);
        }
    }
    match copy(
        saved,
        &saved.location,
        Role::Restored,
        true,
        location,
        &Precondition::Create,
    )? {
        // The summary of another writer is newer.
        PutResult::Done { .. } | PutResult::Refused(_) => Ok(true),
    }
}
