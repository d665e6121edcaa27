//! The leaves of Arrow types, depth first: the order in which Parquet numbers its columns.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    /// Field names joined by dots, without the levels that lists and maps add.
    pub path: String,
    pub field: FieldRef,
}

impl Leaf {
    pub fn value_type(&self) -> &DataType {
        value_type(self.field.data_type())
    }
}

/// The type under any dictionary or run-end encoding.
pub(crate) fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        plain => plain,
    }
}

/// Whether Parquet stores the field as optional, which it does too if its run values may be null.
pub(crate) fn is_nullable(field: &Field) -> bool {
    field.is_nullable()
        || matches!(field.data_type(), DataType::RunEndEncoded(_, values) if is_nullable(values))
}

/// The fields directly inside a nested type, or `None` for a leaf.
pub(crate) fn children(data_type: &DataType) -> Option<Vec<&FieldRef>> {
    use DataType::*;
    match value_type(data_type) {
        Struct(fields) => Some(fields.iter().collect()),
        Union(fields, _) => Some(fields.iter().map(|(_, field)| field).collect()),
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => Some(vec![item]),
        _ => None,
    }
}

/// The number of leaves in a type.
pub(crate) fn count(data_type: &DataType) -> usize {
    match children(data_type) {
        Some(fields) => fields.iter().map(|field| count(field.data_type())).sum(),
        None => 1,
    }
}

/// The numbers of the leaves of each of `fields`.
pub(crate) fn ranges(fields: &Fields) -> Vec<Range<usize>> {
    let mut ranges = Vec::with_capacity(fields.len());
    let mut start = 0;
    for field in fields {
        let end = start + count(field.data_type());
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// Whether the values are text, in any of Arrow's forms.
pub(crate) fn is_text(data_type: &DataType) -> bool {
    matches!(
        value_type(data_type),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View
    )
}

/// Whether the values are bytes of any length, in any of Arrow's forms.
pub(crate) fn is_binary(data_type: &DataType) -> bool {
    matches!(
        value_type(data_type),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView
    )
}

/// Every leaf of `fields`, with its path.
pub(crate) fn of(fields: &Fields) -> Vec<Leaf> {
    let mut leaves = Vec::with_capacity(fields.len());
    for field in fields {
        collect(field, field.name().clone(), &mut leaves);
    }
    leaves
}

fn collect(field: &FieldRef, path: String, leaves: &mut Vec<Leaf>) {
    let Some(fields) = children(field.data_type()) else {
        let field = field.clone();
        leaves.push(Leaf { path, field });
        return;
    };
    let names_its_children = matches!(value_type(field.data_type()), DataType::Struct(_));
    for child in fields {
        let child_path = if names_its_children {
            format!("{path}.{}", child.name())
        } else {
            path.clone()
        };
        collect(child, child_path, leaves);
    }
}

/// `fields` with each leaf's type replaced by the next of `types`, where that is `Some`.
pub(crate) fn retyped(
    fields: &Fields,
    types: &mut dyn Iterator<Item = Option<DataType>>,
) -> Fields {
    fields
        .iter()
        .map(|field| retyped_field(field, types))
        .collect()
}

fn retyped_field(field: &FieldRef, types: &mut dyn Iterator<Item = Option<DataType>>) -> FieldRef {
    let data_type = retyped_type(field.data_type(), types);
    if &data_type == field.data_type() {
        return field.clone();
    }
    let mut retyped = field.as_ref().clone().with_data_type(data_type);
    if children(field.data_type()).is_none() {
        // The new type replaces any encoding, and is no longer the storage of an extension type.
        retyped.set_nullable(is_nullable(field));
        retyped
            .metadata_mut()
            .retain(|key, _| !key.starts_with("ARROW:extension:"));
    }
    Arc::new(retyped)
}

fn retyped_type(
    data_type: &DataType,
    types: &mut dyn Iterator<Item = Option<DataType>>,
) -> DataType {
    if children(data_type).is_none() {
        return types.next().flatten().unwrap_or_else(|| data_type.clone());
    }
    match data_type {
        DataType::Dictionary(keys, values) => {
            DataType::Dictionary(keys.clone(), Box::new(retyped_type(values, types)))
        }
        nested => map_fields(nested, &mut |field| retyped_field(field, types)),
    }
}

/// A nested type with each field directly inside it replaced.
pub(crate) fn map_fields(
    data_type: &DataType,
    map: &mut dyn FnMut(&FieldRef) -> FieldRef,
) -> DataType {
    use DataType::*;
    match data_type {
        Struct(fields) => Struct(fields.iter().map(map).collect()),
        Union(fields, mode) => Union(
            fields.iter().map(|(id, field)| (id, map(field))).collect(),
            *mode,
        ),
        List(item) => List(map(item)),
        LargeList(item) => LargeList(map(item)),
        ListView(item) => ListView(map(item)),
        LargeListView(item) => LargeListView(map(item)),
        FixedSizeList(item, size) => FixedSizeList(map(item), *size),
        Map(entries, sorted) => Map(map(entries), *sorted),
        RunEndEncoded(ends, values) => RunEndEncoded(ends.clone(), map(values)),
        other => other.clone(),
    }
}
