//! No row passes both a `--where` condition and its negation.
#![no_main]

use std::sync::LazyLock;

use parquet_rebase::arrow::array::{Int32Array, RecordBatch};
use parquet_rebase::arrow::compute::{and, cast};
use parquet_rebase::arrow::datatypes::{DataType::*, TimeUnit};

/// The columns `a` to `h`, one of each kind.
static ROWS: LazyLock<RecordBatch> = LazyLock::new(|| {
    let instants = Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    let kinds = [
        Int64,
        Float32,
        Decimal128(20, 2),
        Utf8,
        Boolean,
        Date32,
        instants,
        Timestamp(TimeUnit::Second, None),
    ];
    let values = Int32Array::from(vec![Some(-719_162), Some(0), None]);
    let columns = ('a'..)
        .zip(kinds)
        .map(|(name, kind)| (name.to_string(), cast(&values, &kind).unwrap()));
    RecordBatch::try_from_iter(columns).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(predicate) = text.parse::<parquet_rebase::Predicate>() else {
        return;
    };
    let predicate = predicate.with_time_zone("America/Los_Angeles".parse().unwrap());
    if let (Ok(passes), Ok(fails)) = (predicate.evaluate(&ROWS), (!predicate).evaluate(&ROWS)) {
        assert_eq!(and(&passes, &fails).unwrap().true_count(), 0);
    }
});
