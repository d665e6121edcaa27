//! Undoes a repair: gives back the originals of the files that are still what the repair left.

use std::path::{Path, PathBuf};

use super::in_place::{ROOTS_PER_PASS, check_can_change, lock_and_prepare};
use crate::dataset::backup::{self, BackupContents, SavedFile, summaries};
use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::publish::{refusal, refuse_link};
use crate::dataset::run::{ConvertOptions, LockGuard, Outcome, Reporter};
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::{DataFile, Refusal, ReplaceMode, Table, TableRoot, Undo, Undone};
use crate::dataset::tasks::{GONE, Restore, kept};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

const NAME_THE_BACKUP: &str = "set `backup` to the directory that the repair was given";

pub(super) fn restore(
    backup: Option<&Path>,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    let (dataset, options) = (executor.dataset, executor.options);
    dataset.refuse_unused_patterns(true)?;
    let tables = dataset.tables()?;
    let mut path_lock = None;
    if let Some(root) = tables.single_path() {
        check_can_change(root)?;
        path_lock = LockGuard::take(
            &root.entry.location,
            root.is_directory(),
            None,
            options,
            reporter,
        )?;
    }

    // The journal says what the repair has changed. A Delta table that is named itself needs none.
    let backup = backup.filter(|_| !tables.single_path().is_some_and(TableRoot::is_delta_table));
    let mut contents = match (
        backup,
        tables.roots.iter().find(|root| !root.is_delta_table()),
    ) {
        (Some(backup), _) => read_backup(backup, executor, reporter)?,
        (None, Some(root)) => {
            return Err(refusal(
                "only a Delta table keeps its own originals",
                NAME_THE_BACKUP,
                root.entry.path(),
            ));
        }
        (None, None) => tables
            .roots
            .iter()
            .map(|_| BackupContents::default())
            .collect(),
    };
    if tables.is_list() {
        reporter.tell_refusals(&dataset.found.refusals);
    }

    let mut not_back = Vec::new();
    let mut report = |file: Option<&DataFile>,
                      location: &Location,
                      outcome: Outcome,
                      reporter: &mut Reporter| {
        if matches!(outcome, Outcome::Kept(_) | Outcome::Failed(_)) {
            not_back.push(location.real_path()?);
        }
        reporter.tell_about(file, location.path(), outcome);
        Ok(())
    };
    for (root, contents) in tables.roots.iter().zip(&mut contents) {
        for saved in std::mem::take(&mut contents.files) {
            let location = root.entry.location.join(&saved.relative);
            match obstacle(&saved, &location, &dataset.found.refusals) {
                Some(outcome) => report(None, &location, outcome, reporter)?,
                None => contents.files.push(saved),
            }
        }
    }
    let live_files = contents
        .iter()
        .flat_map(|contents| &contents.files)
        .flat_map(|saved| &saved.live);
    reporter.refresh_tables_after(live_files.map(DataFile::path));

    let roots: Vec<_> = tables
        .roots
        .iter()
        .zip(contents)
        .filter(|(_, contents)| backup.is_none() || !contents.is_empty())
        .collect();
    let mut waiting_summaries = Vec::new();
    for roots in roots.chunks(ROOTS_PER_PASS) {
        let locked = lock_and_prepare(
            roots,
            path_lock.as_ref(),
            executor,
            reporter,
            |root, contents, lock| Ok((root, contents, summaries::finder(root)?, lock)),
        )?;
        let mut files = Vec::new();
        for (root, contents, summaries_of, lock) in &locked {
            for table in &root.listing.logged_tables {
                let read_versions = contents.delta_versions.get(&table.relative).cloned();
                if (read_versions.is_some() || backup.is_none())
                    && let Err(error) = undo_commits(root, table, read_versions, options, reporter)
                {
                    options.check_not_cancelled()?;
                    reporter.tell(
                        table.location.path(),
                        Outcome::Failed(error.in_file(table.location.path())),
                    );
                }
            }
            for (saved, live) in contents
                .files
                .iter()
                .filter_map(|saved| Some((saved, saved.live.clone()?)))
            {
                let input = (saved.entries.clone(), summaries_of(&live));
                files.push(Assignment {
                    original: saved.original.clone(),
                    ..Assignment::new(live, input, lock.clone())
                });
            }
            waiting_summaries.extend(&contents.summaries);
        }
        executor.for_each(&Restore, &files, |position, result| {
            let file = &files[position].file;
            report(
                Some(file),
                &file.entry.location,
                result.unwrap_or_else(Outcome::Failed),
                reporter,
            )
        })?;
    }
    for (saved, location) in waiting_summaries.into_iter().filter(|_| !options.dry_run) {
        if let Err(error) = restore_summary(saved, location, &not_back, reporter) {
            reporter.tell(location.path(), Outcome::Failed(error));
        }
    }
    Ok(())
}

/// What the backup at `path` has for each root.
fn read_backup(
    path: &Path,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<Vec<BackupContents>> {
    let tables = executor.dataset.tables()?;
    let directory = executor.locate(path)?;
    backup::refuse_overlap(&directory, tables)?;
    let (contents, has_journal) = BackupContents::read(&directory, tables, executor.threads())?;
    // Only a backup of version 1 has no journal, and that release knew no lists.
    if !has_journal && (tables.is_list() || contents.iter().all(BackupContents::is_empty)) {
        return Err(refusal(
            "there is no original here",
            NAME_THE_BACKUP,
            directory.path(),
        ));
    }
    for table in executor
        .dataset
        .found
        .logged_tables
        .iter()
        .filter(|table| !has_journal && table.log().is_some())
    {
        let message = "the backup does not tell whether this table was repaired with it; to restore it, name the table itself";
        reporter.warn(Warning::new(
            WarningKind::NotRestored,
            table.location.path(),
            message,
        ));
    }
    // A repaired Delta table that cannot be opened any more.
    for (root, contents) in tables.roots.iter().zip(&contents) {
        for relative in contents.delta_versions.keys() {
            let table = root.entry.location.join(relative);
            let is_open = root
                .listing
                .logged_tables
                .iter()
                .any(|table| table.relative == *relative);
            match obstacle(
                &SavedFile::default(),
                &table,
                &executor.dataset.found.refusals,
            )
            .filter(|_| !is_open)
            {
                Some(Outcome::Kept(_)) if !root.request.selection.selects(relative) => {}
                Some(outcome) => reporter.tell(table.path(), outcome),
                None => {}
            }
        }
    }
    Ok(contents)
}

/// Why the original cannot go back to `location`, as far as the listing shows.
fn obstacle(saved: &SavedFile, location: &Location, refusals: &[Refusal]) -> Option<Outcome> {
    if let Some(refusal) = refusals
        .iter()
        .find(|refusal| location.path().starts_with(&refusal.table))
    {
        return Some(Outcome::Failed(refusal.error.clone()));
    }
    match &saved.live {
        None => Some(kept(location.path(), GONE)),
        Some(file) if matches!(file.table.replace_mode, ReplaceMode::Overwrite) => {
            refuse_link(file).err().map(Outcome::Failed)
        }
        Some(_) => Some(kept(
            location.path(),
            "a log owns this file by now, so it stays",
        )),
    }
}

/// Undoes the repairs of a Delta table that started from `read_versions`, or else all of them.
fn undo_commits(
    root: &TableRoot,
    table: &Table,
    read_versions: Option<Vec<u64>>,
    options: &ConvertOptions,
    reporter: &mut Reporter,
) -> Result<()> {
    let Some(log) = table.log() else {
        return Ok(());
    };
    options.check_not_cancelled()?;
    let own_files = root
        .listing
        .files
        .iter()
        .filter(|file| file.table.relative == table.relative);
    let selected = own_files
        .filter_map(|file| Some(file.logged.as_ref()?.path.as_str()))
        .collect();
    for (location, undone) in log.undo_repairs(&Undo {
        selected,
        read_versions,
        is_dry_run: options.dry_run,
    })? {
        let outcome = match undone {
            Undone::Now => Outcome::Restored,
            Undone::Earlier => Outcome::AlreadyDone,
            Undone::Not(reason) => kept(location.path(), reason),
        };
        reporter.tell(location.path(), outcome);
    }
    Ok(())
}

/// `not_back` has the real paths of the files whose originals stay in the backup.
fn restore_summary(
    saved: &Entry,
    location: &Location,
    not_back: &[PathBuf],
    reporter: &mut Reporter,
) -> Result<()> {
    let directory = location.directory()?;
    if location.head()?.is_none()
        && (not_back
            .iter()
            .any(|file| file.starts_with(directory.path()))
            || !summaries::put_back(saved, location)?)
    {
        let message =
            "this summary stays in the backup, since not all the files that it describes are back";
        reporter.warn(Warning::new(
            WarningKind::NotRestored,
            location.path(),
            message,
        ));
    }
    Ok(())
}
