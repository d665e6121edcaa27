//! The bounds in a log's statistics, as far as they can be trusted to rule a file out.
//!
//! One writer logs the labels that it saw, and another the stored numbers, so an ancient bound may be in either
//! calendar. It counts as unknown. Floats have NaN, and some writers round decimals, so neither has bounds here.

use arrow::datatypes::{DataType, Fields};
use serde_json::Value;

use super::DeltaFile;
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_DAY;
use crate::prune::{Condition, Literal};

/// 1901-01-01. From here on, no calendar and no zone makes a bound wrong.
const FIRST_TRUSTED_NANO: i128 = -25_202 * NANOS_PER_DAY;
/// A logged timestamp is cut to milliseconds, and its offset may have lost its seconds.
const SLACK_NANOS: i128 = 61_000_000_000;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Greatest,
}

impl DeltaFile {
    /// Whether a row may pass `condition`. The bounds of timestamps count only if those are read as they were written.
    pub(in crate::dataset) fn may_pass(
        &self,
        condition: &Condition,
        trusts_timestamps: bool,
    ) -> bool {
        let Some(Ok(statistics)) = self
            .logged
            .statistics
            .as_deref()
            .map(serde_json::from_str::<Value>)
        else {
            return true;
        };
        let columns = &self.table.columns;
        let bound = |names: &[String], end: End| {
            let section = if end == End::Least {
                "minValues"
            } else {
                "maxValues"
            };
            let (value, data_type) = find(
                &statistics[section],
                names,
                &columns.stored,
                &columns.physical,
            )?;
            let is_timestamp = matches!(data_type, DataType::Timestamp(..));
            literal_of(value, data_type, end).filter(|_| trusts_timestamps || !is_timestamp)
        };
        condition.may_hold_within(|names| (bound(names, End::Least), bound(names, End::Greatest)))
    }
}

/// The statistic and the type of the column that the table calls `names`.
fn find<'a>(
    values: &'a Value,
    names: &[String],
    logical: &'a Fields,
    physical: &Fields,
) -> Option<(&'a Value, &'a DataType)> {
    let (name, inner_names) = names.split_first()?;
    let (position, field) = logical.find(name)?;
    let value = values.get(physical[position].name())?;
    match (field.data_type(), physical[position].data_type()) {
        (DataType::Struct(logical), DataType::Struct(physical)) => {
            find(value, inner_names, logical, physical)
        }
        (data_type, _) => Some((value, data_type)),
    }
}

fn literal_of(value: &Value, data_type: &DataType, end: End) -> Option<Literal> {
    let trusted_label = || {
        let label: Label = value.as_str()?.parse().ok()?;
        (label.nanos() >= FIRST_TRUSTED_NANO).then_some(label)
    };
    match data_type {
        integer if integer.is_integer() => Some(value.as_i64()?.into()),
        DataType::Utf8 => {
            let mut bytes = value.as_str()?.as_bytes().to_vec();
            // A long text is cut, so the greatest may go on in any way.
            if end == End::Greatest {
                bytes.push(u8::MAX);
            }
            Some(bytes.into())
        }
        DataType::Date32 => Some(trusted_label().filter(|label| label.is_date())?.into()),
        DataType::Timestamp(_, zone) => {
            let label = trusted_label().filter(|label| label.is_instant() == zone.is_some())?;
            let nanos = if end == End::Least {
                label.nanos() - SLACK_NANOS
            } else {
                label.nanos() + SLACK_NANOS
            };
            Some(Label::of_timestamp(nanos, zone.is_some()).into())
        }
        _ => None,
    }
}
