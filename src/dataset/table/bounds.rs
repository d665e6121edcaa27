//! The bounds in a log's statistics, as far as they can be trusted to rule a file out.
//!
//! One writer logs the labels that it saw, and another the stored numbers, so an ancient bound may be in either
//! calendar. It counts as unknown. Floats have NaN, and some writers round decimals, so neither has bounds here.

use arrow::datatypes::{DataType, Fields};
use serde_json::Value;

use super::columns::Columns;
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

/// Whether a row of a file with these `statistics` may pass `condition`.
pub(super) fn may_pass(
    statistics: &str,
    columns: &Columns,
    condition: &Condition,
    trusts_timestamps: bool,
) -> bool {
    let Ok(statistics) = serde_json::from_str::<Value>(statistics) else {
        return true;
    };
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

/// A long text is cut, so the greatest may go on in any way.
///
/// Writers put a high character behind the cut, which need not be high enough, and may cut a character in half.
fn above_all_that_start_with(logged: &str) -> Vec<u8> {
    let mut start = logged
        .trim_end_matches(['\u{7f}', '\u{fffd}', char::MAX])
        .to_owned();
    if start.len() < logged.len() {
        start.pop();
    }
    let mut bytes = start.into_bytes();
    bytes.push(u8::MAX);
    bytes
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
        DataType::Utf8 if end == End::Greatest => {
            Some(above_all_that_start_with(value.as_str()?).into())
        }
        DataType::Utf8 => Some(value.as_str()?.as_bytes().to_vec().into()),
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
