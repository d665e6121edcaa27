//! Time zone ids, as people and footers spell them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use chrono_tz::{TZ_VARIANTS, Tz};

use crate::error::Error;
use crate::internal::offsets::AncientOffsets;

/// Java allows no offset further from UTC.
const MAX_OFFSET_SECONDS: i64 = 18 * 3600;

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
/// It parses, in any letter case, from a tzdb name, one of Java's three-letter ids, or an offset such as `+05:30`,
/// `GMT+8` or `UTC+2` (east of Greenwich). It displays in a spelling that Java knows.
///
/// ```
/// use parquet_rebase_core::TimeZone;
///
/// assert_eq!("pst".parse::<TimeZone>()?.to_string(), "America/Los_Angeles");
/// # Ok::<(), parquet_rebase_core::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TimeZone {
    id: Cow<'static, str>,
    offsets: AncientOffsets,
    clock: Clock,
}

/// Where wall clocks come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clock {
    /// One offset for all time.
    Fixed,
    /// The rules of this zone.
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

    /// The zone that Spark rebased in when it recorded `id`. Java takes an offset without `GMT` for UTC.
    #[doc(hidden)]
    pub fn from_footer(id: &str) -> Option<Self> {
        if offset_after_prefix(id, &["", "UTC", "UT"]).is_some() {
            return Some(Self::UTC);
        }
        Self::resolve(id)
    }

    /// Every zone that has a name, in the order of those.
    #[doc(hidden)]
    pub fn named() -> Vec<Self> {
        let names =
            AncientOffsets::measured_names().chain(TZ_VARIANTS.iter().map(|zone| zone.name()));
        let names: BTreeSet<&str> = names.filter(|name| without_alias(name) == *name).collect();
        names.into_iter().filter_map(Self::resolve).collect()
    }

    fn resolve(id: &str) -> Option<Self> {
        let id = without_alias(id);
        let upper = id.to_ascii_uppercase();
        if upper == "UTC" || upper == "UT" {
            return Some(Self::UTC);
        }
        if let Some(offset) = offset_after_prefix(&upper, &["", "GMT", "UTC", "UT"]) {
            return Self::fixed(offset);
        }
        Self::from_sparks_table(id).or_else(|| Self::from_tzdb(id))
    }

    fn from_sparks_table(id: &str) -> Option<Self> {
        let (name, offsets) = AncientOffsets::measured(id)?;
        let clock = match name.parse() {
            Ok(zone) => Clock::Tzdb(zone),
            // Such as SystemV/EST5EDT, whereas SystemV/EST5 has no daylight saving time.
            Err(_) if name.ends_with("DT") => Clock::Unknown,
            Err(_) => Clock::Fixed,
        };
        Some(Self {
            id: name.into(),
            offsets,
            clock,
        })
    }

    fn from_tzdb(id: &str) -> Option<Self> {
        let zone = *TZ_VARIANTS
            .iter()
            .find(|zone| zone.name().eq_ignore_ascii_case(id))?;
        Some(Self {
            id: zone.name().into(),
            offsets: AncientOffsets::derived(zone)?,
            clock: Clock::Tzdb(zone),
        })
    }

    /// `None` for an offset with seconds, which an id such as `GMT+05:30` cannot express.
    fn fixed(offset: i64) -> Option<Self> {
        if offset % 60 != 0 {
            return None;
        }
        let sign = if offset < 0 { '-' } else { '+' };
        let minutes = offset.abs() / 60;
        let id = format!("GMT{sign}{:02}:{:02}", minutes / 60, minutes % 60);
        Some(Self {
            id: id.into(),
            offsets: AncientOffsets::fixed(offset),
            clock: Clock::Fixed,
        })
    }

    #[doc(hidden)]
    pub fn ancient_offsets(&self) -> &AncientOffsets {
        &self.offsets
    }

    #[doc(hidden)]
    pub fn clock(&self) -> Clock {
        self.clock
    }
}

fn without_alias(id: &str) -> &str {
    for (alias, name) in ALIASES {
        if alias.eq_ignore_ascii_case(id) {
            return name;
        }
    }
    id
}

/// The offset in an id such as `GMT+8`, if it starts with one of `prefixes`.
fn offset_after_prefix(id: &str, prefixes: &[&str]) -> Option<i64> {
    prefixes
        .iter()
        .find_map(|prefix| parse_offset(id.strip_prefix(prefix)?))
}

/// Seconds east of Greenwich, from `+H`, `+HH`, `+HHMM`, `+H:MM` or `+HH:MM:SS`.
pub fn parse_offset(text: &str) -> Option<i64> {
    let (sign, digits) = match text.split_at_checked(1)? {
        ("+", digits) => (1, digits),
        ("-", digits) => (-1, digits),
        _ => return None,
    };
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
        seconds += unit * parse_offset_part(part)?;
    }
    if seconds > MAX_OFFSET_SECONDS {
        return None;
    }
    Some(sign * seconds)
}

/// One or two digits, for a number below 60.
fn parse_offset_part(part: &str) -> Option<i64> {
    if part.len() > 2 || !part.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    part.parse().ok().filter(|number| *number < 60)
}

impl FromStr for TimeZone {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self, Error> {
        Self::resolve(id).ok_or_else(|| Error::UnknownZone { id: id.to_owned() })
    }
}

impl AsRef<Self> for TimeZone {
    fn as_ref(&self) -> &Self {
        self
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
