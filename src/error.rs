//! The crate's one error type.

use std::error::Error as StdError;
use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::error::ArrowError;
use parquet::errors::ParquetError;

use crate::advice::Advice;

/// A `Result` that holds this crate's [`Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that handle some errors and report the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "dataset", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ErrorKind {
    /// The mode is `Exception`, by choice or because the file names no calendar, and a value is ancient.
    AncientValue,
    /// A timestamp needs a time zone, and none is known.
    MissingTimeZone,
    /// A stored 0001-01-01 or 1753-01-01 disproves the calendar or the time zone that the file was to be read in.
    Contradicted,
    /// A value does not fit the type that has to hold it.
    Overflow,
    /// A write would drop digits of a timestamp, or change its label.
    Lossy,
    /// A mode, zone or other option cannot be understood, or contradicts another.
    InvalidOption,
    /// A predicate names an unknown column, or compares a column with the wrong type.
    InvalidPredicate,
    /// Two schemas cannot be reconciled.
    SchemaMismatch,
    /// The input is well formed, but the operation cannot serve it.
    Unsupported,
    /// A file is damaged, or is not in the expected format.
    InvalidFile,
    /// Reading or writing failed for another reason.
    Io,
    /// A string holds bytes that are not UTF-8.
    InvalidText,
    /// This crate has a bug. The input may well be sound.
    Internal,
    /// Another library failed for a reason of its own. The error's `source` tells more.
    Other,
    /// The caller cancelled the work.
    Cancelled,
    /// The disk or a store refused access, or there are no credentials.
    Denied,
    /// There is no such file, directory or bucket.
    NotFound,
    /// A store asked for fewer requests, and went on doing so through all retries.
    Throttled,
    /// A store did not answer, or its answers broke off, through all retries.
    Unreachable,
    /// Another writer made, replaced or removed a file during the work.
    Changed,
}

/// An error of this crate, with the file and column that it is about.
///
/// The drop-in types return `parquet`'s and `arrow`'s errors. [`Error::find`] recovers ours from them.
///
/// ```
/// use parquet_rebase::parquet::errors::ParquetError;
/// use parquet_rebase::{Error, ErrorKind, TimeZone};
///
/// let carrier = ParquetError::from("Mars/Olympus".parse::<TimeZone>().unwrap_err());
/// assert_eq!(Error::find(&carrier).map(Error::kind), Some(ErrorKind::InvalidOption));
/// ```
#[derive(Clone, thiserror::Error)]
#[cfg_attr(feature = "dataset", derive(serde::Serialize, serde::Deserialize))]
#[error(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.text(|option| format!("`{option}`")))]
#[cfg_attr(feature = "dataset", derive(serde::Serialize, serde::Deserialize))]
struct Details {
    kind: ErrorKind,
    /// What went wrong. It may quote names and values from the user's files.
    message: String,
    advice: Option<Advice>,
    column: Option<String>,
    /// The column's path in the Parquet schema, which has the levels of lists and maps too.
    parquet_path: Option<String>,
    file: Option<PathBuf>,
    value: Option<i64>,
    row_group: Option<usize>,
    /// On its way out of a nested array, this is the position in the array that it has reached.
    row: Option<usize>,
    #[cfg_attr(feature = "dataset", serde(skip))]
    source: Option<Arc<dyn StdError + Send + Sync>>,
}

impl Details {
    fn text(&self, spell: impl Fn(&str) -> String) -> String {
        let mut text = String::new();
        if let Some(file) = &self.file {
            text += &format!("{}: ", file.display());
        }
        if let Some(column) = &self.column {
            text += &format!("column {column:?}: ");
        }
        text += &self.message;

        if let Some(advice) = &self.advice {
            text += "; ";
            text += &advice.to_string_with(spell);
        }
        text
    }
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            advice: None,
            column: None,
            parquet_path: None,
            file: None,
            value: None,
            row_group: None,
            row: None,
            source: None,
        }))
    }

    /// Adds the way out. An option that it names stands between backticks.
    pub(crate) fn with_advice(mut self, advice: impl Into<Advice>) -> Self {
        self.0.advice = Some(advice.into());
        self
    }

    pub(crate) fn with_source(mut self, source: impl StdError + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Names the column, unless the error has one already.
    pub(crate) fn in_column(mut self, column: &str) -> Self {
        if self.0.column.is_none() {
            self.0.column = Some(column.to_owned());
        }
        self
    }

    /// Names the value at fault, and its position in its array if that is known.
    pub(crate) fn at_value(mut self, value: i64, index: Option<usize>) -> Self {
        self.0.value = Some(value);
        self.0.row = index;
        self
    }

    pub(crate) fn at_row(mut self, row_group: Option<usize>, row: Option<usize>) -> Self {
        self.0.row_group = row_group;
        self.0.row = row;
        self
    }

    pub(crate) fn with_parquet_path(mut self, path: String) -> Self {
        self.0.parquet_path = Some(path);
        self
    }

    /// The column as messages spell it: the names of struct fields, without the levels of lists and maps.
    pub(crate) fn field_path(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    /// Names the column anew.
    #[cfg(feature = "dataset")]
    pub(crate) fn in_other_column(mut self, column: String) -> Self {
        self.0.column = Some(column);
        self.0.parquet_path = None;
        self
    }

    /// Names the option whose value is at fault.
    pub(crate) fn in_option(mut self, option: &str) -> Self {
        self.0.message = format!("option {option}: {}", self.0.message);
        self
    }

    /// Names the file, unless the error has one already.
    #[cfg(any(feature = "avro", feature = "datafusion"))]
    pub(crate) fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        if self.0.file.is_none() {
            self.0.file = Some(file.as_ref().to_owned());
        }
        // Whatever opens files by their paths chooses columns by their field paths.
        self.0.parquet_path = None;
        self
    }

    /// Finds this crate's error in `error` or among its sources.
    pub fn find<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a Self> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether one option would settle both errors, as `time_zone` does for all the files of a table that lack a zone.
    ///
    /// A program can then report the first of many. Errors for which no option is the way out never have the same cause.
    #[cfg(feature = "cli")]
    pub(crate) fn has_same_cause(&self, other: &Self) -> bool {
        self.0.advice.as_ref().is_some_and(Advice::names_an_option)
            && self.0.kind == other.0.kind
            && self.0.advice == other.0.advice
    }

    /// Whether the bytes could not be had, so that nothing is known about them.
    #[cfg(feature = "dataset")]
    pub(crate) fn is_about_access(&self) -> bool {
        use ErrorKind::{Changed, Denied, Io, NotFound, Throttled, Unreachable};
        matches!(
            self.0.kind,
            Io | Denied | NotFound | Throttled | Unreachable | Changed
        )
    }

    #[cfg(feature = "dataset")]
    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    /// The dotted path of the column at fault, if one is. From a drop-in reader, `ProjectionMask::columns` takes it.
    pub fn column(&self) -> Option<&str> {
        self.0.parquet_path.as_deref().or(self.field_path())
    }

    /// The date or timestamp at fault, as the number that was to be rebased: days, or ticks of its column's unit.
    /// INT96 counts in microseconds.
    ///
    /// ```
    /// use parquet_rebase::{Error, ParquetRecordBatchReader};
    ///
    /// // This file records no zone, and its first timestamp needs one.
    /// let file = std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?;
    /// let failure = ParquetRecordBatchReader::try_new(file, 100)?.next().unwrap().unwrap_err();
    /// let error = Error::find(&failure).unwrap();
    /// assert_eq!((error.column(), error.row_group(), error.row()), (Some("at"), Some(0), Some(0)));
    /// assert_eq!(error.value(), Some(-30_578_137_076_876_544));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn value(&self) -> Option<i64> {
        self.0.value
    }

    /// The row group of the file that holds [`Self::value`].
    pub fn row_group(&self) -> Option<usize> {
        self.0.row_group
    }

    /// The row that holds [`Self::value`], from 0. It is counted in its row group, or in a batch that you gave.
    pub fn row(&self) -> Option<usize> {
        self.0.row
    }

    /// The file at fault, if the operation was given its path.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The whole message, with each option that it recommends written as `spell` writes it.
    #[doc(hidden)]
    pub fn to_string_with(&self, spell: impl Fn(&str) -> String) -> String {
        self.0.text(spell)
    }

    /// Takes over another library's error, or finds ours inside it.
    fn from_foreign(error: impl StdError + Send + Sync + 'static) -> Self {
        if let Some(ours) = Self::find(&error) {
            return ours.clone();
        }
        // The system's own words say more than those that a decoder wraps around them.
        let system_error = causes(&error)
            .filter_map(|cause| cause.downcast_ref())
            .find(is_system_error);
        let ours = match system_error {
            Some(cause) => Self::new(kind_of_system_error(cause), cause.to_string()),
            None => Self::new(kind_of_foreign(&error), error.to_string()),
        };
        ours.with_source(error)
    }
}

fn kind_of_system_error(error: &io::Error) -> ErrorKind {
    match error.kind() {
        io::ErrorKind::NotFound => ErrorKind::NotFound,
        io::ErrorKind::PermissionDenied => ErrorKind::Denied,
        _ => ErrorKind::Io,
    }
}

/// `error`, its source, the source of that, and so on.
pub(crate) fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            // `io::Error::source` skips the error that it wraps.
            Some(io_error) => io_error.get_ref().map(|inner| inner as _),
            None => error.source(),
        }
    })
}

/// Whether reading or writing itself failed. Decompressors use `io::Error` too, for bytes that make no sense.
fn is_system_error(error: &&io::Error) -> bool {
    use io::ErrorKind::{InvalidData, InvalidInput, Other, UnexpectedEof};

    error.raw_os_error().is_some()
        || !matches!(
            error.kind(),
            InvalidData | InvalidInput | UnexpectedEof | Other
        )
}

/// The kind of an error from `parquet` or `arrow`. Only what their decoders report counts as a damaged file.
fn kind_of_foreign(error: &(dyn StdError + 'static)) -> ErrorKind {
    if let Some(error) = error.downcast_ref::<ParquetError>() {
        return match error {
            ParquetError::General(_) | ParquetError::EOF(_) => ErrorKind::InvalidFile,
            ParquetError::NYI(_) => ErrorKind::Unsupported,
            ParquetError::ArrowError(_) => ErrorKind::SchemaMismatch,
            ParquetError::IndexOutOfBound(..) => ErrorKind::InvalidOption,
            ParquetError::External(inner) => kind_of_foreign(inner.as_ref()),
            _ => ErrorKind::Other,
        };
    }
    if let Some(error) = error.downcast_ref::<ArrowError>() {
        return match error {
            ArrowError::ParquetError(_) | ArrowError::AvroError(_) => ErrorKind::InvalidFile,
            ArrowError::NotYetImplemented(_) => ErrorKind::Unsupported,
            ArrowError::CastError(_) | ArrowError::SchemaError(_) => ErrorKind::SchemaMismatch,
            ArrowError::ArithmeticOverflow(_) | ArrowError::OffsetOverflowError(_) => {
                ErrorKind::Overflow
            }
            ArrowError::IoError(_, inner) => kind_of_foreign(inner),
            ArrowError::ExternalError(inner) => kind_of_foreign(inner.as_ref()),
            _ => ErrorKind::Other,
        };
    }
    let is_cut_or_garbled = |error: &io::Error| {
        matches!(
            error.kind(),
            io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData
        )
    };
    if error.is::<std::str::Utf8Error>() || error.downcast_ref().is_some_and(is_cut_or_garbled) {
        return ErrorKind::InvalidFile;
    }
    ErrorKind::Other
}

/// People read this form when `main` returns the error. It names the crate, since a program that has swapped
/// its `parquet` dependency names it nowhere else.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("parquet_rebase::Error");
        fields.field("kind", &self.0.kind);
        fields.field("message", &self.to_string());
        if let Some(source) = self.source() {
            fields.field("source", &source);
        }
        fields.finish()
    }
}

impl From<Error> for ParquetError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::from_foreign(error)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::from_foreign(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match Self::find(&error) {
            Some(ours) => ours.clone(),
            None => Self::new(kind_of_system_error(&error), error.to_string()).with_source(error),
        }
    }
}
