//! Gives the maps of a Parquet schema the shape that Arrow can encode and that Spark 2.4 can read.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::errors::Result;
use parquet::schema::types::{BasicTypeInfo, SchemaDescriptor, Type, TypePtr};

use crate::footer::retype::rebuilt;

/// `schema` with every map key required, as the specification has it. Some writers declare keys as optional.
///
/// A map may also lack values, which Spark 2.4 refuses. For it, such a map becomes the list of its keys.
pub(super) fn standardized(
    schema: &SchemaDescriptor,
    for_spark_2_4: bool,
) -> Result<SchemaDescriptor> {
    Ok(SchemaDescriptor::new(standardize(
        &schema.root_schema_ptr(),
        for_spark_2_4,
    )?))
}

fn standardize(node: &TypePtr, for_spark_2_4: bool) -> Result<TypePtr> {
    let Type::GroupType { basic_info, fields } = node.as_ref() else {
        return Ok(node.clone());
    };
    let mut children = Vec::with_capacity(fields.len());
    for field in fields {
        children.push(standardize(field, for_spark_2_4)?);
    }

    if let Some(entries) = entries_of_map(basic_info, &children) {
        match entries.get_fields() {
            [key] if for_spark_2_4 => return list_of(basic_info, entries.name(), key),
            [key, value] if key.is_optional() => {
                let basic_info = entries.get_basic_info().clone();
                let fields = vec![required(key)?, value.clone()];
                children = vec![Arc::new(Type::GroupType { basic_info, fields })];
            }
            _ => {}
        }
    }
    Ok(Arc::new(Type::GroupType {
        basic_info: basic_info.clone(),
        fields: children,
    }))
}

/// The repeated group of keys and values, if the group with this `info` and these `children` is a map.
fn entries_of_map<'a>(info: &BasicTypeInfo, children: &'a [TypePtr]) -> Option<&'a Type> {
    let [entries] = children else {
        return None;
    };
    let is_map = matches!(
        info.converted_type(),
        ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE
    );
    let is_repeated_group =
        entries.is_group() && entries.get_basic_info().repetition() == Repetition::REPEATED;
    (is_map && is_repeated_group).then_some(entries)
}

/// The names and the levels stay, so the map's chunks can still be copied.
fn list_of(map: &BasicTypeInfo, middle_name: &str, key: &TypePtr) -> Result<TypePtr> {
    let middle = Type::group_type_builder(middle_name)
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![key.clone()])
        .build()?;
    let list = Type::group_type_builder(map.name())
        .with_repetition(map.repetition())
        .with_logical_type(Some(LogicalType::List))
        .with_id(map.has_id().then(|| map.id()))
        .with_fields(vec![Arc::new(middle)])
        .build()?;
    Ok(Arc::new(list))
}

fn required(node: &Type) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let id = info.has_id().then(|| info.id());
    let fields = if node.is_group() {
        node.get_fields()
    } else {
        &[]
    };
    rebuilt(node, Some(Repetition::REQUIRED), id, fields.to_vec())
}
