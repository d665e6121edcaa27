//! Day arithmetic in the two calendars. Years start on 1 March here, so that a leap day ends its year.

/// 1582-10-15, the first day on which both calendars agree.
pub const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// The proleptic 1582-10-05, the first of the ten labels that the hybrid calendar lacks.
pub const FIRST_MISSING_DAY: i64 = FIRST_GREGORIAN_DAY - 10;
/// 0000-03-01 in the hybrid calendar.
pub const HYBRID_ORIGIN: i64 = -719_470;
/// 0000-03-01 in the proleptic calendar.
pub const PROLEPTIC_ORIGIN: i64 = -719_468;
/// The days in 100 years, of which 25 are leap years.
pub const JULIAN_CENTURY: i64 = 36_525;
/// The days in 400 years, of which 97 are leap years.
pub const FOUR_GREGORIAN_CENTURIES: i64 = 146_097;
/// The days in four years, of which one is a leap year.
const FOUR_YEARS: i64 = 1461;
/// The days from March to July. August to December repeat their lengths: 31, 30, 31, 30, 31.
const FIVE_MONTHS: i64 = 153;

/// The proleptic number of a label minus its hybrid number: three centuries in four lose a leap day.
fn drift(century: i64) -> i64 {
    PROLEPTIC_ORIGIN - HYBRID_ORIGIN - century + century.div_euclid(4)
}

/// The days from 1 March to the first of `month`, which counts from 0 for March to 11 for February.
fn days_before_month(month: i64) -> i64 {
    // Adding two fifths of a day makes the rounding put the long months in their places.
    (FIVE_MONTHS * month + 2) / 5
}

/// The reverse of [`days_before_month`], for a day of the year from 0 to 365.
fn month_of(day_of_year: i64) -> i64 {
    (5 * day_of_year + 2) / FIVE_MONTHS
}

fn julian_century(day: i64) -> i64 {
    (day - HYBRID_ORIGIN).div_euclid(JULIAN_CENTURY)
}

/// Adding three quarters of a day makes the last century of each four the long one.
fn gregorian_century(day: i64) -> i64 {
    (4 * (day - PROLEPTIC_ORIGIN) + 3).div_euclid(FOUR_GREGORIAN_CENTURIES)
}

/// What to add to a hybrid day to get the proleptic one.
pub fn shift_to_proleptic(day: i64) -> i64 {
    if day >= FIRST_GREGORIAN_DAY {
        0
    } else {
        drift(julian_century(day))
    }
}

/// What to add to a proleptic day to get the hybrid one.
pub fn shift_to_hybrid(day: i64) -> i64 {
    match day {
        FIRST_GREGORIAN_DAY.. => 0,
        // The ten missing labels all become 1582-10-15.
        FIRST_MISSING_DAY.. => FIRST_GREGORIAN_DAY - day,
        _ => -drift(gregorian_century(day)),
    }
}

/// The proleptic day of a label. A day past the end of its month runs on into the next.
pub fn from_civil(year: i64, month: i64, day: i64) -> i64 {
    // January and February end the year before.
    let (year, month) = if month < 3 {
        (year - 1, month + 9)
    } else {
        (year, month - 3)
    };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    PROLEPTIC_ORIGIN + 365 * year + leap_days + days_before_month(month) + day - 1
}

/// The year, month and day of a proleptic day. Unlike chrono's dates, it covers every stored value.
pub fn to_civil(day: i64) -> (i64, i64, i64) {
    let century = gregorian_century(day);
    let day_of_century = day - from_civil(century * 100, 3, 1);
    let year = century * 100 + (4 * day_of_century + 3) / FOUR_YEARS;
    let day_of_year = day - from_civil(year, 3, 1);
    let month = month_of(day_of_year);
    let day_of_month = day_of_year - days_before_month(month) + 1;
    if month < 10 {
        (year, month + 3, day_of_month)
    } else {
        (year + 1, month - 9, day_of_month)
    }
}
