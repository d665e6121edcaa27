//! Values of every comparable type as integers or bytes, in SQL's order.

use arrow::datatypes::DataType;

use super::literal::{Literal, Value};
use crate::arrays::leaves::value_type;
use crate::arrays::ticks::nanos_per_tick;
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_DAY;
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};

/// Beyond every value of every column, with room to add one.
const FAR: i128 = i128::MAX - 1;

/// How a column's values become keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Domain {
    Boolean,
    /// Integers and decimals: the unscaled value.
    Exact {
        scale: i8,
        is_unsigned: bool,
    },
    Float {
        is_single: bool,
    },
    Date {
        nanos_per_tick: i128,
    },
    Timestamp {
        nanos_per_tick: i128,
        is_instant: bool,
    },
    Bytes,
}

/// Where a literal falls among integer keys.
pub(super) struct Position {
    pub floor: i128,
    pub is_exact: bool,
}

/// Orders floats as SQL does: both zeros are equal, and every NaN is one value above infinity.
///
/// The bits of a positive float grow with its value, and those of NaN are the greatest.
pub(super) fn float_key(value: f64) -> i128 {
    let magnitude = if value.is_nan() {
        f64::NAN.abs()
    } else {
        value.abs()
    };
    let key = i128::from(magnitude.to_bits());
    if value < 0.0 { -key } else { key }
}

impl Domain {
    pub fn of(data_type: &DataType) -> Result<Self> {
        use DataType::*;
        Ok(match value_type(data_type) {
            Boolean => Self::Boolean,
            integer if integer.is_integer() => Self::Exact {
                scale: 0,
                is_unsigned: integer.is_unsigned_integer(),
            },
            Decimal32(_, scale)
            | Decimal64(_, scale)
            | Decimal128(_, scale)
            | Decimal256(..=38, scale) => Self::Exact {
                scale: *scale,
                is_unsigned: false,
            },
            Float16 | Float32 => Self::Float { is_single: true },
            Float64 => Self::Float { is_single: false },
            Date32 => Self::Date {
                nanos_per_tick: NANOS_PER_DAY,
            },
            Date64 => Self::Date {
                nanos_per_tick: 1_000_000,
            },
            Timestamp(unit, zone) => Self::Timestamp {
                nanos_per_tick: nanos_per_tick(*unit).into(),
                is_instant: zone.is_some(),
            },
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView
            | FixedSizeBinary(_) => Self::Bytes,
            other => {
                return Err(invalid(format!(
                    "a column of type {other} can only be tested with IS NULL"
                )));
            }
        })
    }

    /// `zone` is that of literals without an offset, if the column holds instants.
    pub fn position(self, literal: &Literal, zone: Option<&TimeZone>) -> Result<Position> {
        let position = match (self, &literal.0) {
            (Self::Boolean, Value::Boolean(value)) => Some(Position::exact((*value).into())),
            (Self::Exact { scale, .. }, value) => exact_position(value, scale),
            (Self::Float { is_single }, value) => {
                float_of(value, is_single).map(|float| Position::exact(float_key(float)))
            }
            (Self::Date { .. } | Self::Timestamp { .. }, Value::Text(text)) => {
                return self.position(&text.parse::<Label>()?.into(), zone);
            }
            (
                Self::Timestamp {
                    nanos_per_tick,
                    is_instant: true,
                },
                Value::Temporal(label),
            ) => Some(divided(instant_of(*label, zone)?.nanos(), nanos_per_tick)),
            (
                Self::Date { nanos_per_tick } | Self::Timestamp { nanos_per_tick, .. },
                Value::Temporal(label),
            ) if !label.is_instant() => Some(divided(label.nanos(), nanos_per_tick)),
            _ => None,
        };
        position.ok_or_else(|| self.mismatch(literal))
    }

    pub fn bytes(self, literal: &Literal) -> Result<Vec<u8>> {
        match &literal.0 {
            Value::Text(text) => Ok(text.as_bytes().to_vec()),
            Value::Bytes(bytes) => Ok(bytes.clone()),
            _ => Err(self.mismatch(literal)),
        }
    }

    fn mismatch(self, literal: &Literal) -> Error {
        let wanted = match self {
            Self::Boolean => "true or false",
            Self::Exact { .. } | Self::Float { .. } => "a number",
            Self::Date { .. } => "a date such as '1000-03-01'",
            Self::Timestamp {
                is_instant: true, ..
            } => "a timestamp such as '1000-03-01T12:00:00Z'",
            Self::Timestamp { .. } => "a timestamp without an offset",
            Self::Bytes => "text",
        };
        invalid(format!("cannot be compared with {literal}; use {wanted}"))
    }
}

impl Position {
    fn exact(key: i128) -> Self {
        Self {
            floor: key,
            is_exact: true,
        }
    }
}

/// Where a number falls among the unscaled values of an integer or decimal column.
fn exact_position(value: &Value, scale: i8) -> Option<Position> {
    match value {
        Value::Number { digits, exponent } => Some(scaled(*digits, exponent + i32::from(scale))),
        // An infinity or NaN.
        Value::Double(value) => Some(Position {
            floor: if *value < 0.0 { -FAR } else { FAR },
            is_exact: false,
        }),
        Value::Text(text) => exact_position(&Literal::number(text.trim()).ok()?.0, scale),
        _ => None,
    }
}

/// A number, rounded as the column's own values were, so that 0.1 finds a single-precision 0.1.
fn float_of(value: &Value, is_single: bool) -> Option<f64> {
    match value {
        Value::Double(value) => Some(*value),
        Value::Number { digits, exponent } => {
            let text = format!("{digits}e{exponent}");
            match text.parse::<f32>() {
                Ok(single) if is_single && single.is_finite() => Some(single.into()),
                _ => text.parse().ok(),
            }
        }
        Value::Text(text) => match Literal::number(text.trim()) {
            Ok(number) => float_of(&number.0, is_single),
            // `NaN` and `inf` have no other spelling.
            Err(_) => text.parse().ok().filter(|float: &f64| !float.is_finite()),
        },
        _ => None,
    }
}

pub(super) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidPredicate, message)
}

fn instant_of(label: Label, zone: Option<&TimeZone>) -> Result<Label> {
    match zone {
        Some(zone) => label.to_instant(zone),
        None if label.is_instant() => Ok(label),
        None => {
            let advice = "give the filter a `time_zone`, or add Z if the time is in UTC";
            Err(invalid(format!("{label} has no UTC offset")).with_advice(advice))
        }
    }
}

fn divided(value: i128, divisor: i128) -> Position {
    Position {
        floor: value.div_euclid(divisor).clamp(-FAR, FAR),
        is_exact: value % divisor == 0,
    }
}

fn scaled(digits: i128, exponent: i32) -> Position {
    let power = 10_i128
        .checked_pow(exponent.unsigned_abs())
        .unwrap_or(i128::MAX);
    if exponent < 0 {
        divided(digits, power)
    } else {
        divided(digits.saturating_mul(power), 1)
    }
}
