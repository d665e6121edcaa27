//! What happens to the ancient values of one leaf: they are rebased, or refused.

mod refusal;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::*;
use parquet_rebase_core::internal::action::{Action, Effect, Refusal};

use super::LeafOp;
use super::ancient::first_below;
use super::walk::Visibility;
use crate::calendar::kernel::{self, Incident, Lane};
use crate::calendar::shift::{Direction, Scale, Shift};
use crate::calendar::zone::TimeZone;
use crate::error::{Error, Result};
use crate::policy::leap_days::LeapDayFlag;
use crate::policy::sentinels::{ColumnKind, SentinelCheck};
use crate::policy::{Decision, Fallback, RebaseMode, WriteOptions};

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
    action: Action,
    /// Set if values are shifted in the caller's fallback zone.
    guess: Option<Fallback>,
    /// Set if the rule rests on an assumption that values could disprove, or have disproved.
    check: Option<(Arc<SentinelCheck>, ColumnKind)>,
    /// Set if the zone is suspect. Bounds then cover every zone, so that no filter passes over the error.
    for_bounds: Option<Action>,
    allow_moved_labels: bool,
    leap_day_flag: Option<LeapDayFlag>,
}

impl Rule {
    fn new(path: String, action: Action) -> Self {
        Self {
            path,
            action,
            guess: None,
            check: None,
            for_bounds: None,
            allow_moved_labels: true,
            leap_day_flag: None,
        }
    }

    pub fn shifting(path: String, direction: Direction, scale: Scale, zone: &TimeZone) -> Self {
        Self::new(path, Action::shifting(Shift::new(direction, scale, zone)))
    }

    /// `None` if stored values are right as they are.
    pub fn for_read(path: &str, scale: Scale, is_int96: bool, decision: &Decision) -> Option<Self> {
        let mut rule = Self::new(
            path.to_owned(),
            Action::for_read(scale, is_int96, &decision.core)?,
        );
        rule.leap_day_flag = decision.leap_day_flag.clone();
        // A date has no zone, so nothing about it rests on a guess.
        let rests_on_zone = rule.shift().is_some() && !scale.is_date();
        if rests_on_zone {
            rule.guess = decision.fallback.clone();
        }
        let kind = match (scale.is_date(), is_int96) {
            (true, _) => ColumnKind::Date,
            (_, true) => ColumnKind::Int96,
            _ => ColumnKind::Instant,
        };
        if let Some(check) = &decision.check
            && (check.assumptions.doubts_calendar_of(kind)
                || check.assumptions.doubts_zone_of(kind)
                || decision.is_contradicted())
        {
            rule.check = Some((check.clone(), kind));
            if rests_on_zone && check.suspects_zone() {
                let effect = Effect::Refuse(Refusal::NeedsZone { unknown_id: None });
                rule.for_bounds = Some(Action { scale, effect });
            }
        }
        Some(rule)
    }

    /// `None` if values are stored as given. The options have been validated.
    pub fn for_write(
        path: &str,
        scale: Scale,
        is_int96: bool,
        options: &WriteOptions,
    ) -> Option<Self> {
        let mode = if is_int96 {
            options.int96_mode()
        } else {
            options.datetime_rebase_mode
        };
        let action = match mode {
            RebaseMode::Corrected | RebaseMode::Auto => return None,
            RebaseMode::Exception => Action {
                scale,
                effect: Effect::Refuse(Refusal::Write { is_int96 }),
            },
            RebaseMode::Legacy => {
                let zone = options.output_time_zone.as_ref()?;
                Action::shifting(Shift::new(Direction::ToHybrid, scale, zone))
            }
        };
        Some(Self {
            allow_moved_labels: options.allow_moved_labels,
            ..Self::new(path.to_owned(), action)
        })
    }

    /// The function that is applied, or `None` if ancient values are refused.
    pub fn shift(&self) -> Option<&Shift> {
        self.action.shift()
    }

    /// What the rule adds to `value`, or `None` if it refuses it.
    pub fn amount(&self, value: i64) -> Option<i64> {
        self.action.amount(value)
    }

    /// Tells the caller, if the zone is a guess, that a result rests on it.
    fn report_guess(&self) {
        if let Some(guess) = &self.guess {
            (guess.on_use)();
        }
    }

    /// Bounds on what the stored values from `low` to `high` read as. They never hide a value that is refused.
    pub fn bounds(&self, low: i64, high: i64) -> (i64, i64) {
        if low < self.action.scale.first_modern() {
            self.report_guess();
        }
        self.for_bounds
            .as_ref()
            .unwrap_or(&self.action)
            .bounds(low, high)
    }

    /// The stored values that read as `value`, or `None` if they cannot be known.
    pub fn preimages(&self, value: i64) -> Option<Vec<i64>> {
        if value < self.action.scale.first_modern() {
            self.report_guess();
        }
        self.for_bounds
            .as_ref()
            .unwrap_or(&self.action)
            .preimages(value)
    }

    /// Whether it can be applied to values that no row may show, because it refuses no value for its own sake.
    pub fn is_infallible(&self) -> bool {
        self.shift()
            .is_some_and(|shift| shift.direction == Direction::ToProleptic)
    }

    /// Applies a rule that [`Self::is_infallible`] to bare numbers. Returns the error if a sentinel has disproved it.
    pub fn rebase_numbers<T: Lane>(&self, values: &mut [T]) -> Option<Error> {
        let scale = self.action.scale;
        let shift = self
            .shift()
            .filter(|_| kernel::any_below(values, scale.first_modern()))?;
        self.report_guess();
        let disproof = self
            .check
            .as_ref()
            .and_then(|(check, kind)| check.observe(&self.path, *kind, scale, values, |_| true));
        self.rebase_slice(values, shift);
        disproof
    }

    /// Fails with `disproof` at the first ancient value that a row of `rebased` shows.
    pub fn refuse_rebased(
        &self,
        rebased: &dyn Array,
        visibility: &Visibility,
        disproof: &Error,
    ) -> Result<()> {
        let limit = self.action.scale.first_modern();
        let found = with_temporal_type!(rebased.data_type(), T => first_below(rebased.as_primitive::<T>().values(), limit, rebased, visibility), _ => None);
        let Some((index, value)) = found else {
            return Ok(());
        };
        let stored = self
            .action
            .preimages(value)
            .and_then(|stored| stored.last().copied());
        Err(disproof
            .clone()
            .at_value(stored.unwrap_or(value), Some(index)))
    }

    /// Whether a sentinel could disprove it.
    pub fn is_assumed(&self) -> bool {
        self.check.is_some()
    }

    fn rebase_slice<T: Lane>(&self, values: &mut [T], shift: &Shift) -> Vec<Incident> {
        if let Some(flag) = &self.leap_day_flag {
            flag.observe(values, shift);
        }
        kernel::rebase(values, shift)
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
        if let Some((check, kind)) = &self.check {
            check_sentinels(
                check,
                &self.path,
                *kind,
                self.action.scale,
                array.as_primitive::<T>(),
                visibility,
            )?;
        }
        match &self.action.effect {
            Effect::Shift(shift) => self.rebase::<T>(array, shift, visibility),
            Effect::Refuse(refusal) => {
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
                return Err(
                    refusal::error(refusal, value, self.action.scale).at_value(value, Some(index))
                );
            }
        }
        Ok(())
    }

    fn rebase<T: ArrowPrimitiveType<Native: Lane>>(
        &self,
        array: ArrayRef,
        shift: &Shift,
        visibility: &Visibility,
    ) -> Result<(ArrayRef, usize)> {
        self.report_guess();

        let (data_type, values, nulls) = array.as_primitive::<T>().clone().into_parts();
        // The values can be rewritten in place only once the array has let go of them.
        drop(array);
        let mut values = owned(values);
        let incidents = self.rebase_slice(&mut values, shift);
        let moved = self.check_incidents(incidents, nulls.as_ref(), visibility)?;

        let rebased = PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type);
        Ok((Arc::new(rebased), moved))
    }

    /// Counts the moved labels that the rows show, and fails at an incident that is not allowed.
    fn check_incidents(
        &self,
        incidents: Vec<Incident>,
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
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
                        return Err(crate::calendar::overflow(value).at_value(value, Some(index)));
                    }
                }
                Incident::MovedLabel { index, value } => {
                    let times = times_shown(index);
                    if !self.allow_moved_labels && times > 0 {
                        return Err(refusal::moved_label(value, self.action.scale)
                            .at_value(value, Some(index)));
                    }
                    moved += times;
                }
            }
        }
        Ok(moved)
    }
}

/// Shows stored values to `check`, and fails at the first ancient one if the file's assumptions are disproved.
pub(crate) fn check_sentinels<T: ArrowPrimitiveType<Native: Lane>>(
    check: &SentinelCheck,
    path: &str,
    kind: ColumnKind,
    scale: Scale,
    array: &PrimitiveArray<T>,
    visibility: &Visibility,
) -> Result<()> {
    let is_shown = |index| visibility.of_value(array, index) > 0;
    if let Some(error) = check.observe(path, kind, scale, array.values(), is_shown)
        && let Some((index, value)) =
            first_below(array.values(), scale.first_modern(), array, visibility)
    {
        return Err(error.at_value(value, Some(index)));
    }
    Ok(())
}

/// The values in a vector of our own: the same memory if nothing else holds it, else a copy.
fn owned<T: ArrowNativeType>(values: ScalarBuffer<T>) -> Vec<T> {
    Buffer::from(values)
        .into_vec()
        .unwrap_or_else(|shared| shared.typed_data().to_vec())
}

impl LeafOp for Rule {
    fn leaves_alone(&self, array: &dyn Array) -> bool {
        let limit = self.action.scale.first_modern();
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
