//! The calendar functions against the jumps that were measured on Spark.

use parquet_rebase::calendar::*;
use parquet_rebase::{Direction, ErrorKind, TimeZone, rebase_array};

use crate::support::*;

pub struct Measured {
    pub subjects: Vec<String>,
    is_read: bool,
    /// From each value on, what Spark adds.
    pub jumps: Vec<(i64, i64)>,
}

impl Measured {
    fn shift_at(&self, value: i64) -> i64 {
        self.jumps.iter().rfind(|(at, _)| *at <= value).unwrap().1
    }
}

pub fn measured() -> Vec<Measured> {
    let parse = |line: &str| {
        let mut cells = line.split(' ');
        let subjects = cells
            .next()
            .unwrap()
            .split(',')
            .map(str::to_owned)
            .collect();
        let is_read = cells.next() == Some("read");
        let jumps = cells.map(|cell| cell.split_once(':').unwrap());
        Measured {
            subjects,
            is_read,
            jumps: jumps
                .map(|(at, by)| (at.parse().unwrap(), by.parse().unwrap()))
                .collect(),
        }
    };
    let text = std::fs::read_to_string(testdata("calendar-jumps.txt")).unwrap();
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(parse)
        .collect()
}

fn direction(line: &Measured) -> Direction {
    if line.is_read {
        Direction::ToProleptic
    } else {
        Direction::ToHybrid
    }
}

#[test]
fn every_day_from_1000_bc_to_1600_equals_spark() {
    let lines: Vec<_> = measured()
        .into_iter()
        .filter(|line| line.subjects == ["days"])
        .collect();
    assert_eq!(lines.len(), 2);
    for line in lines {
        let all = line.jumps[0].0 as i32..-134_774;
        let by_kernel =
            values(&rebase_array(days(all.clone()), direction(&line), &TimeZone::UTC).unwrap());
        for (day, by_kernel) in all.zip(by_kernel) {
            let ours = if line.is_read {
                hybrid_to_proleptic_days(day)
            } else {
                proleptic_to_hybrid_days(day).unwrap()
            };
            let sparks = i64::from(day) + line.shift_at(day.into());
            assert_eq!((ours.into(), by_kernel), (sparks, sparks), "day {day}");
        }
    }
}

#[test]
fn both_sides_of_every_switch_of_every_zone_equal_spark() {
    let mut checked = 0;
    for line in measured().iter().filter(|line| line.subjects != ["days"]) {
        let edges = line.jumps[1..]
            .iter()
            .flat_map(|(at, _)| [at * 1_000_000 - 1, at * 1_000_000]);
        let inputs: Vec<i64> = edges.collect();
        let sparks: Vec<i64> = inputs
            .iter()
            .map(|at| at + line.shift_at(at.div_euclid(1_000_000)) * 1_000_000)
            .collect();
        for id in &line.subjects {
            let zone = zone(id);
            for (input, expected) in inputs.iter().zip(&sparks) {
                let millis = input.div_euclid(1000);
                let ours = match line.is_read {
                    true => (
                        hybrid_to_proleptic_micros(*input, &zone),
                        hybrid_to_proleptic_millis(millis, &zone),
                    ),
                    false => (
                        proleptic_to_hybrid_micros(*input, &zone).unwrap(),
                        proleptic_to_hybrid_millis(millis, &zone).unwrap(),
                    ),
                };
                assert_eq!(
                    ours,
                    (*expected, expected.div_euclid(1000)),
                    "{id} at {input}"
                );
            }
            assert_eq!(
                values(&rebase_array(micros(inputs.clone()), direction(line), &zone).unwrap()),
                sparks,
                "{id}"
            );
            checked += 1;
        }
    }
    assert!(checked >= 2 * 602, "{checked}");
}

#[test]
fn years_before_1_keep_their_label() {
    let zone = zone(LOS_ANGELES);
    // Four Julian centuries are three days longer than four Gregorian ones.
    for cycles in [3, 10, 700] {
        let (hybrid, proleptic) = (
            HYBRID_MICROS - cycles * 146_100 * DAY,
            PROLEPTIC_MICROS - cycles * 146_097 * DAY,
        );
        assert_eq!(hybrid_to_proleptic_micros(hybrid, &zone), proleptic);
        assert_eq!(
            proleptic_to_hybrid_micros(proleptic, &zone).unwrap(),
            hybrid
        );
    }
}

#[test]
fn a_result_that_does_not_fit_is_an_error() {
    assert_eq!(
        proleptic_to_hybrid_days(i32::MIN).unwrap_err().kind(),
        ErrorKind::Overflow
    );
    assert_eq!(
        proleptic_to_hybrid_micros(i64::MIN, &TimeZone::UTC)
            .unwrap_err()
            .kind(),
        ErrorKind::Overflow
    );
    let mut late_failure = vec![0; 2000];
    late_failure[1500] = i32::MIN;
    assert_eq!(
        rebase_array(days(late_failure), Direction::ToHybrid, &TimeZone::UTC)
            .unwrap_err()
            .kind(),
        ErrorKind::Overflow
    );
    assert!(hybrid_to_proleptic_micros(i64::MIN, &TimeZone::UTC) < -9_000_000_000_000_000_000);
    assert_eq!(
        hybrid_to_proleptic_micros(i64::MAX, &TimeZone::UTC),
        i64::MAX
    );
}

#[test]
fn labels_agree_with_chrono_and_parse_back() {
    for day in (-800_000..3_000_000).step_by(7).chain(-719_600..-719_000) {
        let expected = parquet_rebase::arrow::temporal_conversions::date32_to_datetime(day)
            .unwrap()
            .date()
            .to_string();
        assert_eq!(Label::date(day.into()).to_string(), expected);
        assert_eq!(expected.parse::<Label>().unwrap(), Label::date(day.into()));
    }
}

#[test]
fn labels_print_as_many_digits_as_they_have() {
    let texts = [
        "1970-01-01T00:00:01Z",
        "1970-01-01T00:00:01.500Z",
        "1969-12-31T23:59:59.999999Z",
        "1970-01-01T02:03:04.000000001Z",
    ];
    for (text, nanos) in
        texts
            .into_iter()
            .zip([1_000_000_000, 1_500_000_000, -1000, 7_384_000_000_001])
    {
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
    for text in dates
        .map(str::to_owned)
        .into_iter()
        .chain(times.map(|time| format!("1970-01-01 {time}")))
    {
        assert!(text.parse::<Label>().is_err(), "{text}");
    }
}
