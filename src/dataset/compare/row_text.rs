//! One value as short text, to show a row that only one side has.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;

use super::nested::{Lists, unpacked};
use super::side::Values;
use super::values::{Times, shown};
use crate::arrays::leaves::{self, is_binary, is_text};
use crate::error::Result;

const MOST_ITEMS: usize = 8;

/// `value` has one row.
pub(super) fn text_of(value: &Values) -> Result<String> {
    let value = unpacked(value)?;
    let array = &value.array;
    if array.logical_null_count() > 0 {
        return Ok("null".to_owned());
    }
    let mut parts = Vec::new();
    if let Some(row) = array.as_struct_opt() {
        for ((field, part), leaves) in row
            .fields()
            .iter()
            .zip(row.columns())
            .zip(leaves::ranges(row.fields()))
        {
            parts.push(format!(
                "{}: {}",
                field.name(),
                text_of(&value.with(part.clone(), leaves.start))?
            ));
        }
        return Ok(format!("{{{}}}", parts.join(", ")));
    }
    if let Some(Lists { items, .. }) = Lists::of(array)? {
        for item in 0..items.len().min(MOST_ITEMS) {
            parts.push(text_of(&value.with(items.slice(item, 1), 0))?);
        }
        parts.extend((items.len() > MOST_ITEMS).then(|| "...".to_owned()));
        return Ok(format!("[{}]", parts.join(", ")));
    }
    match array.as_union_opt() {
        Some(row) => text_of(&value.with(row.value(0), 0)),
        None => text_of_leaf(array, value.is_raw_int96()),
    }
}

/// `array` has one row, and is not nested.
pub(crate) fn text_of_single(array: &ArrayRef) -> Result<String> {
    if array.is_null(0) {
        return Ok("null".to_owned());
    }
    text_of_leaf(array, false)
}

fn text_of_leaf(array: &ArrayRef, is_raw_int96: bool) -> Result<String> {
    match Times::new(array, is_raw_int96)? {
        Some(times) => Ok(times.shown(0)),
        None if is_text(array.data_type()) || is_binary(array.data_type()) => {
            shown(&cast(array, &DataType::LargeBinary)?, 0)
        }
        None => shown(array, 0),
    }
}
