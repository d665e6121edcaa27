//! How public types travel between processes. These stand beside them, so that serde is no part of the API.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::outcome::Outcome;
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome")]
pub(crate) enum OutcomeFields {
    Converted {
        rows: u64,
        bytes: u64,
        moved_labels: u64,
        #[serde(serialize_with = "write_warnings", deserialize_with = "read_warnings")]
        warnings: Vec<Warning>,
    },
    AlreadyDone,
    Failed(#[serde(with = "ErrorFields")] Error),
    Unaffected,
    Removed,
    Noticed(#[serde(with = "WarningFields")] Warning),
    Same {
        rows: u64,
    },
    Differs(#[serde(with = "ErrorFields")] Error),
    Restored,
    Kept(#[serde(with = "WarningFields")] Warning),
    TableChanged {
        name: String,
        refresh: String,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SentError(#[serde(with = "ErrorFields")] pub Error);

/// An [`Error`] without its source.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Error")]
struct ErrorFields {
    #[serde(with = "SentErrorKind", getter = "Error::kind")]
    kind: ErrorKind,
    #[serde(getter = "text_of")]
    text: (String, Option<String>),
    #[serde(getter = "location_of")]
    location: (Option<PathBuf>, Option<String>),
}

/// The message and the advice.
fn text_of(error: &Error) -> (String, Option<String>) {
    let (message, advice) = error.message_and_advice();
    (message.to_owned(), advice.map(str::to_owned))
}

/// The file and the column.
fn location_of(error: &Error) -> (Option<PathBuf>, Option<String>) {
    (
        error.file().map(PathBuf::from),
        error.column().map(str::to_owned),
    )
}

impl From<ErrorFields> for Error {
    fn from(fields: ErrorFields) -> Self {
        let ((message, advice), (file, column)) = (fields.text, fields.location);
        let mut error = Error::new(fields.kind, message);
        if let Some(advice) = advice {
            error = error.with_advice(advice);
        }
        if let Some(column) = column {
            error = error.in_column(&column);
        }
        if let Some(file) = file {
            error = error.in_file(file);
        }
        error
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ErrorKind")]
enum SentErrorKind {
    AncientValue,
    MissingTimeZone,
    Contradicted,
    Overflow,
    Lossy,
    InvalidOption,
    InvalidPredicate,
    SchemaMismatch,
    Unsupported,
    InvalidFile,
    Io,
    InvalidText,
    Internal,
    Other,
    Cancelled,
    Denied,
    NotFound,
    Throttled,
    Unreachable,
    Changed,
}

#[derive(Serialize, Deserialize)]
struct SentWarning(#[serde(with = "WarningFields")] Warning);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Warning")]
struct WarningFields {
    #[serde(with = "SentWarningKind")]
    kind: WarningKind,
    path: PathBuf,
    message: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "WarningKind")]
enum SentWarningKind {
    EmptyFiles,
    DeadFiles,
    PlainSubfolder,
    ChangedBuckets,
    Int96Dropped,
    RareCodec,
    UnusedPattern,
    IncompleteTable,
    SideFileNotCopied,
    NoLock,
    AttachmentsLeftBehind,
    HiddenFolder,
    OverriddenCalendar,
    TableDefinition,
    AvroMicros,
    RepairedInOtherZone,
    Backup,
    NotRestored,
    NotListed,
    UnusedInclude,
}

fn write_warnings<S: Serializer>(warnings: &[Warning], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(warnings.iter().cloned().map(SentWarning))
}

fn read_warnings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Warning>, D::Error> {
    let sent = Vec::<SentWarning>::deserialize(deserializer)?;
    Ok(sent
        .into_iter()
        .map(|SentWarning(warning)| warning)
        .collect())
}
