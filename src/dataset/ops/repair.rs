//! Repairs tables in place: survey, decide, rewrite, commit.
//!
//! The work on each file is a [task](crate::dataset::tasks), which the executor runs on threads or on a cluster. A root is a
//! directory that is locked and backed up as one: the path that was opened, or a table or a partition of a list.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::in_place::{ROOTS_PER_PASS, check_can_change, lock_and_prepare};
use super::other_zone::require_choice_if_sentinels_move;
use super::survey::{hold_back, survey};
use crate::dataset::backup::{self, Backup, summaries};
use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::publish::delta::PendingCommit;
use crate::dataset::run::{LockGuard, Outcome, Reporter};
use crate::dataset::store::{Location, Lock};
use crate::dataset::table::{DataFile, TableRoot, TableSet};
use crate::dataset::tasks::{Affected, Convert, Destination, Survey};
use crate::error::{Error, ErrorKind, Result};

/// By the directory of each Delta table.
type Commits = HashMap<PathBuf, PendingCommit>;

pub(super) fn repair(
    backup: Option<&Path>,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    let (dataset, options) = (executor.dataset, executor.options);
    reporter.account_for_every_file();
    let tables = check_input(executor)?;
    let backup = backup
        .map(|path| backup::locate_for_repair(executor.locate(path)?, tables))
        .transpose()?;
    // A path is locked from the start, so that a second run fails at once. A list is locked root by root, in step 3.
    // A dry run takes no lock.
    let path_lock = match tables.single_path() {
        Some(root) => LockGuard::take(
            &root.entry.location,
            root.is_directory(),
            None,
            options,
            reporter,
        )?,
        None => None,
    };
    reporter.tell_refusals(&dataset.found.refusals);
    reporter.refresh_tables_after(dataset.files.iter().map(DataFile::path));

    // 1. Survey every file. No data file changes before all have been seen.
    require_choice_if_sentinels_move(executor)?;
    let mut affected = survey(
        &Survey {
            is_for_iceberg: false,
        },
        executor,
        reporter,
    )?;

    // 2. Decide. One file can hold back its table, and a wrong time zone holds back every file that would be rebased in it.
    hold_back(&mut affected, executor, reporter);
    let mut commits = plan_commits(&mut affected, executor, reporter);
    let roots = by_root(affected, tables);

    let backup = match backup {
        Some(directory) if backup::is_needed(&directory, &roots, tables)? => Some(directory),
        _ => None,
    };
    let backup_lock = backup
        .as_ref()
        .map(|backup| backup::lock(backup, tables, options, reporter))
        .transpose()?
        .flatten();
    for roots in roots.chunks(ROOTS_PER_PASS) {
        // 3. Rewrite. For each file, `Convert` stages the output, verifies it, writes the journal's entry, saves
        // the original and reads it back, removes the table's summary files, and swaps the two.
        let files = lock_and_prepare(
            roots,
            path_lock.as_ref(),
            executor,
            reporter,
            |root, files, lock| {
                let backup = backup
                    .as_ref()
                    .map(|directory| Backup::begin(directory, root, files, tables, options))
                    .transpose()?;
                assign(
                    root,
                    files,
                    backup.map(|backup| backup.route.output).as_ref(),
                    lock,
                )
            },
        )?;
        let files: Vec<_> = files.into_iter().flatten().collect();
        executor.for_each(&Convert::default(), &files, |position, result| {
            let Assignment { file, lock, .. } = &files[position];
            let converted = result.unwrap_or_else(|error| Outcome::Failed(error).into());
            reporter.keep_facts(file, converted.facts);
            let Some(commit) = commits.get_mut(file.table()) else {
                reporter.tell_file(file, converted.outcome);
                return Ok(());
            };

            // 4. Commit. A Delta table gets new files beside the old ones, and one commit swaps them once all are written.
            let is_complete = commit.add(file, converted.outcome, converted.new_file, reporter)?;
            if is_complete && let Some(commit) = commits.remove(file.table()) {
                options.check_not_cancelled()?;
                lock.as_deref().map_or(Ok(()), Lock::check)?;
                if let Err(error) = commit.commit(reporter) {
                    reporter.tell(file.table(), Outcome::Failed(error.in_file(file.table())));
                }
            }
            Ok(())
        })?;
    }
    // Killed workers leave temporary files.
    match backup_lock {
        Some(lock) if executor.has_workers() => lock.location.remove_temporary_files(),
        _ => Ok(()),
    }
}

fn check_input<'a>(executor: &Executor<'a>) -> Result<&'a TableSet> {
    let dataset = executor.dataset;
    executor.options.check_fits(&dataset.reading)?;
    dataset.refuse_unused_patterns(true)?;
    if dataset.reading.avro_schema.is_some() {
        let error = Error::new(
            ErrorKind::InvalidOption,
            "a repair keeps every column, and a reader's schema would drop those that it lacks",
        );
        return Err(error.with_advice("leave `avro_schema` out, or convert into a new directory"));
    }
    let tables = dataset.tables()?;
    if let Some(root) = tables.single_path() {
        dataset.require_files()?;
        check_can_change(root)?;
    }
    Ok(tables)
}

/// One commit for each affected Delta table. A table that cannot take ours is reported, and taken out of `affected`.
fn plan_commits(
    affected: &mut Vec<(DataFile, Affected)>,
    executor: &Executor,
    reporter: &mut Reporter,
) -> Commits {
    let mut commits = BTreeMap::new();
    for (file, finding) in affected.iter().filter(|(file, _)| file.logged.is_some()) {
        let commit = commits
            .entry(file.table().to_owned())
            .or_insert_with(|| PendingCommit::new(file.table.clone()));
        commit.files_left += 1;
        commit.changes_data |= finding.changes_data;
    }
    commits.retain(|table, commit| {
        let possible = commit.check_possible(&executor.dataset.reading, executor.options);
        possible
            .map_err(|error| reporter.tell(table, Outcome::Failed(error.in_file(table))))
            .is_ok()
    });
    affected.retain(|(file, _)| file.logged.is_none() || commits.contains_key(file.table()));
    commits.into_iter().collect()
}

fn by_root(
    affected: Vec<(DataFile, Affected)>,
    tables: &TableSet,
) -> Vec<(&TableRoot, Vec<DataFile>)> {
    let mut roots: BTreeMap<usize, Vec<DataFile>> = BTreeMap::new();
    for (file, _) in affected {
        roots.entry(tables.root_of(&file)).or_default().push(file);
    }
    roots
        .into_iter()
        .map(|(root, files)| (&tables.roots[root], files))
        .collect()
}

/// Tells each of the `files` of `root` where its output goes. `backup` is that of the root.
fn assign(
    root: &TableRoot,
    files: &[DataFile],
    backup: Option<&Location>,
    lock: Option<Arc<LockGuard>>,
) -> Result<Vec<Assignment<Destination>>> {
    let summaries_of = summaries::finder(root)?;
    let destination = |file: &DataFile| match file.logged {
        Some(_) => Destination::Delta,
        None => Destination::InPlace {
            backup: backup.map(|backup| backup.path().to_owned()),
            summaries: summaries_of(file),
        },
    };
    Ok(files
        .iter()
        .map(|file| Assignment::new(file.clone(), destination(file), lock.clone()))
        .collect())
}
