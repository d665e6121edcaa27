//! Dates and wall clocks as text.

use std::fmt;
use std::str::FromStr;

use super::days;
use super::zone::{TimeZone, parse_offset};
use crate::error::{Error, ErrorKind, Result};

pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// A proleptic date, wall clock or instant, as people write it.
///
/// It covers every year that a file can hold, which Arrow's own formatting does not. The alternate form, `{:#}`,
/// puts a `T` between date and time.
///
/// ```
/// use parquet_rebase::calendar::Label;
///
/// assert_eq!(Label::date(-719_162).to_string(), "0001-01-01");
/// let instant = Label::instant(-30_578_655_898_876_544_000);
/// assert_eq!(format!("{instant:#}"), "1001-01-01T08:55:01.123456Z");
/// assert_eq!(instant.in_zone(&"PST".parse()?)?.to_string(), "1001-01-01 01:02:03.123456");
/// assert_eq!("1001-01-01 01:02:03.123456-07:52:58".parse::<Label>()?, instant);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    nanos: i128,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Date,
    WallClock,
    Instant,
}

impl Label {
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

    pub(crate) fn nanos(self) -> i128 {
        self.nanos
    }

    pub(crate) fn second(self) -> i64 {
        self.nanos
            .div_euclid(NANOS_PER_SECOND)
            .clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub(crate) fn is_date(self) -> bool {
        self.kind == Kind::Date
    }

    pub(crate) fn is_instant(self) -> bool {
        self.kind == Kind::Instant
    }

    fn parse(text: &str) -> Option<Self> {
        let (date, time) = text
            .split_once([' ', 'T', 't'])
            .map_or((text, None), |(date, time)| (date, Some(time)));
        let mut parts = date.rsplitn(3, '-');
        let (day, month, year) = (
            number(parts.next()?, 1..=2)?,
            number(parts.next()?, 1..=2)?,
            parts.next()?,
        );
        let magnitude = number(year.strip_prefix(['+', '-']).unwrap_or(year), 4..=12)?;
        let year = if year.starts_with('-') {
            -magnitude
        } else {
            magnitude
        };
        let day = Some(days::from_civil(year, month, day))
            .filter(|number| days::to_civil(*number) == (year, month, day))?;
        let Some(time) = time else {
            return Some(Self::date(day));
        };

        let time = time.trim_start();
        let is_part_of_clock =
            |symbol: char| symbol.is_ascii_digit() || symbol == ':' || symbol == '.';
        let (clock, zone) = time.split_at(
            time.find(|symbol| !is_part_of_clock(symbol))
                .unwrap_or(time.len()),
        );
        let wall_clock = Self::wall_clock(Self::date(day).nanos + nanos_of_day(clock)?);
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

fn number(digits: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<i64> {
    digits.parse().ok().filter(|_| {
        lengths.contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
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

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = days::to_civil(self.second().div_euclid(86_400));
        if (0..=9999).contains(&year) {
            write!(f, "{year:04}")?
        } else {
            write!(f, "{year:+05}")?
        }
        write!(f, "-{month:02}-{day:02}")?;
        if self.is_date() {
            return Ok(());
        }
        let (second, separator) = (
            self.second().rem_euclid(86_400),
            if f.alternate() { 'T' } else { ' ' },
        );
        write!(
            f,
            "{separator}{:02}:{:02}:{:02}",
            second / 3600,
            second / 60 % 60,
            second % 60
        )?;
        match self.nanos.rem_euclid(NANOS_PER_SECOND) {
            0 => {}
            nanos if nanos % 1_000_000 == 0 => write!(f, ".{:03}", nanos / 1_000_000)?,
            nanos if nanos % 1000 == 0 => write!(f, ".{:06}", nanos / 1000)?,
            nanos => write!(f, ".{nanos:09}")?,
        }
        f.write_str(if self.is_instant() { "Z" } else { "" })
    }
}
