//! The INT96 layout: nanoseconds of the day, then the Julian day number, both little-endian.

/// The Julian day number of 1970-01-01.
const EPOCH_JULIAN_DAY: i64 = 2_440_588;
const MICROS_PER_DAY: i64 = 86_400_000_000;
const NANOS_PER_MICRO: i64 = 1000;

/// The instant in microseconds, and the nanoseconds beyond it.
///
/// Like Spark's, the arithmetic is modulo 2⁶⁴, which undoes an overflow in Spark's writer near year 290000.
#[inline]
pub(crate) fn decode(bytes: [u8; 12]) -> (i64, i64) {
    let [nanos @ .., a, b, c, d] = bytes;
    let nanos = i64::from_le_bytes(nanos);
    let day = i64::from(i32::from_le_bytes([a, b, c, d])) - EPOCH_JULIAN_DAY;
    let midnight = day.wrapping_mul(MICROS_PER_DAY);
    let micros = midnight.wrapping_add(nanos / NANOS_PER_MICRO);
    (micros, nanos % NANOS_PER_MICRO)
}

/// The reverse of [`decode`].
#[inline]
pub(crate) fn encode(micros: i64, extra_nanos: i64) -> [u8; 12] {
    let nanos = micros.rem_euclid(MICROS_PER_DAY) * NANOS_PER_MICRO + extra_nanos;
    // An `i64` of microseconds spans fewer than 2²⁸ days.
    let day = (micros.div_euclid(MICROS_PER_DAY) + EPOCH_JULIAN_DAY) as i32;
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&nanos.to_le_bytes());
    bytes[8..].copy_from_slice(&day.to_le_bytes());
    bytes
}
