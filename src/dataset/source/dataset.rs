//! The files under some paths, and how to read them.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};

use super::open_options::OpenOptions;
use crate::avro::AvroSchema;
use crate::calendar::zone::TimeZone;
use crate::dataset::file::{ReadSettings, about_file};
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::{
    self, Columns, DataFile, FixedSchema, ListOptions, Listing, Refusal, Table, TableRoot, TableSet,
};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::ReadOptions;

/// A system refuses threads long before a million, and not always with an error that can be handled.
const MOST_THREADS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// The data files under some paths, and how to read them. Each file is decided by its own footer.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) found: Arc<OpenedPaths>,
    pub(crate) files: Vec<DataFile>,
    /// The files that `retain_files` has dropped.
    pub(crate) left_out: Vec<DataFile>,
    pub(crate) reading: ReadSettings,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) partition_types: Vec<(String, DataType)>,
    pub(crate) has_spark_partition_types: bool,
    pub(crate) file_column: Option<String>,
    /// Set if a glob or a base path has given the files other places than those below the path that was opened.
    pub(crate) is_only_for_reading: bool,
    pub(crate) merges_schema: bool,
    /// Set by `with_fixed_schema`.
    pub(crate) fixed_schema: Option<FixedSchema>,
}

/// What was there when the dataset was opened, beside the files that it reads.
#[derive(Debug, Default)]
pub(crate) struct OpenedPaths {
    pub request: ListOptions,
    pub roots: Vec<Location>,
    pub logged_tables: Vec<Arc<Table>>,
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<Warning>,
    /// Set if it was opened by one path or by a list of tables, and so can be converted.
    pub tables: Option<Arc<TableSet>>,
}

impl Dataset {
    /// Lists the files under `paths`, each directory in the order of its names. A path may be a URL such as `s3://lake/t`.
    ///
    /// A path that does not exist as it is written may be a glob, such as `t/year=201?/*.parquet`. Its partitions count
    /// from the first wildcard on. Such a dataset can be read, but not converted.
    ///
    /// Names that start with `_` or `.` are not data, except for a partition such as `_p=a`. Empty files are
    /// skipped, and so are those that Databricks, Hive or a Spark stream have marked as dead. [`Self::warnings`] tells of both.
    ///
    /// # Errors
    /// For a path that cannot be listed, a URL whose store is not in this build, and a table whose log we cannot
    /// read: Iceberg, Hudi, or Delta without the feature `delta`.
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
        let mut found = OpenedPaths {
            request: options.fresh_request(),
            ..OpenedPaths::default()
        };
        let mut files = Vec::new();
        let mut has_glob = false;
        for root in paths {
            let location = options.request.storage.locate(root.as_ref())?;
            let (root, mut listing) = match location.entry() {
                Ok(root) => {
                    let listing = table::list(&root, &found.request)?;
                    (root, listing)
                }
                Err(failure) => {
                    has_glob = true;
                    list_glob(&location, failure, &found.request)?
                }
            };
            for refusal in &listing.refusals {
                if !options.skips_refused_tables || refusal.table == root.path() {
                    return Err(refusal.error.clone());
                }
            }
            // Spark skips these too, so a scan goes on. Whatever has to account for every table reports them.
            for skipped in std::mem::take(&mut listing.hidden_tables) {
                if !options.skips_refused_tables {
                    let message = skipped.error.message();
                    listing.warnings.push(Warning::new(
                        WarningKind::HiddenFolder,
                        &skipped.table,
                        message,
                    ));
                }
                listing.refusals.push(skipped);
            }
            files.extend_from_slice(&listing.files);
            found
                .logged_tables
                .extend_from_slice(&listing.logged_tables);
            found.refusals.append(&mut listing.refusals);
            found.warnings.append(&mut listing.warnings);
            found.roots.push(root.location.clone());
            let root = TableRoot::new(root, found.request.clone(), listing);
            found.tables = (found.roots.len() == 1).then(|| Arc::new(TableSet::of_path(root)));
        }
        Ok(Self {
            is_only_for_reading: has_glob,
            ..Self::new(found, files)
        })
    }

    pub(crate) fn new(found: OpenedPaths, files: Vec<DataFile>) -> Self {
        Self {
            found: Arc::new(found),
            files,
            left_out: Vec::new(),
            reading: ReadSettings::default(),
            threads: None,
            partition_types: Vec::new(),
            has_spark_partition_types: false,
            file_column: None,
            is_only_for_reading: false,
            merges_schema: false,
            fixed_schema: None,
        }
    }

    /// The columns may follow from how the files are read, so a fixed schema is undone.
    fn with_reading(mut self, change: impl FnOnce(&mut ReadSettings)) -> Self {
        change(&mut self.reading);
        self.fixed_schema = None;
        self
    }

    /// How ancient values are treated.
    pub fn with_rebase_options(self, options: ReadOptions) -> Self {
        self.with_reading(|reading| {
            reading.rebase = options;
            reading.time_zones.clear();
        })
    }

    /// The zones of several writers, in place of the one in the rebase options. Call it after [`Self::with_rebase_options`].
    ///
    /// Each legacy file that records no zone takes the one that its sentinels fit, such as a stored 0001-01-01 00:00. A
    /// file that has ancient timestamps, and fits none or several, is an error.
    ///
    /// ```
    /// use parquet_rebase::dataset::Dataset;
    ///
    /// let zones = ["Europe/Berlin".parse()?, "America/Los_Angeles".parse()?];
    /// let dataset = Dataset::open(["testdata/field/customers.parquet"])?.with_time_zones(zones.clone());
    /// assert_eq!(dataset.inspect(&dataset.files()[0])?.decision.time_zone(), Some(&zones[1]));
    /// # Ok::<(), parquet_rebase::Error>(())
    /// ```
    pub fn with_time_zones(self, zones: impl IntoIterator<Item = TimeZone>) -> Self {
        self.with_reading(|reading| reading.set_time_zones(zones))
    }

    /// The schema that Avro files are read into.
    pub fn with_avro_schema(self, schema: AvroSchema) -> Self {
        self.with_reading(|reading| reading.avro_schema = Some(schema))
    }

    /// As [`Self::with_avro_schema`], with the schema in the file at this path or URL.
    ///
    /// # Errors
    /// As for [`AvroSchema::from_file`], except that the file may be in a store.
    pub fn with_avro_schema_file(self, location: impl AsRef<Path>) -> Result<Self> {
        let location = self.found.request.storage.locate(location.as_ref())?;
        // A local file may be a pipe, as from a shell's `<(...)`.
        if !location.is_remote() {
            return Ok(self.with_avro_schema(AvroSchema::from_file(location.path())?));
        }
        let read = || AvroSchema::from_reader(location.entry()?.open()?.read_through());
        Ok(self.with_avro_schema(about_file(location.path(), read)?))
    }

    /// Matches that schema's fields by position.
    pub fn with_positional_field_matching(self, positional_field_matching: bool) -> Self {
        self.with_reading(|reading| reading.positional_field_matching = positional_field_matching)
    }

    /// Gives instants as timestamps without a zone, in a scan and in a conversion to the corrected calendar.
    ///
    /// Each is the wall clock in the zone that its file records, or else in that of the rebase options. So 9999-12-31
    /// 23:59:59 in Los Angeles stays that, though it is in the year 10000 in UTC. A predicate compares these wall clocks.
    pub fn with_wall_clock(self, wall_clock: bool) -> Self {
        self.with_reading(|reading| reading.wall_clock = wall_clock)
    }

    /// Gives a partition column this type, in place of the one that its values suggest.
    ///
    /// A timestamp without a zone gets the wall clock in the directory's name. With a zone, it gets the instant of that wall
    /// clock in the time zone of the rebase options, or if those have none, in the type's own.
    pub fn with_partition_type(mut self, column: impl Into<String>, data_type: DataType) -> Self {
        self.partition_types.push((column.into(), data_type));
        self.fixed_schema = None;
        self
    }

    /// Infers the types of partition columns as Spark 3 and later do. So `007` is 7, and `1.5` is a double.
    ///
    /// A timestamp is a wall clock in the time zone of the rebase options.
    pub fn with_spark_partition_types(self, has_spark_partition_types: bool) -> Self {
        Self {
            has_spark_partition_types,
            fixed_schema: None,
            ..self
        }
    }

    /// Adds a last column of this name, with the absolute path or the URL of each row's file.
    pub fn with_file_column(self, name: impl Into<String>) -> Self {
        Self {
            file_column: Some(name.into()),
            fixed_schema: None,
            ..self
        }
    }

    /// Takes the partitions from all directories below `base`, and not only from those below the paths that were opened.
    ///
    /// It is Spark's `basePath`. Such a dataset can be read, but not converted.
    ///
    /// # Errors
    /// If a file does not lie below `base`, or is one of a Delta table.
    pub fn with_base_path(mut self, base: impl AsRef<Path>) -> Result<Self> {
        let base = self.found.request.storage.locate(base.as_ref())?;
        let whole_base = base.portable_path()?;
        let table = Arc::new(Table::plain(&base, Path::new("")));
        for file in self.files.iter_mut().chain(&mut self.left_out) {
            let path = file.entry.location.portable_path()?;
            let problem = match path.strip_prefix(&whole_base) {
                _ if file.table.log().is_some() => {
                    "the log of this file's table gives its partitions".to_owned()
                }
                Err(_) => format!("this file does not lie below {}", base.path().display()),
                Ok(relative) => {
                    file.relative = relative.to_owned();
                    file.table = table.clone();
                    continue;
                }
            };
            let error = Error::new(ErrorKind::InvalidOption, problem);
            return Err(error
                .with_advice("correct `base_path`, or leave it out")
                .in_file(file.path()));
        }
        Ok(Self {
            is_only_for_reading: true,
            fixed_schema: None,
            ..self
        })
    }

    /// Makes a scan read every footer in a store too, so that its columns and their types do not depend on its predicate.
    pub fn with_merge_schema(self, merges_schema: bool) -> Self {
        Self {
            merges_schema,
            ..self
        }
    }

    /// Works on at most this many threads, in place of one for each core. More than 256 count as 256.
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self {
            threads: Some(threads.min(MOST_THREADS)),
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
        &self.found.warnings
    }

    /// Why each table was left out under [`OpenOptions::with_skip_refused_tables`]. Each error names a path in its table.
    pub fn refused_tables(&self) -> impl Iterator<Item = &Error> {
        self.found.refusals.iter().map(|refusal| &refusal.error)
    }

    /// What a conversion, a verification or a restore works on.
    pub(crate) fn tables(&self) -> Result<&TableSet> {
        if self.is_only_for_reading {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "a glob or a base path serves only to read files",
            );
            return Err(
                error.with_advice("name their directory, and choose among them with `include`")
            );
        }
        let tables = self
            .found
            .tables
            .as_deref()
            .filter(|_| self.left_out.is_empty());
        tables.ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidOption,
                "a conversion takes all files of one input path",
            )
        })
    }

    /// Fails for a pattern that matches nothing. A mistyped exclusion counts only if the work `changes_files`.
    pub(crate) fn refuse_unused_patterns(&self, changes_files: bool) -> Result<()> {
        for warning in &self.found.warnings {
            if warning.kind == WarningKind::UnusedInclude
                || (changes_files && warning.kind == WarningKind::UnusedPattern)
            {
                return Err(Error::new(ErrorKind::InvalidOption, &warning.message)
                    .with_advice("correct the pattern, or leave it out")
                    .in_file(&warning.path));
            }
        }
        Ok(())
    }

    pub(crate) fn require_files(&self) -> Result<()> {
        if let Some(refusal) = self
            .found
            .refusals
            .first()
            .filter(|_| self.files.is_empty())
        {
            return Err(refusal.error.clone());
        }
        match self.found.roots.first() {
            // A log can prove that its table is empty.
            Some(root) if self.files.is_empty() && self.found.logged_tables.is_empty() => Err(
                Error::new(ErrorKind::InvalidFile, "there is no data file here")
                    .in_file(root.path()),
            ),
            _ => Ok(()),
        }
    }

    /// The columns that its table declares, if that does.
    ///
    /// # Errors
    /// If it has other files too, since nothing can be merged into such columns.
    fn declared_columns(&self) -> Result<Option<(&Table, &Columns)>> {
        let mut tables = self.found.logged_tables.iter();
        let Some((table, columns)) = tables.find_map(|table| Some((table, table.columns()?)))
        else {
            return Ok(None);
        };
        if self.found.logged_tables.len() > 1
            || self
                .files
                .iter()
                .any(|file| !Arc::ptr_eq(&file.table, table))
        {
            let message =
                "this is a Delta table, which cannot be read as one table with other files";
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_advice("read it alone, or leave it out with `exclude`")
                .in_file(table.location.path()));
        }
        Ok(Some((table, columns)))
    }

    /// The schema, if no file is needed to tell it.
    pub(crate) fn known_schema(&self) -> Result<Option<FixedSchema>> {
        if self
            .found
            .tables
            .as_ref()
            .is_some_and(|tables| tables.is_list())
        {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "a list of tables cannot be read as one table",
            );
            return Err(error.with_advice("read each by its path"));
        }
        if self.fixed_schema.is_some() {
            return Ok(self.fixed_schema.clone());
        }
        let Some((table, columns)) = self.declared_columns()? else {
            return Ok(None);
        };
        if let Some((column, _)) = self.partition_types.first() {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "the log of a Delta table gives the types of its partitions",
            );
            return Err(error
                .with_advice("leave `partition_type` out")
                .in_column(column)
                .in_file(table.location.path()));
        }
        let mut fixed = columns.schema(self.reading.wall_clock);
        if let Some(name) = &self.file_column {
            fixed.push_partition(Field::new(name, DataType::Utf8, true));
        }
        Ok(Some(fixed))
    }
}

/// What `location` matches. If it is no glob, or matches nothing, the `failure` to find it stands.
fn list_glob(
    location: &Location,
    failure: Error,
    request: &ListOptions,
) -> Result<(Entry, Listing)> {
    let Some((directory, glob)) = table::glob::split(location, &failure)? else {
        return Err(failure);
    };
    let mut request = request.clone();
    request.selection.glob = Some(glob);
    let listing = table::list(&directory, &request)?;
    if listing.files.is_empty() && listing.refusals.is_empty() {
        return Err(failure.with_advice("as a glob, it matches no data file either"));
    }
    Ok((directory, listing))
}
