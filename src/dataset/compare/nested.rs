//! Compares nulls, structs, lists, maps and unions, in whichever Arrow form each side has them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StructArray, UnionArray};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, filter};
use arrow::datatypes::{ArrowNativeType, DataType, Fields};

use super::side::{Mismatch, Values};
use super::tolerance::Tolerance;
use super::values;
use crate::arrays::leaves;
use crate::error::Result;

/// Both have the same length.
pub(super) fn first_mismatch(
    old: &Values,
    new: &Values,
    tolerance: &Tolerance,
) -> Result<Option<Mismatch>> {
    let (old, new) = (unpacked(old)?, unpacked(new)?);
    let nulls = nulls_of(&old.array);
    if let Some(mismatch) = mismatch_of_nulls(
        nulls.as_ref(),
        nulls_of(&new.array).as_ref(),
        old.array.len(),
    ) {
        return Ok(Some(mismatch));
    }
    if nulls.as_ref().map_or(0, NullBuffer::null_count) == old.array.len() {
        return Ok(None);
    }
    if !old.array.data_type().is_nested() || !new.array.data_type().is_nested() {
        return values::first_mismatch(&old, &new, nulls.as_ref(), tolerance);
    }
    let Some(nulls) = nulls else {
        return mismatch_within(&old, &new, tolerance);
    };
    if old.array.as_ref() == new.array.as_ref() {
        return Ok(None);
    }

    // What lies under a null means nothing.
    let is_valid = BooleanArray::new(nulls.inner().clone(), None);
    let old = old.with(filter(&old.array, &is_valid)?, 0);
    let new = new.with(filter(&new.array, &is_valid)?, 0);
    let mut mismatch = mismatch_within(&old, &new, tolerance)?;
    if let Some(Mismatch { row, .. }) = &mut mismatch {
        *row = nulls.valid_indices().nth(*row).unwrap_or(*row);
    }
    Ok(mismatch)
}

/// Without a dictionary or runs.
pub(super) fn unpacked<'a>(values: &Values<'a>) -> Result<Values<'a>> {
    let plain = leaves::value_type(values.array.data_type());
    if plain == values.array.data_type() {
        return Ok(values.clone());
    }
    Ok(values.with(cast(&values.array, plain)?, 0))
}

fn nulls_of(array: &ArrayRef) -> Option<NullBuffer> {
    array.logical_nulls().filter(|nulls| nulls.null_count() > 0)
}

fn mismatch_of_nulls(
    old: Option<&NullBuffer>,
    new: Option<&NullBuffer>,
    rows: usize,
) -> Option<Mismatch> {
    if old == new {
        return None;
    }
    let text = |nulls: Option<&NullBuffer>, row| match nulls {
        Some(nulls) if nulls.is_null(row) => "null",
        _ => "a value",
    };
    let row = (0..rows).find(|row| text(old, *row) != text(new, *row))?;
    Some(Mismatch::of_values(row, text(old, row), text(new, row)))
}

/// Both are nested, and have no nulls.
fn mismatch_within(old: &Values, new: &Values, tolerance: &Tolerance) -> Result<Option<Mismatch>> {
    if let (Some(old_rows), Some(new_rows)) = (old.array.as_struct_opt(), new.array.as_struct_opt())
    {
        return mismatch_of_structs((old, old_rows), (new, new_rows), tolerance);
    }
    if let (Some(old_rows), Some(new_rows)) = (old.array.as_union_opt(), new.array.as_union_opt()) {
        return mismatch_of_unions((old, old_rows), (new, new_rows), tolerance);
    }
    let (Some(old_lists), Some(new_lists)) = (Lists::of(&old.array)?, Lists::of(&new.array)?)
    else {
        return Ok(Some(values::mismatch_of_types(old, new, None)));
    };
    if let Some(row) =
        (0..old.array.len()).find(|row| old_lists.length(*row) != new_lists.length(*row))
    {
        let items = |lists: &Lists| format!("{} items", lists.length(row));
        return Ok(Some(Mismatch::of_values(
            row,
            items(&old_lists),
            items(&new_lists),
        )));
    }
    let mut mismatch = first_mismatch(
        &old.with(old_lists.items, 0),
        &new.with(new_lists.items, 0),
        tolerance,
    )?;
    if let Some(Mismatch { row, .. }) = &mut mismatch {
        *row = old_lists.starts.partition_point(|start| start <= row) - 1;
    }
    Ok(mismatch)
}

/// For each of the `old` fields, the position of its namesake. Hive and Spark ignore the case of a name.
pub(super) fn pair_fields(old: &Fields, new: &Fields) -> Result<Vec<usize>, Mismatch> {
    let mismatch = |name: &String, what: &str| Mismatch {
        row: 0,
        names: vec![name.clone()],
        what: what.to_owned(),
    };
    let mut unpaired = Vec::from_iter(0..new.len());
    let mut positions = Vec::with_capacity(old.len());
    for field in old {
        let is_namesake = |position: &usize| new[*position].name() == field.name();
        let is_alike =
            |position: &usize| new[*position].name().to_lowercase() == field.name().to_lowercase();
        let found = unpaired
            .iter()
            .position(is_namesake)
            .or_else(|| unpaired.iter().position(is_alike));
        positions
            .push(unpaired.remove(found.ok_or_else(|| mismatch(field.name(), "no such column"))?));
    }
    match unpaired.first() {
        Some(extra) => Err(mismatch(new[*extra].name(), "an extra column")),
        None => Ok(positions),
    }
}

fn mismatch_of_structs(
    (old, old_rows): (&Values, &StructArray),
    (new, new_rows): (&Values, &StructArray),
    tolerance: &Tolerance,
) -> Result<Option<Mismatch>> {
    let positions = match pair_fields(old_rows.fields(), new_rows.fields()) {
        Ok(positions) => positions,
        Err(mismatch) => return Ok(Some(mismatch)),
    };
    let old_leaves = leaves::ranges(old_rows.fields());
    let new_leaves = leaves::ranges(new_rows.fields());
    for (in_old, in_new) in positions.into_iter().enumerate() {
        let old_values = old.with(old_rows.column(in_old).clone(), old_leaves[in_old].start);
        let new_values = new.with(new_rows.column(in_new).clone(), new_leaves[in_new].start);
        let name = old_rows.fields()[in_old].name();
        if let Some(mut mismatch) = first_mismatch(&old_values, &new_values, tolerance)? {
            mismatch.names.push(name.clone());
            return Ok(Some(mismatch));
        }
    }
    Ok(None)
}

/// Only Avro has unions, and it has no INT96, so the numbers of their leaves do not count.
fn mismatch_of_unions(
    (old, old_rows): (&Values, &UnionArray),
    (new, new_rows): (&Values, &UnionArray),
    tolerance: &Tolerance,
) -> Result<Option<Mismatch>> {
    if old.array.as_ref() == new.array.as_ref() {
        return Ok(None);
    }
    for row in 0..old_rows.len() {
        if let Some(mismatch) = first_mismatch(
            &old.with(old_rows.value(row), 0),
            &new.with(new_rows.value(row), 0),
            tolerance,
        )? {
            return Ok(Some(Mismatch { row, ..mismatch }));
        }
    }
    Ok(None)
}

/// Lists or maps of any form.
pub(super) struct Lists {
    /// Of each list in `items`, and then their end.
    pub starts: Vec<usize>,
    pub items: ArrayRef,
}

impl Lists {
    pub fn of(array: &ArrayRef) -> Result<Option<Self>> {
        Ok(Some(match array.data_type() {
            DataType::List(_) => Self::new(
                array.as_list::<i32>().offsets(),
                array.as_list::<i32>().values(),
            ),
            DataType::LargeList(_) => Self::new(
                array.as_list::<i64>().offsets(),
                array.as_list::<i64>().values(),
            ),
            DataType::FixedSizeList(item, _)
            | DataType::ListView(item)
            | DataType::LargeListView(item) => {
                return Self::of(&cast(array, &DataType::LargeList(item.clone()))?);
            }
            DataType::Map(..) => {
                // Each writer has its own names for the two.
                let map = array.as_map();
                let entries = StructArray::try_from(vec![
                    ("key", map.keys().clone()),
                    ("value", map.values().clone()),
                ])?;
                Self::new(map.offsets(), &(Arc::new(entries) as ArrayRef))
            }
            _ => return Ok(None),
        }))
    }

    fn new(offsets: &[impl ArrowNativeType], items: &ArrayRef) -> Self {
        let first = offsets[0].as_usize();
        let starts: Vec<usize> = offsets
            .iter()
            .map(|offset| offset.as_usize() - first)
            .collect();
        Self {
            items: items.slice(first, starts[starts.len() - 1]),
            starts,
        }
    }

    fn length(&self, row: usize) -> usize {
        self.starts[row + 1] - self.starts[row]
    }
}
