//! What happens to the ancient values of one leaf: they are rebased, or refused.

mod refusal;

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
use crate::error::Result;
use crate::policy::{Decision, Fallback, Reason, RebaseMode, Watcher, WriteOptions};
use refusal::Refusal;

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

/// What to do with the ancient values of one leaf. Modern values always pass unchanged.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    path: String,
    scale: Scale,
    action: Action,
    watcher: Option<Watcher>,
}

#[derive(Clone, Debug)]
enum Action {
    Shift {
        shift: Shift,
        /// Set if the zone is the caller's fallback.
        guess: Option<Fallback>,
        refuse_moved_labels: bool,
    },
    Refuse(Refusal),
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
        // A date has no zone, so nothing about it rests on a guess or needs watching.
        let (zone, guess, watcher) = if scale.is_date() {
            (Some(&TimeZone::UTC), None, None)
        } else {
            (
                decision.time_zone(),
                decision.fallback.as_ref(),
                decision.watcher.as_ref(),
            )
        };
        let action = match (mode, zone) {
            (RebaseMode::Corrected | RebaseMode::Auto, _) => return None,
            (RebaseMode::Exception, _) => {
                // Values that read the same in both calendars may pass, with two exceptions: a caller
                // who chose this mode wants Spark's strictness, and a guessed zone proves nothing.
                let harmless = match zone {
                    Some(zone) if reason == Reason::Unmarked && guess.is_none() => {
                        Some(Shift::new(Direction::ToProleptic, scale, zone))
                    }
                    _ => None,
                };
                Action::Refuse(Refusal::Ambiguous {
                    reason,
                    is_int96,
                    zone: zone.cloned(),
                    harmless,
                })
            }
            (RebaseMode::Legacy, None) => Action::Refuse(Refusal::NeedsZone {
                unknown_id: decision.unknown_zone.clone(),
            }),
            (RebaseMode::Legacy, Some(zone)) => Action::Shift {
                shift: Shift::new(Direction::ToProleptic, scale, zone),
                guess: guess.cloned(),
                refuse_moved_labels: false,
            },
        };
        Some(Self {
            path: path.to_owned(),
            scale,
            action,
            watcher: watcher.cloned(),
        })
    }

    /// `None` if values are stored as given. The options have been validated.
    pub fn for_write(
        path: &str,
        scale: Scale,
        is_int96: bool,
        options: &WriteOptions,
    ) -> Option<Self> {
        let mode = if is_int96 {
            options.int96_rebase_mode
        } else {
            options.datetime_rebase_mode
        };
        let action = match mode {
            RebaseMode::Corrected | RebaseMode::Auto => return None,
            RebaseMode::Exception => Action::Refuse(Refusal::Write { is_int96 }),
            RebaseMode::Legacy => {
                let zone = options.output_time_zone.as_ref()?;
                Action::Shift {
                    shift: Shift::new(Direction::ToHybrid, scale, zone),
                    guess: None,
                    refuse_moved_labels: options.refuse_moved_labels,
                }
            }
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
            Action::Refuse(_) => None,
        }
    }

    /// What the rule adds to `value`, or `None` if it refuses it.
    pub fn amount(&self, value: i64) -> Option<i64> {
        if value >= self.scale.first_modern() {
            return Some(0);
        }
        match &self.action {
            Action::Shift { shift, .. } => Some(shift.amount(value)),
            Action::Refuse(refusal) if refusal.lets_pass(value) => Some(0),
            Action::Refuse(_) => None,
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
        if value <= last_ancient {
            self.report_guess();
        }
        Some(shift.preimages(value).collect())
    }

    /// Whether it can be applied to values that no row may show, because it never fails.
    pub fn is_infallible(&self) -> bool {
        self.shift()
            .is_some_and(|shift| shift.direction == Direction::ToProleptic)
    }

    /// Applies a rule that [`Self::is_infallible`] to bare numbers.
    pub fn rebase_numbers<T: Lane>(&self, values: &mut [T]) {
        let Some(shift) = self.shift() else {
            return;
        };
        if !kernel::any_below(values, self.scale.first_modern()) {
            return;
        }
        self.report_guess();
        if let Some(watcher) = &self.watcher {
            let ticks: Vec<i64> = values.iter().copied().map(Into::into).collect();
            (watcher.0)(&ticks, self.scale);
        }
        kernel::rebase(values, shift);
    }

    /// Applies the rule, and counts the labels that it moved.
    pub fn run(&self, array: ArrayRef, visibility: &Visibility) -> Result<(ArrayRef, usize)> {
        let outcome = with_temporal_type!(
            array.data_type(),
            T => self.run_typed::<T>(array, visibility),
            _ => Ok((array, 0))
        );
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
        match &self.action {
            Action::Shift {
                shift,
                refuse_moved_labels,
                ..
            } => self.rebase::<T>(array, shift, *refuse_moved_labels, visibility),
            Action::Refuse(refusal) => {
                self.check_values(array.as_primitive::<T>(), refusal, visibility)?;
                Ok((array, 0))
            }
        }
    }

    /// Fails at the first refused value that the rows show.
    fn check_values<T: ArrowPrimitiveType<Native: Lane>>(
        &self,
        array: &PrimitiveArray<T>,
        refusal: &Refusal,
        visibility: &Visibility,
    ) -> Result<()> {
        for (index, value) in array.values().iter().enumerate() {
            let value = (*value).into();
            if self.amount(value).is_none() && visibility.of_value(array, index) > 0 {
                return Err(refusal.error(value, self.scale));
            }
        }
        Ok(())
    }

    fn rebase<T: ArrowPrimitiveType<Native: Lane>>(
        &self,
        array: ArrayRef,
        shift: &Shift,
        refuse_moved_labels: bool,
        visibility: &Visibility,
    ) -> Result<(ArrayRef, usize)> {
        self.report_guess();
        if let Some(watcher) = &self.watcher {
            (watcher.0)(&ticks(&array), self.scale);
        }

        let (data_type, values, nulls) = array.as_primitive::<T>().clone().into_parts();
        // The values can be rewritten in place only once the array has let go of them.
        drop(array);
        let mut values = owned(values);
        let incidents = kernel::rebase(&mut values, shift);
        let moved =
            self.check_incidents(incidents, nulls.as_ref(), visibility, refuse_moved_labels)?;

        let rebased = PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type);
        Ok((Arc::new(rebased), moved))
    }

    /// Counts the moved labels that the rows show, and fails at an incident that is not allowed.
    fn check_incidents(
        &self,
        incidents: Vec<Incident>,
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
        refuse_moved_labels: bool,
    ) -> Result<usize> {
        let times_shown = |index| {
            if nulls.is_none_or(|nulls| nulls.is_valid(index)) {
                visibility.of_slot(index)
            } else {
                0
            }
        };
        let mut moved = 0;
        for incident in incidents {
            match incident {
                Incident::Overflow { index, value } => {
                    if times_shown(index) > 0 {
                        return Err(crate::calendar::overflow(value));
                    }
                }
                Incident::MovedLabel { index, value } => {
                    let times = times_shown(index);
                    if refuse_moved_labels && times > 0 {
                        return Err(refusal::moved_label(value, self.scale));
                    }
                    moved += times;
                }
            }
        }
        Ok(moved)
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
        with_temporal_type!(
            array.data_type(),
            T => !kernel::any_below(array.as_primitive::<T>().values(), limit),
            _ => false
        )
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        let (array, _moved_labels) = self.run(array, visibility)?;
        Ok(array)
    }
}
