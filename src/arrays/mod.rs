//! Rewrites the leaves of Arrow arrays. Every reader and writer goes through here.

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

use crate::calendar::shift::{Direction, Scale};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::Decision;
use crate::policy::marks::without_calendar_keys;
use leaves::Leaf;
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
    apply_rules(batch, |leaf, scale| {
        Some(Rule::shifting(leaf.path.clone(), direction, scale, zone))
    })
}

/// Gives a batch of stored values the calendar and the errors that a reader with `decision` would give it.
///
/// This is for a file that was decoded by other means. Arrow's types do not show what was INT96, so name the paths of
/// those leaves in `int96_columns`, and decode them as microseconds in UTC. A path is the names of a column and of the
/// struct fields within it, joined by dots. `int96_timestamp_conversion` is not applied.
///
/// ```
/// use parquet_rebase::parquet::arrow::arrow_reader::ParquetRecordBatchReader as PlainReader;
/// use parquet_rebase::{ArrowReaderMetadata, ParquetRecordBatchReader, rebase_batch_with_decision};
///
/// let file = bytes::Bytes::from(std::fs::read("testdata/spark-3.5.10-legacy-micros.parquet")?);
/// let metadata = ArrowReaderMetadata::load(&file, Default::default())?;
/// let stored = PlainReader::try_new(file.clone(), 100)?.next().unwrap()?;
/// let rebased = rebase_batch_with_decision(stored, metadata.decision(), &[])?;
/// assert_eq!(rebased.columns(), ParquetRecordBatchReader::try_new(file, 100)?.next().unwrap()?.columns());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// For an ancient value whose calendar or zone is unknown, and for a path that is not a timestamp with a zone.
pub fn rebase_batch_with_decision(
    batch: RecordBatch,
    decision: &Decision,
    int96_columns: &[&str],
) -> Result<RecordBatch> {
    let all_leaves = leaves::of(batch.schema_ref().fields());
    let is_instant =
        |leaf: &Leaf| rule::scale_of(leaf.value_type()).is_some_and(|scale| !scale.is_date());
    for path in int96_columns {
        if !all_leaves
            .iter()
            .any(|leaf| leaf.path == *path && is_instant(leaf))
        {
            let error = Error::new(
                ErrorKind::SchemaMismatch,
                "the batch has no such timestamp that can be rebased",
            );
            return Err(error
                .with_advice("decode INT96 as microseconds in UTC")
                .in_column(path));
        }
    }
    apply_rules(batch, |leaf, scale| {
        let is_int96 = is_instant(leaf) && int96_columns.contains(&leaf.path.as_str());
        Rule::for_read(&leaf.path, scale, is_int96, decision)
    })
}

/// Applies to each date and timestamp leaf the rule that `rule_for` gives it, and drops the calendar keys.
fn apply_rules(
    batch: RecordBatch,
    rule_for: impl Fn(&Leaf, Scale) -> Option<Rule>,
) -> Result<RecordBatch> {
    let schema = without_calendar_keys(batch.schema_ref());
    let mut rules = Vec::new();
    for leaf in leaves::of(schema.fields()) {
        rules.push(rule::scale_of(leaf.value_type()).and_then(|scale| rule_for(&leaf, scale)));
    }
    BatchPlan::new(&schema, rules).apply(batch)
}
