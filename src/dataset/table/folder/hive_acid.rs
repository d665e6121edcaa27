//! The folders of Hive's transactional tables.
//!
//! Each write has a number, and puts its files into `delta_FIRST_LAST`. A compaction or an overwrite makes a wider delta
//! or a `base_LAST`, which supersedes the earlier folders long before Hive removes them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::writes::Writes;
use crate::dataset::table::names::{is_part_of_table, is_partition, name_of};
use crate::error::{Error, ErrorKind};

#[derive(Default)]
pub(super) struct Transactions {
    folders: HashSet<PathBuf>,
    dead_folders: HashSet<PathBuf>,
    /// The folders that hold a base. It supersedes whatever lay in them before the table became transactional.
    with_a_base: HashSet<PathBuf>,
}

impl Transactions {
    /// `folders` includes the empty ones: an empty base is what `TRUNCATE` leaves.
    pub fn of(folders: &[PathBuf]) -> Self {
        let mut by_parent = HashMap::<&Path, Vec<&Path>>::new();
        for folder in folders {
            if let Some(parent) = folder.parent() {
                by_parent.entry(parent).or_default().push(folder);
            }
        }

        let mut transactions = Self::default();
        for (parent, siblings) in by_parent {
            let siblings = transactions_among(&siblings);
            for (folder, writes) in &siblings {
                transactions.folders.insert(folder.to_path_buf());
                if siblings.iter().any(|(_, other)| other.supersedes(writes)) {
                    transactions.dead_folders.insert(folder.to_path_buf());
                }
                if writes.is_base {
                    transactions.with_a_base.insert(parent.to_owned());
                }
            }
        }
        transactions
    }

    pub fn is_dead(&self, file: &Path) -> bool {
        self.is_from_before_a_base(file) || self.is_in_dead_folder(file)
    }

    fn is_from_before_a_base(&self, file: &Path) -> bool {
        for folder in file.ancestors().skip(1) {
            if self.with_a_base.contains(folder) {
                return true;
            }
            if self.folders.contains(folder) || is_partition(&name_of(folder)) {
                break;
            }
        }
        false
    }

    pub fn is_in_dead_folder(&self, path: &Path) -> bool {
        path.ancestors()
            .any(|folder| self.dead_folders.contains(folder))
    }
}

/// A name that is not padded may be a table's. It counts beside a delta, and otherwise only if no table stands beside it.
fn transactions_among<'a>(siblings: &[&'a Path]) -> Vec<(&'a Path, Writes)> {
    let has_delta = siblings
        .iter()
        .any(|folder| Writes::of_folder(&name_of(folder)).is_some_and(|writes| !writes.is_base));
    let has_table = siblings
        .iter()
        .any(|folder| !is_part_of_table(&name_of(folder)));
    let is_among_tables = has_table && !has_delta;

    let mut found = Vec::new();
    for folder in siblings {
        if let Some(writes) = Writes::parse(&name_of(folder))
            && (writes.is_padded || !is_among_tables)
        {
            found.push((*folder, writes));
        }
    }
    found
}

/// Set if `folder` lists rows that are deleted from other files. We cannot apply those.
pub(super) fn refusal_of_deletions(folder: &Path) -> Option<Error> {
    Writes::of_folder(name_of(folder).strip_prefix("delete_")?)?;
    let error = Error::new(
        ErrorKind::Unsupported,
        "this folder lists rows that Hive has deleted from other files",
    );
    Some(
        error
            .with_advice("have Hive compact the table first")
            .in_file(folder),
    )
}
