//! Rebases slices of integers, with the same results as [`Shift::apply`] gives one value at a time.
//!
//! The loops have no branches, so that the compiler vectorises them, once for every instruction set
//! that is named at the end of this file.
//!
//! The fast arithmetic holds for *regular* values: those from 0000-03-01 on whose label both
//! calendars have. It takes three steps:
//!
//! 1. Estimate the *turn* of a century (1 March of a year such as 1500) that is nearest to the
//!    value. A multiplication and a shift stand in for the division, which has no vector form.
//! 2. Step back one century if the value lies before that turn. This makes the century exact, as
//!    long as the estimate was one of the two turns around the value.
//! 3. Count the leap days that the proleptic calendar has dropped by that century.
//!
//! From 1582-10-15 on the steps may yield nonsense, which is discarded. A block that holds an
//! irregular value goes to `rebase_one_by_one` instead.

mod julian;

use multiversion::multiversion;

use super::days::{
    FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY, HYBRID_ORIGIN, JULIAN_CENTURY, PROLEPTIC_ORIGIN,
};
use super::shift::{Direction, Shift};

/// The values in a block: few enough to stay in the first-level cache between a scan and the
/// rewrite that follows it.
const BLOCK: usize = 512;
/// Up to this many ancient values in a block, such as sentinels, are picked out and rebased alone.
const FEW: usize = 24;
/// The values whose tests fit the bits of one `u64`. It must divide [`BLOCK`].
const GROUP: usize = 64;

/// The proleptic number of 0000-03-01 minus its hybrid number, which is 2.
const DRIFT_AT_ORIGIN: i64 = PROLEPTIC_ORIGIN - HYBRID_ORIGIN;

/// A value that could not be rebased faithfully. The caller ignores it if it lies under a null.
#[derive(Debug, PartialEq, Eq)]
pub enum Incident {
    /// The result does not fit, so the value was left alone.
    Overflow { index: usize, value: i64 },
    /// The hybrid calendar lacks the value's label.
    MovedLabel { index: usize, value: i64 },
}

/// The `length` values from `start` on, without `except`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub start: i64,
    pub length: u64,
    pub except: i64,
}

impl Window {
    #[inline(always)]
    pub fn holds(self, value: i64) -> bool {
        (value.wrapping_sub(self.start).cast_unsigned() < self.length) & (value != self.except)
    }
}

/// The integers that hold dates and timestamps.
///
/// Comparisons answer in the sign bit, because SSE2 can subtract 64-bit lanes but not compare them.
pub trait Lane: Copy + Ord + Into<i64> + TryFrom<i64> + 'static {
    /// Negative if and only if `self < limit`. Holds for any `self` and a negative limit.
    fn below(self, limit: Self) -> Self;
    /// Negative if and only if `low <= self < high`. Holds for any `self` and negative limits.
    fn between(self, low: Self, high: Self) -> Self;
    /// Negative if and only if either is negative.
    fn or(self, other: Self) -> Self;
    /// Counts one up if `other` is negative.
    fn plus_sign_bit(self, other: Self) -> Self;
    /// `value` must fit.
    fn narrow(value: i64) -> Self;
    /// Rebases a regular value, by the three steps in the module's documentation.
    fn rebase_regular<const TO_HYBRID: bool>(self, constants: &Constants) -> Self;
    /// Not negative only if `low <= self <= high`. Holds for any `self` and negative limits.
    fn outside(self, low: Self, high: Self) -> Self;
    /// Rebases to the proleptic calendar a block whose values are all Julian and regular.
    fn read_julian(block: &mut [Self], constants: &Constants);
}

macro_rules! sign_tests {
    () => {
        #[inline(always)]
        fn below(self, limit: Self) -> Self {
            // The difference can wrap only if `self` is not negative, and then `& self` clears it.
            self.wrapping_sub(limit) & self
        }

        #[inline(always)]
        fn between(self, low: Self, high: Self) -> Self {
            self.below(high) & !self.wrapping_sub(low)
        }

        #[inline(always)]
        fn outside(self, low: Self, high: Self) -> Self {
            // Only the first difference can wrap, and then the second is negative.
            self.wrapping_sub(low) | high.wrapping_sub(self)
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

/// What the loops need of a [`Shift`]. The first three numbers are local midnights, in ticks.
#[derive(Debug)]
pub struct Constants {
    shift: Shift,
    /// 0000-03-01 in the calendar of the input.
    origin: i64,
    /// The first label that the output's calendar lacks, or `first_gregorian` if none is to move.
    first_missing: i64,
    /// 1582-10-15.
    first_gregorian: i64,
    /// A day is `day_odd << day_twos` ticks: 10,546,875 << 13 for microseconds. The odd part fits
    /// 32 bits in every scale, which the whole does not.
    day_odd: u32,
    day_twos: u32,
    /// `ticks >> coarse_bits` counts *coarse units*, which are over half a day and at most a day
    /// long. There are fewer than 2²¹ of them from the origin to 1582.
    coarse_bits: u32,
    /// The centuries in a coarse unit, with [`FRACTION_BITS`] binary places. It is below 2¹⁷.
    centuries_per_coarse_unit: u32,
}

/// The binary places of the 64-bit lanes' estimate of the century. With these, the estimate is one
/// of the two turns around a value for at least 1,000 centuries from the origin, in every scale.
const FRACTION_BITS: u32 = 32;

impl Constants {
    fn new(shift: &Shift) -> Self {
        let day = shift.scale.ticks_per_day();
        let midnight = |number: i64| number * day - shift.clock_offset;
        let (origin, first_missing) = match shift.direction {
            Direction::ToProleptic => (HYBRID_ORIGIN, FIRST_GREGORIAN_DAY),
            Direction::ToHybrid => (PROLEPTIC_ORIGIN, FIRST_MISSING_DAY),
        };
        let coarse_bits = day.ilog2();
        let ticks_per_century = (day * JULIAN_CENTURY) as u128;
        let centuries_per_coarse_unit =
            (1_u128 << (FRACTION_BITS + coarse_bits)) / ticks_per_century;
        Self {
            shift: *shift,
            origin: midnight(origin),
            first_missing: midnight(first_missing),
            first_gregorian: midnight(FIRST_GREGORIAN_DAY),
            day_odd: (day >> day.trailing_zeros()) as u32,
            day_twos: day.trailing_zeros(),
            coarse_bits,
            centuries_per_coarse_unit: centuries_per_coarse_unit as u32,
        }
    }
}

impl Lane for i32 {
    sign_tests!();

    #[inline(always)]
    fn read_julian(block: &mut [Self], constants: &Constants) {
        julian::read_days(block, constants);
    }

    /// Only days come in 32 bits, so no zone applies.
    #[inline(always)]
    fn rebase_regular<const TO_HYBRID: bool>(self, constants: &Constants) -> Self {
        // The estimate is `days / 36_525`, rounded, and computed as `days / 4096 * 29 / 256`. It is
        // one of the two turns around the value for the first 2,007,040 days (some 5,500 years)
        // from the origin, of which 578,043 are needed.

        /// A coarse unit is 4096 days, so that the factors fit a 16-bit multiplication.
        const COARSE_BITS: u32 = 12;
        /// The binary places of the estimate.
        const PLACES: u32 = 8;
        /// 4096 / 36,525 is 28.7 / 256.
        const CENTURIES_PER_COARSE_UNIT: i32 = 29;
        const HALF_A_CENTURY: i32 = 1 << (PLACES - 1);

        let since_origin = self.wrapping_sub(constants.origin as i32);
        let coarse = (since_origin >> COARSE_BITS) as i16 as i32;
        let nearest = (coarse * CENTURIES_PER_COARSE_UNIT + HALF_A_CENTURY) >> PLACES;

        // Proleptic input lacks the leap day of three centuries in four, so its turns come earlier.
        let dropped_by_nearest = if TO_HYBRID {
            nearest - (nearest >> 2)
        } else {
            0
        };
        let turn = nearest * JULIAN_CENTURY as i32 - dropped_by_nearest;
        let century = nearest - i32::from(since_origin < turn);

        let drift = DRIFT_AT_ORIGIN as i32 - century + (century >> 2);
        let amount = if TO_HYBRID { -drift } else { drift };
        let is_ancient = self < FIRST_GREGORIAN_DAY as i32;
        self.wrapping_add(if is_ancient { amount } else { 0 })
    }
}

impl Lane for i64 {
    sign_tests!();

    #[inline(always)]
    fn read_julian(block: &mut [Self], constants: &Constants) {
        julian::read_ticks(block, constants);
    }

    #[inline(always)]
    fn rebase_regular<const TO_HYBRID: bool>(self, constants: &Constants) -> Self {
        const LOW_32_BITS: u64 = 0xffff_ffff;
        const HALF_A_CENTURY: i64 = 1 << (FRACTION_BITS - 1);

        // Before AVX-512, vectors multiply only 32-bit factors and shift 64-bit lanes right only
        // without a sign. So these three hold for arguments from 0 to 2³² - 1.
        let times = |left: i64, right: u32| ((left as u64 & LOW_32_BITS) * u64::from(right)) as i64;
        let ticks = |days: i64| times(days, constants.day_odd) << constants.day_twos;
        // The leap days that the proleptic calendar has dropped: those of three centuries in four.
        let dropped_by = |century: i64| century.wrapping_sub((century as u64 >> 2) as i64);

        let since_origin = self.wrapping_sub(constants.origin);
        let coarse = (since_origin as u64 >> constants.coarse_bits) as i64;
        let estimate = times(coarse, constants.centuries_per_coarse_unit);
        let nearest = ((estimate + HALF_A_CENTURY) as u64 >> FRACTION_BITS) as i64;

        // The turns of proleptic input come earlier by the dropped days.
        let dropped_by_nearest = if TO_HYBRID { dropped_by(nearest) } else { 0 };
        let turn = times(nearest, JULIAN_CENTURY as u32) - dropped_by_nearest;
        let century = nearest - i64::from(since_origin < ticks(turn));

        let drift = ticks(DRIFT_AT_ORIGIN).wrapping_sub(ticks(dropped_by(century)));
        let by_calendar = if TO_HYBRID {
            drift.wrapping_neg()
        } else {
            drift
        };
        let is_julian = self < constants.first_gregorian;
        let by_calendar = if is_julian { by_calendar } else { 0 };

        // The last jump that the value has reached wins. For a modern value, that one adds nothing.
        let mut amount = constants.shift.zone_amount.wrapping_add(by_calendar);
        for jump in constants.shift.jumps {
            amount = if self < jump.at { amount } else { jump.amount };
        }
        self.wrapping_add(amount)
    }
}

/// Whether `test` is negative for any value. An early exit would keep the loop from vectorising.
#[inline(always)]
fn any<T: Lane>(values: &[T], test: impl Fn(T) -> T) -> bool {
    let mut signs = T::narrow(0);
    for value in values {
        signs = signs.or(test(*value));
    }
    signs.into() < 0
}

/// Scans each block, and then rebases it in the cheapest way that its values allow.
#[inline(always)]
fn rebase_blocks<T: Lane, const TO_HYBRID: bool>(
    values: &mut [T],
    shift: &Shift,
    incidents: &mut Vec<Incident>,
) {
    let constants = Constants::new(shift);
    let modern = T::narrow(shift.scale.first_modern());
    let origin = T::narrow(constants.origin);
    let missing = T::narrow(constants.first_missing);
    let gregorian = T::narrow(constants.first_gregorian);
    let last_julian = T::narrow(constants.first_gregorian - 1);

    for (number, block) in values.chunks_mut(BLOCK).enumerate() {
        // Where the first value is Julian, the others often are.
        if !TO_HYBRID
            && block[0] < gregorian
            && !any(block, |value| value.outside(origin, last_julian))
        {
            T::read_julian(block, &constants);
            continue;
        }

        let mut ancient_count = T::narrow(0);
        let mut irregular_signs = T::narrow(0);
        for value in &*block {
            ancient_count = ancient_count.plus_sign_bit(value.below(modern));
            irregular_signs = irregular_signs.or(value.below(origin));
            if TO_HYBRID {
                irregular_signs = irregular_signs.or(value.between(missing, gregorian));
            }
        }

        if irregular_signs.into() < 0 {
            rebase_one_by_one(block, shift, number * BLOCK, incidents);
        } else if ancient_count.into() > 0 {
            // Rewriting all of a block of 32-bit lanes costs less than picking some out.
            let is_worth_picking = size_of::<T>() == 8 && ancient_count.into() <= FEW as i64;
            match <&mut [T; BLOCK]>::try_from(&mut *block) {
                Ok(whole) if is_worth_picking => {
                    rebase_few::<T, TO_HYBRID>(whole, modern, &constants);
                }
                _ => {
                    for value in block {
                        *value = value.rebase_regular::<TO_HYBRID>(&constants);
                    }
                }
            }
        }
    }
}

/// Lists the values below `modern`, and rebases only those. There must be at most [`FEW`] of them.
#[inline(always)]
fn rebase_few<T: Lane, const TO_HYBRID: bool>(
    block: &mut [T; BLOCK],
    modern: T,
    constants: &Constants,
) {
    /// Listing this many at a time, whether there are as many or not, makes the branch predictable.
    const LISTED_AT_ONCE: usize = 3;
    /// When none is pending, the slot after the last index is written to, though not counted.
    const SPARE_SLOTS: usize = 4;

    let mut indices = [0_u16; FEW + SPARE_SLOTS];
    let mut found = 0;
    for (number, group) in block.as_chunks::<GROUP>().0.iter().enumerate() {
        // A bit for each ancient value of the group that is not listed yet.
        let mut pending = 0_u64;
        for (index, value) in group.iter().enumerate() {
            pending |= u64::from(*value < modern) << index;
        }
        loop {
            for _ in 0..LISTED_AT_ONCE {
                indices[found] = (number * GROUP) as u16 + pending.trailing_zeros() as u16;
                found += usize::from(pending != 0);
                // Clears the lowest bit that is set.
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

/// The slow path, which holds for every value. `first_index` is the place of `values` in the slice.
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
        let rebased = shift.apply(value);
        match rebased.and_then(|result| T::try_from(result).ok()) {
            Some(result) => *slot = result,
            None => incidents.push(Incident::Overflow { index, value }),
        }
    }
}

/// Defines the entry points for the given instruction sets. It is a macro so that tests can also
/// reach the versions that their processor would not be given.
macro_rules! kernels {
    ($($target:literal),*) => {
        /// Whether any value is below the negative `limit`.
        #[multiversion(targets($($target),*))]
        pub fn any_below<T: Lane>(values: &[T], limit: i64) -> bool {
            let limit = T::narrow(limit);
            for block in values.chunks(BLOCK * 2) {
                if any(block, |value| value.below(limit)) {
                    return true;
                }
            }
            false
        }

        /// One bit for each of at most 64 values, which is set unless `low <= value < high`.
        #[multiversion(targets($($target),*))]
        pub fn outside<T: Lane>(values: &[T], low: i64, high: i64) -> u64 {
            let mut bits = 0;
            for (position, value) in values.iter().take(64).enumerate() {
                bits |= u64::from(!(low..high).contains(&(*value).into())) << position;
            }
            bits
        }

        /// Whether any value lies in one of the `windows`.
        #[multiversion(targets($($target),*))]
        pub fn any_within<T: Lane>(values: &[T], windows: &[Window; 2]) -> bool {
            let [first, second] = *windows;
            let mut found = false;
            for value in values {
                found |= first.holds((*value).into()) | second.holds((*value).into());
            }
            found
        }

        /// Rebases `values` in place, and lists those that overflow or whose label moves.
        #[multiversion(targets($($target),*))]
        pub fn rebase<T: Lane>(values: &mut [T], shift: &Shift) -> Vec<Incident> {
            let mut incidents = Vec::new();
            match shift.direction {
                Direction::ToProleptic => rebase_blocks::<T, false>(values, shift, &mut incidents),
                Direction::ToHybrid => rebase_blocks::<T, true>(values, shift, &mut incidents),
            }
            incidents
        }
    };
}

#[rustversion::since(1.89)]
kernels!("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2");
// Older compilers have no AVX-512.
#[rustversion::before(1.89)]
kernels!("x86_64+avx2");

#[cfg(test)]
mod tests;
