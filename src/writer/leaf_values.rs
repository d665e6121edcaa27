//! Converts and rebases the values of one leaf, as its [`WriteLeaf`] says.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::{Array, ArrayRef, AsArray, Date32Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal256Type, DecimalType, TimeUnit};

use super::fit::Decimal;
use super::leaf::{Conversion, InstantConversion, WriteLeaf};
use crate::arrays::LeafOp;
use crate::arrays::ancient::refuse_ancient;
use crate::arrays::ticks::{self, RAW_INT96, nanos_per_tick};
use crate::arrays::walk::Visibility;
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_SECOND;
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::TimestampType;

impl LeafOp for WriteLeaf {
    fn output_type(&self) -> Option<&DataType> {
        self.encoded.as_ref()
    }

    fn leaves_alone(&self, array: &dyn Array) -> bool {
        self.conversion.is_none()
            && self.to_wall_clock.is_none()
            && !self.refuses_nulls
            && self.refuses_ancient.is_none()
            && self
                .rule
                .as_ref()
                .is_none_or(|rule| rule.leaves_alone(array))
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        self.convert_and_rebase(array, visibility)
            .map_err(|error| error.in_column(&self.path))
    }
}

impl WriteLeaf {
    fn convert_and_rebase(&self, mut array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        if self.refuses_nulls {
            refuse_nulls(&array, visibility)?;
        }
        if let Some(refusal) = self.refuses_ancient {
            refuse_ancient(&array, visibility, refusal)?;
        }
        let mut extra_nanos = Vec::new();
        match (self.conversion, &self.encoded) {
            (Some(Conversion::Cast), Some(encoded)) => array = cast(&array, encoded)?,
            (Some(Conversion::MillisToDays), _) => {
                array = self.millis_to_days(&array, visibility)?
            }
            (Some(Conversion::Instant(conversion)), _) => {
                (array, extra_nanos) = self.instants(array, conversion, visibility)?;
            }
            (Some(Conversion::NarrowerDecimal), _) => check_digits(&array, visibility)?,
            _ => {}
        }
        if let Some(rule) = &self.rule {
            let (rebased, moved) = rule.run(array, visibility)?;
            self.moved_labels.fetch_add(moved, Ordering::Relaxed);
            array = rebased;
        }
        if let Some(step) = &self.to_wall_clock {
            return step.apply(array, visibility);
        }
        if self.encoded == Some(RAW_INT96) {
            return ticks::join_int96(&array, &extra_nanos);
        }
        Ok(array)
    }

    fn millis_to_days(&self, array: &dyn Array, visibility: &Visibility) -> Result<ArrayRef> {
        let day = Scale::DayMillis.ticks_per_day();
        let convert = |_index, millis: i64| {
            let label = Label::wall_clock(i128::from(millis) * 1_000_000);
            if millis % day != 0 && !self.options.allow_truncation {
                return Err(
                    truncation(label, "a date").with_advice("set `allow_truncation` to drop them")
                );
            }
            i32::try_from(millis.div_euclid(day)).map_err(|_| out_of_range(label, "a date"))
        };
        let days = map_shown(array, &ticks::ticks(array), visibility, convert)?;
        Ok(Arc::new(Date32Array::new(
            days.into(),
            array.nulls().cloned(),
        )))
    }

    /// The instants in milliseconds or microseconds, and for INT96 the nanoseconds beyond them.
    fn instants(
        &self,
        mut array: ArrayRef,
        conversion: InstantConversion,
        visibility: &Visibility,
    ) -> Result<(ArrayRef, Vec<i16>)> {
        let mut extra_nanos = Vec::new();
        if conversion.from.is_none() {
            (array, extra_nanos) = ticks::split_int96(&array);
        }
        let from = conversion.from.unwrap_or(TimeUnit::Microsecond);
        let (unit, _) = unit_of(conversion.to);
        let keeps_nanos = conversion.to == TimestampType::Int96;
        let would_drop_nanos = !keeps_nanos && extra_nanos.iter().any(|nanos| *nanos != 0);

        let mut values = ticks::ticks(&array);
        if from != unit || conversion.is_wall_clock || would_drop_nanos {
            extra_nanos.resize(values.len(), 0);
            let convert = |index: usize, value: i64| {
                let nanos = i128::from(value) * i128::from(nanos_per_tick(from))
                    + i128::from(extra_nanos[index]);
                let (whole, rest) = self.instant(nanos, conversion)?;
                extra_nanos[index] = rest;
                Ok(whole)
            };
            values = map_shown(&array, &values, visibility, convert)?.into();
        }

        let data_type = match &self.encoded {
            Some(encoded @ DataType::Timestamp(_, Some(_))) => encoded.clone(),
            _ => ticks::utc(unit),
        };
        let nulls = array.nulls().cloned();
        // The values are rebased in place if nothing else holds them.
        drop(array);
        Ok((ticks::from_ticks(values, nulls, &data_type)?, extra_nanos))
    }

    /// One value in the unit of the stored type, and the nanoseconds beyond it that the type keeps.
    fn instant(&self, mut nanos: i128, conversion: InstantConversion) -> Result<(i64, i16)> {
        if let Some(clock) = &self.wall_clocks_from {
            nanos +=
                i128::from(clock.offset_at(Label::instant(nanos).second())?) * NANOS_PER_SECOND;
        }
        if conversion.is_wall_clock {
            nanos -= i128::from(self.offset_of(Label::wall_clock(nanos))?) * NANOS_PER_SECOND;
        }
        let (unit, unit_name) = unit_of(conversion.to);
        let tick = i128::from(nanos_per_tick(unit));
        let mut rest = nanos.rem_euclid(tick);
        if conversion.to != TimestampType::Int96 {
            if rest != 0 && !self.options.allow_truncation {
                let advice = "set `allow_truncation` to drop them, or `timestamp_type` to int96 to keep them";
                return Err(truncation(Label::instant(nanos), unit_name).with_advice(advice));
            }
            rest = 0;
        }
        match i64::try_from(nanos.div_euclid(tick)) {
            Ok(whole) => Ok((whole, rest as i16)),
            Err(_) => Err(out_of_range(Label::instant(nanos), unit_name)),
        }
    }

    fn offset_of(&self, wall_clock: Label) -> Result<i64> {
        let Some(zone) = &self.options.output_time_zone else {
            return Ok(0);
        };
        let offset = if self.is_rebased() {
            zone.legacy_offset_of_wall_clock(wall_clock.second())?
        } else {
            zone.offset_of_wall_clock(wall_clock.second())?
        };
        offset.ok_or_else(|| {
            Error::new(
                ErrorKind::Lossy,
                format!("clocks in {zone} skip {wall_clock}"),
            )
            .with_advice("correct the value, or choose another zone")
        })
    }
}

/// The unit in which instants of this type are rebased, and its name.
fn unit_of(stored: TimestampType) -> (TimeUnit, &'static str) {
    match stored {
        TimestampType::Millis => (TimeUnit::Millisecond, "millis"),
        TimestampType::Micros | TimestampType::Int96 => (TimeUnit::Microsecond, "micros"),
    }
}

fn refuse_nulls(array: &dyn Array, visibility: &Visibility) -> Result<()> {
    let is_shown_null = |slot: usize| array.is_null(slot) && visibility.of_slot(slot) > 0;
    if array.null_count() > 0 && (0..array.len()).any(is_shown_null) {
        let error = Error::new(
            ErrorKind::SchemaMismatch,
            "it holds a null, but the Parquet schema has it as required",
        );
        return Err(error.with_advice("make it optional there"));
    }
    Ok(())
}

fn check_digits(array: &dyn Array, visibility: &Visibility) -> Result<()> {
    let Some(Decimal { precision, scale }) = Decimal::of(array.data_type()) else {
        return Ok(());
    };
    // The widest type holds any value, so that this cast cannot turn one into null.
    let widest = cast(
        array,
        &DataType::Decimal256(Decimal256Type::MAX_PRECISION, scale),
    )?;
    for (index, value) in widest
        .as_primitive::<Decimal256Type>()
        .values()
        .iter()
        .enumerate()
    {
        if !Decimal256Type::is_valid_decimal_precision(*value, precision)
            && visibility.of_value(array, index) > 0
        {
            let message =
                format!("a value has more than the {precision} digits that its type allows");
            return Err(Error::new(ErrorKind::Overflow, message)
                .with_advice("correct it, or widen the type"));
        }
    }
    Ok(())
}

fn truncation(label: Label, stored_as: &str) -> Error {
    Error::new(
        ErrorKind::Lossy,
        format!("{label} has digits that {stored_as} cannot hold"),
    )
}

fn out_of_range(label: Label, stored_as: &str) -> Error {
    Error::new(
        ErrorKind::Overflow,
        format!("{label} is too far from 1970 to be stored as {stored_as}"),
    )
    .with_advice("remove or correct the value")
}

/// Converts each value. A failure counts only where a row shows the value.
fn map_shown<T: Default>(
    array: &dyn Array,
    values: &[i64],
    visibility: &Visibility,
    mut convert: impl FnMut(usize, i64) -> Result<T>,
) -> Result<Vec<T>> {
    let mut converted = Vec::with_capacity(values.len());
    for (index, value) in values.iter().enumerate() {
        match convert(index, *value) {
            Ok(value) => converted.push(value),
            Err(_) if visibility.of_value(array, index) == 0 => converted.push(T::default()),
            Err(error) => return Err(error),
        }
    }
    Ok(converted)
}
