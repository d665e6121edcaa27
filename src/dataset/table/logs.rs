//! The kinds of log that decide which files of a table are live, and how each shows itself.

use std::path::Path;

use super::names::name_of;
use crate::dataset::store::{Entry, Kind, Location};
use crate::error::{Error, ErrorKind, Result};

pub(super) const ICEBERG_LOG: &str = "metadata";

/// If a directory has several, the first of these counts. A table that was taken over by Delta may keep its old log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LogKind {
    Delta,
    Hudi,
    Iceberg,
    Stream,
}

impl LogKind {
    pub const ALL: [Self; 4] = [Self::Delta, Self::Hudi, Self::Iceberg, Self::Stream];

    /// The name of its directory within the table's.
    pub fn directory(self) -> &'static str {
        match self {
            Self::Delta => "_delta_log",
            Self::Hudi => ".hoodie",
            Self::Iceberg => ICEBERG_LOG,
            Self::Stream => "_spark_metadata",
        }
    }

    pub fn kind_of_table(self) -> &'static str {
        match self {
            Self::Delta => "a Delta table",
            Self::Hudi => "a Hudi table",
            Self::Iceberg => "an Iceberg table",
            Self::Stream => "the sink of a Spark stream",
        }
    }

    /// The directory of a table and its log, if `entry` is that log or proves it.
    pub fn shown_by(entry: &Entry) -> Option<(&Path, Self)> {
        let directory = entry.path().parent()?;
        // Anyone may call a directory `metadata`.
        if directory.ends_with(ICEBERG_LOG) && name_of(entry.path()).contains(".metadata.json") {
            return Some((directory.parent()?, Self::Iceberg));
        }
        let is_log =
            |kind: &Self| *kind != Self::Iceberg && entry.path().ends_with(kind.directory());
        let kind = Self::ALL.into_iter().find(is_log)?;
        (entry.kind() == Kind::Directory).then_some((directory, kind))
    }

    /// Whether `table` has such a log.
    pub fn is_in(self, table: &Location) -> Result<bool> {
        let log = table.join(self.directory());
        if !log.is_directory()? {
            return Ok(false);
        }
        Ok(self != Self::Iceberg
            || log
                .walk(&|_| false)?
                .iter()
                .any(|entry| Self::shown_by(entry).is_some()))
    }

    pub fn refusal(self, table: &Path, advice: &'static str) -> Error {
        let message = format!(
            "this is {}, whose log decides which files are live",
            self.kind_of_table()
        );
        Error::new(ErrorKind::Unsupported, message)
            .with_advice(advice)
            .in_file(table)
    }
}
