//! The columns that `key=value` folders stand for.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, Date32Array, Int32Array, Int64Array, RecordBatch, RecordBatchOptions, StringArray,
    new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};

use super::dataset::Dataset;
use crate::arrays::ticks::{from_ticks, nanos_per_tick};
use crate::calendar::Label;
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};
use crate::prune::Literal;
use crate::table::DataFile;
use crate::table::names::{NULL_PARTITION, partitions_of};

/// One partition column as the folders spell it, with a value for each file.
struct TextColumn {
    name: String,
    values: Vec<Option<String>>,
}

impl Dataset {
    /// The partition columns, with one row for each of [`Self::files`].
    ///
    /// Unless [`Self::with_partition_type`] sets its type, a column is an integer or a date if every value is one in its
    /// usual spelling, so `007` stays text.
    ///
    /// # Errors
    /// If a type is set for a column that does not exist, or a value does not fit that type.
    pub fn partitions(&self) -> Result<RecordBatch> {
        let columns = match self.known_schema()? {
            Some(fixed) => self.partitions_of_fields(fixed.partition_fields())?,
            None => self.partitions_of_folders()?,
        };
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for (name, array) in columns {
            fields.push(Field::new(name, array.data_type().clone(), true));
            arrays.push(array.slice(0, self.files.len()));
        }
        let rows = RecordBatchOptions::new().with_row_count(Some(self.files.len()));
        Ok(RecordBatch::try_new_with_options(
            Arc::new(Schema::new(fields)),
            arrays,
            &rows,
        )?)
    }

    /// The columns that the folders name.
    fn partitions_of_folders(&self) -> Result<Vec<(String, ArrayRef)>> {
        let columns = self.partitions_as_text();
        for (name, _) in &self.partition_types {
            if !columns
                .iter()
                .any(|column| is_same_name(&column.name, name))
            {
                let names: Vec<&String> = columns.iter().map(|column| &column.name).collect();
                let message =
                    format!("there is no such partition column; the folders have {names:?}");
                return Err(Error::new(ErrorKind::InvalidOption, message).in_column(name));
            }
        }

        let mut typed = Vec::new();
        for column in columns {
            let mut given_types = self.partition_types.iter();
            let array = match given_types.rfind(|(name, _)| is_same_name(&column.name, name)) {
                Some((_, data_type)) => self.in_given_type(&column, data_type)?,
                None => in_inferred_type(&column.values),
            };
            typed.push((column.name, array));
        }
        Ok(typed)
    }

    /// The values of `fields`. A file that lies in no folder for one of them has null there.
    fn partitions_of_fields(&self, fields: &[FieldRef]) -> Result<Vec<(String, ArrayRef)>> {
        let columns = self.partitions_as_text();
        let mut typed = Vec::new();
        for field in fields {
            let array = match columns
                .iter()
                .find(|column| is_same_name(&column.name, field.name()))
            {
                Some(column) if self.has_declared_columns() => {
                    self.in_logged_type(column, field.data_type())?
                }
                Some(column) => self.in_given_type(column, field.data_type())?,
                None => new_null_array(field.data_type(), self.files.len()),
            };
            typed.push((field.name().clone(), array));
        }
        Ok(typed)
    }

    fn has_declared_columns(&self) -> bool {
        self.found
            .logged_tables
            .iter()
            .any(|table| table.columns().is_some())
    }

    /// The files whose folders decide the columns and their types.
    fn all_files(&self) -> impl Iterator<Item = &DataFile> {
        self.files.iter().chain(&self.left_out)
    }

    /// Names that differ only in letter case are one column, which is spelled as it first appears.
    fn partitions_as_text(&self) -> Vec<TextColumn> {
        let mut columns = Vec::new();
        let mut positions = HashMap::new();
        let rows = self.all_files().count();
        for (row, file) in self.all_files().enumerate() {
            for (name, value) in partitions_of(&file.relative) {
                let position = *positions
                    .entry(name.to_lowercase())
                    .or_insert(columns.len());
                if position == columns.len() {
                    columns.push(TextColumn {
                        name,
                        values: vec![None; rows],
                    });
                }
                columns[position].values[row] = value;
            }
        }
        columns
    }

    /// A Delta table's values. Its log has an instant either with an offset, or as a wall clock of its writer.
    fn in_logged_type(&self, column: &TextColumn, data_type: &DataType) -> Result<ArrayRef> {
        let DataType::Timestamp(_, zone) = data_type else {
            return self.in_given_type(column, data_type);
        };
        let mut labels = TextColumn {
            name: column.name.clone(),
            values: column.values.clone(),
        };
        for (value, file) in labels.values.iter_mut().zip(self.all_files()) {
            if let Some(text) = value
                && let Ok(label) = text.parse::<Label>()
                && label.is_instant() != zone.is_some()
            {
                let writers_zone = self
                    .writers_zone()
                    .map_err(|error| error.in_column(&column.name).in_file(file.path()))?;
                let shown = if label.is_instant() {
                    label.in_zone(writers_zone)?
                } else {
                    label.to_instant(writers_zone)?
                };
                *text = shown.to_string();
            }
        }
        self.in_given_type(&labels, data_type)
    }

    fn writers_zone(&self) -> Result<&TimeZone> {
        if let Some(zone) = &self.reading.rebase.time_zone {
            return Ok(zone);
        }
        let Some(fallback) = &self.reading.rebase.fallback else {
            let error = Error::new(
                ErrorKind::MissingTimeZone,
                "the log records no zone for this partition value",
            );
            return Err(error.with_advice("set `time_zone` to the writer's"));
        };
        (fallback.on_use)();
        Ok(&fallback.zone)
    }

    fn in_given_type(&self, column: &TextColumn, data_type: &DataType) -> Result<ArrayRef> {
        if let Some(array) = parse_exactly(&column.values, data_type) {
            return Ok(array);
        }
        let is_at_fault =
            |row: &usize| parse_exactly(&column.values[*row..=*row], data_type).is_none();
        let row = (0..column.values.len()).find(is_at_fault).unwrap_or(0);
        let value = column.values[row].as_deref().unwrap_or(NULL_PARTITION);
        let error = Error::new(
            ErrorKind::InvalidOption,
            format!("the partition value {value:?} does not fit the type {data_type}"),
        );
        let advice = if !self.has_declared_columns() {
            "choose another `partition_type`"
        } else {
            "leave this partition out with `exclude`"
        };
        Err(error.with_advice(advice).in_column(&column.name).in_file(
            self.all_files()
                .nth(row)
                .map_or(Path::new(""), DataFile::path),
        ))
    }
}

fn is_same_name(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}

/// Each value as `convert` gives it, or `None` if that fails for any.
fn convert_all<T>(
    values: &[Option<String>],
    convert: impl Fn(&str) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    let mut converted = Vec::with_capacity(values.len());
    for value in values {
        converted.push(match value {
            Some(text) => Some(convert(text)?),
            None => None,
        });
    }
    Some(converted)
}

/// `None` unless the value prints again as it was spelled.
fn in_usual_spelling<T: std::str::FromStr + ToString>(text: &str) -> Option<T> {
    text.parse()
        .ok()
        .filter(|value: &T| value.to_string() == text)
}

fn day_of(label: Label) -> Option<i32> {
    if !label.is_date() {
        return None;
    }
    i32::try_from(label.days()).ok()
}

fn in_inferred_type(values: &[Option<String>]) -> ArrayRef {
    if values.iter().any(Option::is_some) {
        if let Some(integers) = convert_all(values, in_usual_spelling::<i32>) {
            return Arc::new(Int32Array::from(integers));
        }
        if let Some(integers) = convert_all(values, in_usual_spelling::<i64>) {
            return Arc::new(Int64Array::from(integers));
        }
        if let Some(days) = convert_all(values, |text| day_of(in_usual_spelling(text)?)) {
            return Arc::new(Date32Array::from(days));
        }
    }
    Arc::new(StringArray::from_iter(values))
}

/// `None` if a value is not of the type, or would have to be rounded.
fn parse_exactly(values: &[Option<String>], data_type: &DataType) -> Option<ArrayRef> {
    match data_type {
        DataType::Date32 => Some(Arc::new(Date32Array::from(convert_all(values, |text| {
            day_of(text.parse().ok()?)
        })?))),
        DataType::Timestamp(unit, zone) => {
            let tick = i128::from(nanos_per_tick(*unit));
            let ticks = convert_all(values, |text| {
                let mut label: Label = text.parse().ok()?;
                if let Some(zone) = zone {
                    label = label.to_instant(&zone.parse().ok()?).ok()?;
                }
                let fits = label.is_instant() == zone.is_some() && label.nanos() % tick == 0;
                i64::try_from(label.nanos() / tick).ok().filter(|_| fits)
            })?;
            let (_, ticks, nulls) = Int64Array::from(ticks).into_parts();
            from_ticks(ticks, nulls, data_type).ok()
        }
        _ => {
            if let DataType::Decimal32(_, scale)
            | DataType::Decimal64(_, scale)
            | DataType::Decimal128(_, scale)
            | DataType::Decimal256(_, scale) = data_type
            {
                let has_few_places = |text: &str| {
                    Some(
                        i64::from(Literal::number(text).ok()?.as_decimal()?.1) <= i64::from(*scale),
                    )
                };
                convert_all(values, |text| has_few_places(text).filter(|fits| *fits))?;
            }
            let strict = CastOptions {
                safe: false,
                ..CastOptions::default()
            };
            cast_with_options(&StringArray::from_iter(values), data_type, &strict).ok()
        }
    }
}
