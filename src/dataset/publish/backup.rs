//! Keeps the originals of a conversion in place, under the paths that they have below its root.

use super::copy::{copy, is_copy_of};
use super::route::{Route, refusal};
use crate::dataset::rewrite::Rewrite;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::store::{Conflict, Entry, Kind, Location, Precondition, PutResult, Role};
use crate::dataset::table::names::{is_part_of_table, name_of};
use crate::dataset::table::{DataFile, Journal, Listing, Table, owner_of};
use crate::error::{Error, ErrorKind, Result};

const ANOTHER_BACKUP: &str = "choose another `backup`";

#[derive(Clone)]
pub(crate) struct Backup {
    pub route: Route,
    /// Whether it is the directory of one table in the backup of a list.
    pub is_one_of_many: bool,
}

impl Backup {
    /// A backup of `input` in `directory`.
    pub fn new(input: &Entry, directory: Location) -> Result<Self> {
        refuse_place_in_a_table(input, &directory)?;
        let location = match input.path().file_name() {
            Some(name) if input.kind() != Kind::Directory => directory.join(name),
            _ => directory,
        };
        let route =
            Route::new(input, &location).map_err(|error| in_other_words(error, &location))?;
        Ok(Self::along(route))
    }

    /// As [`Self::new`], for a repair that will add to `directory`. In the backup of a whole warehouse, one table has its own place.
    pub fn for_repair(input: &Entry, mut directory: Location) -> Result<Self> {
        if directory.is_directory()?
            && let Some(repaired) = Journal::of(&directory)?.repaired_directory_unless_moved()?
        {
            let top = if input.kind() == Kind::Directory {
                input.location.clone()
            } else {
                input.location.directory()?
            };
            let Ok(within) = top
                .real_path()?
                .strip_prefix(&repaired)
                .map(std::path::Path::to_owned)
            else {
                let message = format!("this is the backup of {}", repaired.display());
                return Err(refusal(&message, ANOTHER_BACKUP, directory.path()));
            };
            directory = directory.join(within);
        }
        Self::new(input, directory)
    }

    /// For a worker, which relies on the checks of the plan.
    pub fn along(route: Route) -> Self {
        Self {
            route,
            is_one_of_many: false,
        }
    }

    pub fn of_one_among_many(self) -> Self {
        Self {
            is_one_of_many: true,
            ..self
        }
    }

    pub fn refuse_links_to(&self, files: &[DataFile]) -> Result<()> {
        let refused = self.route.refuse_links_between(files, &Listing::default());
        refused.map_err(|error| in_other_words(error, &self.route.output))
    }

    /// The backup of a single file is a directory too.
    fn directory(&self) -> Result<Location> {
        if self.route.is_directory {
            return Ok(self.route.output.clone());
        }
        self.route.output.directory()
    }

    fn journal(&self) -> Result<Journal> {
        Journal::of(&self.directory()?)
    }

    /// Makes the directory and its journal. `tables` are those that will be repaired by a commit.
    pub fn begin<'a>(&self, tables: impl Iterator<Item = &'a Table>) -> Result<()> {
        let mut repaired = self.route.input.clone();
        if !self.route.is_directory {
            repaired = repaired.directory()?;
            self.directory()?.create_directory(&repaired)?;
        }
        let journal = self.journal()?;
        journal.begin(&repaired)?;
        for table in tables {
            if let Some(log) = table.log() {
                journal.note_table(&self.route.output.join(&table.relative), log.version())?;
            }
        }
        Ok(())
    }

    /// Fails if the backup has another file in the place of the input, since none is ever replaced.
    pub fn check_room_for(&self, rewrite: &Rewrite) -> Result<()> {
        let target = self.route.output.join(&rewrite.file.relative);
        holds(&target, &original_of(rewrite, &target)?).map(drop)
    }

    /// Notes that `replacement` is about to take the place of the input of `rewrite`, and saves that.
    ///
    /// Returns the names of what is attached to the input, but not to its backup.
    pub fn save_input(&self, rewrite: &Rewrite, replacement: &Entry) -> Result<Vec<String>> {
        let relative = &rewrite.file.relative;
        let target = self.route.output.join(relative);
        let original = original_of(rewrite, &target)?;
        self.journal()?
            .note_file(&target, &original, replacement, rewrite.stamp.to_string())?;
        self.route.create_directories_above(relative)?;
        save(&original, &target)
    }

    /// `summary` is named by its real path, which may lie above the directory that is repaired.
    pub fn save_summary(&self, summary: &Entry) -> Result<()> {
        let target = match summary.path().strip_prefix(self.route.input.real_path()?) {
            Ok(relative) => {
                self.route.create_directories_above(relative)?;
                self.route.output.join(relative)
            }
            Err(_) => self.journal()?.place_for_summary(summary.path()),
        };
        save(summary, &target).map(drop)
    }
}

/// The file that a restore has to give back. If an outdated repair is done again, the backup has that at `target` already.
fn original_of(rewrite: &Rewrite, target: &Location) -> Result<Entry> {
    if let Some(stamp) = Stamp::in_file(&rewrite.input)?
        && stamp.is_outdated
        && stamp.is_of_a_repair()
        && let Some(saved) = target.head()?
        && stamp.is_made_from_the_like_of(&saved)?
    {
        return Ok(saved);
    }
    Ok(rewrite.original.clone())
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
    // This may soon be the only copy, so it is read back from where it stays.
    if !holds(target, original)? {
        return Err(target.error_of(Conflict::HasChanged));
    }
    Ok(lost_attributes)
}

/// The table's readers would take the originals for rows, and its writers would remove them.
fn refuse_place_in_a_table(input: &Entry, backup: &Location) -> Result<()> {
    let owner = owner_of(backup)?;
    if let Some(kind) = owner.log {
        let message = format!("the backup would lie in {}", kind.kind_of_table());
        return Err(refusal(&message, ANOTHER_BACKUP, backup.path()));
    }
    let is_directory = input.kind() == Kind::Directory;
    let start = if is_directory {
        input.location.clone()
    } else {
        input.location.directory()?
    };
    let table = owner_of(&start)?.directory;
    // The directory of a single file may be anything, unless the file or the backup is named as a part of a table.
    let is_a_table = is_directory
        || is_part_of_table(&name_of(&start.real_path()?))
        || is_part_of_table(&name_of(backup.path()));
    if is_a_table && backup.real_path()?.starts_with(table.path()) {
        return Err(refusal(
            "the backup has to be a directory apart from the data",
            ANOTHER_BACKUP,
            backup.path(),
        ));
    }
    Ok(())
}

/// The checks are those of a mirror, whose messages speak of an output.
fn in_other_words(error: Error, location: &Location) -> Error {
    if error.kind() != ErrorKind::InvalidOption {
        return error;
    }
    refusal(
        "the backup has to be a directory apart from the data",
        ANOTHER_BACKUP,
        location.path(),
    )
    .with_source(error)
}
