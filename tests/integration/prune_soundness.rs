//! A pruned read returns exactly the rows of a full scan.

use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::calendar::Label;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowPredicateFn, RowFilter, RowSelection, RowSelector,
};
use parquet_rebase::parquet::basic::{ColumnOrder, SortOrder};
use parquet_rebase::parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet_rebase::parquet::file::properties::EnabledStatistics;
use parquet_rebase::parquet::file::statistics::Statistics;
use parquet_rebase::*;

use crate::support::*;

/// A random predicate, and its answer for each of `column`'s values by SQL's three-valued logic.
fn random_predicate(
    rng: &mut Rng,
    column: &[Option<i64>],
    label: fn(i64) -> Label,
    depth: u32,
) -> (Predicate, Vec<Option<bool>>) {
    if depth > 0 && rng.bool() {
        let [(left, lefts), (right, rights)] =
            [(); 2].map(|()| random_predicate(rng, column, label, depth - 1));
        let join = |decisive: bool| {
            let one = |(a, b): (&Option<bool>, &Option<bool>)| {
                if [*a, *b].contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    a.and(*b)
                }
            };
            lefts.iter().zip(&rights).map(one).collect()
        };
        return match rng.u8(..3) {
            0 => (left.and(right), join(false)),
            1 => (left.or(right), join(true)),
            _ => (
                !left,
                lefts
                    .iter()
                    .map(|answer| answer.map(|holds| !holds))
                    .collect(),
            ),
        };
    }
    let near: Vec<i64> = (0..rng.usize(2..12))
        .map(|_| rng.choice(column).unwrap().unwrap_or(0) + rng.choice([-1, 0, 0, 0, 1]).unwrap())
        .collect();
    let (c, a, b) = (Column::new("c"), near[0], near[1]);
    let each = |test: &dyn Fn(i64) -> bool| column.iter().map(|value| value.map(test)).collect();
    match rng.u8(..8) {
        0 | 1 => (c.eq(label(a)), each(&|value| value == a)),
        2 => (c.lt(label(a)), each(&|value| value < a)),
        3 => (c.gt(label(a)), each(&|value| value > a)),
        4 => (
            c.between(label(a), label(b)),
            each(&|value| (a..=b).contains(&value)),
        ),
        5 => (c.not_eq(label(a)), each(&|value| value != a)),
        6 => (
            c.is_in(near.iter().copied().map(label)),
            each(&|value| near.contains(&value)),
        ),
        _ => (
            c.is_null(),
            column.iter().map(|value| Some(value.is_none())).collect(),
        ),
    }
}

/// Stored instants around the points where rebasing jumps: leap days, the 1582 gap, and the end of local mean time.
fn random_instants(rng: &mut Rng, jumps: &[(i64, i64)]) -> Vec<Option<i64>> {
    let points = [
        jumps[jumps.len() - rng.usize(1..5)].0,
        rng.choice(jumps).unwrap().0,
    ];
    let mut instants = Vec::from_iter((0..120).map(|_| {
        let step = rng.choice([1, 60_000_000, DAY / 24, DAY / 2]).unwrap();
        (rng.u8(..12) > 0).then(|| rng.choice(points).unwrap() * 1_000_000 + rng.i64(-4..=4) * step)
    }));
    if rng.u8(..4) > 0 {
        instants.sort();
    }
    instants
}

fn ids(builder: ParquetRecordBatchReaderBuilder<Bytes>, predicate: Predicate) -> Result<Vec<i64>> {
    let only_ids = ProjectionMask::leaves(builder.parquet_schema(), [0]);
    Ok(values(
        &collect(
            builder
                .with_projection(only_ids)
                .with_predicate(predicate)?
                .build()?,
        )?["id"],
    ))
}

#[test]
fn random_predicates_on_random_files_return_the_rows_of_a_full_scan() {
    let zones = crate::calendar::measured();
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let line = &zones[rng.usize(2..zones.len())];
        let instants = random_instants(rng, &line.jumps);
        let millis = DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into()));
        let (column, label): (_, fn(i64) -> Label) = match seed % 4 {
            0 => (
                days(instants.iter().map(|at| at.map(|at| (at / DAY) as i32))),
                Label::date,
            ),
            1 => (cast(&micros(instants), &millis).unwrap(), |millis| {
                Label::instant(i128::from(millis) * 1_000_000)
            }),
            _ => (micros(instants), |micros| {
                Label::instant(i128::from(micros) * 1000)
            }),
        };
        let statistics = [
            EnabledStatistics::None,
            EnabledStatistics::Chunk,
            EnabledStatistics::Page,
            EnabledStatistics::Page,
        ];
        // With this key and this writer, INT96 is known to hold whole microseconds, so its bloom filters are probed.
        let properties = marked(&[("org.apache.spark.sql.parquet.row.metadata", "{}")])
            .set_created_by("parquet-mr version 1.15.0".to_owned())
            .set_max_row_group_row_count(Some(rng.usize(4..130)))
            .set_data_page_row_count_limit(rng.usize(1..9))
            .set_write_batch_size(1)
            .set_statistics_enabled(rng.choice(statistics).unwrap())
            .set_bloom_filter_max_ndv(200)
            .set_bloom_filter_enabled(rng.bool());
        let as_given = if seed % 4 == 3 {
            WriteOptions::new().with_timestamp_type(TimestampType::Int96)
        } else {
            WriteOptions::new()
        };
        let file = write_with(
            &batch([("id", ints(0..120)), ("c", column)]),
            as_given,
            properties,
        )
        .unwrap();
        let options = |mode| {
            let options = ReadOptions::new()
                .with_ignore_footer(true)
                .with_time_zone(zone(&line.subjects[0]));
            options
                .with_datetime_rebase_mode(mode)
                .with_int96_rebase_mode(mode)
        };
        let [rebased, stored] = [RebaseMode::Legacy, RebaseMode::Corrected]
            .map(|mode| numbers(&read_with(&file, options(mode)).unwrap()["c"]));
        let pruned = |mode, predicate: &Predicate| {
            ids(
                open(&file).with_rebase_options(options(mode)).unwrap(),
                predicate.clone(),
            )
        };

        for _ in 0..8 {
            let (predicate, answers) = random_predicate(rng, &rebased, label, 2);
            let expected =
                Vec::from_iter((0..120).filter(|row| answers[*row as usize] == Some(true)));
            assert_eq!(
                pruned(RebaseMode::Legacy, &predicate).unwrap(),
                expected,
                "seed {seed}: {predicate:?}"
            );
            let pushed = push_builder(&file)
                .with_rebase_options(options(RebaseMode::Legacy))
                .unwrap()
                .with_predicate(predicate)
                .unwrap();
            assert_eq!(
                column_of(&decode_pushed(&file, pushed), "id"),
                expected,
                "seed {seed}"
            );
        }
        // A value that the calendars disagree on is refused, whichever of its readings is asked for.
        let ambiguous = (0..120)
            .filter(|row| rebased[*row] != stored[*row])
            .collect::<Vec<_>>();
        for value in rng
            .choice(ambiguous)
            .into_iter()
            .flat_map(|row| [rebased[row], stored[row]])
            .flatten()
        {
            let error =
                pruned(RebaseMode::Exception, &Column::new("c").eq(label(value))).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::AncientValue, "seed {seed}");
        }
    }
}

#[test]
fn merged_days_are_both_found_and_literals_are_not_rebased() {
    let rows = batch([
        ("id", ints(0..3)),
        ("c", days([LEAP_DAY, LEAP_DAY + 1, -141_427])),
    ]);
    let file = store(
        &rows,
        legacy_in("UTC")
            .set_max_row_group_row_count(Some(1))
            .set_bloom_filter_enabled(true),
    );
    let c = || Column::new("c");
    assert_eq!(ids(open(&file), c().eq("1000-03-01")).unwrap(), [0, 1]);
    assert_eq!(ids(open(&file), c().gt("1582-10-10")).unwrap(), [2]);
    assert_eq!(
        ids(open(&file), c().not_eq("1582-10-10")).unwrap(),
        [0, 1, 2]
    );
}

/// A reader of `file`, whose second column has these statistics under this order.
fn with_statistics(
    file: &Bytes,
    statistics: Statistics,
    order: Option<ColumnOrder>,
    writer: &str,
) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let footer = open(file).stored_metadata().clone();
    let (old, mut group) = (footer.file_metadata(), footer.row_group(0).clone());
    let chunk = group
        .column(1)
        .clone()
        .into_builder()
        .set_statistics(statistics)
        .set_column_index_offset(None);
    group.columns_mut()[1] = chunk.build().unwrap();
    let (keys, orders) = (
        old.key_value_metadata().cloned(),
        order.map(|order| vec![order; 2]),
    );
    let new = FileMetaData::new(
        1,
        old.num_rows(),
        Some(writer.to_owned()),
        keys,
        old.schema_descr_ptr(),
        orders,
    );
    let footer = ArrowReaderMetadata::try_new(
        Arc::new(ParquetMetaData::new(new, vec![group])),
        Default::default(),
    );
    ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), footer.unwrap())
}

#[test]
fn bounds_from_another_order_cost_no_rows() {
    use parquet_rebase::arrow::array::{ArrayRef, Float32Array, StringArray, UInt32Array};
    use parquet_rebase::parquet::data_type::Int96;
    let [signed, unsigned] = [SortOrder::SIGNED, SortOrder::UNSIGNED]
        .map(|order| Some(ColumnOrder::TYPE_DEFINED_ORDER(order)));
    let int96 = || Some(Int96::from(vec![0, 0, 2_458_851]));
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["zebra"]));
    let text = |low: &str, high: &str, is_deprecated| {
        Statistics::byte_array(
            Some(low.into()),
            Some(high.into()),
            None,
            Some(0),
            is_deprecated,
        )
    };
    let Statistics::ByteArray(cut_short) = text("a", "ze", false) else {
        unreachable!()
    };
    let wide = cast(&ints([5]), &DataType::Decimal128(20, 0)).unwrap();
    let zeros = |length| {
        Statistics::fixed_len_byte_array(
            Some(vec![0; length].into()),
            Some(vec![0; length].into()),
            None,
            Some(0),
            false,
        )
    };
    let one = || Statistics::int32(Some(1), Some(1), None, Some(0), false);
    let cases: [(ArrayRef, Literal, _, _, _); 12] = [
        (
            cast(&ints([5]), &DataType::Float16).unwrap(),
            5.into(),
            zeros(2),
            signed,
            "",
        ),
        (
            micros([0]),
            Label::instant(0).into(),
            Statistics::int96(int96(), int96(), None, Some(0), false),
            signed,
            "",
        ),
        (
            texts.clone(),
            "zebra".into(),
            text("a", "b", true),
            unsigned,
            "",
        ),
        (
            texts.clone(),
            "zebra".into(),
            text("a", "b", false),
            None,
            "",
        ),
        (
            texts.clone(),
            "zebra".into(),
            text("zz", "a", false),
            unsigned,
            "",
        ),
        (
            texts,
            "zebra".into(),
            cut_short.with_max_is_exact(false).into(),
            unsigned,
            "",
        ),
        (
            Arc::new(UInt32Array::from(vec![5])),
            5.into(),
            one(),
            None,
            "",
        ),
        (ints([5]), 5.into(), one(), Some(ColumnOrder::UNKNOWN), ""),
        (
            wide.clone(),
            5.into(),
            zeros(9),
            signed,
            "parquet-cpp version 1.5.1",
        ),
        (wide.clone(), 5.into(), zeros(9), None, ""),
        (wide, 5.into(), zeros(4), signed, ""),
        (
            Arc::new(Float32Array::from(vec![5.0])),
            5.into(),
            Statistics::float(Some(f32::NAN), Some(f32::NAN), None, Some(0), false),
            signed,
            "",
        ),
    ];
    for (column, literal, statistics, order, writer) in cases {
        let file = as_int96(
            &batch([("id", ints([0])), ("c", column)]),
            WriteOptions::new(),
        );
        let builder = with_statistics(&file, statistics.clone(), order, writer);
        assert_eq!(
            ids(builder, Column::new("c").eq(literal)).unwrap(),
            [0],
            "{statistics}"
        );
    }
    let nulls = store(
        &batch([("id", ints([0])), ("c", days([None]))]),
        marked(&[]),
    );
    let uncounted = with_statistics(
        &nulls,
        Statistics::int32(None, None, None, Some(0), false),
        signed,
        "",
    );
    assert_eq!(ids(uncounted, Column::new("c").is_null()).unwrap(), [0]);
}

#[test]
fn int96_with_nanoseconds_is_found_by_its_microsecond() {
    let rows = batch([("id", ints([0])), ("c", nanos([1999]))]);
    let options = WriteOptions::new().with_timestamp_type(TimestampType::Int96);
    let named_like_spark = marked(&[]).set_created_by("parquet-mr version 1.15.0".to_owned());
    let file = write_with(
        &rows,
        options,
        named_like_spark.set_bloom_filter_enabled(true),
    )
    .unwrap();
    assert_eq!(
        ids(open(&file), Column::new("c").eq(Label::instant(1000))).unwrap(),
        [0]
    );
    let in_nanos = open(&file)
        .with_rebase_options(ReadOptions::new().with_int96_unit(TimeUnit::Nanosecond))
        .unwrap();
    assert_eq!(
        ids(in_nanos, Column::new("c").eq(Label::instant(1999))).unwrap(),
        [0]
    );
    let file = as_int96(
        &batch([("id", ints([0])), ("c", nanos([1001]))]),
        WriteOptions::new(),
    );
    let in_nanos = open(&file)
        .with_rebase_options(ReadOptions::new().with_int96_unit(TimeUnit::Nanosecond))
        .unwrap();
    assert_eq!(
        ids(in_nanos, Column::new("c").eq(Label::instant(1001))).unwrap(),
        [0]
    );
}

#[test]
fn a_read_of_just_the_tested_column_gives_the_same_rows_and_no_empty_batch() {
    let file = store(
        &batch([("c", days(HYBRID_DAY..HYBRID_DAY + 100))]),
        legacy_in("UTC"),
    );
    let predicate = Column::new("c").is_in(["0001-01-02", "0001-02-01", "0001-02-02"]);
    let builder = || {
        open(&file)
            .with_predicate(predicate.clone())
            .unwrap()
            .with_batch_size(10)
    };
    let rows = |builder: ParquetRecordBatchReaderBuilder<Bytes>| {
        let batches: Vec<_> = builder.build().unwrap().map(Result::unwrap).collect();
        assert!(batches.iter().all(|batch| batch.num_rows() > 0));
        Vec::from_iter(
            column_of(&batches, "c")
                .iter()
                .map(|day| day - i64::from(PROLEPTIC_DAY)),
        )
    };
    assert_eq!(rows(builder()), [1, 31, 32]);
    assert_eq!(
        (
            rows(builder().with_offset(1)),
            rows(builder().with_limit(2))
        ),
        (vec![31, 32], vec![1, 31])
    );
}

#[test]
fn a_predicate_composes_with_the_callers_own_choices() {
    let rows = batch([
        ("id", ints(0..100)),
        ("c", days(HYBRID_DAY..HYBRID_DAY + 100)),
    ]);
    let file = store(
        &rows,
        legacy_in("UTC")
            .set_max_row_group_row_count(Some(20))
            .set_data_page_row_count_limit(4)
            .set_write_batch_size(4),
    );
    let is_even = |rows: arrow::array::RecordBatch| {
        Ok(values(rows.column(0))
            .iter()
            .map(|id| Some(id % 2 == 0))
            .collect())
    };
    let builder = open(&file)
        .with_row_groups(vec![0, 2, 3, 4])
        .with_row_selection(RowSelection::from_consecutive_ranges(
            [0..28, 36..45].into_iter(),
            45,
        ))
        .with_row_filter(RowFilter::new(vec![Box::new(ArrowPredicateFn::new(
            ProjectionMask::all(),
            is_even,
        ))]))
        .with_predicate(Column::new("id").not_eq(46))
        .unwrap()
        .with_offset(1)
        .with_limit(9);
    // The row with the id 42 has this day.
    assert_eq!(
        ids(builder, Column::new("c").gt_eq("0001-02-12")).unwrap(),
        [44, 56, 58, 60, 62, 64]
    );
}

#[test]
fn a_selection_that_stops_early_skips_the_rest() {
    let file = store(&batch([("id", ints(0..20))]), marked(&[]));
    let builder = open(&file).with_row_selection(RowSelection::from(vec![
        RowSelector::skip(5),
        RowSelector::select(5),
    ]));
    assert_eq!(ids(builder, Column::new("id").gt(7)).unwrap(), [8, 9]);
}

#[test]
fn an_offset_index_that_does_not_tile_its_rows_is_left_out() {
    let pages = marked(&[])
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10);
    let file = store(&batch([("id", ints(0..20))]), pages);
    let start = open(&file)
        .stored_metadata()
        .row_group(0)
        .column(0)
        .offset_index_range()
        .unwrap()
        .start as usize;
    // In Thrift, a page's entry ends with its first row, doubled.
    for (first_row, wrong) in [(0, 7), (10, 0)] {
        let mut damaged = file.to_vec();
        let entry = damaged[start..]
            .windows(3)
            .position(|bytes| bytes == [0x16, first_row * 2, 0])
            .unwrap();
        damaged[start + entry + 1] = wrong * 2;
        assert_eq!(
            ids(open(&damaged.into()), Column::new("id").eq(3)).unwrap(),
            [3]
        );
    }
}

#[test]
fn a_bloom_filter_of_days_is_probed_for_dates_in_milliseconds() {
    let rows = batch([("id", ints(0..2)), ("c", days([HYBRID_DAY, 3]))]);
    let file = store(&rows, legacy_in("UTC").set_bloom_filter_enabled(true));
    let schema = batch([
        ("id", ints([0])),
        ("c", cast(&days([0]), &DataType::Date64).unwrap()),
    ])
    .schema();
    let options = parquet::arrow::arrow_reader::ArrowReaderOptions::new().with_schema(schema);
    for (day, expected) in [(PROLEPTIC_DAY, (0, 1)), (3, (0, 1)), (2, (1, 0))] {
        let builder =
            ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options.clone())
                .unwrap();
        let reader = builder
            .with_predicate(Column::new("c").eq(Label::date(day.into())))
            .unwrap()
            .build()
            .unwrap();
        let skipped = reader.prune_metrics().row_groups_skipped_by_bloom_filter;
        assert_eq!((skipped, collect(reader).unwrap().num_rows()), expected);
    }
}

#[test]
fn a_bloom_filter_without_blocks_costs_no_rows() {
    let rows = batch([("id", ints(0..2)), ("c", ints([4, 6]))]);
    let file = store(
        &rows,
        legacy_in("UTC")
            .set_bloom_filter_enabled(true)
            .set_bloom_filter_max_ndv(2),
    );
    let footer = open(&file).stored_metadata().clone();
    let mut group = footer.row_group(0).clone();
    let header = group.column(1).bloom_filter_offset().unwrap() as usize;
    let mut bytes = file.to_vec();
    // The header's first field is the size: 32 bytes, in Thrift's zigzag form.
    assert_eq!(bytes[header..][..2], [0x15, 64]);
    bytes[header + 1] = 0;
    let length = group
        .column(1)
        .bloom_filter_length()
        .map(|length| length - 32);
    group.columns_mut()[1] = group
        .column(1)
        .clone()
        .into_builder()
        .set_bloom_filter_length(length)
        .build()
        .unwrap();
    let footer = Arc::new(ParquetMetaData::new(
        footer.file_metadata().clone(),
        vec![group],
    ));
    let footer = ArrowReaderMetadata::try_new(footer, Default::default()).unwrap();
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(Bytes::from(bytes), footer);
    assert_eq!(ids(builder, Column::new("c").eq(6)).unwrap(), [1]);
}

#[test]
fn the_extremes_of_a_chunk_may_lie_at_the_midnight_after_a_leap_day() {
    let midnight = i64::from(LEAP_DAY + 1) * DAY + 8 * DAY / 24;
    for (before, after) in [
        (DAY / 4, DAY / 2),
        (DAY / 2, DAY / 4),
        (DAY / 4, 9 * DAY),
        (9 * DAY, DAY / 4),
    ] {
        let rows = batch([
            ("id", ints(0..4)),
            (
                "c",
                micros([-before, -1, 0, after].map(|step| midnight + step)),
            ),
        ]);
        let file = store(&rows, legacy_in(LOS_ANGELES));
        for (id, at) in (0..).zip(values(&read(&file)["c"])) {
            assert!(
                ids(
                    open(&file),
                    Column::new("c").eq(Label::instant(i128::from(at) * 1000))
                )
                .unwrap()
                .contains(&id)
            );
        }
    }
}
