//! The plain definition of rebasing, for one direction, unit and zone.

use super::days::{self, FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY};
use super::label::{Label, NANOS_PER_DAY};
use super::offsets::{FIRST_MODERN_SECOND, Jump, Jumps, MAX_JUMPS, SECONDS_PER_DAY};
use super::zone::TimeZone;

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
pub(crate) enum Scale {
    Days,
    /// Dates in milliseconds, as in Arrow's `Date64`.
    DayMillis,
    Seconds,
    Millis,
    Micros,
}

impl Scale {
    pub fn is_date(self) -> bool {
        matches!(self, Self::Days | Self::DayMillis)
    }

    pub fn ticks_per_day(self) -> i64 {
        match self {
            Self::Days => 1,
            Self::Seconds => SECONDS_PER_DAY,
            Self::DayMillis | Self::Millis => SECONDS_PER_DAY * 1000,
            Self::Micros => SECONDS_PER_DAY * 1_000_000,
        }
    }

    /// The first value that is not ancient.
    pub fn first_modern(self) -> i64 {
        self.ticks_per_day()
            * if self.is_date() {
                FIRST_GREGORIAN_DAY
            } else {
                FIRST_MODERN_SECOND / SECONDS_PER_DAY
            }
    }

    pub fn label(self, value: i64) -> Label {
        if self.is_date() {
            return Label::date(value.div_euclid(self.ticks_per_day()));
        }
        Label::instant(i128::from(value) * (NANOS_PER_DAY / i128::from(self.ticks_per_day())))
    }
}

/// Rebasing as a function of integers. Offsets and jumps are in ticks of the scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shift {
    pub direction: Direction,
    pub scale: Scale,
    /// Turns a value into its wall clock, before the first jump.
    pub clock_offset: i64,
    /// What the zone adds before the first jump, on top of the calendars' whole days.
    pub zone_amount: i64,
    pub jumps: Jumps,
}

impl Shift {
    pub fn new(direction: Direction, scale: Scale, zone: &TimeZone) -> Self {
        if scale.is_date() {
            let jumps = [Jump {
                at: scale.first_modern(),
                amount: 0,
            }; MAX_JUMPS];
            return Self {
                direction,
                scale,
                clock_offset: 0,
                zone_amount: 0,
                jumps,
            };
        }
        let offsets = zone.ancient_offsets();
        let (from, to, jumps) = match direction {
            Direction::ToProleptic => (offsets.legacy, offsets.earliest, offsets.on_read),
            Direction::ToHybrid => (offsets.earliest, offsets.legacy, offsets.on_write),
        };
        let ticks = scale.ticks_per_day() / SECONDS_PER_DAY;
        let jumps = jumps.map(|jump| Jump {
            at: jump.at * ticks,
            amount: jump.amount * ticks,
        });
        Self {
            direction,
            scale,
            clock_offset: from * ticks,
            zone_amount: (from - to) * ticks,
            jumps,
        }
    }

    fn local_day(&self, value: i64) -> i64 {
        let day = self.scale.ticks_per_day();
        value.div_euclid(day) + (value.rem_euclid(day) + self.clock_offset).div_euclid(day)
    }

    /// What rebasing adds to `value`. Towards the proleptic calendar, the sum always fits.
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

    pub fn apply(&self, value: i64) -> Option<i64> {
        value.checked_add(self.amount(value))
    }

    /// Whether `value` is written on one of the ten days that the hybrid calendar lacks.
    pub fn moves_label(&self, value: i64) -> bool {
        self.direction == Direction::ToHybrid
            && (FIRST_MISSING_DAY..FIRST_GREGORIAN_DAY).contains(&self.local_day(value))
    }

    /// The least and greatest value that reading gives for the stored values from `low` to `high`.
    pub fn image(&self, low: i64, high: i64) -> (i64, i64) {
        // Results fall back only at a jump, and by a day after a Julian leap day: so an extreme is at an end,
        // at the midnight nearest to that end, or at a jump.
        let day = self.scale.ticks_per_day();
        let since_midnight =
            |value: i64| (value.rem_euclid(day) + self.clock_offset).rem_euclid(day);
        let midnights = [
            low.saturating_add(day - since_midnight(low)),
            high.saturating_sub(since_midnight(high)),
        ];
        let edges = midnights
            .into_iter()
            .chain(self.jumps.map(|jump| jump.at))
            .filter(|edge| low < *edge && *edge <= high);
        let results = edges
            .flat_map(|edge| [edge - 1, edge])
            .chain([low, high])
            .map(|value| value + self.amount(value));
        results.fold((i64::MAX, i64::MIN), |(least, greatest), result| {
            (least.min(result), greatest.max(result))
        })
    }

    /// Every stored value that reading turns into `result`, some of them more than once.
    pub fn preimages(&self, result: i64) -> impl Iterator<Item = i64> {
        let day = self.scale.ticks_per_day();
        let result_day = self.local_day(result.saturating_sub(self.zone_amount));
        // On 1 March, the day before may be a Julian leap day, which still has the shift of February.
        let by_calendar = [result_day - 1, result_day]
            .map(|near| self.zone_amount - days::shift_to_hybrid(near) * day);
        let amounts = by_calendar
            .into_iter()
            .chain(self.jumps.map(|jump| jump.amount));
        amounts
            .filter_map(move |amount| result.checked_sub(amount))
            .filter(move |stored| self.apply(*stored) == Some(result))
    }
}
