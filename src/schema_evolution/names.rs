//! Pairs the fields of two schemas by name. Hive stores names in lower case, and Spark as they were typed.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Fields};

use crate::arrays::leaves::{self, value_type};

/// Whether two names that differ only in letter case can be the same column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LetterCase {
    /// DataFusion finds a file's columns by their exact names.
    #[cfg(feature = "datafusion")]
    Matters,
    /// They are the same, provided that neither schema has a second field that could be meant.
    IsIgnored,
}

/// For each of `wanted`, the position of its twin among `found`. The exact name comes first.
pub(crate) fn twins(
    wanted: &Fields,
    found: &Fields,
    letter_case: LetterCase,
) -> Vec<Option<usize>> {
    // A name may repeat. Its first use then pairs with its first use, and so on, so that no column stands in for another.
    let mut by_name = HashMap::<_, Vec<usize>>::with_capacity(found.len());
    for (position, field) in found.iter().enumerate().rev() {
        by_name.entry(field.name()).or_default().push(position);
    }
    let mut twins: Vec<Option<usize>> = wanted
        .iter()
        .map(|field| by_name.get_mut(field.name())?.pop())
        .collect();
    if letter_case != LetterCase::IsIgnored || !twins.contains(&None) {
        return twins;
    }

    let found_by_lower_case = positions_by_lower_case(found);
    for (name, positions) in positions_by_lower_case(wanted) {
        if let [position] = positions[..]
            && let Some([twin]) = found_by_lower_case.get(&name).map(Vec::as_slice)
        {
            twins[position] = Some(*twin);
        }
    }
    twins
}

pub(crate) fn positions_by_lower_case(fields: &Fields) -> HashMap<String, Vec<usize>> {
    let mut positions = HashMap::<_, Vec<_>>::with_capacity(fields.len());
    for (position, field) in fields.iter().enumerate() {
        positions
            .entry(field.name().to_lowercase())
            .or_default()
            .push(position);
    }
    positions
}

/// For each leaf of a file with these `fields`, the type that the `table` has for it.
pub(crate) fn leaf_types_in_table<'a>(
    fields: &Fields,
    table: &'a Fields,
) -> Vec<Option<&'a DataType>> {
    let mut types = Vec::new();
    push_struct(fields, table, &mut types);
    types
}

fn push_struct<'a>(fields: &Fields, table: &'a Fields, types: &mut Vec<Option<&'a DataType>>) {
    for (field, twin) in fields
        .iter()
        .zip(twins(fields, table, LetterCase::IsIgnored))
    {
        push_field(field, twin.map(|twin| table[twin].data_type()), types);
    }
}

fn push_field<'a>(
    field: &Field,
    in_table: Option<&'a DataType>,
    types: &mut Vec<Option<&'a DataType>>,
) {
    let own = value_type(field.data_type());
    let in_table = in_table.map(value_type);
    if let (DataType::Struct(fields), Some(DataType::Struct(table))) = (own, in_table) {
        push_struct(fields, table, types);
        return;
    }
    if leaves::children(own).is_none() {
        types.push(in_table);
        return;
    }
    // Writers name the parts of lists and maps as they like, so those go by position.
    let table_parts = in_table.map(parts).unwrap_or_default();
    for (position, part) in parts(own).into_iter().enumerate() {
        push_field(
            part,
            table_parts.get(position).map(|part| part.data_type()),
            types,
        );
    }
}

/// The item of a list, or the key and the value of a map.
pub(crate) fn parts(data_type: &DataType) -> Vec<&Field> {
    let holder = match data_type {
        DataType::Map(entries, _) => entries.data_type(),
        other => other,
    };
    leaves::children(holder)
        .into_iter()
        .flatten()
        .map(AsRef::as_ref)
        .collect()
}
