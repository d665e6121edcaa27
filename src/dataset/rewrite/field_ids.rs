//! Gives the columns of a Parquet file the field ids that Iceberg's name mapping or Delta's column mapping has for them.

use arrow::datatypes::{DataType, Field, Fields};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet::basic::{ConvertedType, LogicalType};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::footer::retype;
use crate::schema_evolution::names::parts;

/// As the table property `schema.name-mapping.default` has it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct NameMapping(Vec<MappedField>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct MappedField {
    #[serde(rename = "field-id")]
    id: Option<i32>,
    names: Vec<String>,
    #[serde(default)]
    fields: NameMapping,
}

impl NameMapping {
    /// The ids in the metadata of these `fields`.
    pub fn of(fields: &Fields) -> Self {
        Self(
            fields
                .iter()
                .map(|field| MappedField::of(field.name(), field))
                .collect(),
        )
    }

    /// A schema that has ids keeps them, since readers then ignore the mapping.
    pub fn applied_to(&self, schema: &SchemaDescriptor) -> Result<SchemaDescriptor> {
        let has_ids = |root: &Type| {
            root.get_fields()
                .iter()
                .any(|field| field.get_basic_info().has_id())
        };
        if has_ids(schema.root_schema()) {
            return Ok(schema.clone());
        }
        let root = rebuilt(
            schema.root_schema(),
            None,
            self.applied_to_fields(schema.root_schema())?,
        )?;
        if !has_ids(&root) {
            let error = Error::new(
                ErrorKind::Unsupported,
                "it has no field ids, and the table's name mapping has none of its columns",
            );
            return Err(error.with_advice("set the table property schema.name-mapping.default"));
        }
        Ok(SchemaDescriptor::new(root))
    }

    fn applied_to_fields(&self, group: &Type) -> Result<Vec<TypePtr>> {
        let fields = group.get_fields();
        fields
            .iter()
            .map(|field| self.applied_as(self.spelling_of(field.name(), fields), field))
            .collect()
    }

    /// Hive's catalog has names in lower case, and Trino then matches a file's names in any case. With ids it no longer
    /// would, so such a column needs its id too.
    fn spelling_of<'a>(&'a self, name: &'a str, siblings: &[TypePtr]) -> &'a str {
        let is_alike = |other: &str| other.to_lowercase() == name.to_lowercase();
        let known = || self.0.iter().flat_map(|mapped| &mapped.names);
        if known().any(|known| known == name)
            || siblings
                .iter()
                .filter(|field| is_alike(field.name()))
                .count()
                > 1
        {
            return name;
        }
        known()
            .find(|known| is_alike(known))
            .map_or(name, String::as_str)
    }

    /// A column that the table lacks gets no id, and readers go on ignoring it.
    fn applied_as(&self, name: &str, field: &TypePtr) -> Result<TypePtr> {
        let Some(mapped) = self
            .0
            .iter()
            .find(|mapped| mapped.names.iter().any(|known| known == name))
        else {
            return Ok(field.clone());
        };
        if field.is_primitive() {
            return rebuilt(field, mapped.id, Vec::new());
        }
        let inner = &mapped.fields;
        let info = field.get_basic_info();
        let is_list = info.converted_type() == ConvertedType::LIST
            || info.logical_type_ref() == Some(&LogicalType::List);
        let is_map = matches!(
            info.converted_type(),
            ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE
        ) || info.logical_type_ref() == Some(&LogicalType::Map);
        let fields = match field.get_fields() {
            [repeated] if is_list && is_itself_the_element(repeated, field.name()) => {
                vec![inner.applied_as("element", repeated)?]
            }
            [repeated] if (is_list || is_map) && repeated.is_group() => {
                let names: &[&str] = if is_list {
                    &["element"]
                } else {
                    &["key", "value"]
                };
                let children = names
                    .iter()
                    .zip(repeated.get_fields())
                    .map(|(name, child)| inner.applied_as(name, child));
                vec![rebuilt(repeated, None, children.collect::<Result<_>>()?)?]
            }
            _ => inner.applied_to_fields(field)?,
        };
        rebuilt(field, mapped.id, fields)
    }
}

impl MappedField {
    fn of(name: &str, field: &Field) -> Self {
        let of_parts = |names: &[&str]| {
            NameMapping(
                names
                    .iter()
                    .zip(parts(field.data_type()))
                    .map(|(name, part)| Self::of(name, part))
                    .collect(),
            )
        };
        Self {
            id: field
                .metadata()
                .get(PARQUET_FIELD_ID_META_KEY)
                .and_then(|id| id.parse().ok()),
            names: vec![name.to_owned()],
            fields: match field.data_type() {
                DataType::Struct(fields) => NameMapping::of(fields),
                DataType::Map(..) => of_parts(&["key", "value"]),
                _ => of_parts(&["element"]),
            },
        }
    }
}

/// Parquet's rules for the lists of old writers, which lack the middle level.
fn is_itself_the_element(repeated: &Type, list: &str) -> bool {
    repeated.is_primitive()
        || repeated.get_fields().len() != 1
        || repeated.name() == "array"
        || repeated.name() == format!("{list}_tuple")
}

/// `field` with this `id`, and if it is a group, with these `fields`.
fn rebuilt(field: &Type, id: Option<i32>, fields: Vec<TypePtr>) -> Result<TypePtr> {
    let info = field.get_basic_info();
    let repetition = info.has_repetition().then(|| info.repetition());
    Ok(retype::rebuilt(field, repetition, id, fields)?)
}
