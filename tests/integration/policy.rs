//! Which mode and zone a file is read in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parquet_rebase::RebaseMode::{self, *};
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::{
    Decision, ErrorKind, ReadOptions, Reason, TimeZoneSource, TimestampType, WriteOptions,
};

use crate::support::*;

const OLD_MR: &str = "parquet-mr version 1.10.1 (build a89d)";
const NEW_MR: &str = "parquet-mr version 1.11.0";
const SCHEMA_KEY: (&str, &str) = ("org.apache.spark.sql.parquet.row.metadata", "{}");

/// The decision for a file with this `created_by` and these footer keys.
fn decide(writer: &str, keys: &[(&str, &str)], options: ReadOptions) -> Decision {
    let properties = marked(keys).set_created_by(writer.to_owned());
    let file = store(&batch([("day", days([0]))]), properties);
    let builder = open(&file).with_rebase_options(options).unwrap();
    builder.decision().clone()
}

/// The mode for dates and INT64 timestamps, and the mode for INT96.
fn modes(decision: &Decision) -> (RebaseMode, RebaseMode) {
    (
        decision.datetime_rebase_mode(),
        decision.int96_rebase_mode(),
    )
}

fn spark_options(options: &[(&str, &str)]) -> ReadOptions {
    ReadOptions::from_spark_options(options.iter().copied()).unwrap()
}

#[test]
fn the_footer_decides_by_the_first_rule_that_applies() {
    let hive = ("writer.time.zone", "UTC");
    let cases: [(&str, &[_], _, _); 19] = [
        (
            OLD_MR,
            &[("version", "2.4.6")],
            (Legacy, Legacy),
            Reason::SparkVersion,
        ),
        (
            OLD_MR,
            &[("version", "3.0.0"), SCHEMA_KEY],
            (Corrected, Legacy),
            Reason::SparkVersion,
        ),
        (
            NEW_MR,
            &[("version", "3.1.1-amzn-0")],
            (Corrected, Corrected),
            Reason::SparkVersion,
        ),
        (
            NEW_MR,
            &[("version", "10.0-SNAPSHOT")],
            (Corrected, Corrected),
            Reason::SparkVersion,
        ),
        (
            NEW_MR,
            &[("version", "3.5.0"), ("legacyDateTime", "")],
            (Legacy, Corrected),
            Reason::LegacyKey,
        ),
        (
            NEW_MR,
            &[("version", "3.5.0"), ("legacyINT96", "")],
            (Corrected, Legacy),
            Reason::SparkVersion,
        ),
        (
            NEW_MR,
            &[("legacyDateTime", "")],
            (Legacy, Exception),
            Reason::LegacyKey,
        ),
        (OLD_MR, &[SCHEMA_KEY], (Legacy, Legacy), Reason::OldSpark),
        (
            "parquet-mr",
            &[SCHEMA_KEY],
            (Legacy, Legacy),
            Reason::OldSpark,
        ),
        (
            NEW_MR,
            &[SCHEMA_KEY],
            (Exception, Exception),
            Reason::Unmarked,
        ),
        (NEW_MR, &[hive], (Corrected, Corrected), Reason::HiveKeys),
        (
            NEW_MR,
            &[hive, ("writer.zone.conversion.legacy", "false")],
            (Corrected, Legacy),
            Reason::HiveKeys,
        ),
        (
            NEW_MR,
            &[("writer.date.proleptic", "false")],
            (Legacy, Legacy),
            Reason::HiveKeys,
        ),
        (
            NEW_MR,
            &[hive, ("writer.date.proleptic", "true")],
            (Corrected, Legacy),
            Reason::HiveKeys,
        ),
        (
            "parquet-mr-trino version 400",
            &[hive],
            (Corrected, Corrected),
            Reason::ProlepticWriter,
        ),
        (
            "DuckDB",
            &[("other.key", "")],
            (Corrected, Corrected),
            Reason::ProlepticWriter,
        ),
        (
            "parquet-cpp-arrow",
            &[SCHEMA_KEY],
            (Exception, Exception),
            Reason::Unmarked,
        ),
        (
            "DuckDB",
            &[("version", "three")],
            (Exception, Exception),
            Reason::Unmarked,
        ),
        (OLD_MR, &[], (Exception, Exception), Reason::Unmarked),
    ];
    for (writer, keys, expected, reason) in cases {
        let decision = decide(writer, keys, ReadOptions::new());
        assert_eq!(modes(&decision), expected, "{writer} {keys:?}");
        assert_eq!(decision.datetime_reason(), reason, "{writer} {keys:?}");
    }
}

#[derive(Clone, Copy)]
enum KeyPlace {
    Footer,
    ArrowSchema,
}

/// The mode for an empty file by plain `parquet`, which has `key` in this place only.
fn mode_with_key(key: &str, place: KeyPlace) -> RebaseMode {
    use parquet_rebase::parquet::arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions};

    let schema = batch([("day", days([0]))]).schema().as_ref().clone();
    let schema = Arc::new(schema.with_metadata([(key, "")]));
    let options = match place {
        KeyPlace::Footer => ArrowWriterOptions::new()
            .with_skip_arrow_metadata(true)
            .with_properties(marked(&[(key, "")]).build()),
        KeyPlace::ArrowSchema => ArrowWriterOptions::new().with_properties(marked(&[]).build()),
    };
    let writer = ArrowWriter::try_new_with_options(Vec::new(), schema, options).unwrap();
    let file = writer.into_inner().unwrap().into();
    open(&file).decision().datetime_rebase_mode()
}

#[test]
fn a_spark_key_counts_inside_the_arrow_schema_too() {
    let (sparks_key, _) = SCHEMA_KEY;
    for place in [KeyPlace::ArrowSchema, KeyPlace::Footer] {
        assert_eq!(mode_with_key(sparks_key, place), Exception);
        assert_eq!(mode_with_key("other.key", place), Corrected);
    }
    let hives_key = "writer.time.zone";
    assert_eq!(mode_with_key(hives_key, KeyPlace::ArrowSchema), Exception);
}

#[test]
fn options_yield_to_a_spark_version_unless_the_footer_is_ignored() {
    let corrected = || ReadOptions::new().with_datetime_rebase_mode(Corrected);
    let decision = decide(OLD_MR, &[SCHEMA_KEY], corrected());
    assert_eq!(modes(&decision), (Corrected, Legacy));
    assert_eq!(decision.datetime_reason(), Reason::Options);
    assert_eq!(decision.int96_reason(), Reason::OldSpark);

    let modes_for_2_4 = |options| modes(&decide(OLD_MR, &[("version", "2.4.8")], options));
    assert_eq!(modes_for_2_4(corrected()), (Legacy, Legacy));
    for (options, expected) in [
        (corrected(), (Corrected, Exception)),
        (ReadOptions::new(), (Exception, Exception)),
        (in_los_angeles(), (Legacy, Legacy)),
    ] {
        assert_eq!(modes_for_2_4(options.with_ignore_footer(true)), expected);
    }
}

#[test]
fn the_zone_is_the_footers_then_the_callers() {
    use TimeZoneSource::{Footer, Options};
    let zone_of = |keys: &[(&str, &str)], options| {
        let decision = decide(NEW_MR, keys, options);
        (
            decision.time_zone().unwrap().to_string(),
            decision.time_zone_source().unwrap(),
        )
    };
    let hive = ("writer.time.zone", "Asia/Tokyo");
    let cases: [(&[_], _, _); 8] = [
        (&[("timeZone", "Asia/Tokyo")], "Asia/Tokyo", Footer),
        (&[("timeZone", "+05:30")], "UTC", Footer),
        (&[("timeZone", "GMT+05:30")], "GMT+05:30", Footer),
        (&[("timeZone", "Mars/Olympus")], LOS_ANGELES, Options),
        (&[], LOS_ANGELES, Options),
        (&[hive], "UTC", Footer),
        (
            &[hive, ("writer.zone.conversion.legacy", "true")],
            "Asia/Tokyo",
            Footer,
        ),
        (&[hive, ("version", "2.4.8")], LOS_ANGELES, Options),
    ];
    for (keys, id, source) in cases {
        assert_eq!(
            zone_of(keys, in_los_angeles()),
            (id.to_owned(), source),
            "{keys:?}"
        );
    }
    let ignoring_the_footer = in_los_angeles().with_ignore_footer(true);
    assert_eq!(
        zone_of(&[("timeZone", "Asia/Tokyo")], ignoring_the_footer),
        (LOS_ANGELES.to_owned(), Options)
    );
}

#[test]
fn a_zone_is_needed_only_by_an_ancient_timestamp() {
    let file = |at: i64| {
        store(
            &batch([("day", days([HYBRID_DAY])), ("at", micros([at]))]),
            legacy_in("Mars/Olympus"),
        )
    };
    assert_eq!(values(&read(&file(-1))["day"]), [i64::from(PROLEPTIC_DAY)]);
    let error = read_with(&file(HYBRID_MICROS), ReadOptions::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MissingTimeZone);
    assert_eq!(error.column(), Some("at"));
    assert_mentions(error, &["Mars/Olympus", "`time_zone`", "system"]);

    for (stored, expected) in [(-1, -1), (HYBRID_MICROS, PROLEPTIC_MICROS)] {
        let was_used = Arc::new(AtomicBool::new(false));
        let flag = was_used.clone();
        let options = ReadOptions::new().with_fallback_time_zone(zone(LOS_ANGELES), move || {
            flag.store(true, Ordering::Relaxed)
        });
        assert_eq!(
            values(&read_with(&file(stored), options).unwrap()["at"]),
            [expected]
        );
        assert_eq!(was_used.load(Ordering::Relaxed), stored != expected);
    }
}

#[test]
fn sparks_read_options_parse_in_every_spelling() {
    let old_switch = "spark.sql.legacy.parquet.rebaseDateTime.enabled";
    let cases: [(&[_], _); 7] = [
        (
            &[
                ("datetimeRebaseMode", "LEGACY"),
                ("INT96_REBASE_MODE", "corrected"),
            ],
            (Legacy, Corrected),
        ),
        (
            &[("spark.sql.parquet.int96RebaseModeInRead", "Legacy")],
            (Exception, Legacy),
        ),
        (
            &[(
                "spark.sql.legacy.parquet.datetimeRebaseModeInRead",
                "CORRECTED",
            )],
            (Corrected, Exception),
        ),
        (
            &[("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")],
            (Exception, Exception),
        ),
        (&[(old_switch, "true")], (Legacy, Legacy)),
        (&[(old_switch, "FALSE")], (Corrected, Legacy)),
        (
            &[("datetimeRebaseMode", "CORRECTED"), (old_switch, "true")],
            (Corrected, Legacy),
        ),
    ];
    for (options, expected) in cases {
        assert_eq!(
            modes(&decide(NEW_MR, &[], spark_options(options))),
            expected,
            "{options:?}"
        );
    }
    let all = spark_options(&[
        ("ignoreFooter", "true"),
        ("spark.sql.session.timeZone", "PST"),
    ]);
    assert_eq!(
        decide(NEW_MR, &[("timeZone", "UTC")], all).time_zone(),
        Some(&zone(LOS_ANGELES))
    );
    use TimeUnit::*;
    for (text, unit) in [
        ("s", Second),
        ("MILLIS", Millisecond),
        ("us", Microsecond),
        ("nanos", Nanosecond),
    ] {
        let builder = open(&load("spark-2.4.8-int96.parquet"))
            .with_rebase_options(spark_options(&[("int96Unit", text)]))
            .unwrap();
        assert_eq!(
            builder.schema().field(2).data_type(),
            &DataType::Timestamp(unit, Some("UTC".into()))
        );
    }
    for key in [
        "datetimeRebaseMode",
        "timeZone",
        "ignoreFooter",
        "int96Unit",
        old_switch,
    ] {
        assert_mentions(
            ReadOptions::from_spark_options([(key, "wrong")]).unwrap_err(),
            &["\"wrong\""],
        );
    }
}

#[test]
fn sparks_write_options_parse() {
    let parsed =
        |options: &[(&str, &str)]| WriteOptions::from_spark_options(options.iter().copied());
    let rows = batch([("at", micros([PROLEPTIC_MICROS]))]);
    let options = [
        ("spark.sql.parquet.int96RebaseModeInWrite", "LEGACY"),
        ("outputTimestampType", "INT96"),
        ("timeZone", "PST"),
    ];
    let file = write(&rows, parsed(&options).unwrap()).unwrap();
    assert_eq!(values(&read_plain(&file)["at"]), [HYBRID_MICROS]);
    assert_eq!(modes(open(&file).decision()), (Corrected, Legacy));

    let for_2_4 = ("for_spark_2_4", "true");
    let in_pst = ("timeZone", "PST");
    let in_millis = [
        for_2_4,
        ("timestampType", "TIMESTAMP_MILLIS"),
        ("allowTruncation", "true"),
        in_pst,
    ];
    let file = write(&rows, parsed(&in_millis).unwrap()).unwrap();
    let stored = values(&read_plain(&file)["at"]);
    assert_eq!(stored, [HYBRID_MICROS.div_euclid(1000)]);
    assert_eq!(
        "Micros".parse::<TimestampType>().unwrap(),
        TimestampType::Micros
    );
    let refusing = parsed(&[for_2_4, in_pst, ("datetimeRebaseMode", "EXCEPTION")]).unwrap();
    assert_eq!(
        write(&rows, refusing).unwrap_err().kind(),
        ErrorKind::AncientValue
    );
    for mode in ["datetimeRebaseMode", "int96RebaseMode"] {
        let error = parsed(&[for_2_4, in_pst, (mode, "CORRECTED")]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidOption);
    }
    let error = parsed(&[("zonelessAsWallClock", "true")]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MissingTimeZone);
}

#[test]
fn every_option_survives_its_string_form() {
    let text = "datetime_rebase_mode=legacy,int96_rebase_mode=exception,time_zone=GMT+05:30,ignore_footer=true,\
                int96_unit=nanos";
    let read: ReadOptions = text.parse().unwrap();
    assert_eq!(read.to_string(), text);
    assert_eq!(read.datetime_rebase_mode(), Legacy);
    assert_eq!(read.int96_rebase_mode(), Exception);
    assert_eq!(read.time_zone(), Some(&zone("+05:30")));
    assert_eq!(read.int96_unit(), Some(TimeUnit::Nanosecond));

    let text = "for_spark_2_4=true,datetime_rebase_mode=legacy,int96_rebase_mode=exception,output_time_zone=UTC,\
                timestamp_type=int96,allow_truncation=true,zoneless_as_wall_clock=true,allow_moved_labels=true";
    let write: WriteOptions = text.parse().unwrap();
    assert_eq!(write.to_string(), text);
    assert_eq!(write.datetime_rebase_mode(), Legacy);
    assert_eq!(write.int96_rebase_mode(), Exception);
    assert_eq!(write.timestamp_type(), Some(TimestampType::Int96));
    assert!(write.is_for_spark_2_4());
    assert!(write.zoneless_as_wall_clock());
    assert!(write.allow_moved_labels());

    assert_eq!(ReadOptions::new().to_string(), "");
    assert_mentions(
        "time_zoen=UTC".parse::<ReadOptions>().unwrap_err(),
        &["no option \"time_zoen\""],
    );
    assert_mentions(
        "ignore_footer=yes".parse::<ReadOptions>().unwrap_err(),
        &["ignore_footer", "true or false"],
    );
}

#[test]
fn a_value_that_both_calendars_read_alike_is_ambiguous_only_on_request() {
    // 1899-12-31 23:00 UTC, and 0250-01-01: in the third century the two calendars agree.
    let rows = batch([
        ("at", micros([-2_208_992_400_000_000])),
        ("day", days([-628_217])),
    ]);
    let file = store(&rows, unmarked());
    let in_utc = || ReadOptions::new().with_time_zone(zone("UTC"));
    assert_eq!(read_with(&file, in_utc()).unwrap(), rows);

    let refused = [
        ReadOptions::new(),
        ReadOptions::new().with_fallback_time_zone(zone("UTC"), || {}),
        ReadOptions::new().with_time_zone(zone("Europe/Paris")),
        in_utc().with_datetime_rebase_mode(Exception),
    ];
    for options in refused {
        assert_eq!(
            read_with(&file, options).unwrap_err().kind(),
            ErrorKind::AncientValue
        );
    }
}

#[test]
fn dates_are_legacy_if_only_hive_1_can_have_written_the_file() {
    let by_hive_1_2 = field_file("hive-1.2-nan");
    assert_eq!(modes(open(&by_hive_1_2).decision()), (Legacy, Exception));
    assert_eq!(
        open(&by_hive_1_2).decision().datetime_reason(),
        Reason::OldHive
    );

    let mut by_later_hive = by_hive_1_2.to_vec();
    let version = position_of(b"1.6.0", &by_hive_1_2);
    by_later_hive[version..][..5].copy_from_slice(b"1.8.0");
    assert_eq!(
        modes(open(&by_later_hive.into()).decision()),
        (Exception, Exception)
    );
}
