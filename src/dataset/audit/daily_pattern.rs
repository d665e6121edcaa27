//! Finds a time of day at which a column's modern instants gather. The days on which its offset changes tell zones apart.

use std::collections::HashMap;

use parquet_rebase_core::internal::offsets::SECONDS_PER_DAY;

use crate::calendar::zone::TimeZone;
use crate::dataset::inspect::Sample;

/// Fewer days at one time are no pattern.
const FEWEST_DAYS: usize = 30;
/// A zone is ruled out only if it explains this many days fewer than the best.
const FEWEST_DAYS_AGAINST: usize = 8;

/// How well one zone explains a sample.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    /// The most common wall clock, in seconds of the day.
    pub time: i64,
    /// How many days have an instant at that time.
    pub days: usize,
    /// How many instants miss it by just the step of daylight saving time.
    near_misses: usize,
    /// Whether the zone has more than one offset on those days.
    pub changes_offset: bool,
}

impl Fit {
    fn of(zone: &TimeZone, seconds: &[i64]) -> Self {
        // For each time: how often it occurs, its first offset, and whether it has another.
        let mut times: HashMap<i64, (usize, i64, bool)> = HashMap::new();
        for second in seconds {
            if let Ok(offset) = zone.offset_at(*second) {
                let (days, first_offset, changes) = times
                    .entry((second + offset) % SECONDS_PER_DAY)
                    .or_insert((0, offset, false));
                *days += 1;
                *changes |= offset != *first_offset;
            }
        }
        let Some((&time, &(days, _, changes_offset))) = times
            .iter()
            .max_by_key(|(time, (days, ..))| (*days, -**time))
        else {
            return Self::default();
        };
        let days_at = |step: &i64| {
            times
                .get(&(time + step).rem_euclid(SECONDS_PER_DAY))
                .map_or(0, |(days, ..)| *days)
        };
        Self {
            time,
            days,
            near_misses: [-3600, -1800, 1800, 3600].iter().map(days_at).sum(),
            changes_offset,
        }
    }

    /// Whether it is the first or the last second of the day.
    pub fn is_midnight(self) -> bool {
        is_midnight(self.time)
    }
}

fn is_midnight(time: i64) -> bool {
    time == 0 || time == SECONDS_PER_DAY - 1
}

pub(super) struct DailyPattern<'a> {
    pub best: (&'a TimeZone, Fit),
    fits: HashMap<&'a TimeZone, Fit>,
    seconds: &'a [i64],
}

impl<'a> DailyPattern<'a> {
    /// `None` unless one of `zones` explains nearly all of a pattern. Of those that do so equally, the first is the best.
    pub fn find(sample: &'a Sample, zones: &[&'a TimeZone]) -> Option<Self> {
        let seconds = sample.seconds();
        let is_enough = |days: usize| days >= FEWEST_DAYS.max(seconds.len() / 4);
        // Offsets are whole quarters of an hour, so this rules out most columns before any zone is asked.
        let mut within_quarter = [0; 900];
        for second in seconds {
            within_quarter[(second % 900) as usize] += 1;
        }
        if !within_quarter.into_iter().any(is_enough) {
            return None;
        }
        let fits: Vec<_> = zones
            .iter()
            .map(|zone| (*zone, Fit::of(zone, seconds)))
            .collect();
        let best = *fits
            .iter()
            .rev()
            .max_by_key(|(_, fit)| (fit.days, fit.is_midnight()))?;
        // Misses remain if two clusters wrote the column, or the writer's Java had older rules than ours.
        (is_enough(best.1.days) && best.1.near_misses <= best.1.days / 50).then(|| Self {
            best,
            fits: fits.into_iter().collect(),
            seconds,
        })
    }

    pub fn allows(&self, zone: &TimeZone) -> bool {
        // A zone whose rules we lack has no fit at all.
        self.fits
            .get(zone)
            .is_none_or(|fit| fit.days == 0 || fit.days + FEWEST_DAYS_AGAINST > self.best.1.days)
    }

    /// For ranking: more is better.
    pub fn score(&self, zone: &TimeZone) -> usize {
        self.fits
            .get(zone)
            .map_or(0, |fit| fit.days * (1 + usize::from(fit.is_midnight())))
    }

    /// Whether the instants are the midnights of one of `zones`, and so may have come from there.
    pub fn is_midnight_in_any(&self, zones: &[TimeZone]) -> bool {
        let most_misses = self.seconds.len() - self.best.1.days + FEWEST_DAYS_AGAINST;
        zones.iter().any(|zone| {
            let misses = |second: &&i64| {
                !zone
                    .offset_at(**second)
                    .is_ok_and(|offset| is_midnight((**second + offset) % SECONDS_PER_DAY))
            };
            self.seconds
                .iter()
                .filter(misses)
                .nth(most_misses)
                .is_none()
        })
    }
}
