//! Gives an output the name of its input, once that is in the backup.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::backup::Backup;
use super::publisher::{Attempt, Publisher, Target};
use super::route::refusal;
use crate::convert::progress::FileProgress;
use crate::convert::result::FileResult;
use crate::convert::rewrite::{Rewrite, Staged, cautions};
use crate::convert::stamp::Stamp;
use crate::error::Result;
use crate::store::{
    Claim, Condition, Conflict, Entry, Kind, Place, Publication, Role, remove_checksum_of,
};
use crate::table::DataFile;
use crate::table::names::{SUMMARY_FILES, is_part_of_table, name_of};

pub(crate) struct Replacement {
    pub backup: Option<Backup>,
    /// The folders whose summary files have been removed.
    cleared_folders: Mutex<HashSet<PathBuf>>,
}

impl Publisher for Replacement {
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>> {
        let file = rewrite.file;
        refuse_link(file)?;
        if Stamp::in_file(&rewrite.input)?
            .is_some_and(|found| found.settings == rewrite.stamp.settings)
        {
            return Ok(None);
        }
        if let Some(backup) = &self.backup {
            // Another file of this name is an error, which is best met before the work.
            backup.holds(&rewrite.original, &file.relative)?;
        }
        Ok(Some(Target {
            place: file.entry.place.clone(),
            condition: Condition::Replace(rewrite.version.clone()),
        }))
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        claim: &dyn Claim,
        progress: &mut FileProgress,
    ) -> Result<Attempt> {
        let file = rewrite.file;
        let Staged {
            draft, mut outcome, ..
        } = rewrite.stage(&target.place, Role::Successor, progress)?;
        claim.check()?;
        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(target.place.clone(), Conflict::HasChanged));
        }

        let mut not_kept = Vec::new();
        if let Some(backup) = &self.backup {
            not_kept = backup.save(&rewrite.original, &file.relative)?;
        }
        self.remove_summaries_above(file)?;
        claim.check()?;
        match draft.publish(&target.condition)? {
            Publication::Done { left_behind } => not_kept.extend(left_behind),
            Publication::Refused(conflict) => {
                return Ok(Attempt::Lost(target.place.clone(), conflict));
            }
        }
        outcome.add_warning(cautions::about_attachments(file.path(), not_kept));
        Ok(Attempt::Ended(FileResult::Done(outcome)))
    }
}

impl Replacement {
    pub fn new(backup: Option<Backup>) -> Self {
        Self {
            backup,
            cleared_folders: Mutex::default(),
        }
    }

    /// A summary holds the offsets and the bounds of the old file. That of its table may lie above the root.
    fn remove_summaries_above(&self, file: &DataFile) -> Result<()> {
        // The lock is held throughout, so that no other thread replaces a file that a summary still describes.
        let mut cleared = self
            .cleared_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let place = &file.entry.place;
        let mut next = place.with_path(place.real_path()?).parent();
        while let Some(folder) = next {
            if !cleared.contains(folder.path()) {
                for name in SUMMARY_FILES {
                    self.remove_summary(&folder.join(name), file)?;
                }
                cleared.insert(folder.path().to_owned());
            }
            next = folder
                .parent()
                .filter(|_| is_part_of_table(&name_of(folder.path())));
        }
        Ok(())
    }

    fn remove_summary(&self, place: &Place, file: &DataFile) -> Result<()> {
        let Some(summary) = place
            .occupant()?
            .filter(|entry| entry.kind() != Kind::Folder)
        else {
            return Ok(());
        };
        match self.save_and_remove(&summary, file) {
            // A twin of this task may have done so under our eyes.
            Err(_) if place.occupant()?.is_none() => Ok(()),
            outcome => outcome,
        }
    }

    fn save_and_remove(&self, summary: &Entry, file: &DataFile) -> Result<()> {
        let version = summary.version()?;
        if let Some(backup) = &self.backup
            && let Ok(relative) = summary.path().strip_prefix(file.table.root.real_path()?)
        {
            backup.save(summary, relative)?;
        }
        remove_checksum_of(&summary.place)?;
        summary.place.remove_version(&version)
    }
}

fn refuse_link(file: &DataFile) -> Result<()> {
    let place = &file.entry.place;
    let without_links = file
        .table
        .root
        .with_path(file.table.root.real_path()?)
        .join(&file.relative);
    if place.is_link()? || place.real_path()? != without_links.path() {
        return Err(refusal(
            "this is a link or lies behind one, so the backup could not restore it",
            "convert what the link leads to",
            file.path(),
        ));
    }
    Ok(())
}
