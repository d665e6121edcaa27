//! What happens to the ancient values of one leaf: they are rebased, or refused.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::*;

use super::LeafOp;
use super::ticks::ticks;
use super::walk::Visibility;
use crate::calendar::kernel::{self, Incident, Lane};
use crate::calendar::shift::{Direction, Scale, Shift};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{Decision, Fallback, Reason, RebaseMode, Watcher, WriteOptions};

/// Runs `$body` with `$T` as the Arrow type of a date or timestamp, else `$other`.
macro_rules! with_temporal_type {
    ($data_type:expr, $T:ident => $body:expr, _ => $other:expr) => {
        match $data_type {
            DataType::Date32 => {
                type $T = Date32Type;
                $body
            }
            DataType::Date64 => {
                type $T = Date64Type;
                $body
            }
            DataType::Timestamp(TimeUnit::Second, _) => {
                type $T = TimestampSecondType;
                $body
            }
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                type $T = TimestampMillisecondType;
                $body
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                type $T = TimestampMicrosecondType;
                $body
            }
            _ => $other,
        }
    };
}

/// The scale of an Arrow type whose values can be rebased.
pub(crate) fn scale_of(data_type: &DataType) -> Option<Scale> {
    match data_type {
        DataType::Date32 => Some(Scale::Days),
        DataType::Date64 => Some(Scale::DayMillis),
        DataType::Timestamp(TimeUnit::Second, Some(_)) => Some(Scale::Seconds),
        DataType::Timestamp(TimeUnit::Millisecond, Some(_)) => Some(Scale::Millis),
        DataType::Timestamp(TimeUnit::Microsecond, Some(_)) => Some(Scale::Micros),
        _ => None,
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    path: String,
    scale: Scale,
    action: Action,
    watcher: Option<Watcher>,
}

#[derive(Clone, Debug)]
enum Action {
    /// Rebases. `guess` is set if the zone is the caller's fallback.
    Shift {
        shift: Shift,
        guess: Option<Fallback>,
        refuse_moved_labels: bool,
    },
    /// Refuses to read, because the mode is `Exception`. A value that `harmless` does not move may pass.
    Ambiguous {
        reason: Reason,
        is_int96: bool,
        zone: Option<TimeZone>,
        harmless: Option<Shift>,
    },
    /// Refuses to read, because the file is legacy and its zone is unknown.
    NeedsZone { unknown_id: Option<String> },
    /// Refuses to write, because the mode is `Exception`.
    RefuseToWrite { is_int96: bool },
}

impl Rule {
    pub fn shifting(path: String, direction: Direction, scale: Scale, zone: &TimeZone) -> Self {
        let shift = Shift::new(direction, scale, zone);
        Self {
            path,
            scale,
            action: Action::Shift {
                shift,
                guess: None,
                refuse_moved_labels: false,
            },
            watcher: None,
        }
    }

    /// `None` if stored values are right as they are.
    pub fn for_read(path: &str, scale: Scale, is_int96: bool, decision: &Decision) -> Option<Self> {
        let (mode, reason) = decision.of(is_int96);
        let zone = if scale.is_date() {
            Some(&TimeZone::UTC)
        } else {
            decision.time_zone()
        };
        let action = match (mode, zone) {
            (RebaseMode::Corrected | RebaseMode::Auto, _) => return None,
            (RebaseMode::Exception, _) => {
                // A caller who chose this mode wants Spark's strictness, and a guessed zone proves nothing.
                let is_zone_known = scale.is_date() || decision.fallback.is_none();
                let harmless = match zone {
                    Some(zone) if reason == Reason::Unmarked && is_zone_known => {
                        Some(Shift::new(Direction::ToProleptic, scale, zone))
                    }
                    _ => None,
                };
                Action::Ambiguous {
                    reason,
                    is_int96,
                    zone: zone.cloned(),
                    harmless,
                }
            }
            (RebaseMode::Legacy, None) => Action::NeedsZone {
                unknown_id: decision.unknown_zone.clone(),
            },
            (RebaseMode::Legacy, Some(zone)) => Action::Shift {
                shift: Shift::new(Direction::ToProleptic, scale, zone),
                guess: decision.fallback.clone().filter(|_| !scale.is_date()),
                refuse_moved_labels: false,
            },
        };
        let watcher = decision.watcher.clone().filter(|_| !scale.is_date());
        Some(Self {
            path: path.to_owned(),
            scale,
            action,
            watcher,
        })
    }

    /// `None` if values are stored as given. The options have been validated.
    pub fn for_write(
        path: &str,
        scale: Scale,
        is_int96: bool,
        options: &WriteOptions,
    ) -> Option<Self> {
        let action = match if is_int96 {
            options.int96_rebase_mode
        } else {
            options.datetime_rebase_mode
        } {
            RebaseMode::Corrected | RebaseMode::Auto => return None,
            RebaseMode::Exception => Action::RefuseToWrite { is_int96 },
            RebaseMode::Legacy => Action::Shift {
                shift: Shift::new(
                    Direction::ToHybrid,
                    scale,
                    options.output_time_zone.as_ref()?,
                ),
                guess: None,
                refuse_moved_labels: options.refuse_moved_labels,
            },
        };
        Some(Self {
            path: path.to_owned(),
            scale,
            action,
            watcher: None,
        })
    }

    /// The function that is applied, or `None` if ancient values are refused.
    pub fn shift(&self) -> Option<&Shift> {
        match &self.action {
            Action::Shift { shift, .. } => Some(shift),
            _ => None,
        }
    }

    /// What the rule adds to `value`, or `None` if it refuses it.
    pub fn amount(&self, value: i64) -> Option<i64> {
        if value >= self.scale.first_modern() {
            return Some(0);
        }
        match &self.action {
            Action::Shift { shift, .. } => Some(shift.amount(value)),
            Action::Ambiguous {
                harmless: Some(shift),
                ..
            } if shift.amount(value) == 0 => Some(0),
            _ => None,
        }
    }

    /// Tells the caller, if the zone is a guess, that a result rests on it.
    fn report_guess(&self) {
        if let Action::Shift {
            guess: Some(guess), ..
        } = &self.action
        {
            (guess.on_use)();
        }
    }

    /// Bounds on what the stored values from `low` to `high` read as. Refused values count in either calendar
    /// and in any zone, so that pruning does not hide their error.
    pub fn bounds(&self, low: i64, high: i64) -> (i64, i64) {
        let last_ancient = self.scale.first_modern() - 1;
        if low > last_ancient {
            return (low, high);
        }
        if let Some(shift) = self.shift() {
            self.report_guess();
            return shift.image(low, high);
        }
        // A zone's offsets are all less than two days apart.
        let slack = if self.scale.is_date() {
            0
        } else {
            2 * self.scale.ticks_per_day()
        };
        let in_utc = Shift::new(Direction::ToProleptic, self.scale, &TimeZone::UTC);
        let (least, greatest) =
            in_utc.image(low.saturating_sub(slack), high.min(last_ancient) + slack);
        (
            low.min(least.saturating_sub(slack)),
            high.max(greatest + slack),
        )
    }

    /// The stored values that read as `value`, or `None` if they cannot be known.
    pub fn preimages(&self, value: i64) -> Option<Vec<i64>> {
        let last_ancient = self.scale.first_modern() - 1;
        if self.shift().is_none() {
            return (value > self.bounds(last_ancient, last_ancient).1).then(|| vec![value]);
        }
        if value <= last_ancient {
            self.report_guess();
        }
        Some(self.shift()?.preimages(value).collect())
    }

    /// Applies the rule, and counts the labels that it moved.
    pub fn run(&self, array: ArrayRef, visibility: &Visibility) -> Result<(ArrayRef, usize)> {
        let outcome = with_temporal_type!(array.data_type(), T => self.run_typed::<T>(array, visibility), _ => Ok((array, 0)));
        outcome.map_err(|error| error.in_column(&self.path))
    }

    fn run_typed<T: ArrowPrimitiveType<Native: Lane>>(
        &self,
        array: ArrayRef,
        visibility: &Visibility,
    ) -> Result<(ArrayRef, usize)> {
        if self.leaves_alone(&array) {
            return Ok((array, 0));
        }
        let typed = array.as_primitive::<T>().clone();
        let Action::Shift {
            shift,
            refuse_moved_labels,
            ..
        } = &self.action
        else {
            for (index, value) in typed.values().iter().enumerate() {
                let value = (*value).into();
                if self.amount(value).is_none() && visibility.of_value(&array, index) > 0 {
                    return Err(self.refusal(value));
                }
            }
            return Ok((array, 0));
        };
        self.report_guess();
        if let Some(watcher) = &self.watcher {
            (watcher.0)(&ticks(&array), self.scale);
        }
        drop(array);
        let (data_type, values, nulls) = typed.into_parts();
        let mut values = owned(values);
        let incidents = kernel::rebase(&mut values, shift);
        let moved = self.settle(incidents, nulls.as_ref(), visibility, *refuse_moved_labels)?;
        Ok((
            Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type)),
            moved,
        ))
    }

    fn settle(
        &self,
        incidents: Vec<Incident>,
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
        refuse_moved_labels: bool,
    ) -> Result<usize> {
        let shown = |index| {
            if nulls.is_none_or(|nulls| nulls.is_valid(index)) {
                visibility.of_slot(index)
            } else {
                0
            }
        };
        let mut moved = 0;
        for incident in incidents {
            match incident {
                Incident::Overflow { index, value } if shown(index) > 0 => {
                    return Err(crate::calendar::overflow(value));
                }
                Incident::MovedLabel { index, value }
                    if refuse_moved_labels && shown(index) > 0 =>
                {
                    let message = format!(
                        "{} falls between 1582-10-05 and 1582-10-14, which the hybrid calendar lacks",
                        self.scale.label(value)
                    );
                    let advice = "turn `refuse_moved_labels` off to move it to 1582-10-15";
                    return Err(Error::new(ErrorKind::Lossy, message).with_advice(advice));
                }
                Incident::MovedLabel { index, .. } => moved += shown(index),
                Incident::Overflow { .. } => {}
            }
        }
        Ok(moved)
    }

    #[cold]
    fn refusal(&self, value: i64) -> Error {
        let label = self.scale.label(value);
        match &self.action {
            Action::Ambiguous {
                reason,
                is_int96,
                zone,
                ..
            } => {
                let zone = zone.as_ref().unwrap_or(&TimeZone::UTC);
                let rebased = self.scale.label(
                    value + Shift::new(Direction::ToProleptic, self.scale, zone).amount(value),
                );
                let written_in = if self.scale.is_date() {
                    String::new()
                } else {
                    format!(", written in {zone}")
                };
                let message = format!(
                    "an ancient value is {label} in the proleptic calendar but {rebased} in the hybrid one{written_in}, and the mode \
                     is exception because {reason}"
                );
                Error::new(ErrorKind::AncientValue, message).with_advice(if *is_int96 {
                    "set `int96_rebase_mode` to legacy for a file from Spark 2 or Hive 2, else to corrected"
                } else {
                    "set `datetime_rebase_mode` to legacy for a file from Spark 2 or Hive 2, else to corrected"
                })
            }
            Action::NeedsZone { unknown_id } => {
                let recorded = unknown_id
                    .as_ref()
                    .map_or("none".to_owned(), |id| format!("the unknown zone {id:?}"));
                let message = format!(
                    "the timestamp stored as {label} needs the writer's time zone, and the file records {recorded}"
                );
                Error::new(ErrorKind::MissingTimeZone, message)
                    .with_advice("set `time_zone` to that zone, or to system to assume this process's, as Spark does")
            }
            Action::RefuseToWrite { is_int96 } => {
                let message = format!("{label} is ancient and the mode is exception");
                Error::new(ErrorKind::AncientValue, message).with_advice(if *is_int96 {
                    "set `int96_rebase_mode` to legacy for Spark 2, else to corrected"
                } else {
                    "set `datetime_rebase_mode` to legacy for Spark 2, else to corrected"
                })
            }
            Action::Shift { .. } => crate::calendar::overflow(value),
        }
    }
}

/// The values in a vector of our own: the same memory if nothing else holds it, else a copy.
fn owned<T: ArrowNativeType>(values: ScalarBuffer<T>) -> Vec<T> {
    Buffer::from(values)
        .into_vec()
        .unwrap_or_else(|shared| shared.typed_data().to_vec())
}

impl LeafOp for Rule {
    fn leaves_alone(&self, array: &dyn Array) -> bool {
        let limit = self.scale.first_modern();
        with_temporal_type!(array.data_type(), T => !kernel::any_below(array.as_primitive::<T>().values(), limit), _ => false)
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        Ok(self.run(array, visibility)?.0)
    }
}
