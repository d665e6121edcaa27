//! Which Parquet leaves hold dates and timestamps that a calendar applies to.

use parquet::basic::{self, ConvertedType, LogicalType, Type as Physical};
use parquet::data_type::Int96;
use parquet::schema::types::ColumnDescriptor;

use crate::arrays::rule::Rule;
use crate::calendar::shift::Scale;
use crate::policy::sentinels::ColumnKind;
use crate::policy::{Decision, Reason};

/// A kind of Parquet leaf that can hold hybrid values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stored {
    Date,
    Millis,
    Micros,
    Int96,
}

impl Stored {
    pub fn of(column: &ColumnDescriptor) -> Option<Self> {
        match (
            column.physical_type(),
            column.logical_type_ref(),
            column.converted_type(),
        ) {
            (_, Some(LogicalType::Unknown), _) => None,
            (Physical::INT96, ..) => Some(Self::Int96),
            (Physical::INT32, Some(LogicalType::Date), _)
            | (Physical::INT32, None, ConvertedType::DATE) => Some(Self::Date),
            (Physical::INT64, Some(LogicalType::Timestamp(kind)), _)
                if kind.is_adjusted_to_u_t_c =>
            {
                match kind.unit {
                    basic::TimeUnit::MILLIS => Some(Self::Millis),
                    basic::TimeUnit::MICROS => Some(Self::Micros),
                    basic::TimeUnit::NANOS => None,
                }
            }
            (Physical::INT64, None, ConvertedType::TIMESTAMP_MILLIS) => Some(Self::Millis),
            (Physical::INT64, None, ConvertedType::TIMESTAMP_MICROS) => Some(Self::Micros),
            _ => None,
        }
    }

    /// The rule for a leaf's stored numbers, as statistics and bloom filters hold them.
    pub fn rule(self, column: &ColumnDescriptor, decision: &Decision) -> Option<Rule> {
        Rule::for_read(column.name(), self.scale(), self == Self::Int96, decision)
    }

    /// The scale of the stored numbers, with INT96 taken as microseconds.
    pub fn scale(self) -> Scale {
        match self {
            Self::Date => Scale::Days,
            Self::Millis => Scale::Millis,
            Self::Micros | Self::Int96 => Scale::Micros,
        }
    }
}

/// The twelve stored bytes as `parquet`'s own type.
#[inline]
pub(crate) fn int96_value(bytes: [u8; 12]) -> Int96 {
    let word = |start: usize| {
        u32::from_le_bytes([
            bytes[start],
            bytes[start + 1],
            bytes[start + 2],
            bytes[start + 3],
        ])
    };
    let mut value = Int96::new();
    value.set_data(word(0), word(4), word(8));
    value
}

/// Whether an option changes the values of `column` in a way that bounds and bloom filters cannot follow.
pub(crate) fn is_altered_by_options(column: &ColumnDescriptor, decision: &Decision) -> bool {
    match column.physical_type() {
        Physical::INT96 => decision.int96_wall_clocks.is_some(),
        Physical::BYTE_ARRAY => decision.replaces_invalid_utf8,
        // No rule covers these, but their ancient values are errors, which no bound may hide.
        _ => {
            is_copied_as_nanos(column, decision)
                || (decision.datetime_reason() == Reason::HybridSentinel
                    && zoneless_unit(column).is_some())
        }
    }
}

pub(crate) fn is_copied_as_nanos(column: &ColumnDescriptor, decision: &Decision) -> bool {
    decision.datetime_reason() == Reason::CopiedFromLegacy
        && matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(kind)) if kind.unit == basic::TimeUnit::NANOS)
}

/// `None` for a column that cannot hold a sentinel. Nanoseconds do not reach back to the year 1.
pub(crate) fn kind_of(column: &ColumnDescriptor) -> Option<(ColumnKind, Scale)> {
    match (Stored::of(column), zoneless_unit(column)) {
        (Some(Stored::Date), _) => Some((ColumnKind::Date, Scale::Days)),
        (Some(Stored::Int96), _) => Some((ColumnKind::Int96, Scale::Micros)),
        (Some(stored), _) => Some((ColumnKind::Instant, stored.scale())),
        (None, Some(parquet::basic::TimeUnit::MILLIS)) => {
            Some((ColumnKind::Zoneless, Scale::Millis))
        }
        (None, Some(parquet::basic::TimeUnit::MICROS)) => {
            Some((ColumnKind::Zoneless, Scale::Micros))
        }
        (None, _) => None,
    }
}

/// The unit of a timestamp without a zone.
pub(crate) fn zoneless_unit(column: &ColumnDescriptor) -> Option<parquet::basic::TimeUnit> {
    match column.logical_type_ref()? {
        LogicalType::Timestamp(kind) if !kind.is_adjusted_to_u_t_c => Some(kind.unit),
        _ => None,
    }
}
