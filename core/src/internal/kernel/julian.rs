//! Reads a block in which every value is Julian: from 0000-03-01 up to 1582-10-04.
//!
//! Hybrid centuries are all equally long, so a value's century is a plain quotient. Vectors cannot divide integers, but
//! they can multiply floats, and here that is exact:
//!
//! - A float with the exponent of 2⁵² (or of 2²³ in 32 bits) keeps a small integer in its low bits. So setting those
//!   bits converts to a float, and adding [`ROUNDER`] rounds back to an integer.
//! - A century has an odd length `n`. Taking `(n - 1) / 2` off first makes rounding give the floor, with a margin of
//!   `1 / 2n`. That is 2⁻³⁹ for microseconds, where the error is 2⁻⁴⁸, and 2⁻¹⁶ for days, where it is 2⁻¹⁹.

use super::{Constants, DRIFT_AT_ORIGIN};
use crate::internal::days::JULIAN_CENTURY;

const TWO_TO_52: f64 = (1_u64 << 52) as f64;
/// Adding it to a float leaves the nearest integer in the low bits.
const ROUNDER: f64 = 1.5 * TWO_TO_52;

#[inline(always)]
pub(super) fn read_days(days: &mut [i32], constants: &Constants) {
    const TWO_TO_23: f32 = (1 << 23) as f32;
    const ROUNDER: f32 = 1.5 * TWO_TO_23;
    const ROUNDER_BITS: i32 = ROUNDER.to_bits().cast_signed();
    const MIDDLE: f32 = TWO_TO_23 + (JULIAN_CENTURY / 2) as f32;

    for day in days {
        let since_origin = day.wrapping_sub(constants.origin as i32);
        let float = f32::from_bits(since_origin.cast_unsigned() | TWO_TO_23.to_bits());
        let rounded = (float - MIDDLE) * (1.0 / JULIAN_CENTURY as f32) + ROUNDER;
        let century = rounded.to_bits().cast_signed().wrapping_sub(ROUNDER_BITS);
        *day = day.wrapping_add(DRIFT_AT_ORIGIN as i32 - century + (century >> 2));
    }
}

#[inline(always)]
pub(super) fn read_ticks(values: &mut [i64], constants: &Constants) {
    const LOW_32_BITS: u64 = 0xffff_ffff;

    // The powers of two in a day are shifted out, so that the ticks since the origin fit a float.
    let century_length = JULIAN_CENTURY * i64::from(constants.day_odd);
    let middle = TWO_TO_52 + (century_length / 2) as f64;
    let per_century = 1.0 / century_length as f64;
    let at_origin =
        constants.shift.zone_amount + DRIFT_AT_ORIGIN * constants.shift.scale.ticks_per_day();

    for value in values {
        let since_origin =
            value.wrapping_sub(constants.origin).cast_unsigned() >> constants.day_twos;
        let float = f64::from_bits(since_origin | TWO_TO_52.to_bits());
        let century = ((float - middle) * per_century + ROUNDER).to_bits();
        let dropped_days = century.wrapping_sub(century >> 2) & LOW_32_BITS;
        let dropped = (dropped_days * u64::from(constants.day_odd)) << constants.day_twos;
        *value = value
            .wrapping_add(at_origin)
            .wrapping_sub(dropped.cast_signed());
    }
}
