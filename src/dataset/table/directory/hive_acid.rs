//! The directories of Hive's transactional tables.
//!
//! Each write has a number, and puts its files into `delta_FIRST_LAST`. A compaction or an overwrite makes a wider delta
//! or a `base_LAST`, which supersedes the earlier directories long before Hive removes them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::writes::Writes;
use crate::dataset::table::names::{is_part_of_table, is_partition, name_of};
use crate::error::{Error, ErrorKind};

#[derive(Default)]
pub(super) struct Transactions {
    directories: HashSet<PathBuf>,
    dead_directories: HashSet<PathBuf>,
    /// The directories that hold a base. It supersedes whatever lay in them before the table became transactional.
    with_a_base: HashSet<PathBuf>,
}

impl Transactions {
    /// `directories` includes the empty ones: an empty base is what `TRUNCATE` leaves.
    pub fn of(directories: &[PathBuf]) -> Self {
        let mut by_parent = HashMap::<&Path, Vec<&Path>>::new();
        for directory in directories {
            if let Some(parent) = directory.parent() {
                by_parent.entry(parent).or_default().push(directory);
            }
        }

        let mut transactions = Self::default();
        for (parent, siblings) in by_parent {
            let siblings = transactions_among(&siblings);
            for (directory, writes) in &siblings {
                transactions.directories.insert(directory.to_path_buf());
                if siblings.iter().any(|(_, other)| other.supersedes(writes)) {
                    transactions
                        .dead_directories
                        .insert(directory.to_path_buf());
                }
                if writes.is_base {
                    transactions.with_a_base.insert(parent.to_owned());
                }
            }
        }
        transactions
    }

    pub fn is_dead(&self, file: &Path) -> bool {
        self.is_from_before_a_base(file) || self.is_in_dead_directory(file)
    }

    fn is_from_before_a_base(&self, file: &Path) -> bool {
        for directory in file.ancestors().skip(1) {
            if self.with_a_base.contains(directory) {
                return true;
            }
            if self.directories.contains(directory) || is_partition(&name_of(directory)) {
                break;
            }
        }
        false
    }

    pub fn is_in_dead_directory(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|directory| self.dead_directories.contains(directory))
    }
}

/// A name that is not padded may be a table's. It counts beside a delta, and otherwise only if no table stands beside it.
fn transactions_among<'a>(siblings: &[&'a Path]) -> Vec<(&'a Path, Writes)> {
    let has_delta = siblings.iter().any(|directory| {
        Writes::of_directory(&name_of(directory)).is_some_and(|writes| !writes.is_base)
    });
    let has_table = siblings
        .iter()
        .any(|directory| !is_part_of_table(&name_of(directory)));
    let is_among_tables = has_table && !has_delta;

    let mut found = Vec::new();
    for directory in siblings {
        if let Some(writes) = Writes::parse(&name_of(directory))
            && (writes.is_padded || !is_among_tables)
        {
            found.push((*directory, writes));
        }
    }
    found
}

/// Set if `directory` lists rows that are deleted from other files. We cannot apply those.
pub(super) fn refusal_of_deletions(directory: &Path) -> Option<Error> {
    Writes::of_directory(name_of(directory).strip_prefix("delete_")?)?;
    let error = Error::new(
        ErrorKind::Unsupported,
        "this directory lists rows that Hive has deleted from other files",
    );
    Some(
        error
            .with_advice("have Hive compact the table first")
            .in_file(directory),
    )
}
