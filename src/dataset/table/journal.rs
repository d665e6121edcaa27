//! The journal in a backup: what a repair has replaced, by what, and with which options.
//!
//! It is a stored format, which docs/warehouse.md describes. Each entry is a file of its own, so workers need no lock,
//! and it is written before the change that it tells of, so a kill leaves the journal whole.

use std::collections::HashSet;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::names::name_of;
use crate::dataset::store::{Entry, Location, create_unless_there};
use crate::error::{Error, ErrorKind, Result};

/// The name of its directory, at the top of the backup.
pub(super) const JOURNAL: &str = "_parquet_rebase_journal";
const HEADER: &str = "backup.json";
/// A backup of version 1 has no journal.
const VERSION: u32 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Journal {
    /// The backup, by its real path.
    pub backup: Location,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

/// The real paths of the two directories when the first repair ran.
#[derive(Serialize, Deserialize)]
struct Header {
    repaired: String,
    backup: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FileEntry {
    /// Below the backup.
    path: String,
    pub original: Digest,
    replacement: Digest,
    /// The stamp of the replacement, which has the options.
    stamp: String,
}

/// A table with a log keeps its originals itself.
#[derive(Serialize)]
struct TableEntry {
    path: String,
    read_version: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digest {
    size: u64,
    crc32: u32,
}

impl Digest {
    pub fn of(file: &Entry) -> Result<Self> {
        let read = || {
            let mut bytes = file.open()?.read_through();
            let mut checksum = crc32fast::Hasher::new();
            while let block @ [_, ..] = bytes.fill_buf()? {
                checksum.update(block);
                let count = block.len();
                bytes.consume(count);
            }
            Ok(Self {
                size: file.size(),
                crc32: checksum.finalize(),
            })
        };
        read().map_err(|error: Error| error.in_file(file.path()))
    }
}

impl Journal {
    /// The journal that `backup` has, or will have.
    pub fn of(backup: &Location) -> Result<Self> {
        Ok(Self {
            backup: backup.with_path(backup.real_path()?),
        })
    }

    /// Those of the backups among `hidden_directories`.
    pub fn among(root: &Location, hidden_directories: &[PathBuf]) -> Result<Vec<Self>> {
        let journals = hidden_directories
            .iter()
            .filter(|directory| directory.ends_with(JOURNAL));
        journals
            .filter_map(|journal| journal.parent())
            .map(|backup| Self::of(&root.with_path(backup)))
            .collect()
    }

    /// Those that may tell of the files in `directory`: its own and those below it, and those of the directories above.
    pub fn around(directory: &Location, hidden_directories: &[PathBuf]) -> Result<Vec<Self>> {
        let mut journals = Self::among(directory, hidden_directories)?;
        for backup in std::iter::successors(Some(Self::of(directory)?.backup), Location::parent) {
            let journal = Self { backup };
            let is_known = journals
                .iter()
                .any(|known| known.backup.path() == journal.backup.path());
            match journal.directory().is_directory() {
                Ok(true) if !is_known => journals.push(journal),
                // A user may well be let into one directory alone.
                Err(error) if error.kind() != ErrorKind::Denied => return Err(error),
                _ => {}
            }
        }
        Ok(journals)
    }

    fn directory(&self) -> Location {
        self.backup.join(JOURNAL)
    }

    /// Marks the directory as the backup of `repaired`, unless it is one already.
    pub fn begin(&self, repaired: &Location) -> Result<()> {
        self.directory().create_directory(&self.backup)?;
        // A journal of a later version must not get entries of this one.
        self.read::<Header>(HEADER)?;
        let header = Header {
            repaired: text_of(&repaired.real_path()?),
            backup: text_of(self.backup.path()),
        };
        self.write(HEADER, header)
    }

    /// The directory that was repaired, if the backup has a journal.
    pub fn repaired_directory(&self) -> Result<Option<PathBuf>> {
        Ok(self
            .read::<Header>(HEADER)?
            .map(|header| header.repaired.into()))
    }

    /// As [`Self::repaired_directory`], but `None` if the backup has moved. Its table has then most likely moved too.
    pub fn repaired_directory_unless_moved(&self) -> Result<Option<PathBuf>> {
        let header = self
            .read::<Header>(HEADER)?
            .filter(|header| header.backup == text_of(self.backup.path()));
        Ok(header.map(|header| header.repaired.into()))
    }

    /// `saved` is the place of the `original` in the backup.
    pub fn note_file(
        &self,
        saved: &Location,
        original: &Entry,
        replacement: &Entry,
        stamp: String,
    ) -> Result<()> {
        let entry = FileEntry {
            path: self.expect_path_of(saved)?,
            original: Digest::of(original)?,
            replacement: Digest::of(replacement)?,
            stamp,
        };
        self.write(&name_of_file_entry(&entry.path, entry.replacement), entry)
    }

    /// The entry that says that a file with this `digest` has replaced the original at `saved`.
    pub fn entry_of(&self, saved: &Location, digest: Digest) -> Result<Option<FileEntry>> {
        let Some(path) = self.path_of(saved)? else {
            return Ok(None);
        };
        let entry = self.read::<FileEntry>(&name_of_file_entry(&path, digest))?;
        Ok(entry.filter(|entry| entry.path == path && entry.replacement == digest))
    }

    /// `in_backup` is the place that the table would have in the backup.
    pub fn note_table(&self, in_backup: &Location, read_version: u64) -> Result<()> {
        let path = self.expect_path_of(in_backup)?;
        self.write(
            &format!("table-{}-{read_version}.json", key_of(&path)),
            TableEntry { path, read_version },
        )
    }

    /// The versions of a table that repairs with this backup have started from.
    pub fn versions_of_table(&self, in_backup: &Location) -> Result<Vec<u64>> {
        let Some(path) = self.path_of(in_backup)? else {
            return Ok(Vec::new());
        };
        let prefix = format!("table-{}-", key_of(&path));
        let version_in = |name: &String| {
            name.strip_prefix(&prefix)?
                .strip_suffix(".json")?
                .parse()
                .ok()
        };
        Ok(self.names()?.iter().filter_map(version_in).collect())
    }

    /// Where a summary file is kept that lies above the directory that was repaired. `summary` is its real path.
    pub fn place_for_summary(&self, summary: &Path) -> Location {
        self.directory()
            .join(format!("summary-{}", key_of(&text_of(summary))))
    }

    /// The paths of those of `files` that it has an entry for.
    pub fn noted<'a>(&self, files: &[&'a Entry]) -> Result<Vec<&'a Path>> {
        let names = self.names()?;
        let key_in =
            |name: &'_ String| Some(name.strip_prefix("file-")?.split_once('-')?.0.to_owned());
        let keys: HashSet<String> = names.iter().filter_map(key_in).collect();
        let mut noted = Vec::new();
        for file in files {
            if self
                .path_of(&file.location)?
                .is_some_and(|path| keys.contains(&key_of(&path)))
            {
                noted.push(file.path());
            }
        }
        Ok(noted)
    }

    /// The paths of those of `files` that are originals in a backup.
    ///
    /// People restore by copying a backup over its table, journal and all, and they move both. So a directory that is not
    /// where the backup was made counts as one only if it is not the table, and holds nothing but originals.
    pub fn originals<'a>(&self, files: &[&'a Entry]) -> Result<Vec<&'a Path>> {
        let here = text_of(self.backup.path());
        let Some(header) = self
            .read::<Header>(HEADER)?
            .filter(|header| header.repaired != here)
        else {
            return Ok(Vec::new());
        };
        let mut within = Vec::new();
        for file in files {
            if self.path_of(&file.location)?.is_some() {
                within.push(*file);
            }
        }
        let mut noted = self.noted(&within)?;
        if header.backup != here && noted.len() < within.len() {
            noted.clear();
        }
        Ok(noted)
    }

    fn path_of(&self, location: &Location) -> Result<Option<String>> {
        Ok(location
            .real_path()?
            .strip_prefix(self.backup.path())
            .ok()
            .map(text_of))
    }

    fn expect_path_of(&self, location: &Location) -> Result<String> {
        self.path_of(location)?.ok_or_else(|| {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "a link leads from here out of the backup",
            );
            error
                .with_advice("choose another `backup`")
                .in_file(location.path())
        })
    }

    fn names(&self) -> Result<Vec<String>> {
        let entries = self.directory().walk(&|_| false)?;
        Ok(entries
            .iter()
            .map(|entry| name_of(entry.path()).into_owned())
            .collect())
    }

    fn write(&self, name: &str, fields: impl Serialize) -> Result<()> {
        let text = serde_json::to_string(&Versioned {
            version: VERSION,
            fields,
        })
        .map_err(std::io::Error::from)?;
        create_unless_there(&self.directory().join(name), (text + "\n").as_bytes())
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Anything {}

        let Some(file) = self.directory().join(name).head()? else {
            return Ok(None);
        };
        let text = file.read_whole()?;
        let damaged = |error| {
            Error::new(
                ErrorKind::InvalidFile,
                format!("this part of a backup's journal is damaged ({error})"),
            )
            .with_advice("get it back from a copy, or remove the journal's directory")
            .in_file(file.path())
        };
        let Versioned::<Anything> { version, .. } =
            serde_json::from_slice(&text).map_err(damaged)?;
        if version != VERSION {
            let message = format!(
                "this backup has version {version}, and this release knows up to {VERSION}"
            );
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_advice("use a later release")
                .in_file(file.path()));
        }
        Ok(Some(serde_json::from_slice(&text).map_err(damaged)?))
    }
}

/// The paths of those of `files` that are originals in one of these backups.
pub(crate) fn originals_among<'a>(
    journals: &[Journal],
    files: &[&'a Entry],
) -> Result<HashSet<&'a Path>> {
    let mut originals = HashSet::new();
    for journal in journals {
        originals.extend(journal.originals(files)?);
    }
    Ok(originals)
}

/// Fails if one of `files`, which lie below `directory`, is an original in a backup.
pub(crate) fn refuse_originals(
    directory: &Location,
    hidden_directories: &[PathBuf],
    files: &[&Entry],
) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let journals = Journal::around(directory, hidden_directories)?;
    match originals_among(&journals, files)?.into_iter().min() {
        Some(original) => {
            let message = "this is an original in the backup of a repair, which is never replaced";
            Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("choose another place")
                .in_file(original))
        }
        None => Ok(()),
    }
}

fn name_of_file_entry(path: &str, replacement: Digest) -> String {
    format!("file-{}-{:08x}.json", key_of(path), replacement.crc32)
}

/// A path can be too long for a name. One checksum would too often be the same for two files of a warehouse.
fn key_of(path: &str) -> String {
    let backwards: Vec<u8> = path.bytes().rev().collect();
    format!(
        "{:08x}{:08x}",
        crc32fast::hash(path.as_bytes()),
        crc32fast::hash(&backwards)
    )
}

fn text_of(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
