//! Cuts a dataset into pieces that other processes can open without listing it again.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serde::{Deserialize, Serialize};

use super::delta::{DeltaFile, DeltaTable, LogEntry};
use super::table::FixedSchema;
use super::{DataFile, Dataset, OpenOptions, StorageOptions, envelope};
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_decoder_panic;
use crate::store::{Kind, Place, Status};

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
pub(super) struct SentDataset {
    roots: Vec<SentRoot>,
    read_options: String,
    avro_schema: Option<String>,
    positional_field_matching: bool,
    wall_clock: bool,
    threads: Option<NonZeroUsize>,
    fixed_schema: Option<SentSchema>,
    /// The folder and the version of each Delta table that has a file here.
    delta_tables: Vec<(PathBuf, u64)>,
}

#[derive(Serialize, Deserialize)]
struct SentSchema {
    ipc_stream: Vec<u8>,
    partition_columns: usize,
    order: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct SentRoot {
    path: PathBuf,
    status: Status,
    files: Vec<SentFile>,
}

#[derive(Serialize, Deserialize)]
struct SentFile {
    relative: PathBuf,
    status: Status,
    /// The position of its Delta table, and what that says about it.
    delta: Option<(usize, LogEntry)>,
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
        for files in self.even_ranges(count) {
            shards.push(Shard(envelope::seal(&SentDataset::new(self, files)?)?));
        }
        Ok(shards)
    }

    /// At most `count` ranges, none of them empty, that together cover the files.
    pub(super) fn even_ranges(&self, count: NonZeroUsize) -> Vec<Range<usize>> {
        let weight = |file: &DataFile| u128::from(file.size()) + u128::from(WEIGHT_OF_A_FILE);
        let total: u128 = self.files.iter().map(weight).sum();
        let count = count.get().min(self.files.len()) as u128;

        let mut ranges: Vec<Range<usize>> = Vec::new();
        let mut weight_before = 0;
        let mut current_share = None;
        for (position, file) in self.files.iter().enumerate() {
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
    pub fn new(dataset: &Dataset, files: Range<usize>) -> Result<Self> {
        if dataset.options.fallback.is_some() {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "a fallback time zone cannot be sent to a worker",
            );
            return Err(error.with_advice("set `time_zone` in its place"));
        }
        let mut delta_tables = Vec::new();
        Ok(Self {
            roots: SentRoot::all(&dataset.files[files], &mut delta_tables)?,
            delta_tables,
            read_options: dataset.options.to_string(),
            avro_schema: dataset
                .avro_schema
                .as_ref()
                .map(|schema| schema.json.clone()),
            positional_field_matching: dataset.positional_field_matching,
            wall_clock: dataset.wall_clock,
            threads: dataset.threads,
            fixed_schema: dataset
                .fixed_schema
                .as_ref()
                .map(SentSchema::new)
                .transpose()?,
        })
    }

    pub fn open(self, storage: &StorageOptions) -> Result<Dataset> {
        let mut dataset = Dataset::empty(OpenOptions::new().with_storage_options(storage.clone()));
        dataset.is_shard = true;
        dataset.options = self.read_options.parse()?;
        dataset.avro_schema = self.avro_schema.map(|json| json.parse()).transpose()?;
        dataset.positional_field_matching = self.positional_field_matching;
        dataset.wall_clock = self.wall_clock;
        dataset.threads = self.threads;
        dataset.fixed_schema = self.fixed_schema.map(SentSchema::open).transpose()?;
        for (folder, version) in self.delta_tables {
            let table = DeltaTable::open(storage.place(&folder)?, Some(version), storage)?;
            dataset.delta_tables.push(Arc::new(table));
        }

        for root in self.roots {
            let place = storage.place(&root.path)?;
            for file in root.files {
                dataset
                    .files
                    .push(file.open(&place, &dataset.delta_tables)?);
            }
            dataset.roots.push(place.entry_at(root.path, root.status));
        }
        Ok(dataset)
    }
}

impl SentSchema {
    fn new(fixed: &FixedSchema) -> Result<Self> {
        Ok(Self {
            ipc_stream: StreamWriter::try_new(Vec::new(), &fixed.schema)?.into_inner()?,
            partition_columns: fixed.partition_columns,
            order: fixed.order.clone(),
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
        })
    }
}

impl SentFile {
    /// It adds the file's Delta table to `delta_tables`, unless that is the last of them.
    fn new(file: &DataFile, delta_tables: &mut Vec<(PathBuf, u64)>) -> Result<Self> {
        let mut delta = None;
        if let Some(DeltaFile { table, logged }) = file.delta.as_deref() {
            let table = (table.place.portable_path()?, table.version);
            if delta_tables.last() != Some(&table) {
                delta_tables.push(table);
            }
            delta = Some((delta_tables.len() - 1, logged.clone()));
        }
        Ok(Self {
            relative: file.relative.clone(),
            status: file.entry.status().clone(),
            delta,
        })
    }

    fn open(self, root: &Place, delta_tables: &[Arc<DeltaTable>]) -> Result<DataFile> {
        let mut place = root.join(&self.relative);
        let mut delta = None;
        if let Some((table, logged)) = self.delta {
            let table = delta_tables
                .get(table)
                .ok_or_else(|| envelope::malformed("it lacks a table"))?;
            place = table.place_of(&logged.path)?;
            delta = Some(Arc::new(DeltaFile {
                table: table.clone(),
                logged,
            }));
        }
        let entry = place.entry_at(place.path().to_owned(), self.status);
        Ok(DataFile {
            entry,
            relative: self.relative,
            delta,
        })
    }
}

impl SentRoot {
    fn all(files: &[DataFile], delta_tables: &mut Vec<(PathBuf, u64)>) -> Result<Vec<Self>> {
        let mut roots: Vec<Self> = Vec::new();
        for file in files {
            let root = file.root();
            let path = root.portable_path()?;
            if roots.last().is_none_or(|last| last.path != path) {
                let status = if file.relative.as_os_str().is_empty() {
                    file.entry.status().clone()
                } else {
                    Status::new(Kind::Folder, 0)
                };
                roots.push(Self {
                    path,
                    status,
                    files: Vec::new(),
                });
            }
            if let Some(root) = roots.last_mut() {
                root.files.push(SentFile::new(file, delta_tables)?);
            }
        }
        Ok(roots)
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
