//! The API on bare numbers. `parquet-rebase` tests the same code against Spark's files, and its answers for every zone.

use parquet_rebase_core::*;

/// 0001-01-01.
const HYBRID_DAY: i32 = -719_164;
const PROLEPTIC_DAY: i32 = -719_162;
/// 1001-01-01 01:02:03.123456 in Los Angeles, as Spark 2.4 and Spark 4 store it.
const HYBRID_MICROS: i64 = -30_578_137_076_876_544;
const PROLEPTIC_MICROS: i64 = -30_578_655_898_876_544;
const SPARK_2_4: [(&str, Option<&str>); 1] = [("org.apache.spark.version", Some("2.4.8"))];

fn los_angeles() -> TimeZone {
    "America/Los_Angeles".parse().unwrap()
}

fn rule(footer: &Footer, column: ColumnType) -> ReadRule {
    ReadRule::new(&Decision::new(footer, &Options::default()), column)
}

fn with_keys<'a>(keys: &'a [(&str, String)]) -> Footer<'a> {
    Footer::new(
        None,
        keys.iter().map(|(key, value)| (*key, Some(value.as_str()))),
    )
}

#[test]
fn an_unknown_calendar_is_refused_except_under_a_null() {
    let unmarked = rule(
        &Footer::new(Some("parquet-mr version 1.8.1"), []),
        ColumnType::Date,
    );
    let mut days = [0, HYBRID_DAY];
    let error = unmarked.rebase_days(&mut days, Validity::ALL).unwrap_err();
    assert!(matches!(
        error,
        Error::AncientValue {
            index: 1,
            reason: Reason::Unmarked,
            ..
        }
    ));
    assert_eq!(
        unmarked.rebase_days(&mut days, Validity::new(&[0b1000_0000, 0], 7)),
        Ok(())
    );
    assert!(
        unmarked
            .rebase_days(&mut days, Validity::new(&[0, 0b1], 7))
            .is_err()
    );

    assert_eq!(unmarked.stored_values(PROLEPTIC_DAY.into()), None);
    let (least, greatest) = unmarked.bounds(HYBRID_DAY.into(), HYBRID_DAY.into());
    assert!(least <= HYBRID_DAY.into() && greatest >= PROLEPTIC_DAY.into());
}

#[test]
fn an_ancient_timestamp_needs_a_zone() {
    let rule = rule(&Footer::new(None, SPARK_2_4), ColumnType::Micros);
    let error = rule
        .rebase_timestamps(&mut [0, HYBRID_MICROS], Validity::ALL)
        .unwrap_err();
    assert!(matches!(error, Error::MissingTimeZone { index: 1, .. }));
}

#[test]
fn int96_is_the_nanoseconds_of_a_day_and_then_its_julian_number() {
    let day = 86_400_000_000;
    let nanos = HYBRID_MICROS.rem_euclid(day) * 1000;
    let julian_day = (HYBRID_MICROS.div_euclid(day) + 2_440_588) as i32;
    let stored: [u8; 12] = [&nanos.to_le_bytes()[..], &julian_day.to_le_bytes()]
        .concat()
        .try_into()
        .unwrap();

    let written = WriteRule::new(ColumnType::Int96, &los_angeles())
        .encode_int96(&[PROLEPTIC_MICROS], Validity::ALL);
    assert_eq!(written, Ok((vec![stored], 0)));
    let keys = legacy_keys(&los_angeles());
    let read = rule(&with_keys(&keys), ColumnType::Int96).decode_int96(&[stored], Validity::ALL);
    assert_eq!(read, Ok(vec![PROLEPTIC_MICROS]));
    assert!(rule(&with_keys(&corrected_keys()), ColumnType::Int96).changes_nothing());
}

#[test]
fn a_write_counts_missing_days_and_refuses_to_wrap() {
    let rule = WriteRule::new(ColumnType::Date, &TimeZone::UTC);
    let (october_5, october_15) = (-141_437, -141_427);
    let mut days = [october_5, october_5, i32::MIN];
    assert_eq!(
        rule.rebase_days(&mut days, Validity::new(&[0b001], 0)),
        Ok(1)
    );
    assert_eq!(days[0], october_15);
    let error = rule
        .rebase_days(&mut [0, i32::MIN], Validity::ALL)
        .unwrap_err();
    assert!(matches!(error, Error::Overflow { index: 1, .. }));
}

#[test]
fn two_stored_days_read_as_the_first_of_march() {
    let rule = rule(&Footer::new(None, SPARK_2_4), ColumnType::Date);
    // In the year 1000, which only the Julian calendar gives a leap day.
    let (leap_day, first_of_march, proleptic) = (-354_221, -354_220, -354_226);
    assert_eq!(
        rule.stored_values(proleptic),
        Some(vec![leap_day, first_of_march])
    );
}

#[test]
fn a_copy_by_an_arrow_writer_is_not_taken_for_proleptic() {
    let reason = |embedded| {
        let footer = Footer::new(
            Some("parquet-rs version 58.0.0"),
            [("ARROW:schema", Some(embedded))],
        );
        Decision::new(&footer, &Options::default()).datetime_reason()
    };
    // In Base64, "xorg.apache.spark.version" and "day".
    assert_eq!(
        reason("eG9yZy5hcGFjaGUuc3BhcmsudmVyc2lvbg=="),
        Reason::Unmarked
    );
    assert_eq!(reason("ZGF5"), Reason::ProlepticWriter);
}

#[test]
fn a_call_that_does_not_fit_is_an_error() {
    let rule = rule(&Footer::new(None, SPARK_2_4), ColumnType::Date);
    assert!(matches!(
        rule.rebase_timestamps(&mut [0], Validity::ALL),
        Err(Error::Misuse(_))
    ));
    assert!(matches!(
        rule.rebase_days(&mut [0; 9], Validity::new(&[0xff], 0)),
        Err(Error::Misuse(_))
    ));
}
