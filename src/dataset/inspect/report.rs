//! What an inspection finds in a file.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::stored_values::StoredValues;
use crate::calendar::Label;
use crate::dataset::file::{Format, Hint};
use crate::dataset::table::names::Naming;
use crate::footer::stored::Stored;
use crate::policy::sentinels::ColumnKind;
use crate::policy::{Decision, RebaseMode, TimeZoneSource, WriteOptions};

/// What [`Dataset::inspect`](crate::dataset::Dataset::inspect) finds in one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// Parquet or Avro.
    pub format: Format,
    /// The program that wrote the file, as far as the file tells.
    pub writer: Option<String>,
    /// The modes and the zone that the file is read in, and why.
    pub decision: Decision,
    /// The date and timestamp columns that a calendar applies to.
    pub columns: Vec<ColumnReport>,
    /// Guesses, from its sentinels and its name.
    pub hints: Vec<Hint>,
    /// As [`DataFile::table`](crate::dataset::DataFile::table) gives it.
    pub table: PathBuf,
    /// The length of the file.
    pub bytes: u64,
    /// Whether an instant lies outside the years 1 to 9999 in UTC, where Python's `datetime` cannot hold it.
    pub needs_wall_clock: bool,
    /// The error that a read gets, if a sentinel disproves the calendar or the zone.
    pub(crate) contradiction: Option<crate::Error>,
    /// Whether it is a copy whose timestamps get their zone back.
    pub(crate) regains_instants: bool,
    pub(crate) has_spark_version: bool,
    pub(crate) naming: Option<Arc<Naming>>,
    /// Only a Parquet file tells them without being read.
    pub(crate) rows: Option<u64>,
    /// Whether Hive or Impala wrote it, whose old releases read no timestamp but INT96 right.
    pub(crate) is_from_hive: bool,
    pub(crate) stored_values: Vec<StoredValues>,
}

/// The ancient values of one date or timestamp column.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnReport {
    /// The dotted path of the column.
    pub path: String,
    /// How the file stores it.
    pub storage: Storage,
    /// The mode that the column is read in.
    pub mode: RebaseMode,
    /// How many values are ancient.
    pub ancient: u64,
    /// How many values a reader that does not rebase gets wrong, or may get wrong if calendar or zone is unknown.
    pub misread: u64,
    /// The earliest and the latest ancient value: as read, or as stored if calendar or zone is unknown.
    pub range: Option<(Label, Label)>,
    /// How many values are Julian leap days that read as 1 March.
    pub(crate) leap_days: u64,
}

/// How a file stores a date or timestamp. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Storage {
    /// Days.
    Date,
    /// Milliseconds.
    Millis,
    /// Microseconds.
    Micros,
    /// Parquet's INT96.
    Int96,
}

impl Storage {
    pub(crate) fn of(stored: Stored) -> Self {
        match stored {
            Stored::Date => Self::Date,
            Stored::Millis => Self::Millis,
            Stored::Micros => Self::Micros,
            Stored::Int96 => Self::Int96,
        }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Date => "date",
            Self::Millis => "millis",
            Self::Micros => "micros",
            Self::Int96 => "int96",
        })
    }
}

impl FileReport {
    /// Whether a reader that does not rebase gets a value wrong, or may.
    pub fn is_affected(&self) -> bool {
        self.decision.is_contradicted() || self.columns.iter().any(|column| column.misread > 0)
    }

    pub(crate) fn misread(&self) -> u64 {
        let of_columns: u64 = self.columns.iter().map(|column| column.misread).sum();
        let zoneless = self
            .stored_values
            .iter()
            .filter(|column| column.kind == ColumnKind::Zoneless);
        let of_copies = zoneless
            .filter(|_| self.decision.is_contradicted())
            .map(|column| column.ancient);
        of_columns + of_copies.sum::<u64>()
    }

    /// Whether a reader that takes INT96 for nanoseconds gets a value wrong, as pyarrow and Polars do.
    pub(crate) fn overflows_nanos(&self) -> bool {
        self.stored_values.iter().any(StoredValues::overflows_nanos)
    }

    /// The calendar in which its columns hold 0001-01-01, if they agree.
    pub(crate) fn calendar_of_sentinels(&self) -> Option<RebaseMode> {
        let mut calendars = self
            .stored_values
            .iter()
            .filter_map(StoredValues::calendar_of_sentinel);
        let first = calendars.next()?;
        calendars.all(|other| other == first).then_some(first)
    }

    /// Whether the file would store other numbers if it were written with `write`.
    pub(crate) fn changes_values(&self, write: &WriteOptions) -> bool {
        self.columns
            .iter()
            .any(|column| self.rebases(column, write))
    }

    /// As [`Self::changes_values`] for one of its columns.
    pub(crate) fn rebases(&self, column: &ColumnReport, write: &WriteOptions) -> bool {
        let output_mode = match column.storage {
            Storage::Int96 => write.int96_mode(),
            _ => write.datetime_rebase_mode,
        };
        if output_mode != RebaseMode::Legacy {
            return column.misread > 0;
        }
        let has_same_zone = column.storage == Storage::Date
            || self.decision.time_zone() == write.output_time_zone.as_ref();
        column.ancient > 0 && !(column.mode == RebaseMode::Legacy && has_same_zone)
    }

    /// Whether a value would be another under another zone in the options. With `wall_clock`, every instant would.
    pub(crate) fn rests_on_given_zone(&self, wall_clock: bool) -> bool {
        let converts_all = wall_clock || self.decision.int96_wall_clocks.is_some();
        let rests_on_zone = |column: &ColumnReport| {
            column.rests_on_zone() || (converts_all && column.storage != Storage::Date)
        };
        self.decision.time_zone_source() == Some(TimeZoneSource::Options)
            && self.columns.iter().any(rests_on_zone)
    }
}

impl ColumnReport {
    pub(super) fn rests_on_zone(&self) -> bool {
        self.ancient > 0 && self.storage != Storage::Date && self.mode != RebaseMode::Corrected
    }
}
