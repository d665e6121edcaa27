//! Splits a batch by the directory that each row goes to.

use std::collections::HashMap;
use std::path::PathBuf;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::{take, take_record_batch};
use arrow::row::{RowConverter, SortField};

use super::directories;
use crate::error::Result;
use crate::policy::WriteOptions;

/// The `stored_columns` of the rows of each directory, in their order, and how many partition values were moved to 1582-10-15.
pub(super) fn split(
    batch: &RecordBatch,
    partition_columns: &[usize],
    stored_columns: &[usize],
    options: &WriteOptions,
) -> Result<(Vec<(PathBuf, RecordBatch)>, usize)> {
    let stored = batch.project(stored_columns)?;
    if partition_columns.is_empty() {
        return Ok((vec![(PathBuf::new(), stored)], 0));
    }
    let keys = batch.project(partition_columns)?;
    let groups = rows_by_key(keys.columns())?;

    // Only the first row of each key is spelled out.
    let first_rows = UInt32Array::from_iter_values(groups.iter().map(|rows| rows[0]));
    let mut paths = vec![PathBuf::new(); groups.len()];
    let mut moved_labels = 0;
    for (field, column) in keys.schema_ref().fields().iter().zip(keys.columns()) {
        let in_column = |error: crate::Error| error.in_column(field.name());
        let texts =
            directories::texts_of(&take(column, &first_rows, None)?, options).map_err(in_column)?;
        for ((path, (text, is_moved)), rows) in paths.iter_mut().zip(texts).zip(&groups) {
            path.push(directories::name_for(field.name(), text.as_deref()).map_err(in_column)?);
            moved_labels += if is_moved { rows.len() } else { 0 };
        }
    }

    // One pass over the batch is faster than one for each directory.
    let sorted = take_record_batch(&stored, &UInt32Array::from(groups.concat()))?;
    let mut start = 0;
    let mut parts = Vec::with_capacity(groups.len());
    for (path, rows) in paths.into_iter().zip(&groups) {
        parts.push((path, sorted.slice(start, rows.len())));
        start += rows.len();
    }
    Ok((parts, moved_labels))
}

fn rows_by_key(keys: &[ArrayRef]) -> Result<Vec<Vec<u32>>> {
    let fields = keys
        .iter()
        .map(|key| SortField::new(key.data_type().clone()));
    let encoded = RowConverter::new(fields.collect())?.convert_columns(keys)?;
    let mut positions = HashMap::with_hasher(foldhash::fast::RandomState::default());
    let mut groups: Vec<Vec<u32>> = Vec::new();
    for (row, key) in (0..).zip(&encoded) {
        let position = *positions.entry(key.data()).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(rows) => rows.push(row),
            None => groups.push(vec![row]),
        }
    }
    Ok(groups)
}
