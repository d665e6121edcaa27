//! The zone in which a file's instants show the labels that people entered.

use super::footer_keys::{FooterKeys, HIVE_TIME_ZONE, LABELS_NOTE, SOURCE, note};
use super::{Decision, ReadOptions, RebaseMode};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WriterZone {
    zone: Option<TimeZone>,
    /// Before 1900, Spark's offsets differ from today's tzdb in some zones. Values that were rebased follow Spark's.
    follows_sparks_table: bool,
    /// Whether the zone is the fallback of the options.
    pub is_guess: bool,
}

impl WriterZone {
    /// The zone that the file records wins over that of the options, as it does for rebasing.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn of(footer_keys: &FooterKeys, options: &ReadOptions) -> Self {
        let decision = Decision::new(footer_keys, options);
        if footer_keys.has_int96_wall_clocks() && decision.int96_wall_clocks.is_none() {
            return Self {
                zone: Some(TimeZone::UTC),
                follows_sparks_table: true,
                is_guess: false,
            };
        }
        let mut zone = decision.time_zone().cloned();
        let mut is_guess = decision.fallback.is_some();
        // Hive may rebase in UTC, but its labels are in the zone that it records. A conversion notes its input's.
        let noted = footer_keys
            .get(SOURCE)
            .and_then(|stamp| note(stamp, LABELS_NOTE));
        let recorded = footer_keys
            .get(HIVE_TIME_ZONE)
            .or(noted)
            .and_then(TimeZone::from_footer);
        if let Some(recorded) = recorded
            && !(options.ignore_footer && options.time_zone.is_some())
        {
            zone = Some(recorded);
            is_guess = false;
        }
        let modes = [
            decision.datetime_rebase_mode(),
            decision.int96_rebase_mode(),
        ];
        let is_rebased =
            modes.contains(&RebaseMode::Legacy) && zone.as_ref() == decision.time_zone();
        Self {
            follows_sparks_table: is_rebased || noted.is_some(),
            zone,
            is_guess,
        }
    }

    #[cfg(feature = "dataset")]
    pub fn utc() -> Self {
        Self {
            zone: Some(TimeZone::UTC),
            follows_sparks_table: false,
            is_guess: false,
        }
    }

    /// The zone, if the file's instants were rebased in it.
    #[cfg(feature = "dataset")]
    pub fn rebased_in(&self) -> Option<&TimeZone> {
        self.zone
            .as_ref()
            .filter(|_| self.follows_sparks_table && !self.is_guess)
    }

    pub fn zone(&self) -> Result<&TimeZone> {
        self.zone.as_ref().ok_or_else(|| {
            Error::new(
                ErrorKind::MissingTimeZone,
                "the file records no zone for its wall clocks",
            )
            .with_advice("set `time_zone` to the one that they were entered in")
        })
    }

    /// The UTC offset in seconds at a proleptic instant.
    pub fn offset_at(&self, second: i64) -> Result<i64> {
        if self.follows_sparks_table {
            return self.zone()?.legacy_offset_at(second);
        }
        self.zone()?.offset_at(second)
    }
}
