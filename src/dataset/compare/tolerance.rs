//! The changes to dates and timestamps that the user has asked for, and which so are no difference.

use crate::calendar::Label;
use crate::calendar::shift::{Direction, Scale, Shift};
use crate::calendar::zone::TimeZone;
use crate::error::Result;
use crate::policy::WriterZone;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(super) const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// What a number of nanoseconds stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Date,
    Instant,
    WallClock,
    Span,
}

impl Meaning {
    pub fn is_comparable_to(self, other: Self) -> bool {
        let is_timestamp = |meaning| matches!(meaning, Self::Instant | Self::WallClock);
        self == other || (is_timestamp(self) && is_timestamp(other))
    }
}

/// By default there is none, and a timestamp without a zone is the same as that time in UTC. pyarrow and DuckDB copy INT96 so.
#[derive(Default)]
pub(crate) struct Tolerance {
    /// Instants have become the wall clocks of their file's zone.
    pub to_wall_clocks: bool,
    /// Wall clocks have become instants in this zone.
    pub to_instants_in: Option<TimeZone>,
    /// Instants have moved, so that they show their old wall clocks in this zone.
    pub moves_to: Option<TimeZone>,
    /// Digits that the new type cannot hold are gone.
    pub truncates: bool,
    /// Values have gone through the hybrid calendar of this zone, which lacks ten days, and a few minutes in some zones.
    pub through_hybrid_in: Option<TimeZone>,
}

impl Tolerance {
    pub(super) fn changes_clock(&self, old: Meaning, new: Meaning) -> bool {
        match (old, new) {
            (Meaning::Instant, Meaning::WallClock) => self.to_wall_clocks,
            (Meaning::WallClock, Meaning::Instant) => self.to_instants_in.is_some(),
            (Meaning::Instant, Meaning::Instant) => self.moves_to.is_some(),
            _ => false,
        }
    }

    /// The wall clock of an instant, or the instants of a wall clock: by tzdb, and by Spark's older table.
    pub(super) fn on_the_other_clock(
        &self,
        mut nanos: i128,
        meaning: Meaning,
        clock: &WriterZone,
    ) -> Result<[Option<i128>; 2]> {
        let mut zone = &self.to_instants_in;
        if meaning == Meaning::Instant {
            nanos = wall_clock_of(nanos, clock)?;
            zone = &self.moves_to;
        }
        let Some(zone) = zone else {
            return Ok([Some(nanos), None]);
        };
        let second = Label::wall_clock(nanos).second();
        let offsets = [
            zone.offset_of_wall_clock(second)?,
            zone.legacy_offset_of_wall_clock(second)?,
        ];
        Ok(offsets.map(|offset| Some(nanos - i128::from(offset?) * NANOS_PER_SECOND)))
    }

    /// Whether `found`, in a type whose least step is `tick`, may stand for `expected`.
    pub(super) fn allows(
        &self,
        mut expected: i128,
        found: i128,
        meaning: Meaning,
        tick: i128,
    ) -> bool {
        if self.truncates {
            expected -= expected.rem_euclid(tick);
        }
        expected == found || self.after_the_hybrid_calendar(expected, meaning) == Some(found)
    }

    fn after_the_hybrid_calendar(&self, nanos: i128, meaning: Meaning) -> Option<i128> {
        let zone = self.through_hybrid_in.as_ref()?;
        let (scale, tick, zone) = match meaning {
            Meaning::Date => (Scale::Days, NANOS_PER_DAY.into(), &TimeZone::UTC),
            Meaning::Instant => (Scale::Seconds, NANOS_PER_SECOND, zone),
            Meaning::WallClock | Meaning::Span => return None,
        };
        let ticks = i64::try_from(nanos.div_euclid(tick)).ok()?;
        let hybrid = Shift::new(Direction::ToHybrid, scale, zone).apply(ticks)?;
        let back = Shift::new(Direction::ToProleptic, scale, zone).apply(hybrid)?;
        Some(i128::from(back) * tick + nanos.rem_euclid(tick))
    }
}

pub(super) fn wall_clock_of(instant: i128, clock: &WriterZone) -> Result<i128> {
    Ok(instant + i128::from(clock.offset_at(Label::instant(instant).second())?) * NANOS_PER_SECOND)
}
