//! The directories below a table's location that its catalog counts as parts of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::names::{is_data, name_of};

/// All paths are below the table's location. The default takes everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// The partitions that lie where their values say. `None` if the catalog lists no partitions.
    listed: Option<HashSet<PathBuf>>,
    on_the_way: HashSet<PathBuf>,
    /// The directories of the other partitions, which are each worked on by themselves.
    apart: HashSet<PathBuf>,
    /// Where a backup or a mirror of the table has those other partitions.
    apart_in_copies: HashSet<PathBuf>,
    /// Those of the listed directories that do not exist.
    pub missing: HashSet<PathBuf>,
}

#[derive(PartialEq)]
pub(super) enum Standing {
    Within,
    Apart,
    Unlisted,
}

impl Scope {
    pub fn new(
        listed: HashSet<PathBuf>,
        apart: HashSet<PathBuf>,
        apart_in_copies: HashSet<PathBuf>,
    ) -> Self {
        let above = listed
            .iter()
            .chain(&apart)
            .flat_map(|directory| directory.ancestors().skip(1));
        let on_the_way = above.map(Path::to_owned).chain([PathBuf::new()]).collect();
        Self {
            listed: Some(listed),
            on_the_way,
            apart,
            apart_in_copies,
            missing: HashSet::new(),
        }
    }

    /// In a copy, a directory that is not listed has to be seen, since its rows would be extra.
    pub fn for_copies(&self) -> Self {
        Self {
            apart: self.apart_in_copies.clone(),
            ..Self::default()
        }
    }

    /// A location may be missing only because it is not mounted, so its outputs are left alone.
    pub(super) fn for_output(&self) -> Self {
        Self {
            apart: &self.apart_in_copies | &self.missing,
            ..Self::default()
        }
    }

    /// If so, the table's own directory need not exist.
    pub(super) fn lists_partitions(&self) -> bool {
        self.listed.is_some()
    }

    pub(super) fn standing_of(&self, relative: &Path) -> Standing {
        if !self.apart.is_empty()
            && relative
                .ancestors()
                .any(|directory| self.apart.contains(directory))
        {
            return Standing::Apart;
        }
        let Some(listed) = &self.listed else {
            return Standing::Within;
        };
        let is_listed = relative
            .ancestors()
            .any(|directory| listed.contains(directory));
        // Markers and logs belong to the table, though no catalog lists them.
        let is_hidden = !is_data(&name_of(relative), true)
            && relative
                .parent()
                .is_some_and(|parent| self.on_the_way.contains(parent));
        if is_listed || is_hidden || self.on_the_way.contains(relative) {
            return Standing::Within;
        }
        Standing::Unlisted
    }
}
