//! Delta on Spark 2.4 logs Spark's schema as it is, with types that the kernel does not know. This gives it today's.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, StructArray};
use arrow::error::ArrowError;
use serde_json::Value;

/// `actions` are rows of a commit or a checkpoint.
pub(super) fn with_todays_types(actions: RecordBatch) -> Result<RecordBatch, ArrowError> {
    let Ok(position) = actions.schema_ref().index_of("metaData") else {
        return Ok(actions);
    };
    let (schema, mut columns, _) = actions.into_parts();
    if let Some(metadata) = columns[position].as_struct_opt() {
        columns[position] = mended_metadata(metadata.clone())?;
    }
    RecordBatch::try_new(schema, columns)
}

fn mended_metadata(metadata: StructArray) -> Result<ArrayRef, ArrowError> {
    let (fields, mut columns, nulls) = metadata.into_parts();
    if let Some((position, _)) = fields.find("schemaString")
        && let Some(schemas) = columns[position].as_string_opt::<i32>()
        && schemas.null_count() < schemas.len()
    {
        let normalized: StringArray = schemas
            .iter()
            .map(|schema| schema.map(mended_schema))
            .collect();
        columns[position] = Arc::new(normalized);
    }
    Ok(Arc::new(StructArray::try_new(fields, columns, nulls)?))
}

/// The kernel reports a text that is no JSON.
fn mended_schema(text: &str) -> String {
    let Ok(mut schema) = serde_json::from_str(text) else {
        return text.to_owned();
    };
    mend_type(&mut schema);
    schema.to_string()
}

fn mend_type(data_type: &mut Value) {
    if *data_type == "null" {
        *data_type = "void".into();
    }
    // A type of the user's, such as a vector of Spark ML, is stored as the type that it names.
    if data_type["type"] == "udt" {
        *data_type = data_type["sqlType"].take();
    }
    for part in ["elementType", "keyType", "valueType"] {
        if let Some(part) = data_type.get_mut(part) {
            mend_type(part);
        }
    }
    if let Some(Value::Array(fields)) = data_type.get_mut("fields") {
        for field_type in fields.iter_mut().filter_map(|field| field.get_mut("type")) {
            mend_type(field_type);
        }
    }
}
