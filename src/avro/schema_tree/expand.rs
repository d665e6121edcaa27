//! Replaces each use of a named type with its definition, and checks a schema's size on the way.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::avro::decoder::invalid_schema;
use crate::error::Result;

const MAX_DEPTH: usize = 40;
const MAX_TYPES: usize = 200_000;
/// A null of a fixed type takes one byte in the file, and the whole size in memory.
const MAX_FIXED_BYTES: u64 = 16 << 20;
/// The key under which an expanded type keeps its own name. Its `name` is made unique, because
/// Avro does not allow one name to be defined twice.
pub(super) const DECLARED_NAME: &str = "declared name";
const KEYWORDS: [&str; 5] = ["record", "enum", "fixed", "array", "map"];

/// Writes out each use of a named type in full.
///
/// A recursive schema has no such form, and no Arrow form either.
#[derive(Default)]
pub(in crate::avro) struct Expander {
    /// By full name.
    defined: HashMap<String, Definition>,
    types_seen: usize,
    takes_any_name: bool,
}

#[derive(Clone)]
struct Definition {
    schema: Value,
    /// The namespace that was in force where the definition stands.
    namespace: String,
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
        self.types_seen += 1;
        if depth > MAX_DEPTH || self.types_seen > MAX_TYPES {
            return Err(invalid_schema(format_args!(
                "it is recursive, nests more than {MAX_DEPTH} levels deep, or has over {MAX_TYPES} types"
            )));
        }
        match schema {
            Value::String(name) => match self.look_up(name, namespace) {
                Some(definition) => self.expand(&definition.schema, &definition.namespace, depth),
                None => Ok(schema.clone()),
            },
            Value::Array(branches) => self.expand_union(branches, namespace, depth),
            Value::Object(_) => self.expand_object(schema, namespace, depth),
            other => Err(invalid_schema(format_args!("{other} is not a type"))),
        }
    }

    fn look_up(&self, name: &str, namespace: &str) -> Option<Definition> {
        let in_namespace = self.defined.get(&full_name(name, namespace));
        in_namespace.or_else(|| self.defined.get(name)).cloned()
    }

    fn expand_union(&mut self, branches: &[Value], namespace: &str, depth: usize) -> Result<Value> {
        let mut expanded = Vec::with_capacity(branches.len());
        for branch in branches {
            // A union counts as a level only if it is directly inside another.
            let depth = if branch.is_array() { depth + 1 } else { depth };
            expanded.push(self.expand(branch, namespace, depth)?);
        }
        Ok(Value::Array(expanded))
    }

    fn expand_object(&mut self, schema: &Value, namespace: &str, depth: usize) -> Result<Value> {
        check_fixed_size(schema)?;
        let mut expanded = schema.clone();
        let mut inner_namespace = namespace.to_owned();
        if let Some(name) = schema["name"].as_str() {
            let name = full_name(name, schema["namespace"].as_str().unwrap_or(namespace));
            inner_namespace = namespace_of(&name).to_owned();
            expanded[DECLARED_NAME] = json!(name);
            expanded["name"] = json!(format!("type{}", self.types_seen));
            let definition = Definition {
                schema: schema.clone(),
                namespace: namespace.to_owned(),
            };
            self.defined.insert(name, definition);
        }

        for key in ["items", "values", "type"] {
            let Some(inner) = schema.get(key) else {
                continue;
            };
            // A type may be called `record` too, but here that word is the keyword.
            let is_keyword = key == "type" && KEYWORDS.iter().any(|keyword| inner == keyword);
            if !is_keyword {
                expanded[key] = self.expand(inner, &inner_namespace, depth + 1)?;
            }
        }

        if let Some(Value::Array(fields)) = expanded.get_mut("fields") {
            for field in fields.iter_mut().filter(|field| field.is_object()) {
                if !self.takes_any_name {
                    check_name(field["name"].as_str().unwrap_or_default())?;
                }
                field["type"] = self.expand(&field["type"], &inner_namespace, depth + 1)?;
            }
        }
        Ok(expanded)
    }
}

fn check_fixed_size(schema: &Value) -> Result<()> {
    let size = &schema["size"];
    if schema["type"] == "fixed" && size.as_u64().is_some_and(|size| size > MAX_FIXED_BYTES) {
        return Err(invalid_schema(format_args!(
            "a fixed type has {size} bytes, and at most 16 MiB are read"
        )));
    }
    Ok(())
}

/// Java's rule, by which letters and digits need not be ASCII.
fn check_name(name: &str) -> Result<()> {
    let is_letter = |symbol: char| symbol.is_alphabetic() || symbol == '_';
    let is_letter_or_digit = |symbol: char| is_letter(symbol) || symbol.is_numeric();
    if name.starts_with(is_letter) && name.chars().all(is_letter_or_digit) {
        return Ok(());
    }
    let message = "a name must be letters, digits and _, with no digit first; rename it";
    Err(invalid_schema(message).in_column(name))
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

fn namespace_of(full_name: &str) -> &str {
    full_name
        .rsplit_once('.')
        .map_or("", |(namespace, _)| namespace)
}
