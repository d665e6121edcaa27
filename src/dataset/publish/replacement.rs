//! Gives an output the name of its input, once that is in the backup.

use super::backup::Backup;
use super::publisher::{Attempt, Publisher, Target};
use super::route::refusal;
use super::summaries::Summaries;
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{Rewrite, Staged, warnings};
use crate::dataset::store::{Conflict, Lock, Precondition, PutResult, Role};
use crate::dataset::table::DataFile;
use crate::error::Result;

pub(crate) struct Replacement {
    pub backup: Option<Backup>,
    summaries: Summaries,
}

impl Publisher for Replacement {
    fn target(&self, rewrite: &mut Rewrite) -> Result<Option<Target>> {
        let file = rewrite.file;
        refuse_link(file)?;
        if Stamp::in_file(&rewrite.input)?
            .is_some_and(|found| found.settings == rewrite.stamp.settings && !found.is_outdated)
        {
            return Ok(None);
        }
        if let Some(backup) = &self.backup {
            // Another file of this name is an error, which is best met before the work.
            backup.check_room_for(rewrite)?;
        }
        Ok(Some(Target {
            location: file.entry.location.clone(),
            condition: Precondition::Replace(rewrite.version.clone()),
        }))
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        lock: &dyn Lock,
        progress: &mut FileProgress,
    ) -> Result<Attempt> {
        let file = rewrite.file;
        let Staged {
            staged_file,
            bytes,
            mut outcome,
        } = rewrite.stage(&target.location, Role::Successor, progress)?;
        lock.check()?;
        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(target.location.clone(), Conflict::HasChanged));
        }

        let mut not_kept = Vec::new();
        if let Some(backup) = &self.backup {
            not_kept = backup.save_input(rewrite, &bytes)?;
        }
        self.summaries
            .remove_above(&file.entry.location, self.backup.as_ref())?;
        lock.check()?;
        match staged_file.publish(&target.condition)? {
            PutResult::Done { lost_attributes } => not_kept.extend(lost_attributes),
            PutResult::Refused(conflict) => {
                return Ok(Attempt::Lost(target.location.clone(), conflict));
            }
        }
        outcome.add_warning(warnings::about_attachments(file.path(), not_kept));
        Ok(Attempt::Ended(FileResult::Done(outcome)))
    }
}

impl Replacement {
    pub fn new(backup: Option<Backup>) -> Self {
        Self {
            backup,
            summaries: Summaries::default(),
        }
    }
}

pub(crate) fn refuse_link(file: &DataFile) -> Result<()> {
    let location = &file.entry.location;
    let without_links = file
        .table
        .root
        .with_path(file.table.root.real_path()?)
        .join(&file.relative);
    if location.is_link()? || location.real_path()? != without_links.path() {
        return Err(refusal(
            "this is a link or lies behind one, so the backup could not restore it",
            "convert what the link leads to",
            file.path(),
        ));
    }
    Ok(())
}
