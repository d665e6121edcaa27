//! The INT96 layout: nanoseconds of the day, then the Julian day number, both little-endian.

use multiversion::multiversion;

/// The Julian day number of 1970-01-01.
const EPOCH_JULIAN_DAY: i64 = 2_440_588;
const MICROS_PER_DAY: i64 = 86_400_000_000;
const NANOS_PER_MICRO: i64 = 1000;

/// The instant in microseconds, and the nanoseconds beyond it.
///
/// Like Spark's, the arithmetic is modulo 2⁶⁴, which undoes an overflow in Spark's writer near year 290000.
#[inline]
pub fn decode(bytes: [u8; 12]) -> (i64, i64) {
    let [nanos @ .., a, b, c, d] = bytes;
    let nanos = i64::from_le_bytes(nanos);
    let day = i64::from(i32::from_le_bytes([a, b, c, d])) - EPOCH_JULIAN_DAY;
    let midnight = day.wrapping_mul(MICROS_PER_DAY);
    let micros = midnight.wrapping_add(nanos / NANOS_PER_MICRO);
    (micros, nanos % NANOS_PER_MICRO)
}

/// The reverse of [`decode`].
#[inline]
pub fn encode(micros: i64, extra_nanos: i64) -> [u8; 12] {
    let nanos = micros.rem_euclid(MICROS_PER_DAY) * NANOS_PER_MICRO + extra_nanos;
    // An `i64` of microseconds spans fewer than 2²⁸ days.
    let day = (micros.div_euclid(MICROS_PER_DAY) + EPOCH_JULIAN_DAY) as i32;
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&nanos.to_le_bytes());
    bytes[8..].copy_from_slice(&day.to_le_bytes());
    bytes
}

const TWO_TO_52: f64 = (1_u64 << 52) as f64;
/// Adding it to a float leaves the nearest integer in the low bits.
const ROUNDER: f64 = 1.5 * TWO_TO_52;
/// A day has this many microseconds times 2¹³. Before AVX-512, vectors multiply only factors of 32 bits.
const DAY_ODD: u64 = MICROS_PER_DAY as u64 >> DAY_TWOS;
const DAY_TWOS: u32 = MICROS_PER_DAY.trailing_zeros();

/// `dividend / divisor`, in operations that vectors have. The dividend must be below 2⁵⁰.
///
/// Half a unit is added, so that the exact quotient is at least `1 / (2 * divisor)` away from an integer. The error of
/// the floats is less than that.
#[inline(always)]
fn quotient(dividend: u64, divisor: u64) -> u64 {
    let float = f64::from_bits(dividend | TWO_TO_52.to_bits()) - TWO_TO_52;
    let centred = float - (divisor as f64 - 1.0) / 2.0;
    (centred * (1.0 / divisor as f64) + ROUNDER)
        .to_bits()
        .wrapping_sub(ROUNDER.to_bits())
}

/// Four bytes in one load. Taking the value apart by a pattern would load them one by one.
///
/// Three words of one width let the compiler sort them into vectors with a few shuffles.
#[inline(always)]
fn word_at(value: &[u8; 12], start: usize) -> u64 {
    value[start..]
        .first_chunk()
        .map_or(0, |word| u32::from_le_bytes(*word).into())
}

/// Fills `micros` with what [`decode`] gives for each value. The two are equally long.
#[rustversion::attr(
    since(1.89),
    multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))
)]
#[rustversion::attr(before(1.89), multiversion(targets("x86_64+avx2")))]
pub fn decode_micros(values: &[[u8; 12]], micros: &mut [i64]) {
    const NANOS_BITS: u32 = 47;
    const DAY_BITS: u32 = 31;

    let mut unusual = 0;
    for (slot, value) in micros.iter_mut().zip(values) {
        let nanos = word_at(value, 0) | (word_at(value, 4) << 32);
        let day = word_at(value, 8);
        unusual |= (nanos >> NANOS_BITS) | (day >> DAY_BITS);
        let since_day_0 =
            ((day * DAY_ODD) << DAY_TWOS).wrapping_add(quotient(nanos, NANOS_PER_MICRO as u64));
        *slot = since_day_0
            .cast_signed()
            .wrapping_sub(EPOCH_JULIAN_DAY * MICROS_PER_DAY);
    }
    // Some writers store a negative day, or more nanoseconds than a day has.
    if unusual != 0 {
        for (slot, value) in micros.iter_mut().zip(values) {
            *slot = decode(*value).0;
        }
    }
}

/// What [`encode`] gives for each value, without extra nanoseconds.
#[multiversion(targets("x86_64+avx2"))]
pub fn encode_micros(micros: &[i64]) -> Vec<[u8; 12]> {
    /// From the Julian day 0, this many bits of microseconds span 146,000 years.
    const USUAL_BITS: u32 = 62;
    const LOW_32_BITS: u64 = 0xffff_ffff;

    let mut unusual = 0;
    let mut values = vec![[0; 12]; micros.len()];
    for (slot, micros) in values.iter_mut().zip(micros) {
        let since_day_0 = micros
            .wrapping_add(EPOCH_JULIAN_DAY * MICROS_PER_DAY)
            .cast_unsigned();
        unusual |= since_day_0 >> USUAL_BITS;
        let day = quotient(since_day_0 >> DAY_TWOS, DAY_ODD) & LOW_32_BITS;
        let nanos = since_day_0
            .wrapping_sub((day * DAY_ODD) << DAY_TWOS)
            .wrapping_mul(NANOS_PER_MICRO as u64);
        slot[..8].copy_from_slice(&nanos.to_le_bytes());
        slot[8..].copy_from_slice(&(day as u32).to_le_bytes());
    }
    if unusual != 0 {
        return micros.iter().map(|micros| encode(*micros, 0)).collect();
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(day: i32, nanos: i64) -> [u8; 12] {
        [nanos.to_le_bytes().as_slice(), &day.to_le_bytes()]
            .concat()
            .try_into()
            .unwrap()
    }

    #[test]
    fn whole_slices_decode_as_single_values_do() {
        let mut random = fastrand::Rng::with_seed(96);
        let mut values = Vec::new();
        for _ in 0..20_000 {
            let whole_micros = random.i64(1..(1 << 47) / 1000) * 1000;
            values
                .extend([whole_micros - 1, whole_micros].map(|nanos| raw(random.i32(0..), nanos)));
        }
        for last in [
            raw(0, 0),
            raw(i32::MAX, (1 << 47) - 1),
            raw(-1, 0),
            raw(0, -1),
            raw(0, i64::MAX),
        ] {
            values[77] = last;
            let mut micros = vec![0; values.len()];
            decode_micros(&values, &mut micros);
            assert!(
                micros
                    .into_iter()
                    .eq(values.iter().map(|value| decode(*value).0))
            );
        }
    }

    #[test]
    fn whole_slices_encode_as_single_values_do() {
        let day_0 = -EPOCH_JULIAN_DAY * MICROS_PER_DAY;
        let mut random = fastrand::Rng::with_seed(96);
        let mut micros = Vec::new();
        for _ in 0..20_000 {
            let midnight = day_0 + random.i64(1..(1 << 62) / MICROS_PER_DAY) * MICROS_PER_DAY;
            micros.extend([midnight - 1, midnight]);
        }
        for last in [day_0, day_0 + (1 << 62) - 1, day_0 - 1, i64::MIN, i64::MAX] {
            micros[77] = last;
            assert!(
                encode_micros(&micros)
                    .into_iter()
                    .eq(micros.iter().map(|micros| encode(*micros, 0)))
            );
        }
    }
}
