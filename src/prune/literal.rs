//! The constants in a predicate.

use std::fmt;

use crate::calendar::Label;
use crate::error::{Error, ErrorKind, Result};

/// A constant to compare a column with. Dates and timestamps are proleptic.
///
/// It converts from numbers, `bool`, text, bytes and [`Label`]. Text is read as a date or timestamp when the
/// column is one. Numbers compare exactly with integer and decimal columns, whatever their Rust type.
///
/// ```
/// use parquet_rebase::calendar::Label;
/// use parquet_rebase::Literal;
///
/// assert_eq!(Literal::from(Label::date(-719_162)).to_string(), "0001-01-01");
/// assert_eq!(Literal::number("2.50")?, Literal::from(2.5));
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Literal(pub(super) Value);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Null,
    Boolean(bool),
    /// `digits` × 10^`exponent`.
    Number {
        digits: i128,
        exponent: i32,
    },
    /// A 64-bit float that is compared as it is: NaN, an infinity, or a number beside a column that was widened.
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
    Temporal(Label),
}

impl Literal {
    /// Whether it is a number, a time or a boolean, with which a partition's text is compared by value.
    pub(super) fn is_typed(&self) -> bool {
        matches!(
            self.0,
            Value::Number { .. } | Value::Double(_) | Value::Temporal(_) | Value::Boolean(_)
        )
    }

    /// SQL's `NULL`. No comparison with it is true.
    pub const NULL: Self = Self(Value::Null);

    /// An exact decimal number, such as `-12.50` or `1e-3`.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidPredicate`] for anything else, or for more than 38 significant digits.
    pub fn number(text: &str) -> Result<Self> {
        match parse_number(text) {
            Some(number) => Ok(Self(number)),
            None => Err(Error::new(
                ErrorKind::InvalidPredicate,
                format!("{text:?} is not a number of at most 38 digits"),
            )),
        }
    }

    /// A number as its digits without the point, and how many of them stand after it.
    #[cfg(any(feature = "dataset", feature = "datafusion"))]
    pub(crate) fn as_decimal(&self) -> Option<(i128, u32)> {
        let Value::Number { digits, exponent } = self.0 else {
            return None;
        };
        if exponent < 0 {
            return Some((digits, exponent.unsigned_abs()));
        }
        Some((
            digits.checked_mul(10_i128.checked_pow(exponent.unsigned_abs())?)?,
            0,
        ))
    }
}

fn parse_number(text: &str) -> Option<Value> {
    let (mantissa, written_exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, mut fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if fraction.starts_with(['+', '-']) {
        return None;
    }
    // Zeros at the end would count against the 38 digits. Those of `.0` are its only digits.
    if whole.ends_with(|symbol: char| symbol.is_ascii_digit()) {
        fraction = fraction.trim_end_matches('0');
    }
    let digits = format!("{whole}{fraction}").parse().ok()?;
    let written_exponent: i16 = written_exponent.parse().ok()?;
    let fraction_digits = i16::try_from(fraction.len()).ok()?;
    Some(Value::Number {
        digits,
        exponent: i32::from(written_exponent) - i32::from(fraction_digits),
    })
}

macro_rules! literal_from {
    ($($source:ty),* => |$value:ident| $literal:expr) => {
        $(impl From<$source> for Literal {
            fn from($value: $source) -> Self {
                $literal
            }
        })*
    };
}

literal_from!(i8, i16, i32, i64, u8, u16, u32, u64 => |value| Self(Value::Number { digits: value.into(), exponent: 0 }));
literal_from!(f64 => |value| Self::number(&format!("{value:e}")).unwrap_or(Self(Value::Double(value))));
literal_from!(f32 => |value| Self::number(&format!("{value:e}")).unwrap_or(Self(Value::Double(value.into()))));
literal_from!(bool => |value| Self(Value::Boolean(value)));
literal_from!(String => |value| Self(Value::Text(value)));
literal_from!(&str => |value| Self(Value::Text(value.to_owned())));
literal_from!(Vec<u8> => |value| Self(Value::Bytes(value)));
literal_from!(&[u8] => |value| value.to_vec().into());
literal_from!(Label => |value| Self(Value::Temporal(value)));

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::Null => f.write_str("NULL"),
            Value::Boolean(value) => value.fmt(f),
            Value::Number {
                digits,
                exponent: 0,
            } => digits.fmt(f),
            Value::Number { digits, exponent } => write!(f, "{digits}e{exponent}"),
            Value::Double(value) => value.fmt(f),
            Value::Text(text) => write!(f, "{text:?}"),
            Value::Bytes(bytes) => write!(f, "{bytes:02x?}"),
            Value::Temporal(label) => label.fmt(f),
        }
    }
}
