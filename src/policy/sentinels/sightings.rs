//! What one column's stored values show around the usual stand-ins for "no date".

use crate::calendar::kernel::Window;
use crate::calendar::shift::Scale;

pub(super) const HOUR: i64 = 3_600_000_000;
pub(super) const DAY: i64 = 24 * HOUR;

/// 0001-01-01 in each calendar, as midnight in UTC.
pub(super) const HYBRID_FIRST_DAY: i64 = -719_164 * DAY;
pub(super) const PROLEPTIC_FIRST_DAY: i64 = -719_162 * DAY;
/// The days whose midnight shows a legacy writer's zone. 1753-01-01 is the first day of SQL Server's `datetime`.
pub(super) const SENTINEL_DAYS: [(i64, &str); 2] = [
    (HYBRID_FIRST_DAY, "0001-01-01"),
    (-79_257 * DAY, "1753-01-01"),
];

/// The standard offset of the zone in which `instant` is the midnight of `day`, if a zone can have it.
pub(super) fn offset_of_midnight(day: i64, instant: i64) -> Option<i64> {
    let offset = day.checked_sub(instant)?;
    (offset % (HOUR / 4) == 0 && (-12 * HOUR..=14 * HOUR).contains(&offset)).then_some(offset)
}

/// The instants that fall on `day` in any zone, in ticks of `scale`.
pub(super) fn around(day: i64, scale: Scale) -> Window {
    let tick = micros_per_tick(scale);
    Window {
        start: (day - 14 * HOUR) / tick,
        length: ((DAY + 26 * HOUR) / tick).unsigned_abs(),
        except: 0,
    }
}

pub(super) fn micros_per_tick(scale: Scale) -> i64 {
    DAY / scale.ticks_per_day()
}

/// All values are in microseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sightings {
    pub(super) least: Option<i64>,
    /// The earliest and the latest value on each of the [`SENTINEL_DAYS`].
    times: [Option<(i64, i64)>; 2],
}

impl Sightings {
    pub fn add(&mut self, stored: i64, scale: Scale) {
        let value = stored.saturating_mul(micros_per_tick(scale));
        self.least = Some(self.least.map_or(value, |least| least.min(value)));
        for (times, (day, _)) in self.times.iter_mut().zip(SENTINEL_DAYS) {
            if around(day, Scale::Micros).holds(value) {
                let (earliest, latest) = times.unwrap_or((value, value));
                *times = Some((earliest.min(value), latest.max(value)));
            }
        }
    }

    #[cfg(feature = "dataset")]
    pub fn merge(&mut self, other: &Self) {
        let times = other
            .times
            .iter()
            .flatten()
            .flat_map(|(earliest, latest)| [*earliest, *latest]);
        for value in times.chain(other.least) {
            self.add(value, Scale::Micros);
        }
    }

    /// The standard offset in seconds of a legacy writer that stored a sentinel at its midnight, and that sentinel.
    #[cfg(feature = "dataset")]
    pub fn writer_offset(&self) -> Option<(i64, &'static str)> {
        SENTINEL_DAYS
            .iter()
            .enumerate()
            .find_map(|(number, (day, name))| {
                let offset = offset_of_midnight(*day, self.only_time(number)?)?;
                Some((offset / (HOUR / 3600), *name))
            })
    }

    /// The value on one of the [`SENTINEL_DAYS`], if there is just one. Several are bare times, and no sentinel.
    pub(super) fn only_time(&self, day: usize) -> Option<i64> {
        let (earliest, latest) = self.times[day]?;
        (earliest == latest).then_some(earliest)
    }

    pub(super) fn has_several_times(&self, day: usize) -> bool {
        self.times[day].is_some() && self.only_time(day).is_none()
    }

    /// Whether values from `low` to `high` can lie on the day of a sentinel.
    pub fn can_lie_between(low: i64, high: i64, scale: Scale) -> bool {
        let micros = |stored: i64| stored.saturating_mul(micros_per_tick(scale));
        let reaches = |day: i64| micros(low) < day + 3 * DAY && micros(high) > day - DAY;
        SENTINEL_DAYS.iter().any(|(day, _)| reaches(*day))
    }
}
