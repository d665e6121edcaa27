//! The files of all tables in a list, and which tables each belongs to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::definition::Definition;
use super::list::TableList;
use super::parts::{Absent, Search, TableRoot};
use crate::dataset::store::Location;
use crate::dataset::table::kinds::ListOptions;
use crate::dataset::table::listing::{Listing, Refusal};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    pub tables: Vec<Definition>,
    /// Table by table. The first part of each is its own directory.
    pub parts: Vec<TableRoot>,
    /// By the path of each file. A file that tables share is here once.
    pub owners: HashMap<PathBuf, Owners>,
    /// The tables and the partitions that would be parts if their location existed.
    pub absent: Vec<Absent>,
    /// The real paths of all locations, even of those that are missing or skipped.
    locations: HashSet<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct Owners {
    /// The first part that has the file, and repairs it.
    pub part: usize,
    pub tables: Vec<usize>,
}

impl Catalog {
    /// Also gives the files of all tables, each once. A table that cannot be listed whole is among the refusals.
    pub fn open(list: &TableList, request: &ListOptions) -> Result<(Self, Listing)> {
        let mut catalog = Self {
            tables: list.tables.clone(),
            ..Self::default()
        };
        let mut all = Listing::default();
        let mut first_paths = HashMap::new();
        let mut excluded_partitions = Vec::new();
        for (position, table) in list.tables.iter().enumerate() {
            let mut search = Search {
                table,
                position,
                request,
                warnings: Vec::new(),
                unread: Vec::new(),
                excluded_partitions: &mut excluded_partitions,
                absent: Vec::new(),
                locations: &mut catalog.locations,
            };
            match search.parts() {
                Ok(parts) => {
                    all.warnings.append(&mut search.warnings);
                    all.refusals.append(&mut search.unread);
                    catalog.absent.append(&mut search.absent);
                    for part in parts {
                        catalog.add(part, &mut all, &mut first_paths)?;
                    }
                }
                Err(error) => {
                    let location = Path::new(&table.location);
                    all.refusals
                        .push(Refusal::new(location, error.in_file(location)));
                }
            }
        }
        keep_patterns_that_no_part_uses(&mut all.warnings, catalog.parts.len());
        for pattern in &request.selection.excluded {
            if excluded_partitions
                .iter()
                .any(|directory| pattern.covers(directory))
            {
                all.warnings
                    .retain(|warning| warning.message != pattern.message_if_unused());
            }
        }
        Ok((catalog, all))
    }

    /// `first_paths` has the path by which each real file was first found.
    fn add(
        &mut self,
        mut part: TableRoot,
        all: &mut Listing,
        first_paths: &mut HashMap<PathBuf, PathBuf>,
    ) -> Result<()> {
        let real_root = part.root.location.real_path()?;
        for file in &part.listing.files {
            let path = first_paths
                .entry(real_root.join(&file.relative))
                .or_insert_with(|| file.path().to_owned());
            let owners = self.owners.entry(path.clone()).or_insert_with(|| {
                all.files.push(file.clone());
                Owners {
                    part: self.parts.len(),
                    tables: Vec::new(),
                }
            });
            owners.tables.push(part.table);
        }
        all.logged_tables
            .extend(part.listing.logged_tables.iter().cloned());
        all.warnings.append(&mut part.listing.warnings);
        self.parts.push(part);
        Ok(())
    }

    /// Whether `location` lies in a location of the list, or holds one.
    pub fn overlaps(&self, location: &Location) -> Result<bool> {
        let real = location.real_path()?;
        Ok(self
            .locations
            .iter()
            .any(|location| location.starts_with(&real) || real.starts_with(location)))
    }
}

fn keep_patterns_that_no_part_uses(warnings: &mut Vec<Warning>, parts: usize) {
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
        *count == parts
    });
}
