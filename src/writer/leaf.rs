//! What happens to one leaf between the caller and the encoder: a change of type, then of calendar.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{Array, ArrayRef, Date32Array};
use arrow::datatypes::{DataType, TimeUnit};
use parquet::basic::{self, LogicalType, Type as Physical};

use super::spark_2_4;
use crate::arrays::LeafOp;
use crate::arrays::leaves::Leaf;
use crate::arrays::rule::Rule;
use crate::arrays::ticks::{self, RAW_INT96, nanos_per_tick};
use crate::arrays::walk::Visibility;
use crate::calendar::Label;
use crate::calendar::label::NANOS_PER_SECOND;
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::retype::LeafType;
use crate::footer::stored::Stored;
use crate::policy::{TimestampType, WriteOptions};

/// The decisions about one leaf.
#[derive(Clone, Debug)]
pub(crate) struct WriteLeaf {
    path: String,
    conversion: Option<Conversion>,
    rule: Option<Rule>,
    /// The Arrow type that the encoder gets, if not the caller's.
    encoded: Option<DataType>,
    /// The type in the footer's Arrow schema, if not the caller's.
    pub declared: Option<DataType>,
    /// The Parquet type, if not the one that the leaf had.
    pub parquet: Option<LeafType>,
    /// Whether Spark would give the column another type than before.
    pub changes_spark_type: bool,
    options: Arc<WriteOptions>,
    moved_labels: Arc<AtomicUsize>,
}

#[derive(Clone, Copy, Debug)]
enum Conversion {
    Cast,
    MillisToDays,
    /// `from` is `None` for raw INT96.
    Instant {
        from: Option<TimeUnit>,
        to: TimestampType,
        is_wall_clock: bool,
    },
}

impl WriteLeaf {
    /// `stored` is what the leaf would be stored as without the options. A leaf that is INT96 there gets the type `int96_becomes`.
    pub fn new(
        leaf: &Leaf,
        stored: Option<Stored>,
        options: &Arc<WriteOptions>,
        int96_becomes: TimestampType,
        moved_labels: &Arc<AtomicUsize>,
    ) -> Result<Self> {
        let (path, options, moved_labels) = (leaf.path.clone(), options.clone(), moved_labels.clone());
        let (conversion, rule, encoded, declared, parquet) = Default::default();
        let plain = Self {
            path,
            conversion,
            rule,
            encoded,
            declared,
            parquet,
            changes_spark_type: false,
            options,
            moved_labels,
        };
        let for_spark_2_4 = plain.options.for_spark_2_4;
        let kept = match stored {
            Some(Stored::Millis) => Some(TimestampType::Millis),
            Some(Stored::Micros) => Some(TimestampType::Micros),
            Some(Stored::Int96) => Some(int96_becomes),
            Some(Stored::Date) | None => None,
        };
        Ok(match (leaf.value_type(), stored) {
            (DataType::Date32, Some(Stored::Date)) => plain.date(),
            (DataType::Int32, Some(Stored::Date)) => {
                Self { conversion: Some(Conversion::Cast), encoded: Some(DataType::Date32), ..plain.date() }
            }
            (DataType::Date64, _) if for_spark_2_4 || stored == Some(Stored::Date) => Self {
                conversion: Some(Conversion::MillisToDays),
                encoded: Some(DataType::Date32),
                declared: for_spark_2_4.then_some(DataType::Date32),
                parquet: stored.is_none().then(|| LeafType::new(Physical::INT32, Some(LogicalType::Date))),
                changes_spark_type: stored.is_none(),
                ..plain.date()
            },
            (DataType::Timestamp(unit, zone), None | Some(Stored::Millis | Stored::Micros | Stored::Int96)) => {
                let is_zoneless = stored.is_none() && zone.as_deref().is_none_or(str::is_empty);
                if is_zoneless && !plain.options.zoneless_as_wall_clock {
                    return if for_spark_2_4 { Err(spark_2_4::zoneless().in_column(&leaf.path)) } else { Ok(plain) };
                }
                let nearest =
                    if nanos_per_tick(*unit) < 1_000_000 { TimestampType::Micros } else { TimestampType::Millis };
                match plain.options.timestamp_type.or(kept).or((is_zoneless || for_spark_2_4).then_some(nearest)) {
                    Some(to) => plain.instant(leaf, stored, Some(*unit), to, is_zoneless),
                    None => plain,
                }
            }
            (DataType::Int64, Some(Stored::Millis | Stored::Micros)) | (&RAW_INT96, Some(Stored::Int96)) => {
                let from = [(Stored::Millis, TimeUnit::Millisecond), (Stored::Micros, TimeUnit::Microsecond)];
                let from = from.into_iter().find(|(kind, _)| Some(*kind) == stored).map(|(_, unit)| unit);
                let to = plain.options.timestamp_type.or(kept).unwrap_or(int96_becomes);
                plain.instant(leaf, stored, from, to, false)
            }
            (DataType::Null, _) => plain,
            (other, Some(_)) => {
                let message = format!(
                    "a column of type {other} cannot be stored as the Parquet schema's date or timestamp; cast it first"
                );
                return Err(Error::new(ErrorKind::SchemaMismatch, message).in_column(&leaf.path));
            }
            (other, None) => match spark_2_4::substitute(other).filter(|_| for_spark_2_4) {
                Some((arrow, parquet)) => {
                    let (encoded, declared) = (Some(arrow.clone()), Some(arrow));
                    Self {
                        conversion: Some(Conversion::Cast),
                        encoded,
                        declared,
                        parquet: Some(parquet),
                        changes_spark_type: true,
                        ..plain
                    }
                }
                None => plain,
            },
        })
    }

    fn date(self) -> Self {
        Self { rule: Rule::for_write(&self.path, Scale::Days, false, &self.options), ..self }
    }

    fn instant(
        self,
        leaf: &Leaf,
        was: Option<Stored>,
        from: Option<TimeUnit>,
        to: TimestampType,
        is_wall_clock: bool,
    ) -> Self {
        let int64 = |unit| LeafType::new(Physical::INT64, Some(LogicalType::timestamp(true, unit)));
        let (stored, unit, parquet) = match to {
            TimestampType::Millis => (Stored::Millis, TimeUnit::Millisecond, int64(basic::TimeUnit::MILLIS)),
            TimestampType::Micros => (Stored::Micros, TimeUnit::Microsecond, int64(basic::TimeUnit::MICROS)),
            // Declaring nanoseconds for other input would make plain readers wrap ancient values.
            TimestampType::Int96 if from == Some(TimeUnit::Nanosecond) => {
                (Stored::Int96, TimeUnit::Nanosecond, LeafType::new(Physical::INT96, None))
            }
            TimestampType::Int96 => (Stored::Int96, TimeUnit::Microsecond, LeafType::new(Physical::INT96, None)),
        };
        let declared = match leaf.value_type() {
            DataType::Timestamp(_, Some(zone)) if !zone.is_empty() => DataType::Timestamp(unit, Some(zone.clone())),
            _ => ticks::utc(unit),
        };
        let encoded = if stored == Stored::Int96 { RAW_INT96 } else { declared.clone() };
        let is_converted = &encoded != leaf.value_type() || from.is_none();
        Self {
            conversion: is_converted.then_some(Conversion::Instant { from, to, is_wall_clock }),
            rule: Rule::for_write(&self.path, stored.scale(), stored == Stored::Int96, &self.options),
            encoded: is_converted.then_some(encoded),
            declared: is_converted.then_some(declared),
            parquet: (was != Some(stored)).then_some(parquet),
            changes_spark_type: was.is_none(),
            ..self
        }
    }

    /// `None` if values go to the encoder as they are.
    pub fn into_op(self) -> Option<Self> {
        (self.conversion.is_some() || self.rule.is_some()).then_some(self)
    }

    #[cfg(feature = "dataset")]
    pub fn has_rule(&self) -> bool {
        self.rule.is_some()
    }

    #[cfg(feature = "dataset")]
    pub fn is_for_spark_2_4(&self) -> bool {
        self.options.for_spark_2_4
    }

    /// Whether the stored values may be in another order than the caller's, or may merge.
    pub fn may_reorder(&self) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.shift().is_some())
            || matches!(self.conversion, Some(Conversion::Instant { .. } | Conversion::MillisToDays))
    }

    fn truncation(&self, label: Label, stored_as: &str, advice: &'static str) -> Error {
        Error::new(ErrorKind::Lossy, format!("{label} has digits that {stored_as} cannot hold")).with_advice(advice)
    }

    fn millis_to_days(&self, array: &dyn Array, visibility: &Visibility) -> Result<ArrayRef> {
        let day = Scale::DayMillis.ticks_per_day();
        let convert = |millis: i64| {
            let label = Label::wall_clock(i128::from(millis) * 1_000_000);
            if millis % day != 0 && !self.options.allow_truncation {
                return Err(self.truncation(label, "a date", "set `allow_truncation` to drop them"));
            }
            i32::try_from(millis.div_euclid(day)).map_err(|_| out_of_range(label, "a date"))
        };
        let days = map_shown(array, &ticks::ticks(array), visibility, |_, millis| convert(millis))?;
        Ok(Arc::new(Date32Array::new(days.into(), array.nulls().cloned())))
    }

    /// The instants in milliseconds or microseconds, and for INT96 the nanoseconds beyond them.
    fn instants(
        &self,
        array: ArrayRef,
        from: Option<TimeUnit>,
        to: TimestampType,
        is_wall_clock: bool,
        visibility: &Visibility,
    ) -> Result<(ArrayRef, Vec<i16>)> {
        let (array, mut nanos) = if from.is_none() { ticks::split_int96(&array) } else { (array, Vec::new()) };
        let from = from.unwrap_or(TimeUnit::Microsecond);
        let (unit, name) = if to == TimestampType::Millis {
            (TimeUnit::Millisecond, "millis")
        } else {
            (TimeUnit::Microsecond, "micros")
        };
        let keeps_nanos = to == TimestampType::Int96;
        let mut values = ticks::ticks(&array);
        if from != unit || is_wall_clock || (!keeps_nanos && nanos.iter().any(|nanos| *nanos != 0)) {
            let (from_tick, tick) = (i128::from(nanos_per_tick(from)), i128::from(nanos_per_tick(unit)));
            nanos.resize(values.len(), 0);
            let convert = |index: usize, value: i64| {
                let mut exact = i128::from(value) * from_tick + i128::from(nanos[index]);
                if is_wall_clock {
                    exact -= i128::from(self.offset_of(Label::wall_clock(exact))?) * NANOS_PER_SECOND;
                }
                let (whole, rest) = (exact.div_euclid(tick), exact.rem_euclid(tick));
                if rest != 0 && !keeps_nanos && !self.options.allow_truncation {
                    return Err(self.truncation(
                        Label::instant(exact),
                        name,
                        "set `allow_truncation` to drop them, or `timestamp_type` to int96 to keep them",
                    ));
                }
                nanos[index] = if keeps_nanos { rest as i16 } else { 0 };
                i64::try_from(whole).map_err(|_| out_of_range(Label::instant(exact), name))
            };
            values = map_shown(&array, &values, visibility, convert)?.into();
        }
        let data_type = self.encoded.clone().filter(|_| !keeps_nanos).unwrap_or(ticks::utc(unit));
        let nulls = array.nulls().cloned();
        drop(array);
        Ok((ticks::from_ticks(values, nulls, &data_type)?, nanos))
    }

    fn offset_of(&self, wall_clock: Label) -> Result<i64> {
        let Some(zone) = &self.options.output_time_zone else { return Ok(0) };
        let offset = match self.rule.as_ref().and_then(Rule::shift) {
            Some(_) => zone.legacy_offset_of_wall_clock(wall_clock.second())?,
            None => zone.offset_of_wall_clock(wall_clock.second())?,
        };
        offset.ok_or_else(|| {
            Error::new(
                ErrorKind::Lossy,
                format!("clocks in {zone} skip {wall_clock}; correct the value, or choose another zone"),
            )
        })
    }

    fn convert_and_rebase(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        let (mut array, nanos) = match (self.conversion, &self.encoded) {
            (Some(Conversion::Cast), Some(encoded)) => (arrow::compute::cast(&array, encoded)?, Vec::new()),
            (Some(Conversion::MillisToDays), _) => (self.millis_to_days(&array, visibility)?, Vec::new()),
            (Some(Conversion::Instant { from, to, is_wall_clock }), _) => {
                self.instants(array, from, to, is_wall_clock, visibility)?
            }
            _ => (array, Vec::new()),
        };
        if let Some(rule) = &self.rule {
            let moved;
            (array, moved) = rule.run(array, visibility)?;
            self.moved_labels.fetch_add(moved, Ordering::Relaxed);
        }
        if self.encoded == Some(RAW_INT96) { ticks::join_int96(&array, &nanos) } else { Ok(array) }
    }
}

fn out_of_range(label: Label, stored_as: &str) -> Error {
    Error::new(
        ErrorKind::Overflow,
        format!("{label} is too far from 1970 to be stored as {stored_as}; remove or correct the value"),
    )
}

/// Converts each value. A failure counts only where a row shows the value.
fn map_shown<T: Default>(
    array: &dyn Array,
    values: &[i64],
    visibility: &Visibility,
    mut convert: impl FnMut(usize, i64) -> Result<T>,
) -> Result<Vec<T>> {
    let or_hidden = |index, error| if visibility.of_value(array, index) == 0 { Ok(T::default()) } else { Err(error) };
    values
        .iter()
        .enumerate()
        .map(|(index, value)| convert(index, *value).or_else(|error| or_hidden(index, error)))
        .collect()
}

impl LeafOp for WriteLeaf {
    fn output_type(&self) -> Option<&DataType> {
        self.encoded.as_ref()
    }

    fn leaves_alone(&self, array: &dyn Array) -> bool {
        self.conversion.is_none() && self.rule.as_ref().is_none_or(|rule| rule.leaves_alone(array))
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        self.convert_and_rebase(array, visibility).map_err(|error| error.in_column(&self.path))
    }
}
