//! The forms in which options and results travel. They are apart from the public types, so that serde is no part of the API.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::round::FileResult;
use super::survey::Finding;
use super::{ConvertOptions, Outcome};
use crate::dataset::delta::NewFile;
use crate::dataset::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
pub(super) struct SentOptions {
    write: String,
    compression: Option<String>,
    overwrite: bool,
    verify: bool,
    dry_run: bool,
    sync: bool,
    trusts_time_zone: bool,
    is_in_place: bool,
}

impl SentOptions {
    pub fn new(options: &ConvertOptions) -> Self {
        // Naming every field makes the compiler ask what becomes of a new one.
        let ConvertOptions {
            ref write,
            compression,
            overwrite,
            verify,
            dry_run,
            sync,
            trusts_time_zone,
            is_in_place,
            on_progress: _,
            cancel_flag: _,
        } = *options;
        Self {
            write: write.to_string(),
            compression: compression.map(|codec| codec.to_string()),
            overwrite,
            verify,
            dry_run,
            sync,
            trusts_time_zone,
            is_in_place,
        }
    }

    pub fn open(self) -> Result<ConvertOptions> {
        Ok(ConvertOptions {
            compression: self.compression.map(|codec| codec.parse()).transpose()?,
            overwrite: self.overwrite,
            verify: self.verify,
            dry_run: self.dry_run,
            sync: self.sync,
            trusts_time_zone: self.trusts_time_zone,
            is_in_place: self.is_in_place,
            ..ConvertOptions::new(self.write.parse()?)
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum SentResult {
    Done(SentOutcome),
    Affected {
        zone_refusal: Option<SentError>,
        is_doomed: bool,
    },
    Rewritten(SentOutcome, NewFile),
}

impl SentResult {
    pub fn new(result: FileResult) -> Self {
        match result {
            FileResult::Done(outcome) => Self::Done(SentOutcome::new(outcome)),
            FileResult::Affected(Finding {
                zone_refusal,
                is_doomed,
            }) => Self::Affected {
                zone_refusal: zone_refusal.map(SentError::new),
                is_doomed,
            },
            FileResult::Rewritten(outcome, new_file) => {
                Self::Rewritten(SentOutcome::new(outcome), new_file)
            }
        }
    }

    pub fn open(self) -> FileResult {
        match self {
            Self::Done(outcome) => FileResult::Done(outcome.open()),
            Self::Affected {
                zone_refusal,
                is_doomed,
            } => FileResult::Affected(Finding {
                zone_refusal: zone_refusal.map(SentError::open),
                is_doomed,
            }),
            Self::Rewritten(outcome, new_file) => FileResult::Rewritten(outcome.open(), new_file),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum SentOutcome {
    Converted {
        rows: u64,
        bytes: u64,
        moved_labels: u64,
        warnings: Vec<SentWarning>,
    },
    AlreadyDone,
    Failed(SentError),
    Unaffected,
    Removed,
    Noticed(SentWarning),
}

impl SentOutcome {
    fn new(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Converted {
                rows,
                bytes,
                moved_labels,
                warnings,
            } => Self::Converted {
                rows,
                bytes,
                moved_labels,
                warnings: warnings.into_iter().map(SentWarning).collect(),
            },
            Outcome::AlreadyDone => Self::AlreadyDone,
            Outcome::Failed(error) => Self::Failed(SentError::new(error)),
            Outcome::Unaffected => Self::Unaffected,
            Outcome::Removed => Self::Removed,
            Outcome::Noticed(warning) => Self::Noticed(SentWarning(warning)),
        }
    }

    fn open(self) -> Outcome {
        match self {
            Self::Converted {
                rows,
                bytes,
                moved_labels,
                warnings,
            } => Outcome::Converted {
                rows,
                bytes,
                moved_labels,
                warnings: warnings.into_iter().map(|sent| sent.0).collect(),
            },
            Self::AlreadyDone => Outcome::AlreadyDone,
            Self::Failed(error) => Outcome::Failed(error.open()),
            Self::Unaffected => Outcome::Unaffected,
            Self::Removed => Outcome::Removed,
            Self::Noticed(warning) => Outcome::Noticed(warning.0),
        }
    }
}

/// An [`Error`] without its source.
#[derive(Serialize, Deserialize)]
pub(super) struct SentError {
    #[serde(with = "SentErrorKind")]
    kind: ErrorKind,
    message: String,
    advice: Option<String>,
    column: Option<String>,
    file: Option<PathBuf>,
}

impl SentError {
    fn new(error: Error) -> Self {
        let (message, advice) = error.message_and_advice();
        Self {
            kind: error.kind(),
            message: message.to_owned(),
            advice: advice.map(str::to_owned),
            column: error.column().map(str::to_owned),
            file: error.file().map(PathBuf::from),
        }
    }

    fn open(self) -> Error {
        let mut error = Error::new(self.kind, self.message);
        if let Some(advice) = self.advice {
            error = error.with_advice(advice);
        }
        if let Some(column) = self.column {
            error = error.in_column(&column);
        }
        if let Some(file) = self.file {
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
pub(super) struct SentWarning(#[serde(with = "WarningFields")] Warning);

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
    ContradictedZone,
    ChangedBuckets,
    Int96Dropped,
    RareCodec,
    UnusedPattern,
    IncompleteTable,
    SideFileNotCopied,
    OffsetAsZone,
    NoLock,
    AttachmentsLeftBehind,
}
