//! What a backup holds for some tables. Its journals say what has to be there, and its listing what is.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::summaries::{is_summary, possible_above};
use crate::dataset::parallel;
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::names::below;
use crate::dataset::table::{DataFile, Digest, FileEntry, Journal, TableSet, list_backup};
use crate::error::{Error, ErrorKind, Result};

/// The part of a backup that is for one root.
#[derive(Default)]
pub(crate) struct BackupContents {
    pub files: Vec<SavedFile>,
    /// Each summary file, with the real location that it came from.
    pub summaries: Vec<(Entry, Location)>,
    /// By the path of a Delta table below the root: the versions that its repairs started from.
    pub delta_versions: BTreeMap<PathBuf, Vec<u64>>,
}

/// A file that a repair has replaced.
#[derive(Default)]
pub(crate) struct SavedFile {
    /// Its path below the root.
    pub relative: PathBuf,
    /// What the table has there now.
    pub live: Option<DataFile>,
    /// `None` if it is missing from the backup, or empty.
    pub original: Option<DataFile>,
    /// Empty in a backup of version 1, which has no journal.
    pub entries: Vec<FileEntry>,
}

impl BackupContents {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.summaries.is_empty() && self.delta_versions.is_empty()
    }

    /// Reads the backup in `directory`. Returns its contents for each root of `tables`, and whether a journal is about those.
    pub fn read(
        directory: &Location,
        tables: &TableSet,
        threads: usize,
    ) -> Result<(Vec<Self>, bool)> {
        let real = directory.real_path()?;
        let listing = list_backup(&directory.entry()?)?;
        let journals =
            Journal::around(directory, &listing.hidden_directories, &Default::default())?;
        let read = parallel::try_map(journals.iter().collect(), threads, |journal| {
            journal.read_all(threads / journals.len())
        })?;

        let mut roots = BTreeMap::new();
        // From a real directory in the backup to the one that it is the backup of.
        let mut origins = HashMap::new();
        for (position, root) in tables.roots.iter().enumerate().rev() {
            roots.insert(root.entry.location.real_path()?, position);
            origins.insert(real.join(&root.in_copies), root.directory()?.real_path()?);
        }
        // A table is found by its location. Only if it has moved does its place in the backup count.
        let mut has_journal = journals
            .iter()
            .any(|journal| origins.contains_key(journal.backup.path()));
        for (journal, (header, ..)) in journals.iter().zip(&read) {
            let start = if real.starts_with(journal.backup.path()) {
                &real
            } else {
                journal.backup.path()
            };
            let Some(repaired) = header
                .as_ref()
                .map(|header| header.repaired.join(below(journal.backup.path(), start)))
            else {
                continue;
            };
            let holds_a_root = roots
                .range(repaired.clone()..)
                .next()
                .is_some_and(|(root, _)| root.starts_with(&repaired));
            if holds_a_root || repaired.ancestors().any(|above| roots.contains_key(above)) {
                origins.insert(start.to_owned(), repaired);
                has_journal = true;
            }
        }
        let live_path = |saved: &Path| {
            saved
                .ancestors()
                .find_map(|above| Some(origins.get(above)?.join(below(above, saved))))
        };
        // The root that `saved` is for, and its path below that.
        let place_of = |saved: &Path| {
            let live = live_path(saved)?;
            live.ancestors().find_map(|above| {
                Some((
                    *roots.get(above)?,
                    below(above, &live).components().collect::<PathBuf>(),
                ))
            })
        };

        let mut contents: Vec<Self> = tables.roots.iter().map(|_| Self::default()).collect();
        let mut files: BTreeMap<PathBuf, SavedFile> = BTreeMap::new();
        for (journal, (_, entries, delta_tables)) in journals.iter().zip(read) {
            for entry in entries {
                files
                    .entry(journal.backup.path().join(&entry.path))
                    .or_default()
                    .entries
                    .push(entry);
            }
            for table in delta_tables {
                if let Some((root, relative)) = place_of(&journal.backup.path().join(&table.path)) {
                    contents[root]
                        .delta_versions
                        .entry(relative)
                        .or_default()
                        .push(table.read_version);
                }
            }
        }
        for original in listing.files {
            let saved = files.entry(real.join(&original.relative)).or_default();
            saved.original = Some(original);
        }
        let mut live_files = HashMap::new();
        for (position, root) in tables.roots.iter().enumerate() {
            live_files.extend(
                root.listing
                    .files
                    .iter()
                    .map(|file| ((position, file.relative.clone()), file)),
            );
        }
        for (saved, file) in files {
            if let Some(place @ (root, _)) = place_of(&saved)
                && (!tables.roots[root].is_directory()
                    || tables.roots[root].request.selection.selects(&place.1))
            {
                let live = live_files.get(&place).map(|file| (*file).clone());
                contents[root].files.push(SavedFile {
                    relative: place.1,
                    live,
                    ..file
                });
            }
        }

        for summary in listing
            .hidden_files
            .into_iter()
            .filter(|file| is_summary(file.path()))
        {
            let saved = real.join(below(directory.path(), summary.path()));
            if let (Some((root, _)), Some(live)) = (place_of(&saved), live_path(&saved)) {
                contents[root]
                    .summaries
                    .push((summary, tables.roots[root].entry.location.with_path(live)));
            }
        }
        let by_directory: HashMap<&Path, &Journal> = journals
            .iter()
            .map(|journal| (journal.backup.path(), journal))
            .collect();
        for (root, contents) in tables
            .roots
            .iter()
            .zip(&mut contents)
            .filter(|(_, contents)| !contents.files.is_empty())
        {
            let in_backup = real.join(&root.in_copies);
            for location in possible_above(root)? {
                for journal in in_backup
                    .ancestors()
                    .filter_map(|directory| by_directory.get(directory))
                {
                    let saved = journal.location_for_summary(location.path()).head()?;
                    contents
                        .summaries
                        .extend(saved.map(|saved| (saved, location.clone())));
                }
            }
        }
        Ok((contents, has_journal))
    }
}

/// Fails unless `original` has the bytes that the journal's `entry` noted.
pub(crate) fn check_is_saved_original(original: &Entry, entry: &FileEntry) -> Result<()> {
    if Digest::of(original)? == entry.original {
        return Ok(());
    }
    let error = Error::new(
        ErrorKind::InvalidFile,
        "this is not the original that the repair saved",
    );
    Err(error
        .with_advice("get it back from a copy of the backup")
        .in_file(original.path()))
}

pub(crate) fn original_is_gone(live: &Path) -> Error {
    let error = Error::new(
        ErrorKind::NotFound,
        "the journal has this file, but its original in the backup is gone or empty",
    );
    error
        .with_advice("get it back from a copy of the backup")
        .in_file(live)
}
