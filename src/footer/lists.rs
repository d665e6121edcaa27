//! Gives lists in Parquet's old two-level layout the three levels that `parquet` reads right.
//!
//! With `writeLegacyFormat`, Spark stores a list whose items cannot be null without the middle level:
//!
//! ```text
//! group a (LIST) { repeated group array (MAP) { ... } }                              // as stored
//! group a (LIST) { repeated group list { required group array (MAP) { ... } } }      // mended
//! ```
//!
//! If the item is itself a list or a map, `parquet` takes it for the middle level, or refuses it. A required group adds
//! no definition or repetition level, so the pages mean the same under both schemas.

use std::sync::Arc;

use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

/// The mended schema, or `None` if it needs no mending.
pub(super) fn with_three_levels(schema: &SchemaDescriptor) -> Result<Option<SchemaDescriptor>> {
    if !needs_mending(schema.root_schema()) {
        return Ok(None);
    }
    Ok(Some(SchemaDescriptor::new(normalize(
        &schema.root_schema_ptr(),
    )?)))
}

fn needs_mending(node: &Type) -> bool {
    node.is_group()
        && (lacks_middle_level(node) || node.get_fields().iter().any(|field| needs_mending(field)))
}

fn lacks_middle_level(node: &Type) -> bool {
    if node.get_basic_info().converted_type() != ConvertedType::LIST {
        return false;
    }
    let Some(item) = only_repeated_field(node) else {
        return false;
    };
    let is_list_or_map = matches!(
        item.get_basic_info().converted_type(),
        ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE
    );
    is_list_or_map && only_repeated_field(item).is_some()
}

fn only_repeated_field(node: &Type) -> Option<&TypePtr> {
    let Type::GroupType { fields, .. } = node else {
        return None;
    };
    let [field] = fields.as_slice() else {
        return None;
    };
    let info = field.get_basic_info();
    (info.has_repetition() && info.repetition() == Repetition::REPEATED).then_some(field)
}

fn normalize(node: &TypePtr) -> Result<TypePtr> {
    let Type::GroupType { basic_info, fields } = node.as_ref() else {
        return Ok(node.clone());
    };
    let mut normalized = Vec::with_capacity(fields.len());
    for field in fields {
        let field = normalize(field)?;
        normalized.push(if lacks_middle_level(node) {
            inside_middle_level(&field)?
        } else {
            field
        });
    }
    Ok(Arc::new(Type::GroupType {
        basic_info: basic_info.clone(),
        fields: normalized,
    }))
}

fn inside_middle_level(item: &Type) -> Result<TypePtr> {
    let info = item.get_basic_info();
    let required_item = Type::group_type_builder(info.name())
        .with_repetition(Repetition::REQUIRED)
        .with_converted_type(info.converted_type())
        .with_logical_type(info.logical_type_ref().cloned())
        .with_id(info.has_id().then(|| info.id()))
        .with_fields(item.get_fields().to_vec())
        .build()?;
    let middle = Type::group_type_builder("list")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![Arc::new(required_item)])
        .build()?;
    Ok(Arc::new(middle))
}
