//! Zone ids and wall clocks.

use parquet_rebase::calendar::{Label, hybrid_to_proleptic_micros, proleptic_to_hybrid_micros};
use parquet_rebase::{Column, ErrorKind, TimeZone};

use crate::support::*;

#[test]
fn ids_display_in_a_spelling_that_java_knows() {
    let spellings = [
        ("europe/PARIS", "Europe/Paris"),
        ("PST", LOS_ANGELES),
        ("ROC", "Asia/Taipei"),
        ("est", "GMT-05:00"),
        ("Z", "UTC"),
        ("ut", "UTC"),
        ("GMT+8", "GMT+08:00"),
        ("utc+2", "GMT+02:00"),
        ("-0330", "GMT-03:30"),
        ("+1:05", "GMT+01:05"),
        ("+0", "GMT+00:00"),
        ("+18:00:00", "GMT+18:00"),
        ("systemv/pst8pdt", "SystemV/PST8PDT"),
    ];
    for (given, shown) in spellings {
        assert_eq!(zone(given).to_string(), shown);
    }
}

#[test]
fn unknown_ids_are_refused() {
    for id in [
        "",
        "Mars/Olympus",
        "+",
        "+19",
        "+18:01",
        "+01:60",
        "+01:02:03",
        "+1:0:0:0",
        "+001",
        "++1",
        "+-1",
        "GMT+é",
        "+aé1",
    ] {
        assert_eq!(
            id.parse::<TimeZone>().unwrap_err().kind(),
            ErrorKind::InvalidOption,
            "{id}"
        );
    }
}

fn seconds_of(hours: i64, minutes: i64, seconds: i64) -> i64 {
    hours * 3600 + minutes * 60 + seconds
}

#[test]
fn a_zone_outside_the_table_follows_tzdb() {
    const SECOND: i64 = 1_000_000;
    // In seconds, and in UTC.
    const START_OF_1890: i64 = -2_524_521_600;
    const START_OF_1900: i64 = -2_208_988_800;

    // Local mean time in Ciudad Juárez was -07:05:56, and today's standard offset is -07:00.
    let year_1800 = -5_364_662_400_000_000;
    assert_eq!(
        hybrid_to_proleptic_micros(year_1800, &zone("America/Ciudad_Juarez")),
        year_1800 + seconds_of(0, 5, 56) * SECOND
    );
    // Coyhaique went from -04:48:16 to -04:42:45 as 1890 began. Today's standard offset is -03:00.
    let coyhaique = zone("America/Coyhaique");
    let change = (START_OF_1890 + seconds_of(4, 48, 16)) * SECOND;
    let before_change = seconds_of(1, 48, 16);
    let after_change = seconds_of(1, 42, 45);
    for (proleptic, seconds) in [
        (change - 1, before_change),
        (change, after_change),
        (START_OF_1900 * SECOND - 1, after_change),
        (START_OF_1900 * SECOND, 0),
    ] {
        let hybrid = proleptic - seconds * SECOND;
        assert_eq!(
            proleptic_to_hybrid_micros(proleptic, &coyhaique).unwrap(),
            hybrid
        );
        assert_eq!(hybrid_to_proleptic_micros(hybrid, &coyhaique), proleptic);
    }
}

fn wall_clock(instant: &str, zone_id: &str) -> String {
    let label: Label = instant.parse().unwrap();
    label.in_zone(&zone(zone_id)).unwrap().to_string()
}

#[test]
fn wall_clocks_keep_seconds_of_offset_and_far_daylight_saving_time() {
    assert_eq!(
        wall_clock("1850-01-01T12:00:00Z", LOS_ANGELES),
        "1850-01-01 04:07:02"
    );
    assert_eq!(
        wall_clock("-9999-01-01T12:00:00Z", LOS_ANGELES),
        "-9999-01-01 04:07:02"
    );
    assert_eq!(
        wall_clock("2020-01-01T12:00:00Z", "SystemV/PST8"),
        "2020-01-01 04:00:00"
    );
    // The second Sunday of March.
    for sunday in ["2100-03-14", "2150-03-08", "9999-03-14"] {
        assert_eq!(
            wall_clock(&format!("{sunday}T09:59:59Z"), LOS_ANGELES),
            format!("{sunday} 01:59:59")
        );
        assert_eq!(
            wall_clock(&format!("{sunday}T10:00:00Z"), LOS_ANGELES),
            format!("{sunday} 03:00:00")
        );
    }
    assert_eq!(
        Label::instant(0)
            .in_zone(&zone("SystemV/PST8PDT"))
            .unwrap_err()
            .kind(),
        ErrorKind::Unsupported
    );
}

#[test]
fn a_repeated_wall_clock_is_its_first_instant_and_a_skipped_one_an_error() {
    // 2020-11-01 08:30, 09:30 and 10:30 in UTC.
    let rows = batch([(
        "at",
        micros([0, 1, 2].map(|hour| (1_604_219_400 + hour * 3600) * 1_000_000)),
    )]);
    let matches = |text: &str| {
        Column::new("at")
            .eq(text)
            .with_time_zone(zone(LOS_ANGELES))
            .evaluate(&rows)
    };
    assert_eq!(
        matches("2020-11-01 01:30").unwrap(),
        vec![true, false, false].into()
    );
    assert_eq!(
        matches("2020-11-01 02:30").unwrap(),
        vec![false, false, true].into()
    );
    assert_mentions(
        matches("2020-03-08 02:30").unwrap_err(),
        &["skip 2020-03-08 02:30:00"],
    );
}
