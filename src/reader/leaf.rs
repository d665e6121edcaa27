//! What happens to one Parquet leaf between `parquet`'s decoder and the caller.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, TimeUnit};
use parquet::basic::{self, LogicalType};
use parquet::schema::types::ColumnDescriptor;

use crate::arrays::LeafOp;
use crate::arrays::leaves::{Leaf, value_type};
use crate::arrays::rule::Rule;
use crate::arrays::ticks::{self, RAW_INT96};
use crate::arrays::walk::Uses;
use crate::calendar::Label;
use crate::calendar::shift::Scale;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::stored::Stored;
use crate::policy::Decision;

#[derive(Clone, Debug)]
pub(crate) struct ReadLeaf {
    path: String,
    rule: Option<Rule>,
    /// The type that an INT96 leaf gets, if it cannot be decoded as that.
    output: Option<DataType>,
}

/// The type in which INT96 is decoded on its way to `output`. Only the raw bytes show nanoseconds that would wrap.
pub(super) fn int96_decoded_as(output: &DataType, needs_raw: bool) -> DataType {
    match value_type(output) {
        DataType::Timestamp(_, zone) if !needs_raw => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        _ => RAW_INT96,
    }
}

impl ReadLeaf {
    /// `None` if the decoded values are final.
    pub fn new(
        column: &ColumnDescriptor,
        decoded: &Leaf,
        output: Option<&DataType>,
        decision: &Decision,
    ) -> Result<Option<Self>> {
        let Some(stored) = Stored::of(column) else { return check_unit(column, decoded).map(|()| None) };
        let scale = if decoded.value_type() == &DataType::Date64 { Scale::DayMillis } else { stored.scale() };
        let rule = Rule::for_read(&decoded.path, scale, stored == Stored::Int96, decision);
        let output = output.filter(|output| *output != decoded.field.data_type()).cloned();
        Ok((rule.is_some() || output.is_some()).then(|| Self { path: decoded.path.clone(), rule, output }))
    }

    /// What remains to do for values that are known to be modern.
    pub fn without_rule(self) -> Option<Self> {
        self.output.is_some().then_some(Self { rule: None, ..self })
    }

    fn in_unit(&self, micros: &dyn Array, nanos: &[i16], unit: TimeUnit, uses: &Uses) -> Result<Vec<i64>> {
        let convert = |(index, value): (usize, &i64)| {
            let exact = i128::from(*value) * 1000 + i128::from(nanos.get(index).copied().unwrap_or(0));
            match unit {
                TimeUnit::Nanosecond => {
                    i64::try_from(exact).or_else(|_| if uses.of_value(micros, index) == 0 { Ok(0) } else { Err(exact) })
                }
                coarser => Ok(value.div_euclid(ticks::nanos_per_tick(coarser) / 1000)),
            }
        };
        ticks::ticks(micros).iter().enumerate().map(convert).collect::<Result<_, _>>().map_err(|nanos| {
            let message = format!(
                "{} does not fit nanoseconds, which span 1677 to 2262; read INT96 as microseconds",
                Label::instant(nanos)
            );
            Error::new(ErrorKind::Overflow, message).in_column(&self.path)
        })
    }
}

/// `parquet` lets a schema give TIMESTAMP_NANOS another unit, and then does not scale the values.
fn check_unit(column: &ColumnDescriptor, decoded: &Leaf) -> Result<()> {
    match (column.logical_type_ref(), decoded.value_type()) {
        (Some(LogicalType::Timestamp(kind)), DataType::Timestamp(unit, _))
            if kind.unit == basic::TimeUnit::NANOS && *unit != TimeUnit::Nanosecond =>
        {
            let message = format!(
                "the file stores nanoseconds, which the schema would relabel as {unit:?}; read nanoseconds and cast them"
            );
            Err(Error::new(ErrorKind::SchemaMismatch, message).in_column(&decoded.path))
        }
        _ => Ok(()),
    }
}

impl LeafOp for ReadLeaf {
    fn output_type(&self) -> Option<&DataType> {
        self.output.as_ref()
    }

    fn leaves_alone(&self, array: &dyn Array) -> bool {
        self.output.is_none() && self.rule.as_ref().is_none_or(|rule| rule.leaves_alone(array))
    }

    fn apply(&self, array: ArrayRef, uses: &Uses) -> Result<ArrayRef> {
        let is_raw = array.data_type() == &RAW_INT96;
        let (mut array, nanos) = if is_raw { ticks::split_int96(&array) } else { (array, Vec::new()) };
        if let Some(rule) = &self.rule {
            array = rule.apply(array, uses)?;
        }
        match self.output.as_ref().map(|output| (output, value_type(output))) {
            Some((output, plain @ DataType::Timestamp(unit, _))) => {
                let converted = ticks::from_ticks(
                    self.in_unit(&array, &nanos, *unit, uses)?.into(),
                    array.nulls().cloned(),
                    plain,
                )?;
                Ok(arrow::compute::cast(&converted, output)?)
            }
            _ if is_raw => ticks::join_int96(&array, &nanos),
            _ => Ok(array),
        }
    }
}
