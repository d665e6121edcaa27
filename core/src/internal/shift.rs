//! The plain definition of rebasing, for one direction, unit and zone.

use super::days::{self, FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY};
use super::offsets::{FIRST_MODERN_SECOND, Jump, Jumps, MAX_JUMPS, SECONDS_PER_DAY};
use crate::zone::TimeZone;

/// Which way to rebase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the hybrid calendar to the proleptic one, as when reading a legacy file.
    ToProleptic,
    /// From the proleptic calendar to the hybrid one, as when writing a legacy file.
    ToHybrid,
}

/// What an integer counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scale {
    Days,
    /// Dates in milliseconds, as in Arrow's `Date64`.
    DayMillis,
    Seconds,
    Millis,
    Micros,
}

impl Scale {
    #[inline]
    pub fn is_date(self) -> bool {
        matches!(self, Self::Days | Self::DayMillis)
    }

    #[inline]
    pub fn ticks_per_day(self) -> i64 {
        match self {
            Self::Days => 1,
            Self::Seconds => SECONDS_PER_DAY,
            Self::DayMillis | Self::Millis => SECONDS_PER_DAY * 1000,
            Self::Micros => SECONDS_PER_DAY * 1_000_000,
        }
    }

    /// The first value that is not ancient.
    #[inline]
    pub fn first_modern(self) -> i64 {
        let day = if self.is_date() {
            FIRST_GREGORIAN_DAY
        } else {
            FIRST_MODERN_SECOND / SECONDS_PER_DAY
        };
        day * self.ticks_per_day()
    }
}

/// Rebasing as a function of integers. Offsets and jumps are in ticks of the scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shift {
    pub direction: Direction,
    pub scale: Scale,
    /// Turns a value into its wall clock, before the first jump.
    pub clock_offset: i64,
    /// What the zone adds before the first jump, on top of the calendars' whole days.
    pub zone_amount: i64,
    /// From the first of these on, they alone say what is added.
    pub jumps: Jumps,
}

impl Shift {
    pub fn new(direction: Direction, scale: Scale, zone: &impl AsRef<TimeZone>) -> Self {
        if scale.is_date() {
            return Self::of_dates(direction, scale);
        }
        let offsets = zone.as_ref().ancient_offsets();
        let (from, to, jumps) = match direction {
            Direction::ToProleptic => (offsets.legacy, offsets.earliest, offsets.on_read),
            Direction::ToHybrid => (offsets.earliest, offsets.legacy, offsets.on_write),
        };
        let ticks_per_second = scale.ticks_per_day() / SECONDS_PER_DAY;
        let jumps = jumps.map(|jump| Jump {
            at: jump.at * ticks_per_second,
            amount: jump.amount * ticks_per_second,
        });
        Self {
            direction,
            scale,
            clock_offset: from * ticks_per_second,
            zone_amount: (from - to) * ticks_per_second,
            jumps,
        }
    }

    /// Dates have no zone, so their only jump is where the calendars start to agree.
    fn of_dates(direction: Direction, scale: Scale) -> Self {
        let cutover = Jump {
            at: scale.first_modern(),
            amount: 0,
        };
        Self {
            direction,
            scale,
            clock_offset: 0,
            zone_amount: 0,
            jumps: [cutover; MAX_JUMPS],
        }
    }

    /// The day of the wall clock. The offset is added to the time of day, where it cannot overflow.
    fn local_day(&self, value: i64) -> i64 {
        let day = self.scale.ticks_per_day();
        value.div_euclid(day) + (value.rem_euclid(day) + self.clock_offset).div_euclid(day)
    }

    fn ticks_since_local_midnight(&self, value: i64) -> i64 {
        let day = self.scale.ticks_per_day();
        (value.rem_euclid(day) + self.clock_offset).rem_euclid(day)
    }

    /// What rebasing adds to `value`. Towards the proleptic calendar, the sum always fits.
    #[inline]
    pub fn amount(&self, value: i64) -> i64 {
        if let Some(jump) = self.jumps.iter().rfind(|jump| jump.at <= value) {
            return jump.amount;
        }
        let days = match self.direction {
            Direction::ToProleptic => days::shift_to_proleptic(self.local_day(value)),
            Direction::ToHybrid => days::shift_to_hybrid(self.local_day(value)),
        };
        self.zone_amount + days * self.scale.ticks_per_day()
    }

    /// The rebased value, or `None` if it does not fit.
    #[inline]
    pub fn apply(&self, value: i64) -> Option<i64> {
        value.checked_add(self.amount(value))
    }

    /// Whether `value` is written on one of the ten days that the hybrid calendar lacks.
    pub fn moves_label(&self, value: i64) -> bool {
        self.direction == Direction::ToHybrid
            && (FIRST_MISSING_DAY..FIRST_GREGORIAN_DAY).contains(&self.local_day(value))
    }

    /// Whether `value` is a stored 29 February that the proleptic calendar lacks, and so reads as 1 March.
    pub fn moves_leap_day(&self, value: i64) -> bool {
        let day = self.local_day(value);
        let since_leap_day_of_year_0 = day.saturating_sub(days::HYBRID_ORIGIN - 1);
        self.direction == Direction::ToProleptic
            && day < FIRST_GREGORIAN_DAY
            && since_leap_day_of_year_0 % days::JULIAN_CENTURY == 0
            && (since_leap_day_of_year_0 / days::JULIAN_CENTURY) % 4 != 0
    }

    /// The least and greatest value that reading gives for the stored values from `low` to `high`.
    pub fn image(&self, low: i64, high: i64) -> (i64, i64) {
        let mut least = i64::MAX;
        let mut greatest = i64::MIN;
        let mut include = |value: i64| {
            let result = value + self.amount(value);
            least = least.min(result);
            greatest = greatest.max(result);
        };
        include(low);
        include(high);

        // Results grow with the stored value, except in two places: at a jump, and at the midnight
        // after a leap day that only the Julian calendar has, where they fall back by a day. So an
        // extreme that is not at an end is beside a jump, or beside the midnight nearest to an end.
        let day = self.scale.ticks_per_day();
        let first_midnight = low.saturating_add(day - self.ticks_since_local_midnight(low));
        let last_midnight = high.saturating_sub(self.ticks_since_local_midnight(high));
        let jumps = self.jumps.map(|jump| jump.at);
        for edge in [first_midnight, last_midnight].into_iter().chain(jumps) {
            if low < edge && edge <= high {
                include(edge - 1);
                include(edge);
            }
        }
        (least, greatest)
    }

    /// Every stored value that reading turns into `result`, some of them more than once.
    pub fn preimages(&self, result: i64) -> impl Iterator<Item = i64> {
        let day = self.scale.ticks_per_day();
        let result_day = self.local_day(result.saturating_sub(self.zone_amount));
        // Each amount that reading may have added gives a candidate, which is then read to check it.
        // The day before counts too: a leap day that only the Julian calendar has reads as 1 March,
        // but is shifted as February is.
        let by_calendar = [result_day - 1, result_day]
            .map(|near| self.zone_amount - days::shift_to_hybrid(near) * day);
        let by_jump = self.jumps.map(|jump| jump.amount);
        let amounts = by_calendar.into_iter().chain(by_jump);
        amounts
            .filter_map(move |amount| result.checked_sub(amount))
            .filter(move |stored| self.apply(*stored) == Some(result))
    }
}
