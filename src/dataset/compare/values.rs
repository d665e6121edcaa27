//! Compares the values of one leaf, which the two sides may store in different types.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, Float64Type, Int64Type, TimeUnit};
use arrow::util::display::array_value_to_string;

use super::side::{Mismatch, Values};
use super::tolerance::{Meaning, NANOS_PER_DAY, Tolerance};
use crate::arrays::leaves::{is_binary, is_text};
use crate::arrays::ticks::nanos_per_tick;
use crate::calendar::{Label, int96};
use crate::error::Result;

const LONGEST_SHOWN: usize = 40;

/// Both have the same `nulls`, and at least one value.
pub(super) fn first_mismatch(
    old: &Values,
    new: &Values,
    nulls: Option<&NullBuffer>,
    tolerance: &Tolerance,
) -> Result<Option<Mismatch>> {
    if old.is_raw_int96() == new.is_raw_int96() && old.array.as_ref() == new.array.as_ref() {
        return Ok(None);
    }
    if let (Some(old_times), Some(new_times)) = (Times::of(old)?, Times::of(new)?)
        && old_times.meaning.is_comparable_to(new_times.meaning)
    {
        return mismatch_of_times(&old_times, &new_times, old, nulls, tolerance);
    }

    let Some(common) = common_type(old.array.data_type(), new.array.data_type()) else {
        return Ok(Some(mismatch_of_types(old, new, nulls)));
    };
    let strict = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    let old_values = cast_with_options(&old.array, &common, &strict)?;
    let new_values = cast_with_options(&new.array, &common, &strict)?;
    if old_values.as_ref() == new_values.as_ref() {
        return Ok(None);
    }
    // NaN has many spellings, and not every writer keeps one.
    let is_nan = |array: &ArrayRef, row| {
        array
            .as_primitive_opt::<Float64Type>()
            .is_some_and(|floats| floats.value(row).is_nan())
    };
    let differs = |row: &usize| {
        let are_nan = is_nan(&old_values, *row) && is_nan(&new_values, *row);
        !are_nan && old_values.slice(*row, 1).as_ref() != new_values.slice(*row, 1).as_ref()
    };
    match valid_rows(nulls, old.array.len()).find(differs) {
        Some(row) => Ok(Some(Mismatch::of_values(
            row,
            shown(&old_values, row)?,
            shown(&new_values, row)?,
        ))),
        None => Ok(None),
    }
}

pub(super) fn mismatch_of_types(
    old: &Values,
    new: &Values,
    nulls: Option<&NullBuffer>,
) -> Mismatch {
    let name = |values: &Values| {
        if values.is_raw_int96() {
            return "the type INT96".to_owned();
        }
        format!("the type {}", values.array.data_type())
    };
    let row = valid_rows(nulls, old.array.len()).next().unwrap_or(0);
    Mismatch::of_values(row, name(old), name(new))
}

fn valid_rows(nulls: Option<&NullBuffer>, rows: usize) -> impl Iterator<Item = usize> {
    (0..rows).filter(move |row| nulls.is_none_or(|nulls| nulls.is_valid(*row)))
}

/// A type that holds every value of both, if they are of one kind.
fn common_type(old: &DataType, new: &DataType) -> Option<DataType> {
    let are_both = |is_of_kind: &dyn Fn(&DataType) -> bool| is_of_kind(old) && is_of_kind(new);
    if are_both(&DataType::is_floating) {
        return Some(DataType::Float64);
    }
    if are_both(&|kind| {
        is_text(kind) || is_binary(kind) || matches!(kind, DataType::FixedSizeBinary(_))
    }) {
        return Some(DataType::LargeBinary);
    }
    // Parquet has no type for a duration, so it is a bare number to a writer that drops Arrow's schema.
    if are_both(&|kind| kind.is_signed_integer() || matches!(kind, DataType::Duration(_))) {
        return Some(DataType::Int64);
    }
    if let (Some(old_scale), Some(new_scale)) = (scale_of(old), scale_of(new)) {
        return Some(DataType::Decimal256(
            DECIMAL256_MAX_PRECISION,
            old_scale.max(new_scale),
        ));
    }
    if are_both(&|kind| matches!(kind, DataType::Interval(_))) {
        return Some(DataType::Interval(
            arrow::datatypes::IntervalUnit::MonthDayNano,
        ));
    }
    (old == new).then(|| old.clone())
}

/// The digits after the point, for an exact number.
pub(super) fn scale_of(data_type: &DataType) -> Option<i8> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(*scale)
        }
        _ => data_type.is_integer().then_some(0),
    }
}

pub(super) fn shown(array: &ArrayRef, row: usize) -> Result<String> {
    let Some(bytes) = array.as_binary_opt::<i64>() else {
        return Ok(array_value_to_string(array, row)?);
    };
    let text = String::from_utf8_lossy(bytes.value(row));
    let start: String = text.chars().take(LONGEST_SHOWN).collect();
    Ok(format!(
        "{start:?}{}",
        if start.len() < text.len() { "..." } else { "" }
    ))
}

/// Dates, timestamps or lengths of time, all in nanoseconds.
pub(super) struct Times {
    pub meaning: Meaning,
    pub nanos: Vec<i128>,
    /// The least step of their type.
    tick: i128,
}

impl Times {
    fn of(values: &Values) -> Result<Option<Self>> {
        Self::new(&values.array, values.is_raw_int96())
    }

    pub fn new(array: &ArrayRef, is_raw_int96: bool) -> Result<Option<Self>> {
        if is_raw_int96 {
            let (raw, _) = array.as_fixed_size_binary().value_data().as_chunks();
            let in_nanos = |bytes: &[u8; 12]| {
                let (micros, nanos) = int96::decode(*bytes);
                i128::from(micros) * 1000 + i128::from(nanos)
            };
            let nanos = raw.iter().map(in_nanos).collect();
            return Ok(Some(Self {
                meaning: Meaning::Instant,
                nanos,
                tick: 1,
            }));
        }
        let (meaning, tick) = match array.data_type() {
            DataType::Date32 => (Meaning::Date, NANOS_PER_DAY),
            DataType::Date64 => (Meaning::Date, nanos_per_tick(TimeUnit::Millisecond)),
            DataType::Timestamp(unit, Some(_)) => (Meaning::Instant, nanos_per_tick(*unit)),
            DataType::Timestamp(unit, None) => (Meaning::WallClock, nanos_per_tick(*unit)),
            DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => {
                (Meaning::Span, nanos_per_tick(*unit))
            }
            _ => return Ok(None),
        };
        let tick = i128::from(tick);
        let ticks = cast(array, &DataType::Int64)?;
        let nanos = ticks
            .as_primitive::<Int64Type>()
            .values()
            .iter()
            .map(|ticks| i128::from(*ticks) * tick)
            .collect();
        Ok(Some(Self {
            meaning,
            nanos,
            tick,
        }))
    }

    pub fn shown(&self, row: usize) -> String {
        let nanos = self.nanos[row];
        match self.meaning {
            Meaning::Date => Label::date(nanos.div_euclid(NANOS_PER_DAY.into()) as i64).to_string(),
            Meaning::Instant => Label::instant(nanos).to_string(),
            Meaning::WallClock => Label::wall_clock(nanos).to_string(),
            Meaning::Span => format!("{nanos} ns"),
        }
    }
}

fn mismatch_of_times(
    old: &Times,
    new: &Times,
    source: &Values,
    nulls: Option<&NullBuffer>,
    tolerance: &Tolerance,
) -> Result<Option<Mismatch>> {
    let changes_clock = tolerance.changes_clock(old.meaning, new.meaning);
    for row in valid_rows(nulls, source.array.len()) {
        let (before, after) = (old.nanos[row], new.nanos[row]);
        if before == after && !changes_clock {
            continue;
        }
        let mut expected = [Some(before), None];
        if changes_clock {
            expected = tolerance.on_the_other_clock(before, old.meaning, &source.side.clock)?;
        }
        if !expected
            .into_iter()
            .flatten()
            .any(|expected| tolerance.allows(expected, after, new.meaning, new.tick))
        {
            return Ok(Some(Mismatch::of_values(
                row,
                old.shown(row),
                new.shown(row),
            )));
        }
    }
    Ok(None)
}
