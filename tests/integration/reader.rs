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
    let file = store(&batch([("order", Arc::new(nested))]), unmarked());
    let mut reader = open(&file).build().unwrap();

    let carrier = reader.next().unwrap().unwrap_err();
    let error = Error::find(&carrier).unwrap();
    assert_eq!(error.kind(), ErrorKind::AncientValue);
    assert_eq!(error.column(), Some("order.placed"));
    assert_mentions(
        error,
        &[
            "0000-12-30",
            "0001-01-01",
            "names no calendar",
            "`unknown_calendar`",
        ],
    );
    assert!(reader.next().is_none());

    let as_main_prints_it = format!("{carrier:?}");
    assert_mentions(
        as_main_prints_it,
        &[
            "parquet_rebase::Error",
            "order.placed",
            "`unknown_calendar`",
        ],
    );
}

#[test]
fn only_an_ancient_value_under_its_own_mode_is_refused() {
    const OCTOBER_15_1582: i32 = -141_427;
    const START_OF_1900: i64 = -2_208_988_800_000_000;
    let is_read = |column, options| {
        let file = store(&batch([("c", column)]), unmarked());
        read_with(&file, options).is_ok()
    };

    assert!(is_read(days([OCTOBER_15_1582]), ReadOptions::new()));
    assert!(!is_read(days([OCTOBER_15_1582 - 1]), ReadOptions::new()));
    assert!(is_read(micros([-1, START_OF_1900]), ReadOptions::new()));
    assert!(!is_read(micros([START_OF_1900 - 1]), ReadOptions::new()));

    let refusing_only_int96 = ReadOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Corrected)
        .with_int96_rebase_mode(RebaseMode::Exception);
    assert!(is_read(micros([HYBRID_MICROS]), refusing_only_int96));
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

/// Reads the only column of `file`, with `field` as the supplied schema.
fn read_as(file: &Bytes, field: Field) -> ArrayRef {
    let options = ArrowReaderOptions::new().with_schema(Schema::new(vec![field]).into());
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options);
    let rows = collect(builder.unwrap().build().unwrap()).unwrap();
    rows.column(0).clone()
}

#[test]
fn int96_comes_back_in_the_unit_asked_for_or_not_at_all() {
    let before_1900 = -3_000_000_000_123_456_789;
    let file = as_int96(&batch([("at", nanos([before_1900, 1]))]), for_spark());
    for (unit, nanos_per_tick) in [
        (TimeUnit::Second, 1_000_000_000),
        (TimeUnit::Millisecond, 1_000_000),
        (TimeUnit::Microsecond, 1000),
        (TimeUnit::Nanosecond, 1),
    ] {
        let expected = [before_1900, 1].map(|nanos| nanos.div_euclid(nanos_per_tick));
        let by_option = read_with(&file, ReadOptions::new().with_int96_unit(unit)).unwrap();
        assert_eq!(values(&by_option["at"]), expected);

        let dictionary = DataType::Dictionary(
            Box::new(DataType::Int8),
            Box::new(DataType::Timestamp(unit, None)),
        );
        let by_schema = read_as(&file, Field::new("at", dictionary.clone(), true));
        assert_eq!(by_schema.data_type(), &dictionary);
        assert_eq!(values(&by_schema), expected);
    }

    let in_nanos = ReadOptions::new().with_int96_unit(TimeUnit::Nanosecond);
    let error = read_with(&load("spark-4.3.0-legacy-int96.parquet"), in_nanos).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overflow);
    assert_eq!(error.column(), Some("at"));
}

#[test]
fn a_supplied_schema_may_ask_for_dates_in_milliseconds() {
    let file = store(&batch([("day", days([HYBRID_DAY]))]), legacy_in("UTC"));
    let dates = read_as(&file, Field::new("day", DataType::Date64, true));
    assert_eq!(values(&dates), [i64::from(PROLEPTIC_DAY) * DAY / 1000]);
}

/// A legacy file in which one row means 0001-01-01, and another stores that day's proleptic number.
fn with_both_numbers_of_a_day() -> Bytes {
    let rows = batch([("day", days([PROLEPTIC_DAY, HYBRID_DAY, 0]))]);
    store(&rows, legacy_in("UTC"))
}

fn only_the_proleptic_day() -> RowFilter {
    let test = |rows: RecordBatch| eq(rows.column(0), &Date32Array::new_scalar(PROLEPTIC_DAY));
    let predicate = ArrowPredicateFn::new(ProjectionMask::all(), test);
    RowFilter::new(vec![Box::new(predicate)])
}

/// Builds a decoder, and turns it back into a builder.
fn resumed(builder: ParquetPushDecoderBuilder) -> ParquetPushDecoderBuilder {
    builder.build().unwrap().into_builder().unwrap()
}

#[test]
fn a_row_filter_sees_rebased_values_and_nothing_is_rebased_twice() {
    let file = with_both_numbers_of_a_day();
    let expected = [i64::from(PROLEPTIC_DAY)];

    let builder = open(&file).with_row_filter(only_the_proleptic_day());
    let rows = collect(builder.build().unwrap()).unwrap();
    assert_eq!(values(&rows["day"]), expected);

    let builder = resumed(push_builder(&file).with_row_filter(only_the_proleptic_day()));
    assert_eq!(column_of(&decode_pushed(&file, builder), "day"), expected);
}

#[cfg(feature = "async")]
#[tokio::test]
async fn the_async_readers_row_filter_sees_rebased_values() {
    use futures::TryStreamExt;

    let filtered_stream = async || {
        let input = std::io::Cursor::new(with_both_numbers_of_a_day());
        let builder = ParquetRecordBatchStreamBuilder::new(input).await.unwrap();
        builder
            .with_row_filter(only_the_proleptic_day())
            .build()
            .unwrap()
    };
    let expected = [i64::from(PROLEPTIC_DAY)];

    let batches: Vec<_> = filtered_stream().await.try_collect().await.unwrap();
    assert_eq!(column_of(&batches, "day"), expected);

    let first_group = filtered_stream().await.next_row_group().await.unwrap();
    let rows = collect(first_group.unwrap()).unwrap();
    assert_eq!(values(&rows["day"]), expected);
}

#[test]
fn statistics_and_page_index_are_proleptic_and_misleading_parts_are_withheld() {
    // The leap day and the next day both become March 1, so these two instants swap their order.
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
        let groups = footer.row_groups();
        let pages = footer.page_index().unwrap().as_ref();
        let bounds = [
            (converter.row_group_mins(groups), low),
            (converter.row_group_maxes(groups), high),
            (converter.data_page_mins(pages, &[0]), low),
            (converter.data_page_maxes(pages, &[0]), high),
        ];
        for (found, expected) in bounds {
            assert_eq!(values(&found.unwrap())[0], expected, "{name}");
        }
    }

    let statistics = |column| footer.row_group(0).column(column).statistics().unwrap();
    assert!(statistics(0).min_is_exact());
    assert!(!statistics(1).min_is_exact());
    assert_eq!(footer.row_group(0).sorting_columns().unwrap(), &order[..1]);
    let has_bloom_filter = |column| {
        let filter = builder.get_row_group_column_bloom_filter(0, column);
        filter.unwrap().is_some()
    };
    assert_eq!([0, 1, 2].map(has_bloom_filter), [false, false, true]);

    // The bounds of a footer that is rebased already must not be rebased again.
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
    let read_on_a_thread = |mode| {
        let options = ReadOptions::new().with_datetime_rebase_mode(mode);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), footer.clone());
        let reader = builder
            .with_rebase_options(options)
            .unwrap()
            .build()
            .unwrap();
        std::thread::spawn(|| values(&collect(reader).unwrap()["day"]))
    };

    let legacy = read_on_a_thread(RebaseMode::Legacy);
    let corrected = read_on_a_thread(RebaseMode::Corrected);
    assert_eq!(legacy.join().unwrap(), [i64::from(PROLEPTIC_DAY)]);
    assert_eq!(corrected.join().unwrap(), [i64::from(HYBRID_DAY)]);
}

#[test]
fn input_that_is_not_a_whole_file_is_an_error() {
    let file = load("spark-2.4.8-int96.parquet");
    for input in [
        Bytes::new(),
        "id,day\n1,0001-01-01\n".into(),
        file.slice(..file.len() - 1),
    ] {
        let error = ParquetRecordBatchReader::try_new(input, 1).unwrap_err();
        assert_eq!(Error::from(error).kind(), ErrorKind::InvalidFile);
    }
    assert!(open(&file).with_row_groups(vec![1]).build().is_err());
}

#[test]
fn a_resumed_decoder_drops_a_cleared_filter_and_keeps_the_options_that_it_pruned_by() {
    let file = store(&batch([("id", ints(0..2))]), marked(&[]));
    let nothing = ArrowPredicateFn::new(ProjectionMask::all(), |rows| {
        Ok(vec![false; rows.num_rows()].into())
    });
    let filtered = push_builder(&file).with_row_filter(RowFilter::new(vec![Box::new(nothing)]));
    let cleared = resumed(filtered).with_row_filter(RowFilter::new(vec![]));
    assert_eq!(column_of(&decode_pushed(&file, cleared), "id"), [0, 1]);

    let pruned = || {
        let builder = push_builder(&file).with_predicate(Column::new("id").eq(1));
        resumed(builder.unwrap())
    };
    assert_eq!(column_of(&decode_pushed(&file, pruned()), "id"), [1]);
    let with_other_options = pruned().with_rebase_options(in_los_angeles()).unwrap();
    assert_mentions(with_other_options.build().unwrap_err(), &["rebase options"]);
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
        assert!(index.has_column_indexes());
        assert_eq!(index.has_offset_indexes(), is_loaded);
    }
}
