//! The journal in a backup: what a repair has replaced, by what, and with which options.
//!
//! It is a stored format, which CONTRIBUTING.md describes. Each entry is a file of its own, so workers need no lock,
//! and it is written before the change that it tells of, so a kill leaves the journal whole.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::names::name_of;
use super::probes::Probes;
use crate::dataset::parallel;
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
pub(crate) struct Header {
    pub repaired: PathBuf,
    pub backup: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FileEntry {
    /// Below the backup.
    pub path: String,
    pub original: Digest,
    pub replacement: Digest,
    /// The stamp of the replacement, which has the options.
    pub stamp: String,
}

/// A table with a log keeps its originals itself.
#[derive(Serialize, Deserialize)]
pub(crate) struct TableEntry {
    pub path: String,
    pub read_version: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digest {
    size: u64,
    crc32: u32,
}

impl Digest {
    pub fn of(file: &Entry) -> Result<Self> {
        let mut checksum = crc32fast::Hasher::new();
        file.read_blocks(|block| checksum.update(block))?;
        Ok(Self {
            size: file.size(),
            crc32: checksum.finalize(),
        })
    }
}

impl Journal {
    /// The journal that `backup` has, or will have.
    pub fn of(backup: &Location) -> Result<Self> {
        Ok(Self {
            backup: backup.with_path(backup.real_path()?),
        })
    }

    /// The journals that may tell of the files in `directory`: those among its `hidden_directories`, and those above it.
    pub fn around(
        directory: &Location,
        hidden_directories: &[PathBuf],
        probes: &Probes,
    ) -> Result<Vec<Self>> {
        let below = hidden_directories
            .iter()
            .filter(|hidden| hidden.ends_with(JOURNAL))
            .filter_map(|journal| journal.parent());
        let mut journals: Vec<Self> = below
            .map(|backup| Self::of(&directory.with_path(backup)))
            .collect::<Result<_>>()?;
        for backup in std::iter::successors(Some(Self::of(directory)?.backup), Location::parent) {
            let journal = Self { backup };
            let is_known = journals
                .iter()
                .any(|known| known.backup.path() == journal.backup.path());
            if !is_known
                && probes.exists(&journal.directory(), || journal.directory().is_directory())?
            {
                journals.push(journal);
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
        let header = Header {
            repaired: text_of(&repaired.real_path()?).into(),
            backup: text_of(self.backup.path()).into(),
        };
        // Reading it also refuses a journal of a later version, which must not get entries of this one.
        match self.header()? {
            Some(_) => Ok(()),
            None => self.write(HEADER, header),
        }
    }

    pub fn header(&self) -> Result<Option<Header>> {
        self.directory()
            .join(HEADER)
            .head()?
            .map(|file| parse(&file))
            .transpose()
    }

    /// Its header and all its entries.
    pub fn read_all(
        &self,
        threads: usize,
    ) -> Result<(Option<Header>, Vec<FileEntry>, Vec<TableEntry>)> {
        let files = self.directory().walk(&|_| false)?;
        let named = |start: &'static str| {
            files
                .iter()
                .filter(move |file| name_of(file.path()).starts_with(start))
        };
        Ok((
            named(HEADER).next().map(parse).transpose()?,
            parallel::try_map(named("file-").collect(), threads, parse)?,
            named("table-").map(parse).collect::<Result<_>>()?,
        ))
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

    /// `in_backup` is the place that the table would have in the backup.
    pub fn note_table(&self, in_backup: &Location, read_version: u64) -> Result<()> {
        let path = self.expect_path_of(in_backup)?;
        self.write(
            &format!("table-{}-{read_version}.json", key_of(&path)),
            TableEntry { path, read_version },
        )
    }

    /// Where a summary file is kept that lies above the directory that was repaired. `summary` is its real path.
    pub fn location_for_summary(&self, summary: &Path) -> Location {
        self.directory()
            .join(format!("summary-{}", key_of(&text_of(summary))))
    }

    /// The paths of those of `files` that are originals in this backup.
    ///
    /// People restore by copying a backup over its table, journal and all, and they move both. So a directory that is not
    /// where the backup was made counts as one only if it is not the table, and holds nothing but originals.
    pub fn originals<'a>(&self, files: &[&'a Entry]) -> Result<Vec<&'a Path>> {
        let here = PathBuf::from(text_of(self.backup.path()));
        let Some(header) = self.header()?.filter(|header| header.repaired != here) else {
            return Ok(Vec::new());
        };
        let key_in = |entry: &Entry| {
            Some(
                name_of(entry.path())
                    .strip_prefix("file-")?
                    .split_once('-')?
                    .0
                    .to_owned(),
            )
        };
        let keys: HashSet<String> = self
            .directory()
            .walk(&|_| false)?
            .iter()
            .filter_map(key_in)
            .collect();
        let mut noted = Vec::new();
        for file in files {
            match self.path_of(&file.location)? {
                Some(path) if keys.contains(&key_of(&path)) => noted.push(file.path()),
                Some(_) if header.backup != here => return Ok(Vec::new()),
                _ => {}
            }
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

    fn write(&self, name: &str, fields: impl Serialize) -> Result<()> {
        let text = serde_json::to_string(&Versioned {
            version: VERSION,
            fields,
        })
        .map_err(std::io::Error::from)?;
        create_unless_there(&self.directory().join(name), (text + "\n").as_bytes())
    }
}

fn parse<T: DeserializeOwned>(file: &Entry) -> Result<T> {
    #[derive(Deserialize)]
    struct Anything {}

    let text = file.read_whole()?;
    let damaged = |error| {
        Error::new(
            ErrorKind::InvalidFile,
            format!("this part of a backup's journal is damaged ({error})"),
        )
        .with_advice("get it back from a copy, or remove the journal's directory")
        .in_file(file.path())
    };
    let Versioned::<Anything> { version, .. } = serde_json::from_slice(&text).map_err(damaged)?;
    if version != VERSION {
        let message =
            format!("this backup has version {version}, and this release knows up to {VERSION}");
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("use a later release")
            .in_file(file.path()));
    }
    serde_json::from_slice(&text).map_err(damaged)
}

/// The paths of those of `files` that are originals in one of these backups.
pub(crate) fn originals_among<'a>(
    journals: &[Journal],
    files: &[&'a Entry],
) -> Result<HashSet<&'a Path>> {
    let mut within: HashMap<&Path, Vec<&Entry>> = journals
        .iter()
        .map(|journal| (journal.backup.path(), Vec::new()))
        .collect();
    for file in files.iter().filter(|_| !journals.is_empty()) {
        for directory in file.location.real_path()?.ancestors() {
            within
                .get_mut(directory)
                .into_iter()
                .for_each(|files| files.push(file));
        }
    }
    let mut originals = HashSet::new();
    for journal in journals {
        originals.extend(journal.originals(&within[journal.backup.path()])?);
    }
    Ok(originals)
}

/// Fails if one of `files`, which lie below `directory`, is an original in a backup.
pub(crate) fn refuse_originals(
    directory: &Location,
    hidden_directories: &[PathBuf],
    files: &[&Entry],
    probes: &Probes,
) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let journals = Journal::around(directory, hidden_directories, probes)?;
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
