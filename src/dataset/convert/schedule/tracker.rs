//! The part of a conversion that sees all files: it hears their results, and decides what comes next.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pass::{Pass, Work};
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::convert::restore::SavedSummaries;
use crate::dataset::convert::result::{FileResult, Worked};
use crate::dataset::convert::survey::Survey;
use crate::dataset::publish::mirror::Tables;
use crate::dataset::publish::{Backup, Commits, Replacement};
use crate::dataset::source::envelope;
use crate::dataset::store::Lock;
use crate::dataset::table::{DataFile, Table};
use crate::error::Result;

/// There is one for each kind of [`Work`].
pub(crate) enum Tracker {
    /// `None` for a single file, and in a dry run.
    Mirror(Option<Box<Tables>>),
    Survey(Survey, Option<Backup>),
    /// A survey that the plan's next step concludes.
    Findings(Survey),
    Repair {
        commits: Commits,
        _claim_on_backup: Option<Arc<dyn Lock>>,
    },
    /// It only tells each outcome.
    Plain,
    Restore(SavedSummaries),
}

impl Tracker {
    pub fn file_is_done(
        &mut self,
        pass: &Pass,
        file: &DataFile,
        Worked { result, facts }: Worked,
        reporter: &mut Reporter,
    ) -> Result<()> {
        if let (Some(record), Some(facts)) = (&mut reporter.totals.record, facts) {
            record.keep(file.path(), facts);
        }
        let goes_on = || pass.check_goes_on();
        match (self, result) {
            (Self::Mirror(Some(tables)), FileResult::Done(outcome)) => {
                let has_failed = matches!(outcome, Outcome::Failed(_));
                reporter.tell(file.path(), outcome);
                tables.file_is_done(file, has_failed, reporter)?;
            }
            (Self::Survey(survey, _) | Self::Findings(survey), FileResult::Affected(finding)) => {
                survey.add(file, finding)
            }
            (Self::Survey(survey, _) | Self::Findings(survey), FileResult::RepairedIn(zone)) => {
                survey.add_repaired(file, zone, reporter)
            }
            (Self::Repair { commits, .. }, FileResult::Done(outcome)) => {
                commits.file_is_done(file, outcome, None, goes_on, reporter)?;
            }
            (Self::Repair { commits, .. }, FileResult::Uncommitted(outcome, new_file)) => {
                commits.file_is_done(file, outcome, Some(new_file), goes_on, reporter)?;
            }
            (Self::Restore(summaries), FileResult::Done(outcome)) => {
                let location = pass.output()?.join(&file.relative);
                summaries.hear(&location, &outcome)?;
                reporter.tell(location.path(), outcome);
            }
            (_, FileResult::Done(outcome)) => reporter.tell(file.path(), outcome),
            _ => {
                return Err(envelope::malformed(
                    "it has a result of another kind of work",
                ));
            }
        }
        Ok(())
    }

    /// Is called once all files of `pass` are done. `None` ends the conversion.
    pub fn next_pass(&mut self, pass: &Pass, reporter: &mut Reporter) -> Result<Option<Pass>> {
        if let Self::Restore(summaries) = self
            && !pass.options.dry_run
        {
            pass.check_goes_on()?;
            summaries.restore(reporter);
        }
        let Self::Survey(survey, backup) = self else {
            return Ok(None);
        };
        let files = survey.conclude(reporter);
        let (next, tracker) = begin_repair(
            pass,
            files,
            &survey.changing_tables,
            backup.take(),
            reporter,
        )?;
        *self = tracker;
        Ok(Some(next))
    }
}

/// The pass that rewrites the `files` that the pass `surveyed` has found.
pub(crate) fn begin_repair(
    surveyed: &Pass,
    files: Vec<DataFile>,
    changing_tables: &HashSet<PathBuf>,
    backup: Option<Backup>,
    reporter: &mut Reporter,
) -> Result<(Pass, Tracker)> {
    let options = &surveyed.options;
    let mut affected = surveyed.dataset.with_files(files);
    let commits = Commits::plan(&mut affected, changing_tables, options, reporter);

    // A table with a log keeps its originals itself.
    let mut backed_up = affected.files.clone();
    backed_up.retain(|file| file.logged.is_none());
    // Its commit is noted only if it is one of many tables, of which a restore has to know those that were repaired.
    let is_one_of_many = backup.as_ref().is_some_and(|backup| backup.is_one_of_many);
    let is_among_others = |table: &&Table| is_one_of_many || !table.relative.as_os_str().is_empty();
    let logged: Vec<&Table> = commits.tables().filter(is_among_others).collect();
    let backup = backup.filter(|_| !backed_up.is_empty() || !logged.is_empty());
    let mut lock = None;
    if let Some(backup) = &backup {
        backup.refuse_links_to(&backed_up)?;
    }
    if let Some(backup) = backup.as_ref().filter(|_| !options.dry_run) {
        if backup.route.is_directory {
            backup.route.create_directories(Path::new(""))?;
            lock = Some(reporter.lock(&backup.route.output, true, options)?);
        }
        backup.begin(logged.into_iter())?;
    }
    let pass = Pass {
        dataset: affected,
        options: options.clone(),
        lock: surveyed.lock.clone(),
        work: Work::Repair(Replacement::new(backup)),
    };
    Ok((
        pass,
        Tracker::Repair {
            commits,
            _claim_on_backup: lock,
        },
    ))
}
