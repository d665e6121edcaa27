//! A sentinel that disproves an assumption is an error in every reader, and a sound file is never refused.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{
    ArrayRef, RecordBatch, TimestampMicrosecondArray, TimestampNanosecondArray,
};
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::parquet::DecodeResult;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet_rebase::{Column, Error, ErrorKind, ReadOptions, Reason, RebaseMode};

use crate::support::*;

const HOUR: i64 = DAY / 24;
/// Midnight in Los Angeles, as Spark 2.4 stores 0001-01-01 and 1753-01-01, and as Spark 4 stores the first.
const HYBRID_MIDNIGHT: i64 = HYBRID_DAY as i64 * DAY + 8 * HOUR;
const MIDNIGHT_OF_1753: i64 = -79_257 * DAY + 8 * HOUR;
const PROLEPTIC_MIDNIGHT: i64 = -62_135_568_422_000_000;

fn by_spark_2_4() -> WriterPropertiesBuilder {
    marked(&[("version", "2.4.8")]).set_created_by("parquet-mr version 1.10.1".to_owned())
}

fn by_duckdb() -> WriterPropertiesBuilder {
    WriterProperties::builder().set_created_by("DuckDB version v1.4.0".to_owned())
}

fn by_pyarrow_with(keys: &[(&str, &str)]) -> WriterPropertiesBuilder {
    marked(keys).set_created_by("parquet-cpp-arrow version 21.0.0".to_owned())
}

fn zoneless(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampMicrosecondArray::from_iter_values(values))
}

/// With and without bounds.
fn files_of(rows: &RecordBatch, properties: WriterPropertiesBuilder) -> [Bytes; 2] {
    [
        store(rows, properties.clone()),
        store(
            rows,
            properties.set_statistics_enabled(EnabledStatistics::None),
        ),
    ]
}

fn assert_is_contradicted(file: &Bytes, options: ReadOptions, way_out: &str) {
    let mut decoder = push_builder(file)
        .with_rebase_options(options.clone())
        .unwrap()
        .build()
        .unwrap();
    decoder
        .push_range(0..file.len() as u64, file.clone())
        .unwrap();
    let pushed = loop {
        match decoder.try_decode() {
            Ok(result) => assert!(
                matches!(result, DecodeResult::Data(_)),
                "the push decoder read it"
            ),
            Err(error) => break Error::from(error),
        }
    };
    for error in [read_with(file, options).unwrap_err(), pushed] {
        assert_eq!(error.kind(), ErrorKind::Contradicted, "{error}");
        assert_mentions(error, &[way_out]);
    }
}

fn in_paris() -> ReadOptions {
    ReadOptions::new().with_time_zone(zone("Europe/Paris"))
}

#[test]
fn a_sentinel_at_another_offset_disproves_the_callers_zone() {
    // Many rows are read page by page, and few batch by batch.
    for (sentinel, rows) in [
        (HYBRID_MIDNIGHT, 2),
        (MIDNIGHT_OF_1753, 2),
        (HYBRID_MIDNIGHT, 10_000),
    ] {
        let stored = micros([0, sentinel].into_iter().cycle().take(rows));
        for file in files_of(&batch([("at", stored)]), by_spark_2_4()) {
            assert_is_contradicted(&file, in_paris(), "-08:00");
            read_with(&file, in_paris().with_trust_time_zone(true)).unwrap();
            read_with(&file, in_los_angeles()).unwrap();
        }
    }
    assert_is_contradicted(&field_file("customers"), in_paris(), "`trust_time_zone`");
}

#[test]
fn a_zone_that_the_file_records_is_a_fact() {
    read(&store(
        &batch([("at", micros([HYBRID_MIDNIGHT]))]),
        legacy_in("Europe/Paris"),
    ));
}

#[test]
fn a_filter_does_not_pass_over_a_contradiction() {
    let rows = batch([("at", micros([HYBRID_MIDNIGHT, 0]))]);
    let file = store(&rows, by_spark_2_4().set_max_row_group_row_count(Some(1)));
    let is_first_day = Column::new("at")
        .eq("0001-01-01 00:00:00")
        .with_time_zone(zone("Europe/Paris"));
    let builder = open(&file)
        .with_rebase_options(in_paris())
        .unwrap()
        .with_predicate(is_first_day)
        .unwrap();
    let error = builder
        .build()
        .map_err(Error::from)
        .and_then(collect)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Contradicted);
}

#[test]
fn values_that_do_not_rest_on_the_zone_are_read() {
    let rows = batch([
        ("day", days([HYBRID_DAY, 0])),
        ("at", micros([HYBRID_MIDNIGHT, 0])),
    ]);
    let file = store(&rows, by_spark_2_4().set_max_row_group_row_count(Some(1)));
    let start = || open(&file).with_rebase_options(in_paris()).unwrap();
    let only_days = ProjectionMask::leaves(start().parquet_schema(), [0]);
    collect(start().with_projection(only_days).build().unwrap()).unwrap();
    collect(start().with_row_groups(vec![1]).build().unwrap()).unwrap();
}

#[test]
fn several_times_on_a_sentinels_day_prove_nothing_even_in_batches_of_one() {
    let opening_hours = micros(
        [3, 9, 17]
            .map(|hour| HYBRID_MIDNIGHT + hour * HOUR)
            .into_iter()
            .chain([0]),
    );
    for file in files_of(&batch([("opens", opening_hours)]), by_spark_2_4()) {
        let builder = open(&file).with_rebase_options(in_los_angeles()).unwrap();
        let read = collect(builder.with_batch_size(1).build().unwrap()).unwrap();
        assert_eq!(values(&read["opens"])[0], PROLEPTIC_MIDNIGHT + 3 * HOUR);
    }
}

#[test]
fn the_hybrid_sentinel_disproves_a_proleptic_writer_and_one_option_reads_the_copy() {
    let copied = in_los_angeles().with_copied_from_legacy(true);
    for (stored, right) in [
        (days([0, HYBRID_DAY]), i64::from(PROLEPTIC_DAY)),
        (micros([0, HYBRID_MIDNIGHT]), PROLEPTIC_MIDNIGHT),
        (zoneless([0, HYBRID_MIDNIGHT]), PROLEPTIC_MIDNIGHT),
    ] {
        for file in files_of(&batch([("value", stored.clone())]), by_duckdb()) {
            assert_is_contradicted(&file, in_los_angeles(), "`copied_from_legacy`");
            let read = read_with(&file, copied.clone()).unwrap();
            assert_eq!(values(&read["value"]), [0, right]);
            assert_ne!(
                read["value"].data_type(),
                &DataType::Timestamp(TimeUnit::Microsecond, None)
            );

            let as_it_is = ReadOptions::new().with_datetime_rebase_mode(RebaseMode::Corrected);
            assert_eq!(&read_with(&file, as_it_is).unwrap()["value"], &stored);
        }
    }
}

#[test]
fn one_columns_sentinel_stops_the_ancient_values_of_the_others() {
    let file = store(
        &batch([
            ("day", days([HYBRID_DAY])),
            ("at", zoneless([HYBRID_MICROS])),
        ]),
        by_duckdb(),
    );
    let builder = open(&file);
    assert_eq!(builder.decision().datetime_reason(), Reason::HybridSentinel);
    let only_times = ProjectionMask::leaves(builder.parquet_schema(), [1]);
    let error = collect(builder.with_projection(only_times).build().unwrap()).unwrap_err();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::Contradicted, Some("at"))
    );
}

#[test]
fn a_column_that_goes_back_further_has_no_sentinel() {
    for file in files_of(
        &batch([("day", days([HYBRID_DAY, HYBRID_DAY - 1]))]),
        by_duckdb(),
    ) {
        collect(open(&file).with_batch_size(1).build().unwrap()).unwrap();
    }
}

#[test]
fn the_proleptic_sentinel_disproves_borrowed_keys_a_legacy_mode_and_a_copy() {
    let rows = batch([("day", days([PROLEPTIC_DAY, 0]))]);
    for file in files_of(&rows, by_pyarrow_with(&[("version", "2.4.8")])) {
        assert_is_contradicted(&file, ReadOptions::new(), "`ignore_footer`");
    }
    for file in files_of(&rows, by_duckdb()) {
        assert_is_contradicted(
            &file,
            ReadOptions::new().with_datetime_rebase_mode(RebaseMode::Legacy),
            "`unknown_calendar`",
        );
        assert_is_contradicted(
            &file,
            ReadOptions::new().with_copied_from_legacy(true),
            "without `copied_from_legacy`",
        );
    }
    assert_eq!(
        values(&read(&store(&rows, by_spark_2_4()))["day"])[0],
        i64::from(PROLEPTIC_DAY) + 2
    );
}

#[test]
fn copied_from_legacy_leaves_corrected_files_alone() {
    let rows = batch([
        ("day", days([-353_920])),
        ("at", zoneless([PROLEPTIC_MICROS])),
    ]);
    for file in [
        write(&rows, Default::default()).unwrap(),
        store(&rows, by_pyarrow_with(&[("version", "3.5.0")])),
    ] {
        assert_eq!(
            read_with(&file, in_los_angeles().with_copied_from_legacy(true))
                .unwrap()
                .columns(),
            rows.columns()
        );
    }
}

#[test]
fn a_copy_through_nanoseconds_is_lost() {
    // pyarrow wraps the hybrid 0001-01-01 into 1754.
    let wrapped = Arc::new(TimestampNanosecondArray::from(vec![
        HYBRID_MIDNIGHT.wrapping_mul(1000),
    ]));
    let file = store(&batch([("at", wrapped)]), by_pyarrow_with(&[]));
    let error = read_with(&file, in_los_angeles().with_copied_from_legacy(true)).unwrap_err();
    assert_mentions(error, &["1754", "convert the original"]);
}
