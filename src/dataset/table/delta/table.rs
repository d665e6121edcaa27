//! A Delta table as the code above sees it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use arrow::datatypes::DataType;
use delta_kernel::SnapshotRef;
use delta_kernel::actions::deletion_vector::{DeletionVectorDescriptor, DeletionVectorStorageType};
use delta_kernel::expressions::ColumnName;
use url::Url;

use super::commit::Swap;
use super::engine::{ROOT, with_engine};
use super::paths::{Paths, is_below_table};
use super::snapshot::snapshot_of;
use super::{features, live_files, schema, statistics, undo};
use crate::dataset::file::Batches;
use crate::dataset::store::{Location, StorageOptions};
use crate::dataset::table::columns::Columns;
use crate::dataset::table::data_file::{ReplaceMode, Table};
use crate::dataset::table::log::{Commit, DeletionVector, Log, LogEntry, NewFile, Undo, Undone};
use crate::dataset::table::names::partition_directory;
use crate::error::{Error, Result};

#[derive(Debug)]
struct DeltaLog {
    paths: Paths,
    snapshot: SnapshotRef,
    columns: Columns,
    indexed_columns: OnceLock<Result<Vec<ColumnName>>>,
}

pub(crate) fn open(
    root: &Location,
    relative: &Path,
    version: Option<u64>,
    storage: &StorageOptions,
) -> Result<Table> {
    let location = root.join(relative);
    let named = |error: Error| error.in_file(location.path());
    let snapshot = snapshot_of(&location, version).map_err(named)?;
    features::check_readable(&snapshot).map_err(named)?;
    let log = DeltaLog {
        columns: with_engine(&location, |_| schema::columns_of(&snapshot)).map_err(named)?,
        paths: Paths {
            table: location.clone(),
            storage: storage.clone(),
        },
        snapshot,
        indexed_columns: OnceLock::new(),
    };
    Ok(Table {
        replace_mode: ReplaceMode::Commit(Box::new(log)),
        ..Table::plain(root, relative)
    })
}

impl Log for DeltaLog {
    fn version(&self) -> u64 {
        self.snapshot.version()
    }

    fn columns(&self) -> &Columns {
        &self.columns
    }

    fn live_files(&self) -> Result<Vec<LogEntry>> {
        live_files::of(&self.snapshot, &self.paths)
    }

    fn location_of(&self, logged: &str) -> Result<Location> {
        self.paths.location_of(logged)
    }

    fn partition_directories(&self, file: &LogEntry) -> PathBuf {
        let mut directories = PathBuf::new();
        for (field, physical_name) in &self.columns.partitions {
            let logged = file.partition_values.get(physical_name).cloned().flatten();
            // In the protocol, an empty value is null.
            let mut value = logged.filter(|value| !value.is_empty());
            if matches!(
                field.data_type(),
                DataType::Date32 | DataType::Timestamp(..)
            ) {
                value = value.map(without_julian_leap_day);
            }
            directories.push(partition_directory(field.name(), value.as_deref()));
        }
        directories
    }

    fn deleted_rows(&self, vector: &DeletionVector) -> Result<Vec<u64>> {
        let mut directory = self.paths.table.clone();
        let mut path = vector.path_or_inline_dv.clone();
        // An engine sees one directory, and a vector with a URL may lie in any.
        if vector.storage_type == DeletionVectorStorageType::PersistedAbsolute.to_string() {
            let file = self.paths.location_of(&path)?;
            directory = file.parent().unwrap_or(file);
            path = format!("{ROOT}{}", path.rsplit('/').next().unwrap_or_default());
        }
        with_engine(&directory, |engine| {
            let storage_type = vector.storage_type.parse()?;
            DeletionVectorDescriptor::try_new(
                storage_type,
                path,
                vector.offset,
                vector.size_in_bytes,
                vector.cardinality,
            )?
            .row_indexes(engine.storage_handler(), &Url::parse(ROOT)?)
        })
    }

    fn check_rewritable(&self, changes_data: bool) -> Result<()> {
        features::check_rewritable(&self.snapshot, changes_data)?;
        features::refuse_other_lists_of_files(&self.paths.table)
    }

    fn new_name(&self) -> String {
        format!("part-{:032x}{}", fastrand::u128(..), undo::REPAIRED_SUFFIX)
    }

    fn path_beside(&self, old: &LogEntry, name: &str) -> String {
        match old.path.trim_start_matches("./").rsplit_once('/') {
            // A file with an absolute path may be another table's.
            Some((directory, _)) if is_below_table(&old.path) => format!("{directory}/{name}"),
            _ => name.to_owned(),
        }
    }

    fn statistics(&self, scan: &dyn Fn(&[usize]) -> Result<Batches>) -> Result<String> {
        let find_indexed = || {
            with_engine(&self.paths.table, |engine| {
                statistics::indexed_columns(&self.snapshot, engine)
            })
        };
        let indexed = self
            .indexed_columns
            .get_or_init(find_indexed)
            .as_ref()
            .map_err(Error::clone)?;
        statistics::collect(&self.snapshot, indexed, &self.columns, scan)
    }

    fn replace(&self, replacements: &[(LogEntry, NewFile)], changes_data: bool) -> Result<Commit> {
        let swap = Swap {
            paths: &self.paths,
            read: &self.snapshot,
            replacements,
            changes_data,
            is_restore: false,
        };
        swap.commit()
    }

    fn undo_repairs(&self, undo: &Undo) -> Result<Vec<(Location, Undone)>> {
        undo::undo_repairs(self, &self.paths, &self.snapshot, undo)
    }
}

/// Spark 2.4 logs the label that it saw. One such as 1500-02-29 becomes 1 March, as it does in a file.
fn without_julian_leap_day(label: String) -> String {
    if let Some((year, time)) = label.split_once("-02-29")
        && year
            .parse::<u32>()
            .is_ok_and(|year| year < 1582 && year % 100 == 0 && year % 400 != 0)
    {
        return format!("{year}-03-01{time}");
    }
    label
}
