//! Hashes values by what they mean, so that equal ones have equal hashes in whatever type each side stores them.
//!
//! A value's hash depends on its column's name, and that of a null is 0. So a row is the sum of its values in any order of
//! columns, and a column that a file lacks counts as null.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{
    DECIMAL256_MAX_PRECISION, DataType, Decimal128Type, Decimal256Type, Fields, Float64Type,
    Int64Type, ToByteSlice, UInt64Type, i256,
};
use arrow::util::display::array_value_to_string;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::nested::{Lists, unpacked};
use super::row_text::text_of;
use super::side::{Side, Values};
use super::tolerance::{Meaning, wall_clock_of};
use super::values::{Times, scale_of};
use crate::arrays::leaves::{self, is_binary, is_text};
use crate::error::Result;
use crate::policy::WriterZone;
use crate::schema_evolution::names::positions_by_lower_case;

/// 128 bits of XXH3. Sums of them wrap.
pub(crate) type Hash = i128;

/// Values of two kinds are never the same.
#[derive(Clone, Copy)]
enum Kind {
    Row,
    Struct,
    List,
    Date,
    Timestamp,
    Span,
    Number,
    Float,
    Boolean,
    Bytes,
    Other,
}

fn seed_within(seed: u64, name: &[u8]) -> u64 {
    xxh3_64_with_seed(name, seed)
}

/// The seed for the values of one `kind` in the column of this `seed`.
fn seed_of(seed: u64, kind: Kind) -> u64 {
    seed_within(seed, &[0, kind as u8])
}

#[inline]
fn of_bytes(bytes: &[u8], seed: u64) -> Hash {
    xxh3_128_with_seed(bytes, seed).cast_signed()
}

#[inline]
fn of_number(number: i128, seed: u64) -> Hash {
    of_bytes(&number.to_le_bytes(), seed)
}

/// Ties the values of a row together, given the `sum` of their hashes.
#[inline]
pub(crate) fn hash_of_row(sum: Hash) -> Hash {
    of_number(sum, Kind::Row as u64)
}

/// The hash of the one value in `array`, as a file's column of this `name` would give it.
pub(crate) fn hash_of_single(name: &str, array: &ArrayRef) -> Result<Hash> {
    if array.is_null(0) {
        return Ok(0);
    }
    Ok(of_leaf(
        array,
        false,
        None,
        seed_within(0, name.to_lowercase().as_bytes()),
    )?[0])
}

/// One column of a batch.
pub(crate) struct Column<'a> {
    /// In lower case, unless another column would then have it too.
    pub name: String,
    values: Values<'a>,
}

impl Side {
    pub fn columns_of(&self, batch: &RecordBatch) -> Vec<Column<'_>> {
        let fields = batch.schema_ref().fields();
        let parts = names_of(fields)
            .into_iter()
            .zip(batch.columns())
            .zip(leaves::ranges(fields));
        parts
            .map(|((name, array), leaves)| Column {
                name,
                values: Values {
                    array: array.clone(),
                    side: self,
                    first_leaf: leaves.start,
                },
            })
            .collect()
    }
}

impl Column<'_> {
    /// With `as_wall_clocks`, an instant counts as its wall clock in its file's zone.
    pub fn hashes(&self, as_wall_clocks: bool) -> Result<Vec<Hash>> {
        of_values(
            &self.values,
            as_wall_clocks,
            seed_within(0, self.name.as_bytes()),
        )
        .map_err(|error| error.in_column(&self.name))
    }

    pub fn text(&self, row: usize) -> Result<String> {
        text_of(&self.values.with(self.values.array.slice(row, 1), 0))
    }
}

/// Hive and Spark ignore the case of a name.
fn names_of(fields: &Fields) -> Vec<String> {
    let mut names: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
    for (in_lower_case, positions) in positions_by_lower_case(fields) {
        if let [only] = positions[..] {
            names[only] = in_lower_case;
        }
    }
    names
}

fn of_values(values: &Values, as_wall_clocks: bool, seed: u64) -> Result<Vec<Hash>> {
    let values = unpacked(values)?;
    let array = &values.array;
    let nulls = array.logical_nulls();
    if nulls
        .as_ref()
        .is_some_and(|nulls| nulls.null_count() == array.len())
    {
        return Ok(vec![0; array.len()]);
    }
    let mut hashes: Vec<Hash> = if let Some(rows) = array.as_struct_opt() {
        let mut sums: Vec<Hash> = vec![0; rows.len()];
        for ((name, field), leaves) in names_of(rows.fields())
            .iter()
            .zip(rows.columns())
            .zip(leaves::ranges(rows.fields()))
        {
            let of_field = of_values(
                &values.with(field.clone(), leaves.start),
                as_wall_clocks,
                seed_within(seed, name.as_bytes()),
            )?;
            for (sum, hash) in sums.iter_mut().zip(of_field) {
                *sum = sum.wrapping_add(hash);
            }
        }
        let seed = seed_of(seed, Kind::Struct);
        sums.into_iter().map(|sum| of_number(sum, seed)).collect()
    } else if let Some(rows) = array.as_union_opt() {
        let of_row =
            |row| Ok(of_values(&values.with(rows.value(row), 0), as_wall_clocks, seed)?[0]);
        (0..rows.len()).map(of_row).collect::<Result<_>>()?
    } else if let Some(lists) = Lists::of(array)? {
        let seed = seed_of(seed, Kind::List);
        let mut items = of_values(&values.with(lists.items, 0), as_wall_clocks, seed)?;
        let of_list = |ends: &[usize]| {
            let items = &mut items[ends[0]..ends[1]];
            // The entries of a map have no order.
            if matches!(array.data_type(), DataType::Map(..)) {
                items.sort_unstable();
            }
            of_bytes(items.to_byte_slice(), seed)
        };
        lists.starts.windows(2).map(of_list).collect()
    } else {
        of_leaf(
            array,
            values.is_raw_int96(),
            as_wall_clocks.then_some(&values.side.clock),
            seed,
        )?
    };
    if let Some(nulls) = nulls {
        for row in (!nulls.inner()).set_indices() {
            hashes[row] = 0;
        }
    }
    Ok(hashes)
}

fn of_leaf(
    array: &ArrayRef,
    is_raw_int96: bool,
    clock: Option<&WriterZone>,
    seed: u64,
) -> Result<Vec<Hash>> {
    fn of_numbers(numbers: impl IntoIterator<Item = impl Into<i128>>, seed: u64) -> Vec<Hash> {
        numbers
            .into_iter()
            .map(|number| of_number(number.into(), seed))
            .collect()
    }

    if let Some(Times {
        meaning, mut nanos, ..
    }) = Times::new(array, is_raw_int96)?
    {
        if let Some(clock) = clock.filter(|_| meaning == Meaning::Instant) {
            for value in &mut nanos {
                *value = wall_clock_of(*value, clock)?;
            }
        }
        let kind = match meaning {
            Meaning::Date => Kind::Date,
            Meaning::Instant | Meaning::WallClock => Kind::Timestamp,
            Meaning::Span => Kind::Span,
        };
        return Ok(of_numbers(nanos, seed_of(seed, kind)));
    }
    let of_number_type = seed_of(seed, Kind::Number);
    Ok(match array.data_type() {
        DataType::Boolean => of_numbers(array.as_boolean().values(), seed_of(seed, Kind::Boolean)),
        DataType::UInt64 => of_numbers(
            array.as_primitive::<UInt64Type>().values().iter().copied(),
            of_number_type,
        ),
        kind if kind.is_integer() => of_numbers(
            cast(array, &DataType::Int64)?
                .as_primitive::<Int64Type>()
                .values()
                .iter()
                .copied(),
            of_number_type,
        ),
        kind if kind.is_floating() => {
            // NaN has many spellings, and not every writer keeps one.
            let bits = |float: &f64| if float.is_nan() { f64::NAN } else { *float }.to_bits();
            of_numbers(
                cast(array, &DataType::Float64)?
                    .as_primitive::<Float64Type>()
                    .values()
                    .iter()
                    .map(bits),
                seed_of(seed, Kind::Float),
            )
        }
        kind if let Some(scale) = scale_of(kind) => of_decimals(array, scale, of_number_type)?,
        kind if is_text(kind)
            || is_binary(kind)
            || matches!(kind, DataType::FixedSizeBinary(_)) =>
        {
            let (all, seed) = (
                cast(array, &DataType::LargeBinary)?,
                seed_of(seed, Kind::Bytes),
            );
            let all = all.as_binary::<i64>();
            (0..all.len())
                .map(|row| of_bytes(all.value(row), seed))
                .collect()
        }
        _ => {
            let of_row = |row| {
                Ok(of_bytes(
                    array_value_to_string(array, row)?.as_bytes(),
                    seed_of(seed, Kind::Other),
                ))
            };
            (0..array.len()).map(of_row).collect::<Result<_>>()?
        }
    })
}

/// Zeros after the point do not count, so 7.00 is the integer 7.
fn of_decimals(array: &ArrayRef, scale: i8, seed: u64) -> Result<Vec<Hash>> {
    let seeds: Vec<u64> = (i8::MIN..=i8::MAX)
        .map(|scale| {
            if scale == 0 {
                seed
            } else {
                seed_within(seed, &scale.to_le_bytes())
            }
        })
        .collect();
    let seed_at = |scale: i8| seeds[usize::from(scale.abs_diff(i8::MIN))];
    let of_wide = |mut digits: i256| {
        let (ten, mut scale) = (i256::from_i128(10), scale);
        while scale > 0 && digits.wrapping_rem(ten) == i256::ZERO {
            (digits, scale) = (digits.wrapping_div(ten), scale - 1);
        }
        match digits.to_i128() {
            Some(digits) => of_number(digits, seed_at(scale)),
            None => of_bytes(&digits.to_le_bytes(), seed_at(scale)),
        }
    };
    // Division is far faster in 64 bits.
    let of_narrow = |digits: &i128| {
        let (Ok(mut digits), mut scale) = (i64::try_from(*digits), scale) else {
            return of_wide(i256::from_i128(*digits));
        };
        while scale > 0 && digits % 10 == 0 {
            (digits, scale) = (digits / 10, scale - 1);
        }
        of_number(digits.into(), seed_at(scale))
    };
    if let Some(decimals) = array.as_primitive_opt::<Decimal128Type>() {
        return Ok(decimals.values().iter().map(of_narrow).collect());
    }
    let widest = cast(
        array,
        &DataType::Decimal256(DECIMAL256_MAX_PRECISION, scale),
    )?;
    Ok(widest
        .as_primitive::<Decimal256Type>()
        .values()
        .iter()
        .copied()
        .map(of_wide)
        .collect())
}
