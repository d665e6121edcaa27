//! Turns instants into timestamps without a zone.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, TimeUnit};

use super::LeafOp;
use super::ticks::{self, nanos_per_tick};
use super::walk::Visibility;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::WriterZone;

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

impl LeafOp for ToWallClock {
    fn output_type(&self) -> Option<&DataType> {
        Some(&self.output)
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        let ticks_per_second = nanos_per_tick(TimeUnit::Second) / nanos_per_tick(self.unit);
        let mut values = ticks::ticks(&array).to_vec();
        for (index, value) in values.iter_mut().enumerate() {
            let offset = self.clock.offset_at(value.div_euclid(ticks_per_second))?;
            match value.checked_add(offset * ticks_per_second) {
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
