//! Descends nested arrays, and knows which values the rows really show.

use std::cell::OnceCell;
use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, make_array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, UnionMode};

use super::leaves;
use crate::error::Result;

/// A rewrite of one leaf's values.
pub(crate) trait LeafOp {
    /// The type of the result, if it differs from the input's.
    fn output_type(&self) -> Option<&DataType> {
        None
    }

    /// A cheap test that `apply` would change nothing, so that the batch need not be taken apart.
    fn leaves_alone(&self, _array: &dyn Array) -> bool {
        false
    }

    fn apply(&self, array: ArrayRef, visibility: &Visibility) -> Result<ArrayRef>;
}

/// How many times the rows show each slot of an array: never, for one under a null or outside a slice.
///
/// The counts are computed on first use. They are needed only for a value that is refused or
/// reported, so most batches never compute them.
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

    /// How many times a slot is shown, whether or not it holds a null itself.
    pub fn of_slot(&self, index: usize) -> usize {
        let counts = self.counts.get_or_init(self.compute);
        counts.get(index).copied().unwrap_or(0)
    }

    /// Like [`Self::of_slot`], but 0 for a null.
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
    if let [Some(op)] = ops
        && leaves::children(array.data_type()).is_none()
    {
        let is_encoded = leaves::value_type(array.data_type()) != array.data_type();
        if !is_encoded {
            return op.apply(array, visibility);
        }
        // A new type replaces the encoding. Otherwise it stays, and its values are a child.
        if op.output_type().is_some() {
            return op.apply(flatten(array)?, visibility);
        }
    }
    rewrite_children(array, output, ops, visibility)
}

/// Takes a nested or encoded array apart, rewrites each child, and puts it together again.
fn rewrite_children<Op: LeafOp>(
    array: ArrayRef,
    output: &DataType,
    ops: &[Option<Op>],
    visibility: &Visibility,
) -> Result<ArrayRef> {
    // The array is dropped at the end of this statement, so that only `data` holds its buffers.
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
    let mut remaining_ops = ops;
    let mut rewritten = Vec::with_capacity(children.len());
    for (position, (child, child_output)) in children.into_iter().zip(outputs).enumerate() {
        let Some(child_output) = child_output else {
            rewritten.push(child);
            continue;
        };
        let leaf_count = leaves::count(child.data_type()).min(remaining_ops.len());
        let (child_ops, later_ops) = remaining_ops.split_at(leaf_count);
        remaining_ops = later_ops;

        let child_len = child.len();
        let count = || parent.times_shown(position, child_len, nulls.as_ref(), visibility);
        let child_visibility = Visibility::new(&count);
        let child = rewrite(
            make_array(child),
            child_output,
            child_ops,
            &child_visibility,
        )
        .map_err(|error| {
            let row = error
                .row()
                .and_then(|slot| parent.slot_showing(position, slot, nulls.as_ref(), visibility));
            error.at_row(None, row)
        })?;
        rewritten.push(child.to_data());
    }

    let data = ArrayData::builder(output.clone())
        .len(len)
        .offset(offset)
        .nulls(nulls)
        .buffers(buffers)
        .child_data(rewritten)
        .build()?;
    Ok(make_array(data))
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
    if plain == array.data_type() {
        return Ok(array);
    }
    Ok(arrow::compute::cast(&array, plain)?)
}

/// Copies a list or map that shows less than half of the items that it holds.
///
/// A slice of a list still holds all the items, and each slice would otherwise rewrite them all.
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
    let first_item = list.child_slots(0, 0).start;
    let end_of_items = list.child_slots(array.len() - 1, 0).end;
    let shown = end_of_items - first_item;
    if shown >= held / 2 {
        return Ok(array);
    }
    // `concat` of a single array does not copy, hence the empty second one.
    Ok(arrow::compute::concat(&[&array, &array.slice(0, 0)])?)
}

fn run_ends(data_type: &DataType, children: &[ArrayData]) -> Option<ArrayData> {
    match data_type {
        DataType::RunEndEncoded(..) => children.first().cloned(),
        _ => None,
    }
}

/// The part of a nested array that points into its children.
pub(crate) struct Parent<'a> {
    data_type: &'a DataType,
    len: usize,
    offset: usize,
    buffers: &'a [Buffer],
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

    /// How many times the rows show each slot of child number `child`.
    ///
    /// `nulls` and `visibility` are the parent's own.
    fn times_shown(
        &self,
        child: usize,
        child_len: usize,
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
    ) -> Vec<usize> {
        let mut counts = vec![0; child_len];
        for slot in 0..self.len {
            if nulls.is_some_and(|nulls| nulls.is_null(slot)) {
                continue;
            }
            for count in &mut counts[self.child_slots(slot, child)] {
                *count += visibility.of_slot(slot);
            }
        }
        counts
    }

    /// The first visible slot that shows `child_slot` of child number `child`.
    fn slot_showing(
        &self,
        child: usize,
        child_slot: usize,
        nulls: Option<&NullBuffer>,
        visibility: &Visibility,
    ) -> Option<usize> {
        (0..self.len).find(|slot| {
            nulls.is_none_or(|nulls| nulls.is_valid(*slot))
                && visibility.of_slot(*slot) > 0
                && self.child_slots(*slot, child).contains(&child_slot)
        })
    }

    /// The slots of child number `child` that the non-null `slot` shows.
    pub fn child_slots(&self, slot: usize, child: usize) -> Range<usize> {
        use DataType::*;
        debug_assert!(slot < self.len);
        let slot = slot + self.offset;
        let only = |index: usize| index..index + 1;
        match self.data_type {
            List(_) | Map(..) => self.list_items(&Int32, slot),
            LargeList(_) => self.list_items(&Int64, slot),
            ListView(_) => self.list_view_items(&Int32, slot),
            LargeListView(_) => self.list_view_items(&Int64, slot),
            FixedSizeList(_, size) => slot * size.as_usize()..(slot + 1) * size.as_usize(),
            Dictionary(key_type, _) => only(integer(&self.buffers[0], key_type, slot)),
            Union(fields, mode) => {
                let slot_id = integer(&self.buffers[0], &Int8, slot);
                let child_id = fields.iter().nth(child).map(|(id, _)| id.as_usize());
                if child_id != Some(slot_id) {
                    return 0..0;
                }
                match mode {
                    UnionMode::Dense => only(integer(&self.buffers[1], &Int32, slot)),
                    UnionMode::Sparse => only(slot),
                }
            }
            _ => match &self.run_ends {
                Some(ends) => only(run_of(ends, slot)),
                None => only(slot),
            },
        }
    }

    fn list_items(&self, offset_type: &DataType, slot: usize) -> Range<usize> {
        let offsets = &self.buffers[0];
        integer(offsets, offset_type, slot)..integer(offsets, offset_type, slot + 1)
    }

    fn list_view_items(&self, offset_type: &DataType, slot: usize) -> Range<usize> {
        let start = integer(&self.buffers[0], offset_type, slot);
        let size = integer(&self.buffers[1], offset_type, slot);
        start..start + size
    }
}

/// The number of the run that `slot` is in.
fn run_of(ends: &ArrayData, slot: usize) -> usize {
    fn search<End: ArrowNativeType>(ends: &ArrayData, slot: usize) -> usize {
        ends.buffer::<End>(0)[..ends.len()].partition_point(|end| end.as_usize() <= slot)
    }
    match ends.data_type() {
        DataType::Int16 => search::<i16>(ends, slot),
        DataType::Int32 => search::<i32>(ends, slot),
        _ => search::<i64>(ends, slot),
    }
}

/// An offset, size or key. None is negative, so the sign of its type does not matter.
fn integer(buffer: &Buffer, kind: &DataType, index: usize) -> usize {
    match kind.primitive_width() {
        Some(1) => buffer.typed_data::<u8>()[index].as_usize(),
        Some(2) => buffer.typed_data::<u16>()[index].as_usize(),
        Some(4) => buffer.typed_data::<u32>()[index].as_usize(),
        _ => buffer.typed_data::<u64>()[index].as_usize(),
    }
}
