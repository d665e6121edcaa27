//! The calendar functions against the jumps that were measured on Spark.

use parquet_rebase::arrow::temporal_conversions::date32_to_datetime;
use parquet_rebase::calendar::*;
use parquet_rebase::{Direction, ErrorKind, TimeZone, rebase_array};

use crate::support::*;

const SECOND: i64 = 1_000_000;

/// A line of `calendar-jumps.txt`.
pub struct Measured {
    /// The zones that share these jumps, which count in seconds. Or "days", for those of dates.
    pub subjects: Vec<String>,
    is_read: bool,
    /// From each value on, what Spark adds.
    pub jumps: Vec<(i64, i64)>,
}

impl Measured {
    /// A line looks like `Zone/A,Zone/B read at:shift at:shift`.
    fn parse(line: &str) -> Self {
        let mut cells = line.split(' ');
        let subjects = cells.next().unwrap();
        let is_read = cells.next() == Some("read");
        let mut jumps = Vec::new();
        for cell in cells {
            let (at, shift) = cell.split_once(':').unwrap();
            jumps.push((at.parse().unwrap(), shift.parse().unwrap()));
        }
        Self {
            subjects: subjects.split(',').map(str::to_owned).collect(),
            is_read,
            jumps,
        }
    }

    fn is_of_days(&self) -> bool {
        self.subjects == ["days"]
    }

    fn direction(&self) -> Direction {
        if self.is_read {
            Direction::ToProleptic
        } else {
            Direction::ToHybrid
        }
    }

    fn shift_at(&self, value: i64) -> i64 {
        let (_, shift) = self.jumps.iter().rfind(|(at, _)| *at <= value).unwrap();
        *shift
    }

    fn sparks_micros(&self, micros: i64) -> i64 {
        micros + self.shift_at(micros.div_euclid(SECOND)) * SECOND
    }

    /// The last microsecond before each jump, and the first one after it.
    fn micros_beside_jumps(&self) -> Vec<i64> {
        let mut instants = Vec::new();
        // The first entry is where the measurement starts, so nothing is known before it.
        for (second, _) in &self.jumps[1..] {
            instants.push(second * SECOND - 1);
            instants.push(second * SECOND);
        }
        instants
    }
}

pub fn measured() -> Vec<Measured> {
    let text = std::fs::read_to_string(testdata("calendar-jumps.txt")).unwrap();
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(Measured::parse)
        .collect()
}

#[test]
fn every_day_from_1000_bc_to_1600_equals_spark() {
    const START_OF_1601: i32 = -134_774;

    let lines: Vec<_> = measured()
        .into_iter()
        .filter(Measured::is_of_days)
        .collect();
    assert_eq!(lines.len(), 2);
    for line in lines {
        let (first_day, _) = line.jumps[0];
        let all_days = first_day as i32..START_OF_1601;
        let rebased = rebase_array(days(all_days.clone()), line.direction(), &TimeZone::UTC);

        for (day, by_kernel) in all_days.zip(values(&rebased.unwrap())) {
            let by_function = if line.is_read {
                hybrid_to_proleptic_days(day)
            } else {
                proleptic_to_hybrid_days(day).unwrap()
            };
            let sparks = i64::from(day) + line.shift_at(day.into());
            assert_eq!(i64::from(by_function), sparks, "day {day}");
            assert_eq!(by_kernel, sparks, "day {day}");
        }
    }
}

fn rebase_micros(micros: i64, line: &Measured, zone: &TimeZone) -> i64 {
    if line.is_read {
        hybrid_to_proleptic_micros(micros, zone)
    } else {
        proleptic_to_hybrid_micros(micros, zone).unwrap()
    }
}

fn rebase_millis(millis: i64, line: &Measured, zone: &TimeZone) -> i64 {
    if line.is_read {
        hybrid_to_proleptic_millis(millis, zone)
    } else {
        proleptic_to_hybrid_millis(millis, zone).unwrap()
    }
}

#[test]
fn both_sides_of_every_switch_of_every_zone_equal_spark() {
    const MEASURED_ZONES: usize = 602;

    let mut checked = 0;
    for line in measured().iter().filter(|line| !line.is_of_days()) {
        let inputs = line.micros_beside_jumps();
        let sparks: Vec<i64> = inputs.iter().map(|at| line.sparks_micros(*at)).collect();

        for id in &line.subjects {
            let zone = zone(id);
            for (&input, &expected) in inputs.iter().zip(&sparks) {
                let in_micros = rebase_micros(input, line, &zone);
                assert_eq!(in_micros, expected, "{id} at {input}");
                let in_millis = rebase_millis(input.div_euclid(1000), line, &zone);
                assert_eq!(in_millis, expected.div_euclid(1000), "{id} at {input}");
            }
            let by_kernel = rebase_array(micros(inputs.clone()), line.direction(), &zone).unwrap();
            assert_eq!(values(&by_kernel), sparks, "{id}");
            checked += 1;
        }
    }
    // Each zone is checked in both directions.
    assert!(checked >= 2 * MEASURED_ZONES, "{checked}");
}

#[test]
fn years_before_1_keep_their_label() {
    const JULIAN_400_YEARS: i64 = 146_100 * DAY;
    const GREGORIAN_400_YEARS: i64 = 146_097 * DAY;

    let zone = zone(LOS_ANGELES);
    for cycles in [3, 10, 700] {
        let hybrid = HYBRID_MICROS - cycles * JULIAN_400_YEARS;
        let proleptic = PROLEPTIC_MICROS - cycles * GREGORIAN_400_YEARS;
        assert_eq!(hybrid_to_proleptic_micros(hybrid, &zone), proleptic);
        assert_eq!(
            proleptic_to_hybrid_micros(proleptic, &zone).unwrap(),
            hybrid
        );
    }
}

#[test]
fn a_result_that_does_not_fit_is_an_error() {
    let error = proleptic_to_hybrid_days(i32::MIN).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overflow);
    let error = proleptic_to_hybrid_micros(i64::MIN, &TimeZone::UTC).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overflow);

    let mut late_failure = vec![0; 2000];
    late_failure[1500] = i32::MIN;
    let error = rebase_array(days(late_failure), Direction::ToHybrid, &TimeZone::UTC).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overflow);

    assert!(hybrid_to_proleptic_micros(i64::MIN, &TimeZone::UTC) < -9_000_000_000_000_000_000);
    assert_eq!(
        hybrid_to_proleptic_micros(i64::MAX, &TimeZone::UTC),
        i64::MAX
    );
}

#[test]
fn labels_agree_with_chrono_and_parse_back() {
    let every_week = (-800_000..3_000_000).step_by(7);
    let around_year_0 = -719_600..-719_000;
    for day in every_week.chain(around_year_0) {
        let expected = date32_to_datetime(day).unwrap().date().to_string();
        assert_eq!(Label::date(day.into()).to_string(), expected);
        assert_eq!(expected.parse::<Label>().unwrap(), Label::date(day.into()));
    }
}

#[test]
fn labels_print_as_many_digits_as_they_have() {
    for (text, nanos) in [
        ("1970-01-01T00:00:01Z", 1_000_000_000),
        ("1970-01-01T00:00:01.500Z", 1_500_000_000),
        ("1969-12-31T23:59:59.999999Z", -1000),
        ("1970-01-01T02:03:04.000000001Z", 7_384_000_000_001),
    ] {
        assert_eq!(format!("{:#}", Label::instant(nanos)), text);
        assert_eq!(text.parse::<Label>().unwrap(), Label::instant(nanos));
    }
    assert_eq!(
        "1970-01-01 02:03".parse::<Label>().unwrap(),
        Label::wall_clock(7_380_000_000_000)
    );
    assert_eq!(
        "1970-01-01 00:00:01.5+01".parse::<Label>().unwrap(),
        Label::instant(-3_598_500_000_000)
    );
}

#[test]
fn malformed_labels_are_refused() {
    let times = [
        "24:00",
        "1:60",
        "1:2:60",
        "1:2.5",
        "1",
        "1:2:3.0123456789",
        "1:+2",
        "1:2+19",
    ];
    let dates = [
        "1000-02-29",
        "70-01-01",
        "1970-13-01",
        "1970-01-001",
        "1970-+1-01",
        "",
        "é",
    ];
    for date in dates {
        assert!(date.parse::<Label>().is_err(), "{date}");
    }
    for time in times {
        let text = format!("1970-01-01 {time}");
        assert!(text.parse::<Label>().is_err(), "{text}");
    }
}
