//! Finds an ancient value in an array of any date or timestamp type, also one that is never rebased.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Date32Type};

use super::ticks::{nanos_per_tick, ticks};
use super::walk::Visibility;
use crate::calendar::Label;
use crate::calendar::kernel::{self, Lane};
use crate::calendar::shift::Scale;
use crate::error::{Error, Result};

/// Fails with what `refusal` makes of the first ancient value that the rows show.
pub(crate) fn refuse_ancient(
    array: &dyn Array,
    visibility: &Visibility,
    refusal: impl FnOnce(Label) -> Error,
) -> Result<()> {
    let found = match array.data_type() {
        DataType::Date32 => {
            let days = array.as_primitive::<Date32Type>().values();
            first_below(days, Scale::Days.first_modern(), array, visibility)
                .map(|(index, day)| (index, day, Label::of(day, Scale::Days)))
        }
        DataType::Date64 => first_below(
            &ticks(array),
            Scale::DayMillis.first_modern(),
            array,
            visibility,
        )
        .map(|(index, millis)| (index, millis, Label::of(millis, Scale::DayMillis))),
        DataType::Timestamp(unit, zone) => {
            let tick = nanos_per_tick(*unit);
            let first_modern = Scale::Micros.first_modern() * 1000 / tick;
            let label = if zone.is_some() {
                Label::instant
            } else {
                Label::wall_clock
            };
            first_below(&ticks(array), first_modern, array, visibility)
                .map(|(index, value)| (index, value, label(i128::from(value) * i128::from(tick))))
        }
        _ => None,
    };
    match found {
        Some((index, value, label)) => Err(refusal(label).at_value(value, Some(index))),
        None => Ok(()),
    }
}

/// The position and the value.
pub(crate) fn first_below<T: Lane>(
    values: &[T],
    limit: i64,
    array: &dyn Array,
    visibility: &Visibility,
) -> Option<(usize, i64)> {
    if !kernel::any_below(values, limit) {
        return None;
    }
    let mut values = values.iter().map(|value| (*value).into()).enumerate();
    values.find(|(index, value)| *value < limit && visibility.of_value(array, *index) > 0)
}
