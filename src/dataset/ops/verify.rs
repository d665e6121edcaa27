//! Verifies a mirror or a repair: pairs each new file with its original, and compares the two by what their rows mean.

use std::collections::HashSet;
use std::path::Path;

use super::in_place::{holds_originals, journals_around};
use super::pairing::FilePairs;
use crate::dataset::backup::BackupContents;
use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::file::ReadSettings;
use crate::dataset::publish::refusal;
use crate::dataset::run::{Outcome, Reporter};
use crate::dataset::source::{Dataset, OpenOptions};
use crate::dataset::store::Location;
use crate::dataset::table::{
    DataFile, FileEntry, Log, Refusal, TableRoot, TableSet, Undo, Undone, files_at_version,
};
use crate::dataset::tasks::{Verify, still_its_original};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

/// A new file with its original, and for a repair the journal's entries.
type Pair = Assignment<Option<Vec<FileEntry>>>;

/// Compares the executor's dataset, which is the old side, with `new`.
pub(super) fn verify(
    new: &Dataset,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    let old = executor.dataset;
    let (Some(old_root), Some(new_root)) =
        (old.tables()?.single_path(), new.tables()?.single_path())
    else {
        return Err(Error::new(
            ErrorKind::InvalidOption,
            "a list of tables is verified against its backup or its mirror, with verify_tables",
        ));
    };
    let journals = journals_around(old_root)?;
    let is_backup =
        holds_originals(old_root, &journals)? || (old.files.is_empty() && !journals.is_empty());
    reporter.tell_refusals(&old.found.refusals);
    let pairs = if is_backup && old_root.is_directory() {
        let (contents, _) =
            BackupContents::read(&old_root.entry.location, new.tables()?, executor.threads())?;
        if contents.iter().all(BackupContents::is_empty) {
            let message = format!(
                "the backup {} has no original of this",
                old_root.entry.path().display()
            );
            return Err(refusal(
                &message,
                "name the backup that its repair was given",
                new_root.entry.path(),
            ));
        }
        pairs_in_backup(
            &old_root.entry.location,
            contents,
            new.tables()?,
            &new.found.refusals,
            reporter,
        )
    } else {
        old.require_files()?;
        if old_root.is_directory() != new_root.is_directory() {
            return Err(refusal(
                "one side is a file, and the other a directory",
                "name two files or two directories, or set `any_order`",
                new_root.entry.path(),
            ));
        }
        reporter.tell_refusals(&new.found.refusals);
        pairs_by_path(
            old_root,
            &new_root.entry.location,
            &new.files,
            is_backup,
            reporter,
        )?
    };
    compare(&pairs, new.reading.clone(), executor, reporter)
}

/// Compares the executor's list of tables with their backup or their mirror at `copies`.
pub(super) fn verify_tables(
    copies: &Path,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    let dataset = executor.dataset;
    let tables = dataset.tables()?;
    if !tables.is_list() {
        return Err(Error::new(
            ErrorKind::InvalidOption,
            "this takes all files of a list of tables",
        ));
    }
    let copies = executor.locate(copies)?;
    tables.refuse_overlap(&copies)?;
    let (contents, is_backup) = BackupContents::read(&copies, tables, executor.threads())?;
    reporter.tell_refusals(&dataset.found.refusals);

    let mut pairs = Vec::new();
    if is_backup {
        pairs = pairs_in_backup(&copies, contents, tables, &[], reporter);
    }
    for root in tables.roots.iter().filter(|_| !is_backup) {
        executor.options.check_not_cancelled()?;
        match pairs_in_mirror(root, &copies.join(&root.in_copies), reporter) {
            Ok(of_root) => pairs.extend(of_root),
            Err(error) => reporter.fail_root(root.entry.path(), error)?,
        }
    }
    let reading_of_copies = ReadSettings {
        rebase: dataset.reading.rebase.for_copies(),
        wall_clock: false,
        ..dataset.reading.clone()
    };
    compare(&pairs, reading_of_copies, executor, reporter)
}

fn compare(
    pairs: &[Pair],
    reading_of_copies: ReadSettings,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    executor.for_each(&Verify { reading_of_copies }, pairs, |position, result| {
        let Assignment { file, original, .. } = &pairs[position];
        let old = original.as_ref().unwrap_or(file);
        let listed = if file.naming.is_some() { file } else { old };
        let (outcome, facts) = result.unwrap_or_else(|error| (Outcome::Failed(error), None));
        reporter.keep_facts(old, facts);
        reporter.tell_about(Some(listed), old.path(), outcome);
        Ok(())
    })
}

fn pair((old, new): (DataFile, DataFile), is_repair: bool) -> Pair {
    Assignment {
        original: Some(old),
        ..Assignment::new(new, is_repair.then(Vec::new), None)
    }
}

fn differs(file: &Path, what: &str, old_root: &Path) -> Outcome {
    let message = format!("{what}, compared with {}", old_root.display());
    Outcome::Differs(Error::new(ErrorKind::InvalidFile, message).in_file(file))
}

/// Reports the files that are missing or extra in `new_root`, and returns the rest.
fn pairs_by_path(
    old: &TableRoot,
    new_root: &Location,
    new_files: &[DataFile],
    mut is_repair: bool,
    reporter: &mut Reporter,
) -> Result<Vec<Pair>> {
    let old_root = old.entry.path();
    let found = FilePairs::new(&old.listing.files, new_files)?;
    if !found.extra.is_empty() && found.are_all_repairs()? {
        is_repair = true;
        let message = "a repair has replaced every file in it, so it is taken for a backup, and no other files are compared";
        reporter.warn(Warning::new(WarningKind::Backup, old_root, message));
    }
    if !is_repair && found.extra.len() + found.missing.len() > 0 {
        let warning = Warning::new(
            WarningKind::UnpairedFiles,
            new_root.path(),
            "its files do not pair with those of the old side",
        );
        reporter
            .warn(warning.with_advice("to compare their rows in whatever files, set `any_order`"));
    }
    for file in found.extra.iter().filter(|_| !is_repair) {
        reporter.tell(
            file.path(),
            differs(file.path(), "this file is extra", old_root),
        );
    }
    for file in &found.missing {
        reporter.tell_file(
            file,
            differs(
                new_root.join(&file.relative).path(),
                "this file is missing",
                old_root,
            ),
        );
    }
    Ok(found
        .pairs
        .into_iter()
        .map(|files| pair(files, is_repair))
        .collect())
}

fn pairs_in_mirror(
    root: &TableRoot,
    mirror: &Location,
    reporter: &mut Reporter,
) -> Result<Vec<Pair>> {
    let mut files = Vec::new();
    if mirror.is_directory()? {
        let mut opening = OpenOptions {
            request: root.request.clone(),
            skips_refused_tables: true,
        };
        opening.request.selection = opening.request.selection.for_copies();
        let copy = Dataset::open_with_options([mirror.path()], &opening)?;
        reporter.tell_refusals(&copy.found.refusals);
        files = copy.files;
    }
    pairs_by_path(root, mirror, &files, false, reporter)
}

/// Accounts for all that the journal has: a file that cannot be compared is reported. `refusals` have not been reported yet.
fn pairs_in_backup(
    backup: &Location,
    contents: Vec<BackupContents>,
    tables: &TableSet,
    refusals: &[Refusal],
    reporter: &mut Reporter,
) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (root, contents) in tables.roots.iter().zip(contents) {
        let missing = |relative: &Path| {
            let expected = root.entry.location.join(relative);
            match refusals
                .iter()
                .find(|refusal| expected.path().starts_with(&refusal.table))
            {
                Some(refusal) => Outcome::Failed(refusal.error.clone()),
                None => differs(expected.path(), "this file is missing", backup.path()),
            }
        };
        for saved in contents.files {
            match saved.live {
                Some(live) => pairs.push(Assignment {
                    original: saved.original,
                    ..Assignment::new(live, Some(saved.entries), None)
                }),
                None => {
                    let live = root.entry.location.join(&saved.relative);
                    reporter.tell(
                        saved.original.as_ref().map_or(live.path(), DataFile::path),
                        missing(&saved.relative),
                    );
                }
            }
        }
        for (relative, read_versions) in contents.delta_versions {
            let table = root.entry.location.join(&relative);
            let mut tables = root.listing.logged_tables.iter();
            let Some(log) = tables
                .find(|table| table.relative == relative)
                .and_then(|table| table.log())
            else {
                match missing(&relative) {
                    Outcome::Differs(_) if !root.request.selection.selects(&relative) => {}
                    outcome => reporter.tell(table.path(), outcome),
                }
                continue;
            };
            match pairs_in_delta_table(root, &relative, log, read_versions, reporter) {
                Ok(of_table)
                    if of_table.is_empty() && root.request.selection.selects(&relative) =>
                {
                    let message = "no live file of this Delta table is from its repair, which did not finish, was undone or was overwritten";
                    reporter.tell(
                        table.path(),
                        Outcome::Differs(
                            Error::new(ErrorKind::InvalidFile, message).in_file(table.path()),
                        ),
                    );
                }
                Ok(of_table) => pairs.extend(of_table),
                Err(error) => {
                    reporter.tell(table.path(), Outcome::Failed(error.in_file(table.path())))
                }
            }
        }
    }
    pairs
}

/// The live files that repairs have written, each with its original in the version that its repair started from.
///
/// It reports the files whose originals are live again.
fn pairs_in_delta_table(
    root: &TableRoot,
    table: &Path,
    log: &dyn Log,
    read_versions: Vec<u64>,
    reporter: &mut Reporter,
) -> Result<Vec<Pair>> {
    let live: Vec<DataFile> = root
        .listing
        .files
        .iter()
        .filter(|file| file.table.relative == table)
        .cloned()
        .collect();
    let selected = live
        .iter()
        .filter_map(|file| Some(file.logged.as_ref()?.path.as_str()))
        .collect();
    for (file, undone) in log.undo_repairs(&Undo {
        selected,
        read_versions: Some(read_versions.clone()),
        is_dry_run: true,
    })? {
        if let Undone::Earlier = undone {
            reporter.tell(file.path(), still_its_original(file.path()));
        }
    }
    let mut seen = HashSet::new();
    let mut pairs = Vec::new();
    for version in read_versions {
        let old = files_at_version(&root.entry.location, table, version, &root.request.storage)?;
        let renamed = FilePairs::new(&old, &live)?
            .pairs
            .into_iter()
            .filter(|(old, new)| old.path() != new.path());
        pairs.extend(
            renamed
                .filter(|(_, new)| seen.insert(new.path().to_owned()))
                .map(|files| pair(files, true)),
        );
    }
    Ok(pairs)
}
