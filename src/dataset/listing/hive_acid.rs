//! The folders of Hive's transactional tables.
//!
//! Each write has a number, and puts its files into `delta_FIRST_LAST`. A compaction or an overwrite makes a wider delta
//! or a `base_LAST`, which supersedes the earlier folders long before Hive removes them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::dataset::DataFile;
use crate::error::{Error, ErrorKind, Result};

/// What the name of one such folder says.
#[derive(Clone, Copy)]
struct Writes {
    /// 0 for a base, which holds everything up to `last`.
    first: u64,
    last: u64,
    /// Set if the folder holds only one statement of its write.
    statement: Option<u64>,
    /// The number of the compaction that made it, or 0.
    visibility: u64,
    is_base: bool,
}

impl Writes {
    /// From a name such as `base_0000005_v0000012` or `delta_0000001_0000001_0000`.
    fn parse(name: &str) -> Option<Self> {
        let (name, visibility) = match name.rsplit_once("_v") {
            Some((name, digits)) => (name, number(digits)?),
            None => (name, 0),
        };
        let (kind, numbers) = name.split_once('_')?;
        let numbers: Vec<u64> = numbers.split('_').map(number).collect::<Option<_>>()?;
        let (first, last, statement) = match (kind, numbers.as_slice()) {
            ("base", &[last]) => (0, last, None),
            ("delta", &[first, last]) => (first, last, None),
            ("delta", &[first, last, statement]) => (first, last, Some(statement)),
            _ => return None,
        };
        Some(Self {
            first,
            last,
            statement,
            visibility,
            is_base: kind == "base",
        })
    }

    fn supersedes(&self, other: &Self) -> bool {
        if self.first != other.first || self.last != other.last {
            return self.first <= other.first && other.last <= self.last;
        }
        // The same writes twice: a compaction holds all their statements, and a later one wins over an earlier.
        match (self.statement, other.statement) {
            (None, Some(_)) => true,
            (own, others) => own == others && self.visibility > other.visibility,
        }
    }
}

/// Hive pads its numbers to seven digits, and a statement's to four. A folder such as `base_2` is someone else's.
fn number(digits: &str) -> Option<u64> {
    let is_padded = digits.len() == 4 || digits.len() >= 7;
    (is_padded && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().ok())?
}

fn writes_of(name: &str) -> Option<Writes> {
    // `base_2019` has the four digits of a statement, but in the place of a write.
    let first_number = name.split('_').nth(1)?;
    Writes::parse(name).filter(|_| first_number.len() >= 7)
}

pub(super) fn is_transaction_folder(name: &str) -> bool {
    writes_of(name).is_some()
}

pub(super) struct Transactions {
    dead_folders: HashSet<PathBuf>,
    /// The folders that hold a base. It supersedes the files that lay in them before the table became transactional.
    with_a_base: HashSet<PathBuf>,
}

impl Transactions {
    /// `folders` includes the empty ones: an empty base is what `TRUNCATE` leaves.
    pub fn of(folders: &[PathBuf]) -> Self {
        let mut by_parent = HashMap::<&Path, Vec<(&PathBuf, Writes)>>::new();
        for folder in folders {
            if let (Some(parent), Some(writes)) = (folder.parent(), writes_of(&name_of(folder))) {
                by_parent.entry(parent).or_default().push((folder, writes));
            }
        }

        let mut transactions = Self {
            dead_folders: HashSet::new(),
            with_a_base: HashSet::new(),
        };
        for (parent, siblings) in by_parent {
            for (folder, writes) in &siblings {
                if siblings.iter().any(|(_, other)| other.supersedes(writes)) {
                    transactions.dead_folders.insert((*folder).clone());
                }
                if writes.is_base {
                    transactions.with_a_base.insert(parent.to_owned());
                }
            }
        }
        transactions
    }

    pub fn is_dead(&self, file: &Path) -> bool {
        let is_from_before_the_base = file
            .parent()
            .is_some_and(|folder| self.with_a_base.contains(folder));
        is_from_before_the_base || self.is_in_dead_folder(file)
    }

    pub fn is_in_dead_folder(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|folder| self.dead_folders.contains(folder))
    }
}

fn name_of(folder: &Path) -> String {
    folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub(super) fn refuse_deleted_rows(file: &DataFile) -> Result<()> {
    for folder in file.folders_below_root() {
        if name_of(folder)
            .strip_prefix("delete_")
            .is_some_and(is_transaction_folder)
        {
            let error = Error::new(
                ErrorKind::Unsupported,
                "this folder lists rows that Hive has deleted from other files",
            );
            return Err(error
                .with_advice("have Hive compact the table first")
                .in_file(folder));
        }
    }
    Ok(())
}
