//! Rebasing alone, beside a linear search of Spark's own switch table.

use std::sync::Arc;
use std::time::Duration;

use parquet_rebase::arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray};
use parquet_rebase::arrow::datatypes::{ArrowNativeTypeOp, Date32Type, TimestampMicrosecondType};
use parquet_rebase::{Direction, rebase_array};

use crate::support::report::{Goal, compare, heading, timed};
use crate::support::workload::*;

const MEASURED_JUMPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/calendar-jumps.txt");

/// Each switch point and what is added from there on, as measured from Spark.
///
/// `subject` is a zone or "days". The file counts in seconds or days, each of which is `ticks` of
/// the column's unit.
fn switches<N: TryFrom<i64, Error: std::fmt::Debug>>(subject: &str, ticks: i64) -> Vec<[N; 2]> {
    // A line looks like `Zone/A,Zone/B read at:shift at:shift`.
    let text = std::fs::read_to_string(MEASURED_JUMPS).unwrap();
    let mut tables = text.lines().filter_map(|line| line.split_once(" read "));
    let (_, table) = tables
        .find(|(subjects, _)| subjects.split(',').any(|name| name == subject))
        .unwrap();

    let in_ticks = |text: &str| N::try_from(text.parse::<i64>().unwrap() * ticks).unwrap();
    let mut switches = Vec::new();
    for jump in table.split(' ') {
        let (at, shift) = jump.split_once(':').unwrap();
        switches.push([in_ticks(at), in_ticks(shift)]);
    }
    switches
}

fn by_linear_search<N: ArrowNativeTypeOp>(values: &mut [N], switches: &[[N; 2]]) {
    for value in values {
        let [_, shift] = switches
            .iter()
            .rfind(|[at, _]| at.is_le(*value))
            .unwrap_or(&switches[0]);
        *value = value.add_wrapping(*shift);
    }
}

fn case<T: ArrowPrimitiveType>(storage: Storage, switches: &[[T::Native; 2]]) {
    let zone = zone();
    let proleptic = temporal(storage, Values::ShuffledAncient, ROWS);
    let hybrid = rebase_array(proleptic.clone(), Direction::ToHybrid, &zone).unwrap();
    let stored = hybrid.as_primitive::<T>().values();

    // Both ways must be right. `assert_eq` would print millions of values.
    let mut searched = stored.to_vec();
    by_linear_search(&mut searched, switches);
    assert!(searched == proleptic.as_primitive::<T>().values().as_ref());
    let rebased = rebase_array(hybrid.clone(), Direction::ToProleptic, &zone).unwrap();
    assert!(rebased.as_ref() == proleptic.as_ref());
    drop(rebased);

    // Each batch is copied first, off the clock, so that it is in the cache as a decoded one would be.
    let ours = |values: Vec<T::Native>| -> Duration {
        let array = PrimitiveArray::<T>::new(values.into(), None)
            .with_data_type(hybrid.data_type().clone());
        let array: ArrayRef = Arc::new(array);
        timed(|| rebase_array(array, Direction::ToProleptic, &zone))
    };
    let linear = |mut values: Vec<T::Native>| {
        timed(|| {
            by_linear_search(&mut values, switches);
            values
        })
    };
    let copies = || stored.chunks(BATCH_ROWS).map(<[_]>::to_vec);
    compare(
        &format!("{storage:?}"),
        Goal::FasterBy(12.0),
        || copies().map(ours).sum(),
        || copies().map(linear).sum(),
    );
}

pub fn run() {
    heading("Kernel alone, ancient, shuffled", "Linear search");
    case::<Date32Type>(Storage::Date, &switches("days", 1));
    case::<TimestampMicrosecondType>(Storage::Micros, &switches(ZONE, 1_000_000));
}
