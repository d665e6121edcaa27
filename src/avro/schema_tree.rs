//! Walks the JSON of an Avro schema for what its Arrow form leaves out: aliases, defaults and enum symbols.

use std::collections::HashMap;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, Schema};
use serde_json::{Value, json};

use super::decoder::{Strings, decoder, invalid_schema};
use crate::arrays::leaves;
use crate::error::Result;
use crate::resolve::conform::{Conformer, Hints, Matching};

const MAX_DEPTH: usize = 40;
const MAX_TYPES: usize = 200_000;
/// A null of a fixed type takes one byte in the file, and the whole size in memory.
const MAX_FIXED_BYTES: u64 = 16 << 20;
/// Where an expanded type keeps its own name, which each use of it replaces with a unique one.
const DECLARED_NAME: &str = "declared name";
const KEYWORDS: [&str; 5] = ["record", "enum", "fixed", "array", "map"];

/// Writes out each use of a named type in full. A recursive schema has no such form, and no Arrow form either.
#[derive(Default)]
pub(super) struct Expander {
    defined: HashMap<String, (Value, String)>,
    types: usize,
    takes_any_name: bool,
}

impl Expander {
    /// For the schema of a file. Java reads one whatever its names are.
    pub fn taking_any_name() -> Self {
        Self {
            takes_any_name: true,
            ..Self::default()
        }
    }

    pub fn expand(&mut self, schema: &Value, namespace: &str, depth: usize) -> Result<Value> {
        self.types += 1;
        if depth > MAX_DEPTH || self.types > MAX_TYPES {
            return Err(invalid_schema(format_args!(
                "it is recursive, nests more than {MAX_DEPTH} levels deep, or has over {MAX_TYPES} types"
            )));
        }
        match schema {
            Value::String(name) => {
                match self
                    .defined
                    .get(&full_name(name, namespace))
                    .or_else(|| self.defined.get(name))
                    .cloned()
                {
                    Some((definition, namespace)) => self.expand(&definition, &namespace, depth),
                    None => Ok(schema.clone()),
                }
            }
            Value::Array(branches) => branches
                .iter()
                .map(|branch| {
                    self.expand(branch, namespace, depth + usize::from(branch.is_array()))
                })
                .collect(),
            Value::Object(definition) => {
                if schema["type"] == "fixed" && schema["size"].as_u64() > Some(MAX_FIXED_BYTES) {
                    return Err(invalid_schema(format_args!(
                        "a fixed type has {} bytes, and at most 16 MiB are read",
                        schema["size"]
                    )));
                }
                let (mut expanded, mut inner) = (schema.clone(), namespace.to_owned());
                if let Some(name) = definition.get("name").and_then(Value::as_str) {
                    let name = full_name(
                        name,
                        definition
                            .get("namespace")
                            .and_then(Value::as_str)
                            .unwrap_or(namespace),
                    );
                    inner = name
                        .rsplit_once('.')
                        .map_or("", |(namespace, _)| namespace)
                        .to_owned();
                    expanded[DECLARED_NAME] = json!(name);
                    self.defined
                        .insert(name, (schema.clone(), namespace.to_owned()));
                    expanded["name"] = json!(format!("type{}", self.types));
                }
                // A type may be called `record` too, but here that word is the keyword.
                let is_keyword = |key: &str| {
                    key == "type" && KEYWORDS.iter().any(|keyword| schema[key] == *keyword)
                };
                for key in ["items", "values", "type"] {
                    if definition.contains_key(key) && !is_keyword(key) {
                        expanded[key] = self.expand(&schema[key], &inner, depth + 1)?;
                    }
                }
                for field in expanded
                    .get_mut("fields")
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .flatten()
                    .filter(|field| field.is_object())
                {
                    if !self.takes_any_name {
                        check_name(field["name"].as_str().unwrap_or_default())?;
                    }
                    field["type"] = self.expand(&field["type"], &inner, depth + 1)?;
                }
                Ok(expanded)
            }
            other => Err(invalid_schema(format_args!("{other} is not a type"))),
        }
    }
}

/// Java's rule, by which letters and digits need not be ASCII.
fn check_name(name: &str) -> Result<()> {
    let is_letter = |symbol: char| symbol.is_alphabetic() || symbol == '_';
    if name.starts_with(is_letter)
        && name
            .chars()
            .all(|symbol| is_letter(symbol) || symbol.is_numeric())
    {
        return Ok(());
    }
    Err(
        invalid_schema("a name must be letters, digits and _, with no digit first; rename it")
            .in_column(name),
    )
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

/// The hints for an expanded `schema` whose Arrow form is `data_type`.
pub(super) fn hints(schema: &Value, data_type: &DataType) -> Result<Hints> {
    let children = leaves::children(data_type).unwrap_or_default();
    let each = |schemas: &Value, hints: fn(&Value, &DataType) -> Result<Hints>| {
        schemas
            .as_array()
            .into_iter()
            .flatten()
            .zip(&children)
            .map(|(schema, child)| hints(schema, child.data_type()))
            .collect::<Result<_>>()
    };
    let children = match (schema, data_type) {
        (Value::Array(_), DataType::Union(..)) => each(schema, hints)?,
        (Value::Array(branches), _) => {
            return branches
                .iter()
                .find(|branch| *branch != "null")
                .map_or(Ok(Hints::default()), |branch| hints(branch, data_type));
        }
        _ if !schema["type"].is_string() && !schema["type"].is_null() => {
            return hints(&schema["type"], data_type);
        }
        (_, DataType::Struct(_)) => each(&schema["fields"], field_hints)?,
        (_, DataType::List(item)) => vec![hints(&schema["items"], item.data_type())?],
        (_, DataType::Map(entries, _)) if let DataType::Struct(pair) = entries.data_type() => {
            let values = pair
                .last()
                .map(|values| hints(&schema["values"], values.data_type()))
                .transpose()?;
            vec![Hints {
                children: [Hints::default()].into_iter().chain(values).collect(),
                ..Hints::default()
            }]
        }
        _ => Vec::new(),
    };
    let symbols = schema["symbols"]
        .is_array()
        .then(|| texts(&schema["symbols"]));
    let names = schema[DECLARED_NAME]
        .as_str()
        .map(str::to_owned)
        .into_iter()
        .chain(texts(&schema["aliases"]));
    let type_names = names
        .filter_map(|name| name.rsplit('.').next().map(str::to_owned))
        .collect();
    let default_symbol = schema["default"].as_str().map(str::to_owned);
    Ok(Hints {
        children,
        symbols,
        default_symbol,
        type_names,
        ..Hints::default()
    })
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

fn field_hints(field: &Value, data_type: &DataType) -> Result<Hints> {
    let has_default = field
        .get("default")
        .is_some_and(|default| !default.is_null());
    let in_field =
        |error: crate::Error| error.in_column(field["name"].as_str().unwrap_or_default());
    let default = has_default
        .then(|| default_of(field, data_type).map_err(in_field))
        .transpose()?;
    Ok(Hints {
        aliases: texts(&field["aliases"]),
        default,
        ..hints(&field["type"], data_type)?
    })
}

/// Has `arrow-avro` interpret the default, by reading a record that lacks the field.
fn default_of(field: &Value, data_type: &DataType) -> Result<ArrayRef> {
    let record = |field: Value| json!({"type": "record", "name": "holder", "fields": [field]});
    let wanted = json!({"name": "wanted", "type": field["type"], "default": field["default"]});
    let mut decoder = decoder(
        &record(json!({"name": "other", "type": "int"})),
        Some(&record(wanted)),
        Strings::AsText,
        1,
    )?;
    decoder.decode(&[0]).map_err(invalid_schema)?;
    let batch = decoder
        .flush()
        .map_err(invalid_schema)?
        .ok_or_else(|| invalid_schema("a default gives no value"))?;
    // The expanded types have other names, which Arrow keeps in the metadata of nested fields.
    let wanted = Schema::new(vec![Field::new("wanted", data_type.clone(), true)]);
    let conformer = Conformer {
        hints: Hints {
            children: vec![hints(&field["type"], data_type)?],
            ..Hints::default()
        },
        ..Conformer::new(wanted.into(), Matching::Position)
    };
    Ok(conformer.apply(&batch)?.column(0).clone())
}
