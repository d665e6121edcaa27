//! Which statistics can be trusted. Pruning, conversion and DataFusion all ask here.
//!
//! Early writers compared every type as signed numbers or signed bytes, and let NaN into their bounds. A footer shows
//! that its writer knew better by declaring a *column order*, and by keeping its bounds in the newer pair of fields.

use parquet::basic::{ColumnOrder, ConvertedType, LogicalType, SortOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::stored::kind_of;
use crate::policy::CreatedBy;

/// Judges the statistics of one leaf of a file.
#[derive(Clone, Copy)]
pub(crate) struct Trust<'a> {
    column: &'a ColumnDescriptor,
    order: ColumnOrder,
    writer: CreatedBy<'a>,
}

impl<'a> Trust<'a> {
    pub fn new(file: &'a FileMetaData, leaf: usize) -> Self {
        let order = file.column_orders().and_then(|orders| orders.get(leaf));
        Self {
            column: &file.schema_descr().columns()[leaf],
            order: order.copied().unwrap_or(ColumnOrder::UNDEFINED),
            writer: CreatedBy::new(file.created_by()),
        }
    }

    /// Whether every value of a chunk, NaN aside, lies between the bounds of its `statistics`.
    pub fn chunk_bounds(&self, statistics: &Statistics) -> bool {
        let is_in_our_order = if statistics.is_min_max_deprecated() {
            self.is_ordered_alike_by_all() && self.order != ColumnOrder::UNKNOWN
        } else {
            self.page_bounds()
        };
        is_in_our_order && self.is_well_formed(statistics)
    }

    /// Whether the bounds in the column index were found by comparing values as we do.
    pub fn page_bounds(&self) -> bool {
        if self.order == ColumnOrder::UNKNOWN {
            return false;
        }
        if self.is_ordered_alike_by_all() {
            return true;
        }
        match self.column.physical_type() {
            // Most writers order INT96 by its bytes, which says nothing about time.
            Physical::INT96 => self.order == ColumnOrder::INT96_TIMESTAMP_ORDER,
            // A decimal of varying length may have been cut short like a string.
            Physical::BYTE_ARRAY if self.is_decimal() => false,
            Physical::FIXED_LEN_BYTE_ARRAY
                if self.is_decimal() && self.writer.misorders_decimals() =>
            {
                false
            }
            _ => {
                self.order != ColumnOrder::UNDEFINED
                    && self.column.sort_order() != SortOrder::UNDEFINED
            }
        }
    }

    /// Whether trusted bounds are values that the chunk really holds, as far as their own flags say so.
    ///
    /// Early writers merged in a bound of zero for a page that held only nulls.
    pub fn exactness(&self) -> bool {
        self.order != ColumnOrder::UNDEFINED
    }

    /// Whether the chunk may hold NaN, which its bounds leave out though SQL puts it above every number.
    pub fn may_hide_nan(&self, statistics: Option<&Statistics>) -> bool {
        is_float(self.column) && statistics.and_then(Statistics::nan_count_opt) != Some(0)
    }

    /// The number of nulls in a chunk.
    pub fn null_count(&self, statistics: &Statistics) -> Option<u64> {
        // Some writers put zero where they did not count. That shows when they give no bounds either.
        let has_counted = statistics.min_bytes_opt().is_some()
            || self.column.max_def_level() == 0
            || self.column.physical_type() == Physical::INT96;
        statistics
            .null_count_opt()
            .filter(|nulls| *nulls > 0 || has_counted)
    }

    /// The least and the greatest stored number of a chunk, with INT96 in microseconds.
    pub fn integer_bounds(&self, statistics: &Statistics) -> Option<(i64, i64)> {
        if !self.chunk_bounds(statistics) {
            return None;
        }
        match statistics {
            Statistics::Int32(values) => {
                Some(((*values.min_opt()?).into(), (*values.max_opt()?).into()))
            }
            Statistics::Int64(values) => Some((*values.min_opt()?, *values.max_opt()?)),
            Statistics::Int96(values) => {
                Some((values.min_opt()?.to_micros(), values.max_opt()?.to_micros()))
            }
            _ => None,
        }
    }

    /// Whether statistics prove that a date or timestamp chunk holds no ancient value.
    pub fn proves_modern(&self, chunk: &ColumnChunkMetaData) -> bool {
        let (Some((_, scale)), Some(statistics)) = (kind_of(self.column), chunk.statistics())
        else {
            return chunk.num_values() == 0;
        };
        if self.null_count(statistics) == Some(chunk.num_values().unsigned_abs()) {
            return true;
        }
        self.integer_bounds(statistics)
            .is_some_and(|(least, _)| least >= scale.first_modern())
    }

    /// Whether trusted bounds stay true under a footer of ours, which declares `parquet`'s own column order, or for
    /// floats perhaps TYPE_ORDER.
    #[cfg(feature = "dataset")]
    pub fn survives_a_new_footer(&self, floats_have_type_order: bool) -> bool {
        let column = self.column;
        if floats_have_type_order && is_float(column) {
            return matches!(self.order, ColumnOrder::TYPE_DEFINED_ORDER(_));
        }
        let ours = ColumnOrder::column_order_for_type(
            column.logical_type_ref(),
            column.converted_type(),
            column.physical_type(),
        );
        self.page_bounds() && (self.is_ordered_alike_by_all() || self.order == ours)
    }

    /// Booleans and signed integers, which no writer ever compared wrongly.
    pub fn is_ordered_alike_by_all(&self) -> bool {
        match self.column.physical_type() {
            Physical::BOOLEAN => true,
            Physical::INT32 | Physical::INT64 => self.column.sort_order() == SortOrder::SIGNED,
            _ => false,
        }
    }

    fn is_decimal(&self) -> bool {
        self.column.converted_type() == ConvertedType::DECIMAL
    }

    /// Whether the bounds could be those of any values at all.
    fn is_well_formed(&self, statistics: &Statistics) -> bool {
        match statistics {
            // Under this order, a chunk of nothing but NaN has NaN for its bounds.
            _ if self.order == ColumnOrder::IEEE_754_TOTAL_ORDER => true,
            Statistics::Int32(values) if self.is_ordered_alike_by_all() => ascends(values),
            Statistics::Int64(values) if self.is_ordered_alike_by_all() => ascends(values),
            Statistics::Int96(values) => ascends(values),
            Statistics::Float(values) => ascends(values),
            Statistics::Double(values) => ascends(values),
            Statistics::FixedLenByteArray(_) if self.is_decimal() => {
                let width = usize::try_from(self.column.type_length()).ok();
                let mut bounds = statistics
                    .min_bytes_opt()
                    .into_iter()
                    .chain(statistics.max_bytes_opt());
                bounds.all(|bound| Some(bound.len()) == width)
            }
            _ => true,
        }
    }
}

pub(crate) fn is_float(column: &ColumnDescriptor) -> bool {
    matches!(column.physical_type(), Physical::FLOAT | Physical::DOUBLE)
        || column.logical_type_ref() == Some(&LogicalType::Float16)
}

/// False if the least bound lies above the greatest, or if either is NaN.
fn ascends<T: PartialOrd>(values: &ValueStatistics<T>) -> bool {
    match (values.min_opt(), values.max_opt()) {
        (Some(least), Some(greatest)) => least <= greatest,
        _ => true,
    }
}

/// The parts of a chunk's statistics that are passed on.
#[derive(Clone, Copy)]
pub(crate) struct Kept {
    pub min: bool,
    pub max: bool,
    pub exactness: bool,
    pub null_count: Option<u64>,
}

impl Kept {
    /// No bounds, and this number of nulls.
    pub fn only_null_count(null_count: Option<u64>) -> Self {
        Self {
            min: false,
            max: false,
            exactness: false,
            null_count,
        }
    }

    /// `statistics` without the other parts.
    pub fn of(self, statistics: &Statistics) -> Statistics {
        match statistics {
            Statistics::Boolean(values) => self.of_values(values, statistics).into(),
            Statistics::Int32(values) => self.of_values(values, statistics).into(),
            Statistics::Int64(values) => self.of_values(values, statistics).into(),
            Statistics::Int96(values) => self.of_values(values, statistics).into(),
            Statistics::Float(values) => self.of_values(values, statistics).into(),
            Statistics::Double(values) => self.of_values(values, statistics).into(),
            Statistics::ByteArray(values) => self.of_values(values, statistics).into(),
            Statistics::FixedLenByteArray(values) => self.of_values(values, statistics).into(),
        }
    }

    fn of_values<T: Clone>(
        self,
        values: &ValueStatistics<T>,
        all: &Statistics,
    ) -> ValueStatistics<T> {
        let min = values.min_opt().filter(|_| self.min).cloned();
        let max = values.max_opt().filter(|_| self.max).cloned();
        ValueStatistics::new(
            min,
            max,
            values.distinct_count(),
            self.null_count,
            all.is_min_max_deprecated(),
        )
        .with_nan_count(values.nan_count_opt())
        .with_min_is_exact(self.min && self.exactness && values.min_is_exact())
        .with_max_is_exact(self.max && self.exactness && values.max_is_exact())
    }
}
