//! Descends nested arrays, and knows which values the rows really show.

use std::cell::OnceCell;
use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::datatypes::{ArrowNativeType, DataType, UnionMode};

use super::{LeafOp, leaves};
use crate::error::Result;

/// How many times the rows show each slot of an array: never, for one under a null or outside a slice.
///
/// It is worked out on first use, which for well-behaved data never comes.
pub(crate) struct Visibility<'a> {
    compute: &'a dyn Fn() -> Vec<usize>,
    counts: OnceCell<Vec<usize>>,
}

impl<'a> Visibility<'a> {
    pub fn new(compute: &'a dyn Fn() -> Vec<usize>) -> Self {
        Self {
            compute,
            counts: OnceCell::new(),
        }
    }

    /// The uses of a slot, whether or not it holds a null itself.
    pub fn of_slot(&self, index: usize) -> usize {
        self.counts
            .get_or_init(self.compute)
            .get(index)
            .copied()
            .unwrap_or(0)
    }

    pub fn of_value(&self, array: &dyn Array, index: usize) -> usize {
        if array.is_valid(index) {
            self.of_slot(index)
        } else {
            0
        }
    }
}

/// Applies `ops`, one for each leaf of `array`, and gives the result the type `output`.
///
/// The array is taken apart by value, so that a leaf can be rewritten in place when nothing else holds it.
pub(crate) fn rewrite<Op: LeafOp>(
    array: ArrayRef,
    output: &DataType,
    ops: &[Option<Op>],
    visibility: &Visibility,
) -> Result<ArrayRef> {
    if ops.iter().all(Option::is_none) {
        return Ok(array);
    }
    let is_encoded = leaves::value_type(array.data_type()) != array.data_type();
    if let ([Some(op)], None) = (ops, leaves::children(array.data_type())) {
        if !is_encoded {
            return op.apply(array, visibility);
        }
        if op.output_type().is_some() {
            return op.apply(flatten(array)?, visibility);
        }
    }
    let data = trimmed(array)?.to_data();
    let (data_type, len, nulls, offset, buffers, children) = data.into_parts();
    let parent = Parent {
        data_type: &data_type,
        len,
        offset,
        buffers: &buffers,
        run_ends: run_ends(&data_type, &children),
    };
    let outputs = child_types(output);
    let mut rest = ops;
    let mut rewritten = Vec::with_capacity(children.len());
    for (position, (child, output)) in children.into_iter().zip(outputs).enumerate() {
        let Some(output) = output else {
            rewritten.push(child);
            continue;
        };
        let child_ops;
        (child_ops, rest) = rest.split_at(leaves::count(child.data_type()).min(rest.len()));
        let child_len = child.len();
        let compute = || {
            let mut counts = vec![0; child_len];
            for slot in
                (0..len).filter(|slot| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*slot)))
            {
                counts[parent.child_slots(slot, position)]
                    .iter_mut()
                    .for_each(|count| *count += visibility.of_slot(slot));
            }
            counts
        };
        rewritten.push(
            rewrite(
                make_array(child),
                output,
                child_ops,
                &Visibility::new(&compute),
            )?
            .to_data(),
        );
    }
    let builder = ArrayData::builder(output.clone())
        .len(len)
        .offset(offset)
        .nulls(nulls);
    Ok(make_array(
        builder.buffers(buffers).child_data(rewritten).build()?,
    ))
}

/// The type of each child array, with `None` for run ends, which hold no values.
fn child_types(data_type: &DataType) -> Vec<Option<&DataType>> {
    match data_type {
        DataType::Dictionary(_, values) => vec![Some(values)],
        DataType::RunEndEncoded(_, values) => vec![None, Some(values.data_type())],
        nested => leaves::children(nested)
            .into_iter()
            .flatten()
            .map(|field| Some(field.data_type()))
            .collect(),
    }
}

/// `array` without its dictionary or run-end encoding.
pub(crate) fn flatten(array: ArrayRef) -> Result<ArrayRef> {
    let plain = leaves::value_type(array.data_type());
    Ok(if plain == array.data_type() {
        array
    } else {
        arrow::compute::cast(&array, plain)?
    })
}

/// A slice of a list still holds all its items. Copying out the few that it shows keeps the work in proportion.
fn trimmed(array: ArrayRef) -> Result<ArrayRef> {
    let held = match array.data_type() {
        DataType::List(_) => array.as_list::<i32>().values().len(),
        DataType::LargeList(_) => array.as_list::<i64>().values().len(),
        DataType::Map(..) => array.as_map().entries().len(),
        _ => 0,
    };
    if held == 0 || array.is_empty() {
        return Ok(array);
    }
    let data = array.to_data();
    let list = Parent::of(&data);
    let shown = list.child_slots(array.len() - 1, 0).end - list.child_slots(0, 0).start;
    if shown >= held / 2 {
        return Ok(array);
    }
    Ok(arrow::compute::concat(&[&array, &array.slice(0, 0)])?)
}

fn run_ends(data_type: &DataType, children: &[ArrayData]) -> Option<ArrayData> {
    children
        .first()
        .filter(|_| matches!(data_type, DataType::RunEndEncoded(..)))
        .cloned()
}

/// The part of a nested array that points into its children.
pub(crate) struct Parent<'a> {
    data_type: &'a DataType,
    len: usize,
    offset: usize,
    buffers: &'a [arrow::buffer::Buffer],
    run_ends: Option<ArrayData>,
}

impl<'a> Parent<'a> {
    pub fn of(data: &'a ArrayData) -> Self {
        let run_ends = run_ends(data.data_type(), data.child_data());
        Self {
            data_type: data.data_type(),
            len: data.len(),
            offset: data.offset(),
            buffers: data.buffers(),
            run_ends,
        }
    }

    /// The slots of child number `child` that the non-null `slot` shows.
    pub fn child_slots(&self, slot: usize, child: usize) -> Range<usize> {
        use DataType::*;
        debug_assert!(slot < self.len);
        let slot = slot + self.offset;
        let at = |buffer: usize, kind: &DataType, index: usize| {
            integer(&self.buffers[buffer], kind, index)
        };
        let one = |index: usize| index..index + 1;
        match self.data_type {
            List(_) | Map(..) => at(0, &Int32, slot)..at(0, &Int32, slot + 1),
            LargeList(_) => at(0, &Int64, slot)..at(0, &Int64, slot + 1),
            ListView(_) => at(0, &Int32, slot)..at(0, &Int32, slot) + at(1, &Int32, slot),
            LargeListView(_) => at(0, &Int64, slot)..at(0, &Int64, slot) + at(1, &Int64, slot),
            FixedSizeList(_, size) => slot * size.as_usize()..(slot + 1) * size.as_usize(),
            Dictionary(keys, _) => one(at(0, keys, slot)),
            Union(fields, _)
                if fields.iter().nth(child).map(|(id, _)| id.as_usize())
                    != Some(at(0, &Int8, slot)) =>
            {
                0..0
            }
            Union(_, UnionMode::Dense) => one(at(1, &Int32, slot)),
            _ => one(self
                .run_ends
                .as_ref()
                .map_or(slot, |ends| run_of(ends, slot))),
        }
    }
}

fn run_of(ends: &ArrayData, slot: usize) -> usize {
    match ends.data_type() {
        DataType::Int16 => {
            ends.buffer::<i16>(0)[..ends.len()].partition_point(|end| end.as_usize() <= slot)
        }
        DataType::Int32 => {
            ends.buffer::<i32>(0)[..ends.len()].partition_point(|end| end.as_usize() <= slot)
        }
        _ => ends.buffer::<i64>(0)[..ends.len()].partition_point(|end| end.as_usize() <= slot),
    }
}

/// An offset, size or key. None is negative, so the sign of its type does not matter.
fn integer(buffer: &arrow::buffer::Buffer, kind: &DataType, index: usize) -> usize {
    match kind.primitive_width() {
        Some(1) => buffer.typed_data::<u8>()[index].as_usize(),
        Some(2) => buffer.typed_data::<u16>()[index].as_usize(),
        Some(4) => buffer.typed_data::<u32>()[index].as_usize(),
        _ => buffer.typed_data::<u64>()[index].as_usize(),
    }
}
