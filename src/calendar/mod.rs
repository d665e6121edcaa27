//! Rebasing of plain integers: days, milliseconds and microseconds since 1970.
//!
//! Rebasing keeps a value's label (year, month, day and wall clock) and changes its number. Only *ancient*
//! values change: days before 1582-10-15, and instants before 1900-01-01T00:00:00Z.
//!
//! ```
//! use parquet_rebase::{TimeZone, calendar};
//!
//! // 0001-01-01
//! assert_eq!(calendar::hybrid_to_proleptic_days(-719_164), -719_162);
//! // 1001-01-01 01:02:03.123456 in Los Angeles
//! let zone: TimeZone = "America/Los_Angeles".parse()?;
//! assert_eq!(calendar::hybrid_to_proleptic_micros(-30_578_137_076_876_544, &zone), -30_578_655_898_876_544);
//! assert_eq!(calendar::proleptic_to_hybrid_micros(-30_578_655_898_876_544, &zone)?, -30_578_137_076_876_544);
//! # Ok::<(), parquet_rebase::Error>(())
//! ```

pub(crate) mod label;
pub(crate) mod zone;

pub(crate) use parquet_rebase_core::internal::{int96, kernel, shift};

pub use label::Label;

use crate::error::{Error, ErrorKind, Result};
use shift::{Direction, Scale, Shift};
use zone::TimeZone;

/// Rebases a hybrid day. A leap day that only the Julian calendar has becomes 1 March.
///
/// ```
/// # use parquet_rebase::calendar::hybrid_to_proleptic_days;
/// let (leap_day, first_of_march) = (-354_221, -354_220); // in the year 1000
/// assert_eq!(hybrid_to_proleptic_days(leap_day), hybrid_to_proleptic_days(first_of_march));
/// ```
pub fn hybrid_to_proleptic_days(days: i32) -> i32 {
    // Far from 1970 this direction moves towards zero, so the result fits.
    to_proleptic(days.into(), Scale::Days, &TimeZone::UTC) as i32
}

/// Rebases a proleptic day. The days from 1582-10-05 to 1582-10-14 become 1582-10-15.
///
/// ```
/// # use parquet_rebase::calendar::proleptic_to_hybrid_days;
/// assert_eq!(proleptic_to_hybrid_days(-141_437).unwrap(), -141_427);
/// ```
///
/// # Errors
/// [`ErrorKind::Overflow`] if the result does not fit an `i32`.
pub fn proleptic_to_hybrid_days(days: i32) -> Result<i32> {
    let hybrid = to_hybrid(days.into(), Scale::Days, &TimeZone::UTC)?;
    i32::try_from(hybrid).map_err(|_| overflow(days.into()))
}

/// Rebases a hybrid instant in milliseconds that was written in `zone`.
pub fn hybrid_to_proleptic_millis(millis: i64, zone: &TimeZone) -> i64 {
    to_proleptic(millis, Scale::Millis, zone)
}

/// Rebases a proleptic instant in milliseconds for a legacy reader in `zone`.
///
/// # Errors
/// [`ErrorKind::Overflow`] if the result does not fit an `i64`.
pub fn proleptic_to_hybrid_millis(millis: i64, zone: &TimeZone) -> Result<i64> {
    to_hybrid(millis, Scale::Millis, zone)
}

/// Rebases a hybrid instant in microseconds that was written in `zone`.
pub fn hybrid_to_proleptic_micros(micros: i64, zone: &TimeZone) -> i64 {
    to_proleptic(micros, Scale::Micros, zone)
}

/// Rebases a proleptic instant in microseconds for a legacy reader in `zone`.
///
/// # Errors
/// [`ErrorKind::Overflow`] if the result does not fit an `i64`.
pub fn proleptic_to_hybrid_micros(micros: i64, zone: &TimeZone) -> Result<i64> {
    to_hybrid(micros, Scale::Micros, zone)
}

fn to_proleptic(value: i64, scale: Scale, zone: &TimeZone) -> i64 {
    value + Shift::new(Direction::ToProleptic, scale, zone).amount(value)
}

fn to_hybrid(value: i64, scale: Scale, zone: &TimeZone) -> Result<i64> {
    Shift::new(Direction::ToHybrid, scale, zone)
        .apply(value)
        .ok_or_else(|| overflow(value))
}

pub(crate) fn overflow(value: i64) -> Error {
    let message = format!(
        "the value {value} is too early for the hybrid calendar; remove it, or write in the corrected mode"
    );
    Error::new(ErrorKind::Overflow, message)
}
