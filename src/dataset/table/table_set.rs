//! The tables that an operation works on. A path is a list of one.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::catalog::{Definition, RootFinder, TableList};
use super::data_file::DataFile;
use super::kinds::ListOptions;
use super::listing::{Listing, Refusal};
use super::root::TableRoot;
use crate::dataset::store::Location;
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Default)]
pub(crate) struct TableSet {
    /// Table by table. The first root of each is its own directory.
    pub roots: Vec<TableRoot>,
    /// Set if the tables come from a list.
    pub definitions: Option<Vec<Definition>>,
    /// For a list: the roots that each file or root belongs to. The first of them repairs a file that tables share.
    owners: HashMap<PathBuf, Vec<usize>>,
    /// For a shared file that a later table reaches by another path, the first path.
    aliases: HashMap<PathBuf, PathBuf>,
    /// The real paths of all locations in a list, even of those that are missing or skipped.
    locations: BTreeSet<PathBuf>,
}

impl TableSet {
    pub fn of_path(root: TableRoot) -> Self {
        Self {
            roots: vec![root],
            ..Self::default()
        }
    }

    /// Also gives the files of all tables, each once. A table that cannot be listed whole is among the refusals.
    pub fn of_list(list: &TableList, request: &ListOptions) -> Result<(Self, Listing)> {
        let mut tables = Self {
            definitions: Some(list.tables.clone()),
            ..Self::default()
        };
        let mut all = Listing::default();
        let mut first_paths = HashMap::new();
        let mut excluded_partitions = Vec::new();
        for (position, table) in list.tables.iter().enumerate() {
            let mut finder = RootFinder {
                table,
                position,
                request,
                warnings: Vec::new(),
                unread: Vec::new(),
                excluded_partitions: &mut excluded_partitions,
                locations: &mut tables.locations,
            };
            let refused_before = all.refusals.len();
            match finder.roots() {
                Ok(roots) => {
                    all.warnings.append(&mut finder.warnings);
                    all.refusals.append(&mut finder.unread);
                    for root in roots {
                        tables.add(root, &mut all, &mut first_paths)?;
                    }
                }
                Err(error) => {
                    let location = Path::new(&table.location);
                    all.refusals
                        .push(Refusal::new(location, error.in_file(location)));
                }
            }
            for refusal in &mut all.refusals[refused_before..] {
                refusal.in_list = Some(position);
            }
        }
        keep_patterns_that_no_root_uses(&mut all.warnings, tables.roots.len());
        for pattern in &request.selection.excluded {
            if excluded_partitions
                .iter()
                .any(|directory| pattern.covers(directory))
            {
                all.warnings
                    .retain(|warning| warning.message != pattern.message_if_unused());
            }
        }
        Ok((tables, all))
    }

    /// `first_paths` has the path by which each real file was first found.
    fn add(
        &mut self,
        mut root: TableRoot,
        all: &mut Listing,
        first_paths: &mut HashMap<PathBuf, PathBuf>,
    ) -> Result<()> {
        let real_root = root.entry.location.real_path()?;
        for file in &root.listing.files {
            let path = first_paths
                .entry(real_root.join(&file.relative))
                .or_insert_with(|| file.path().to_owned());
            if path != file.path() {
                self.aliases.insert(file.path().to_owned(), path.clone());
            }
            let owners = self.owners.entry(path.clone()).or_default();
            if owners.is_empty() {
                all.files.push(file.clone());
            }
            owners.push(self.roots.len());
        }
        self.owners
            .entry(root.entry.path().to_owned())
            .or_default()
            .push(self.roots.len());
        all.logged_tables
            .extend(root.listing.logged_tables.iter().cloned());
        all.warnings.append(&mut root.listing.warnings);
        self.roots.push(root);
        Ok(())
    }

    pub fn is_list(&self) -> bool {
        self.definitions.is_some()
    }

    /// The one root, unless the tables come from a list.
    pub fn single_path(&self) -> Option<&TableRoot> {
        self.roots.first().filter(|_| !self.is_list())
    }

    /// The position of the root that repairs `file`.
    pub fn root_of(&self, file: &DataFile) -> usize {
        self.owners.get(file.path()).map_or(0, |owners| owners[0])
    }

    /// The position of the first table that has this `file` of `root`, by whatever path.
    pub fn first_table_of(&self, root: &TableRoot, file: &DataFile) -> usize {
        let owners = self
            .aliases
            .get(file.path())
            .and_then(|first| self.owners.get(first))
            .or(self.owners.get(file.path()));
        owners.map_or(root.table, |owners| self.roots[owners[0]].table)
    }

    /// The own directory of the table that `root` belongs to.
    pub fn first_root_of(&self, root: &TableRoot) -> &TableRoot {
        &self.roots[self.roots.partition_point(|other| other.table < root.table)]
    }

    /// The listed tables that `path` lies in, each with its position.
    pub fn tables_at(&self, path: &Path) -> impl Iterator<Item = (usize, &Definition)> + use<'_> {
        let owners = path.ancestors().find_map(|above| self.owners.get(above));
        let tables = owners
            .into_iter()
            .flatten()
            .map(|root| self.roots[*root].table);
        tables.filter_map(|table| Some((table, self.definitions.as_ref()?.get(table)?)))
    }

    /// Why the table of `root` must not be converted yet, if its plan has an open question.
    pub fn open_question_of(&self, root: &TableRoot) -> Option<Error> {
        self.definitions.as_ref()?.get(root.table)?.open_question()
    }

    /// Fails if the backup or the mirror at `directory` lies in a location of the list, or holds one.
    pub fn refuse_overlap(&self, directory: &Location) -> Result<()> {
        let real = directory.real_path()?;
        let Some(location) = self
            .locations
            .iter()
            .find(|location| location.starts_with(&real) || real.starts_with(location))
        else {
            return Ok(());
        };
        let error = Error::new(
            ErrorKind::InvalidOption,
            format!(
                "this directory overlaps the table location {}",
                location.display()
            ),
        );
        Err(error
            .with_advice("choose a directory apart from the data")
            .in_file(directory.path()))
    }
}

fn keep_patterns_that_no_root_uses(warnings: &mut Vec<Warning>, roots: usize) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    warnings.retain(|warning| {
        if !matches!(
            warning.kind,
            WarningKind::UnusedPattern | WarningKind::UnusedInclude
        ) {
            return true;
        }
        let count = counts.entry(warning.message.clone()).or_default();
        *count += 1;
        *count == roots
    });
}
