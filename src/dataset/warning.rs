//! What a user should know about a table, though the work goes on.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::advice::Advice;

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum WarningKind {
    /// Files without a single byte are skipped, as Spark skips them.
    EmptyFiles,
    /// Files among the tables that are plainly no data, such as reports in JSON, are skipped.
    NoData,
    /// Files that a table's commit markers or directory names mark as dead are skipped.
    DeadFiles,
    /// A subdirectory that is no partition is read with the files beside it. Spark ignores such a subdirectory.
    PlainSubfolder,
    /// Values changed in a file that is named as a bucket.
    ChangedBuckets,
    /// INT96 became a type that Hive 2 cannot read.
    Int96Dropped,
    /// A file for Spark 2.4 got a codec that only some of its clusters read.
    RareCodec,
    /// A pattern to exclude matches nothing. A repair and a restore refuse that.
    UnusedPattern,
    /// A pattern to include matches nothing. A conversion, a restore and `inspect --check` refuse that.
    UnusedInclude,
    /// A table's mirror gets no `_SUCCESS`, since it lacks some of the table's files.
    IncompleteTable,
    /// A hidden file beside a table's data was not copied into the mirror.
    SideFileNotCopied,
    /// The file system has no locks, so a second conversion into the same place would not be kept out.
    NoLock,
    /// A repaired file or its backup lacks something that was attached to the original, such as its owner or its tags.
    AttachmentsLeftBehind,
    /// A directory among tables is skipped because its name starts with `_`, though it may be a table too.
    HiddenFolder,
    /// A rebase mode has moved the values of a file whose writer is known to use the proleptic calendar.
    OverriddenCalendar,
    /// The definition of a repaired table has to change too, or engines read its new files wrongly.
    TableDefinition,
    /// An Avro file for old readers has timestamps in microseconds, which Hive 1 reads as garbage.
    AvroMicros,
    /// An earlier repair rebased a file in another zone than the one that is given now.
    RepairedInOtherZone,
    /// The backup of a repair lies among the tables, and is skipped.
    Backup,
    /// A restore leaves a file or a table as it is.
    NotRestored,
    /// A directory or a file in a table's location is not among its listed partitions, and is left alone.
    NotListed,
    /// The two sides of a verification have other files, so their rows can only be compared in any order.
    UnpairedFiles,
}

/// Something that only the user can judge. It displays as a sentence that starts with a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub(crate) kind: WarningKind,
    pub(crate) path: PathBuf,
    pub(crate) message: String,
    advice: Option<Advice>,
}

impl Warning {
    pub(crate) fn new(kind: WarningKind, path: &Path, message: impl Into<String>) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            message: message.into(),
            advice: None,
        }
    }

    pub(crate) fn with_advice(self, advice: &'static str) -> Self {
        Self {
            advice: Some(advice.into()),
            ..self
        }
    }

    /// One warning for all of `files`, which names the first. `None` if there is none.
    pub(crate) fn for_files(kind: WarningKind, files: &[PathBuf], message: &str) -> Option<Self> {
        let message = match files.len().checked_sub(1)? {
            0 => message.to_owned(),
            others => format!("{message} (and {others} more like it)"),
        };
        Some(Self::new(kind, &files[0], message))
    }

    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// The first file or directory that it applies to.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The sentence, with each option that it names written as `spell` writes it.
    #[doc(hidden)]
    pub fn to_string_with(&self, spell: impl Fn(&str) -> String) -> String {
        let advice = self
            .advice
            .as_ref()
            .map(|advice| format!("; {}", advice.to_string_with(spell)));
        format!(
            "{}: {}{}",
            self.path.display(),
            self.message,
            advice.unwrap_or_default()
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_string_with(|option| format!("`{option}`")))
    }
}
