//! Checks the place of a backup, and saves originals in it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::dataset::publish::copy::{copy, is_copy_of};
use crate::dataset::publish::{Route, refusal};
use crate::dataset::rewrite::RewritePlan;
use crate::dataset::run::{Context, ConvertOptions, LockGuard, Reporter};
use crate::dataset::store::{Conflict, Entry, Location, Precondition, PutResult, Role};
use crate::dataset::table::names::{is_part_of_table, name_of};
use crate::dataset::table::{DataFile, Journal, Listing, TableRoot, TableSet, owner_of};
use crate::error::{Error, ErrorKind, Result};

const ANOTHER_BACKUP: &str = "choose another `backup`";
const OVERLAP: &str = "the backup directory overlaps the data";

/// The backup of one root: a directory, or a single file.
pub(crate) struct Backup {
    pub route: Route,
}

/// Checks that `directory` can take the originals of `tables`, and returns the directory to use.
///
/// In the backup of a whole warehouse, one of its tables has its own subdirectory.
pub(crate) fn locate_for_repair(mut directory: Location, tables: &TableSet) -> Result<Location> {
    if let Some(root) = tables.single_path()
        && directory.is_directory()?
        && let Some(header) = Journal::of(&directory)?.header()?
    {
        match root
            .directory()?
            .real_path()?
            .strip_prefix(&header.repaired)
        {
            Ok(within) => directory = directory.join(within),
            // A backup that has moved has most likely moved with its table.
            Err(_) if header.backup != directory.real_path()? => {}
            Err(_) => {
                let message = format!("this is the backup of {}", header.repaired.display());
                return Err(refusal(&message, ANOTHER_BACKUP, directory.path()));
            }
        }
    }
    refuse_overlap(&directory, tables)?;
    Ok(directory)
}

pub(crate) fn refuse_overlap(directory: &Location, tables: &TableSet) -> Result<()> {
    if let Some(kind) = owner_of(directory, &Default::default())?.log {
        let message = format!("the backup would lie in {}", kind.kind_of_table());
        return Err(refusal(&message, ANOTHER_BACKUP, directory.path()));
    }
    let Some(root) = tables.single_path() else {
        return tables.refuse_overlap(directory);
    };
    let top = root.directory()?;
    // The table's readers would take the originals for rows. The directory of a single file may be anything, unless the file or
    // the backup is named as a part of a table.
    let is_a_table = root.is_directory()
        || is_part_of_table(&name_of(&top.real_path()?))
        || is_part_of_table(&name_of(directory.path()));
    if is_a_table
        && directory
            .real_path()?
            .starts_with(owner_of(&top, &root.request.probes)?.directory.path())
    {
        return Err(refusal(OVERLAP, ANOTHER_BACKUP, directory.path()));
    }
    let output = Backup::of_root(root, directory).route.output;
    Route::new(&root.entry, &output)
        .map(drop)
        .map_err(|error| as_overlap(error, &output))
}

/// Whether a repair of these files has anything to put into its backup. A Delta table keeps its originals itself, and is
/// noted only if the backup is that of many tables.
pub(crate) fn is_needed(
    directory: &Location,
    roots: &[(&TableRoot, Vec<DataFile>)],
    tables: &TableSet,
) -> Result<bool> {
    match roots {
        [(root, _)] if !tables.is_list() && root.is_delta_table() => {
            Ok(!Journal::around(directory, &[], &Default::default())?.is_empty())
        }
        _ => Ok(!roots.is_empty()),
    }
}

/// Makes the backup's `directory`, and locks it. The backups of single files may share a directory, which is not locked.
pub(crate) fn lock(
    directory: &Location,
    tables: &TableSet,
    options: &ConvertOptions,
    reporter: &mut Reporter,
) -> Result<Option<Arc<LockGuard>>> {
    match tables.single_path() {
        _ if options.dry_run => return Ok(None),
        Some(root) if !root.is_directory() => return Ok(None),
        Some(root) => Backup::of_root(root, directory)
            .route
            .create_directories(Path::new(""))?,
        None => directory.create_plain_directory()?,
    }
    LockGuard::take(directory, true, None, options, reporter)
}

impl Backup {
    /// The part of the backup at `directory` that is for `root`.
    fn of_root(root: &TableRoot, directory: &Location) -> Self {
        let within = match root.entry.path().file_name() {
            Some(name) if !root.is_directory() => Path::new(name),
            _ => &root.in_copies,
        };
        Self {
            route: Route::unchecked(&root.entry, directory.join(within)),
        }
    }

    /// For a task. `path` is that of the backup of the file's root.
    pub fn of_file(
        file: &DataFile,
        path: Option<&Path>,
        context: &Context,
    ) -> Result<Option<Self>> {
        let output = path.map(|path| context.locate(path)).transpose()?;
        Ok(output.map(|output| Self {
            route: Route::of_file(file, output),
        }))
    }

    fn journal(&self) -> Result<Journal> {
        if self.route.is_directory {
            return Journal::of(&self.route.output);
        }
        Journal::of(&self.route.output.directory()?)
    }

    /// Makes the part of the backup at `directory` that is for these `files` of `root`, with its journal.
    pub fn begin(
        directory: &Location,
        root: &TableRoot,
        files: &[DataFile],
        tables: &TableSet,
        options: &ConvertOptions,
    ) -> Result<Self> {
        let backup = Self::of_root(root, directory);
        let route = &backup.route;
        let (in_delta_tables, plain): (Vec<_>, Vec<_>) = files
            .iter()
            .cloned()
            .partition(|file| file.logged.is_some());
        route
            .refuse_links_between(&plain, &Listing::default())
            .map_err(|error| as_overlap(error, &route.output))?;
        if options.dry_run {
            return Ok(backup);
        }
        if route.is_directory {
            // A table's directory in the backup has to be as closed as the table, even if a partition gets there first.
            Self::of_root(tables.first_root_of(root), directory)
                .route
                .create_directories(Path::new(""))?;
            route.create_directories(Path::new(""))?;
        } else {
            directory.create_directory(&root.directory()?)?;
        }
        let journal = backup.journal()?;
        journal.begin(&root.directory()?)?;
        let read_versions: BTreeMap<_, _> = in_delta_tables
            .iter()
            .filter_map(|file| Some((&file.table.relative, file.table_version()?)))
            .collect();
        for (table, version) in read_versions {
            journal.note_table(&route.output.join(table), version)?;
        }
        Ok(backup)
    }

    /// Fails if the backup has another file in the place of the plan's input, since no original is ever replaced.
    pub fn check_room_for(&self, plan: &RewritePlan) -> Result<()> {
        let target = self.route.output.join(&plan.file.relative);
        holds(&target, &original_of(plan, &target)?).map(drop)
    }

    /// Notes in the journal that `replacement` is about to take the place of the plan's input, and saves the input.
    ///
    /// Returns the names of the attributes that the input has and its backup lacks.
    pub fn save_original(&self, plan: &RewritePlan, replacement: &Entry) -> Result<Vec<String>> {
        let relative = &plan.file.relative;
        let target = self.route.output.join(relative);
        let original = original_of(plan, &target)?;
        self.journal()?
            .note_file(&target, &original, replacement, plan.stamp.to_string())?;
        self.route.create_directories_above(relative)?;
        save(&original, &target)
    }

    /// `summary` is named by its real path, which may lie above the directory that is repaired.
    pub(super) fn save_summary(&self, summary: &Entry) -> Result<()> {
        let target = match summary.path().strip_prefix(self.route.input.real_path()?) {
            Ok(relative) => {
                self.route.create_directories_above(relative)?;
                self.route.output.join(relative)
            }
            Err(_) => self.journal()?.location_for_summary(summary.path()),
        };
        save(summary, &target).map(drop)
    }
}

/// The file that a restore has to give back. If an outdated repair is done again, the backup has that at `target` already.
fn original_of(plan: &RewritePlan, target: &Location) -> Result<Entry> {
    if let Some(stamp) = &plan.input_stamp
        && stamp.is_outdated
        && stamp.is_of_a_repair()
        && let Some(saved) = target.head()?
        && stamp.is_made_from_a_copy_of(&saved)?
    {
        return Ok(saved);
    }
    Ok(plan.held_file.entry.clone())
}

/// Whether `target` is a copy of `original` already. Another file there is an error.
fn holds(target: &Location, original: &Entry) -> Result<bool> {
    let Some(existing) = target.head()? else {
        return Ok(false);
    };
    if is_copy_of(&existing, original)? {
        return Ok(true);
    }
    let message = "the backup has another file of this name, which is never replaced";
    Err(refusal(message, ANOTHER_BACKUP, target.path()))
}

fn save(original: &Entry, target: &Location) -> Result<Vec<String>> {
    if holds(target, original)? {
        return Ok(Vec::new());
    }
    let lost_attributes = match copy(
        original,
        &original.location,
        Role::Backup,
        true,
        target,
        &Precondition::Create,
    )? {
        PutResult::Done { lost_attributes } => lost_attributes,
        // A twin of this task may have saved the same file.
        PutResult::Refused(_) => Vec::new(),
    };
    // The backup may soon be the only copy, so it is read back from where it stays.
    if !holds(target, original)? {
        return Err(target.error_of(Conflict::HasChanged));
    }
    Ok(lost_attributes)
}

/// The checks are those of a mirror, whose messages speak of an output.
fn as_overlap(error: Error, backup: &Location) -> Error {
    if error.kind() != ErrorKind::InvalidOption {
        return error;
    }
    refusal(OVERLAP, ANOTHER_BACKUP, backup.path()).with_source(error)
}
