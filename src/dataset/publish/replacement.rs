//! Gives an output the name of its input, once that is in the backup.

use super::backup::Backup;
use super::publisher::{Attempt, Publisher, Target};
use super::route::refusal;
use super::summaries::Summaries;
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::result::FileResult;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{Rewrite, Staged, cautions};
use crate::dataset::store::{Claim, Condition, Conflict, Publication, Role};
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
            draft,
            bytes,
            mut outcome,
        } = rewrite.stage(&target.place, Role::Successor, progress)?;
        claim.check()?;
        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(target.place.clone(), Conflict::HasChanged));
        }

        let mut not_kept = Vec::new();
        if let Some(backup) = &self.backup {
            not_kept = backup.save_input(rewrite, &bytes)?;
        }
        self.summaries
            .remove_above(&file.entry.place, self.backup.as_ref())?;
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
            summaries: Summaries::default(),
        }
    }
}

pub(crate) fn refuse_link(file: &DataFile) -> Result<()> {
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
