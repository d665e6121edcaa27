//! Checks that a caller's arrays fit the writer's schema.

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use parquet::arrow::arrow_writer::compute_leaves;

use crate::arrays::leaves;
use crate::error::{Error, ErrorKind};

pub(super) fn mismatch(details: String) -> Error {
    Error::new(
        ErrorKind::SchemaMismatch,
        format!("the batch does not fit the writer's schema: {details}"),
    )
}

/// `array` in the type of `field`, if `parquet` would take it for that field.
pub(super) fn in_type_of(field: &Field, array: &ArrayRef) -> Option<ArrayRef> {
    let found_leaves = compute_leaves(field, &array.slice(0, 0)).ok()?;
    if found_leaves.len() != leaves::count(field.data_type()) {
        return None;
    }
    arrow::compute::cast(array, field.data_type()).ok()
}
