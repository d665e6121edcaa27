//! parquet-mr's summary files hold the offsets and the bounds of a table's files. So they go before any of those is replaced.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::backup::Backup;
use crate::dataset::store::{Entry, Kind, Location, remove_checksum_of};
use crate::dataset::table::names::{SUMMARY_FILES, is_part_of_table, name_of};
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Summaries {
    cleared_directories: Mutex<HashSet<PathBuf>>,
}

impl Summaries {
    pub fn remove_above(&self, file: &Location, backup: Option<&Backup>) -> Result<()> {
        // The lock is held throughout, so that no other thread replaces a file that a summary still describes.
        let mut cleared = self
            .cleared_directories
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for directory in up_to_the_table(&file.with_path(file.real_path()?).directory()?) {
            if !cleared.contains(directory.path()) {
                for name in SUMMARY_FILES {
                    remove(&directory.join(name), backup)?;
                }
                cleared.insert(directory.path().to_owned());
            }
        }
        Ok(())
    }
}

/// `directory` and those above it, as far as that of its table.
pub(crate) fn up_to_the_table(directory: &Location) -> impl Iterator<Item = Location> + use<> {
    let next = |directory: &Location| {
        directory
            .parent()
            .filter(|_| is_part_of_table(&name_of(directory.path())))
    };
    std::iter::successors(Some(directory.clone()), next)
}

fn remove(location: &Location, backup: Option<&Backup>) -> Result<()> {
    let Some(summary) = location
        .head()?
        .filter(|entry| entry.kind() != Kind::Directory)
    else {
        return Ok(());
    };
    match save_and_remove(&summary, backup) {
        // A twin of this task may have done so under our eyes.
        Err(_) if location.head()?.is_none() => Ok(()),
        outcome => outcome,
    }
}

fn save_and_remove(summary: &Entry, backup: Option<&Backup>) -> Result<()> {
    let version = summary.version()?;
    if let Some(backup) = backup {
        backup.save_summary(summary)?;
    }
    remove_checksum_of(&summary.location)?;
    summary.location.remove_version(&version)
}
