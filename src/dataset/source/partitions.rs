//! The columns that `key=value` directories stand for.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};

use super::dataset::Dataset;
use super::partition_values::{in_inferred_type, parse_exactly, type_by_spark};
use crate::calendar::Label;
use crate::calendar::zone::TimeZone;
use crate::dataset::table::DataFile;
use crate::dataset::table::names::{NULL_PARTITION, partitions_of};
use crate::error::{Error, ErrorKind, Result};

/// One partition column as the directories spell it, with a value for each file.
struct TextColumn {
    name: String,
    values: Vec<Option<String>>,
}

impl Dataset {
    /// The partition columns, and last that of [`Self::with_file_column`], with one row for each of [`Self::files`].
    ///
    /// Unless [`Self::with_partition_type`] sets its type, a column is an integer or a date if every value is one in its
    /// usual spelling, so `007` stays text.
    ///
    /// # Errors
    /// If a type is set for a column that does not exist, or a value does not fit that type.
    pub fn partitions(&self) -> Result<RecordBatch> {
        let columns = match self.known_schema()? {
            Some(fixed) => self.partitions_of_fields(fixed.partition_fields())?,
            None => self.partitions_of_directories()?,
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

    /// The columns that the directories name.
    fn partitions_of_directories(&self) -> Result<Vec<(String, ArrayRef)>> {
        let columns = self.partitions_as_text();
        for (name, _) in &self.partition_types {
            if !columns
                .iter()
                .any(|column| is_same_name(&column.name, name))
            {
                let names: Vec<&String> = columns.iter().map(|column| &column.name).collect();
                let message =
                    format!("there is no such partition column; the directories have {names:?}");
                return Err(Error::new(ErrorKind::InvalidOption, message).in_column(name));
            }
        }

        let mut typed = Vec::new();
        for column in columns {
            let mut given_types = self.partition_types.iter();
            let array = match given_types.rfind(|(name, _)| is_same_name(&column.name, name)) {
                Some((_, data_type)) => self.in_given_type(&column, data_type)?,
                None if self.has_spark_partition_types => self.in_sparks_type(&column)?,
                None => in_inferred_type(&column.values),
            };
            typed.push((column.name, array));
        }
        if let Some(name) = &self.file_column {
            typed.push((name.clone(), self.paths()?));
        }
        Ok(typed)
    }

    /// The values of `fields`. A file that lies in no directory for one of them has null there.
    fn partitions_of_fields(&self, fields: &[FieldRef]) -> Result<Vec<(String, ArrayRef)>> {
        let columns = self.partitions_as_text();
        let mut typed = Vec::new();
        for field in fields {
            let array = match columns
                .iter()
                .find(|column| is_same_name(&column.name, field.name()))
            {
                _ if self.file_column.as_ref() == Some(field.name()) => self.paths()?,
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

    /// They are absolute, so that a worker gives the same.
    fn paths(&self) -> Result<ArrayRef> {
        let mut paths = Vec::with_capacity(self.files.len());
        for file in &self.files {
            paths.push(
                file.entry
                    .location
                    .portable_path()?
                    .to_string_lossy()
                    .into_owned(),
            );
        }
        Ok(Arc::new(StringArray::from(paths)))
    }

    fn in_sparks_type(&self, column: &TextColumn) -> Result<ArrayRef> {
        let mut data_type = type_by_spark(&column.values);
        if let DataType::Timestamp(_, zone) = &mut data_type {
            if self.reading.wall_clock {
                *zone = None;
            } else {
                // Unlike a type that the caller gives, this one has no zone to fall back on.
                self.writers_zone()
                    .map_err(|error| error.in_column(&column.name))?;
            }
        }
        self.in_given_type(column, &data_type)
    }

    fn has_declared_columns(&self) -> bool {
        self.found
            .logged_tables
            .iter()
            .any(|table| table.columns().is_some())
    }

    /// The files whose directories decide the columns and their types.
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
                "nothing records the zone of this partition value",
            );
            return Err(error.with_advice("set `time_zone` to the writer's"));
        };
        (fallback.on_use)();
        Ok(&fallback.zone)
    }

    fn in_given_type(&self, column: &TextColumn, data_type: &DataType) -> Result<ArrayRef> {
        // An instant in a log has got its offset by now.
        let has_wall_clocks =
            matches!(data_type, DataType::Timestamp(_, Some(_))) && !self.has_declared_columns();
        let zone = has_wall_clocks.then(|| self.writers_zone().ok()).flatten();
        if let Some(array) = parse_exactly(&column.values, data_type, zone) {
            return Ok(array);
        }
        let is_at_fault =
            |row: &usize| parse_exactly(&column.values[*row..=*row], data_type, zone).is_none();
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
