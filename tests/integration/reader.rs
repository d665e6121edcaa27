//! What the readers return, and what they show of the footer.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::compute::kernels::cmp::eq;
use parquet_rebase::arrow::datatypes::*;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ArrowReaderOptions, RowFilter,
};
use parquet_rebase::parquet::file::metadata::{PageIndexPolicy, SortingColumn};
use parquet_rebase::*;

use crate::support::*;

#[test]
fn an_ambiguous_value_names_the_column_both_readings_the_reason_and_the_option() {
    let nested = StructArray::try_from(vec![("placed", days([0, HYBRID_DAY]))]).unwrap();
    let mut reader = open(&store(&batch([("order", Arc::new(nested))]), unmarked()))
        .build()
        .unwrap();
    let carrier = reader.next().unwrap().unwrap_err();
    let error = Error::find(&carrier).unwrap();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::AncientValue, Some("order.placed"))
    );
    assert_mentions(
        error,
        &[
            "0000-12-30",
            "0001-01-01",
            "names no calendar",
            "`datetime_rebase_mode`",
        ],
    );
    assert!(reader.next().is_none());
}

#[test]
fn only_an_ancient_value_under_its_own_mode_is_refused() {
    let is_read =
        |column, options| read_with(&store(&batch([("c", column)]), unmarked()), options).is_ok();
    let (first_day, first_micros) = (-141_427, -2_208_988_800_000_000);
    assert!(
        is_read(days([first_day]), ReadOptions::new())
            && !is_read(days([first_day - 1]), ReadOptions::new())
    );
    assert!(
        is_read(micros([-1, first_micros]), ReadOptions::new())
            && !is_read(micros([first_micros - 1]), ReadOptions::new())
    );
    let options = ReadOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Corrected)
        .with_int96_rebase_mode(RebaseMode::Exception);
    assert!(is_read(micros([HYBRID_MICROS]), options));
}

#[test]
fn zoneless_and_nanosecond_timestamps_and_integers_are_never_rebased() {
    let zoneless = Arc::new(TimestampMicrosecondArray::from(vec![HYBRID_MICROS]));
    let seconds =
        Arc::new(TimestampSecondArray::from(vec![HYBRID_MICROS / 1_000_000]).with_timezone("UTC"));
    let rows = batch([
        ("a", zoneless),
        ("b", nanos([-5 << 60])),
        ("c", ints([HYBRID_DAY])),
        ("d", seconds),
    ]);
    assert_eq!(
        read(&store(&rows, legacy_in(LOS_ANGELES))).columns(),
        rows.columns()
    );
}

#[test]
fn rebased_data_written_on_by_another_library_is_not_rebased_again() {
    let builder = open(&load("spark-4.3.0-legacy-int96.parquet"));
    assert_eq!(
        Vec::from_iter(builder.schema().metadata().keys()),
        ["org.apache.spark.sql.parquet.row.metadata"]
    );
    let rows = collect(builder.build().unwrap()).unwrap();
    assert_eq!(read(&store(&rows, marked(&[]))).columns(), rows.columns());
}

#[test]
fn int96_comes_back_in_the_unit_asked_for_or_not_at_all() {
    let before_1900 = -3_000_000_000_123_456_789;
    let file = as_int96(&batch([("at", nanos([before_1900, 1]))]), for_spark());
    use TimeUnit::*;
    for (unit, tick) in [
        (Second, 1_000_000_000),
        (Millisecond, 1_000_000),
        (Microsecond, 1000),
        (Nanosecond, 1),
    ] {
        let expected = [before_1900, 1].map(|nanos| nanos.div_euclid(tick));
        assert_eq!(
            values(&read_with(&file, ReadOptions::new().with_int96_unit(unit)).unwrap()["at"]),
            expected
        );
        let dictionary = DataType::Dictionary(
            Box::new(DataType::Int8),
            Box::new(DataType::Timestamp(unit, None)),
        );
        let options = ArrowReaderOptions::new()
            .with_schema(Schema::new(vec![Field::new("at", dictionary.clone(), true)]).into());
        let rows = collect(
            ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options)
                .unwrap()
                .build()
                .unwrap(),
        )
        .unwrap();
        assert_eq!(
            (rows["at"].data_type(), values(&rows["at"])),
            (&dictionary, expected.to_vec())
        );
    }
    let error = read_with(
        &load("spark-4.3.0-legacy-int96.parquet"),
        ReadOptions::new().with_int96_unit(Nanosecond),
    )
    .unwrap_err();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::Overflow, Some("at"))
    );
}

#[test]
fn a_supplied_schema_may_ask_for_dates_in_milliseconds() {
    let file = store(&batch([("day", days([HYBRID_DAY]))]), legacy_in("UTC"));
    let options = ArrowReaderOptions::new()
        .with_schema(Schema::new(vec![Field::new("day", DataType::Date64, true)]).into());
    let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)
        .unwrap()
        .build()
        .unwrap();
    assert_eq!(
        values(&collect(reader).unwrap()["day"]),
        [i64::from(PROLEPTIC_DAY) * 86_400_000]
    );
}

#[test]
fn a_row_filter_sees_rebased_values_and_nothing_is_rebased_twice() {
    let file = store(
        &batch([("day", days([PROLEPTIC_DAY, HYBRID_DAY, 0]))]),
        legacy_in("UTC"),
    );
    let filter = || {
        let test = |rows: RecordBatch| eq(rows.column(0), &Date32Array::new_scalar(PROLEPTIC_DAY));
        RowFilter::new(vec![Box::new(ArrowPredicateFn::new(
            ProjectionMask::all(),
            test,
        ))])
    };
    let expected = [i64::from(PROLEPTIC_DAY)];
    assert_eq!(
        values(&collect(open(&file).with_row_filter(filter()).build().unwrap()).unwrap()["day"]),
        expected
    );
    let resumed = push_builder(&file)
        .with_row_filter(filter())
        .build()
        .unwrap()
        .into_builder()
        .unwrap();
    assert_eq!(column_of(&decode_pushed(&file, resumed), "day"), expected);
    #[cfg(feature = "async")]
    futures::executor::block_on(async {
        let builder = || ParquetRecordBatchStreamBuilder::new(std::io::Cursor::new(file.clone()));
        let stream = builder()
            .await
            .unwrap()
            .with_row_filter(filter())
            .build()
            .unwrap();
        assert_eq!(
            column_of(
                &futures::TryStreamExt::try_collect::<Vec<_>>(stream)
                    .await
                    .unwrap(),
                "day"
            ),
            expected
        );
        let mut stream = builder()
            .await
            .unwrap()
            .with_row_filter(filter())
            .build()
            .unwrap();
        assert_eq!(
            values(&collect(stream.next_row_group().await.unwrap().unwrap()).unwrap()["day"]),
            expected
        );
    });
}

#[test]
fn statistics_and_page_index_are_proleptic_and_misleading_parts_are_withheld() {
    let leap_evening = i64::from(LEAP_DAY) * DAY + DAY - 1;
    let rows = batch([
        ("day", days([HYBRID_DAY, 5])),
        ("at", micros([leap_evening - 1, leap_evening + 2])),
        ("id", ints([1, 2])),
    ]);
    let order = [2, 1].map(|column_idx| SortingColumn {
        column_idx,
        descending: false,
        nulls_first: true,
    });
    let file = store(
        &rows,
        legacy_in("UTC")
            .set_bloom_filter_enabled(true)
            .set_sorting_columns(Some(order.to_vec())),
    );
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required);
    let builder =
        ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options).unwrap();
    let footer = builder.metadata().clone();

    let first_of_march = -354_226 * DAY;
    for (name, low, high) in [
        ("day", PROLEPTIC_DAY.into(), 5),
        ("at", first_of_march, first_of_march + DAY - 1),
    ] {
        let converter =
            StatisticsConverter::try_new(name, builder.schema(), builder.parquet_schema()).unwrap();
        let (groups, pages) = (footer.row_groups(), footer.page_index().unwrap().as_ref());
        let by_group = [
            converter.row_group_mins(groups),
            converter.row_group_maxes(groups),
        ];
        let by_page = [
            converter.data_page_mins(pages, &[0]),
            converter.data_page_maxes(pages, &[0]),
        ];
        for bounds in [by_group, by_page] {
            assert_eq!(
                bounds.map(|bound| values(&bound.unwrap())[0]),
                [low, high],
                "{name}"
            );
        }
    }
    let is_exact = |column| {
        footer
            .row_group(0)
            .column(column)
            .statistics()
            .unwrap()
            .min_is_exact()
    };
    assert_eq!([is_exact(0), is_exact(1)], [true, false]);
    assert_eq!(footer.row_group(0).sorting_columns().unwrap(), &order[..1]);
    assert_eq!(
        [0, 1, 2].map(|column| builder
            .get_row_group_column_bloom_filter(0, column)
            .unwrap()
            .is_some()),
        [false, false, true]
    );

    let fed_back = ArrowReaderMetadata::try_new(footer, Default::default()).unwrap();
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, fed_back);
    let reader = builder
        .with_predicate(Column::new("day").eq("0001-01-01"))
        .unwrap()
        .build()
        .unwrap();
    assert_eq!(values(&collect(reader).unwrap()["id"]), [1]);
}

#[test]
fn two_readers_of_one_footer_can_differ() {
    let file = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    let footer = ArrowReaderMetadata::load(&file, Default::default()).unwrap();
    let readers = [RebaseMode::Legacy, RebaseMode::Corrected].map(|mode| {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), footer.clone());
        let reader = builder
            .with_rebase_options(ReadOptions::new().with_datetime_rebase_mode(mode))
            .unwrap()
            .build()
            .unwrap();
        std::thread::spawn(|| values(&collect(reader).unwrap()["day"])[0] as i32)
    });
    assert_eq!(
        readers.map(|reader| reader.join().unwrap()),
        [PROLEPTIC_DAY, HYBRID_DAY]
    );
}

#[test]
fn input_that_is_not_a_whole_file_is_an_error() {
    let file = load("spark-2.4.8-int96.parquet");
    for input in [
        Bytes::new(),
        "id,day\n1,0001-01-01\n".into(),
        file.slice(..file.len() - 1),
    ] {
        assert_eq!(
            Error::from(ParquetRecordBatchReader::try_new(input, 1).unwrap_err()).kind(),
            ErrorKind::InvalidFile
        );
    }
    assert!(open(&file).with_row_groups(vec![1]).build().is_err());
}

#[test]
fn a_resumed_decoder_drops_a_cleared_filter_and_keeps_the_options_that_it_pruned_by() {
    let file = store(&batch([("id", ints(0..2))]), marked(&[]));
    let nothing = ArrowPredicateFn::new(ProjectionMask::all(), |rows| {
        Ok(vec![false; rows.num_rows()].into())
    });
    let resumed =
        |builder: ParquetPushDecoderBuilder| builder.build().unwrap().into_builder().unwrap();
    let filtered =
        resumed(push_builder(&file).with_row_filter(RowFilter::new(vec![Box::new(nothing)])));
    assert_eq!(
        column_of(
            &decode_pushed(&file, filtered.with_row_filter(RowFilter::new(vec![]))),
            "id"
        ),
        [0, 1]
    );
    let pruned = || {
        resumed(
            push_builder(&file)
                .with_predicate(Column::new("id").eq(1))
                .unwrap(),
        )
    };
    assert_eq!(column_of(&decode_pushed(&file, pruned()), "id"), [1]);
    assert_mentions(
        pruned()
            .with_rebase_options(in_los_angeles())
            .unwrap()
            .build()
            .unwrap_err(),
        &["rebase options"],
    );
}

#[test]
fn the_push_decoder_does_not_go_on_past_a_refused_batch() {
    let file = store(&batch([("day", days([HYBRID_DAY, 0]))]), unmarked());
    let mut decoder = push_builder(&file).with_batch_size(1).build().unwrap();
    decoder.push_range(0..file.len() as u64, file).unwrap();
    for _ in 0..2 {
        assert_eq!(
            Error::from(decoder.try_decode().unwrap_err()).kind(),
            ErrorKind::AncientValue
        );
    }
}

#[test]
fn an_ambiguous_int96_shows_both_instants_and_its_own_option() {
    let file = as_int96(
        &batch([("at", micros([HYBRID_MICROS]))]),
        WriteOptions::new(),
    );
    let options = || {
        in_los_angeles()
            .with_ignore_footer(true)
            .with_datetime_rebase_mode(RebaseMode::Corrected)
    };
    let readings = [
        "1001-01-07 09:02:03.123456Z",
        "1001-01-01 08:55:01.123456Z",
        "`int96_rebase_mode`",
    ];
    assert_mentions(read_with(&file, options()).unwrap_err(), &readings);
    let rows = read_with(&file, options().with_int96_rebase_mode(RebaseMode::Legacy)).unwrap();
    assert_eq!(values(&rows["at"]), [PROLEPTIC_MICROS]);
}

#[test]
fn the_rebased_page_index_has_the_parts_that_were_loaded() {
    let file = store(&batch([("day", days([HYBRID_DAY]))]), legacy_in("UTC"));
    for (policy, is_loaded) in [
        (PageIndexPolicy::Required, true),
        (PageIndexPolicy::Skip, false),
    ] {
        let options = ArrowReaderOptions::new().with_column_index_policy(PageIndexPolicy::Required);
        let footer =
            ArrowReaderMetadata::load(&file, options.with_offset_index_policy(policy)).unwrap();
        let index = footer.metadata().page_index().unwrap();
        assert_eq!(
            (index.has_column_indexes(), index.has_offset_indexes()),
            (true, is_loaded)
        );
    }
}
