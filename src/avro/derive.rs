//! Derives an Avro schema from an Arrow one.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Metadata, Schema, TimeUnit};
use serde_json::Value;

use super::AvroSchema;
use super::decoder::invalid_schema;
use crate::arrays::leaves;
use crate::error::Result;

/// The Avro schema for `fields`, whatever metadata they carry from earlier files. `names` name its record.
pub(super) fn derive(fields: &Fields, names: &Metadata) -> Result<AvroSchema> {
    let fields: Fields = fields.iter().map(plain_field).collect();
    let schema = Schema::new_with_metadata(fields.clone(), names.clone());
    let derived = arrow_avro::schema::AvroSchema::try_from(&schema).map_err(invalid_schema)?;
    let mut tree: Value = serde_json::from_str(&derived.json_string).map_err(invalid_schema)?;
    restore_names(&mut tree, &DataType::Struct(fields));
    tree.to_string().parse()
}

/// `field` without metadata and encodings, and in types that Avro has.
fn plain_field(field: &FieldRef) -> FieldRef {
    let data_type = match leaves::value_type(field.data_type()) {
        DataType::UInt64 => DataType::Decimal128(20, 0),
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        other => leaves::map_fields(other, &mut plain_field),
    };
    Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
}

/// `arrow-avro` replaces whatever is not ASCII in the name of a field. Java allows it, and parsing refuses the rest.
fn restore_names(schema: &mut Value, data_type: &DataType) {
    if let Value::Array(branches) = schema {
        let not_null = branches.iter_mut().filter(|branch| *branch != "null");
        for (branch, branch_type) in not_null.zip(branch_types(data_type)) {
            restore_names(branch, branch_type);
        }
        return;
    }
    let children = leaves::children(data_type).unwrap_or_default();
    if let Some(Value::Array(fields)) = schema.get_mut("fields") {
        for (field, child) in fields.iter_mut().zip(children) {
            field["name"] = child.name().as_str().into();
            restore_names(&mut field["type"], child.data_type());
        }
    } else if let (Some(items), [item]) = (schema.get_mut("items"), children.as_slice()) {
        restore_names(items, item.data_type());
    } else if let (Some(values), [entries]) = (schema.get_mut("values"), children.as_slice())
        && let DataType::Struct(pair) = entries.data_type()
        && let Some(value) = pair.last()
    {
        restore_names(values, value.data_type());
    }
}

/// The types of a union's branches, without null. A field that may be null is such a union too.
fn branch_types(data_type: &DataType) -> Vec<&DataType> {
    let DataType::Union(fields, _) = data_type else {
        return vec![data_type];
    };
    fields
        .iter()
        .map(|(_, field)| field.data_type())
        .filter(|branch| !branch.is_null())
        .collect()
}
