//! A pruned read returns exactly the rows of a full scan.

mod misleading_metadata;
mod random;

use bytes::Bytes;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use parquet_rebase::calendar::Label;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ArrowReaderOptions, RowFilter, RowSelection, RowSelector,
};
use parquet_rebase::*;

use crate::support::*;

/// The first column, `id`, of the rows that pass `predicate`.
fn ids(builder: ParquetRecordBatchReaderBuilder<Bytes>, predicate: Predicate) -> Result<Vec<i64>> {
    let only_ids = ProjectionMask::leaves(builder.parquet_schema(), [0]);
    let builder = builder
        .with_projection(only_ids)
        .with_predicate(predicate)?;
    let rows = collect(builder.build()?)?;
    Ok(values(&rows["id"]))
}

fn instant_of_micros(micros: i64) -> Label {
    Label::instant(i128::from(micros) * 1000)
}

#[test]
fn merged_days_are_both_found_and_literals_are_not_rebased() {
    const OCTOBER_15_1582: i32 = -141_427;
    let rows = batch([
        ("id", ints(0..3)),
        ("c", days([LEAP_DAY, LEAP_DAY + 1, OCTOBER_15_1582])),
    ]);
    let properties = legacy_in("UTC")
        .set_max_row_group_row_count(Some(1))
        .set_bloom_filter_enabled(true);
    let file = store(&rows, properties);

    let ids_where = |predicate| ids(open(&file), predicate).unwrap();
    assert_eq!(ids_where(Column::new("c").eq("1000-03-01")), [0, 1]);
    assert_eq!(ids_where(Column::new("c").gt("1582-10-10")), [2]);
    assert_eq!(ids_where(Column::new("c").not_eq("1582-10-10")), [0, 1, 2]);
}

#[test]
fn int96_with_nanoseconds_is_found_by_its_microsecond() {
    let row_at = |at| batch([("id", ints([0])), ("c", nanos([at]))]);
    let is_at = |at| Column::new("c").eq(Label::instant(at));
    let open_in_nanos = |file: &Bytes| {
        let options = ReadOptions::new().with_int96_unit(TimeUnit::Nanosecond);
        open(file).with_rebase_options(options).unwrap()
    };

    let options = WriteOptions::new().with_timestamp_type(TimestampType::Int96);
    let named_like_spark = marked(&[])
        .set_created_by("parquet-mr version 1.15.0".to_owned())
        .set_bloom_filter_enabled(true);
    let file = write_with(&row_at(1999), options, named_like_spark).unwrap();
    assert_eq!(ids(open(&file), is_at(1000)).unwrap(), [0]);
    assert_eq!(ids(open_in_nanos(&file), is_at(1999)).unwrap(), [0]);

    let file = as_int96(&row_at(1001), WriteOptions::new());
    assert_eq!(ids(open_in_nanos(&file), is_at(1001)).unwrap(), [0]);
}

/// The days that `builder` reads, counted from 0001-01-01. No batch may be empty.
fn days_since_year_one(builder: ParquetRecordBatchReaderBuilder<Bytes>) -> Vec<i64> {
    let batches: Vec<_> = builder.build().unwrap().map(Result::unwrap).collect();
    assert!(batches.iter().all(|batch| batch.num_rows() > 0));

    let days = column_of(&batches, "c");
    let year_one = i64::from(PROLEPTIC_DAY);
    days.iter().map(|day| day - year_one).collect()
}

#[test]
fn a_read_of_just_the_tested_column_gives_the_same_rows_and_no_empty_batch() {
    let rows = batch([("c", days(HYBRID_DAY..HYBRID_DAY + 100))]);
    let file = store(&rows, legacy_in("UTC"));
    let builder = || {
        let predicate = Column::new("c").is_in(["0001-01-02", "0001-02-01", "0001-02-02"]);
        open(&file)
            .with_predicate(predicate)
            .unwrap()
            .with_batch_size(10)
    };

    assert_eq!(days_since_year_one(builder()), [1, 31, 32]);
    assert_eq!(days_since_year_one(builder().with_offset(1)), [31, 32]);
    assert_eq!(days_since_year_one(builder().with_limit(2)), [1, 31]);
}

fn only_even_ids() -> RowFilter {
    let is_even = |rows: RecordBatch| {
        let ids = values(rows.column(0));
        Ok(ids.iter().map(|id| Some(id % 2 == 0)).collect())
    };
    let predicate = ArrowPredicateFn::new(ProjectionMask::all(), is_even);
    RowFilter::new(vec![Box::new(predicate)])
}

#[test]
fn a_predicate_composes_with_the_callers_own_choices() {
    let rows = batch([
        ("id", ints(0..100)),
        ("c", days(HYBRID_DAY..HYBRID_DAY + 100)),
    ]);
    let properties = legacy_in("UTC")
        .set_max_row_group_row_count(Some(20))
        .set_data_page_row_count_limit(4)
        .set_write_batch_size(4);
    let file = store(&rows, properties);

    // Without the second row group, these are the ids 0 to 19, 40 to 47 and 56 to 64.
    let selection = RowSelection::from_consecutive_ranges([0..28, 36..45].into_iter(), 45);
    let builder = open(&file)
        .with_row_groups(vec![0, 2, 3, 4])
        .with_row_selection(selection)
        .with_row_filter(only_even_ids())
        .with_predicate(Column::new("id").not_eq(46))
        .unwrap()
        .with_offset(1)
        .with_limit(9);
    let from_id_42 = Column::new("c").gt_eq("0001-02-12");
    assert_eq!(ids(builder, from_id_42).unwrap(), [44, 56, 58, 60, 62, 64]);
}

#[test]
fn a_selection_that_stops_early_skips_the_rest() {
    let file = store(&batch([("id", ints(0..20))]), marked(&[]));
    let selection = RowSelection::from(vec![RowSelector::skip(5), RowSelector::select(5)]);
    let builder = open(&file).with_row_selection(selection);
    assert_eq!(ids(builder, Column::new("id").gt(7)).unwrap(), [8, 9]);
}

#[test]
fn a_bloom_filter_of_days_is_probed_for_dates_in_milliseconds() {
    let rows = batch([("id", ints(0..2)), ("c", days([HYBRID_DAY, 3]))]);
    let file = store(&rows, legacy_in("UTC").set_bloom_filter_enabled(true));
    let schema = Schema::new(vec![
        Field::new("id", DataType::Int32, true),
        Field::new("c", DataType::Date64, true),
    ]);
    let options = ArrowReaderOptions::new().with_schema(schema.into());

    for (day, skipped_groups, found_rows) in [(PROLEPTIC_DAY, 0, 1), (3, 0, 1), (2, 1, 0)] {
        let builder =
            ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options.clone())
                .unwrap();
        let predicate = Column::new("c").eq(Label::date(day.into()));
        let reader = builder.with_predicate(predicate).unwrap().build().unwrap();

        let metrics = reader.prune_metrics();
        assert_eq!(metrics.row_groups_skipped_by_bloom_filter, skipped_groups);
        assert_eq!(collect(reader).unwrap().num_rows(), found_rows);
    }
}

/// The Julian leap day and the day after it both become March 1. So the least and the greatest
/// rebased value need not be the least and the greatest stored one.
#[test]
fn the_extremes_of_a_chunk_may_lie_at_the_midnight_after_a_leap_day() {
    const LOS_ANGELES_BEHIND_UTC: i64 = 8 * DAY / 24;
    let midnight = i64::from(LEAP_DAY + 1) * DAY + LOS_ANGELES_BEHIND_UTC;
    for (before, after) in [
        (DAY / 4, DAY / 2),
        (DAY / 2, DAY / 4),
        (DAY / 4, 9 * DAY),
        (9 * DAY, DAY / 4),
    ] {
        let stored = [midnight - before, midnight - 1, midnight, midnight + after];
        let rows = batch([("id", ints(0..4)), ("c", micros(stored))]);
        let file = store(&rows, legacy_in(LOS_ANGELES));

        let rebased = values(&read(&file)["c"]);
        for (id, at) in (0..).zip(rebased) {
            let found = ids(open(&file), Column::new("c").eq(instant_of_micros(at)));
            assert!(found.unwrap().contains(&id));
        }
    }
}
