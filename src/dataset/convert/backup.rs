//! Keeps the originals of a conversion in place, under the paths that they have below its root.

use std::path::Path;

use super::copy::{copy, is_copy_of};
use super::places::{Places, refusal};
use crate::dataset::DataFile;
use crate::dataset::listing::Listing;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Condition, Conflict, Entry, Kind, Place, Publication, Role};

#[derive(Clone)]
pub(super) struct Backup(pub Places);

impl Backup {
    /// A backup of `input` in `folder`.
    pub fn new(input: &Entry, folder: Place) -> Result<Self> {
        let place = match input.path().file_name() {
            Some(name) if input.kind() != Kind::Folder => folder.join(name),
            _ => folder,
        };
        Ok(Self(
            Places::new(input, &place).map_err(|error| in_other_words(error, &place))?,
        ))
    }

    pub fn refuse_links_to(&self, files: Vec<DataFile>) -> Result<()> {
        let source = Listing {
            files,
            ..Listing::default()
        };
        self.0
            .refuse_links_between(&source.files, &source)
            .map_err(|error| in_other_words(error, &self.0.output))
    }

    /// Whether the backup holds `file` already. Another file in its place is an error, since none is ever replaced.
    pub fn holds(&self, file: &DataFile) -> Result<bool> {
        let target = self.0.target(file);
        let Some(existing) = target.occupant()? else {
            return Ok(false);
        };
        if is_copy_of(&existing, &file.entry)? {
            return Ok(true);
        }
        Err(refusal(
            "the backup has another file of this name, which is never replaced",
            "choose another `backup`",
            target.path(),
        ))
    }

    /// Returns the names of what is attached to `file`, but not to its backup.
    pub fn save(&self, file: &DataFile) -> Result<Vec<String>> {
        if self.holds(file)? {
            return Ok(Vec::new());
        }
        if self.0.is_folder {
            self.0
                .create_folders(file.relative.parent().unwrap_or(Path::new("")))?;
        }
        let target = self.0.target(file);
        let left_behind = match copy(&file.entry, Role::Backup, &target, &Condition::Create)? {
            Publication::Done { left_behind } => left_behind,
            // A twin of this task may have saved the same file.
            Publication::Refused(_) => Vec::new(),
        };
        // This may soon be the only copy, so it is read back from where it stays.
        if !self.holds(file)? {
            return Err(target.error_of(Conflict::HasChanged));
        }
        Ok(left_behind)
    }
}

/// The checks are those of a mirror, whose messages speak of an output.
fn in_other_words(error: Error, place: &Place) -> Error {
    if error.kind() != ErrorKind::InvalidOption {
        return error;
    }
    refusal(
        "the backup has to be a folder apart from the data",
        "choose another `backup`",
        place.path(),
    )
    .with_source(error)
}
