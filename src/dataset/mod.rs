//! Files and folders of Parquet and Avro: reading them as one table, inspecting them, and converting them.
//!
//! ```
//! use parquet_rebase::dataset::{ConvertOptions, Dataset};
//! use parquet_rebase::{ReadOptions, WriteOptions};
//!
//! let zone = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
//! let legacy = Dataset::open(["testdata/spark-2.4.8-int96.parquet"])?.with_rebase_options(zone);
//! assert!(legacy.inspect(&legacy.files()[0])?.is_affected());
//!
//! let folder = tempfile::tempdir()?;
//! let output = folder.path().join("corrected.parquet");
//! assert_eq!(legacy.convert(&output, &ConvertOptions::new(WriteOptions::new()), |_, _| {})?.converted, 1);
//! let corrected = Dataset::open([output])?;
//! assert!(!corrected.inspect(&corrected.files()[0])?.is_affected());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod avro_parts;
mod convert;
#[cfg_attr(
    not(feature = "delta"),
    allow(dead_code, reason = "no table can be opened")
)]
mod delta;
mod envelope;
mod file_scan;
mod hint;
mod inspect;
mod listing;
mod open_options;
pub(crate) mod parquet_file;
mod partition;
mod read_ahead;
mod report;
mod report_json;
mod scan;
mod shard;
mod source;
pub(crate) mod table;
mod tally;
mod wall_clock;
mod warning;
mod workers;
pub(crate) mod zone_watch;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::DataType;

pub use convert::{
    Codec, ConvertOptions, ConvertPlan, ConvertSummary, ConvertTask, Outcome, TaskReport,
};
pub use hint::Hint;
pub use open_options::OpenOptions;
pub use report::{ColumnReport, FileReport, Storage};
pub use scan::{Scan, ScanOptions};
pub use shard::Shard;
pub use source::Format;
pub use warning::{Warning, WarningKind};

pub use crate::store::{OutputFile, StorageOptions};

use crate::avro::{AvroReaderBuilder, AvroSchema};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::ReadOptions;
use crate::store::{Entry, Place};

/// The data files under some paths, and how to read them. Each file is decided by its own footer.
#[derive(Clone, Debug)]
pub struct Dataset {
    opening: OpenOptions,
    roots: Vec<Entry>,
    files: Vec<DataFile>,
    /// The files that `retain_files` has dropped.
    left_out: Vec<DataFile>,
    /// Whether it is a piece of another dataset, whose other files are unknown.
    is_shard: bool,
    refusals: Vec<listing::Refusal>,
    delta_tables: Vec<Arc<delta::DeltaTable>>,
    /// Their live files that the patterns leave out.
    unselected_delta_files: Vec<DataFile>,
    threads: Option<NonZeroUsize>,
    warnings: Vec<Warning>,
    partition_types: Vec<(String, DataType)>,
    pub(crate) options: ReadOptions,
    avro_schema: Option<AvroSchema>,
    positional_field_matching: bool,
    pub(crate) wall_clock: bool,
    merges_schema: bool,
    /// Set by `with_fixed_schema`.
    fixed_schema: Option<table::FixedSchema>,
}

/// One file of a [`Dataset`].
#[derive(Clone, Debug)]
pub struct DataFile {
    pub(crate) entry: Entry,
    /// Below the folder that was opened. Empty for a file that was named itself.
    ///
    /// For a file of a Delta table, this is the path that it would have in a plain folder.
    relative: PathBuf,
    delta: Option<Arc<delta::DeltaFile>>,
}

// Programs may rely on these. A store only hands out bytes, so a panic cannot leave a file half changed.
impl std::panic::UnwindSafe for DataFile {}
impl std::panic::RefUnwindSafe for DataFile {}

impl DataFile {
    fn new(entry: Entry, relative: PathBuf) -> Self {
        Self {
            entry,
            relative,
            delta: None,
        }
    }

    /// The file's path or URL, which starts with the path that was opened.
    pub fn path(&self) -> &Path {
        self.entry.path()
    }

    /// Its length in bytes, when it was listed.
    pub fn size(&self) -> u64 {
        self.entry.size()
    }

    /// The folder of its table: the nearest above it that is no partition. A file that was named itself is its own table.
    pub fn table(&self) -> &Path {
        if let Some(delta) = &self.delta {
            return delta.table.place.path();
        }
        let mut table = self.path();
        for folder in self
            .path()
            .ancestors()
            .skip(1)
            .take(self.relative.components().count())
        {
            table = folder;
            if !listing::is_part_of_table(&folder.file_name().unwrap_or_default().to_string_lossy())
            {
                break;
            }
        }
        table
    }

    /// Whether the file is in a store, where reading it takes requests.
    pub fn is_remote(&self) -> bool {
        self.entry.place.concurrent_requests().is_some()
    }

    /// The path that was opened to find this file.
    fn root(&self) -> Place {
        let mut start = &self.entry.place;
        let mut depth = self.relative.components().count();
        if let Some(delta) = &self.delta {
            start = &delta.table.place;
            depth = depth.saturating_sub(delta.table.columns.partition_names().count() + 1);
        }
        start.with_path(start.path().ancestors().nth(depth).unwrap_or(start.path()))
    }

    /// The folders between the file and the folder that was opened, the innermost first.
    fn folders_below_root(&self) -> impl Iterator<Item = &Path> {
        let count = self.relative.components().count().saturating_sub(1);
        self.path().ancestors().skip(1).take(count)
    }
}

impl Dataset {
    /// Lists the files under `paths`, each folder in the order of its names. A path may be a URL such as `s3://lake/t`.
    ///
    /// Names that start with `_` or `.` are not data, except for a partition such as `_p=a`. Empty files are
    /// skipped, and so are those that Databricks or Hive have marked as dead. [`Self::warnings`] tells of both.
    ///
    /// # Errors
    /// For a path that cannot be listed, a URL whose store is not in this build, and a table whose log we cannot
    /// read: Iceberg, Hudi, a streaming sink, or Delta without the feature `delta`.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::open_with_options(paths, &OpenOptions::new())
    }

    /// As [`Self::open`], with patterns to choose files, and settings for stores.
    ///
    /// # Errors
    /// As for [`Self::open`].
    pub fn open_with_options(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &OpenOptions,
    ) -> Result<Self> {
        let mut dataset = Self::empty(options.clone());
        for root in paths {
            let root = options.storage.place(root.as_ref())?.entry()?;
            let listing = listing::list(&root, options)?;
            dataset.roots.push(root);
            dataset.files.extend(listing.files);
            dataset.warnings.extend(listing.warnings);
            dataset.refusals.extend(listing.refusals);
            dataset.delta_tables.extend(listing.delta_tables);
            let unselected = listing.unselected.into_iter();
            dataset
                .unselected_delta_files
                .extend(unselected.filter(|file| file.delta.is_some()));
        }
        Ok(dataset)
    }

    fn empty(opening: OpenOptions) -> Self {
        Self {
            opening,
            refusals: Vec::new(),
            delta_tables: Vec::new(),
            unselected_delta_files: Vec::new(),
            threads: None,
            roots: Vec::new(),
            files: Vec::new(),
            left_out: Vec::new(),
            warnings: Vec::new(),
            partition_types: Vec::new(),
            options: ReadOptions::default(),
            avro_schema: None,
            positional_field_matching: false,
            wall_clock: false,
            merges_schema: false,
            fixed_schema: None,
            is_shard: false,
        }
    }

    /// How ancient values are treated.
    pub fn with_rebase_options(self, options: ReadOptions) -> Self {
        Self {
            options,
            fixed_schema: None,
            ..self
        }
    }

    /// The schema that Avro files are read into.
    pub fn with_avro_schema(self, schema: AvroSchema) -> Self {
        Self {
            avro_schema: Some(schema),
            fixed_schema: None,
            ..self
        }
    }

    /// As [`Self::with_avro_schema`], with the schema in the file at this path or URL.
    ///
    /// # Errors
    /// As for [`AvroSchema::from_file`], except that the file may be in a store.
    pub fn with_avro_schema_file(self, location: impl AsRef<Path>) -> Result<Self> {
        let place = self.opening.storage.place(location.as_ref())?;
        // A local file may be a pipe, as from a shell's `<(...)`.
        if place.concurrent_requests().is_none() {
            return Ok(self.with_avro_schema(AvroSchema::from_file(location)?));
        }
        let read = || AvroSchema::from_reader(place.entry()?.open()?.read_through());
        Ok(self.with_avro_schema(source::about_file(place.path(), read)?))
    }

    /// Matches that schema's fields by position.
    pub fn with_positional_field_matching(self, positional_field_matching: bool) -> Self {
        Self {
            positional_field_matching,
            fixed_schema: None,
            ..self
        }
    }

    /// Gives a partition column this type, in place of the one that its values suggest.
    ///
    /// A timestamp without a zone gets the wall clock in the folder's name. With a zone, that is a wall clock there.
    pub fn with_partition_type(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.partition_types.push((column.into(), data_type));
        self.fixed_schema = None;
        self
    }

    /// Makes a scan read every footer in a store too, so that its columns and their types do not depend on its predicate.
    pub fn with_merge_schema(self, merges_schema: bool) -> Self {
        Self {
            merges_schema,
            ..self
        }
    }

    /// Works on at most this many threads, in place of one for each core.
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self {
            threads: Some(threads),
            ..self
        }
    }

    /// Keeps only the files that `is_kept` accepts. It is given each file with its row in [`Self::partitions`].
    ///
    /// The partition columns and their types stay those of all files. Such a dataset can be read, but not converted.
    pub fn retain_files(mut self, mut is_kept: impl FnMut(usize, &DataFile) -> bool) -> Self {
        for (row, file) in std::mem::take(&mut self.files).into_iter().enumerate() {
            if is_kept(row, &file) {
                self.files.push(file);
            } else {
                self.left_out.push(file);
            }
        }
        self
    }

    /// The data files.
    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    /// What was noticed while the files were listed, once for each cause and path that was opened.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Why each table was left out under [`OpenOptions::with_skip_refused_tables`]. Each error names a path in its table.
    pub fn refused_tables(&self) -> impl Iterator<Item = &Error> {
        self.refusals.iter().map(|refusal| &refusal.error)
    }

    fn require_files(&self) -> Result<()> {
        if let Some(refusal) = self.refusals.first().filter(|_| self.files.is_empty()) {
            return Err(refusal.error.clone());
        }
        match self.roots.first() {
            // A log can prove that its table is empty.
            Some(root) if self.files.is_empty() && self.delta_tables.is_empty() => Err(Error::new(
                ErrorKind::InvalidFile,
                "there is no data file here",
            )
            .in_file(root.path())),
            _ => Ok(()),
        }
    }

    fn avro_reader(&self) -> AvroReaderBuilder {
        let mut builder = AvroReaderBuilder::new()
            .with_rebase_options(self.options.clone())
            .with_batch_size(source::BATCH_ROWS)
            .with_positional_field_matching(self.positional_field_matching);
        if let Some(schema) = &self.avro_schema {
            builder = builder.with_avro_schema(schema.clone());
        }
        builder
    }
}
