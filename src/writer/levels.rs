//! Definition and repetition levels of one leaf. `parquet` keeps its own private, and cannot write INT96 with them.

use arrow::array::{Array, ArrayRef, AsArray, make_array};
use arrow::datatypes::{DataType, Field};
use parquet::data_type::Int96;

use crate::arrays::leaves;
use crate::arrays::ticks::RAW_INT96;
use crate::arrays::walk::{Parent, flatten};
use crate::error::Result;
use crate::footer::stored::int96_value;

pub(super) struct Levels {
    pub definition: Vec<i16>,
    /// `None` for a top-level leaf.
    pub repetition: Option<Vec<i16>>,
    /// Without the nulls.
    pub values: Vec<Int96>,
}

/// One entry of the column. `slot` is `None` once a null or an empty list has ended the descent.
#[derive(Clone, Copy)]
struct Entry {
    definition: i16,
    repetition: i16,
    slot: Option<usize>,
}

/// The levels of leaf number `leaf` within the column `array`.
pub(super) fn of_leaf(field: &Field, array: &ArrayRef, leaf: usize) -> Result<Levels> {
    if array.data_type() == &RAW_INT96 {
        return Ok(of_top_level(field, array));
    }
    let rows = (0..array.len()).map(|row| Entry {
        definition: 0,
        repetition: 0,
        slot: Some(row),
    });
    descend(field, array.clone(), leaf, rows.collect(), 0)
}

/// The usual case, which needs no entries.
fn of_top_level(field: &Field, array: &ArrayRef) -> Levels {
    let raw = &raw_values(array)[..array.len()];
    let Some(nulls) = array.nulls().filter(|_| field.is_nullable()) else {
        let values = raw.iter().copied().map(int96_value).collect();
        return Levels {
            definition: vec![1; raw.len()],
            repetition: None,
            values,
        };
    };
    Levels {
        definition: nulls.iter().map(i16::from).collect(),
        repetition: None,
        values: nulls
            .valid_indices()
            .map(|slot| int96_value(raw[slot]))
            .collect(),
    }
}

fn raw_values(array: &ArrayRef) -> &[[u8; 12]] {
    array.as_fixed_size_binary().value_data().as_chunks().0
}

/// `field` says what may be null, which the array's own type need not agree with. `depth` counts the lists above it.
fn descend(
    field: &Field,
    array: ArrayRef,
    leaf: usize,
    mut entries: Vec<Entry>,
    mut depth: i16,
) -> Result<Levels> {
    let array = flatten(array)?;
    if leaves::is_nullable(field) {
        let nulls = array.nulls();
        for entry in &mut entries {
            entry.slot = entry
                .slot
                .filter(|slot| nulls.is_none_or(|nulls| nulls.is_valid(*slot)));
            entry.definition += i16::from(entry.slot.is_some());
        }
    }
    let Some(children) = leaves::children(field.data_type()) else {
        return Ok(of_entries(&entries, raw_values(&array)));
    };

    let data = array.to_data();
    if !matches!(array.data_type(), DataType::Struct(_)) {
        depth += 1;
        entries = expand(&Parent::of(&data), entries, depth);
    }
    let ranges = leaves::ranges(&children.iter().copied().cloned().collect());
    let child = ranges.partition_point(|range| range.end <= leaf);
    let child_array = make_array(data.child_data()[child].clone());
    descend(
        children[child],
        child_array,
        leaf - ranges[child].start,
        entries,
        depth,
    )
}

fn of_entries(entries: &[Entry], raw: &[[u8; 12]]) -> Levels {
    Levels {
        definition: entries.iter().map(|entry| entry.definition).collect(),
        repetition: Some(entries.iter().map(|entry| entry.repetition).collect()),
        values: entries
            .iter()
            .filter_map(|entry| Some(int96_value(raw[entry.slot?])))
            .collect(),
    }
}

/// Replaces each list by its items.
fn expand(lists: &Parent, entries: Vec<Entry>, depth: i16) -> Vec<Entry> {
    let mut items = Vec::with_capacity(entries.len());
    for entry in entries {
        let slots = entry.slot.map_or(0..0, |slot| lists.child_slots(slot, 0));
        if slots.is_empty() {
            items.push(Entry {
                slot: None,
                ..entry
            });
        }
        items.extend(slots.enumerate().map(|(position, slot)| Entry {
            definition: entry.definition + 1,
            repetition: if position == 0 {
                entry.repetition
            } else {
                depth
            },
            slot: Some(slot),
        }));
    }
    items
}
