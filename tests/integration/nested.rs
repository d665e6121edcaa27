//! Dates and timestamps inside every kind of array.

use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::buffer::{NullBuffer, OffsetBuffer};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::*;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::{Direction, RebaseMode, TimeZone, TimestampType, WriteOptions, rebase_array};

use crate::support::*;

/// Four rows of each shape, from four values.
fn shapes(leaf: ArrayRef, with_encodings: bool) -> RecordBatch {
    let item = Arc::new(Field::new_list_field(leaf.data_type().clone(), true));
    let lengths = || OffsetBuffer::from_lengths([2, 0, 0, 2]);
    let third_is_null = || Some(NullBuffer::from(vec![true, true, false, true]));
    let list: ArrayRef = Arc::new(ListArray::new(
        item.clone(),
        lengths(),
        leaf.clone(),
        third_is_null(),
    ));
    let (fields, parts, _) = StructArray::from(batch([
        ("n", ints(0..4)),
        ("list", list.clone()),
        ("leaf", leaf.clone()),
    ]))
    .into_parts();
    let record: ArrayRef = Arc::new(StructArray::new(fields, parts, third_is_null()));
    let keys =
        parquet_rebase::arrow::compute::take(&leaf, &UInt8Array::from(vec![0, 2, 2, 3]), None)
            .unwrap();
    let entries = StructArray::try_from(vec![("key", keys), ("value", record.clone())]).unwrap();
    let entries_field = Arc::new(Field::new("entries", entries.data_type().clone(), false));
    let encoded = DataType::Dictionary(
        Box::new(DataType::Int16),
        Box::new(leaf.data_type().clone()),
    );
    batch([
        (
            "large",
            cast(&list, &DataType::LargeList(item.clone())).unwrap(),
        ),
        (
            "view",
            cast(&list, &DataType::ListView(item.clone())).unwrap(),
        ),
        (
            "large_view",
            cast(&list, &DataType::LargeListView(item.clone())).unwrap(),
        ),
        (
            "fixed",
            Arc::new(FixedSizeListArray::new(item, 1, leaf.clone(), None)),
        ),
        (
            "map",
            Arc::new(MapArray::new(
                entries_field,
                lengths(),
                entries,
                third_is_null(),
                false,
            )),
        ),
        ("record", record),
        (
            "encoded",
            if with_encodings {
                cast(&leaf, &encoded).unwrap()
            } else {
                leaf
            },
        ),
    ])
}

fn of_days(day: i32) -> RecordBatch {
    shapes(days([Some(day), None, Some(7), Some(day)]), true)
}

fn of_micros(at: i64, with_encodings: bool) -> RecordBatch {
    shapes(
        micros([Some(at), None, Some(253_402_300_799_000_000), Some(at)]),
        with_encodings,
    )
}

#[test]
fn every_shape_is_rebased_on_reading_and_on_writing() {
    let legacy = WriteOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Legacy)
        .with_output_time_zone(zone(LOS_ANGELES));
    let pairs = [
        (of_days(HYBRID_DAY), of_days(PROLEPTIC_DAY)),
        (
            of_micros(HYBRID_MICROS, true),
            of_micros(PROLEPTIC_MICROS, true),
        ),
    ];
    for (hybrid, proleptic) in pairs {
        assert_eq!(
            read(&store(&hybrid, legacy_in(LOS_ANGELES))).columns(),
            proleptic.columns()
        );
        assert_eq!(
            read_plain(&write(&proleptic, legacy.clone()).unwrap()).columns(),
            hybrid.columns()
        );
    }
}

#[test]
fn int96_is_written_in_every_shape_whole_and_sliced() {
    for (offset, length) in [(0, 4), (1, 3), (3, 1)] {
        let file = as_int96(
            &of_micros(PROLEPTIC_MICROS, true).slice(offset, length),
            for_spark(),
        );
        assert_eq!(
            read_plain(&file).columns(),
            of_micros(HYBRID_MICROS, false)
                .slice(offset, length)
                .columns()
        );
        assert_eq!(
            read(&file).columns(),
            of_micros(PROLEPTIC_MICROS, false)
                .slice(offset, length)
                .columns()
        );
    }
}

#[test]
fn rebasing_follows_a_projection_into_a_struct() {
    let builder = open(&store(&of_days(HYBRID_DAY), legacy_in("UTC")));
    let mask = ProjectionMask::columns(builder.parquet_schema(), ["record.leaf", "record.n"]);
    let rows = collect(builder.with_projection(mask).build().unwrap()).unwrap();
    assert_eq!(
        numbers(&rows["record"].as_struct()["leaf"])[0],
        Some(PROLEPTIC_DAY.into())
    );
}

#[test]
fn what_no_row_shows_raises_no_error() {
    let refusing = WriteOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Exception)
        .with_int96_rebase_mode(RebaseMode::Exception);
    let rows = of_micros(PROLEPTIC_MICROS, true);
    for options in [
        refusing.clone(),
        refusing.clone().with_timestamp_type(TimestampType::Int96),
    ] {
        for column in 0..rows.num_columns() {
            let rows = rows.project(&[column]).unwrap();
            assert!(
                write(&rows.slice(1, 2), options.clone()).is_ok(),
                "{}",
                rows.schema()
            );
            assert!(
                write(&rows.slice(2, 2), options.clone()).is_err(),
                "{}",
                rows.schema()
            );
        }
    }
    let under_null: ArrayRef = Arc::new(Date32Array::new(
        vec![i32::MIN, 0].into(),
        Some(vec![false, true].into()),
    ));
    assert!(write(&batch([("day", under_null.clone())]), refusing).is_ok());
    assert!(rebase_array(under_null, Direction::ToHybrid, &TimeZone::UTC).is_ok());
}

#[test]
fn run_ends_and_unions_are_rebased_too() {
    let runs = |day| {
        Arc::new(RunArray::try_new(&Int32Array::from(vec![2, 3]), &days([day, 0])).unwrap())
            as ArrayRef
    };
    let fields = UnionFields::from_fields([
        Field::new("n", DataType::Int32, true),
        Field::new("day", DataType::Date32, true),
    ]);
    let union = |day| {
        let branches = vec![ints([HYBRID_DAY; 2]), days([0, day])];
        Arc::new(UnionArray::try_new(fields.clone(), vec![0, 1].into(), None, branches).unwrap())
            as ArrayRef
    };
    for (hybrid, proleptic) in [
        (runs(HYBRID_DAY), runs(PROLEPTIC_DAY)),
        (union(HYBRID_DAY), union(PROLEPTIC_DAY)),
    ] {
        assert_eq!(
            &rebase_array(hybrid, Direction::ToProleptic, &TimeZone::UTC).unwrap(),
            &proleptic
        );
    }
}
