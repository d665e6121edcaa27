//! Decodes Parquet's INTERVAL: months, days and milliseconds. `parquet` itself drops the parts that its Arrow type lacks.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, IntervalDayTime, IntervalDayTimeType, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType,
};

use super::LeafOp;
use super::walk::Visibility;
use crate::error::{Error, ErrorKind, Result};

/// Makes intervals of a leaf that was decoded as its twelve bytes. A part that `output` cannot hold is an error.
#[derive(Clone, Debug)]
pub(crate) struct ToInterval {
    pub path: String,
    pub output: DataType,
}

impl LeafOp for ToInterval {
    fn output_type(&self) -> Option<&DataType> {
        Some(&self.output)
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef> {
        match self.output {
            DataType::Interval(IntervalUnit::YearMonth) => {
                self.convert::<IntervalYearMonthType>(&array, visibility, |months, days, millis| {
                    (days == 0 && millis == 0).then_some(months)
                })
            }
            DataType::Interval(IntervalUnit::DayTime) => {
                self.convert::<IntervalDayTimeType>(&array, visibility, |months, days, millis| {
                    (months == 0).then_some(IntervalDayTime::new(days, millis))
                })
            }
            _ => self.convert::<IntervalMonthDayNanoType>(
                &array,
                visibility,
                |months, days, millis| {
                    Some(IntervalMonthDayNano::new(
                        months,
                        days,
                        i64::from(millis) * 1_000_000,
                    ))
                },
            ),
        }
    }
}

impl ToInterval {
    fn convert<T: ArrowPrimitiveType>(
        &self,
        array: &dyn Array,
        visibility: &Visibility,
        make: impl Fn(i32, i32, i32) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let bytes = array.as_fixed_size_binary();
        let mut values = Vec::with_capacity(array.len());
        for index in 0..array.len() {
            let (parts, _) = bytes.value(index).as_chunks::<4>();
            let [months, days, millis] = [0, 1, 2].map(|part| i32::from_le_bytes(parts[part]));
            match make(months, days, millis) {
                Some(value) => values.push(value),
                None if visibility.of_value(array, index) == 0 => values.push(Default::default()),
                None => {
                    let message = format!(
                        "an INTERVAL of {months} months, {days} days and {millis} ms does not fit {}",
                        self.output
                    );
                    return Err(Error::new(ErrorKind::Lossy, message)
                        .with_advice("leave the column out, or read the file as a Dataset, which keeps all three parts")
                        .in_column(&self.path));
                }
            }
        }
        Ok(Arc::new(PrimitiveArray::<T>::new(
            values.into(),
            array.nulls().cloned(),
        )))
    }
}
