//! Turns instants into timestamps without a zone.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, TimeUnit};

use super::LeafOp;
use super::ticks::{self, nanos_per_tick};
use super::walk::Visibility;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::WriterZone;
use parquet_rebase_core::internal::offsets::SECONDS_PER_DAY;

#[derive(Clone, Debug)]
pub(crate) struct ToWallClock {
    path: String,
    clock: WriterZone,
    unit: TimeUnit,
    pub output: DataType,
}

impl ToWallClock {
    /// `None` unless `data_type` is one of instants.
    pub fn new(path: &str, data_type: &DataType, clock: &WriterZone) -> Result<Option<Self>> {
        let Some(unit) = unit_of_instants(data_type) else {
            return Ok(None);
        };
        clock.zone().map_err(|error| error.in_column(path))?;
        Ok(Some(Self {
            path: path.to_owned(),
            clock: clock.clone(),
            unit,
            output: DataType::Timestamp(unit, None),
        }))
    }

    pub fn unit(&self) -> TimeUnit {
        self.unit
    }
}

pub(crate) fn unit_of_instants(data_type: &DataType) -> Option<TimeUnit> {
    match data_type {
        DataType::Timestamp(unit, Some(zone)) if !zone.is_empty() => Some(*unit),
        _ => None,
    }
}

/// Remembers the UTC offsets of spans of at most a day, since a search of the zone's rules costs far more than a row.
///
/// No zone changes its offset and changes it back within a day. So a span has one offset if both of its ends do.
struct OffsetCache<'a> {
    clock: &'a WriterZone,
    ticks_per_second: i64,
    /// A span is the instants that differ only in this many low bits.
    span_bits: u32,
    /// The number of a span and its offset in ticks, at the position of that number's low bits.
    slots: Vec<(i64, i64)>,
}

impl<'a> OffsetCache<'a> {
    const MOST_SLOTS: usize = 16 << 10;
    /// No span has this number.
    const EMPTY: i64 = i64::MAX;

    fn new(clock: &'a WriterZone, unit: TimeUnit, values: usize) -> Self {
        let ticks_per_second = nanos_per_tick(TimeUnit::Second) / nanos_per_tick(unit);
        Self {
            clock,
            ticks_per_second,
            span_bits: (SECONDS_PER_DAY * ticks_per_second).ilog2(),
            slots: vec![(Self::EMPTY, 0); values.next_power_of_two().min(Self::MOST_SLOTS)],
        }
    }

    #[inline]
    fn at(&mut self, instant: i64) -> Result<i64> {
        let span = instant >> self.span_bits;
        let position = span as usize & (self.slots.len() - 1);
        match self.slots[position] {
            (known, offset) if known == span => Ok(offset),
            _ => self.remember(instant, position),
        }
    }

    #[cold]
    fn remember(&mut self, instant: i64, position: usize) -> Result<i64> {
        let low_bits = (1 << self.span_bits) - 1;
        let offset = self.search(instant & !low_bits)?;
        if offset != self.search(instant | low_bits)? {
            return self.search(instant);
        }
        self.slots[position] = (instant >> self.span_bits, offset);
        Ok(offset)
    }

    fn search(&self, instant: i64) -> Result<i64> {
        let second = instant.div_euclid(self.ticks_per_second);
        Ok(self.clock.offset_at(second)? * self.ticks_per_second)
    }
}

impl LeafOp for ToWallClock {
    fn output_type(&self) -> Option<&DataType> {
        Some(&self.output)
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        let mut values = ticks::ticks(&array).to_vec();
        let mut offsets = OffsetCache::new(&self.clock, self.unit, values.len());
        for (index, value) in values.iter_mut().enumerate() {
            match value.checked_add(offsets.at(*value)?) {
                Some(wall_clock) => *value = wall_clock,
                None if visibility.of_value(&array, index) == 0 => {}
                None => {
                    let error = Error::new(
                        ErrorKind::Overflow,
                        "a wall clock is too far from 1970 for its type",
                    );
                    return Err(error
                        .with_advice("leave `wall_clock` out")
                        .in_column(&self.path));
                }
            }
        }
        ticks::from_ticks(values.into(), array.nulls().cloned(), &self.output)
    }
}
