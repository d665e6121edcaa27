//! Gives a table its summary files back, once all that they describe is back.

use std::path::PathBuf;

use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::publish::copy::copy;
use crate::dataset::publish::summaries::up_to_the_table;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::store::{Entry, Location, Precondition, PutResult, Role};
use crate::dataset::table::names::{SUMMARY_FILES, below, name_of};
use crate::dataset::table::{Journal, list_plain_files};
use crate::dataset::warning::WarningKind;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct SavedSummaries {
    /// Each with the real place that it had.
    saved: Vec<(Entry, Location)>,
    /// The real paths of the files whose originals are not back.
    not_back: Vec<PathBuf>,
}

impl SavedSummaries {
    /// `hidden_files` are those of `backup`. `top` is the directory that was repaired, or that of the file.
    pub(super) fn find(
        backup: &Location,
        hidden_files: &[Entry],
        journals: &[Journal],
        top: &Location,
    ) -> Result<Self> {
        let top = top.with_path(top.real_path()?);
        let mut saved = Vec::new();
        for file in hidden_files
            .iter()
            .filter(|file| SUMMARY_FILES.contains(&name_of(file.path()).as_ref()))
        {
            saved.push((file.clone(), top.join(below(backup.path(), file.path()))));
        }
        for location in up_to_the_table(&top)
            .flat_map(|directory| SUMMARY_FILES.map(|name| directory.join(name)))
        {
            for journal in journals {
                if let Some(file) = journal.place_for_summary(location.path()).head()? {
                    saved.push((file, location.clone()));
                }
            }
        }
        Ok(Self {
            saved,
            not_back: Vec::new(),
        })
    }

    pub fn hear(&mut self, file: &Location, outcome: &Outcome) -> Result<()> {
        if !self.saved.is_empty() && matches!(outcome, Outcome::Kept(_) | Outcome::Failed(_)) {
            self.not_back.push(file.real_path()?);
        }
        Ok(())
    }

    pub fn restore(&self, reporter: &mut Reporter) {
        for (saved, location) in &self.saved {
            if let Err(error) = self.restore_one(saved, location, reporter) {
                reporter.tell(location.path(), Outcome::Failed(error));
            }
        }
    }

    fn restore_one(
        &self,
        saved: &Entry,
        location: &Location,
        reporter: &mut Reporter,
    ) -> Result<()> {
        if location.head()?.is_some() {
            return Ok(());
        }
        let directory = location.directory()?;
        if self
            .not_back
            .iter()
            .any(|file| file.starts_with(directory.path()))
            || has_repaired_file(&directory)?
        {
            let message = "this summary stays in the backup, since not all the files that it describes are back";
            reporter.warn(WarningKind::NotRestored, location.path(), message);
            return Ok(());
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
            PutResult::Done { .. } | PutResult::Refused(_) => Ok(()),
        }
    }
}

/// Another repair, with another backup, may have changed other files of the table.
fn has_repaired_file(directory: &Location) -> Result<bool> {
    for file in list_plain_files(directory, directory, &Default::default())? {
        if Stamp::found_in(&file.entry)?.is_some_and(|stamp| stamp.is_of_a_repair()) {
            return Ok(true);
        }
    }
    Ok(false)
}
