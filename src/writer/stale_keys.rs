//! Refuses values that were never rebased.
//!
//! Our readers strip the keys that name a calendar. Rows that still come with legacy keys are therefore from a plain
//! reader, and hold hybrid numbers. Under our own keys they would be wrong for good.

use arrow::datatypes::{DataType, Schema};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet_rebase_core::{Decision, Footer, Options, RebaseMode};

use crate::calendar::Label;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::bounds::Trust;
use crate::footer::stored::kind_of;
use crate::policy::sentinels::ColumnKind;

const WAY_OUT: &str = "read the rows with parquet-rebase, which rebases them; or if they are right as they are, \
    remove the keys that start with org.apache.spark. or writer.";

/// Which values the caller's keys declare to be legacy.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StaleKeys {
    dates: bool,
    /// Arrow's types do not show which timestamps were INT96, so this covers all.
    timestamps: bool,
}

impl StaleKeys {
    pub fn of<'a>(keys: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Self {
        // Under this name the keys alone decide.
        let footer = Footer::new(Some("parquet-mr version 1.13.1"), keys);
        let decision = Decision::new(&footer, &Options::default());
        let dates = decision.datetime_rebase_mode() == RebaseMode::Legacy;
        Self {
            dates,
            timestamps: dates || decision.int96_rebase_mode() == RebaseMode::Legacy,
        }
    }

    pub fn in_schema(schema: &Schema) -> Self {
        Self::of(
            schema
                .metadata()
                .iter()
                .map(|(key, value)| (key.as_str(), Some(value.as_str()))),
        )
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            dates: self.dates || other.dates,
            timestamps: self.timestamps || other.timestamps,
        }
    }

    pub fn covers(self, data_type: &DataType) -> bool {
        match data_type {
            DataType::Date32 | DataType::Date64 => self.dates,
            DataType::Timestamp(..) => self.timestamps,
            _ => false,
        }
    }

    /// For keys that came after the rows. It fails unless the bounds of the written `groups` show that nothing is ancient.
    pub fn check_written(self, empty: &ParquetMetaData, groups: &[RowGroupMetaData]) -> Result<()> {
        let file = empty.file_metadata();
        for (leaf, column) in file.schema_descr().columns().iter().enumerate() {
            let is_covered = match kind_of(column) {
                Some((ColumnKind::Date, _)) => self.dates,
                Some(_) => self.timestamps,
                None => false,
            };
            let trust = Trust::new(file, leaf);
            if is_covered
                && !groups
                    .iter()
                    .all(|group| trust.proves_modern(group.column(leaf)))
            {
                let message = "it may hold ancient values, and a key that was added to the footer names the legacy calendar";
                return Err(Error::new(ErrorKind::AncientValue, message)
                    .with_advice(WAY_OUT)
                    .in_column(&column.path().string()));
            }
        }
        Ok(())
    }
}

pub(super) fn not_rebased(label: Label) -> Error {
    let message = format!(
        "{label} is ancient and comes with keys that name the legacy calendar, so it has not been rebased"
    );
    Error::new(ErrorKind::AncientValue, message).with_advice(WAY_OUT)
}
