//! A live file, and the table that it belongs to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use parquet::arrow::arrow_reader::ArrowReaderOptions;

use super::bounds;
use super::columns::Columns;
use super::log::{Log, LogEntry};
use super::names::{Naming, is_data, name_of};
use crate::dataset::file::{Format, InputFile, ParquetFile, ReadSettings, about_file, format_of};
use crate::dataset::store::{Entry, Location};
use crate::error::{Error, ErrorKind, Result};
use crate::prune::Condition;
use crate::reader::decoding::ReadRequest;

#[derive(Debug)]
pub(crate) struct Table {
    /// The path that was opened to find it.
    pub root: Location,
    /// Its directory below the root. A file that was named itself is its own table.
    pub relative: PathBuf,
    pub location: Location,
    pub replace_mode: ReplaceMode,
}

/// How the files of a table can be exchanged for others.
#[derive(Debug)]
pub(crate) enum ReplaceMode {
    /// Each under its own name.
    Overwrite,
    /// Under new names, by a commit to this log.
    #[cfg_attr(
        not(feature = "delta"),
        expect(dead_code, reason = "no kind of table has such a log")
    )]
    Commit(Box<dyn Log>),
    /// Not at all, for this reason.
    Unsupported(Error),
}

impl Table {
    pub fn plain(root: &Location, relative: &Path) -> Self {
        Self {
            root: root.clone(),
            relative: relative.to_owned(),
            location: root.join(relative),
            replace_mode: ReplaceMode::Overwrite,
        }
    }

    /// Whether it is the path that was opened, and not one of many below that.
    pub fn is_root(&self) -> bool {
        self.relative.as_os_str().is_empty()
    }

    pub fn log(&self) -> Option<&dyn Log> {
        match &self.replace_mode {
            ReplaceMode::Commit(log) => Some(log.as_ref()),
            _ => None,
        }
    }

    /// Set if the table declares its columns. Otherwise they follow from its files.
    pub fn columns(&self) -> Option<&Columns> {
        self.log().map(Log::columns)
    }

    /// The live files of its log. `found` are those that a listing has found already.
    ///
    /// A log may keep a file anywhere. Each gets the path that it would have in a plain directory, so partitions, patterns
    /// and exports work as they do for any other table.
    pub(super) fn files_of_log(self: &Arc<Self>, found: Vec<Entry>) -> Result<Vec<DataFile>> {
        let Some(log) = self.log() else {
            return Ok(Vec::new());
        };
        let mut found: HashMap<PathBuf, Entry> = found
            .into_iter()
            .map(|entry| (entry.path().to_owned(), entry))
            .collect();
        let mut entries = log.live_files()?;
        entries.sort_by(|left, right| left.path.cmp(&right.path));

        let mut taken = HashSet::new();
        let mut files = Vec::with_capacity(entries.len());
        for logged in entries {
            let location = log.location_of(&logged.path)?;
            let directory = self.relative.join(log.partition_directories(&logged));
            let mut relative = directory.join(location.path().file_name().unwrap_or_default());
            if !is_data(&name_of(&relative), false) || !taken.insert(relative.clone()) {
                let checksum = crc32fast::hash(logged.path.as_bytes());
                relative = directory.join(format!("part-{checksum:08x}.parquet"));
            }
            let entry = match found.remove(location.path()) {
                Some(entry) => entry,
                None => location
                    .entry()
                    .map_err(|error| explain_missing(error, &location, log))?,
            };
            files.push(DataFile {
                logged: Some(Arc::new(logged)),
                ..DataFile::new(entry, relative, self)
            });
        }
        Ok(files)
    }
}

fn explain_missing(error: Error, location: &Location, log: &dyn Log) -> Error {
    if !location.head().is_ok_and(|head| head.is_none()) {
        return error;
    }
    let message = format!(
        "version {} of its Delta table needs this file, which is gone",
        log.version()
    );
    Error::new(ErrorKind::InvalidFile, message)
        .with_advice("if VACUUM has removed it, read a later `table_version`")
        .in_file(location.path())
}

/// One file of a [`Dataset`](crate::dataset::Dataset).
#[derive(Clone, Debug)]
pub struct DataFile {
    pub(crate) entry: Entry,
    /// The path that it has, or would have in a plain directory, below the root. Empty for a file that was named itself.
    pub(crate) relative: PathBuf,
    pub(crate) table: Arc<Table>,
    /// What the log of its table says about it.
    pub(crate) logged: Option<Arc<LogEntry>>,
    /// Set if it was found by a list of tables.
    pub(crate) naming: Option<Arc<Naming>>,
}

impl DataFile {
    pub(crate) fn new(entry: Entry, relative: PathBuf, table: &Arc<Table>) -> Self {
        Self {
            entry,
            relative,
            table: table.clone(),
            logged: None,
            naming: None,
        }
    }

    /// Whether its own path was opened, and not a directory's.
    pub(crate) fn is_named_itself(&self) -> bool {
        self.relative.as_os_str().is_empty()
    }

    /// The file's path or URL, which starts with the path that was opened.
    pub fn path(&self) -> &Path {
        self.entry.path()
    }

    /// Its length in bytes, when it was listed.
    pub fn size(&self) -> u64 {
        self.entry.size()
    }

    /// The directory of its table: the nearest above it that is no partition. A file that was named itself is its own table.
    pub fn table(&self) -> &Path {
        self.table.location.path()
    }

    /// The name of its table, if it was found by a [`TableList`](crate::dataset::TableList).
    pub fn table_name(&self) -> Option<&str> {
        self.naming.as_ref().map(|naming| naming.table.as_str())
    }

    /// The version at which its table was opened, if that is a Delta table.
    pub fn table_version(&self) -> Option<u64> {
        self.table.log().map(Log::version)
    }

    /// Whether the file is in a store, where reading it takes requests.
    pub fn is_remote(&self) -> bool {
        self.entry.location.is_remote()
    }

    /// The format, by the file's first bytes and not by its name.
    ///
    /// # Errors
    /// If the file cannot be read, or is in neither format.
    pub fn format(&self) -> Result<Format> {
        about_file(self.path(), || format_of(&self.entry.open()?))
    }

    /// As [`InputFile::open`], but without the rows that its table has deleted.
    pub(crate) fn open(
        &self,
        arrow_options: ArrowReaderOptions,
        request: ReadRequest,
        settings: &ReadSettings,
    ) -> Result<InputFile> {
        let bytes = self.entry.open()?;
        if self.table.columns().is_none() {
            return InputFile::open(bytes, arrow_options, request, settings);
        }
        // The table gives the types, and an Arrow schema in the footer may lack the field ids.
        let mut file =
            ParquetFile::open(bytes, arrow_options.with_skip_arrow_metadata(true), request)?;
        file.live_rows = self.live_rows(file.rows())?;
        Ok(InputFile::Parquet(file))
    }

    /// Whether a row may pass `condition`, as far as the table knows without the file. The bounds of timestamps count
    /// only if those are read as they were written.
    pub(crate) fn may_pass(&self, condition: &Condition, trusts_timestamps: bool) -> bool {
        let statistics = self
            .logged
            .as_ref()
            .and_then(|logged| logged.statistics.as_deref());
        match (statistics, self.table.columns()) {
            (Some(statistics), Some(columns)) => {
                bounds::may_pass(statistics, columns, condition, trusts_timestamps)
            }
            _ => true,
        }
    }

    /// A number that changes whenever the file's rows in the table do, though its bytes stay the same.
    ///
    /// `None` if they depend on the bytes alone. Stamps carry it, so it is a format.
    pub(crate) fn checksum_of_view(&self) -> Option<u32> {
        let mut checksum = crc32fast::Hasher::new();
        if let Some(vector) = &self.logged.as_ref()?.deletion_vector {
            let name = format!(
                "{}@{}",
                vector.path_or_inline_dv,
                vector.offset.unwrap_or(0)
            );
            checksum.update(name.as_bytes());
        }
        checksum.update(self.table.columns()?.as_text().as_bytes());
        Some(checksum.finalize())
    }

    /// Which of the file's `rows` are not deleted. `None` if all are live.
    fn live_rows(&self, rows: u64) -> Result<Option<BooleanBuffer>> {
        let vector = self
            .logged
            .as_ref()
            .and_then(|logged| logged.deletion_vector.as_ref());
        let (Some(vector), Some(log)) = (vector, self.table.log()) else {
            return Ok(None);
        };
        let deleted = log.deleted_rows(vector)?;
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
