//! What statistics say about a chunk or page, in the keys of rebased values.

use parquet::basic::{LogicalType, Type as Physical};
use parquet::data_type::Int96;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::condition::{ColumnCheck, PassingValues};
use super::key::{Domain, float_key};
use crate::arrays::leaves;
use crate::arrays::rule::Rule;
use crate::calendar::label::NANOS_PER_DAY;
use crate::footer::bounds::Trust;
use crate::footer::stored::{Stored, is_altered_by_options};
use crate::policy::Decision;

/// A bound as the file stores it, with INT96 in microseconds.
#[derive(Clone, Copy)]
enum StoredBound<'a> {
    Integer(i64),
    Float(f64),
    Bytes(&'a [u8]),
}

/// The least and the greatest value.
type StoredBounds<'a> = (StoredBound<'a>, StoredBound<'a>);

/// What is known of the values of a chunk or page. Whatever is unknown is `None`.
#[derive(Default)]
pub(super) struct Summary {
    /// The least and the greatest key, in the form that the test has.
    pub integers: Option<(i128, i128)>,
    pub bytes: Option<(Vec<u8>, Vec<u8>)>,
    rows: u64,
    nulls: Option<u64>,
    nans: Option<u64>,
}

/// One test of a predicate, tied to the Parquet leaf that it reads.
pub(super) struct LeafTest<'a> {
    pub passing: &'a PassingValues,
    pub leaf: usize,
    pub column: ColumnDescPtr,
    pub stored: Option<Stored>,
    pub rule: Option<Rule>,
    pub file: &'a FileMetaData,
}

impl<'a> LeafTest<'a> {
    /// `None` for a column that no statistics describe: a nested or virtual one, or one that an option alters.
    pub fn new(
        check: &'a ColumnCheck,
        file: &'a FileMetaData,
        decision: &Decision,
    ) -> Option<Self> {
        let leaf = check.column.leaves.start;
        let column = file.schema_descr().columns().get(leaf)?.clone();
        let data_type = check.column.field.data_type();
        if leaves::children(data_type).is_some()
            || data_type.is_null()
            || is_altered_by_options(&column, decision)
        {
            return None;
        }
        let stored = Stored::of(&column);
        let rule = stored.and_then(|stored| stored.rule(&column, decision));
        Some(Self {
            passing: &check.passing,
            leaf,
            column,
            stored,
            rule,
            file,
        })
    }

    pub fn may_pass(&self, summary: &Summary) -> bool {
        let has_only_nulls = summary.nulls == Some(summary.rows);
        match self.passing {
            PassingValues::Null => summary.nulls != Some(0),
            _ if has_only_nulls => false,
            PassingValues::NotNull => true,
            PassingValues::Bytes(set) => summary
                .bytes
                .as_ref()
                .is_none_or(|(low, high)| set.overlaps(low, high)),
            PassingValues::Integers(domain, set) => {
                // Writers leave NaN out of the bounds.
                let may_hold_nan =
                    matches!(domain, Domain::Float { .. }) && summary.nans != Some(0);
                if may_hold_nan && set.contains(&float_key(f64::NAN)) {
                    return true;
                }
                summary
                    .integers
                    .is_none_or(|(low, high)| set.overlaps(&low, &high))
            }
        }
    }

    pub fn of_chunk(&self, chunk: &ColumnChunkMetaData, rows: u64) -> Summary {
        let mut summary = Summary {
            rows,
            ..Summary::default()
        };
        let Some(statistics) = chunk.statistics() else {
            return summary;
        };
        let trust = Trust::new(self.file, self.leaf);
        summary.nulls = trust.null_count(statistics);
        summary.nans = statistics.nan_count_opt();
        if trust.chunk_bounds(statistics) {
            self.set_bounds(&mut summary, bounds_of_chunk(statistics));
        }
        if let Some((_, high)) = &mut summary.bytes
            && !statistics.max_is_exact()
        {
            // A writer may have cut the bound short without rounding it up.
            high.extend([u8::MAX; 16]);
        }
        summary
    }

    pub fn of_page(&self, index: &ColumnIndexMetaData, page: usize, rows: u64) -> Summary {
        let count = |counts: Option<&Vec<i64>>| u64::try_from(*counts?.get(page)?).ok();
        let mut summary = Summary {
            rows,
            nulls: count(index.null_counts()),
            nans: count(index.nan_counts()),
            ..Summary::default()
        };
        if Trust::new(self.file, self.leaf).page_bounds() {
            self.set_bounds(&mut summary, bounds_of_page(index, page));
        }
        summary
    }

    /// Bounds in the wrong order say nothing, and are left out.
    fn set_bounds(&self, summary: &mut Summary, bounds: Option<StoredBounds>) {
        match (self.passing, bounds) {
            (
                PassingValues::Bytes(_),
                Some((StoredBound::Bytes(low), StoredBound::Bytes(high))),
            ) if low <= high => {
                summary.bytes = Some((low.to_vec(), high.to_vec()));
            }
            (PassingValues::Integers(domain, _), Some(bounds)) => {
                summary.integers = self.keys(*domain, bounds).filter(|(low, high)| low <= high);
            }
            _ => {}
        }
    }

    fn keys(&self, domain: Domain, bounds: StoredBounds) -> Option<(i128, i128)> {
        match (self.stored, bounds) {
            (Some(stored), (StoredBound::Integer(low), StoredBound::Integer(high))) => {
                self.temporal_keys(stored, domain, low, high)
            }
            (_, (low, high)) => Some((self.key(domain, low)?, self.key(domain, high)?)),
        }
    }

    fn temporal_keys(
        &self,
        stored: Stored,
        domain: Domain,
        mut low: i64,
        mut high: i64,
    ) -> Option<(i128, i128)> {
        if let Some(rule) = &self.rule
            && low <= high
        {
            (low, high) = rule.bounds(low, high);
        }
        let ticks = TickLengths::new(stored, domain)?;
        // An INT96 may hold nanoseconds beyond its microsecond, on either side in a malformed file.
        let spare_nanos = if stored == Stored::Int96 && ticks.key == 1 {
            999
        } else {
            0
        };
        let low_nanos = i128::from(low) * ticks.stored - spare_nanos;
        let high_nanos = i128::from(high) * ticks.stored + spare_nanos;
        Some((
            low_nanos.div_euclid(ticks.key),
            high_nanos.div_euclid(ticks.key),
        ))
    }

    fn key(&self, domain: Domain, bound: StoredBound) -> Option<i128> {
        let is_unsigned = matches!(
            domain,
            Domain::Exact {
                is_unsigned: true,
                ..
            }
        );
        let is_32_bits = self.column.physical_type() == Physical::INT32;
        match bound {
            // Parquet keeps the bits of an unsigned integer in a signed one.
            StoredBound::Integer(value) if is_unsigned && is_32_bits => Some((value as u32).into()),
            StoredBound::Integer(value) if is_unsigned => Some(value.cast_unsigned().into()),
            StoredBound::Integer(value) => Some(value.into()),
            StoredBound::Float(value) if value.is_nan() => None,
            StoredBound::Float(value) => Some(float_key(value)),
            StoredBound::Bytes(_)
                if self.column.logical_type_ref() == Some(&LogicalType::Float16) =>
            {
                None
            }
            StoredBound::Bytes(bytes)
                if usize::try_from(self.column.type_length()) == Ok(bytes.len()) =>
            {
                decimal_key(bytes)
            }
            StoredBound::Bytes(_) => None,
        }
    }
}

fn bounds_of_chunk(statistics: &Statistics) -> Option<StoredBounds<'_>> {
    match statistics {
        Statistics::Boolean(values) => both(values.min_opt(), values.max_opt(), integer),
        Statistics::Int32(values) => both(values.min_opt(), values.max_opt(), integer),
        Statistics::Int64(values) => both(values.min_opt(), values.max_opt(), integer),
        Statistics::Int96(values) => both(values.min_opt(), values.max_opt(), micros),
        Statistics::Float(values) => both(values.min_opt(), values.max_opt(), float),
        Statistics::Double(values) => both(values.min_opt(), values.max_opt(), float),
        _ => both(
            statistics.min_bytes_opt(),
            statistics.max_bytes_opt(),
            StoredBound::Bytes,
        ),
    }
}

fn bounds_of_page(index: &ColumnIndexMetaData, page: usize) -> Option<StoredBounds<'_>> {
    use ColumnIndexMetaData::*;
    match index {
        BOOLEAN(values) => both(values.min_value(page), values.max_value(page), integer),
        INT32(values) => both(values.min_value(page), values.max_value(page), integer),
        INT64(values) => both(values.min_value(page), values.max_value(page), integer),
        INT96(values) => both(values.min_value(page), values.max_value(page), micros),
        FLOAT(values) => both(values.min_value(page), values.max_value(page), float),
        DOUBLE(values) => both(values.min_value(page), values.max_value(page), float),
        BYTE_ARRAY(values) | FIXED_LEN_BYTE_ARRAY(values) => both(
            values.min_value(page),
            values.max_value(page),
            StoredBound::Bytes,
        ),
    }
}

fn both<'a, T>(
    low: Option<T>,
    high: Option<T>,
    bound: impl Fn(T) -> StoredBound<'a>,
) -> Option<StoredBounds<'a>> {
    Some((bound(low?), bound(high?)))
}

fn integer<T: Copy + Into<i64>>(value: &T) -> StoredBound<'_> {
    StoredBound::Integer((*value).into())
}

fn micros(value: &Int96) -> StoredBound<'_> {
    StoredBound::Integer(value.to_micros())
}

fn float<T: Copy + Into<f64>>(value: &T) -> StoredBound<'_> {
    StoredBound::Float((*value).into())
}

/// The nanoseconds in one stored tick of a date or timestamp, and in one of its keys.
pub(super) struct TickLengths {
    pub stored: i128,
    pub key: i128,
}

impl TickLengths {
    pub fn new(stored: Stored, domain: Domain) -> Option<Self> {
        let (Domain::Date { nanos_per_tick } | Domain::Timestamp { nanos_per_tick, .. }) = domain
        else {
            return None;
        };
        Some(Self {
            stored: NANOS_PER_DAY / i128::from(stored.scale().ticks_per_day()),
            key: nanos_per_tick,
        })
    }
}

/// The value of a big-endian two's complement, or `None` if it has over 16 bytes.
fn decimal_key(bytes: &[u8]) -> Option<i128> {
    let is_negative = *bytes.first()? >= 0x80;
    let mut wide = if is_negative { [u8::MAX; 16] } else { [0; 16] };
    let start = wide.len().checked_sub(bytes.len())?;
    wide[start..].copy_from_slice(bytes);
    Some(i128::from_be_bytes(wide))
}
