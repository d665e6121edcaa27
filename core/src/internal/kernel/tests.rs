//! Compares the kernels, for each instruction set, with the plain definition in `Shift`.

use super::*;
use crate::internal::shift::Scale;

mod avx2 {
    use super::*;
    kernels!("x86_64+avx2");
}

#[allow(
    dead_code,
    reason = "on x86-64 the dispatcher is resolved at compile time"
)]
mod portable {
    use super::*;
    // Every x86-64 processor has SSE2, so this is the path without dispatch.
    kernels!("x86_64+sse2");
}

/// The first tick of the local `day`, and the tick before it.
fn around_midnight(shift: &Shift, day: i64) -> [i64; 2] {
    let midnight = day * shift.scale.ticks_per_day() - shift.clock_offset;
    [midnight - 1, midnight]
}

/// Values around each turn of a century and each jump, and a spread of others.
fn regular_samples(shift: &Shift, greatest: i64) -> Vec<i64> {
    let mut values = Vec::new();
    for century in 1..20 {
        let turn = HYBRID_ORIGIN + century * JULIAN_CENTURY;
        for day in turn - 16..turn + 4 {
            values.extend(around_midnight(shift, day));
        }
    }
    for day in (PROLEPTIC_ORIGIN + 1..0).step_by(997) {
        values.extend(around_midnight(shift, day));
    }
    for jump in shift.jumps {
        values.extend([jump.at - 1, jump.at]);
    }
    values.extend([0, greatest]);
    values
}

/// Blocks for each of the kernels' paths: dense, sparse and irregular.
fn samples(shift: &Shift, [least, greatest]: [i64; 2]) -> Vec<i64> {
    let regular = regular_samples(shift, greatest);
    let mut values = regular.clone();

    // The same again, thinly spread between modern values, in clumps of five.
    for (number, clump) in regular.chunks(5).enumerate() {
        values.extend(clump);
        values.extend(vec![0; 60 + number % 70]);
    }

    // Whole blocks of Julian values take a path of their own.
    let last_julian = around_midnight(shift, FIRST_GREGORIAN_DAY)[0];
    values.resize(values.len().next_multiple_of(BLOCK), 0);
    values.extend(
        regular
            .iter()
            .filter(|value| **value <= last_julian)
            .cycle()
            .take(4 * BLOCK),
    );

    let around_gap = FIRST_MISSING_DAY - 1..=FIRST_GREGORIAN_DAY + 1;
    let around_origins = HYBRID_ORIGIN - 1..=PROLEPTIC_ORIGIN;
    for day in around_gap.chain(around_origins) {
        for value in around_midnight(shift, day) {
            values.extend([value; BLOCK]);
        }
    }
    values.push(least);
    values
}

fn check<T: Lane + PartialEq>(shift: &Shift, extremes: [i64; 2]) {
    let input: Vec<T> = samples(shift, extremes)
        .into_iter()
        .map(T::narrow)
        .collect();
    let mut expected = input.clone();
    let mut expected_incidents = Vec::new();
    rebase_one_by_one(&mut expected, shift, 0, &mut expected_incidents);
    for path in [rebase::<T>, avx2::rebase::<T>, portable::rebase::<T>] {
        let mut values = input.clone();
        assert_eq!(path(&mut values, shift), expected_incidents, "{shift:?}");
        assert!(values == expected, "{shift:?}");
    }
    let limit = shift.scale.first_modern();
    for path in [
        any_below::<T>,
        avx2::any_below::<T>,
        portable::any_below::<T>,
    ] {
        for value in [extremes[0], limit - 1, limit, -1, 0, extremes[1]] {
            let mut values = vec![T::narrow(0); 3000];
            values[2500] = T::narrow(value);
            assert_eq!(path(&values, limit), value < limit);
        }
    }
    for path in [outside::<T>, avx2::outside::<T>, portable::outside::<T>] {
        assert_eq!(
            path(&[-3, -2, 4, 5].map(T::narrow).repeat(16), -2, 5),
            0x9999_9999_9999_9999
        );
    }
    let window = Window {
        start: -10,
        length: 3,
        except: -9,
    };
    for path in [
        any_within::<T>,
        avx2::any_within::<T>,
        portable::any_within::<T>,
    ] {
        for value in -12..-5 {
            let mut values = vec![T::narrow(0); 3000];
            values[2500] = T::narrow(value);
            assert_eq!(path(&values, &[window; 2]), value == -10 || value == -8);
        }
    }
}

#[test]
fn every_path_equals_the_plain_definition() {
    for direction in [Direction::ToProleptic, Direction::ToHybrid] {
        for zone in [
            "UTC",
            "America/Los_Angeles",
            "Asia/Manila",
            "America/Juneau",
        ] {
            let shift =
                |scale| Shift::new(direction, scale, &zone.parse::<crate::TimeZone>().unwrap());
            check::<i32>(&shift(Scale::Days), [i32::MIN.into(), i32::MAX.into()]);
            for scale in [
                Scale::DayMillis,
                Scale::Seconds,
                Scale::Millis,
                Scale::Micros,
            ] {
                check::<i64>(&shift(scale), [i64::MIN, i64::MAX]);
            }
        }
    }
}
