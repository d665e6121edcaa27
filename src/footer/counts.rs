//! Makes the row counts of a footer agree with each other, or fails.
//!
//! A footer counts rows three times: for the file, for each row group, and as the values of each chunk. Readers believe
//! different ones, so where they disagree a full scan, a filter and `count(*)` would each see other rows.

use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::damaged;
use super::undisclosed::is_undisclosed;
use crate::error::Result;

/// The true number of rows in each row group.
///
/// A row group's own count gives way to its chunks only if the file's total bears them out.
pub(super) fn rows_by_group(footer: &ParquetMetaData) -> Result<Vec<i64>> {
    let leaves = footer.file_metadata().schema_descr().num_columns();
    let mut rows = Vec::with_capacity(footer.num_row_groups());
    for (number, group) in footer.row_groups().iter().enumerate() {
        if group.num_columns() != leaves {
            let message = format!(
                "row group {number} has {} columns, but the schema has {leaves}",
                group.num_columns()
            );
            return Err(damaged(message));
        }
        let Some(count) = rows_by_chunks(group) else {
            return Err(damaged(format!(
                "row group {number} cannot have the {} rows that it claims",
                group.num_rows()
            )));
        };
        rows.push(count);
    }

    let is_borne_out = total(&rows)? == footer.file_metadata().num_rows();
    for (number, (group, by_chunks)) in footer.row_groups().iter().zip(&rows).enumerate() {
        if group.num_rows() != *by_chunks && !is_borne_out {
            let message = format!(
                "row group {number} claims {} rows, but its columns have {by_chunks}",
                group.num_rows()
            );
            return Err(damaged(message));
        }
    }
    Ok(rows)
}

pub(super) fn total(rows: &[i64]) -> Result<i64> {
    let sum = rows
        .iter()
        .try_fold(0_i64, |sum, rows| sum.checked_add(*rows));
    sum.ok_or_else(|| damaged("the row groups claim more rows than can be counted".to_owned()))
}

/// The rows that the chunks of `group` show, or `None` if they contradict its count and suggest no other.
fn rows_by_chunks(group: &RowGroupMetaData) -> Option<i64> {
    let stated = group.num_rows();
    let mut most_flat_values = None;
    let mut fits_the_lists = stated >= 0;
    for chunk in group
        .columns()
        .iter()
        .filter(|chunk| !is_undisclosed(chunk))
    {
        let values = chunk.num_values();
        if chunk.column_descr().max_rep_level() == 0 {
            // Outside a list there is one value a row. Some writers leave nulls out, so the greatest count is taken.
            most_flat_values = most_flat_values.max(Some(values));
        } else {
            // In a list a row has at least one, even if the list is null or empty.
            fits_the_lists &= values >= stated && (stated > 0 || values == 0);
        }
    }
    match most_flat_values {
        Some(values) => (values >= 0).then_some(values),
        None => fits_the_lists.then_some(stated),
    }
}
