//! Tests the rows of a batch.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, UInt64Type};

use super::Predicate;
use super::bind::{Bound, Check, Wanted};
use super::key::{Domain, KeySet, float_key, invalid};
use crate::arrays::ticks::ticks;
use crate::arrays::walk::flatten;
use crate::error::Result;

impl Predicate {
    /// Tests each row of a batch that is in the proleptic calendar. The result has no nulls.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidPredicate`](crate::ErrorKind::InvalidPredicate) for an unknown column or a wrong type.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        Bound::new(self, batch.schema_ref())?.evaluate(batch)
    }
}

impl Bound {
    /// `batch` holds at least the predicate's leaves.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let rows = batch.num_rows();
        let join = |all: bool, parts: Vec<Result<BooleanBuffer>>| {
            parts
                .into_iter()
                .try_fold(uniform(rows, all), |joined, part| {
                    Ok(if all {
                        &joined & &part?
                    } else {
                        &joined | &part?
                    })
                })
        };
        Ok(self.fold(&mut |check| check.evaluate(batch), &join)?.into())
    }
}

impl Check {
    fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let (array, nulls) = self.values(batch).ok_or_else(|| {
            invalid("is missing from the batch".to_owned()).in_column(self.column.field.name())
        })?;
        let valid = nulls.map_or_else(
            || BooleanBuffer::new_set(array.len()),
            NullBuffer::into_inner,
        );
        Ok(match &self.wanted {
            Wanted::Null => !&valid,
            Wanted::NotNull => valid,
            Wanted::Integers(domain, set) => &integers_in(&flatten(array)?, *domain, set)? & &valid,
            Wanted::Bytes(set) => &bytes_in(&flatten(array)?, set)? & &valid,
        })
    }

    /// The column, and where it or a struct around it is null.
    fn values(&self, batch: &RecordBatch) -> Option<(ArrayRef, Option<NullBuffer>)> {
        let (top, inner) = self.column.names.split_first()?;
        let mut array = batch.column_by_name(top)?;
        let mut nulls = array.logical_nulls();
        for name in inner {
            array = array.as_struct_opt()?.column_by_name(name)?;
            nulls = NullBuffer::union(nulls.as_ref(), array.logical_nulls().as_ref());
        }
        Some((array.clone(), nulls))
    }
}

fn integers_in(array: &ArrayRef, domain: Domain, set: &KeySet<i128>) -> Result<BooleanBuffer> {
    fn test<T: Copy>(values: &[T], set: &KeySet<i128>, key: impl Fn(T) -> i128) -> BooleanBuffer {
        BooleanBuffer::collect_bool(values.len(), |row| set.contains(&key(values[row])))
    }
    Ok(match (domain, array.data_type()) {
        (_, DataType::Date32) => signed_in(array.as_primitive::<Date32Type>().values(), set),
        (_, DataType::UInt64) => test(array.as_primitive::<UInt64Type>().values(), set, i128::from),
        (Domain::Date { .. } | Domain::Timestamp { .. }, _) => signed_in(&ticks(array), set),
        (Domain::Float { .. }, _) => test(
            cast(array, &DataType::Float64)?
                .as_primitive::<Float64Type>()
                .values(),
            set,
            float_key,
        ),
        (Domain::Exact { scale, .. }, decimal) if !decimal.is_integer() => test(
            cast(array, &DataType::Decimal128(38, scale))?
                .as_primitive::<Decimal128Type>()
                .values(),
            set,
            |key| key,
        ),
        _ => signed_in(
            cast(array, &DataType::Int64)?
                .as_primitive::<Int64Type>()
                .values(),
            set,
        ),
    })
}

/// Few of the set's edges lie among the values of a comparison or a sorted batch. A pass for each beats a search.
fn signed_in<T: Copy + Ord + Into<i128> + TryFrom<i128>>(
    values: &[T],
    set: &KeySet<i128>,
) -> BooleanBuffer {
    const FEW_EDGES: usize = 4;
    let by_passes = || {
        let (low, high) = (
            values.iter().copied().reduce(T::min)?.into(),
            values.iter().copied().reduce(T::max)?.into(),
        );
        let mut edges = Some(set.edges_within(&low, &high))
            .filter(|edges| edges.len() <= FEW_EDGES)?
            .iter();
        edges.try_fold(uniform(values.len(), set.contains(&low)), |inside, edge| {
            let edge = T::try_from(*edge).ok()?;
            Some(&inside ^ &BooleanBuffer::collect_bool(values.len(), |row| values[row] >= edge))
        })
    };
    by_passes().unwrap_or_else(|| {
        BooleanBuffer::collect_bool(values.len(), |row| set.contains(&values[row].into()))
    })
}

fn uniform(rows: usize, value: bool) -> BooleanBuffer {
    if value {
        BooleanBuffer::new_set(rows)
    } else {
        BooleanBuffer::new_unset(rows)
    }
}

fn bytes_in(array: &ArrayRef, set: &KeySet<Vec<u8>>) -> Result<BooleanBuffer> {
    fn test<'a>(
        len: usize,
        set: &KeySet<Vec<u8>>,
        key: impl Fn(usize) -> &'a [u8],
    ) -> BooleanBuffer {
        BooleanBuffer::collect_bool(len, |row| set.contains(key(row)))
    }
    let len = array.len();
    if let Some(values) = array.as_string_opt::<i32>() {
        return Ok(test(len, set, |row| values.value(row).as_bytes()));
    }
    let array = cast(array, &DataType::LargeBinary)?;
    let values = array.as_binary::<i64>();
    Ok(test(len, set, |row| values.value(row)))
}
