//! Rewrites the leaves of Arrow arrays. Every reader and writer goes through here.

pub(crate) mod ancient;
pub(crate) mod interval;
pub(crate) mod leaves;
mod plan;
pub(crate) mod rule;
pub(crate) mod text;
pub(crate) mod ticks;
pub(crate) mod walk;
pub(crate) mod wall_clock;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};

pub(crate) use plan::BatchPlan;
pub(crate) use walk::LeafOp;

use crate::calendar::shift::Direction;
use crate::calendar::zone::TimeZone;
use crate::error::Result;
use crate::policy::footer_keys::without_calendar_keys;
use rule::Rule;

/// Rebases every date, and every instant down to microseconds, in an array of any nesting.
///
/// This is for values that were decoded by other means. Timestamps without a zone or in nanoseconds stay as
/// they are, so decode INT96 as microseconds in UTC.
///
/// ```
/// use std::sync::Arc;
/// use parquet_rebase::arrow::array::{ArrayRef, Date32Array};
/// use parquet_rebase::{Direction, TimeZone, rebase_array};
///
/// let hybrid: ArrayRef = Arc::new(Date32Array::from(vec![-719_164, 0]));
/// let proleptic = rebase_array(hybrid, Direction::ToProleptic, &TimeZone::UTC)?;
/// assert_eq!(proleptic.as_ref(), &Date32Array::from(vec![-719_162, 0]));
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
///
/// # Errors
/// [`ErrorKind::Overflow`](crate::ErrorKind::Overflow) if a result does not fit its type.
pub fn rebase_array(array: ArrayRef, direction: Direction, zone: &TimeZone) -> Result<ArrayRef> {
    let schema = Schema::new(vec![Field::new("array", array.data_type().clone(), true)]);
    let batch = rebase_batch(
        RecordBatch::try_new(schema.into(), vec![array])?,
        direction,
        zone,
    )?;
    Ok(batch.column(0).clone())
}

/// Applies [`rebase_array`] to every column, and drops the calendar keys from the schema.
///
/// # Errors
/// As for [`rebase_array`].
pub fn rebase_batch(
    batch: RecordBatch,
    direction: Direction,
    zone: &TimeZone,
) -> Result<RecordBatch> {
    let schema = without_calendar_keys(batch.schema_ref());
    let mut rules = Vec::new();
    for leaf in leaves::of(schema.fields()) {
        let scale = rule::scale_of(leaf.value_type());
        rules.push(scale.map(|scale| Rule::shifting(leaf.path, direction, scale, zone)));
    }
    BatchPlan::new(&schema, rules).apply(batch)
}
