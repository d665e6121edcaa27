//! Gives arrays another schema without changing a value: Avro's resolution, and directories whose files differ.

mod matching;
mod nested;
mod rules;
mod unions;
mod values;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DataType, Field, Fields, SchemaRef, TimeUnit};
use arrow::error::ArrowError;

use crate::arrays::leaves::{self, value_type};
use crate::arrays::walk::flatten;
use crate::error::{Error, Result};
pub(crate) use matching::Matching;
use matching::SourceFinder;
pub(crate) use rules::AvroFieldRules;
use values::{list_item, mismatch};

/// Turns batches into batches of the `wanted` schema.
#[derive(Clone, Debug)]
pub(crate) struct Conformer {
    pub wanted: SchemaRef,
    /// Its children are the rules of the wanted columns.
    pub rules: AvroFieldRules,
    pub matching: Matching,
    /// Whether a source field that nothing wants is an error, as it is when writing.
    pub keeps_everything: bool,
    /// Whether a timestamp may lose digits to a coarser unit.
    pub allows_truncation: bool,
    /// Whether a date may become its midnight, and an instant and its wall clock in UTC count as one.
    pub relabels_times: bool,
}

/// The columns of a batch, or the children of a struct.
struct SourceColumns<'a> {
    fields: &'a Fields,
    arrays: &'a [ArrayRef],
    rows: usize,
}

impl Conformer {
    pub fn new(wanted: SchemaRef, matching: Matching) -> Self {
        Self {
            wanted,
            rules: AvroFieldRules::default(),
            matching,
            keeps_everything: false,
            allows_truncation: false,
            relabels_times: false,
        }
    }

    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let source = SourceColumns {
            fields: batch.schema_ref().fields(),
            arrays: batch.columns(),
            rows: batch.num_rows(),
        };
        let columns = self.conform_fields(&source, self.wanted.fields(), &self.rules, "")?;
        for (field, column) in self.wanted.fields().iter().zip(&columns) {
            if !field.is_nullable() && column.null_count() > 0 {
                let message =
                    "holds a null, which the wanted schema does not allow; make it nullable";
                return Err(mismatch(message.to_owned(), field.name()));
            }
        }

        let options = RecordBatchOptions::new().with_row_count(Some(source.rows));
        let batch = RecordBatch::try_new_with_options(self.wanted.clone(), columns, &options)?;
        Ok(batch)
    }

    /// Narrows the conformer to the wanted `columns`.
    ///
    /// Returns the columns of `source` that they need, and a conformer for batches of just those.
    pub fn project(&self, source: &Fields, columns: &[usize]) -> Result<(Vec<usize>, Self)> {
        let wanted = Arc::new(self.wanted.project(columns)?);
        let finder = SourceFinder::new(self.matching, source, self.wanted.fields());
        let mut sources = Vec::new();
        let mut rules = AvroFieldRules::default();
        for (column, field) in columns.iter().zip(wanted.fields()) {
            let mut column_rules = self.rules.child(*column).clone();
            // Projecting changes the positions, so the match is settled now.
            match finder.find(*column, field, &column_rules)? {
                Some(found) => {
                    column_rules.source = Some(Some(sources.len()));
                    sources.push(found);
                }
                None => column_rules.source = Some(None),
            }
            rules.children.push(column_rules);
        }

        let projected = Self {
            wanted,
            rules,
            ..*self
        };
        Ok((sources, projected))
    }

    /// An array for each of the `wanted` fields.
    fn conform_fields(
        &self,
        source: &SourceColumns,
        wanted: &Fields,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<Vec<ArrayRef>> {
        let finder = SourceFinder::new(self.matching, source.fields, wanted);
        let mut is_used = vec![false; source.fields.len()];
        let mut arrays = Vec::with_capacity(wanted.len());
        for (position, field) in wanted.iter().enumerate() {
            let rules = rules.child(position);
            let path = child_path(path, field.name());
            let array = match finder.find(position, field, rules)? {
                Some(index) => {
                    is_used[index] = true;
                    let array = &source.arrays[index];
                    self.conform(
                        &source.fields[index],
                        array,
                        field.data_type(),
                        rules,
                        &path,
                    )?
                }
                None => fill_missing(field, rules, source.rows, &path)?,
            };
            arrays.push(array);
        }

        if self.keeps_everything
            && let Some(lost) = is_used.iter().position(|is_used| !is_used)
        {
            let message = "the Avro schema has no place for this field; add one, or drop it";
            let path = child_path(path, source.fields[lost].name());
            return Err(mismatch(message.to_owned(), &path));
        }
        Ok(arrays)
    }

    /// The values of `array`, whose field is `source`, in the `wanted` type.
    fn conform(
        &self,
        source: &Field,
        array: &ArrayRef,
        wanted: &DataType,
        rules: &AvroFieldRules,
        path: &str,
    ) -> Result<ArrayRef> {
        use DataType::*;
        // Two structs or enums can have one Arrow type, and yet differ in their rules.
        if array.data_type() == wanted
            && leaves::children(wanted).is_none()
            && rules.symbols.is_none()
        {
            return Ok(array.clone());
        }
        let array = &flatten(array.clone())?;
        match (array.data_type(), wanted) {
            (Union(..), Union(fields, _)) => {
                self.between_unions(array.as_union(), fields, rules, path)
            }
            (Union(..), _) => self.out_of_union(array.as_union(), wanted, rules, path),
            (_, Union(fields, _)) => self.as_branch(source, array, fields, rules, path),
            (Null, _) => Ok(new_null_array(wanted, array.len())),
            (Struct(_), Struct(fields)) => {
                self.conform_struct(array.as_struct(), fields, rules, path)
            }
            (Map(..), Map(entries, sorted)) => {
                self.conform_map(array, entries, *sorted, rules, path)
            }
            (from, to)
                if let (Some(item), Some(wanted_item)) = (list_item(from), list_item(to)) =>
            {
                let list = self.conform_list(array, item, wanted_item, rules, path)?;
                checked_cast(&list, to, path)
            }
            (Timestamp(_, zone), Timestamp(_, wanted_zone))
                if zone.is_some() == wanted_zone.is_some() || self.relabels_times =>
            {
                values::rescale(array, wanted, self.allows_truncation, path)
            }
            (Date32, Timestamp(_, None)) if self.relabels_times => {
                let seconds = checked_cast(array, &Timestamp(TimeUnit::Second, None), path)?;
                values::rescale(&seconds, wanted, false, path)
            }
            (Utf8 | LargeUtf8 | Utf8View, _) if let Some(symbols) = &rules.symbols => {
                values::to_enum(array, symbols, rules.default_symbol.as_deref(), path)
            }
            (from, to) if let Some(scale) = values::relabelled_scale(from, to) => {
                values::relabel(array, scale, to, path)
            }
            (from, to) if values::is_promotion(from, value_type(to)) => {
                checked_cast(array, to, path)
            }
            (from, to) => {
                let message = format!(
                    "the data has the type {from}, which cannot become the wanted {to}; change the wanted schema"
                );
                Err(mismatch(message, path))
            }
        }
    }
}

/// The values of a wanted field that the data lacks: its default, or else nulls.
fn fill_missing(
    field: &Field,
    rules: &AvroFieldRules,
    rows: usize,
    path: &str,
) -> Result<ArrayRef> {
    if let Some(default) = &rules.default {
        let first_row_repeated = UInt32Array::from(vec![0; rows]);
        return Ok(take(default, &first_row_repeated, None)?);
    }
    if field.is_nullable() {
        return Ok(new_null_array(field.data_type(), rows));
    }
    let message = "the data lacks this required field; give it a default, or make it nullable";
    Err(mismatch(message.to_owned(), path))
}

/// A cast that fails at a value that does not fit, where Arrow's default makes it null.
fn checked_cast(array: &dyn Array, to: &DataType, path: &str) -> Result<ArrayRef> {
    let options = CastOptions {
        safe: false,
        ..Default::default()
    };
    cast_with_options(array, to, &options).map_err(|error| arrow_mismatch(error, path))
}

fn child_path(path: &str, name: &str) -> String {
    if path.is_empty() {
        name.to_owned()
    } else {
        format!("{path}.{name}")
    }
}

fn arrow_mismatch(error: ArrowError, path: &str) -> Error {
    mismatch(error.to_string(), path)
}
