//! The bounds of a date or timestamp chunk, and of its pages, in the proleptic calendar.

use parquet::basic::{BoundaryOrder, Type as Physical};
use parquet::file::metadata::{ColumnIndexBuilder, LevelHistogram};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::stored::int96_value;
use crate::arrays::rule::Rule;
use crate::calendar::int96;

/// INT96 bounds are rebased as whole microseconds. An upper bound gets back all the nanoseconds that it may have had.
const LAST_NANO: i64 = 999;

/// `statistics`, whose stored bounds are `low` and `high`, with the bounds of what those values read as.
pub(super) fn statistics(
    statistics: &Statistics,
    (low, high): (i64, i64),
    rule: &Rule,
) -> Statistics {
    let (least, greatest) = rule.bounds(low, high);
    // A bound that had to be widened is no longer a value of the chunk.
    let reads_as =
        |stored: i64, bound: i64| rule.shift().and_then(|shift| shift.apply(stored)) == Some(bound);
    let is_min_exact = statistics.min_is_exact() && reads_as(low, least);
    let is_max_exact = statistics.max_is_exact() && reads_as(high, greatest);

    with_integer_bounds(statistics, (least, is_min_exact), (greatest, is_max_exact))
}

/// `statistics` with other bounds, each with whether it is exact. Those of INT96 are microseconds.
pub(super) fn with_integer_bounds(
    statistics: &Statistics,
    (least, is_min_exact): (i64, bool),
    (greatest, is_max_exact): (i64, bool),
) -> Statistics {
    match statistics.physical_type() {
        Physical::INT32 => with_bounds(
            statistics,
            (as_days(least), is_min_exact),
            (as_days(greatest), is_max_exact),
        )
        .into(),
        Physical::INT96 => {
            let min = int96_value(int96::encode(least, 0));
            let max = int96_value(int96::encode(greatest, LAST_NANO));
            with_bounds(statistics, (min, false), (max, false)).into()
        }
        _ => with_bounds(statistics, (least, is_min_exact), (greatest, is_max_exact)).into(),
    }
}

/// Each bound comes with whether it is exact. The distinct count goes, since rebasing can merge values.
fn with_bounds<T>(old: &Statistics, min: (T, bool), max: (T, bool)) -> ValueStatistics<T> {
    ValueStatistics::new(
        Some(min.0),
        Some(max.0),
        None,
        old.null_count_opt(),
        old.is_min_max_deprecated(),
    )
    .with_min_is_exact(min.1)
    .with_max_is_exact(max.1)
}

fn as_days(bound: i64) -> i32 {
    bound.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

/// The column index with rebased bounds, or `None` if it cannot be built.
pub(super) fn column_index(
    pages: &ColumnIndexMetaData,
    physical: Physical,
    rule: &Rule,
) -> Option<ColumnIndexMetaData> {
    // The builder cannot say that a null count is unknown, so an index without them is left out.
    let null_counts = pages.null_counts()?;
    let histogram =
        |counts: Option<&[i64]>| counts.map(|counts| LevelHistogram::from(counts.to_vec()));

    let mut builder = ColumnIndexBuilder::new(physical);
    builder.set_boundary_order(BoundaryOrder::UNORDERED);
    for page in 0..pages.num_pages() as usize {
        let (least, greatest) = match stored_page_bounds(pages, page) {
            Some((low, high)) => rule.bounds(low, high),
            None => (0, 0),
        };
        let min = encode(least, 0, physical);
        let max = encode(greatest, LAST_NANO, physical);
        builder.append(
            pages.is_null_page(page),
            min,
            max,
            *null_counts.get(page)?,
            None,
        );
        builder.append_histograms(
            &histogram(pages.repetition_level_histogram(page)),
            &histogram(pages.definition_level_histogram(page)),
        );
    }
    builder.build().ok()
}

/// `None` for a page of nulls.
fn stored_page_bounds(pages: &ColumnIndexMetaData, page: usize) -> Option<(i64, i64)> {
    match pages {
        ColumnIndexMetaData::INT32(values) => Some((
            (*values.min_value(page)?).into(),
            (*values.max_value(page)?).into(),
        )),
        ColumnIndexMetaData::INT64(values) => {
            Some((*values.min_value(page)?, *values.max_value(page)?))
        }
        ColumnIndexMetaData::INT96(values) => Some((
            values.min_value(page)?.to_micros(),
            values.max_value(page)?.to_micros(),
        )),
        _ => None,
    }
}

fn encode(bound: i64, extra_nanos: i64, physical: Physical) -> Vec<u8> {
    match physical {
        Physical::INT32 => as_days(bound).to_le_bytes().to_vec(),
        Physical::INT96 => int96::encode(bound, extra_nanos).to_vec(),
        _ => bound.to_le_bytes().to_vec(),
    }
}
