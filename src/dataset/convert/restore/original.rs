//! Puts one original back.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::publish::copy::{copy, is_copy_of};
use crate::dataset::publish::summaries::Summaries;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::store::{Entry, Kind, Location, Lock, Precondition, PutResult, Role};
use crate::dataset::table::{DataFile, Digest, Journal};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

pub(super) const GONE: &str =
    "this file is no longer in its table, so its original stays in the backup";
const CHANGED: &str = "this is no longer the file that the repair left, so it stays, and its original stays in the backup";

pub(crate) struct Restoration {
    /// The file or the directory that was repaired.
    pub target: Location,
    pub journals: Vec<Journal>,
    /// The originals that no journal tells of, by their path below the backup.
    pub unnoted: HashSet<PathBuf>,
    pub summaries: Summaries,
}

pub(super) fn kept(path: &Path, reason: &str) -> Outcome {
    Outcome::Kept(Warning::new(WarningKind::NotRestored, path, reason))
}

impl Restoration {
    /// `saved` is a file of the backup.
    pub fn restore(
        &self,
        saved: &DataFile,
        options: &ConvertOptions,
        lock: &dyn Lock,
    ) -> Result<Outcome> {
        options.check_not_cancelled()?;
        let location = self.target.join(&saved.relative);
        let outcome = self.put_back(saved, &location, options, lock);
        let has_met_a_writer = match &outcome {
            Ok(outcome) => matches!(outcome, Outcome::Kept(_)),
            // An object is read in one version, so its reader may be the first to notice.
            Err(error) => error.kind() == ErrorKind::Changed,
        };
        // If that was a twin of this task, the work is done.
        let is_back = || is_copy_of(&location.entry()?, &saved.entry);
        if has_met_a_writer && is_back().unwrap_or(false) {
            return Ok(Outcome::AlreadyDone);
        }
        outcome
    }

    fn put_back(
        &self,
        saved: &DataFile,
        location: &Location,
        options: &ConvertOptions,
        lock: &dyn Lock,
    ) -> Result<Outcome> {
        let Some(current) = location.head()?.filter(|entry| entry.kind() == Kind::File) else {
            return Ok(kept(location.path(), GONE));
        };
        let version = current.version()?;
        let current = current
            .held_open()
            .map_err(|error| error.in_file(location.path()))?;
        let original = saved.entry.held_open()?;
        if is_copy_of(&current, &original)? {
            return Ok(Outcome::AlreadyDone);
        }
        if !self.has_replaced(&current, &original, &saved.relative)? {
            return Ok(kept(location.path(), CHANGED));
        }
        if options.dry_run {
            return Ok(Outcome::Restored);
        }

        lock.check()?;
        self.summaries.remove_above(location, None)?;
        // A backup in another store cannot hold the owner or the key of its original. The repaired file has kept those.
        let (model, role) = if original.location.shares_store_with(location) {
            (&original.location, Role::Restored)
        } else {
            (location, Role::Successor)
        };
        match copy(
            &original,
            model,
            role,
            options.allows_lost_attributes,
            location,
            &Precondition::Replace(version),
        )? {
            PutResult::Done { .. } => Ok(Outcome::Restored),
            PutResult::Refused(_) => Ok(kept(location.path(), CHANGED)),
        }
    }

    /// Whether `current` is the very file that a repair put in the place of `original`.
    fn has_replaced(&self, current: &Entry, original: &Entry, relative: &Path) -> Result<bool> {
        if self.unnoted.contains(relative) {
            return match Stamp::found_in(current)? {
                Some(stamp) => {
                    Ok(stamp.is_of_a_repair() && stamp.is_made_from_the_like_of(original)?)
                }
                None => Ok(false),
            };
        }
        let digest = Digest::of(current)?;
        for journal in &self.journals {
            let Some(entry) = journal.entry_of(&original.location, digest)? else {
                continue;
            };
            if entry.original != Digest::of(original)? {
                let error = Error::new(
                    ErrorKind::InvalidFile,
                    "this is not the original that the repair saved",
                );
                return Err(error
                    .with_advice("get it back from a copy of the backup")
                    .in_file(original.path()));
            }
            return Ok(true);
        }
        Ok(false)
    }
}
