//! What the setting for Spark 2.4 converts and refuses. `tests/spark` shows the results to a real Spark.

use std::sync::Arc;

use parquet_rebase::ErrorKind;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::DataType::*;
use parquet_rebase::arrow::datatypes::{IntervalUnit, TimeUnit};
use parquet_rebase::parquet::basic::{Compression, Encoding};
use parquet_rebase::parquet::file::properties::WriterVersion;

use crate::support::*;

#[test]
fn types_that_spark_lacks_are_converted_without_loss() {
    let utc = |unit| Timestamp(unit, Some("UTC".into()));
    let cases: [(ArrayRef, _); 8] = [
        (Arc::new(UInt8Array::from(vec![u8::MAX])), Int16),
        (Arc::new(UInt16Array::from(vec![u16::MAX])), Int32),
        (Arc::new(UInt32Array::from(vec![u32::MAX])), Int64),
        (
            Arc::new(UInt64Array::from(vec![u64::MAX])),
            Decimal128(20, 0),
        ),
        (
            cast(&Float32Array::from(vec![1.5]), &Float16).unwrap(),
            Float32,
        ),
        (cast(&days([PROLEPTIC_DAY]), &Date64).unwrap(), Date32),
        (
            cast(&micros([-20_000_000_000_000_000]), &utc(TimeUnit::Second)).unwrap(),
            utc(TimeUnit::Millisecond),
        ),
        (
            nanos([-5_000_000_000_000_001_000]),
            utc(TimeUnit::Microsecond),
        ),
    ];
    for (given, becomes) in cases {
        let schema_key = marked(&[("org.apache.spark.sql.parquet.row.metadata", "{}")]);
        let file = write_with(&batch([("c", given.clone())]), for_spark(), schema_key).unwrap();
        assert_eq!(
            read(&file)["c"].as_ref(),
            cast(&given, &becomes).unwrap().as_ref()
        );
        assert_eq!(footer_key(&file, "row.metadata"), None);
    }
}

#[test]
fn what_has_no_lossless_form_is_refused_by_path() {
    for kind in [
        Time32(TimeUnit::Second),
        Duration(TimeUnit::Second),
        Interval(IntervalUnit::DayTime),
        Decimal256(39, 0),
    ] {
        let nested = StructArray::from(batch([("inner", new_null_array(&kind, 1))]));
        let error = write(&batch([("outer", Arc::new(nested))]), for_spark()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert_eq!(error.column(), Some("outer.inner"));
    }

    let with_a_space = batch([("a b", ints([1]))]);
    let error = write(&with_a_space, for_spark()).unwrap_err();
    assert_eq!(error.column(), Some("a b"));

    let equal_but_for_case = batch([("a", ints([1])), ("A", ints([1]))]);
    let error = write(&equal_but_for_case, for_spark()).unwrap_err();
    assert_eq!(error.column(), Some("A"));
}

#[test]
fn a_zoneless_timestamp_is_refused_or_taken_as_a_wall_clock() {
    // 1001-01-01 01:02:03.123456, and noon on 2020-07-01.
    let rows = batch([(
        "at",
        Arc::new(TimestampMicrosecondArray::from(vec![
            -353_920 * DAY + 3_723_123_456,
            1_593_604_800_000_000,
        ])),
    )]);
    assert_mentions(
        write(&rows, for_spark()).unwrap_err(),
        &["`zoneless_as_wall_clock`"],
    );
    let file = write(&rows, for_spark().with_zoneless_as_wall_clock(true)).unwrap();
    assert_eq!(
        read_plain(&file)["at"].as_ref(),
        micros([HYBRID_MICROS, 1_593_630_000_000_000]).as_ref()
    );
}

#[test]
fn a_wall_clock_is_stored_at_the_zones_standard_offset_until_1900() {
    // 1883-11-18 00:00, before Los Angeles left local mean time, 1890-01-01, and 1899-12-31 15:59:59.
    let clocks =
        [-2_717_712_000, -2_524_521_600, -2_209_017_601].map(|second: i64| second * 1_000_000);
    let rows = batch([(
        "at",
        Arc::new(TimestampMicrosecondArray::from(clocks.to_vec())),
    )]);
    for (id, offset) in [(LOS_ANGELES, -8 * 3600), ("Asia/Kolkata", 19_800)] {
        let options = for_spark()
            .with_output_time_zone(zone(id))
            .with_zoneless_as_wall_clock(true);
        assert_eq!(
            values(&read_plain(&write(&rows, options).unwrap())["at"]),
            clocks.map(|clock| clock - offset * 1_000_000)
        );
    }
}

#[test]
fn properties_that_break_spark_are_avoided_or_refused() {
    let rows = batch([("wide", cast(&ints([3, 3]), &Decimal128(38, 2)).unwrap())]);
    let file = write(&rows, for_spark()).unwrap();
    let footer = open(&file).metadata().clone();
    assert_eq!(footer.row_group(0).column(0).dictionary_page_offset(), None);

    let breaking = [
        marked(&[]).set_compression(Compression::LZ4_RAW),
        marked(&[]).set_encoding(Encoding::BYTE_STREAM_SPLIT),
        marked(&[]).set_writer_version(WriterVersion::PARQUET_2_0),
        marked(&[]).set_column_dictionary_enabled("wide".into(), true),
        marked(&[]).set_write_path_in_schema(false),
    ];
    for properties in breaking {
        assert_mentions(
            write_with(&rows, for_spark(), properties).unwrap_err(),
            &["Spark 2.4 cannot read"],
        );
    }
}
