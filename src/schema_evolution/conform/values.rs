//! Gives the values of one leaf another type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, Int32Array, StringArray};
use arrow::datatypes::{DataType, FieldRef, Int32Type, Int64Type, TimeUnit};

use crate::arrays::ticks::{from_ticks, nanos_per_tick, ticks};
use crate::calendar::Label;
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind, Result};

/// Avro's promotions, and Arrow's other forms of one type. A value that does not fit fails the cast.
pub(super) fn is_promotion(from: &DataType, to: &DataType) -> bool {
    if from == to {
        return true;
    }
    let is_widening = from.primitive_width() <= to.primitive_width();
    if from.is_integer() {
        return to.is_floating() || decimal_scale(to).is_some() || (to.is_integer() && is_widening);
    }
    if from.is_floating() {
        return to.is_floating() && is_widening;
    }
    if let (Some(from_scale), Some(to_scale)) = (decimal_scale(from), decimal_scale(to)) {
        return from_scale <= to_scale;
    }
    (is_text_or_bytes(from) && is_text_or_bytes(to))
        || matches!((from, to), (DataType::Date32, DataType::Date64))
}

fn is_text_or_bytes(data_type: &DataType) -> bool {
    use DataType::*;
    matches!(
        data_type,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_)
    )
}

fn decimal_scale(data_type: &DataType) -> Option<i8> {
    use DataType::*;
    match data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(*scale)
        }
        _ => None,
    }
}

/// The scale of a date or timestamp that becomes a bare integer, or the reverse.
///
/// To Spark, a bare `long` is millis.
pub(super) fn relabelled_scale(from: &DataType, to: &DataType) -> Option<Scale> {
    use DataType::*;
    match (from, to) {
        (Date32, Int32 | Int64) | (Int32, Date32) => Some(Scale::Days),
        (Timestamp(TimeUnit::Millisecond, _), Int64)
        | (Int64, Timestamp(TimeUnit::Millisecond, _)) => Some(Scale::Millis),
        _ => None,
    }
}

/// Casts between a date or timestamp and a bare integer.
///
/// A bare integer has no calendar, so only values on which both calendars agree are allowed.
pub(super) fn relabel(
    array: &ArrayRef,
    scale: Scale,
    wanted: &DataType,
    path: &str,
) -> Result<ArrayRef> {
    let numbers = arrow::compute::cast(array, &DataType::Int64)?;
    for number in numbers.as_primitive::<Int64Type>().iter().flatten() {
        if number < scale.first_modern() {
            let message = format!(
                "{} is ancient, and a bare integer has no calendar; keep the type {} in the wanted schema",
                Label::of(number, scale),
                array.data_type()
            );
            return Err(Error::new(ErrorKind::AncientValue, message).in_column(path));
        }
    }
    Ok(arrow::compute::cast(array, wanted)?)
}

/// Gives timestamps the `wanted` unit.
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
    let nanos_per_source_tick = i128::from(nanos_per_tick(*from));
    let nanos_per_wanted_tick = i128::from(nanos_per_tick(*to));
    let does_not_fit = |kind: ErrorKind, nanos: i128| {
        let message = format!(
            "{} does not fit the wanted unit {to:?}; ask for the unit {from:?}, or read files of different units apart",
            Label::wall_clock(nanos)
        );
        Error::new(kind, message).in_column(path)
    };

    let mut rescaled = Vec::with_capacity(array.len());
    for (row, value) in ticks(array).iter().enumerate() {
        // The number under a null may be anything, and must not cause an error.
        let value = if array.is_valid(row) { *value } else { 0 };
        let nanos = i128::from(value) * nanos_per_source_tick;
        if nanos % nanos_per_wanted_tick != 0 && !allows_truncation {
            return Err(does_not_fit(ErrorKind::Lossy, nanos));
        }
        let Ok(value) = i64::try_from(nanos.div_euclid(nanos_per_wanted_tick)) else {
            return Err(does_not_fit(ErrorKind::Overflow, nanos));
        };
        rescaled.push(value);
    }
    from_ticks(rescaled.into(), array.nulls().cloned(), wanted)
}

/// Text as an Avro enum, whose dictionary is its list of symbols.
pub(super) fn to_enum(
    array: &ArrayRef,
    symbols: &[String],
    default_symbol: Option<&str>,
    path: &str,
) -> Result<ArrayRef> {
    let position = |text: &str| symbols.iter().position(|symbol| symbol == text);
    let key_of = |text: &str| {
        if let Some(index) = position(text).or_else(|| position(default_symbol?)) {
            return Ok(index as i32);
        }
        let message = format!(
            "the wanted enum lacks the symbol {text:?}; add it, or give the enum a default"
        );
        Err(mismatch(message, path))
    };

    let texts = arrow::compute::cast(array, &DataType::Utf8)?;
    let keys: Int32Array = texts
        .as_string::<i32>()
        .iter()
        .map(|text| text.map(key_of).transpose())
        .collect::<Result<_>>()?;
    let dictionary = Arc::new(StringArray::from_iter_values(symbols));
    let enums = DictionaryArray::<Int32Type>::try_new(keys, dictionary)?;
    Ok(Arc::new(enums))
}

pub(super) fn mismatch(message: String, path: &str) -> Error {
    Error::new(ErrorKind::SchemaMismatch, message).in_column(path)
}

pub(super) fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::*;
    match data_type {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}
