//! The types and the values that the text of partition directories stands for.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Float64Array, Int32Array, Int64Array, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};

use crate::arrays::ticks::{from_ticks, nanos_per_tick, utc};
use crate::calendar::Label;
use crate::calendar::zone::TimeZone;
use crate::prune::Literal;

/// Each value as `convert` gives it, or `None` if that fails for any.
fn convert_all<T>(
    values: &[Option<String>],
    convert: impl Fn(&str) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    let mut converted = Vec::with_capacity(values.len());
    for value in values {
        converted.push(match value {
            Some(text) => Some(convert(text)?),
            None => None,
        });
    }
    Some(converted)
}

/// `None` unless the value prints again as it was spelled.
fn in_usual_spelling<T: std::str::FromStr + ToString>(text: &str) -> Option<T> {
    text.parse()
        .ok()
        .filter(|value: &T| value.to_string() == text)
}

fn day_of(label: Label) -> Option<i32> {
    if !label.is_date() {
        return None;
    }
    i32::try_from(label.days()).ok()
}

pub(super) fn in_inferred_type(values: &[Option<String>]) -> ArrayRef {
    if values.iter().any(Option::is_some) {
        if let Some(integers) = convert_all(values, in_usual_spelling::<i32>) {
            return Arc::new(Int32Array::from(integers));
        }
        if let Some(integers) = convert_all(values, in_usual_spelling::<i64>) {
            return Arc::new(Int64Array::from(integers));
        }
        if let Some(days) = convert_all(values, |text| day_of(in_usual_spelling(text)?)) {
            return Arc::new(Date32Array::from(days));
        }
    }
    Arc::new(StringArray::from_iter(values))
}

/// `None` if a value is not of the type, or would have to be rounded.
///
/// An instant without an offset is a wall clock in `writers_zone`, or else in the zone of its type.
pub(super) fn parse_exactly(
    values: &[Option<String>],
    data_type: &DataType,
    writers_zone: Option<&TimeZone>,
) -> Option<ArrayRef> {
    match data_type {
        DataType::Date32 => Some(Arc::new(Date32Array::from(convert_all(values, |text| {
            day_of(text.parse().ok()?)
        })?))),
        DataType::Timestamp(unit, zone) => {
            let tick = i128::from(nanos_per_tick(*unit));
            let ticks = convert_all(values, |text| {
                let mut label: Label = text.parse().ok()?;
                if let Some(zone) = zone {
                    let zone = writers_zone.cloned().or_else(|| zone.parse().ok())?;
                    label = label.to_instant(&zone).ok()?;
                }
                let fits = label.is_instant() == zone.is_some() && label.nanos() % tick == 0;
                i64::try_from(label.nanos() / tick).ok().filter(|_| fits)
            })?;
            let (_, ticks, nulls) = Int64Array::from(ticks).into_parts();
            from_ticks(ticks, nulls, data_type).ok()
        }
        DataType::Float64 if let Some(doubles) = convert_all(values, java_double) => {
            Some(Arc::new(Float64Array::from(doubles)))
        }
        _ => {
            if let DataType::Decimal32(_, scale)
            | DataType::Decimal64(_, scale)
            | DataType::Decimal128(_, scale)
            | DataType::Decimal256(_, scale) = data_type
            {
                let has_few_places = |text: &str| {
                    Some(
                        i64::from(Literal::number(text).ok()?.as_decimal()?.1) <= i64::from(*scale),
                    )
                };
                convert_all(values, |text| has_few_places(text).filter(|fits| *fits))?;
            }
            let strict = CastOptions {
                safe: false,
                ..CastOptions::default()
            };
            cast_with_options(&StringArray::from_iter(values), data_type, &strict).ok()
        }
    }
}

/// Java knows one spelling each for NaN and infinity.
fn java_double(text: &str) -> Option<f64> {
    let text = text.trim();
    if matches!(
        text.strip_prefix(['+', '-']).unwrap_or(text),
        "NaN" | "Infinity"
    ) {
        return text.parse().ok();
    }
    let is_digits = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    text.parse().ok().filter(|_| is_digits)
}

/// The type that Spark 3 and later infer for a partition column. One of only nulls is text.
pub(super) fn type_by_spark(values: &[Option<String>]) -> DataType {
    let types = values.iter().flatten().map(|text| type_of_one_value(text));
    types.reduce(wider_type).unwrap_or(DataType::Utf8)
}

fn type_of_one_value(text: &str) -> DataType {
    if text.parse::<i32>().is_ok() {
        return DataType::Int32;
    }
    if text.parse::<i64>().is_ok() {
        return DataType::Int64;
    }
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if let Ok(integer) = digits.parse::<u128>()
        && let Ok(precision @ ..=DECIMAL128_MAX_PRECISION) = u8::try_from(integer.to_string().len())
    {
        return DataType::Decimal128(precision, 0);
    }
    if java_double(text).is_some() {
        return DataType::Float64;
    }
    let pattern = text.replace(|symbol: char| symbol.is_ascii_digit(), "0");
    match (pattern.as_str(), text.parse::<Label>()) {
        ("0000-00-00", Ok(_)) => DataType::Date32,
        ("0000-00-00 00:00:00" | "0000-00-00 00:00:00.0", Ok(_)) => utc(TimeUnit::Microsecond),
        _ => DataType::Utf8,
    }
}

/// Spark falls back to text wherever a common type could lose digits.
fn wider_type(left: DataType, right: DataType) -> DataType {
    use DataType::{Date32, Decimal128, Float64, Int32, Int64, Timestamp, Utf8};
    /// What Spark allows for when it widens a `bigint` to a decimal.
    const DIGITS_OF_INT64: u8 = 20;

    match (left, right) {
        (left, right) if left == right => left,
        (Int32, wider @ (Int64 | Float64 | Decimal128(..)))
        | (wider @ (Int64 | Float64 | Decimal128(..)), Int32) => wider,
        (Int64, Decimal128(digits, _)) | (Decimal128(digits, _), Int64) => {
            Decimal128(digits.max(DIGITS_OF_INT64), 0)
        }
        (Decimal128(left, _), Decimal128(right, _)) => Decimal128(left.max(right), 0),
        (Date32, wider @ Timestamp(..)) | (wider @ Timestamp(..), Date32) => wider,
        _ => Utf8,
    }
}
