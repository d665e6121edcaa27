//! Repairs a table with a log: the affected files are written under new names, and one commit swaps them in.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::publisher::{Attempt, Publisher, Target};
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::progress::FileProgress;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::convert::result::FileResult;
use crate::dataset::file::boxed;
use crate::dataset::rewrite::{Rewrite, Staged, warnings};
use crate::dataset::scan::rows_in_table;
use crate::dataset::source::Dataset;
use crate::dataset::store::{Conflict, Lock, Precondition, PutResult, Role};
use crate::dataset::table::{Commit, DataFile, Log, LogEntry, NewFile, Table};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::ReadOptions;

/// Publishes the successor of one file of a log. Each attempt has its own name, so two cannot collide.
pub(crate) struct UnderNewName<'a> {
    log: &'a dyn Log,
    old: &'a LogEntry,
    path: String,
}

impl<'a> UnderNewName<'a> {
    /// `None` unless a log has `file`.
    pub fn of(file: &'a DataFile) -> Option<Self> {
        let log = file.table.log()?;
        let old = file.logged.as_deref()?;
        let path = log.new_path(old);
        Some(Self { log, old, path })
    }
}

impl Publisher for UnderNewName<'_> {
    fn target(&self, _: &mut Rewrite) -> Result<Option<Target>> {
        Ok(Some(Target {
            location: self.log.location_of(&self.path)?,
            condition: Precondition::Create,
        }))
    }

    fn publish(
        &self,
        rewrite: &Rewrite,
        target: &Target,
        lock: &dyn Lock,
        progress: &mut FileProgress,
    ) -> Result<Attempt> {
        let Staged {
            staged_file,
            bytes,
            mut outcome,
        } = rewrite.stage(&target.location, Role::Successor, progress)?;
        let successor = DataFile {
            entry: bytes,
            // It has only the live rows.
            logged: Some(Arc::new(LogEntry {
                deletion_vector: None,
                ..self.old.clone()
            })),
            ..rewrite.file.clone()
        };
        let scan = |columns: &[usize]| {
            Ok(boxed(rows_in_table(
                &successor,
                ReadOptions::new(),
                columns,
            )?))
        };
        let new_file = NewFile {
            path: self.path.clone(),
            size: successor.size(),
            statistics: Some(self.log.statistics(&scan)?),
            deletion_vector: None,
        };

        if !rewrite.is_input_unchanged()? {
            return Ok(Attempt::Lost(
                rewrite.file.entry.location.clone(),
                Conflict::HasChanged,
            ));
        }
        lock.check()?;
        match staged_file.publish(&target.condition)? {
            PutResult::Done { lost_attributes } => {
                outcome.add_warning(warnings::about_attachments(
                    rewrite.file.path(),
                    lost_attributes,
                ));
                Ok(Attempt::Ended(FileResult::Uncommitted(outcome, new_file)))
            }
            PutResult::Refused(conflict) => Ok(Attempt::Lost(target.location.clone(), conflict)),
        }
    }
}

/// The tables of a repair that have not had their commit, by their directory.
#[derive(Default)]
pub(crate) struct Commits(BTreeMap<PathBuf, PendingCommit>);

struct PendingCommit {
    table: Arc<Table>,
    changes_data: bool,
    files_left: usize,
    has_failed: bool,
    /// The new files are removed when this is dropped, unless the log may have them.
    replacements: Vec<(LogEntry, NewFile)>,
    /// They are told once they are true.
    outcomes: Vec<(PathBuf, Outcome)>,
}

impl Commits {
    /// Reports each table of `affected` that cannot be repaired, and drops its files.
    pub fn plan(
        affected: &mut Dataset,
        changing_tables: &HashSet<PathBuf>,
        options: &ConvertOptions,
        reporter: &mut Reporter,
    ) -> Self {
        let mut commits = BTreeMap::new();
        for file in affected.files.iter().filter(|file| file.logged.is_some()) {
            let commit = commits
                .entry(file.table().to_owned())
                .or_insert_with(|| PendingCommit {
                    table: file.table.clone(),
                    changes_data: changing_tables.contains(file.table()),
                    files_left: 0,
                    has_failed: false,
                    replacements: Vec::new(),
                    outcomes: Vec::new(),
                });
            commit.files_left += 1;
        }
        commits.retain(
            |path, commit| match commit.check_possible(affected, options) {
                Ok(()) => true,
                Err(error) => {
                    reporter.tell(path, Outcome::Failed(error.in_file(path)));
                    false
                }
            },
        );
        affected
            .files
            .retain(|file| file.logged.is_none() || commits.contains_key(file.table()));
        Self(commits)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.0.values().map(|commit| commit.table.as_ref())
    }

    /// Commits the table of `file` if that is its last, unless `check_goes_on` fails. It tells all other outcomes at once.
    pub fn file_is_done(
        &mut self,
        file: &DataFile,
        outcome: Outcome,
        new_file: Option<NewFile>,
        check_goes_on: impl FnOnce() -> Result<()>,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let (Some(old), Some(commit)) = (file.logged.as_deref(), self.0.get_mut(file.table()))
        else {
            reporter.tell(file.path(), outcome);
            return Ok(());
        };
        commit.files_left -= 1;
        if let Some(new_file) = new_file {
            commit.replacements.push((old.clone(), new_file));
            commit.outcomes.push((file.path().to_owned(), outcome));
        } else {
            commit.has_failed |= matches!(outcome, Outcome::Failed(_));
            reporter.tell(file.path(), outcome);
        }

        if commit.files_left == 0 && !commit.replacements.is_empty() {
            check_goes_on()?;
            if let Err(error) = commit.make(reporter) {
                reporter.tell(file.table(), Outcome::Failed(error.in_file(file.table())));
            }
            self.0.remove(file.table());
        }
        Ok(())
    }
}

impl PendingCommit {
    fn log(&self) -> Result<&dyn Log> {
        self.table
            .log()
            .ok_or_else(|| Error::new(ErrorKind::Internal, "a table has lost its log"))
    }

    fn check_possible(&self, dataset: &Dataset, options: &ConvertOptions) -> Result<()> {
        let write = &options.write;
        if write.is_legacy()
            || write.for_spark_2_4
            || write.zoneless_as_wall_clock
            || dataset.reading.wall_clock
        {
            let message = "a Delta table is repaired in place only to the corrected calendar, and keeps the types of its columns";
            return Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("convert it into a new directory"));
        }
        self.log()?.check_rewritable(self.changes_data)?;
        if !options.dry_run && !self.table.location.keeps_names_exclusive()? {
            let message = "this store would let our commit overwrite that of another writer";
            return Err(Error::new(ErrorKind::Unsupported, message).with_advice(
                "use a store with conditional writes, or convert the table into a new directory",
            ));
        }
        Ok(())
    }

    fn make(&mut self, reporter: &mut Reporter) -> Result<()> {
        if self.has_failed {
            let error = Error::new(
                ErrorKind::Other,
                "nothing was committed, since not all affected files could be converted",
            );
            return Err(error.with_advice("settle their errors, and run the conversion again"));
        }
        let outcome = self.log()?.replace(&self.replacements, self.changes_data);
        if let Ok(Commit::Refused(error)) = outcome {
            return Err(error);
        }
        self.replacements.clear();
        outcome.map_err(|error| {
            let message = format!("it is unknown whether the commit was made ({error})");
            Error::new(error.kind(), message)
                .with_advice("run the conversion again, which is safe in either case")
        })?;
        for (path, outcome) in self.outcomes.drain(..) {
            reporter.tell(&path, outcome);
        }
        Ok(())
    }
}

impl Drop for PendingCommit {
    fn drop(&mut self) {
        for (_, new_file) in &self.replacements {
            // This run made the name up. What stays is in no log, so no reader sees it, and VACUUM removes it.
            _ = self
                .log()
                .and_then(|log| log.location_of(&new_file.path)?.remove());
        }
    }
}
