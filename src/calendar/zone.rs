//! Time zone ids, as people, footers and the process spell them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use chrono_tz::{TZ_VARIANTS, Tz};

use super::days;
use super::offsets::{AncientOffsets, FIRST_MODERN_SECOND, SECONDS_PER_DAY, tzdb_offset};
use crate::error::{Error, ErrorKind, Result};

/// Java's three-letter ids, and names that Java spells differently.
#[rustfmt::skip]
const ALIASES: [(&str, &str); 30] = [
    ("ACT", "Australia/Darwin"), ("AET", "Australia/Sydney"), ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"), ("AST", "America/Anchorage"), ("BET", "America/Sao_Paulo"), ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"), ("CNT", "America/St_Johns"), ("CST", "America/Chicago"), ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"), ("ECT", "Europe/Paris"), ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"), ("JST", "Asia/Tokyo"), ("MIT", "Pacific/Apia"), ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"), ("PLT", "Asia/Karachi"), ("PNT", "America/Phoenix"), ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"), ("SST", "Pacific/Guadalcanal"), ("VST", "Asia/Ho_Chi_Minh"), ("ROC", "Asia/Taipei"),
    ("EST", "GMT-05:00"), ("MST", "GMT-07:00"), ("HST", "GMT-10:00"), ("Z", "UTC"),
];

/// The zone in which a legacy timestamp was written, or is to be read.
///
/// It parses, in any letter case, from a tzdb name, one of Java's three-letter ids, an offset such as `+05:30`,
/// `GMT+8` or `UTC+2` (east of Greenwich), or `system`. It displays in a spelling that Java knows.
///
/// ```
/// use parquet_rebase::TimeZone;
///
/// assert_eq!("pst".parse::<TimeZone>()?.to_string(), "America/Los_Angeles");
/// assert_eq!("+05:30".parse::<TimeZone>()?.to_string(), "GMT+05:30");
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TimeZone {
    id: Cow<'static, str>,
    offsets: AncientOffsets,
    clock: Clock,
}

/// Where wall clocks come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clock {
    Fixed,
    Tzdb(Tz),
    /// Java's `SystemV` zones with daylight saving time, which tzdb does not have.
    Unknown,
}

impl TimeZone {
    /// Coordinated Universal Time.
    pub const UTC: Self = Self {
        id: Cow::Borrowed("UTC"),
        offsets: AncientOffsets::fixed(0),
        clock: Clock::Fixed,
    };

    /// The process's zone: the `TZ` variable, else the system's setting.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidOption`] if that names no known zone.
    pub fn system() -> Result<Self> {
        let variable = std::env::var("TZ")
            .ok()
            .map(|id| id.trim_start_matches(':').to_owned());
        let id = variable
            .filter(|id| id != "/etc/localtime")
            .or_else(|| iana_time_zone::get_timezone().ok());
        // C and Java take a machine without a setting to be in UTC. `UTC0` is POSIX's spelling of it.
        let id = id
            .filter(|id| !["", "UTC0"].contains(&id.as_str()))
            .unwrap_or_else(|| "UTC".to_owned());
        let name = id
            .rsplit_once("zoneinfo/")
            .map_or(id.as_str(), |(_, name)| name);
        Self::resolve(name).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidOption,
                format!("the process's time zone {id:?} is unknown"),
            )
            .with_advice("set `time_zone` to a name such as Europe/Paris")
        })
    }

    /// The zone that Spark rebased in when it recorded `id`. Java takes an offset without `GMT` for UTC.
    pub(crate) fn from_footer(id: &str) -> Option<Self> {
        let is_bare_offset = ["", "UTC", "UT"]
            .iter()
            .any(|prefix| id.strip_prefix(prefix).and_then(parse_offset).is_some());
        if is_bare_offset {
            Some(Self::UTC)
        } else {
            Self::resolve(id)
        }
    }

    pub(crate) fn resolve(id: &str) -> Option<Self> {
        let id = ALIASES
            .iter()
            .find(|(alias, _)| alias.eq_ignore_ascii_case(id))
            .map_or(id, |(_, name)| name);
        let upper = id.to_ascii_uppercase();
        if upper == "UTC" || upper == "UT" {
            return Some(Self::UTC);
        }
        if let Some(offset) = ["", "GMT", "UTC", "UT"]
            .iter()
            .find_map(|prefix| parse_offset(upper.strip_prefix(prefix)?))
        {
            return Self::fixed(offset);
        }
        if let Some((name, offsets)) = AncientOffsets::measured(id) {
            let without_tzdb = if name.ends_with("DT") {
                Clock::Unknown
            } else {
                Clock::Fixed
            };
            return Some(Self {
                id: name.into(),
                offsets,
                clock: name.parse().map_or(without_tzdb, Clock::Tzdb),
            });
        }
        let zone = *TZ_VARIANTS
            .iter()
            .find(|zone| zone.name().eq_ignore_ascii_case(id))?;
        Some(Self {
            id: zone.name().into(),
            offsets: AncientOffsets::derived(zone)?,
            clock: Clock::Tzdb(zone),
        })
    }

    fn fixed(offset: i64) -> Option<Self> {
        let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60);
        let id = format!("GMT{sign}{:02}:{:02}", minutes / 60, minutes % 60);
        (offset % 60 == 0).then(|| Self {
            id: id.into(),
            offsets: AncientOffsets::fixed(offset),
            clock: Clock::Fixed,
        })
    }

    /// Whether the zone has one offset for all time.
    #[cfg(feature = "datafusion")]
    pub(crate) fn is_fixed(&self) -> bool {
        self.clock == Clock::Fixed
    }

    pub(crate) fn ancient_offsets(&self) -> &AncientOffsets {
        &self.offsets
    }

    /// The UTC offset in seconds at a proleptic instant.
    pub(crate) fn offset_at(&self, second: i64) -> Result<i64> {
        let offset = match self.clock {
            Clock::Fixed => Some(self.offsets.legacy),
            Clock::Tzdb(zone) => tzdb_offset(zone, within_tzdb(second)),
            Clock::Unknown => None,
        };
        offset.ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                format!("wall clocks in {self} are unknown; use a tzdb name"),
            )
        })
    }

    /// The UTC offset of a wall clock. Of two that are possible, the earlier instant wins, as in Spark.
    pub(crate) fn offset_of_wall_clock(&self, wall_second: i64) -> Result<Option<i64>> {
        for nearby in [
            wall_second.saturating_sub(SECONDS_PER_DAY),
            wall_second.saturating_add(SECONDS_PER_DAY),
        ] {
            let offset = self.offset_at(nearby)?;
            if self.offset_at(wall_second.saturating_sub(offset))? == offset {
                return Ok(Some(offset));
            }
        }
        Ok(None)
    }

    /// As [`Self::offset_of_wall_clock`], but a wall clock that the zone skips moves on by the gap, as in Spark.
    pub(crate) fn offset_across_gaps(&self, wall_second: i64) -> Result<i64> {
        match self.offset_of_wall_clock(wall_second)? {
            Some(offset) => Ok(offset),
            None => self.offset_at(wall_second.saturating_sub(SECONDS_PER_DAY)),
        }
    }

    /// As [`Self::offset_of_wall_clock`], but by Spark's frozen history, which a legacy write then undoes.
    pub(crate) fn legacy_offset_of_wall_clock(&self, wall_second: i64) -> Result<Option<i64>> {
        let AncientOffsets {
            legacy,
            earliest,
            on_read,
            ..
        } = self.offsets;
        let stored = wall_second.saturating_sub(legacy);
        if stored >= FIRST_MODERN_SECOND {
            return self.offset_of_wall_clock(wall_second);
        }
        Ok(Some(
            on_read
                .iter()
                .rfind(|jump| jump.at <= stored)
                .map_or(earliest, |jump| legacy - jump.amount),
        ))
    }
}

/// An instant with the same offset as `second`, in the years that chrono-tz covers.
fn within_tzdb(second: i64) -> i64 {
    let (year, ..) = days::to_civil(second.div_euclid(SECONDS_PER_DAY));
    if year < 2100 {
        return second.max(days::from_civil(1800, 1, 1) * SECONDS_PER_DAY);
    }
    // Daylight saving rules go by weekdays, so a year with the same 1 March has the same changes.
    let days_since = |twin: i64| days::from_civil(year, 3, 1) - days::from_civil(twin, 3, 1);
    second
        - (2088..2100)
            .map(days_since)
            .find(|days| days % 7 == 0)
            .unwrap_or(0)
            * SECONDS_PER_DAY
}

/// Seconds east of Greenwich, from `+H`, `+HH`, `+HHMM`, `+H:MM` or `+HH:MM:SS`.
pub(crate) fn parse_offset(text: &str) -> Option<i64> {
    let (sign, digits) = text.split_at_checked(1)?;
    let sign = [("+", 1), ("-", -1)]
        .into_iter()
        .find(|(symbol, _)| *symbol == sign)?
        .1;
    let parts: Vec<&str> = match digits.split_at_checked(2) {
        Some((hours, minutes)) if minutes.len() == 2 && !digits.contains(':') => {
            vec![hours, minutes]
        }
        _ => digits.split(':').collect(),
    };
    if parts.len() > 3 {
        return None;
    }
    let mut seconds = 0;
    for (part, unit) in parts.into_iter().zip([3600, 60, 1]) {
        let is_number =
            (1..=2).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
        seconds += unit
            * part
                .parse::<i64>()
                .ok()
                .filter(|value| is_number && *value < 60)?;
    }
    (seconds <= 18 * 3600).then_some(sign * seconds)
}

impl FromStr for TimeZone {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        if id.eq_ignore_ascii_case("system") {
            return Self::system();
        }
        Self::resolve(id).ok_or_else(|| {
            let message = format!(
                "unknown time zone {id:?}; use a name such as Europe/Paris, an offset such as +05:30, or system"
            );
            Error::new(ErrorKind::InvalidOption, message)
        })
    }
}

impl fmt::Display for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

impl fmt::Debug for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TimeZone({self})")
    }
}
