//! Which statistics can be trusted.

use parquet::basic::ColumnOrder;
use parquet::file::metadata::FileMetaData;
use parquet::file::statistics::Statistics;

/// The least and greatest stored value of a date or timestamp chunk, if its statistics can be trusted for that.
pub(crate) fn stored_bounds(statistics: &Statistics, file: &FileMetaData, leaf: usize) -> Option<(i64, i64)> {
    let (low, high) = match statistics {
        Statistics::Int32(values) => ((*values.min_opt()?).into(), (*values.max_opt()?).into()),
        Statistics::Int64(values) => (*values.min_opt()?, *values.max_opt()?),
        Statistics::Int96(values) if is_in_time_order(file, leaf) => {
            (values.min_opt()?.to_micros(), values.max_opt()?.to_micros())
        }
        _ => return None,
    };
    (low <= high).then_some((low, high))
}

pub(crate) fn column_order(file: &FileMetaData, leaf: usize) -> ColumnOrder {
    file.column_orders().and_then(|orders| orders.get(leaf).copied()).unwrap_or(ColumnOrder::UNDEFINED)
}

/// parquet-cpp compared the bytes of decimals wrongly until it became parquet-cpp-arrow 4.
pub(crate) fn misorders_decimals(file: &FileMetaData) -> bool {
    file.created_by().is_some_and(|name| name.starts_with("parquet-cpp version"))
}

/// Most writers order INT96 bounds by their bytes, which says nothing about time.
pub(crate) fn is_in_time_order(file: &FileMetaData, leaf: usize) -> bool {
    column_order(file, leaf) == ColumnOrder::INT96_TIMESTAMP_ORDER
}
