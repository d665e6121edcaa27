//! Opens files and folders, and inspects them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::dataset::{self, DataFile, OpenOptions, ScanOptions, Shard, StorageOptions};
use parquet_rebase::object_store::ObjectStoreExt;
use parquet_rebase::object_store::memory::InMemory;
use parquet_rebase::{Error, ReadOptions, TimeZone};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3_arrow::PyDataType;

use crate::background::{self, Watch};
use crate::errors::{Result, describe_warning, exception};
use crate::filter::Filter;
use crate::scan::Batches;

/// The contents of open files are kept in a store of this name, and errors call them so.
const OPEN_FILES: &str = "open-file://";

pub type Pairs = Vec<(String, String)>;

#[derive(FromPyObject)]
pub enum Source {
    Contents(PyBackedBytes),
    Location(PathBuf),
}

/// The attributes of `_options.Opening`.
#[derive(FromPyObject)]
pub struct Opening {
    rebase_options: Pairs,
    storage_options: Pairs,
    include: Vec<String>,
    exclude: Vec<String>,
    partition_types: Vec<(String, PyDataType)>,
    avro_schema: Option<PathBuf>,
    positional_field_matching: bool,
    wall_clock: bool,
    merge_schema: bool,
    threads: Option<NonZeroUsize>,
    table_version: Option<u64>,
    is_a_copy: bool,
}

/// The keywords that go to the library's `ReadOptions`.
#[pyfunction]
pub fn read_option_names() -> Vec<&'static str> {
    ReadOptions::described()
        .map(|option| option.name())
        .collect()
}

pub fn storage_options(pairs: &Pairs) -> parquet_rebase::Result<StorageOptions> {
    let mut storage = StorageOptions::new();
    for (key, value) in pairs {
        storage = storage.with_option(key, value)?;
    }
    Ok(storage)
}

impl Opening {
    fn open(
        self,
        sources: Vec<Source>,
        has_many_tables: bool,
    ) -> parquet_rebase::Result<dataset::Dataset> {
        let open_files = Arc::new(InMemory::new());
        let locations = locations_of(sources, &open_files)?;
        let storage =
            storage_options(&self.storage_options)?.with_object_store(OPEN_FILES, open_files)?;
        let mut options = OpenOptions::new()
            .with_storage_options(storage)
            .with_skip_refused_tables(has_many_tables);
        for pattern in &self.include {
            options = options.with_include(pattern)?;
        }
        for pattern in &self.exclude {
            options = options.with_exclude(pattern)?;
        }
        if let Some(version) = self.table_version {
            options = options.with_table_version(version);
        }

        let mut rebase_options = ReadOptions::from_spark_options(self.rebase_options)?;
        if self.is_a_copy {
            rebase_options = rebase_options.for_copies();
        }
        let mut dataset = dataset::Dataset::open_with_options(locations, &options)?
            .with_rebase_options(rebase_options)
            .with_positional_field_matching(self.positional_field_matching)
            .with_wall_clock(self.wall_clock)
            .with_merge_schema(self.merge_schema);
        for (name, data_type) in self.partition_types {
            dataset = dataset.with_partition_type(name, data_type.into_inner());
        }
        if let Some(location) = self.avro_schema {
            dataset = dataset.with_avro_schema_file(location)?;
        }
        if let Some(threads) = self.threads {
            dataset = dataset.with_threads(threads);
        }
        Ok(dataset)
    }
}

/// Puts the contents among `sources` into `open_files`.
fn locations_of(
    sources: Vec<Source>,
    open_files: &InMemory,
) -> parquet_rebase::Result<Vec<PathBuf>> {
    let mut locations = Vec::new();
    for (position, source) in sources.into_iter().enumerate() {
        match source {
            Source::Location(location) => locations.push(location),
            Source::Contents(contents) => {
                let key = position.to_string().into();
                let put = open_files.put(&key, Bytes::from_owner(contents).into());
                futures::executor::block_on(put).map_err(std::io::Error::other)?;
                locations.push(format!("{OPEN_FILES}/{position}").into());
            }
        }
    }
    Ok(locations)
}

#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct Dataset(pub Arc<dataset::Dataset>);

/// A file's path, and its report as JSON or the exception that it gave.
type Inspected = (std::ffi::OsString, Py<PyAny>);

/// Why an inspection of many files has ended early.
enum Stop {
    Cancelled,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(
        py: Python<'_>,
        sources: Vec<Source>,
        opening: Opening,
        has_many_tables: bool,
    ) -> Result<Self> {
        let dataset = background::run(py, move || opening.open(sources, has_many_tables))?;
        Ok(Self(Arc::new(dataset)))
    }

    #[staticmethod]
    fn of_shard(py: Python<'_>, shard: String, storage: Pairs) -> Result<Self> {
        let open = move || shard.parse::<Shard>()?.open(&storage_options(&storage)?);
        Ok(Self(Arc::new(background::run(py, open)?)))
    }

    fn shards(&self, py: Python<'_>, count: NonZeroUsize) -> Result<Vec<String>> {
        let dataset = self.0.clone();
        let shards = background::run(py, move || dataset.shards(count))?;
        Ok(shards.iter().map(Shard::to_string).collect())
    }

    #[getter]
    fn file_count(&self) -> usize {
        self.0.files().len()
    }

    #[getter]
    fn bytes(&self) -> u64 {
        self.0.files().iter().map(DataFile::size).sum()
    }

    /// Whether a file lies outside a Delta table.
    #[getter]
    fn has_plain_files(&self) -> bool {
        self.0
            .files()
            .iter()
            .any(|file| file.table_version().is_none())
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(describe_warning).collect()
    }

    fn refused_tables<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.0
            .refused_tables()
            .map(|error| exception(py, error, None))
            .collect()
    }

    fn with_fixed_schema(&self, py: Python<'_>) -> Result<Self> {
        let dataset = self.0.clone();
        let fixed = background::run(py, move || dataset.as_ref().clone().with_fixed_schema())?;
        Ok(Self(Arc::new(fixed)))
    }

    /// `zone` is that of the times in `filter` that have none.
    fn scan(
        &self,
        py: Python<'_>,
        columns: Option<Vec<String>>,
        filter: Option<Filter>,
        zone: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Batches> {
        /// Python pays for each batch, and its engines work best on long ones.
        const BATCH_ROWS: usize = 128 << 10;

        let mut options = ScanOptions::new().with_batch_size(BATCH_ROWS);
        if let Some(columns) = columns {
            options = options.with_columns(columns);
        }
        if let Some(Filter(mut predicate)) = filter {
            if let Some(zone) = zone {
                predicate = predicate.with_time_zone(zone.parse::<TimeZone>()?);
            }
            options = options.with_predicate(predicate);
        }
        if let Some(limit) = limit {
            options = options.with_limit(limit);
        }
        let dataset = self.0.clone();
        Batches::new(background::run(py, move || dataset.scan(options))?)
    }

    fn inspect(&self, py: Python<'_>, on_tick: &Bound<'_, PyAny>) -> Result<Vec<Inspected>> {
        let watch = Arc::new(Watch::default());
        let dataset = self.0.clone();
        let total = self.bytes();
        let watched = watch.clone();
        let reports = watch.run(py, Some(on_tick), move || {
            inspect_all(&dataset, total, &watched)
        })?;

        let mut inspected = Vec::new();
        for (file, report) in self.0.files().iter().zip(reports) {
            let report = match report {
                Ok(json) => pyo3::types::PyString::new(py, &json).into_any(),
                Err(error) => exception(py, &error, None)?,
            };
            inspected.push((file.path().into(), report.unbind()));
        }
        Ok(inspected)
    }
}

/// The report on each file as JSON.
fn inspect_all(
    dataset: &dataset::Dataset,
    total_bytes: u64,
    watch: &Watch,
) -> parquet_rebase::Result<Vec<parquet_rebase::Result<String>>> {
    let mut reports = Vec::new();
    let mut bytes_done = 0;
    let outcome = dataset.inspect_all(|file, report| {
        reports.push(report.map(|report| report.to_json(file.path())));
        bytes_done += file.size();
        watch.set_progress(bytes_done, total_bytes);
        if watch.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        Ok(())
    });
    match outcome {
        Err(Stop::Failed(error)) => Err(error),
        Ok(()) | Err(Stop::Cancelled) => Ok(reports),
    }
}
