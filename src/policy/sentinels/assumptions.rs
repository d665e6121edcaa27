//! What a decision takes for granted, and which sentinel disproves it.

use parquet_rebase_core::{Decision, Reason, RebaseMode, TimeZoneSource};

use super::sightings::{
    HOUR, HYBRID_FIRST_DAY, PROLEPTIC_FIRST_DAY, SENTINEL_DAYS, Sightings, around, micros_per_tick,
    offset_of_midnight,
};
use crate::calendar::kernel::Window;
use crate::calendar::shift::Scale;
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind};
use crate::policy::ReadOptions;

const MICROS_PER_SECOND: i64 = 1_000_000;

/// The kinds of columns that can hold a sentinel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnKind {
    Date,
    Instant,
    Int96,
    /// DuckDB, Polars and pyarrow copy INT96 into a timestamp without a zone.
    Zoneless,
}

/// What Spark or Hive recorded in its own file is a fact. The rest is here.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Assumptions {
    /// The caller's zone, if ancient timestamps are rebased in it and the caller does not vouch for it.
    unverified_zone: Option<TimeZone>,
    /// The zone that timestamps are rebased in, wherever it comes from.
    zone: Option<TimeZone>,
    /// The modes for datetime and INT96, each if it is only assumed.
    modes: [Option<(RebaseMode, Reason)>; 2],
    /// Whether timestamps without a zone are taken as they are, though the file may be a copy.
    doubts_zoneless: bool,
}

/// A sentinel that disproves an assumption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disproof {
    /// The midnight of one of the [`SENTINEL_DAYS`] is stored at another standard offset than the zone's.
    OtherOffset {
        day: usize,
        offset: i64,
    },
    HybridSentinel,
    /// `assumed` is why the file was taken for legacy.
    ProlepticSentinel {
        assumed: Reason,
    },
}

impl Assumptions {
    /// `None` if nothing is assumed. With `trusts_calendar`, only the zone can be in doubt.
    pub fn of(decision: &Decision, options: &ReadOptions, trusts_calendar: bool) -> Option<Self> {
        let modes = [false, true].map(|is_int96| decision.of(is_int96));
        let zone = decision.time_zone().cloned().map(TimeZone);
        let is_unverified = decision.time_zone_source() != Some(TimeZoneSource::Footer)
            && !options.trust_time_zone
            && modes.iter().any(|(mode, _)| *mode == RebaseMode::Legacy);
        let may_be_a_copy = decision.has_proleptic_writer() && !trusts_calendar;
        let is_assumed = |decided: &(RebaseMode, Reason)| match decided {
            (RebaseMode::Corrected, reason) => *reason == Reason::ProlepticWriter,
            (RebaseMode::Legacy, reason) => {
                !matches!(reason, Reason::FooterIgnored | Reason::UnknownCalendar)
            }
            _ => false,
        };
        let is_settled = |decided: &(RebaseMode, Reason)| match decided {
            (_, Reason::FooterIgnored) => true,
            (RebaseMode::Corrected, reason) => *reason != Reason::ProlepticWriter,
            _ => false,
        };
        // Spark 3.0 had corrected its dates but not its INT96, so borrowed keys have to vouch for both.
        let is_chosen = modes[0] == (RebaseMode::Corrected, Reason::Options);
        let assumptions = Self {
            unverified_zone: zone.clone().filter(|_| is_unverified),
            zone,
            modes: modes.map(|decided| {
                Some(decided).filter(|decided| may_be_a_copy && is_assumed(decided))
            }),
            doubts_zoneless: may_be_a_copy && !is_chosen && !modes.iter().all(is_settled),
        };
        let has_any = assumptions.unverified_zone.is_some()
            || assumptions.modes != [None; 2]
            || assumptions.doubts_zoneless;
        has_any.then_some(assumptions)
    }

    fn mode_of(&self, kind: ColumnKind) -> Option<(RebaseMode, Reason)> {
        match kind {
            ColumnKind::Date | ColumnKind::Instant => self.modes[0],
            ColumnKind::Int96 => self.modes[1],
            ColumnKind::Zoneless => self
                .doubts_zoneless
                .then_some((RebaseMode::Corrected, Reason::ProlepticWriter)),
        }
    }

    /// The standard offset at which columns of this kind should store their sentinels, if that is in doubt.
    fn offset_for(&self, kind: ColumnKind) -> Option<i64> {
        let zone = self.unverified_zone.as_ref()?;
        matches!(kind, ColumnKind::Instant | ColumnKind::Int96)
            .then(|| zone.ancient_offsets().legacy * MICROS_PER_SECOND)
    }

    pub fn doubts_calendar_of(&self, kind: ColumnKind) -> bool {
        self.mode_of(kind).is_some()
    }

    pub fn doubts_zone_of(&self, kind: ColumnKind) -> bool {
        self.offset_for(kind).is_some()
    }

    pub fn disproof_of_calendar(&self, kind: ColumnKind, seen: &Sightings) -> Option<Disproof> {
        let least = seen.least?;
        let is_midnight_of = |day: i64| match kind {
            ColumnKind::Date => least == day,
            _ => offset_of_midnight(day, least).is_some(),
        };
        let (mode, assumed) = self.mode_of(kind)?;
        if mode == RebaseMode::Corrected {
            return is_midnight_of(HYBRID_FIRST_DAY).then_some(Disproof::HybridSentinel);
        }
        let is_local_midnight = self.zone.as_ref().is_some_and(|zone| {
            least == PROLEPTIC_FIRST_DAY - zone.ancient_offsets().earliest * MICROS_PER_SECOND
        });
        (is_midnight_of(PROLEPTIC_FIRST_DAY) || is_local_midnight)
            .then_some(Disproof::ProlepticSentinel { assumed })
    }

    pub fn disproof_of_zone(&self, kind: ColumnKind, seen: &Sightings) -> Option<Disproof> {
        let own = self.offset_for(kind)?;
        (0..SENTINEL_DAYS.len()).find_map(|day| {
            let offset = offset_of_midnight(SENTINEL_DAYS[day].0, seen.only_time(day)?)?;
            (offset != own).then_some(Disproof::OtherOffset { day, offset })
        })
    }

    /// The stored values that could disprove the zone, given those that have been `seen`.
    pub(super) fn windows_for_zone(
        &self,
        kind: ColumnKind,
        scale: Scale,
        seen: &Sightings,
    ) -> [Window; 2] {
        std::array::from_fn(|number| {
            let (day, _) = SENTINEL_DAYS[number];
            match self.offset_for(kind) {
                Some(_) if seen.has_several_times(number) => Window::default(),
                // Once another time has been seen, the zone's own midnight is news too.
                Some(_) if self.disproof_of_zone(kind, seen).is_some() => around(day, scale),
                Some(own) => Window {
                    except: (day - own) / micros_per_tick(scale),
                    ..around(day, scale)
                },
                None => Window::default(),
            }
        })
    }

    /// The stored value below which the least one could disprove the calendar. `None` if it has been seen not to.
    pub(super) fn limit_for_calendar(
        &self,
        kind: ColumnKind,
        scale: Scale,
        seen: &Sightings,
    ) -> Option<i64> {
        let day = match self.mode_of(kind)? {
            (RebaseMode::Corrected, _) => HYBRID_FIRST_DAY,
            _ => PROLEPTIC_FIRST_DAY,
        };
        let is_cleared = seen.least.is_some_and(|least| least < day - 16 * HOUR);
        (!is_cleared).then(|| (day + 24 * HOUR) / micros_per_tick(scale))
    }

    /// The error for a value of the column at `path`. `witness` is the column that holds the sentinel.
    #[cold]
    pub fn error(&self, disproof: Disproof, witness: &str, path: &str) -> Error {
        let holder = if witness == path {
            "it".to_owned()
        } else {
            format!("the column {witness:?}")
        };
        let (message, advice) = match disproof {
            Disproof::OtherOffset { day, offset } => {
                let minutes = offset.abs() / (HOUR / 60);
                let sign = if offset < 0 { '-' } else { '+' };
                let zone = self.unverified_zone.as_ref().unwrap_or(&TimeZone::UTC);
                let message = format!(
                    "{holder} stores {} at the midnight of a zone whose standard offset is {sign}{:02}:{:02}, \
                    so {zone} was not the writer's zone",
                    SENTINEL_DAYS[day].1,
                    minutes / 60,
                    minutes % 60
                );
                (
                    message,
                    "set `time_zone` to the zone that the writer ran in, or insist with `trust_time_zone`",
                )
            }
            Disproof::HybridSentinel => (
                format!(
                    "{holder} starts at the hybrid calendar's 0001-01-01, which reads as 0000-12-30, \
                so the file looks like a plain copy of a legacy one"
                ),
                "set `copied_from_legacy` to rebase it, or set `datetime_rebase_mode` and `int96_rebase_mode` to corrected \
                to take its values as they are",
            ),
            Disproof::ProlepticSentinel { assumed } => {
                let message = format!(
                    "{holder} starts at the proleptic calendar's 0001-01-01, which a rebase would move to 0001-01-03; \
                    the file was taken for legacy because {assumed}"
                );
                let advice = match assumed {
                    Reason::Options => {
                        "set `unknown_calendar` in place of the modes, which leaves the files of known writers alone"
                    }
                    Reason::CopiedFromLegacy => "read this file without `copied_from_legacy`",
                    _ => {
                        "its writer took the keys of another file along, so set `ignore_footer`, \
                    with `datetime_rebase_mode` and `int96_rebase_mode` corrected"
                    }
                };
                (message, advice)
            }
        };
        Error::new(ErrorKind::Contradicted, message)
            .with_advice(advice)
            .in_column(path)
    }
}
