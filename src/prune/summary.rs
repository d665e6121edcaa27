//! What statistics say about a chunk or page, in the keys of rebased values.

use parquet::basic::{LogicalType, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::bind::{Check, Wanted};
use super::key::{Domain, float_key};
use crate::arrays::leaves;
use crate::arrays::rule::Rule;
use crate::calendar::label::NANOS_PER_DAY;
use crate::footer::bounds::Trust;
use crate::footer::stored::{Stored, is_altered_by_options};
use crate::policy::Decision;

/// A bound as the file stores it, with INT96 in microseconds.
#[derive(Clone, Copy)]
enum Raw<'a> {
    Integer(i64),
    Float(f64),
    Bytes(&'a [u8]),
}

/// Whatever is unknown is `None`.
#[derive(Default)]
pub(super) struct Summary {
    pub integers: Option<(i128, i128)>,
    pub bytes: Option<(Vec<u8>, Vec<u8>)>,
    rows: u64,
    nulls: Option<u64>,
    nans: Option<u64>,
}

/// One test of a predicate, tied to the Parquet leaf that it reads.
pub(super) struct LeafTest<'a> {
    pub wanted: &'a Wanted,
    pub leaf: usize,
    pub column: ColumnDescPtr,
    pub stored: Option<Stored>,
    pub rule: Option<Rule>,
    pub file: &'a FileMetaData,
}

macro_rules! raw_bounds {
    ($values:expr, $low:ident $high:ident $args:tt, |$value:ident| $raw:expr) => {
        $values.$low$args.zip($values.$high$args).map(|(low, high)| [low, high].map(|$value| $raw))
    };
}

impl<'a> LeafTest<'a> {
    /// `None` for a column that no statistics describe: a nested or virtual one, or one that an option alters.
    pub fn new(check: &'a Check, file: &'a FileMetaData, decision: &Decision) -> Option<Self> {
        let leaf = check.column.leaves.start;
        let column = file
            .schema_descr()
            .columns()
            .get(leaf)
            .filter(|_| leaves::children(check.column.field.data_type()).is_none())?
            .clone();
        if is_altered_by_options(&column, decision) {
            return None;
        }
        let stored = Stored::of(&column);
        let rule = stored.and_then(|stored| stored.rule(&column, decision));
        (!check.column.field.data_type().is_null()).then_some(Self {
            wanted: &check.wanted,
            leaf,
            column,
            stored,
            rule,
            file,
        })
    }

    pub fn may_pass(&self, summary: &Summary) -> bool {
        let has_values = summary.nulls != Some(summary.rows);
        match self.wanted {
            Wanted::Null => summary.nulls != Some(0),
            Wanted::NotNull => has_values,
            Wanted::Bytes(set) => {
                has_values
                    && summary
                        .bytes
                        .as_ref()
                        .is_none_or(|(low, high)| set.overlaps(low, high))
            }
            Wanted::Integers(domain, set) => {
                // Writers leave NaN out of the bounds.
                let by_nan = matches!(domain, Domain::Float { .. })
                    && summary.nans != Some(0)
                    && set.contains(&float_key(f64::NAN));
                has_values
                    && (by_nan
                        || summary
                            .integers
                            .is_none_or(|(low, high)| set.overlaps(&low, &high)))
            }
        }
    }

    pub fn of_chunk(&self, chunk: &ColumnChunkMetaData, rows: u64) -> Summary {
        let Some(statistics) = chunk.statistics() else {
            return Summary {
                rows,
                ..Summary::default()
            };
        };
        let bounds = match statistics {
            Statistics::Boolean(values) => {
                raw_bounds!(values, min_opt max_opt (), |value| Raw::Integer((*value).into()))
            }
            Statistics::Int32(values) => {
                raw_bounds!(values, min_opt max_opt (), |value| Raw::Integer((*value).into()))
            }
            Statistics::Int64(values) => {
                raw_bounds!(values, min_opt max_opt (), |value| Raw::Integer(*value))
            }
            Statistics::Int96(values) => {
                raw_bounds!(values, min_opt max_opt (), |value| Raw::Integer(value.to_micros()))
            }
            Statistics::Float(values) => {
                raw_bounds!(values, min_opt max_opt (), |value| Raw::Float((*value).into()))
            }
            Statistics::Double(values) => {
                raw_bounds!(values, min_opt max_opt (), |value| Raw::Float(*value))
            }
            _ => raw_bounds!(statistics, min_bytes_opt max_bytes_opt (), |value| Raw::Bytes(value)),
        };
        let bounds = bounds.filter(|_| self.trust().chunk_bounds(statistics));
        let mut summary = self.summarize(
            bounds,
            rows,
            self.trust().null_count(statistics),
            statistics.nan_count_opt(),
        );
        if let Some((_, high)) = summary
            .bytes
            .as_mut()
            .filter(|_| !statistics.max_is_exact())
        {
            // A writer may have cut the bound short without rounding it up.
            high.extend([u8::MAX; 16]);
        }
        summary
    }

    pub fn of_page(&self, index: &ColumnIndexMetaData, page: usize, rows: u64) -> Summary {
        use ColumnIndexMetaData::*;
        let bounds = match index {
            BOOLEAN(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Integer((*value).into()))
            }
            INT32(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Integer((*value).into()))
            }
            INT64(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Integer(*value))
            }
            INT96(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Integer(value.to_micros()))
            }
            FLOAT(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Float((*value).into()))
            }
            DOUBLE(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Float(*value))
            }
            BYTE_ARRAY(values) | FIXED_LEN_BYTE_ARRAY(values) => {
                raw_bounds!(values, min_value max_value (page), |value| Raw::Bytes(value))
            }
        };
        let count = |counts: Option<&Vec<i64>>| u64::try_from(*counts?.get(page)?).ok();
        self.summarize(
            bounds.filter(|_| self.trust().page_bounds()),
            rows,
            count(index.null_counts()),
            count(index.nan_counts()),
        )
    }

    fn trust(&self) -> Trust<'a> {
        Trust::new(self.file, self.leaf)
    }

    fn summarize(
        &self,
        bounds: Option<[Raw; 2]>,
        rows: u64,
        nulls: Option<u64>,
        nans: Option<u64>,
    ) -> Summary {
        let mut summary = Summary {
            rows,
            nulls,
            nans,
            ..Summary::default()
        };
        match (self.wanted, bounds) {
            (Wanted::Bytes(_), Some([Raw::Bytes(low), Raw::Bytes(high)])) if low <= high => {
                summary.bytes = Some((low.to_vec(), high.to_vec()))
            }
            (Wanted::Integers(domain, _), Some(bounds)) => {
                summary.integers = self.keys(*domain, bounds).filter(|(low, high)| low <= high)
            }
            _ => {}
        }
        summary
    }

    fn keys(&self, domain: Domain, bounds: [Raw; 2]) -> Option<(i128, i128)> {
        if let (Some(stored), [Raw::Integer(low), Raw::Integer(high)]) = (self.stored, bounds) {
            let (low, high) = self
                .rule
                .as_ref()
                .filter(|_| low <= high)
                .map_or((low, high), |rule| rule.bounds(low, high));
            let (stored_tick, key_tick) = tick_lengths(stored, domain)?;
            // An INT96 may hold nanoseconds beyond its microsecond, on either side in a malformed file.
            let spare = if stored == Stored::Int96 && key_tick == 1 {
                999
            } else {
                0
            };
            return Some((
                (i128::from(low) * stored_tick - spare).div_euclid(key_tick),
                (i128::from(high) * stored_tick + spare).div_euclid(key_tick),
            ));
        }
        let key = |raw: Raw| match (raw, domain) {
            (
                Raw::Integer(value),
                Domain::Exact {
                    is_unsigned: true, ..
                },
            ) => Some(if self.column.physical_type() == Physical::INT32 {
                (value as u32).into()
            } else {
                (value as u64).into()
            }),
            (Raw::Integer(value), _) => Some(value.into()),
            (Raw::Float(value), _) => (!value.is_nan()).then(|| float_key(value)),
            (Raw::Bytes(_), _) if self.column.logical_type_ref() == Some(&LogicalType::Float16) => {
                None
            }
            (Raw::Bytes(bytes), _) => decimal_key(bytes)
                .filter(|_| usize::try_from(self.column.type_length()) == Ok(bytes.len())),
        };
        key(bounds[0]).zip(key(bounds[1]))
    }
}

/// The nanoseconds in one stored tick, and in one key.
pub(super) fn tick_lengths(stored: Stored, domain: Domain) -> Option<(i128, i128)> {
    let (Domain::Date { nanos_per_tick } | Domain::Timestamp { nanos_per_tick, .. }) = domain
    else {
        return None;
    };
    Some((
        NANOS_PER_DAY / i128::from(stored.scale().ticks_per_day()),
        nanos_per_tick,
    ))
}

fn decimal_key(bytes: &[u8]) -> Option<i128> {
    let mut wide = [if *bytes.first()? >= 0x80 { u8::MAX } else { 0 }; 16];
    wide[16_usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
    Some(i128::from_be_bytes(wide))
}
