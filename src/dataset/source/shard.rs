//! Cuts a dataset into pieces that other processes can open without listing it again.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serde::{Deserialize, Serialize};

use super::dataset::{Dataset, OpenedPaths};
use super::envelope;
use crate::dataset::file::ReadSettings;
use crate::dataset::store::{Status, StorageOptions};
use crate::dataset::table::names::Naming;
use crate::dataset::table::{self, DataFile, FixedSchema, ListOptions, LogEntry, Table};
use crate::error::{Error, Result};
use crate::panics::catch_decoder_panic;

/// Opening a file takes about as long as reading this many bytes of it.
const WEIGHT_OF_A_FILE: u64 = 1 << 20;

/// Some files of a [`Dataset`] with its settings, for a worker to scan or inspect.
///
/// It displays as text that parses back in the same release. The text holds no credentials.
///
/// ```
/// use parquet_rebase::dataset::{Dataset, Shard, StorageOptions};
///
/// let files = ["testdata/spark-4.3.0-legacy.avro", "testdata/spark-4.3.0-legacy-int96.parquet"];
/// let shards = Dataset::open(files)?.with_fixed_schema()?.shards(2.try_into()?)?;
/// let sent = shards[1].to_string();
///
/// let on_worker = sent.parse::<Shard>()?.open(&StorageOptions::new())?;
/// assert!(on_worker.files()[0].path().ends_with(files[1]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shard(String);

/// What a shard's text holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct SentDataset {
    tables: Vec<SentTable>,
    reading: ReadSettings,
    file_column: Option<String>,
    threads: Option<NonZeroUsize>,
    fixed_schema: Option<SentSchema>,
}

#[derive(Serialize, Deserialize)]
struct SentSchema {
    ipc_stream: Vec<u8>,
    partition_columns: usize,
    order: Vec<usize>,
    conflicts: BTreeMap<usize, Error>,
}

#[derive(Serialize, Deserialize)]
struct SentTable {
    root: PathBuf,
    relative: PathBuf,
    /// Set if the worker has to read the table's log.
    version: Option<u64>,
    files: Vec<SentFile>,
}

#[derive(Serialize, Deserialize)]
struct SentFile {
    relative: PathBuf,
    status: Status,
    logged: Option<LogEntry>,
    naming: Option<Naming>,
}

impl Dataset {
    /// Cuts the files, in their order, into at most `count` shards that are about equal work.
    ///
    /// For shards that all scan with the same columns and types, call [`Self::with_fixed_schema`] first. Local paths
    /// become absolute, and must lead to the same files on the workers.
    ///
    /// # Errors
    /// If the rebase options have a fallback zone, or a path is not UTF-8.
    pub fn shards(&self, count: NonZeroUsize) -> Result<Vec<Shard>> {
        let mut shards = Vec::new();
        for files in even_ranges(&self.files, count) {
            shards.push(Shard(envelope::seal(&SentDataset::new(
                self,
                &self.files[files],
            )?)?));
        }
        Ok(shards)
    }

    /// All of its files as one shard, even if it has none.
    #[doc(hidden)]
    pub fn to_shard(&self) -> Result<Shard> {
        Ok(Shard(envelope::seal(&SentDataset::new(
            self,
            &self.files,
        )?)?))
    }
}

/// At most `count` ranges, none of them empty, that together cover `files`.
pub(crate) fn even_ranges(files: &[DataFile], count: NonZeroUsize) -> Vec<Range<usize>> {
    let weight = |file: &DataFile| u128::from(file.size()) + u128::from(WEIGHT_OF_A_FILE);
    let total: u128 = files.iter().map(weight).sum();
    let count = count.get().min(files.len()) as u128;

    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut weight_before = 0;
    let mut current_share = None;
    for (position, file) in files.iter().enumerate() {
        // A file goes to the share in which its middle falls.
        let share = (weight_before + weight(file) / 2) * count / total;
        match ranges.last_mut() {
            Some(range) if current_share == Some(share) => range.end += 1,
            _ => ranges.push(position..position + 1),
        }
        current_share = Some(share);
        weight_before += weight(file);
    }
    ranges
}

impl Shard {
    /// The dataset of its files, which can be scanned and inspected, but not converted.
    ///
    /// # Errors
    /// If this build lacks the files' store, or the text was changed.
    pub fn open(&self, storage: &StorageOptions) -> Result<Dataset> {
        envelope::open::<SentDataset>(&self.0)?.open(storage)
    }
}

impl SentDataset {
    /// These `files`, with the settings of `dataset`.
    pub fn new(dataset: &Dataset, files: &[DataFile]) -> Result<Self> {
        let of_one_table =
            |left: &DataFile, right: &DataFile| Arc::ptr_eq(&left.table, &right.table);
        Ok(Self {
            tables: files
                .chunk_by(of_one_table)
                .map(SentTable::new)
                .collect::<Result<_>>()?,
            reading: dataset.reading.clone(),
            file_column: dataset.file_column.clone(),
            threads: dataset.threads,
            fixed_schema: dataset
                .fixed_schema
                .as_ref()
                .map(SentSchema::new)
                .transpose()?,
        })
    }

    pub fn open(self, storage: &StorageOptions) -> Result<Dataset> {
        let mut found = OpenedPaths {
            request: ListOptions {
                storage: storage.clone(),
                ..ListOptions::default()
            },
            ..OpenedPaths::default()
        };
        let mut files = Vec::new();
        for table in self.tables {
            files.extend(table.open(&mut found)?);
        }
        Ok(Dataset {
            reading: self.reading,
            file_column: self.file_column,
            threads: self.threads,
            fixed_schema: self.fixed_schema.map(SentSchema::open).transpose()?,
            ..Dataset::new(found, files)
        })
    }
}

impl SentSchema {
    fn new(fixed: &FixedSchema) -> Result<Self> {
        Ok(Self {
            ipc_stream: StreamWriter::try_new(Vec::new(), &fixed.schema)?.into_inner()?,
            partition_columns: fixed.partition_columns,
            order: fixed.order.clone(),
            conflicts: fixed.conflicts.clone(),
        })
    }

    fn open(self) -> Result<FixedSchema> {
        let read =
            || Ok::<_, Error>(StreamReader::try_new(self.ipc_stream.as_slice(), None)?.schema());
        let schema = catch_decoder_panic(read)?;
        if self.partition_columns > schema.fields().len() {
            return Err(envelope::malformed("it has too many partition columns"));
        }
        Ok(FixedSchema {
            schema,
            partition_columns: self.partition_columns,
            order: self.order,
            conflicts: self.conflicts,
        })
    }
}

impl SentTable {
    /// `files` are of one table, and there is at least one.
    fn new(files: &[DataFile]) -> Result<Self> {
        let sent = |file: &DataFile| SentFile {
            relative: file.relative.clone(),
            status: file.entry.status().clone(),
            logged: file.logged.as_deref().cloned(),
            naming: file.naming.as_deref().cloned(),
        };
        Ok(Self {
            root: files[0].table.root.portable_path()?,
            relative: files[0].table.relative.clone(),
            version: files[0].table_version(),
            files: files.iter().map(sent).collect(),
        })
    }

    /// It adds the table and its root to `found`.
    fn open(self, found: &mut OpenedPaths) -> Result<Vec<DataFile>> {
        let root = found.request.storage.locate(&self.root)?;
        let mut table = Arc::new(Table::plain(&root, &self.relative));
        if self.version.is_some() {
            table = table::open_at_version(
                &root,
                &self.relative,
                self.version,
                &found.request.storage,
            )?;
            found.logged_tables.push(table.clone());
        }

        let mut files = Vec::new();
        for file in self.files {
            let location = match (table.log(), &file.logged) {
                (Some(log), Some(logged)) => log.location_of(&logged.path)?,
                _ => root.join(&file.relative),
            };
            let entry = location.entry_at(location.path().to_owned(), file.status);
            files.push(DataFile {
                logged: file.logged.map(Arc::new),
                naming: file.naming.map(Arc::new),
                ..DataFile::new(entry, file.relative, &table)
            });
        }
        found.roots.push(root);
        Ok(files)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        envelope::open::<SentDataset>(text)?;
        Ok(Self(text.to_owned()))
    }
}
