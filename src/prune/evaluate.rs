//! Tests the rows of a batch.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, UInt64Type,
};

use super::Predicate;
use super::condition::{ColumnCheck, Condition, Join, PassingValues};
use super::key::{Domain, float_key, invalid};
use super::key_set::KeySet;
use crate::arrays::ticks::ticks;
use crate::arrays::walk::flatten;
use crate::calendar::kernel::{self, Lane};
use crate::error::Result;

impl Predicate {
    /// Tests each row of a batch that is in the proleptic calendar. The result has no nulls.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidPredicate`](crate::ErrorKind::InvalidPredicate) for an unknown column or a wrong type.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        Condition::new(self, batch.schema_ref())?.evaluate(batch)
    }
}

impl Condition {
    /// `batch` holds at least the condition's leaves.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        Ok(self.passing_rows(batch)?.into())
    }

    fn passing_rows(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let (join, terms) = match self {
            Self::Check(check) => return check.passing_rows(batch),
            Self::Joined(join, terms) => (*join, terms),
        };
        let mut passing = uniform(batch.num_rows(), join == Join::All);
        for term in terms {
            let of_term = term.passing_rows(batch)?;
            passing = match join {
                Join::All => &passing & &of_term,
                Join::Any => &passing | &of_term,
            };
        }
        Ok(passing)
    }
}

impl ColumnCheck {
    fn passing_rows(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let Some((array, nulls)) = self.values(batch) else {
            return Err(
                invalid("is missing from the batch".to_owned()).in_column(self.column.field.name())
            );
        };
        let valid = match nulls {
            Some(nulls) => nulls.into_inner(),
            None => uniform(array.len(), true),
        };
        Ok(match &self.passing {
            PassingValues::Null => !&valid,
            PassingValues::NotNull => valid,
            PassingValues::Integers(domain, set) => {
                &integers_in(&flatten(array)?, *domain, set)? & &valid
            }
            PassingValues::Bytes(set) => &bytes_in(&flatten(array)?, set)? & &valid,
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
    Ok(match (domain, array.data_type()) {
        (_, DataType::Date32) => signed_in(array.as_primitive::<Date32Type>().values(), set),
        (Domain::Exact { .. }, DataType::Int32) => {
            signed_in(array.as_primitive::<Int32Type>().values(), set)
        }
        (_, DataType::UInt64) => {
            by_searches(array.as_primitive::<UInt64Type>().values(), set, i128::from)
        }
        (Domain::Date { .. } | Domain::Timestamp { .. }, _) => signed_in(&ticks(array), set),
        (Domain::Float { .. }, _) => {
            let doubles = cast(array, &DataType::Float64)?;
            by_searches(
                doubles.as_primitive::<Float64Type>().values(),
                set,
                float_key,
            )
        }
        (Domain::Exact { scale, .. }, decimal) if !decimal.is_integer() => {
            let decimals = cast(array, &DataType::Decimal128(38, scale))?;
            by_searches(
                decimals.as_primitive::<Decimal128Type>().values(),
                set,
                i128::from,
            )
        }
        _ => {
            let integers = cast(array, &DataType::Int64)?;
            signed_in(integers.as_primitive::<Int64Type>().values(), set)
        }
    })
}

fn signed_in<T: Lane>(values: &[T], set: &KeySet<i128>) -> BooleanBuffer {
    let key_of = |value: T| i128::from(value.into());
    by_passes(values, set).unwrap_or_else(|| by_searches(values, set, key_of))
}

/// Searches the set once for each value.
fn by_searches<T: Copy>(
    values: &[T],
    set: &KeySet<i128>,
    key_of: impl Fn(T) -> i128,
) -> BooleanBuffer {
    BooleanBuffer::collect_bool(values.len(), |row| set.contains(&key_of(values[row])))
}

/// Passes over the values once for each two edges among them, which vectorizes. `None` if there are too many edges.
///
/// A comparison has one edge, and a sorted batch meets few of a long list.
fn by_passes<T: Lane>(values: &[T], set: &KeySet<i128>) -> Option<BooleanBuffer> {
    const MOST_EDGES: usize = 8;
    let (mut least, mut greatest) = (i64::MIN, i64::MAX);
    if set.edges_within(&least.into(), &greatest.into()).len() > MOST_EDGES {
        least = values.iter().copied().reduce(T::min)?.into();
        greatest = values.iter().copied().reduce(T::max)?.into();
    }
    let edges = set.edges_within(&least.into(), &greatest.into());
    if edges.len() > MOST_EDGES {
        return None;
    }
    // The values above the last edge differ from those below it, and those between each two earlier edges do too.
    let mut words = vec![0_u64; values.len().div_ceil(64)];
    let mut flips_all = set.contains(&greatest.into());
    for pair in edges.rchunks(2) {
        let high = i64::try_from(*pair.last()?).ok()?;
        let low = match pair {
            [low, _] => i64::try_from(*low).ok()?,
            _ => i64::MIN,
        };
        for (word, block) in words.iter_mut().zip(values.chunks(64)) {
            *word ^= kernel::outside(block, low, high);
        }
        flips_all = !flips_all;
    }
    for word in &mut words {
        *word = if flips_all { !*word } else { *word }.to_le();
    }
    Some(BooleanBuffer::new(words.into(), 0, values.len()))
}

fn uniform(rows: usize, value: bool) -> BooleanBuffer {
    if value {
        BooleanBuffer::new_set(rows)
    } else {
        BooleanBuffer::new_unset(rows)
    }
}

fn bytes_in(array: &ArrayRef, set: &KeySet<Vec<u8>>) -> Result<BooleanBuffer> {
    if let Some(texts) = array.as_string_opt::<i32>() {
        return Ok(BooleanBuffer::collect_bool(texts.len(), |row| {
            set.contains(texts.value(row).as_bytes())
        }));
    }
    let array = cast(array, &DataType::LargeBinary)?;
    let values = array.as_binary::<i64>();
    Ok(BooleanBuffer::collect_bool(values.len(), |row| {
        set.contains(values.value(row))
    }))
}
