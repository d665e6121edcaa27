//! Opens files and directories, and inspects them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use parquet_rebase::__private::parse_time_zones;
use parquet_rebase::dataset::{
    self, DataFile, OpenOptions, ScanOptions, Shard, StorageOptions, TableList,
};
use parquet_rebase::{Error, ReadOptions, TimeZone};
use pyo3::prelude::*;
use pyo3_arrow::PyDataType;

use crate::background::{self, Watch};
use crate::errors::{Result, describe_warning, exception};
use crate::filter::Filter;
use crate::scan::Batches;
use crate::storage::{Pairs, Storage};

/// The attributes of `_options.Opening`.
#[derive(FromPyObject)]
pub struct Opening {
    rebase_options: Pairs,
    include: Vec<String>,
    exclude: Vec<String>,
    partition_types: Vec<(String, PyDataType)>,
    spark_partition_types: bool,
    base_path: Option<PathBuf>,
    file_column: Option<String>,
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

enum What {
    Locations(Vec<PathBuf>),
    ListInText(String),
    ListInFile(PathBuf),
}

impl Opening {
    fn open(
        self,
        what: What,
        storage: StorageOptions,
        has_many_tables: bool,
    ) -> parquet_rebase::Result<dataset::Dataset> {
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

        let (zones, others): (Pairs, Pairs) = self
            .rebase_options
            .into_iter()
            .partition(|(name, _)| name == "time_zone");
        let zones = zones
            .first()
            .map(|(_, text)| parse_time_zones(text))
            .transpose()?;
        let mut rebase_options = ReadOptions::from_spark_options(others)?;
        if self.is_a_copy {
            rebase_options = rebase_options.for_copies();
        }
        let opened = match what {
            What::Locations(locations) => dataset::Dataset::open_with_options(locations, &options),
            What::ListInText(text) => dataset::Dataset::open_tables(&text.parse()?, &options),
            What::ListInFile(path) => {
                dataset::Dataset::open_tables(&TableList::from_file(path)?, &options)
            }
        };
        let mut dataset = opened?
            .with_rebase_options(rebase_options)
            .with_time_zones(zones.unwrap_or_default())
            .with_positional_field_matching(self.positional_field_matching)
            .with_wall_clock(self.wall_clock)
            .with_spark_partition_types(self.spark_partition_types)
            .with_merge_schema(self.merge_schema);
        if let Some(base) = self.base_path {
            dataset = dataset.with_base_path(base)?;
        }
        if let Some(name) = self.file_column {
            dataset = dataset.with_file_column(name);
        }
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

#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct Dataset {
    pub inner: Arc<dataset::Dataset>,
    /// Whether reading it needs the GIL on other threads.
    calls_python: bool,
}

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

impl Dataset {
    fn open(
        py: Python<'_>,
        storage: Storage,
        open: impl FnOnce(StorageOptions) -> parquet_rebase::Result<dataset::Dataset> + Send + 'static,
    ) -> Result<Self> {
        let calls_python = storage.calls_python();
        let opened = background::run(py, move || open(storage.into_options()?))?;
        Ok(Self {
            inner: Arc::new(opened),
            calls_python,
        })
    }
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(
        py: Python<'_>,
        locations: Vec<PathBuf>,
        opening: Opening,
        storage: Storage,
        has_many_tables: bool,
    ) -> Result<Self> {
        Self::open(py, storage, move |storage| {
            opening.open(What::Locations(locations), storage, has_many_tables)
        })
    }

    /// The list of tables is in the file at `path`, or else in `text`.
    #[staticmethod]
    fn of_tables(
        py: Python<'_>,
        path: Option<PathBuf>,
        text: String,
        opening: Opening,
        storage: Storage,
    ) -> Result<Self> {
        let what = path.map_or(What::ListInText(text), What::ListInFile);
        Self::open(py, storage, move |storage| {
            opening.open(what, storage, true)
        })
    }

    #[staticmethod]
    fn of_shard(py: Python<'_>, shard: String, storage: Storage) -> Result<Self> {
        Self::open(py, storage, move |storage| {
            shard.parse::<Shard>()?.open(&storage)
        })
    }

    fn shards(&self, py: Python<'_>, count: NonZeroUsize) -> Result<Vec<String>> {
        let dataset = self.inner.clone();
        let shards = background::run(py, move || dataset.shards(count))?;
        Ok(shards.iter().map(Shard::to_string).collect())
    }

    fn as_shard(&self) -> Result<String> {
        Ok(self.inner.to_shard()?.to_string())
    }

    fn paths(&self) -> Vec<std::ffi::OsString> {
        self.inner
            .files()
            .iter()
            .map(|file| file.path().into())
            .collect()
    }

    #[getter]
    fn file_count(&self) -> usize {
        self.inner.files().len()
    }

    #[getter]
    fn bytes(&self) -> u64 {
        self.inner.files().iter().map(DataFile::size).sum()
    }

    /// Whether a file lies outside a Delta table.
    #[getter]
    fn has_plain_files(&self) -> bool {
        self.inner
            .files()
            .iter()
            .any(|file| file.table_version().is_none())
    }

    fn warnings(&self) -> Vec<String> {
        self.inner.warnings().iter().map(describe_warning).collect()
    }

    fn refused_tables<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.inner
            .refused_tables()
            .map(|error| exception(py, error, None))
            .collect()
    }

    fn with_fixed_schema(&self, py: Python<'_>) -> Result<Self> {
        let dataset = self.inner.clone();
        let fixed = background::run(py, move || dataset.as_ref().clone().with_fixed_schema())?;
        Ok(Self {
            inner: Arc::new(fixed),
            ..*self
        })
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
        let dataset = self.inner.clone();
        Batches::new(
            background::run(py, move || dataset.scan(options))?,
            self.calls_python,
        )
    }

    /// Also gives the findings on its tables, as text.
    fn inspect(
        &self,
        py: Python<'_>,
        on_tick: &Bound<'_, PyAny>,
    ) -> Result<(Vec<Inspected>, String)> {
        let watch = Arc::new(Watch::default());
        let dataset = self.inner.clone();
        let total = self.bytes();
        let watched = watch.clone();
        let (reports, findings) = watch.run(py, Some(on_tick), move || {
            inspect_all(&dataset, total, &watched)
        })?;

        let mut inspected = Vec::new();
        for (file, report) in self.inner.files().iter().zip(reports) {
            let report = match report {
                Ok(json) => pyo3::types::PyString::new(py, &json).into_any(),
                Err(error) => exception(py, &error, None)?,
            };
            inspected.push((file.path().into(), report.unbind()));
        }
        Ok((inspected, findings))
    }
}

/// The report on each file as JSON, and the findings.
fn inspect_all(
    dataset: &dataset::Dataset,
    total_bytes: u64,
    watch: &Watch,
) -> parquet_rebase::Result<(Vec<parquet_rebase::Result<String>>, String)> {
    let mut reports = Vec::new();
    let mut bytes_done = 0;
    let outcome = dataset.gather_findings(|file, report| {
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
        Err(Stop::Cancelled) => Ok((reports, String::new())),
        Ok(findings) => Ok((reports, findings.to_text()?)),
    }
}
