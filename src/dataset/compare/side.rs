//! One of the two files, read by its own footer.

use std::path::PathBuf;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use parquet::basic::Type as Physical;

use crate::arrays::leaves;
use crate::calendar::zone::TimeZone;
use crate::dataset::file::{InputFile, ReadSettings, about_file};
use crate::dataset::scan::FileRows;
use crate::dataset::table::DataFile;
use crate::error::Result;
use crate::policy::footer_keys::{SPARK_SCHEMA, WRITER};
use crate::policy::{CreatedBy, ReadOptions, WriterZone};
use crate::reader::decoding::{ReadRequest, TextHandling};

pub(crate) struct Side {
    pub(super) path: PathBuf,
    pub rows: FileRows,
    pub(super) clock: WriterZone,
}

impl Side {
    /// The live rows of an original: `as_in_table`, or else in the file's own columns.
    pub fn old(file: &DataFile, settings: &ReadSettings, as_in_table: bool) -> Result<Self> {
        Self::open(file, settings, as_in_table, false, true)
    }

    /// As [`Self::old`], or [`Self::copy`] if it `is_a_copy`, to be compared with rows of any file.
    pub fn for_hashing(file: &DataFile, settings: &ReadSettings, is_a_copy: bool) -> Result<Self> {
        // Spark has no digits below a microsecond, and INT96 is read much faster without them.
        let input = InputFile::peek(&file.entry)?;
        let keys = input.footer_keys();
        let is_from_spark = keys.get(SPARK_SCHEMA).is_some()
            && keys.get(WRITER).is_none()
            && CreatedBy::new(keys.created_by()).is_like_parquet_mr();
        Self::open(file, settings, true, is_a_copy, !is_from_spark)
    }

    /// The rows of a copy, as other engines read them. The original is better evidence than any sentinel.
    pub fn copy(file: &DataFile, settings: &ReadSettings) -> Result<Self> {
        Self::open(file, settings, true, true, true)
    }

    fn open(
        file: &DataFile,
        settings: &ReadSettings,
        as_in_table: bool,
        trusts_calendar: bool,
        raw_int96: bool,
    ) -> Result<Self> {
        let request = ReadRequest {
            // Only the bytes of INT96 show both its year and its nanoseconds. Spark lets any bytes into a string.
            raw_int96,
            text: TextHandling::AsBytes,
            true_types: true,
            trusts_calendar,
            ..ReadOptions {
                int96_unit: None,
                ..settings.rebase.clone()
            }
            .into()
        };
        about_file(file.path(), || {
            let input = file.open(Default::default(), request.clone(), settings)?;
            input.refuse_encrypted()?;
            Ok(Self {
                path: file.path().to_owned(),
                clock: WriterZone::of(&input.footer_keys(), &settings.rebase),
                rows: if as_in_table {
                    FileRows::as_in_table(file, input, &request)?
                } else {
                    FileRows::as_stored(input)?
                },
            })
        })
    }

    pub fn input(&self) -> &InputFile {
        &self.rows.input
    }

    /// The zone of its wall clocks, if that is known.
    pub fn zone(&self) -> Option<&TimeZone> {
        self.clock.zone().ok()
    }

    /// Whether it has a timestamp without a zone.
    pub fn has_wall_clocks(&self) -> bool {
        let leaves = leaves::of(self.rows.schema.fields());
        leaves
            .iter()
            .any(|leaf| matches!(leaf.value_type(), DataType::Timestamp(_, None)))
    }

    fn is_raw_int96(&self, leaf: usize) -> bool {
        let InputFile::Parquet(file) = &self.rows.input else {
            return false;
        };
        let column = file.metadata.parquet_schema().columns().get(leaf);
        !self.rows.has_declared_columns()
            && column.is_some_and(|column| column.physical_type() == Physical::INT96)
    }
}

/// Some values of one side, at any depth.
#[derive(Clone)]
pub(super) struct Values<'a> {
    pub array: ArrayRef,
    pub side: &'a Side,
    /// The number in the file of their first leaf.
    pub first_leaf: usize,
}

impl Values<'_> {
    pub fn with(&self, array: ArrayRef, leaves_before: usize) -> Self {
        Self {
            array,
            side: self.side,
            first_leaf: self.first_leaf + leaves_before,
        }
    }

    pub fn is_raw_int96(&self) -> bool {
        let is_bytes = matches!(self.array.data_type(), DataType::FixedSizeBinary(12));
        is_bytes && self.side.is_raw_int96(self.first_leaf)
    }
}

/// Where two arrays differ, and how.
pub(super) struct Mismatch {
    pub row: usize,
    /// The names on the way down to the value, the innermost first.
    pub names: Vec<String>,
    pub what: String,
}

impl Mismatch {
    pub fn of_values(row: usize, old: impl std::fmt::Display, new: impl std::fmt::Display) -> Self {
        Self {
            row,
            names: Vec::new(),
            what: format!("{new} in place of {old}"),
        }
    }
}
