//! A zone's UTC offsets before 1900, as the two generations of Spark see them.

use chrono::{DateTime, Offset, TimeZone as _};
use chrono_tz::{OffsetComponents, Tz};

pub const SECONDS_PER_DAY: i64 = 86_400;
/// 1900-01-01T00:00:00Z, from when on Java's two time libraries agree.
pub const FIRST_MODERN_SECOND: i64 = -2_208_988_800;
/// No zone changes its offset more often before 1900.
pub const MAX_JUMPS: usize = 3;

/// 1800-01-01T00:00:00Z, before any zone's first change of offset.
const YEAR_1800: i64 = -5_364_662_400;
/// 2037-01-01T00:00:00Z, by when every zone has the standard offset of its latest rules.
const YEAR_2037: i64 = 2_114_380_800;

/// What a real Spark does in each zone. A row is the name, then the fields of [`AncientOffsets`].
const TABLE: &str = include_str!("zones.txt");

/// From the value `at` on, rebasing adds `amount`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Jump {
    pub at: i64,
    pub amount: i64,
}

/// Ascending jumps. The last adds nothing, and repeats to fill the array, so that the kernels' loop
/// over them has a fixed length.
pub type Jumps = [Jump; MAX_JUMPS];

pub const NO_JUMPS: Jumps = [Jump {
    at: FIRST_MODERN_SECOND,
    amount: 0,
}; MAX_JUMPS];

/// What rebasing needs to know of a zone, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AncientOffsets {
    /// The one offset that `java.util.TimeZone` uses before 1900.
    pub legacy: i64,
    /// The zone's true offset before its first change, as a rule local mean time.
    pub earliest: i64,
    /// Towards the proleptic calendar, placed at stored values.
    pub on_read: Jumps,
    /// Towards the hybrid calendar, placed at true instants.
    pub on_write: Jumps,
}

impl AncientOffsets {
    pub const fn fixed(offset: i64) -> Self {
        Self {
            legacy: offset,
            earliest: offset,
            on_read: NO_JUMPS,
            on_write: NO_JUMPS,
        }
    }

    /// The table's spelling of `name`, and its offsets.
    pub fn measured(name: &str) -> Option<(&'static str, Self)> {
        for row in TABLE.lines().filter(|row| !row.starts_with('#')) {
            if let Some((zone, cells)) = row.split_once(' ')
                && zone.eq_ignore_ascii_case(name)
            {
                return Some((zone, Self::parse(cells)?));
            }
        }
        None
    }

    /// The zones in the table.
    pub fn measured_names() -> impl Iterator<Item = &'static str> {
        let rows = TABLE.lines().filter(|row| !row.starts_with('#'));
        rows.filter_map(|row| row.split(' ').next())
    }

    fn parse(cells: &str) -> Option<Self> {
        let mut cells = cells.split(' ');
        Some(Self {
            legacy: cells.next()?.parse().ok()?,
            earliest: cells.next()?.parse().ok()?,
            on_read: parse_jumps(cells.next()?)?,
            on_write: parse_jumps(cells.next()?)?,
        })
    }

    /// Works out the offsets of a zone that is younger than Spark's tables, and so not in ours.
    ///
    /// The legacy offset is the zone's latest standard offset, and the true ones are tzdb's.
    pub fn derived(zone: Tz) -> Option<Self> {
        let latest = DateTime::from_timestamp(YEAR_2037, 0)?.naive_utc();
        let latest_offset = zone.offset_from_utc_datetime(&latest);
        let legacy = latest_offset.base_utc_offset().num_seconds();

        let mut on_read = Vec::new();
        let mut on_write = Vec::new();
        let mut since = YEAR_1800;
        while let Some(change) = next_change(zone, since) {
            let offset = tzdb_offset(zone, change)?;
            on_read.push(Jump {
                at: change + offset - legacy,
                amount: legacy - offset,
            });
            on_write.push(Jump {
                at: change,
                amount: offset - legacy,
            });
            since = change;
        }
        for jumps in [&mut on_read, &mut on_write] {
            jumps.retain(|jump| jump.at < FIRST_MODERN_SECOND);
        }
        let earliest = tzdb_offset(zone, YEAR_1800)?;
        Some(Self {
            legacy,
            earliest,
            on_read: padded(&on_read)?,
            on_write: padded(&on_write)?,
        })
    }
}

pub fn tzdb_offset(zone: Tz, second: i64) -> Option<i64> {
    let instant = DateTime::from_timestamp(second, 0)?.naive_utc();
    let offset = zone.offset_from_utc_datetime(&instant).fix();
    Some(offset.local_minus_utc().into())
}

/// The first ancient second with another offset than `since` has.
///
/// chrono-tz does not list its transitions, so this strides forward to a change and then bisects.
fn next_change(zone: Tz, since: i64) -> Option<i64> {
    const STRIDE: i64 = 128 * SECONDS_PER_DAY;
    let offset = tzdb_offset(zone, since);
    let differs = |second: &i64| tzdb_offset(zone, *second) != offset;
    let last = FIRST_MODERN_SECOND - 1;
    let mut high = (since..last)
        .step_by(STRIDE as usize)
        .chain([last])
        .find(differs)?;
    let mut low = since.max(high - STRIDE);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if differs(&middle) {
            high = middle
        } else {
            low = middle
        }
    }
    Some(high)
}

/// Parses `at:amount` pairs that are separated by commas.
fn parse_jumps(cell: &str) -> Option<Jumps> {
    let mut jumps = Vec::new();
    for pair in cell.split(',') {
        if let Some((at, amount)) = pair.split_once(':') {
            jumps.push(Jump {
                at: at.parse().ok()?,
                amount: amount.parse().ok()?,
            });
        }
    }
    padded(&jumps)
}

/// `None` if there are too many jumps to end with one that adds nothing.
fn padded(jumps: &[Jump]) -> Option<Jumps> {
    let mut all = NO_JUMPS;
    all.get_mut(..jumps.len())?.copy_from_slice(jumps);
    if all[MAX_JUMPS - 1].amount != 0 {
        return None;
    }
    Some(all)
}
