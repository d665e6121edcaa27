//! Branch-free rebasing of slices. The compiler vectorises each loop once for every instruction set named here.

use multiversion::multiversion;

use super::days::{
    FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY, HYBRID_ORIGIN, JULIAN_CENTURY, PROLEPTIC_ORIGIN,
};
use super::shift::{Direction, Shift};

/// Small enough to stay in the first-level cache between a scan and the rewrite that follows it.
const BLOCK: usize = 512;
/// Up to this many ancient values in a block, such as sentinels, are picked out and rebased alone.
const FEW: usize = 24;

/// A value that a caller has to answer for, unless it lies under a null.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Incident {
    /// The result does not fit, so the value was left alone.
    Overflow { index: usize, value: i64 },
    /// The hybrid calendar lacks the value's label.
    MovedLabel { index: usize, value: i64 },
}

/// The integers that hold dates and timestamps.
pub(crate) trait Lane: Copy + Ord + Into<i64> + TryFrom<i64> + 'static {
    /// Negative if and only if `self < limit`, for a negative limit. SSE2 cannot compare 64-bit lanes.
    fn below(self, limit: Self) -> Self;
    /// Negative if and only if `low <= self < high`, for negative limits.
    fn between(self, low: Self, high: Self) -> Self;
    fn or(self, other: Self) -> Self;
    /// Counts one up if `other` is negative.
    fn plus_sign_bit(self, other: Self) -> Self;
    fn narrow(value: i64) -> Self;
    /// Rebases a value from year 0 on whose label both calendars have.
    fn rebase_regular<const TO_HYBRID: bool>(self, constants: &Constants) -> Self;
}

macro_rules! sign_tests {
    () => {
        #[inline(always)]
        fn below(self, limit: Self) -> Self {
            self.wrapping_sub(limit) & self
        }

        #[inline(always)]
        fn between(self, low: Self, high: Self) -> Self {
            self.below(high) & !self.wrapping_sub(low)
        }

        #[inline(always)]
        fn or(self, other: Self) -> Self {
            self | other
        }

        #[inline(always)]
        fn plus_sign_bit(self, other: Self) -> Self {
            self + (other.cast_unsigned() >> (Self::BITS - 1)) as Self
        }

        #[inline(always)]
        fn narrow(value: i64) -> Self {
            value as Self
        }
    };
}

/// What the loops need of a [`Shift`]. A day is `day_odd << day_twos` ticks, so that products take 32-bit factors.
pub(crate) struct Constants {
    shift: Shift,
    origin: i64,
    first_missing: i64,
    first_gregorian: i64,
    day_odd: u32,
    day_twos: u32,
    /// `(ticks >> coarse_bits) * per_century >> 32` is roughly the century.
    coarse_bits: u32,
    per_century: u32,
}

impl Constants {
    fn new(shift: &Shift) -> Self {
        let day = shift.scale.ticks_per_day();
        let midnight = |number: i64| number * day - shift.clock_offset;
        let (origin, first_missing) = match shift.direction {
            Direction::ToProleptic => (HYBRID_ORIGIN, FIRST_GREGORIAN_DAY),
            Direction::ToHybrid => (PROLEPTIC_ORIGIN, FIRST_MISSING_DAY),
        };
        Self {
            shift: *shift,
            origin: midnight(origin),
            first_missing: midnight(first_missing),
            first_gregorian: midnight(FIRST_GREGORIAN_DAY),
            day_odd: (day >> day.trailing_zeros()) as u32,
            day_twos: day.trailing_zeros(),
            coarse_bits: day.ilog2(),
            per_century: ((1_u128 << (32 + day.ilog2())) / (day * JULIAN_CENTURY) as u128) as u32,
        }
    }
}

// Both lanes guess the nearest turn of a century, step back if the value lies before it, and count the leap days
// that the proleptic calendar has dropped by then. What they compute for a modern value is discarded.

impl Lane for i32 {
    sign_tests!();

    #[inline(always)]
    fn rebase_regular<const TO_HYBRID: bool>(self, constants: &Constants) -> Self {
        let since_origin = self.wrapping_sub(constants.origin as i32);
        let nearest = ((since_origin >> 12) as i16 as i32 * 29 + 128) >> 8;
        let turn = nearest * JULIAN_CENTURY as i32
            - if TO_HYBRID {
                nearest - (nearest >> 2)
            } else {
                0
            };
        let century = nearest - i32::from(since_origin < turn);
        let drift = 2 - century + (century >> 2);
        let amount = if TO_HYBRID { -drift } else { drift };
        self.wrapping_add(if self < FIRST_GREGORIAN_DAY as i32 {
            amount
        } else {
            0
        })
    }
}

impl Lane for i64 {
    sign_tests!();

    #[inline(always)]
    fn rebase_regular<const TO_HYBRID: bool>(self, constants: &Constants) -> Self {
        let times = |left: i64, right: u32| ((left as u64 & 0xffff_ffff) * u64::from(right)) as i64;
        let ticks = |days: i64| times(days, constants.day_odd) << constants.day_twos;
        let since_origin = self.wrapping_sub(constants.origin);
        let coarse = (since_origin as u64 >> constants.coarse_bits) as i64;
        let nearest = ((times(coarse, constants.per_century) + (1 << 31)) as u64 >> 32) as i64;
        let dropped_by = |century: i64| century.wrapping_sub((century as u64 >> 2) as i64);
        let turn =
            times(nearest, JULIAN_CENTURY as u32) - if TO_HYBRID { dropped_by(nearest) } else { 0 };
        let century = nearest - i64::from(since_origin < ticks(turn));
        let drift = ticks(2).wrapping_sub(ticks(dropped_by(century)));
        let by_calendar = if TO_HYBRID {
            drift.wrapping_neg()
        } else {
            drift
        };
        let mut amount =
            constants
                .shift
                .zone_amount
                .wrapping_add(if self < constants.first_gregorian {
                    by_calendar
                } else {
                    0
                });
        for jump in constants.shift.jumps {
            amount = if self < jump.at { amount } else { jump.amount };
        }
        self.wrapping_add(amount)
    }
}

#[inline(always)]
fn any<T: Lane>(values: &[T], test: impl Fn(T) -> T) -> bool {
    let mut signs = T::narrow(0);
    for value in values {
        signs = signs.or(test(*value));
    }
    signs.into() < 0
}

#[inline(always)]
fn rebase_blocks<T: Lane, const TO_HYBRID: bool>(
    values: &mut [T],
    shift: &Shift,
    incidents: &mut Vec<Incident>,
) {
    let constants = Constants::new(shift);
    let [modern, origin, missing, gregorian] = [
        shift.scale.first_modern(),
        constants.origin,
        constants.first_missing,
        constants.first_gregorian,
    ]
    .map(T::narrow);
    for (number, block) in values.chunks_mut(BLOCK).enumerate() {
        let (mut ancient, mut irregular) = (T::narrow(0), T::narrow(0));
        for value in &*block {
            ancient = ancient.plus_sign_bit(value.below(modern));
            irregular = irregular.or(value.below(origin));
            if TO_HYBRID {
                irregular = irregular.or(value.between(missing, gregorian));
            }
        }
        if irregular.into() < 0 {
            rebase_one_by_one(block, shift, number * BLOCK, incidents);
        } else if ancient.into() > 0 {
            // Rewriting 32-bit lanes costs less than picking some out.
            match block
                .as_mut_array()
                .filter(|_| size_of::<T>() == 8 && ancient.into() <= FEW as i64)
            {
                Some(whole) => rebase_few::<T, TO_HYBRID>(whole, modern, &constants),
                None => {
                    for value in block {
                        *value = value.rebase_regular::<TO_HYBRID>(&constants);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn rebase_few<T: Lane, const TO_HYBRID: bool>(
    block: &mut [T; BLOCK],
    modern: T,
    constants: &Constants,
) {
    let (mut indices, mut found) = ([0_u16; FEW + 4], 0);
    for (number, group) in block.as_chunks::<64>().0.iter().enumerate() {
        let mut pending = 0_u64;
        for (index, value) in group.iter().enumerate() {
            pending |= u64::from(*value < modern) << index;
        }
        // Listing three at a time, whether there are as many or not, makes the branch predictable.
        loop {
            for _ in 0..3 {
                indices[found] = (number * 64) as u16 + pending.trailing_zeros() as u16;
                found += usize::from(pending != 0);
                pending &= pending.wrapping_sub(1);
            }
            if pending == 0 {
                break;
            }
        }
    }
    for index in &indices[..found] {
        let value = &mut block[usize::from(*index)];
        *value = value.rebase_regular::<TO_HYBRID>(constants);
    }
}

#[cold]
fn rebase_one_by_one<T: Lane>(
    values: &mut [T],
    shift: &Shift,
    first_index: usize,
    incidents: &mut Vec<Incident>,
) {
    for (index, slot) in (first_index..).zip(values) {
        let value = (*slot).into();
        if shift.moves_label(value) {
            incidents.push(Incident::MovedLabel { index, value });
        }
        match shift
            .apply(value)
            .and_then(|result| T::try_from(result).ok())
        {
            Some(result) => *slot = result,
            None => incidents.push(Incident::Overflow { index, value }),
        }
    }
}

macro_rules! kernels {
    ($($target:literal),*) => {
        /// Whether any value is below the negative `limit`.
        #[multiversion(targets($($target),*))]
        pub(crate) fn any_below<T: Lane>(values: &[T], limit: i64) -> bool {
            let limit = T::narrow(limit);
            for block in values.chunks(BLOCK * 2) {
                if any(block, |value| value.below(limit)) {
                    return true;
                }
            }
            false
        }

        #[multiversion(targets($($target),*))]
        pub(crate) fn rebase<T: Lane>(values: &mut [T], shift: &Shift) -> Vec<Incident> {
            let mut incidents = Vec::new();
            match shift.direction {
                Direction::ToProleptic => rebase_blocks::<T, false>(values, shift, &mut incidents),
                Direction::ToHybrid => rebase_blocks::<T, true>(values, shift, &mut incidents),
            }
            incidents
        }
    };
}

kernels!("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2");

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::shift::Scale;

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

    /// Runs of values around each day on which a century turns, then irregular and extreme ones.
    fn samples(shift: &Shift, extremes: [i64; 2]) -> Vec<i64> {
        let day = shift.scale.ticks_per_day();
        let turns = (1..20).flat_map(|century| {
            (-16..4).map(move |near| HYBRID_ORIGIN + century * JULIAN_CENTURY + near)
        });
        let midnights = |days: Vec<i64>| {
            days.into_iter()
                .map(|number| number * day - shift.clock_offset)
        };
        let regular = midnights(
            turns
                .chain((PROLEPTIC_ORIGIN + 1..0).step_by(997))
                .collect(),
        )
        .chain(shift.jumps.map(|jump| jump.at));
        let mut values: Vec<i64> = regular
            .flat_map(|value| [value - 1, value])
            .chain([0, extremes[1]])
            .collect();
        // The same again, thinly spread between modern values, in clumps of five.
        let clumps = values
            .chunks(5)
            .enumerate()
            .map(|(number, clump)| [clump, &vec![0; 60 + number % 70]].concat());
        values.extend(clumps.collect::<Vec<_>>().concat());
        for number in (FIRST_MISSING_DAY - 1..=FIRST_GREGORIAN_DAY + 1)
            .chain(HYBRID_ORIGIN - 1..PROLEPTIC_ORIGIN + 1)
        {
            values.extend(
                midnights(vec![number])
                    .flat_map(|value| [value - 1, value])
                    .flat_map(|value| [value; BLOCK]),
            );
        }
        values.push(extremes[0]);
        values
    }

    fn check<T: Lane + PartialEq>(shift: &Shift, extremes: [i64; 2]) {
        let input: Vec<T> = samples(shift, extremes)
            .into_iter()
            .map(T::narrow)
            .collect();
        let (mut expected, mut expected_incidents) = (input.clone(), Vec::new());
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
                let shift = |scale| Shift::new(direction, scale, &zone.parse().unwrap());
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
}
