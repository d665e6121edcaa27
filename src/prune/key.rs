//! Values of every comparable type as integers or bytes, in SQL's order, and sets of them.

use std::borrow::Borrow;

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

pub(super) fn float_key(value: f64) -> i128 {
    let magnitude = i128::from(
        if value.is_nan() { f64::NAN } else { value }
            .abs()
            .to_bits(),
    );
    if value < 0.0 { -magnitude } else { magnitude }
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

    pub fn position(self, literal: &Literal, zone: Option<&TimeZone>) -> Result<Position> {
        let exact = |floor| {
            Ok(Position {
                floor,
                is_exact: true,
            })
        };
        match (self, &literal.0) {
            (Self::Boolean, Value::Boolean(value)) => exact((*value).into()),
            (Self::Exact { scale, .. }, Value::Number { digits, exponent }) => {
                Ok(scaled(*digits, exponent + i32::from(scale)))
            }
            (Self::Exact { .. }, Value::Double(value)) => Ok(Position {
                floor: if *value < 0.0 { -FAR } else { FAR },
                is_exact: false,
            }),
            (Self::Float { .. }, Value::Double(value)) => exact(float_key(*value)),
            (Self::Float { is_single }, Value::Number { digits, exponent }) => {
                // Rounded as the column's own values were, so that 0.1 finds a single-precision 0.1.
                let text = format!("{digits}e{exponent}");
                let single = text
                    .parse::<f32>()
                    .ok()
                    .filter(|value| is_single && value.is_finite())
                    .map(f64::from);
                exact(float_key(
                    single
                        .or_else(|| text.parse().ok())
                        .ok_or_else(|| self.mismatch(literal))?,
                ))
            }
            (Self::Exact { .. } | Self::Float { .. }, Value::Text(text))
                if let Ok(number) = Literal::number(text.trim()) =>
            {
                self.position(&number, zone)
            }
            (Self::Float { .. }, Value::Text(text)) => exact(float_key(
                text.parse()
                    .ok()
                    .filter(|value: &f64| !value.is_finite())
                    .ok_or_else(|| self.mismatch(literal))?,
            )),
            (Self::Date { .. } | Self::Timestamp { .. }, Value::Text(text)) => {
                self.position(&text.parse::<Label>()?.into(), zone)
            }
            (Self::Date { nanos_per_tick }, Value::Temporal(label)) if !label.is_instant() => {
                Ok(divided(label.nanos(), nanos_per_tick))
            }
            (
                Self::Timestamp {
                    nanos_per_tick,
                    is_instant,
                },
                Value::Temporal(label),
            ) if is_instant || !label.is_instant() => {
                let label = if is_instant {
                    instant_of(*label, zone)?
                } else {
                    *label
                };
                Ok(divided(label.nanos(), nanos_per_tick))
            }
            _ => Err(self.mismatch(literal)),
        }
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

pub(super) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidPredicate, message)
}

fn instant_of(label: Label, zone: Option<&TimeZone>) -> Result<Label> {
    match zone {
        Some(zone) => label.to_instant(zone),
        None if label.is_instant() => Ok(label),
        None => Err(invalid(format!(
            "{label} has no UTC offset; add Z or an offset, or give the predicate a zone"
        ))),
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

/// A set of keys, as the sorted edges at which membership flips.
#[derive(Clone, Debug)]
pub(super) struct KeySet<K> {
    starts_inside: bool,
    edges: Vec<K>,
    is_list: bool,
}

impl<K: Ord> KeySet<K> {
    pub fn below(limit: K) -> Self {
        Self {
            starts_inside: true,
            edges: vec![limit],
            is_list: false,
        }
    }

    /// `next` gives the least key above another.
    pub fn list(mut members: Vec<K>, next: impl Fn(&K) -> K) -> Self {
        members.sort_unstable();
        members.dedup();
        let edges = members
            .into_iter()
            .flat_map(|member| [next(&member), member].into_iter().rev());
        Self {
            starts_inside: false,
            edges: edges.collect(),
            is_list: true,
        }
    }

    pub fn complement_if(self, is_negated: bool) -> Self {
        Self {
            starts_inside: self.starts_inside != is_negated,
            is_list: self.is_list && !is_negated,
            ..self
        }
    }

    #[inline]
    fn edges_up_to<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.edges.partition_point(|edge| edge.borrow() <= key)
    }

    #[inline]
    pub fn contains<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        (self.edges_up_to(key) % 2 == 1) != self.starts_inside
    }

    /// Whether a key from `low` to `high` may be in the set. Two searches, however long the list.
    pub fn overlaps(&self, low: &K, high: &K) -> bool {
        self.contains(low) || !self.edges_within(low, high).is_empty()
    }

    /// The edges above `low`, up to `high`.
    pub fn edges_within(&self, low: &K, high: &K) -> &[K] {
        &self.edges[self.edges_up_to(low)..self.edges_up_to(high)]
    }

    /// The members within `bounds`, if the set is a list.
    pub fn members(&self, bounds: Option<&(K, K)>) -> Option<impl Iterator<Item = &K>> {
        let (start, end) = bounds.map_or((0, self.edges.len()), |(low, high)| {
            (self.edges_up_to(low) & !1, self.edges_up_to(high))
        });
        self.is_list
            .then(|| self.edges[start..end].iter().step_by(2))
    }
}
