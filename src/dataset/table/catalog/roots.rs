//! Finds the files of one table of a list, in roots that each lie under one directory.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::definition::{Definition, Partition};
use crate::dataset::store::{Entry, Kind, Location, Status};
use crate::dataset::table::data_file::DataFile;
use crate::dataset::table::kinds::{ListOptions, list};
use crate::dataset::table::listing::Refusal;
use crate::dataset::table::names::{
    Naming, PartitionValues, below, directory_for_table, partition_directory, partitions_of,
};
use crate::dataset::table::root::TableRoot;
use crate::dataset::table::scope::Scope;
use crate::dataset::table::walk::Contents;
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

/// Of each cause in each table. One more warning stands for the rest.
const MOST_PATHS_NAMED: usize = 10;

/// Finds the roots of one table.
pub(crate) struct RootFinder<'a> {
    pub table: &'a Definition,
    pub position: usize,
    pub request: &'a ListOptions,
    pub warnings: Vec<Warning>,
    /// The locations that are missing, or hold data in another format.
    pub unread: Vec<Refusal>,
    /// The missing partitions that a pattern leaves out. That pattern is in use, though no file matches it.
    pub excluded_partitions: &'a mut Vec<PathBuf>,
    pub locations: &'a mut BTreeSet<PathBuf>,
}

/// The partitions of a table, by where they lie.
#[derive(Default)]
struct Sorted<'a> {
    /// The directories below the table's that are named by their values.
    usual: HashSet<PathBuf>,
    elsewhere: Vec<(&'a Partition, Location)>,
    /// The directories below the table's that hold any other partition.
    apart: HashSet<PathBuf>,
    /// The partition columns as the usual directories spell and order them.
    columns: Vec<String>,
}

impl<'a> RootFinder<'a> {
    pub fn roots(&mut self) -> Result<Vec<TableRoot>> {
        let table = self.table;
        let location = self.request.storage.locate(Path::new(&table.location))?;
        self.locations.insert(location.real_path()?);
        if let Some(error) = table.refusal() {
            return Err(error);
        }
        let partitions = table.partitions.as_deref().unwrap_or_default();
        let sorted = self.sort(partitions, &location)?;
        let has_own_format =
            |partition: &Partition| table.foreign_format(Some(partition)).is_none();
        if let Some(format) = table
            .foreign_format(None)
            .filter(|_| !partitions.iter().any(has_own_format))
        {
            self.refuse_other_format(&location, Path::new(""), format)?;
            return Ok(Vec::new());
        }

        let in_copies = PathBuf::from(directory_for_table(&table.name));
        let mut roots = Vec::new();
        let mut missing = Vec::new();
        let mut apart_in_copies = HashSet::new();
        for (partition, location) in &sorted.elsewhere {
            let values = in_order_of(&sorted.columns, &partition.values);
            let in_copies = in_copies.join(directory_for(&values));
            apart_in_copies.insert(directory_for(&values));
            match existing_directory(location)? {
                Some(root) => roots.push(self.root(root, in_copies, Scope::default(), &values)?),
                None if self.request.selection.excludes(&directory_for(&values)) => {
                    self.excluded_partitions.push(directory_for(&values))
                }
                None => missing.push(location.path().to_owned()),
            }
        }

        let mut root = existing_directory(&location)?;
        let mut scope = Scope::default();
        if table.partitions.is_some() {
            scope = Scope::new(sorted.usual.clone(), sorted.apart, apart_in_copies);
        }
        if root.is_none() && !roots.is_empty() {
            root = Some(
                location.entry_at(location.path().to_owned(), Status::new(Kind::Directory, 0)),
            );
        }
        match root {
            Some(root) => {
                let mut own = self.root(root, in_copies, scope, &[])?;
                if !own.is_delta_table() {
                    let directories = missing_directories(&sorted.usual, &own);
                    for directory in &directories {
                        if self.request.selection.excludes(directory) {
                            self.excluded_partitions.push(directory.clone());
                        } else {
                            missing.push(location.path().join(directory));
                        }
                    }
                    Arc::make_mut(&mut own.request.selection.scope).missing =
                        directories.into_iter().collect();
                    own.lacks_partitions = !missing.is_empty()
                        || !own.request.selection.scope.missing.is_empty()
                        || !partitions.iter().all(has_own_format);
                    self.warn(
                        WarningKind::NotListed,
                        &own.listing.unlisted,
                        "this is not listed as a partition of",
                        "and is left alone",
                    );
                }
                roots.insert(0, own);
            }
            None => missing.insert(0, location.path().to_owned()),
        }
        for location in missing {
            let error = Error::new(
                ErrorKind::NotFound,
                format!("this location of {} is missing", table.name),
            )
            .with_advice("correct the list, or take the location out of it");
            self.unread
                .push(Refusal::new(&location, error.in_file(&location)));
        }
        let is_included = |file: &DataFile| {
            table
                .plan
                .include
                .iter()
                .any(|pattern| pattern.covers(&file.relative))
        };
        let mut files = roots
            .iter()
            .flat_map(|root| root.listing.files.iter().chain(&root.listing.unselected));
        if !table.plan.include.is_empty() && self.unread.is_empty() && !files.any(is_included) {
            let message = format!(
                "no file of {} matches the \"include\" in its line",
                table.name
            );
            return Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("correct the pattern, or leave it out"));
        }
        Ok(roots)
    }

    /// A table or a partition in another format may hold legacy dates too. `relative` is its place in the table.
    fn refuse_other_format(
        &mut self,
        location: &Location,
        relative: &Path,
        format: &str,
    ) -> Result<()> {
        let selection = &self.request.selection;
        if !location.is_directory()? {
            return Ok(());
        }
        let files = Contents::under(location.path(), location, selection)?.files;
        if files
            .iter()
            .any(|file| selection.selects(&relative.join(below(location.path(), file.path()))))
        {
            let message = format!(
                "this data of {} is neither Parquet nor Avro but {format}, so it cannot be checked",
                self.table.name
            );
            let error = Error::new(ErrorKind::Unsupported, message)
                .with_advice("take it out of the list, or leave its files out with `exclude`");
            self.unread.push(Refusal::new(
                location.path(),
                error.in_file(location.path()),
            ));
        }
        Ok(())
    }

    fn sort(&mut self, partitions: &'a [Partition], table: &Location) -> Result<Sorted<'a>> {
        let real_table = table.real_path()?;
        let mut sorted = Sorted::default();
        let mut foreign = Vec::new();
        let order = order_of_directories(partitions, table)?;
        for partition in partitions {
            let location = match &partition.location {
                Some(location) => self.request.storage.locate(Path::new(location))?,
                None => table.join(directory_for(&in_order_of(&order, &partition.values))),
            };
            let real = location.real_path()?;
            if real_table.starts_with(&real) {
                let error = Error::new(
                    ErrorKind::Unsupported,
                    format!(
                        "this partition of {} holds its whole table",
                        self.table.name
                    ),
                );
                return Err(error
                    .with_advice("list the table without partitions")
                    .in_file(location.path()));
            }
            let within = real.strip_prefix(&real_table).ok().map(Path::to_owned);
            let spelled_within = location
                .path()
                .strip_prefix(table.path())
                .ok()
                .map(Path::to_owned);
            if within.is_none() {
                self.locations.insert(real);
            }

            if let Some(format) = self.table.foreign_format(Some(partition)) {
                foreign.push((location, directory_for(&partition.values), format));
            } else if let Some(directory) = within
                .as_ref()
                .filter(|directory| is_named_by(directory, &partition.values))
            {
                if sorted.usual.is_empty() {
                    sorted.columns = values_of_directory(directory)
                        .into_iter()
                        .map(|(column, _)| column)
                        .collect();
                }
                sorted.usual.insert(directory.clone());
                continue;
            } else {
                sorted.elsewhere.push((partition, location));
            }
            sorted
                .apart
                .extend(within.into_iter().chain(spelled_within));
        }
        // Two partitions may have one directory. It then belongs to both.
        sorted
            .apart
            .retain(|directory| !sorted.usual.contains(directory));
        if sorted.columns.is_empty() {
            sorted.columns = order;
        }
        if foreign.len() < partitions.len() || self.table.foreign_format(None).is_none() {
            for (location, relative, format) in foreign {
                self.refuse_other_format(&location, &relative, format)?;
            }
        }
        Ok(sorted)
    }

    /// `values` are those of a partition that is a root by itself.
    fn root(
        &self,
        root: Entry,
        in_copies: PathBuf,
        scope: Scope,
        values: &[(String, Option<String>)],
    ) -> Result<TableRoot> {
        let mut request = self.request.clone();
        request.selection.scope = Arc::new(scope);
        request.selection.included_by_list = self.table.plan.include.clone();
        let mut listing = list(&root, &request)?;
        if let Some(refusal) = listing.refusals.pop() {
            return Err(refusal.error);
        }
        for file in &mut listing.files {
            let partition = if values.is_empty() {
                partitions_of(&file.relative)
            } else {
                values.to_vec()
            };
            file.naming = Some(Arc::new(Naming {
                table: self.table.name.clone(),
                partition,
                settings: self.table.plan.settings.clone(),
                is_from_a_catalog: self.table.is_from_a_catalog(),
            }));
        }
        Ok(TableRoot {
            table: self.position,
            in_copies,
            ..TableRoot::new(root, request, listing)
        })
    }

    /// The sentence has the table's name between `before` and `after`.
    fn warn(&mut self, kind: WarningKind, paths: &[PathBuf], before: &str, after: &str) {
        let message = format!("{before} {} {after}", self.table.name);
        let (named, rest) = paths.split_at(paths.len().min(MOST_PATHS_NAMED));
        self.warnings
            .extend(named.iter().map(|path| Warning::new(kind, path, &message)));
        self.warnings
            .extend(Warning::for_files(kind, rest, &message));
    }
}

/// The partition columns in the order of the table's directories. A tool that wrote the list may have sorted them.
fn order_of_directories(partitions: &[Partition], table: &Location) -> Result<Vec<String>> {
    const MOST_TRIED: usize = 10;

    let columns_of =
        |values: &PartitionValues| values.iter().map(|(column, _)| column.clone()).collect();
    let may_differ =
        |partition: &&Partition| partition.location.is_none() && partition.values.len() > 1;
    for partition in partitions.iter().filter(may_differ).take(MOST_TRIED) {
        let mut values = partition.values.clone();
        let mut placed = 0;
        let mut candidate = 0;
        while candidate < values.len() {
            values.swap(placed, candidate);
            if table
                .join(directory_for(&values[..=placed].to_vec()))
                .is_directory()?
            {
                placed += 1;
                candidate = placed;
            } else {
                values.swap(placed, candidate);
                candidate += 1;
            }
        }
        if placed == values.len() {
            return Ok(columns_of(&values));
        }
    }
    Ok(partitions
        .first()
        .map(|first| columns_of(&first.values))
        .unwrap_or_default())
}

fn existing_directory(location: &Location) -> Result<Option<Entry>> {
    if location.is_directory()? {
        return Ok(Some(location.entry_at(
            location.path().to_owned(),
            Status::new(Kind::Directory, 0),
        )));
    }
    // An object store may keep an empty directory as an empty object.
    if location
        .head()?
        .is_none_or(|found| found.kind() == Kind::EmptyObject)
    {
        return Ok(None);
    }
    let error = Error::new(ErrorKind::Unsupported, "this location is a file");
    Err(error
        .with_advice("leave it out of the list, and name it by its path")
        .in_file(location.path()))
}

fn missing_directories(listed: &HashSet<PathBuf>, own: &TableRoot) -> Vec<PathBuf> {
    let root = own.entry.path();
    let found: HashSet<&Path> = own
        .listing
        .directories
        .iter()
        .map(|directory| below(root, directory))
        .collect();
    let absent = listed
        .iter()
        .filter(|directory| !found.contains(directory.as_path()));
    let mut missing: Vec<PathBuf> = absent.cloned().collect();
    missing.sort();
    missing
}

fn directory_for(values: &PartitionValues) -> PathBuf {
    values
        .iter()
        .map(|(column, value)| partition_directory(column, value.as_deref()))
        .collect()
}

fn values_of_directory(directory: &Path) -> PartitionValues {
    partitions_of(&directory.join("file"))
}

/// Catalogs keep the names of columns in lower case, and a query may give them in any order.
fn value_of<'a>(values: &'a PartitionValues, column: &str) -> Option<&'a Option<String>> {
    let found = values
        .iter()
        .find(|(name, _)| name.to_lowercase() == column.to_lowercase());
    found.map(|(_, value)| value)
}

fn is_named_by(directory: &Path, values: &PartitionValues) -> bool {
    let named = values_of_directory(directory);
    directory.components().count() == values.len()
        && values
            .iter()
            .all(|(column, value)| value_of(&named, column) == Some(value))
}

fn in_order_of(columns: &[String], values: &PartitionValues) -> PartitionValues {
    columns
        .iter()
        .map(|column| (column.clone(), value_of(values, column).cloned().flatten()))
        .collect()
}
