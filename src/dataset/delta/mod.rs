//! Delta tables, whose log says which files and rows are live, and what their columns are called.
//!
//! Only `kernel` knows the log's format, and only it needs the feature. The rest sees the log through [`Log`].

mod bounds;
mod columns;
mod files;
#[cfg(feature = "delta")]
mod kernel;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};

use super::table::Table;
use super::{DataFile, Dataset, OpenOptions, Scan, ScanOptions, StorageOptions};
use crate::arrays::leaves;
use crate::error::{Error, ErrorKind, Result};
use crate::location::split_scheme;
use crate::policy::ReadOptions;
use crate::store::Place;
pub(super) use columns::Columns;

pub(super) const LOG_FOLDER: &str = "_delta_log";

/// One version of a table.
#[derive(Debug)]
pub(crate) struct DeltaTable {
    pub place: Place,
    /// A log may name files in other stores.
    storage: StorageOptions,
    pub version: u64,
    pub(super) columns: Columns,
    pub(super) log: Box<dyn Log>,
}

/// The log of a table, as of one version.
pub(super) trait Log: Debug + Send + Sync {
    fn live_files(&self) -> Result<Vec<LogEntry>>;

    /// The positions of the rows that are deleted.
    fn deleted_rows(&self, vector: &DeletionVector) -> Result<Vec<u64>>;

    /// Fails if the protocol does not let us replace files. With `changes_data`, readers get other rows afterwards.
    fn check_rewritable(&self, changes_data: bool) -> Result<()>;

    /// The statistics of a new file, as JSON. `scan` gives its rows in some of the stored `columns`.
    fn statistics(
        &self,
        columns: &Columns,
        scan: &dyn Fn(&[usize]) -> Result<Scan>,
    ) -> Result<String>;

    /// Swaps all these files in one commit, on top of whatever has been committed since this version.
    fn replace(&self, replacements: &[(LogEntry, NewFile)], changes_data: bool) -> Result<Commit>;
}

/// A file that is written, but not yet in the log.
#[derive(Serialize, Deserialize)]
pub(super) struct NewFile {
    /// As in a [`LogEntry`].
    pub path: String,
    pub size: u64,
    /// As [`Log::statistics`] gives them.
    pub statistics: String,
}

/// How a commit has ended, if that is certain.
pub(super) enum Commit {
    Done,
    /// The table is unchanged, for this reason.
    Refused(Error),
}

/// What the log says about one live file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct LogEntry {
    /// A URL, or a path below the table. It is percent-encoded.
    pub path: String,
    pub size: i64,
    /// By the physical name of each column.
    pub partition_values: BTreeMap<String, Option<String>>,
    pub deletion_vector: Option<DeletionVector>,
    /// As JSON.
    #[serde(skip)]
    pub statistics: Option<String>,
}

/// Where the positions of a file's deleted rows are kept. The fields are those of the protocol.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DeletionVector {
    pub storage_type: String,
    pub path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<i32>,
    pub size_in_bytes: i32,
    pub cardinality: i64,
}

/// What a data file is to its Delta table.
#[derive(Debug)]
pub(crate) struct DeltaFile {
    pub table: Arc<DeltaTable>,
    pub(super) logged: LogEntry,
}

impl DeltaTable {
    /// Reads the table's columns at `version`, or else at the latest one.
    #[cfg(feature = "delta")]
    pub(super) fn open(
        place: Place,
        version: Option<u64>,
        storage: &StorageOptions,
    ) -> Result<Self> {
        let path = place.path().to_owned();
        kernel::open(place, version, storage).map_err(|error| error.in_file(path))
    }

    #[cfg(not(feature = "delta"))]
    pub(super) fn open(place: Place, _: Option<u64>, _: &StorageOptions) -> Result<Self> {
        let message = "this is a Delta table, whose log decides which files are live";
        let error = Error::new(ErrorKind::Unsupported, message);
        Err(error
            .with_advice("build with the feature \"delta\", or leave the table out with `exclude`")
            .in_file(place.path()))
    }
}

impl DeltaFile {
    /// A new name in the log's form, for a file that takes this one's place.
    pub(super) fn new_path(&self) -> String {
        let name = format!("part-{:032x}-rebased.parquet", fastrand::u128(..));
        let path = &self.logged.path;
        match path.rsplit_once('/') {
            // A file with a URL may be another table's.
            Some((folder, _)) if split_scheme(Path::new(path)).is_none() => {
                format!("{folder}/{name}")
            }
            _ => name,
        }
    }

    /// A number that changes whenever the file's rows in the table do, though its bytes stay the same.
    pub(super) fn checksum_of_view(&self) -> u32 {
        let mut checksum = crc32fast::Hasher::new();
        if let Some(vector) = &self.logged.deletion_vector {
            checksum.update(
                format!(
                    "{}@{}",
                    vector.path_or_inline_dv,
                    vector.offset.unwrap_or(0)
                )
                .as_bytes(),
            );
        }
        let columns = &self.table.columns;
        for (logical, physical) in leaves::of(&columns.stored)
            .iter()
            .zip(leaves::of(&columns.physical))
        {
            checksum.update(
                format!(
                    "\n{} {} {}",
                    logical.path,
                    physical.path,
                    logical.value_type()
                )
                .as_bytes(),
            );
        }
        checksum.finalize()
    }

    /// Which of the file's `rows` are not deleted. `None` if all are live.
    pub(super) fn live_rows(&self, rows: u64) -> Result<Option<BooleanBuffer>> {
        let Some(vector) = &self.logged.deletion_vector else {
            return Ok(None);
        };
        let deleted = self.table.log.deleted_rows(vector)?;
        let fits = i64::try_from(deleted.len()) == Ok(vector.cardinality)
            && deleted.iter().all(|row| *row < rows);
        let (true, Ok(rows)) = (fits, usize::try_from(rows)) else {
            let error = Error::new(
                ErrorKind::InvalidFile,
                "its deletion vector does not fit the file or the log",
            );
            return Err(error.with_advice("read an earlier `table_version`, or restore the table"));
        };
        let mut is_live = BooleanBufferBuilder::new(rows);
        is_live.append_n(rows, true);
        for row in deleted {
            is_live.set_bit(row as usize, false);
        }
        Ok(Some(is_live.finish()))
    }
}

impl DataFile {
    /// The version at which its table was opened, if that is a Delta table.
    pub fn table_version(&self) -> Option<u64> {
        Some(self.delta.as_ref()?.table.version)
    }
}

impl Dataset {
    /// The live rows of one file of a Delta table, in these `columns` of those that the table stores.
    pub(super) fn scan_of_delta_file(
        file: &DataFile,
        options: ReadOptions,
        columns: &[usize],
    ) -> Result<Scan> {
        let mut dataset = Self::empty(OpenOptions::new())
            .with_rebase_options(options)
            .with_threads(NonZeroUsize::MIN);
        dataset.files.push(file.clone());
        dataset.fixed_schema = file
            .delta
            .as_ref()
            .map(|delta| delta.table.columns.stored_schema());
        Scan::new(
            Arc::new(Table::new(dataset)?),
            columns.to_vec(),
            ScanOptions::new(),
        )
    }

    /// The Delta table that this dataset is, if it has one.
    ///
    /// # Errors
    /// If it has other files too. The log gives the columns, so nothing can be merged into them.
    pub(super) fn only_delta_table(&self) -> Result<Option<&DeltaTable>> {
        match self.delta_tables.as_slice() {
            [] => Ok(None),
            [table] if self.files.iter().all(|file| file.delta.is_some()) => Ok(Some(table)),
            [table, ..] => {
                let message =
                    "this is a Delta table, which cannot be read as one table with other files";
                let error = Error::new(ErrorKind::Unsupported, message);
                Err(error
                    .with_advice("read it alone, or leave it out with `exclude`")
                    .in_file(table.place.path()))
            }
        }
    }
}
