//! What the stored numbers of one column give away about the file's past: its writer's zone, and copies that went wrong.

use super::sample::Sample;
use crate::calendar::zone::TimeZone;
use crate::policy::sentinels::ColumnKind;
use crate::policy::{Reason, RebaseMode};

pub(crate) const MICROS_PER_SECOND: i64 = 1_000_000;
const QUARTER_HOUR: i64 = 900 * MICROS_PER_SECOND;
const HOUR: i64 = 4 * QUARTER_HOUR;
const DAY: i64 = 24 * HOUR;
/// Midnight in UTC of 0001-01-01 in each calendar, and of 9999-12-31.
const HYBRID_FIRST_DAY: i64 = -719_164 * DAY;
const PROLEPTIC_FIRST_DAY: i64 = -719_162 * DAY;
const LAST_DAY: i64 = 2_932_896 * DAY;
/// The last microsecond that 64 bits of nanoseconds can hold, on 2262-04-11. Polars stores it for all that does not fit.
pub(super) const END_OF_NANOS: i64 = i64::MAX / 1000;

/// All values are in microseconds, dates too.
#[derive(Clone, Debug)]
pub(crate) struct StoredValues {
    pub path: String,
    pub kind: ColumnKind,
    /// Such as `int96` or `nanos`.
    pub type_name: &'static str,
    /// As the footer and the options decide, before any sentinel speaks against it.
    pub mode: (RebaseMode, Reason),
    pub ancient: u64,
    /// The least and the greatest ancient value.
    pub ancient_range: Option<(i64, i64)>,
    /// How many rows show the least.
    pub times_of_least: u64,
    /// The greatest value, if it is no earlier than [`END_OF_NANOS`].
    pub greatest: Option<i64>,
    /// A legacy writer's standard offset in seconds, and the sentinel that shows it.
    pub writer_offset: Option<(i64, &'static str)>,
    /// Whether a copy through nanoseconds has wrapped or clamped a sentinel.
    pub is_destroyed: bool,
    pub sample: Sample,
}

impl StoredValues {
    fn least(&self) -> Option<i64> {
        Some(self.ancient_range?.0)
    }

    /// Whether the least value is the midnight of `day` in some zone. It has to recur, or it may be just the first of many.
    fn has_sentinel_on(&self, day: i64) -> bool {
        let is_near = self
            .least()
            .is_some_and(|least| least.abs_diff(day) <= 16 * HOUR.unsigned_abs());
        is_near && self.times_of_least >= self.ancient.div_ceil(10)
    }

    /// The calendar in which the least value is 0001-01-01.
    pub fn calendar_of_sentinel(&self) -> Option<RebaseMode> {
        if self.has_sentinel_on(HYBRID_FIRST_DAY) {
            return Some(RebaseMode::Legacy);
        }
        self.has_sentinel_on(PROLEPTIC_FIRST_DAY)
            .then_some(RebaseMode::Corrected)
    }

    /// What 0001-01-01 reads as, if it was rebased once too often or too seldom on its way here.
    pub fn shifted_sentinel(&self) -> Option<&'static str> {
        let first_day = match self.mode {
            (_, Reason::Options | Reason::FooterIgnored) => return None,
            (RebaseMode::Legacy, _) => HYBRID_FIRST_DAY,
            (RebaseMode::Corrected, _) => PROLEPTIC_FIRST_DAY,
            _ => return None,
        };
        let two_days_early = first_day - 2 * DAY;
        let is_exactly_early = self
            .least()
            .and_then(|least| offset_of(two_days_early, least))
            .is_some();
        if is_exactly_early || self.has_sentinel_on(two_days_early) {
            return Some("0000-12-30");
        }
        self.has_sentinel_on(first_day + 2 * DAY)
            .then_some("0001-01-03")
    }

    /// The offset in seconds at which the greatest value is the first or the last second of 9999-12-31.
    pub fn offset_in_9999(&self) -> Option<i64> {
        let greatest = self.greatest.filter(|_| self.kind != ColumnKind::Date)?;
        let second = greatest - greatest % MICROS_PER_SECOND;
        offset_of(LAST_DAY + DAY - MICROS_PER_SECOND, second).or(offset_of(LAST_DAY, greatest))
    }

    /// The offset in seconds at which the least value is the proleptic 0001-01-01 00:00, if only a city's mean time is so odd.
    pub fn local_mean_time(&self) -> Option<i64> {
        let offset = PROLEPTIC_FIRST_DAY.checked_sub(self.least()?)?;
        let is_mean_time = offset.abs() <= 16 * HOUR
            && offset % MICROS_PER_SECOND == 0
            && offset % QUARTER_HOUR != 0;
        (is_mean_time && self.mode.0 == RebaseMode::Corrected).then_some(offset / MICROS_PER_SECOND)
    }

    /// A sentinel that was entered in `zone`, if the column holds instants and has one.
    pub fn sentinel_in(&self, zone: &TimeZone) -> Option<&'static str> {
        if !matches!(self.kind, ColumnKind::Instant | ColumnKind::Int96) {
            return None;
        }
        let offsets = zone.ancient_offsets();
        let in_mean_time =
            |day: i64| self.least() == Some(day - offsets.earliest * MICROS_PER_SECOND);
        match self.writer_offset {
            Some((offset, sentinel)) if offset == offsets.legacy => Some(sentinel),
            _ if in_mean_time(PROLEPTIC_FIRST_DAY) => Some("0001-01-01"),
            _ if in_mean_time(-79_257 * DAY) => Some("1753-01-01"),
            _ => self
                .offset_in_9999()
                .filter(|offset| can_end_a_year_at(zone, *offset))
                .map(|_| "9999-12-31"),
        }
    }

    /// Whether a reader that takes INT96 for nanoseconds gets a value wrong.
    pub fn overflows_nanos(&self) -> bool {
        self.kind == ColumnKind::Int96
            && (self.least().is_some_and(|least| least < -END_OF_NANOS)
                || self.greatest > Some(END_OF_NANOS))
    }
}

/// The offset in seconds at which `instant` shows `wall_clock`, if a zone can have that offset.
fn offset_of(wall_clock: i64, instant: i64) -> Option<i64> {
    let offset = wall_clock.checked_sub(instant)?;
    (offset % QUARTER_HOUR == 0 && (-12 * HOUR..=14 * HOUR).contains(&offset))
        .then_some(offset / MICROS_PER_SECOND)
}

/// Whether a writer in `zone` may have stored 9999-12-31 at `offset`. Its Java went by the rules of its own day.
pub(super) fn can_end_a_year_at(zone: &TimeZone, offset: i64) -> bool {
    const NEW_YEAR_2012: i64 = 1_325_376_000;
    const SECONDS_PER_YEAR: i64 = 31_556_952;
    let new_years = (0..16).map(|year| NEW_YEAR_2012 + year * SECONDS_PER_YEAR);
    let mut seconds = new_years.chain([LAST_DAY / MICROS_PER_SECOND]);
    offset == zone.ancient_offsets().legacy
        || seconds.any(|second| zone.offset_at(second).ok() == Some(offset))
}

/// Whether `micros`, of a type whose step is `tick`, is 0001-01-01 or 9999-12-31 after it has overflowed as nanoseconds.
///
/// Those land in 1754 and in 1816, each with a fraction of a second that gives it away.
pub(super) fn is_wrapped_sentinel(micros: i64, tick: i64) -> bool {
    const SECOND: i128 = 1_000_000_000;
    /// What sentinels have after their last whole second. SQL Server's `datetime` ends at .997.
    const FRACTIONS: [i128; 4] = [0, 997_000_000, 999_000_000, 999_999_000];

    [(-3_i128, HYBRID_FIRST_DAY + DAY), (14, LAST_DAY)]
        .iter()
        .any(|(overflows, day)| {
            let nanos = i128::from(micros) * 1000 + (overflows << 64);
            let is_near = (nanos - i128::from(*day) * 1000).abs() < i128::from(2 * DAY) * 1000;
            let has_fraction = |fraction: &i128| {
                let distance = (nanos - fraction).rem_euclid(SECOND);
                distance.min(SECOND - distance) < i128::from(tick) * 1000
            };
            is_near && FRACTIONS.iter().any(has_fraction)
        })
}
