//! Gives the values of one leaf another type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, Int32Array, StringArray};
use arrow::datatypes::{DataType, Int32Type, Int64Type, TimeUnit};

use super::{Hints, mismatch};
use crate::arrays::ticks::{from_ticks, nanos_per_tick, ticks};
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind, Result};

/// Avro's promotions, and Arrow's other forms of one type. A value that does not fit fails the cast.
pub(super) fn is_promotion(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let is_bytes = |kind: &DataType| {
        matches!(
            kind,
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_)
        )
    };
    let scale = |kind: &DataType| match kind {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(*scale)
        }
        _ => None,
    };
    let is_widening = from.primitive_width() <= to.primitive_width();
    from == to
        || (is_bytes(from) && is_bytes(to))
        || (from.is_integer()
            && (to.is_floating() || scale(to).is_some() || (to.is_integer() && is_widening)))
        || (from.is_floating() && to.is_floating() && is_widening)
        || scale(from).is_some_and(|from| Some(from) <= scale(to))
        || matches!((from, to), (Date32, Date64))
}

/// The scale of a date or timestamp that becomes a bare integer, or the reverse. To Spark, a bare `long` is millis.
pub(super) fn relabelled_scale(from: &DataType, to: &DataType) -> Option<Scale> {
    use DataType::*;
    match (from, to) {
        (Date32, Int32 | Int64) | (Int32, Date32) => Some(Scale::Days),
        (Timestamp(TimeUnit::Millisecond, _), Int64)
        | (Int64, Timestamp(TimeUnit::Millisecond, _)) => Some(Scale::Millis),
        _ => None,
    }
}

/// No calendar applies to a bare integer, so only values on which both agree may be relabelled.
pub(super) fn relabel(
    array: &ArrayRef,
    scale: Scale,
    wanted: &DataType,
    path: &str,
) -> Result<ArrayRef> {
    let numbers = arrow::compute::cast(array, &DataType::Int64)?;
    match numbers
        .as_primitive::<Int64Type>()
        .iter()
        .flatten()
        .find(|number| *number < scale.first_modern())
    {
        Some(ancient) => {
            let message = format!(
                "{} is ancient, and a bare integer has no calendar; keep the type {} in the wanted schema",
                scale.label(ancient),
                array.data_type()
            );
            Err(Error::new(ErrorKind::AncientValue, message).in_column(path))
        }
        None => Ok(arrow::compute::cast(array, wanted)?),
    }
}

pub(super) fn rescale(
    array: &ArrayRef,
    wanted: &DataType,
    allows_truncation: bool,
    path: &str,
) -> Result<ArrayRef> {
    let (DataType::Timestamp(from, _), DataType::Timestamp(to, _)) = (array.data_type(), wanted)
    else {
        return Ok(array.clone());
    };
    let (from_tick, tick) = (
        i128::from(nanos_per_tick(*from)),
        i128::from(nanos_per_tick(*to)),
    );
    let convert = |(row, value): (usize, &i64)| {
        let nanos = if array.is_valid(row) {
            i128::from(*value) * from_tick
        } else {
            0
        };
        let is_lossy = nanos % tick != 0 && !allows_truncation;
        let kind = if is_lossy {
            ErrorKind::Lossy
        } else {
            ErrorKind::Overflow
        };
        i64::try_from(nanos.div_euclid(tick)).ok().filter(|_| !is_lossy).ok_or_else(|| {
            let message = format!(
                "{} does not fit the wanted unit {to:?}; ask for the unit {from:?}, or read files of different units apart",
                crate::calendar::Label::wall_clock(nanos)
            );
            Error::new(kind, message).in_column(path)
        })
    };
    from_ticks(
        ticks(array)
            .iter()
            .enumerate()
            .map(convert)
            .collect::<Result<Vec<_>>>()?
            .into(),
        array.nulls().cloned(),
        wanted,
    )
}

/// Text as an Avro enum, whose dictionary is its list of symbols.
pub(super) fn enumerate(
    array: &ArrayRef,
    symbols: &[String],
    hints: &Hints,
    path: &str,
) -> Result<ArrayRef> {
    let position = |text: &str| {
        symbols
            .iter()
            .position(|symbol| symbol == text)
            .map(|index| index as i32)
    };
    let key = |text: &str| {
        let found = position(text).or_else(|| position(hints.default_symbol.as_ref()?));
        found.ok_or_else(|| {
            mismatch(
                format!(
                    "the wanted enum lacks the symbol {text:?}; add it, or give the enum a default"
                ),
                path,
            )
        })
    };
    let texts = arrow::compute::cast(array, &DataType::Utf8)?;
    let keys: Int32Array = texts
        .as_string::<i32>()
        .iter()
        .map(|text| text.map(key).transpose())
        .collect::<Result<_>>()?;
    Ok(Arc::new(DictionaryArray::<Int32Type>::try_new(
        keys,
        Arc::new(StringArray::from_iter_values(symbols)),
    )?))
}
