//! Puts one original back.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::task::{FileTask, TaskKind};
use crate::dataset::backup::{check_is_saved_original, original_is_gone, summaries};
use crate::dataset::publish::copy::{copy, is_copy_of};
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::run::{Context, Outcome};
use crate::dataset::store::{Entry, Kind, Location, Precondition, PutResult, Role};
use crate::dataset::table::{DataFile, Digest, FileEntry};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{ErrorKind, Result};

pub(crate) const GONE: &str =
    "this file is no longer in its table, so its original stays in the backup";
const CHANGED: &str = "this is no longer the file that the repair left, so it stays, and its original stays in the backup";

#[derive(Serialize, Deserialize)]
pub(crate) struct Restore;

pub(crate) fn kept(path: &Path, reason: &str) -> Outcome {
    Outcome::Kept(Warning::new(WarningKind::NotRestored, path, reason))
}

impl FileTask for Restore {
    const KIND: TaskKind = TaskKind::Restore;
    /// The journal's entries for the file, and the summary files that describe it.
    type Input = (Vec<FileEntry>, Vec<PathBuf>);
    type Output = Outcome;

    fn run(
        &self,
        file: &DataFile,
        original: Option<&DataFile>,
        (entries, summaries): &Self::Input,
        context: &Context,
    ) -> Result<Outcome> {
        let location = &file.entry.location;
        let Some(original) = original else {
            // A repair that was killed may have noted a file that it never got to save or replace.
            let digest = Digest::of(&file.entry)?;
            if entries.iter().any(|entry| entry.original == digest) {
                return Ok(Outcome::AlreadyDone);
            }
            return Err(original_is_gone(file.path()));
        };
        let outcome = put_back(&original.entry, location, entries, summaries, context);
        let has_met_a_writer = match &outcome {
            Ok(outcome) => matches!(outcome, Outcome::Kept(_)),
            // An object is read in one version, so its reader may be the first to notice.
            Err(error) => error.kind() == ErrorKind::Changed,
        };
        // If that writer was a twin of this task, the work is done.
        let is_back = || is_copy_of(&location.entry()?, &original.entry);
        if has_met_a_writer && is_back().unwrap_or(false) {
            return Ok(Outcome::AlreadyDone);
        }
        outcome
    }
}

fn put_back(
    original: &Entry,
    location: &Location,
    entries: &[FileEntry],
    summaries: &[PathBuf],
    context: &Context,
) -> Result<Outcome> {
    let Some(current) = location.head()?.filter(|entry| entry.kind() == Kind::File) else {
        return Ok(kept(location.path(), GONE));
    };
    let version = current.version()?;
    let current = current.held_open()?;
    let original = original
        .held_open()
        .map_err(|error| error.in_file(original.path()))?;
    if is_copy_of(&current, &original)? {
        return Ok(Outcome::AlreadyDone);
    }
    if !has_replaced(&current, &original, entries)? {
        return Ok(kept(location.path(), CHANGED));
    }
    if context.options.dry_run {
        return Ok(Outcome::Restored);
    }

    context.check_lock()?;
    summaries::remove_all(summaries, None, context)?;
    // A backup in another store cannot hold the owner or the key of its original. The repaired file has kept those.
    let (model, role) = if original.location.shares_store_with(location) {
        (&original.location, Role::Restored)
    } else {
        (location, Role::Successor)
    };
    let allows_loss = context.options.allows_lost_attributes;
    match copy(
        &original,
        model,
        role,
        allows_loss,
        location,
        &Precondition::Replace(version),
    )? {
        PutResult::Done { .. } => Ok(Outcome::Restored),
        PutResult::Refused(_) => Ok(kept(location.path(), CHANGED)),
    }
}

/// Whether `current` is the very file that a repair put in the place of `original`. A damaged original is an error.
fn has_replaced(current: &Entry, original: &Entry, entries: &[FileEntry]) -> Result<bool> {
    // A backup of version 1 has no journal.
    if entries.is_empty() {
        return match Stamp::found_in(current)? {
            Some(stamp) => Ok(stamp.is_of_a_repair() && stamp.is_made_from_a_copy_of(original)?),
            None => Ok(false),
        };
    }
    let digest = Digest::of(current)?;
    let entry = entries.iter().find(|entry| entry.replacement == digest);
    entry
        .map(|entry| check_is_saved_original(original, entry))
        .transpose()?;
    Ok(entry.is_some())
}
