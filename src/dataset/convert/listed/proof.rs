//! Verifies the tables of a list against their backup or their mirror, and restores them.

use std::path::Path;

use super::parts::{Job, Run};
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::proof::missing;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::convert::schedule::{ConvertPlan, Pass, Tracker};
use crate::dataset::convert::survey::Survey;
use crate::dataset::publish::refusal;
use crate::dataset::source::{Dataset, OpenOptions};
use crate::dataset::store::Location;
use crate::dataset::table::{Journal, Selection, list_backup};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

struct Verification {
    copies: Location,
    is_backup: bool,
}

struct Restore {
    backup: Option<Location>,
}

impl Dataset {
    /// As [`Self::plan_verify`] for the tables of [`Self::open_tables`], and the backup of their repair or their mirror.
    ///
    /// Its journal tells that `copies` is a backup. The rebase options of this dataset are for the older side.
    ///
    /// # Errors
    /// If this is no list of tables, or `copies` is missing or overlaps one of them.
    pub fn plan_verify_tables<F: FnMut(&Path, &Outcome)>(
        &self,
        copies: impl AsRef<Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let run = Run::new(self, options)?;
        let copies = run.place_for_copies(copies.as_ref())?;
        let is_backup = is_backup_of_list(&copies, &run)?;
        run.plan(Verification { copies, is_backup }, on_file)
    }

    pub(crate) fn plan_restore_of_list<F: FnMut(&Path, &Outcome)>(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        const NAME_IT: &str =
            "set `backup` to the directory that the repair of this list was given";

        let run = Run::new(self, options)?;
        let backup = backup
            .map(|location| run.place_for_copies(location))
            .transpose()?;
        match (
            &backup,
            run.catalog.parts.iter().find(|part| !part.has_log()),
        ) {
            (Some(directory), _) if !is_backup_of_list(directory, &run)? => {
                return Err(refusal(
                    "there is no original of these tables here",
                    NAME_IT,
                    directory.path(),
                ));
            }
            (None, Some(part)) => {
                return Err(refusal(
                    "only a Delta table keeps its own originals",
                    NAME_IT,
                    part.root.path(),
                ));
            }
            _ => {}
        }
        run.plan(Restore { backup }, on_file)
    }
}

fn has_journal(directory: &Location) -> Result<bool> {
    Ok(Journal::of(directory)?.repaired_directory()?.is_some())
}

/// It is an error if there is no such directory.
fn is_backup_of_list(directory: &Location, run: &Run) -> Result<bool> {
    directory.entry()?;
    let of_parts = run.catalog.parts.iter().map(|part| &part.in_copies);
    for in_copies in of_parts.chain(run.catalog.absent.iter().map(|absent| &absent.in_copies)) {
        if has_journal(&directory.join(in_copies))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `directory` holds files of this selection, and not only the directories of a table's other parts.
fn has_copies(directory: &Location, selection: &Selection) -> Result<bool> {
    Ok(directory.is_directory()?
        && !list_backup(&directory.entry()?, selection)?
            .files
            .is_empty())
}

/// The locations that are missing, though `copies` has files of theirs.
fn vanished<'a>(copies: &Location, run: &'a Run) -> Result<Vec<&'a Path>> {
    let mut locations = Vec::new();
    for absent in &run.catalog.absent {
        if has_copies(&copies.join(&absent.in_copies), &Selection::default())? {
            locations.push(absent.location.as_path());
        }
    }
    Ok(locations)
}

impl Job for Verification {
    fn prepare(&mut self, _: &mut Survey, run: &Run, reporter: &mut Reporter) -> Result<()> {
        for location in vanished(&self.copies, run)? {
            let message = format!(
                "this location is missing, compared with {}",
                self.copies.path().display()
            );
            reporter.tell(
                location,
                Outcome::Differs(Error::new(ErrorKind::NotFound, message).in_file(location)),
            );
        }
        Ok(())
    }

    fn begin(
        &mut self,
        position: usize,
        run: &Run,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>> {
        let part = &run.catalog.parts[position];
        let directory = self.copies.join(&part.in_copies);
        if self.is_backup && !has_copies(&directory, &part.request.selection)? {
            if part.has_log() && has_journal(&directory)? {
                let message = "this Delta table keeps its own originals; to verify it, name it as both sides, with `table_version`";
                reporter.warn(WarningKind::Backup, part.root.path(), message);
            }
            return Ok(None);
        }
        if !directory.is_directory()? {
            for file in &part.listing.files {
                let expected = directory.join(&file.relative);
                reporter.tell(file.path(), missing(expected.path(), part.root.path()));
            }
            return Ok(None);
        }

        let mut opening = OpenOptions {
            request: part.request.clone(),
            skips_refused_tables: true,
        };
        opening.request.selection = opening.request.selection.for_copies();
        let live = run.dataset.of_part(part);
        let copy = Dataset {
            reading: live.reading.clone(),
            threads: live.threads,
            ..Dataset::open_with_options([directory.path()], &opening)?
        };
        let (old, new) = if self.is_backup {
            (copy, live)
        } else {
            (live, copy)
        };
        let by_its_footers = new.reading.rebase.for_copies();
        let new = new
            .with_rebase_options(by_its_footers)
            .with_wall_clock(false);
        old.begin_verify(&new, &run.options, reporter).map(Some)
    }
}

fn tell_gone(location: &Path, reporter: &mut Reporter) {
    let message = "this location is gone, so its originals stay in the backup";
    reporter.tell(
        location,
        Outcome::Kept(Warning::new(WarningKind::NotRestored, location, message)),
    );
}

impl Job for Restore {
    const IS_IN_PLACE: bool = true;

    fn prepare(&mut self, _: &mut Survey, run: &Run, reporter: &mut Reporter) -> Result<()> {
        let Some(backup) = &self.backup else {
            return Ok(());
        };
        for location in vanished(backup, run)? {
            tell_gone(location, reporter);
        }
        Ok(())
    }

    fn begin(
        &mut self,
        position: usize,
        run: &Run,
        reporter: &mut Reporter,
    ) -> Result<Option<(Pass, Tracker)>> {
        let part = &run.catalog.parts[position];
        let saved = self
            .backup
            .as_ref()
            .map(|backup| backup.join(&part.in_copies));
        let selection = &part.request.selection;
        // A journal spares us the listing, which the restore itself will make.
        if let Some(saved) = &saved
            && !has_journal(saved)?
            && !has_copies(saved, selection)?
        {
            return Ok(None);
        }
        if !part.root.location.is_directory()? {
            if let Some(saved) = &saved
                && has_copies(saved, selection)?
            {
                tell_gone(part.root.path(), reporter);
            }
            return Ok(None);
        }
        let dataset = run.dataset.of_part(part);
        dataset.check_can_change_in_place()?;
        dataset
            .begin_restore(saved, &run.options, reporter)
            .map(Some)
    }
}
