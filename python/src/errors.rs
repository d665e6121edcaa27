//! Gives the library's errors and warnings to Python, with keywords in place of the names of options.

use std::path::PathBuf;

use parquet_rebase::arrow::error::ArrowError;
use parquet_rebase::dataset::Warning;
use parquet_rebase::parquet::errors::ParquetError;
use parquet_rebase::{Error, ErrorKind};
use pyo3::prelude::*;

const MODULE: &str = "parquet_rebase._errors";

pub type Result<T> = std::result::Result<T, Failure>;

/// An error of the library, or one that Python has raised.
pub enum Failure {
    Library(Error),
    Python(PyErr),
}

fn keyword(option: &str) -> String {
    match option {
        // A flag is repeated, where Python takes one dictionary.
        "storage_option" | "partition_type" => format!("{option}s="),
        _ => format!("{option}="),
    }
}

pub fn describe(error: &Error) -> String {
    error.to_string_with(keyword)
}

pub fn describe_warning(warning: &Warning) -> String {
    warning.to_string_with(keyword)
}

/// The exception for `error`. `file` is named if the error names none.
pub fn exception<'py>(
    py: Python<'py>,
    error: &Error,
    file: Option<PathBuf>,
) -> PyResult<Bound<'py, PyAny>> {
    let message = match (error.file(), &file) {
        (None, Some(file)) => format!("{}: {}", file.display(), describe(error)),
        _ => describe(error),
    };
    let file = error
        .file()
        .map(PathBuf::from)
        .or(file)
        .map(PathBuf::into_os_string);
    let arguments = (kind_of(error), message, file, error.column());
    py.import(MODULE)?.call_method1("from_native", arguments)
}

/// The name by which `_errors.py` chooses the class of the exception.
fn kind_of(error: &Error) -> &'static str {
    match error.kind() {
        ErrorKind::AncientValue => "AncientValue",
        ErrorKind::MissingTimeZone => "MissingTimeZone",
        ErrorKind::Contradicted => "Contradicted",
        ErrorKind::Overflow => "Overflow",
        ErrorKind::Lossy => "Lossy",
        ErrorKind::InvalidOption => "InvalidOption",
        ErrorKind::InvalidPredicate => "InvalidPredicate",
        ErrorKind::SchemaMismatch => "SchemaMismatch",
        ErrorKind::Unsupported => "Unsupported",
        ErrorKind::InvalidFile => "InvalidFile",
        ErrorKind::Io => "Io",
        ErrorKind::InvalidText => "InvalidText",
        ErrorKind::Internal => "Internal",
        ErrorKind::Cancelled => "Cancelled",
        ErrorKind::Denied => "Denied",
        ErrorKind::NotFound => "NotFound",
        ErrorKind::Throttled => "Throttled",
        ErrorKind::Unreachable => "Unreachable",
        ErrorKind::Changed => "Changed",
        _ => "Other",
    }
}

impl Failure {
    pub fn into_exception(self, file: Option<PathBuf>) -> PyErr {
        match self {
            Self::Python(error) => error,
            Self::Library(error) => Python::attach(|py| match exception(py, &error, file) {
                Ok(exception) => PyErr::from_value(exception),
                Err(failure) => failure,
            }),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::Library(error.into())
    }
}

impl From<ParquetError> for Failure {
    fn from(error: ParquetError) -> Self {
        Self::Library(error.into())
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.into_exception(None)
    }
}
