//! One schema for files that differ in how they store a type, or by added columns.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};

use crate::arrays::leaves::value_type;
use crate::error::{Error, ErrorKind, Result};

/// Merges the schemas of the files that it is given, one by one.
#[derive(Debug, Default)]
pub(crate) struct SchemaMerger {
    merged: Option<Schema>,
    /// The first file of each distinct schema, to name in a conflict.
    seen: Vec<(String, Fields)>,
}

struct Conflict {
    path: String,
    types: [DataType; 2],
}

impl SchemaMerger {
    pub fn add(&mut self, file: &str, schema: &Schema) -> Result<()> {
        if self.seen.iter().any(|(_, fields)| fields == schema.fields()) {
            return Ok(());
        }
        self.merged = Some(match &self.merged {
            None => schema.clone(),
            Some(merged) => Schema::new(
                merge_fields(merged.fields(), schema.fields())
                    .map_err(|conflict| self.blame(file, schema, conflict))?,
            ),
        });
        self.seen.push((file.to_owned(), schema.fields().clone()));
        Ok(())
    }

    fn blame(&self, file: &str, schema: &Schema, conflict: Conflict) -> Error {
        let earlier = self
            .seen
            .iter()
            .find_map(|(name, fields)| Some((name.as_str(), merge_fields(fields, schema.fields()).err()?)));
        let (other, Conflict { path, types: [theirs, ours] }) = earlier.unwrap_or(("an earlier file", conflict));
        let message = format!("has the type {ours} here, but {theirs} in {other}; read the two apart, or rewrite one");
        Error::new(ErrorKind::SchemaMismatch, message).in_column(&path).in_file(file)
    }

    pub fn finish(self) -> Schema {
        self.merged.unwrap_or_else(Schema::empty)
    }
}

fn merge_fields(left: &Fields, right: &Fields) -> Result<Fields, Conflict> {
    let optional = |field: &FieldRef| Arc::new(field.as_ref().clone().with_nullable(true));
    let shared = left.iter().map(|field| match right.find(field.name()) {
        Some((_, twin)) => merge_field(field, twin).map_err(|conflict| {
            let separator = if conflict.path.is_empty() { "" } else { "." };
            Conflict { path: format!("{}{separator}{}", field.name(), conflict.path), ..conflict }
        }),
        None => Ok(optional(field)),
    });
    shared
        .chain(right.iter().filter(|field| left.find(field.name()).is_none()).map(|field| Ok(optional(field))))
        .collect()
}

fn merge_field(left: &Field, right: &Field) -> Result<FieldRef, Conflict> {
    let merged = left.clone().with_data_type(merge_types(left.data_type(), right.data_type())?);
    Ok(Arc::new(merged.with_nullable(left.is_nullable() || right.is_nullable())))
}

fn merge_types(left: &DataType, right: &DataType) -> Result<DataType, Conflict> {
    use DataType::*;
    Ok(match (value_type(left), value_type(right)) {
        _ if left == right => left.clone(),
        (Null, known) | (known, Null) => known.clone(),
        (Struct(left), Struct(right)) => Struct(merge_fields(left, right)?),
        (List(left) | LargeList(left), List(right) | LargeList(right)) => List(merge_field(left, right)?),
        (Map(left, _), Map(right, _)) if let (Struct(pair), Struct(other)) = (left.data_type(), right.data_type()) => {
            let pair =
                pair.iter().zip(other).map(|(left, right)| merge_field(left, right)).collect::<Result<_, _>>()?;
            Map(Arc::new(left.as_ref().clone().with_data_type(Struct(pair))), false)
        }
        (Timestamp(unit, zone), Timestamp(other, other_zone)) if zone.is_some() == other_zone.is_some() => {
            Timestamp(*unit.max(other), zone.clone())
        }
        (Date32 | Date64, Date32 | Date64) => Date64,
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => Utf8,
        (Binary | LargeBinary | BinaryView, Binary | LargeBinary | BinaryView) => Binary,
        (left, right) if left == right => left.clone(),
        (left, right) => return Err(Conflict { path: String::new(), types: [left.clone(), right.clone()] }),
    })
}
