//! Walks the JSON of an Avro schema for what its Arrow form leaves out: aliases, defaults and enum
//! symbols.

mod expand;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, Schema};
use serde_json::{Value, json};

use super::decoder::{Strings, decoder, invalid_schema};
use crate::error::Result;
use crate::schema_evolution::conform::{AvroFieldRules, Conformer, Matching};
use expand::DECLARED_NAME;
pub(super) use expand::Expander;

/// The rules for an expanded `schema` whose Arrow form is `data_type`.
pub(super) fn rules_of_type(schema: &Value, data_type: &DataType) -> Result<AvroFieldRules> {
    // A union of null and one other type is, in Arrow, just that type.
    if let Value::Array(branches) = schema
        && !matches!(data_type, DataType::Union(..))
    {
        return match branches.iter().find(|branch| *branch != "null") {
            Some(branch) => rules_of_type(branch, data_type),
            None => Ok(AvroFieldRules::default()),
        };
    }
    // A type may be wrapped in an object, as in `{"type": {"type": "enum", ...}}`.
    let inner = &schema["type"];
    if !inner.is_string() && !inner.is_null() {
        return rules_of_type(inner, data_type);
    }

    let mut rules = AvroFieldRules {
        children: rules_of_children(schema, data_type)?,
        default_symbol: schema["default"].as_str().map(str::to_owned),
        type_names: type_names(schema),
        ..AvroFieldRules::default()
    };
    if schema["symbols"].is_array() {
        rules.symbols = Some(texts(&schema["symbols"]));
    }
    Ok(rules)
}

fn rules_of_children(schema: &Value, data_type: &DataType) -> Result<Vec<AvroFieldRules>> {
    let mut children = Vec::new();
    match data_type {
        DataType::Union(fields, _) => {
            for (branch, (_, field)) in elements(schema).iter().zip(fields.iter()) {
                children.push(rules_of_type(branch, field.data_type())?);
            }
        }
        DataType::Struct(fields) => {
            for (definition, field) in elements(&schema["fields"]).iter().zip(fields) {
                children.push(rules_of_field(definition, field.data_type())?);
            }
        }
        DataType::List(item) => children.push(rules_of_type(&schema["items"], item.data_type())?),
        DataType::Map(entries, _) if let DataType::Struct(pair) = entries.data_type() => {
            // Arrow puts a struct of key and value in between. Avro's keys are plain strings.
            let mut entry = AvroFieldRules::default();
            entry.children.push(AvroFieldRules::default());
            if let Some(values) = pair.last() {
                entry
                    .children
                    .push(rules_of_type(&schema["values"], values.data_type())?);
            }
            children.push(entry);
        }
        _ => {}
    }
    Ok(children)
}

fn rules_of_field(field: &Value, data_type: &DataType) -> Result<AvroFieldRules> {
    let mut default = None;
    if !field["default"].is_null() {
        let name = field["name"].as_str().unwrap_or_default();
        default = Some(default_of(field, data_type).map_err(|error| error.in_column(name))?);
    }
    Ok(AvroFieldRules {
        aliases: texts(&field["aliases"]),
        default,
        ..rules_of_type(&field["type"], data_type)?
    })
}

/// The name and the aliases of a type, without namespaces.
fn type_names(schema: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for name in std::iter::once(&schema[DECLARED_NAME]).chain(elements(&schema["aliases"])) {
        if let Some(name) = name.as_str() {
            let short_name = name.rsplit_once('.').map_or(name, |(_, last)| last);
            names.push(short_name.to_owned());
        }
    }
    names
}

/// The elements of a JSON array. Anything else has none.
fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn texts(list: &Value) -> Vec<String> {
    elements(list)
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

/// Has `arrow-avro` interpret the default, by reading a record that lacks the field.
fn default_of(field: &Value, data_type: &DataType) -> Result<ArrayRef> {
    /// A record of the `stored` schema, whose one `int` is 0.
    const STORED_RECORD: [u8; 1] = [0];
    let record_of = |field: Value| json!({"type": "record", "name": "holder", "fields": [field]});
    let stored = record_of(json!({"name": "other", "type": "int"}));
    let wanted =
        record_of(json!({"name": "wanted", "type": field["type"], "default": field["default"]}));

    let mut decoder = decoder(&stored, Some(&wanted), Strings::AsText, 1)?;
    decoder.decode(&STORED_RECORD).map_err(invalid_schema)?;
    let Some(batch) = decoder.flush().map_err(invalid_schema)? else {
        return Err(invalid_schema("a default gives no value"));
    };

    // The result is not quite of `data_type`: expanded types have other names, and Arrow keeps
    // those in the metadata of nested fields.
    let schema = Schema::new(vec![Field::new("wanted", data_type.clone(), true)]);
    let mut conformer = Conformer::new(schema.into(), Matching::Position);
    conformer.rules.children = vec![rules_of_type(&field["type"], data_type)?];
    Ok(conformer.apply(&batch)?.column(0).clone())
}
