//! The core's time zone with this crate's errors, the process's zone, and wall clocks.

use std::fmt;
use std::str::FromStr;

use parquet_rebase_core::internal::offsets::{
    AncientOffsets, FIRST_MODERN_SECOND, SECONDS_PER_DAY, tzdb_offset,
};
use parquet_rebase_core::internal::{Clock, days};

use crate::error::{Error, ErrorKind, Result};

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
pub struct TimeZone(pub(crate) parquet_rebase_core::TimeZone);

impl TimeZone {
    /// Coordinated Universal Time.
    pub const UTC: Self = Self(parquet_rebase_core::TimeZone::UTC);

    /// The process's zone: the `TZ` variable, else the system's setting.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidOption`] if that names no known zone.
    pub fn system() -> Result<Self> {
        let id = system_zone_id();
        // `TZ` may be a path, such as /usr/share/zoneinfo/Europe/Paris.
        let name = match id.rsplit_once("zoneinfo/") {
            Some((_, name)) => name,
            None => &id,
        };
        Self::resolve(name).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidOption,
                format!("the process's time zone {id:?} is unknown"),
            )
            .with_advice("set `time_zone` to a name such as Europe/Paris")
        })
    }

    /// The zone that Spark rebased in when it recorded `id`.
    pub(crate) fn from_footer(id: &str) -> Option<Self> {
        parquet_rebase_core::TimeZone::from_footer(id).map(Self)
    }

    /// The zone of any id that [`TimeZone`] parses from, except `system`.
    pub(crate) fn resolve(id: &str) -> Option<Self> {
        id.parse().ok().map(Self)
    }

    /// Whether the zone has one offset for all time.
    #[cfg(feature = "datafusion")]
    pub(crate) fn is_fixed(&self) -> bool {
        self.0.clock() == Clock::Fixed
    }

    /// Whether it is an offset such as `-08:00` or `Etc/GMT+8`, which knows nothing of any place's history. UTC is none.
    #[cfg(feature = "dataset")]
    pub(crate) fn is_bare_offset(&self) -> bool {
        let is_offset = self.0.clock() == Clock::Fixed || self.to_string().starts_with("Etc/GMT");
        is_offset && self.ancient_offsets().legacy != 0
    }

    pub(crate) fn ancient_offsets(&self) -> &AncientOffsets {
        self.0.ancient_offsets()
    }

    /// The UTC offset in seconds at a proleptic instant.
    pub(crate) fn offset_at(&self, second: i64) -> Result<i64> {
        let offset = match self.0.clock() {
            Clock::Fixed => Some(self.ancient_offsets().legacy),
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

    /// The UTC offset of a wall clock, or `None` if the zone skips it.
    ///
    /// Of two that are possible, the earlier instant wins, as in Spark.
    pub(crate) fn offset_of_wall_clock(&self, wall_second: i64) -> Result<Option<i64>> {
        // The candidates are the offsets before and after any change near the wall clock.
        let day_before = wall_second.saturating_sub(SECONDS_PER_DAY);
        let day_after = wall_second.saturating_add(SECONDS_PER_DAY);
        for nearby in [day_before, day_after] {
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

    /// As [`Self::offset_of_wall_clock`], but before 1900 by Spark's table and not by tzdb.
    ///
    /// A legacy write rebases by the same table, so the stored value keeps this wall clock.
    pub(crate) fn legacy_offset_of_wall_clock(&self, wall_second: i64) -> Result<Option<i64>> {
        let AncientOffsets {
            legacy,
            earliest,
            on_read,
            ..
        } = *self.ancient_offsets();
        let stored = wall_second.saturating_sub(legacy);
        if stored >= FIRST_MODERN_SECOND {
            return self.offset_of_wall_clock(wall_second);
        }
        let offset = match on_read.iter().rfind(|jump| jump.at <= stored) {
            Some(jump) => legacy - jump.amount,
            None => earliest,
        };
        Ok(Some(offset))
    }

    /// The reverse of [`Self::legacy_offset_of_wall_clock`]: the offset by which a rebased instant shows its old label.
    pub(crate) fn legacy_offset_at(&self, second: i64) -> Result<i64> {
        let AncientOffsets {
            legacy,
            earliest,
            on_read,
            ..
        } = *self.ancient_offsets();
        if second < FIRST_MODERN_SECOND {
            let later_offsets = on_read.map(|jump| legacy - jump.amount);
            for offset in [earliest].into_iter().chain(later_offsets) {
                if self.legacy_offset_of_wall_clock(second.saturating_add(offset))? == Some(offset)
                {
                    return Ok(offset);
                }
            }
        }
        self.offset_at(second)
    }
}

/// The `TZ` variable, else the system's setting.
fn system_zone_id() -> String {
    let variable = std::env::var("TZ");
    let id = match variable.as_ref().map(|id| id.trim_start_matches(':')) {
        Ok("/etc/localtime") | Err(_) => iana_time_zone::get_timezone().unwrap_or_default(),
        Ok(id) => id.to_owned(),
    };
    // C and Java take a machine without a setting to be in UTC. `UTC0` is POSIX's spelling of it.
    if id.is_empty() || id == "UTC0" {
        return "UTC".to_owned();
    }
    id
}

/// An instant with the same offset as `second`, in the years that chrono-tz covers.
fn within_tzdb(second: i64) -> i64 {
    let (year, ..) = days::to_civil(second.div_euclid(SECONDS_PER_DAY));
    if year < 2100 {
        return second.max(days::from_civil(1800, 1, 1) * SECONDS_PER_DAY);
    }
    // Daylight saving rules go by weekdays, so two years whose 1 March is the same weekday have the
    // same changes. These twelve years have one for each weekday.
    for twin in 2088..2100 {
        let days_apart = days::from_civil(year, 3, 1) - days::from_civil(twin, 3, 1);
        if days_apart % 7 == 0 {
            return second - days_apart * SECONDS_PER_DAY;
        }
    }
    second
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

impl AsRef<parquet_rebase_core::TimeZone> for TimeZone {
    fn as_ref(&self) -> &parquet_rebase_core::TimeZone {
        &self.0
    }
}

impl fmt::Display for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TimeZone({self})")
    }
}
