//! One of the two files, read by its own footer.

use std::path::PathBuf;

use arrow::array::{Array, ArrayRef, RecordBatchReader};
use arrow::datatypes::{DataType, SchemaRef};
use parquet::basic::Type as Physical;

use crate::arrays::leaves;
use crate::avro::AvroReaderBuilder;
use crate::dataset::file::{Batches, InputFile, ParquetFile, ReadSettings, about_file, boxed};
use crate::dataset::scan::rows_in_table;
use crate::dataset::store::{Entry, Input};
use crate::dataset::table::DataFile;
use crate::error::Result;
use crate::policy::{ReadOptions, WriterZone};
use crate::reader::decoding::{ReadRequest, TextHandling};

pub(crate) struct Side {
    pub(super) path: PathBuf,
    pub(super) schema: SchemaRef,
    pub(super) clock: WriterZone,
    /// For each leaf, whether it comes as the bytes of INT96. Only so can one see both its year and its nanoseconds.
    is_raw_int96: Vec<bool>,
    rows: Rows,
}

enum Rows {
    Parquet(ParquetFile),
    Avro(Input, Box<AvroReaderBuilder>),
    /// In the columns that the file's table declares.
    Declared(Box<DataFile>, Box<ReadOptions>, Vec<usize>),
}

impl Side {
    /// The live rows of `file` as its table shows them.
    pub fn in_table(file: &DataFile, reading: &ReadSettings) -> Result<Self> {
        let side = Self::of_live_rows(file, reading)?;
        let Some(columns) = file.table.columns() else {
            return Ok(side);
        };
        let all = Vec::from_iter(0..columns.stored.len());
        Ok(Self {
            schema: rows_in_table(file, reading.rebase.clone(), &all)?.schema(),
            is_raw_int96: Vec::new(),
            rows: Rows::Declared(
                Box::new(file.clone()),
                Box::new(reading.rebase.clone()),
                all,
            ),
            ..side
        })
    }

    /// The live rows of `file`, in its own columns.
    pub fn of_live_rows(file: &DataFile, reading: &ReadSettings) -> Result<Self> {
        let open = || file.open(file.entry.open()?, Default::default(), request(reading));
        Self::new(&file.entry, reading, open)
    }

    /// All rows of a file that is in no table.
    pub fn of_entry(entry: &Entry, reading: &ReadSettings) -> Result<Self> {
        let open = || InputFile::open(entry.open()?, Default::default(), request(reading));
        Self::new(entry, reading, open)
    }

    fn new(
        entry: &Entry,
        reading: &ReadSettings,
        open: impl FnOnce() -> Result<InputFile>,
    ) -> Result<Self> {
        about_file(entry.path(), || {
            let input = open()?;
            let clock = input.writer_zone(&reading.rebase)?;
            let mut is_raw_int96 = Vec::new();
            let (schema, rows) = match input {
                InputFile::Parquet(file) => {
                    let columns = file
                        .metadata
                        .normalized()
                        .file_metadata()
                        .schema_descr()
                        .columns();
                    is_raw_int96.extend(
                        columns
                            .iter()
                            .map(|column| column.physical_type() == Physical::INT96),
                    );
                    (file.metadata.schema().clone(), Rows::Parquet(file))
                }
                InputFile::Avro(input) => {
                    let builder = avro_reader(reading);
                    let schema = builder.clone().build(input.reader_at(0))?.schema();
                    (schema, Rows::Avro(input, Box::new(builder)))
                }
            };
            Ok(Self {
                path: entry.path().to_owned(),
                schema,
                clock,
                is_raw_int96,
                rows,
            })
        })
    }

    /// Whether it has a timestamp without a zone.
    pub fn has_wall_clocks(&self) -> bool {
        let leaves = leaves::of(self.schema.fields());
        leaves
            .iter()
            .any(|leaf| matches!(leaf.value_type(), DataType::Timestamp(_, None)))
    }

    /// The live rows of each row group, if the file can be read group by group.
    pub(super) fn group_lengths(&self) -> Option<Vec<u64>> {
        let Rows::Parquet(file) = &self.rows else {
            return None;
        };
        let groups = 0..file.metadata.normalized().num_row_groups();
        Some(groups.map(|group| file.rows_of(group)).collect())
    }

    /// Of one row group, or of the whole file.
    pub(super) fn batches(&self, group: Option<usize>) -> Result<Batches> {
        match (&self.rows, group) {
            (Rows::Parquet(file), Some(group)) => file.read(file.builder_of_group(group)),
            (Rows::Parquet(file), None) => file.read_all(),
            (Rows::Avro(input, builder), _) => {
                Ok(boxed(builder.as_ref().clone().build(input.read_through())?))
            }
            (Rows::Declared(file, options, columns), _) => Ok(boxed(rows_in_table(
                file,
                options.as_ref().clone(),
                columns,
            )?)),
        }
    }
}

/// Text comes as bytes, since Spark lets any into a string.
fn request(reading: &ReadSettings) -> ReadRequest {
    ReadRequest {
        raw_int96: true,
        whole_intervals: true,
        text: TextHandling::AsBytes,
        ..reading.rebase.clone().into()
    }
}

fn avro_reader(reading: &ReadSettings) -> AvroReaderBuilder {
    let mut builder = reading.avro_reader();
    builder.keeps_text_as_bytes =
        reading.avro_schema.is_none() && !reading.rebase.replace_invalid_utf8;
    builder.takes_wide_decimals_as_bytes = reading.avro_schema.is_none();
    builder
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
        is_bytes && self.side.is_raw_int96.get(self.first_leaf) == Some(&true)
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
