//! What happens to the ancient values of one column: they are rebased, or refused. Modern values always pass unchanged.

use super::shift::{Direction, Scale, Shift};
use crate::decision::Decision;
use crate::options::RebaseMode;
use crate::reason::{Reason, TimeZoneSource};
use crate::zone::TimeZone;

#[derive(Clone, Debug)]
pub struct Action {
    pub scale: Scale,
    pub effect: Effect,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Shift(Shift),
    Refuse(Refusal),
}

#[derive(Clone, Debug)]
pub enum Refusal {
    /// Refuses to read, because the mode is `Exception`.
    Ambiguous {
        reason: Reason,
        is_int96: bool,
        zone: Option<TimeZone>,
        /// If set, a value that it does not move may pass, since both calendars agree on it.
        harmless: Option<Shift>,
    },
    /// Refuses to read, because the file is legacy and its zone is unknown.
    NeedsZone { unknown_id: Option<String> },
    /// Refuses to write, because the mode is `Exception`.
    Write { is_int96: bool },
}

impl Action {
    pub fn shifting(shift: Shift) -> Self {
        Self {
            scale: shift.scale,
            effect: Effect::Shift(shift),
        }
    }

    /// `None` if stored values are right as they are.
    pub fn for_read(scale: Scale, is_int96: bool, decision: &Decision) -> Option<Self> {
        let (mode, reason) = decision.of(is_int96);
        // A date has no zone, so nothing about it rests on a guess.
        let (zone, is_guess) = if scale.is_date() {
            (Some(&TimeZone::UTC), false)
        } else {
            (
                decision.time_zone(),
                decision.time_zone_source() == Some(TimeZoneSource::Fallback),
            )
        };
        let shift = zone.map(|zone| Shift::new(Direction::ToProleptic, scale, zone));
        let effect = match (mode, shift) {
            (RebaseMode::Corrected | RebaseMode::Auto, _) => return None,
            (RebaseMode::Exception, _) => Effect::Refuse(Refusal::Ambiguous {
                reason,
                is_int96,
                zone: zone.cloned(),
                // Values that read the same in both calendars may pass, with two exceptions: a caller
                // who chose this mode wants Spark's strictness, and a guessed zone proves nothing.
                harmless: shift.filter(|_| reason == Reason::Unmarked && !is_guess),
            }),
            (RebaseMode::Legacy, None) => Effect::Refuse(Refusal::NeedsZone {
                unknown_id: decision.unknown_zone.clone(),
            }),
            (RebaseMode::Legacy, Some(shift)) => Effect::Shift(shift),
        };
        Some(Self { scale, effect })
    }

    /// The function that is applied, or `None` if ancient values are refused.
    #[inline]
    pub fn shift(&self) -> Option<&Shift> {
        match &self.effect {
            Effect::Shift(shift) => Some(shift),
            Effect::Refuse(_) => None,
        }
    }

    /// What is added to `value`, or `None` if it is refused.
    #[inline]
    pub fn amount(&self, value: i64) -> Option<i64> {
        if value >= self.scale.first_modern() {
            return Some(0);
        }
        match &self.effect {
            Effect::Shift(shift) => Some(shift.amount(value)),
            Effect::Refuse(Refusal::Ambiguous {
                harmless: Some(shift),
                ..
            }) if shift.amount(value) == 0 => Some(0),
            Effect::Refuse(_) => None,
        }
    }

    /// Bounds on what the stored values from `low` to `high` read as.
    ///
    /// The bounds of refused values cover both calendars and every zone, so that pruning does not
    /// hide their error.
    pub fn bounds(&self, low: i64, high: i64) -> (i64, i64) {
        let last_ancient = self.scale.first_modern() - 1;
        if low > last_ancient {
            return (low, high);
        }
        if let Some(shift) = self.shift() {
            return shift.image(low, high);
        }
        // A zone's offsets are all less than two days apart.
        let slack = if self.scale.is_date() {
            0
        } else {
            2 * self.scale.ticks_per_day()
        };
        let in_utc = Shift::new(Direction::ToProleptic, self.scale, &TimeZone::UTC);
        let widened_low = low.saturating_sub(slack);
        let widened_high = high.min(last_ancient) + slack;
        let (least, greatest) = in_utc.image(widened_low, widened_high);
        (
            low.min(least.saturating_sub(slack)),
            high.max(greatest + slack),
        )
    }

    /// The stored values that read as `value`, or `None` if they cannot be known.
    pub fn preimages(&self, value: i64) -> Option<Vec<i64>> {
        let last_ancient = self.scale.first_modern() - 1;
        let Some(shift) = self.shift() else {
            let (_, greatest_refused) = self.bounds(last_ancient, last_ancient);
            if value <= greatest_refused {
                return None;
            }
            return Some(vec![value]);
        };
        Some(shift.preimages(value).collect())
    }
}
