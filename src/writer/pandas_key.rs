//! Keeps the description that pandas stores with a file true. pandas trusts it over the types of the columns.

use arrow::datatypes::{DataType, Fields};
use serde_json::{Value, json};

/// `description` for a file whose columns were `given` and are `written`. `None` if it cannot be understood.
pub(super) fn amended(description: &str, given: &Fields, written: &Fields) -> Option<String> {
    let mut description: Value = serde_json::from_str(description).ok()?;
    for entry in description.get_mut("columns")?.as_array_mut()? {
        let name = entry.get("field_name").or(entry.get("name"))?.as_str()?;
        let (Some((_, given)), Some((_, written))) = (given.find(name), written.find(name)) else {
            continue;
        };
        if given.data_type() != written.data_type() {
            describe(entry, written.data_type());
        }
    }
    Some(description.to_string())
}

fn describe(entry: &mut Value, data_type: &DataType) {
    // pandas' own types that hold nulls start with a capital letter, or are Arrow's.
    let old_type = entry["numpy_type"].as_str().unwrap_or_default();
    let holds_nulls = old_type.starts_with(char::is_uppercase) || old_type.ends_with("[pyarrow]");
    let name = data_type.to_string();
    let (pandas_type, numpy_type, metadata) = match data_type {
        DataType::Timestamp(unit, zone) => {
            let numpy_type = format!("datetime64[{unit}]").replace('µ', "u");
            match zone {
                Some(zone) => (
                    "datetimetz".to_owned(),
                    numpy_type,
                    json!({"timezone": zone.as_ref()}),
                ),
                None => ("datetime".to_owned(), numpy_type, Value::Null),
            }
        }
        DataType::Decimal128(precision, scale) => (
            "decimal".to_owned(),
            "object".to_owned(),
            json!({"precision": precision, "scale": scale}),
        ),
        _ if data_type.is_numeric() && holds_nulls => (name.to_lowercase(), name, Value::Null),
        _ if data_type.is_numeric() => (name.to_lowercase(), name.to_lowercase(), Value::Null),
        _ => ("object".to_owned(), "object".to_owned(), Value::Null),
    };
    entry["pandas_type"] = pandas_type.into();
    entry["numpy_type"] = numpy_type.into();
    entry["metadata"] = metadata;
}
