//! Which Avro values are rebased, and what decides it.

use parquet_rebase::arrow::array::AsArray;
use parquet_rebase::avro::{AvroReaderBuilder, CompressionCodec};
use parquet_rebase::{ErrorKind, ReadOptions, RebaseMode, Result};
use serde_json::{Value, json};

use super::{LEGACY, container, logical, read, read_default, reading_into, write_configured};
use crate::support::*;

#[test]
fn every_codec_stores_hybrid_values_and_reads_them_back() {
    use CompressionCodec::*;
    let rows = |day, at| batch([("day", days([day; 3000])), ("at", micros([at; 3000]))]);
    let proleptic = rows(PROLEPTIC_DAY, PROLEPTIC_MICROS);
    let hybrid = rows(HYBRID_DAY, HYBRID_MICROS);
    let as_stored = ReadOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Corrected)
        .with_ignore_footer(true);
    for codec in [
        None,
        Some(Deflate),
        Some(Snappy),
        Some(ZStandard),
        Some(Bzip2),
        Some(Xz),
    ] {
        let file = write_configured(&proleptic, |builder| builder.with_compression(codec)).unwrap();
        assert_eq!(read_default(&file).unwrap().columns(), proleptic.columns());

        let never_rebasing = AvroReaderBuilder::new().with_rebase_options(as_stored.clone());
        let stored = read(&file, never_rebasing).unwrap();
        assert_eq!(stored.columns(), hybrid.columns());
    }
}

/// What a stored [`HYBRID_DAY`] is read as, under these header keys and Spark options.
fn day_read(keys: &[(&str, &str)], options: &[(&str, &str)]) -> Result<i32> {
    let fields = json!([{"name": "day", "type": logical("date")}]);
    let file = container(fields, keys, &[HYBRID_DAY.into()]);
    let builder = AvroReaderBuilder::from_spark_options(options.iter().copied())?;
    let rows = read(&file, builder)?;
    Ok(values(&rows["day"])[0] as i32)
}

#[test]
fn the_header_or_the_option_gives_the_mode() {
    let error = day_read(&[], &[]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AncientValue);

    for (name, value, expected) in [
        ("datetimeRebaseMode", "LEGACY", PROLEPTIC_DAY),
        (
            "spark.sql.avro.datetimeRebaseModeInRead",
            "CORRECTED",
            HYBRID_DAY,
        ),
    ] {
        assert_eq!(day_read(&[], &[(name, value)]).unwrap(), expected, "{name}");
    }
    for (key, value, expected) in [
        ("org.apache.spark.version", "2.4.8", PROLEPTIC_DAY),
        ("writer.proleptic", "false", PROLEPTIC_DAY),
        ("writer.proleptic", "true", HYBRID_DAY),
    ] {
        assert_eq!(day_read(&[(key, value)], &[]).unwrap(), expected, "{key}");
    }
}

#[test]
fn unions_are_rebased_and_local_timestamps_are_not() {
    let fields = json!([
        {"name": "u", "type": ["string", logical("date")]},
        {"name": "local", "type": logical("local-timestamp-micros")},
    ]);
    let date_branch = 1;
    let file = container(
        fields,
        &LEGACY,
        &[date_branch, HYBRID_DAY.into(), HYBRID_MICROS],
    );

    let rows = read_default(&file).unwrap();
    let day = rows["u"].as_union().value(0);
    assert_eq!(values(&day), [i64::from(PROLEPTIC_DAY)]);
    assert_eq!(values(&rows["local"]), [HYBRID_MICROS]);
}

#[test]
fn a_bare_integer_is_a_date_or_millis_only_where_the_calendars_agree() {
    let read_as = |stored: &Value, wanted: &Value, number: i64| {
        let file = container(json!([{"name": "c", "type": stored}]), &LEGACY, &[number]);
        let reader = reading_into(json!([{"name": "c", "type": wanted}]));
        read(&file, reader).map(|rows| values(&rows["c"]))
    };
    let pairs = [
        (json!("int"), "date", HYBRID_DAY.into()),
        (json!("long"), "timestamp-millis", HYBRID_MICROS / 1000),
    ];
    for (bare, temporal, ancient) in pairs {
        for (stored, wanted) in [(&bare, &logical(temporal)), (&logical(temporal), &bare)] {
            assert_eq!(read_as(stored, wanted, -5).unwrap(), [-5]);
            let error = read_as(stored, wanted, ancient).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::AncientValue);
        }
    }
    let error = read_as(&json!("long"), &logical("timestamp-micros"), 5).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::SchemaMismatch);
}
