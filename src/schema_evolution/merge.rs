//! One schema for files that differ by added columns, by widened types, or in how they store a type.

#[cfg(feature = "dataset")]
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef, Fields, Schema,
};

use super::names::{self, LetterCase};
use crate::arrays::leaves::{is_binary, is_text, value_type};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::footer_keys::is_schema_key;

/// Merges the schemas of the files that it is given, one by one.
#[derive(Debug)]
pub(crate) struct SchemaMerger {
    letter_case: LetterCase,
    merged: Option<Schema>,
    /// Each distinct schema, with the first file that has it.
    pub distinct: Vec<(String, Fields)>,
    /// The schemas that did not fit whole.
    #[cfg(feature = "dataset")]
    partly_fitting: Vec<Fields>,
    /// By position: the columns that [`Self::add_what_fits`] could not merge, each with its first error.
    #[cfg(feature = "dataset")]
    pub conflicts: BTreeMap<usize, Error>,
}

/// Two types that one column has, and that no third can hold.
struct Conflict {
    path: String,
    earlier: DataType,
    later: DataType,
}

impl Conflict {
    fn inside(mut self, field: &str) -> Self {
        self.path = if self.path.is_empty() {
            field.to_owned()
        } else {
            format!("{field}.{}", self.path)
        };
        self
    }
}

impl SchemaMerger {
    pub fn new(letter_case: LetterCase) -> Self {
        Self {
            letter_case,
            merged: None,
            distinct: Vec::new(),
            #[cfg(feature = "dataset")]
            partly_fitting: Vec::new(),
            #[cfg(feature = "dataset")]
            conflicts: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, file: &str, schema: &Schema) -> Result<()> {
        if self
            .distinct
            .iter()
            .any(|(_, fields)| fields == schema.fields())
        {
            return Ok(());
        }
        let merged = match &self.merged {
            None => schema.clone(),
            Some(merged) => match self.merge_fields(merged.fields(), schema.fields()) {
                Ok(fields) => Schema::new(fields),
                Err(conflict) => return Err(self.name_both_files(file, schema, conflict)),
            },
        };
        self.merged = Some(merged);
        self.distinct
            .push((file.to_owned(), schema.fields().clone()));
        Ok(())
    }

    /// As [`Self::add`], but a column that cannot be merged keeps its earlier type, and joins the `conflicts`.
    #[cfg(feature = "dataset")]
    pub fn add_what_fits(&mut self, file: &str, schema: &Schema) -> Result<()> {
        if self.partly_fitting.contains(schema.fields()) || self.add(file, schema).is_ok() {
            return Ok(());
        }
        self.partly_fitting.push(schema.fields().clone());
        let merged = self.schema().fields;
        let mut fitting = schema.fields().to_vec();
        for (position, twin) in names::twins(&merged, schema.fields(), self.letter_case)
            .into_iter()
            .enumerate()
        {
            if let Some(twin) = twin
                && let Err(conflict) = self.merge_field(&merged[position], &fitting[twin])
            {
                let later = std::mem::replace(&mut fitting[twin], merged[position].clone());
                let error = self.name_both_files(
                    file,
                    &Schema::new([later]),
                    conflict.inside(merged[position].name()),
                );
                self.conflicts.entry(position).or_insert(error);
            }
        }
        self.add(file, &Schema::new(fitting))
    }

    /// The schema of the table. One file's Spark or Avro schema would hide the table's other columns in a copy.
    pub fn schema(&self) -> Schema {
        let mut schema = self.merged.clone().unwrap_or_else(Schema::empty);
        schema.metadata.retain(|key, _| !is_schema_key(key));
        schema
    }

    fn name_both_files(&self, file: &str, schema: &Schema, mut conflict: Conflict) -> Error {
        let mut other = "an earlier file";
        for (name, fields) in &self.distinct {
            if let Err(with_this_file) = self.merge_fields(fields, schema.fields()) {
                other = name;
                conflict = with_this_file;
                break;
            }
        }
        let message = format!(
            "has the type {} here, but {} in {other}",
            conflict.later, conflict.earlier
        );
        let advice = match (&conflict.earlier, &conflict.later) {
            (DataType::Timestamp(..), DataType::Timestamp(..)) => {
                "set `wall_clock` to read both as wall clocks, or leave the column out"
            }
            _ => "leave the column out, read the two apart, or rewrite one",
        };
        Error::new(ErrorKind::SchemaMismatch, message)
            .with_advice(advice)
            .in_column(&conflict.path)
            .in_file(file)
    }

    fn merge_fields(&self, earlier: &Fields, later: &Fields) -> Result<Fields, Conflict> {
        let optional = |field: &FieldRef| Arc::new(field.as_ref().clone().with_nullable(true));
        let mut merged = Vec::with_capacity(earlier.len());
        let mut is_new = vec![true; later.len()];
        for (field, twin) in earlier
            .iter()
            .zip(names::twins(earlier, later, self.letter_case))
        {
            let Some(twin) = twin else {
                merged.push(optional(field));
                continue;
            };
            is_new[twin] = false;
            merged.push(
                self.merge_field(field, &later[twin])
                    .map_err(|conflict| conflict.inside(field.name()))?,
            );
        }
        for (field, is_new) in later.iter().zip(is_new) {
            if is_new {
                merged.push(optional(field));
            }
        }
        Ok(merged.into())
    }

    fn merge_field(&self, earlier: &Field, later: &Field) -> Result<FieldRef, Conflict> {
        let data_type = self.merge_types(earlier.data_type(), later.data_type())?;
        let is_nullable = earlier.is_nullable() || later.is_nullable();
        Ok(Arc::new(
            earlier
                .clone()
                .with_data_type(data_type)
                .with_nullable(is_nullable),
        ))
    }

    fn merge_types(&self, earlier: &DataType, later: &DataType) -> Result<DataType, Conflict> {
        use DataType::{LargeList, List, Map, Struct};

        if earlier == later {
            return Ok(earlier.clone());
        }
        match (value_type(earlier), value_type(later)) {
            (Struct(earlier), Struct(later)) => Ok(Struct(self.merge_fields(earlier, later)?)),
            (List(earlier) | LargeList(earlier), List(later) | LargeList(later)) => {
                Ok(List(self.merge_field(earlier, later)?))
            }
            (Map(entries, _), Map(later, _))
                if let (Struct(pair), Struct(later_pair)) =
                    (entries.data_type(), later.data_type()) =>
            {
                // Writers name the key and the value as they like, so those go by position.
                let parts = pair
                    .iter()
                    .zip(later_pair)
                    .map(|(earlier, later)| self.merge_field(earlier, later));
                let pair = Struct(parts.collect::<Result<_, _>>()?);
                Ok(Map(
                    Arc::new(entries.as_ref().clone().with_data_type(pair)),
                    false,
                ))
            }
            (earlier, later) => common_type(earlier, later).ok_or_else(|| Conflict {
                path: String::new(),
                earlier: earlier.clone(),
                later: later.clone(),
            }),
        }
    }
}

/// The type that holds every value of two types that are not nested.
fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    use DataType::{Binary, Date32, Date64, Null, Timestamp, Utf8};

    let is_bytes = |data_type| is_text(data_type) || is_binary(data_type);
    match (left, right) {
        _ if left == right => Some(left.clone()),
        (Null, known) | (known, Null) => Some(known.clone()),
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone))
            if zone.is_some() == other_zone.is_some() =>
        {
            Some(Timestamp(*unit.max(other_unit), zone.clone()))
        }
        (Date32 | Date64, Date32 | Date64) => Some(Date64),
        _ if is_binary(left) && is_binary(right) => Some(Binary),
        // Impala stores strings as bare bytes.
        _ if is_bytes(left) && is_bytes(right) => Some(Utf8),
        _ if left.is_integer() && right.is_integer() => common_integer(left, right),
        _ if left.is_floating() && right.is_floating() => Some(wider(left, right).clone()),
        _ => common_decimal(left, right),
    }
}

fn wider<'a>(left: &'a DataType, right: &'a DataType) -> &'a DataType {
    if left.primitive_width() >= right.primitive_width() {
        left
    } else {
        right
    }
}

fn common_integer(left: &DataType, right: &DataType) -> Option<DataType> {
    if left.is_signed_integer() == right.is_signed_integer() {
        return Some(wider(left, right).clone());
    }
    let (signed, unsigned) = if left.is_signed_integer() {
        (left, right)
    } else {
        (right, left)
    };
    let holds_unsigned = match unsigned {
        DataType::UInt8 => DataType::Int16,
        DataType::UInt16 => DataType::Int32,
        DataType::UInt32 => DataType::Int64,
        _ => return None,
    };
    Some(wider(signed, &holds_unsigned).clone())
}

fn common_decimal(left: &DataType, right: &DataType) -> Option<DataType> {
    let (left_precision, left_scale) = precision_and_scale(left)?;
    let (right_precision, right_scale) = precision_and_scale(right)?;
    let scale = left_scale.max(right_scale);
    let whole_digits = (left_precision - left_scale).max(right_precision - right_scale);

    let precision = u8::try_from(whole_digits + scale).ok()?;
    let scale = i8::try_from(scale).ok()?;
    if precision <= DECIMAL128_MAX_PRECISION {
        return Some(DataType::Decimal128(precision, scale));
    }
    (precision <= DECIMAL256_MAX_PRECISION).then_some(DataType::Decimal256(precision, scale))
}

fn precision_and_scale(data_type: &DataType) -> Option<(i16, i16)> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match *data_type {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => Some((precision.into(), scale.into())),
        _ => None,
    }
}
