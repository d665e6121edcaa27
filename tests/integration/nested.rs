//! Dates and timestamps inside every kind of array.

use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::buffer::{NullBuffer, OffsetBuffer};
use parquet_rebase::arrow::compute::{cast, take};
use parquet_rebase::arrow::datatypes::*;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::{Direction, RebaseMode, TimeZone, TimestampType, WriteOptions, rebase_array};

use crate::support::*;

/// Four values as four rows: two in the first, and two in the last.
fn two_full_rows() -> OffsetBuffer<i32> {
    OffsetBuffer::from_lengths([2, 0, 0, 2])
}

fn third_is_null() -> Option<NullBuffer> {
    Some(NullBuffer::from(vec![true, true, false, true]))
}

fn record_of(list: &ArrayRef, leaf: &ArrayRef) -> ArrayRef {
    let columns = batch([
        ("n", ints(0..4)),
        ("list", list.clone()),
        ("leaf", leaf.clone()),
    ]);
    let (fields, arrays, _) = StructArray::from(columns).into_parts();
    Arc::new(StructArray::new(fields, arrays, third_is_null()))
}

fn map_of(leaf: &ArrayRef, record: &ArrayRef) -> ArrayRef {
    // The second value of `leaf` is null, which a key must not be.
    let keys = take(leaf, &UInt8Array::from(vec![0, 2, 2, 3]), None).unwrap();
    let entries = StructArray::try_from(vec![("key", keys), ("value", record.clone())]).unwrap();
    let field = Arc::new(Field::new("entries", entries.data_type().clone(), false));
    Arc::new(MapArray::new(
        field,
        two_full_rows(),
        entries,
        third_is_null(),
        false,
    ))
}

/// How the column `encoded` holds its values.
enum Encoded {
    AsDictionary,
    /// As a dictionary comes back once it was written as INT96.
    Plain,
}

/// Four rows of each shape, from the four values of `leaf`.
fn shapes(leaf: ArrayRef, encoded: Encoded) -> RecordBatch {
    let leaf_type = leaf.data_type().clone();
    let item = Arc::new(Field::new_list_field(leaf_type.clone(), true));
    let list = ListArray::new(item.clone(), two_full_rows(), leaf.clone(), third_is_null());
    let list: ArrayRef = Arc::new(list);
    let list_as = |data_type| cast(&list, &data_type).unwrap();
    let fixed = FixedSizeListArray::new(item.clone(), 1, leaf.clone(), None);
    let record = record_of(&list, &leaf);
    let encoded_type = match encoded {
        Encoded::AsDictionary => DataType::Dictionary(DataType::Int16.into(), leaf_type.into()),
        Encoded::Plain => leaf_type,
    };

    batch([
        ("large", list_as(DataType::LargeList(item.clone()))),
        ("view", list_as(DataType::ListView(item.clone()))),
        ("large_view", list_as(DataType::LargeListView(item))),
        ("fixed", Arc::new(fixed)),
        ("map", map_of(&leaf, &record)),
        ("record", record),
        ("encoded", cast(&leaf, &encoded_type).unwrap()),
    ])
}

fn of_days(day: i32) -> RecordBatch {
    let leaf = days([Some(day), None, Some(7), Some(day)]);
    shapes(leaf, Encoded::AsDictionary)
}

fn of_micros(at: i64, encoded: Encoded) -> RecordBatch {
    const END_OF_9999: i64 = 253_402_300_799_000_000;
    let leaf = micros([Some(at), None, Some(END_OF_9999), Some(at)]);
    shapes(leaf, encoded)
}

#[test]
fn every_shape_is_rebased_on_reading_and_on_writing() {
    let legacy = WriteOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Legacy)
        .with_output_time_zone(zone(LOS_ANGELES));
    let pairs = [
        (of_days(HYBRID_DAY), of_days(PROLEPTIC_DAY)),
        (
            of_micros(HYBRID_MICROS, Encoded::AsDictionary),
            of_micros(PROLEPTIC_MICROS, Encoded::AsDictionary),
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
        let rows = |at, encoded| of_micros(at, encoded).slice(offset, length);
        let file = as_int96(&rows(PROLEPTIC_MICROS, Encoded::AsDictionary), for_spark());

        let hybrid = rows(HYBRID_MICROS, Encoded::Plain);
        assert_eq!(read_plain(&file).columns(), hybrid.columns());
        let proleptic = rows(PROLEPTIC_MICROS, Encoded::Plain);
        assert_eq!(read(&file).columns(), proleptic.columns());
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
    let rows = of_micros(PROLEPTIC_MICROS, Encoded::AsDictionary);
    for options in [
        refusing.clone(),
        refusing.clone().with_timestamp_type(TimestampType::Int96),
    ] {
        for column in 0..rows.num_columns() {
            let rows = rows.project(&[column]).unwrap();
            // Only the first and the last row show an ancient value.
            let middle_rows = write(&rows.slice(1, 2), options.clone());
            assert!(middle_rows.is_ok(), "{}", rows.schema());
            let last_rows = write(&rows.slice(2, 2), options.clone());
            assert!(last_rows.is_err(), "{}", rows.schema());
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
        let rebased = rebase_array(hybrid, Direction::ToProleptic, &TimeZone::UTC).unwrap();
        assert_eq!(&rebased, &proleptic);
    }
}
