//! Dates and wall clocks as text.

use std::fmt;
use std::str::FromStr;

use parquet_rebase_core::internal::offsets::SECONDS_PER_DAY;
use parquet_rebase_core::internal::shift::Scale;
use parquet_rebase_core::internal::{days, parse_offset};

use super::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};

pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i128 = SECONDS_PER_DAY as i128 * NANOS_PER_SECOND;

/// A proleptic date, wall clock or instant, as people write it.
///
/// It covers every year that a file can hold, which Arrow's own formatting does not. The alternate form, `{:#}`,
/// puts a `T` between date and time.
///
/// Labels are ordered by [`Self::nanos`], so a wall clock sorts as if it were in UTC. Of those that tie, a date comes
/// first and an instant last.
///
/// ```
/// use parquet_rebase::calendar::Label;
///
/// assert_eq!(Label::date(-719_162).to_string(), "0001-01-01");
/// assert_eq!(Label::date(-719_162).year_month_day(), (1, 1, 1));
/// let instant = Label::instant(-30_578_655_898_876_544_000);
/// assert_eq!(format!("{instant:#}"), "1001-01-01T08:55:01.123456Z");
/// assert_eq!(instant.in_zone(&"PST".parse()?)?.to_string(), "1001-01-01 01:02:03.123456");
/// assert_eq!("1001-01-01 01:02:03.123456-07:52:58".parse::<Label>()?, instant);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "CivilDateTime", alias = "LocalDateTime")]
pub struct Label {
    nanos: i128,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    Date,
    WallClock,
    Instant,
}

impl Label {
    /// The date or the instant that `value` counts.
    pub(crate) fn of(value: i64, scale: Scale) -> Self {
        if scale.is_date() {
            return Self::date(value.div_euclid(scale.ticks_per_day()));
        }
        let nanos_per_tick = NANOS_PER_DAY / i128::from(scale.ticks_per_day());
        Self::instant(i128::from(value) * nanos_per_tick)
    }

    /// The date that many days after 1970-01-01.
    pub fn date(days: i64) -> Self {
        Self {
            nanos: i128::from(days) * NANOS_PER_DAY,
            kind: Kind::Date,
        }
    }

    /// The wall clock, in no zone, that many nanoseconds after 1970-01-01 00:00.
    pub fn wall_clock(nanos: i128) -> Self {
        Self {
            nanos,
            kind: Kind::WallClock,
        }
    }

    /// The instant that many nanoseconds after 1970-01-01T00:00:00Z.
    pub fn instant(nanos: i128) -> Self {
        Self {
            nanos,
            kind: Kind::Instant,
        }
    }

    /// The label of an Arrow timestamp, which is an instant if its type has a zone.
    #[cfg(any(feature = "dataset", feature = "datafusion"))]
    pub(crate) fn of_timestamp(nanos: i128, has_zone: bool) -> Self {
        if has_zone {
            Self::instant(nanos)
        } else {
            Self::wall_clock(nanos)
        }
    }

    /// The wall clock that an instant has in `zone`. Other labels stay as they are.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] for Java's `SystemV` zones with daylight saving time.
    pub fn in_zone(self, zone: &TimeZone) -> Result<Self> {
        if self.kind != Kind::Instant {
            return Ok(self);
        }
        Ok(Self::wall_clock(self.nanos.saturating_add(
            i128::from(zone.offset_at(self.second())?) * NANOS_PER_SECOND,
        )))
    }

    /// The instant of a wall clock in `zone`, or of a date's midnight. Of two that are possible, the earlier wins.
    pub(crate) fn to_instant(self, zone: &TimeZone) -> Result<Self> {
        if self.is_instant() {
            return Ok(self);
        }
        let Some(offset) = zone.offset_of_wall_clock(self.second())? else {
            let message = format!("clocks in {zone} skip {}", Self::wall_clock(self.nanos));
            return Err(
                Error::new(ErrorKind::InvalidPredicate, message).with_advice("add an offset")
            );
        };
        Ok(Self::instant(
            self.nanos
                .saturating_sub(i128::from(offset) * NANOS_PER_SECOND),
        ))
    }

    /// The nanoseconds since 1970-01-01 00:00. For an instant that is in UTC, and so are the other parts.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// The whole days since 1970-01-01.
    pub fn days(self) -> i64 {
        self.second().div_euclid(SECONDS_PER_DAY)
    }

    /// The year, the month from 1 to 12, and the day of the month. The year before 1 is 0.
    pub fn year_month_day(self) -> (i64, u8, u8) {
        let (year, month, day) = days::to_civil(self.days());
        (year, month as u8, day as u8)
    }

    /// The time of day. It is midnight for a date.
    pub fn hour_minute_second(self) -> (u8, u8, u8) {
        let second = self.second().rem_euclid(SECONDS_PER_DAY);
        (
            (second / 3600) as u8,
            (second / 60 % 60) as u8,
            (second % 60) as u8,
        )
    }

    /// The nanoseconds beyond the whole second.
    pub fn subsecond_nanos(self) -> u32 {
        self.nanos.rem_euclid(NANOS_PER_SECOND) as u32
    }

    /// Whether it is a date, without a time of day.
    pub fn is_date(self) -> bool {
        self.kind == Kind::Date
    }

    /// Whether it is an instant. A label that is neither a date nor an instant is a wall clock.
    pub fn is_instant(self) -> bool {
        self.kind == Kind::Instant
    }

    /// The whole seconds since 1970-01-01 00:00.
    pub(crate) fn second(self) -> i64 {
        let seconds = self.nanos.div_euclid(NANOS_PER_SECOND);
        seconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    fn parse(text: &str) -> Option<Self> {
        let Some((date, time)) = text.split_once([' ', 'T', 't']) else {
            return parse_date(text);
        };
        let time = time.trim_start();
        let zone = time.trim_start_matches(|symbol: char| {
            symbol.is_ascii_digit() || symbol == ':' || symbol == '.'
        });
        let clock = &time[..time.len() - zone.len()];
        let wall_clock = Self::wall_clock(parse_date(date)?.nanos + nanos_of_day(clock)?);
        wall_clock.in_written_zone(zone.trim_start())
    }

    /// The instant of a wall clock that is followed by `zone`: an offset, `Z`, `UTC`, or a name such as `Europe/Paris`.
    fn in_written_zone(self, zone: &str) -> Option<Self> {
        if zone.is_empty() {
            return Some(self);
        }
        // An offset may have seconds here, unlike one that stands for a zone.
        match parse_offset(zone) {
            Some(offset) => Some(Self::instant(
                self.nanos - i128::from(offset) * NANOS_PER_SECOND,
            )),
            None => self.to_instant(&TimeZone::resolve(zone)?).ok(),
        }
    }
}

fn parse_date(text: &str) -> Option<Label> {
    // From the right, since the year may start with a minus.
    let mut parts = text.rsplitn(3, '-');
    let day = number(parts.next()?, 1..=2)?;
    let month = number(parts.next()?, 1..=2)?;
    let year_text = parts.next()?;
    let mut year = number(
        year_text.strip_prefix(['+', '-']).unwrap_or(year_text),
        4..=12,
    )?;
    if year_text.starts_with('-') {
        year = -year;
    }
    // A day that its month lacks would come back as another.
    let since_1970 = days::from_civil(year, month, day);
    (days::to_civil(since_1970) == (year, month, day)).then(|| Label::date(since_1970))
}

/// The value of `digits`, if they are only digits and as many as `lengths` allows.
fn number(digits: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<i64> {
    if !lengths.contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits.parse().ok()
}

fn nanos_of_day(clock: &str) -> Option<i128> {
    let (whole, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let parts: Vec<i64> = whole
        .split(':')
        .map(|part| number(part, 1..=2))
        .collect::<Option<_>>()?;
    let seconds = match parts[..] {
        [hour @ 0..24, minute @ 0..60] if whole == clock => hour * 3600 + minute * 60,
        [hour @ 0..24, minute @ 0..60, second @ 0..60] => hour * 3600 + minute * 60 + second,
        _ => return None,
    };
    let nanos = number(fraction, 1..=9)? * 10_i64.pow(9 - fraction.len() as u32);
    Some(i128::from(seconds) * NANOS_PER_SECOND + i128::from(nanos))
}

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim()).ok_or_else(|| {
            let message =
                format!("{text:?} is not a proleptic date or timestamp such as 1000-03-01 or 1000-03-01T12:00:00.5Z");
            Error::new(ErrorKind::InvalidPredicate, message)
        })
    }
}

impl Label {
    /// Writes its text, with `separator` between the date and the time. `write!` would take most of the time of `cat`.
    pub(crate) fn write_to(
        self,
        separator: u8,
        out: &mut (impl fmt::Write + ?Sized),
    ) -> fmt::Result {
        let whole = self.nanos.div_euclid(NANOS_PER_SECOND);
        let nanos = self
            .nanos
            .wrapping_sub(whole.wrapping_mul(NANOS_PER_SECOND)) as u32;
        let second = whole.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let (year, month, day) = days::to_civil(second.div_euclid(SECONDS_PER_DAY));

        let mut text = *b"0000-00-00 00:00:00.000000000Z";
        let mut put = |place: std::ops::Range<usize>, mut number: u32| {
            for digit in text[place].iter_mut().rev() {
                *digit = b'0' + (number % 10) as u8;
                number /= 10;
            }
        };
        let mut start = 0;
        if (0..=9999).contains(&year) {
            put(0..4, year as u32);
        } else {
            write!(out, "{year:+05}")?;
            start = 4;
        }
        put(5..7, month as u32);
        put(8..10, day as u32);
        let mut end = 10;
        if !self.is_date() {
            let of_day = second.rem_euclid(SECONDS_PER_DAY) as u32;
            put(11..13, of_day / 3600);
            put(14..16, of_day / 60 % 60);
            put(17..19, of_day % 60);
            end = 19;
            if nanos > 0 {
                put(20..29, nanos);
                end = if nanos.is_multiple_of(1_000_000) {
                    23
                } else if nanos.is_multiple_of(1000) {
                    26
                } else {
                    29
                };
            }
            (text[10], text[end]) = (separator, b'Z');
            end += usize::from(self.is_instant());
        }
        out.write_str(std::str::from_utf8(&text[start..end]).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_to(if f.alternate() { b'T' } else { b' ' }, f)
    }
}
