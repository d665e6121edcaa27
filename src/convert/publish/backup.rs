//! Keeps the originals of a conversion in place, under the paths that they have below its root.

use std::path::Path;

use super::copy::{copy, is_copy_of};
use super::route::{Route, refusal};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Condition, Conflict, Entry, Kind, Place, Publication, Role};
use crate::table::names::{is_part_of_table, name_of};
use crate::table::{DataFile, Listing, owner_of};

const ANOTHER_BACKUP: &str = "choose another `backup`";

#[derive(Clone)]
pub(crate) struct Backup {
    pub route: Route,
}

impl Backup {
    /// A backup of `input` in `folder`.
    pub fn new(input: &Entry, folder: Place) -> Result<Self> {
        refuse_place_in_a_table(input, &folder)?;
        let place = match input.path().file_name() {
            Some(name) if input.kind() != Kind::Folder => folder.join(name),
            _ => folder,
        };
        let route = Route::new(input, &place).map_err(|error| in_other_words(error, &place))?;
        Ok(Self { route })
    }

    pub fn refuse_links_to(&self, files: &[DataFile]) -> Result<()> {
        let refused = self.route.refuse_links_between(files, &Listing::default());
        refused.map_err(|error| in_other_words(error, &self.route.output))
    }

    /// Whether the backup holds `original` already. Another file in its place is an error, since none is ever replaced.
    pub fn holds(&self, original: &Entry, relative: &Path) -> Result<bool> {
        let target = self.route.output.join(relative);
        let Some(existing) = target.occupant()? else {
            return Ok(false);
        };
        if is_copy_of(&existing, original)? {
            return Ok(true);
        }
        let message = "the backup has another file of this name, which is never replaced";
        Err(refusal(message, ANOTHER_BACKUP, target.path()))
    }

    /// Returns the names of what is attached to `original`, but not to its backup.
    pub fn save(&self, original: &Entry, relative: &Path) -> Result<Vec<String>> {
        if self.holds(original, relative)? {
            return Ok(Vec::new());
        }
        self.route.create_folders_above(relative)?;
        let target = self.route.output.join(relative);
        let left_behind = match copy(original, Role::Backup, &target, &Condition::Create)? {
            Publication::Done { left_behind } => left_behind,
            // A twin of this task may have saved the same file.
            Publication::Refused(_) => Vec::new(),
        };
        // This may soon be the only copy, so it is read back from where it stays.
        if !self.holds(original, relative)? {
            return Err(target.error_of(Conflict::HasChanged));
        }
        Ok(left_behind)
    }
}

/// The table's readers would take the originals for rows, and its writers would remove them.
fn refuse_place_in_a_table(input: &Entry, backup: &Place) -> Result<()> {
    let owner = owner_of(backup)?;
    if let Some(kind) = owner.log {
        let message = format!("the backup would lie in {}", kind.kind_of_table());
        return Err(refusal(&message, ANOTHER_BACKUP, backup.path()));
    }
    let is_folder = input.kind() == Kind::Folder;
    let start = if is_folder {
        input.place.clone()
    } else {
        input.place.folder()?
    };
    let table = owner_of(&start)?.folder;
    // The folder of a single file may be anything, unless the file or the backup is named as a part of a table.
    let is_a_table = is_folder
        || is_part_of_table(&name_of(&start.real_path()?))
        || is_part_of_table(&name_of(backup.path()));
    if is_a_table && backup.real_path()?.starts_with(table.path()) {
        return Err(refusal(
            "the backup has to be a folder apart from the data",
            ANOTHER_BACKUP,
            backup.path(),
        ));
    }
    Ok(())
}

/// The checks are those of a mirror, whose messages speak of an output.
fn in_other_words(error: Error, place: &Place) -> Error {
    if error.kind() != ErrorKind::InvalidOption {
        return error;
    }
    refusal(
        "the backup has to be a folder apart from the data",
        ANOTHER_BACKUP,
        place.path(),
    )
    .with_source(error)
}
