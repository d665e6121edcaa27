//! Definition and repetition levels of one leaf, for our own encoder. `parquet` keeps its own private.

use arrow::array::{Array, ArrayRef, make_array};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{ArrowNativeType, DataType, Field};

use crate::arrays::leaves;
use crate::arrays::walk::{Parent, flatten};
use crate::error::Result;

pub(super) struct Levels<T: ArrowNativeType> {
    /// `None` if every row has its value.
    pub definition: Option<Vec<u16>>,
    /// `None` outside a list.
    pub repetition: Option<Vec<u16>>,
    /// Without the nulls.
    pub values: ScalarBuffer<T>,
}

impl<T: ArrowNativeType> Levels<T> {
    pub fn len(&self) -> usize {
        self.definition.as_ref().map_or(self.values.len(), Vec::len)
    }

    /// Takes whole rows from the level `start` on, until either limit is reached. Returns their number, and their end.
    pub fn rows_from(&self, start: usize, most_rows: usize, most_levels: usize) -> (usize, usize) {
        let Some(repetition) = &self.repetition else {
            let rows = most_rows.min(most_levels).min(self.len() - start);
            return (rows, start + rows);
        };
        let mut rows = 0;
        for (taken, level) in repetition[start..].iter().enumerate() {
            if *level == 0 && (rows == most_rows || taken >= most_levels) {
                return (rows, start + taken);
            }
            rows += usize::from(*level == 0);
        }
        (rows, repetition.len())
    }
}

/// One entry of the column. `slot` is `None` once a null or an empty list has ended the descent.
#[derive(Clone, Copy)]
struct Entry {
    definition: u16,
    repetition: u16,
    slot: Option<usize>,
}

/// The levels of leaf number `leaf` within the column `array`. `numbers_of` gives the values of that leaf's array.
pub(super) fn of_leaf<T: ArrowNativeType>(
    field: &Field,
    array: &ArrayRef,
    leaf: usize,
    numbers_of: fn(&ArrayRef) -> ScalarBuffer<T>,
) -> Result<Levels<T>> {
    if leaves::children(field.data_type()).is_none() {
        let array = flatten(array.clone())?;
        return Ok(of_top_level(field, &array, numbers_of(&array)));
    }
    let rows = (0..array.len()).map(|row| Entry {
        definition: 0,
        repetition: 0,
        slot: Some(row),
    });
    descend(field, array.clone(), leaf, rows.collect(), 0, numbers_of)
}

/// The usual case, which needs no entries.
fn of_top_level<T: ArrowNativeType>(
    field: &Field,
    array: &ArrayRef,
    values: ScalarBuffer<T>,
) -> Levels<T> {
    let nulls = array
        .nulls()
        .filter(|nulls| leaves::is_nullable(field) && nulls.null_count() > 0);
    let Some(nulls) = nulls else {
        return Levels {
            definition: None,
            repetition: None,
            values,
        };
    };
    let mut present = Vec::with_capacity(values.len() - nulls.null_count());
    let mut definition = vec![0; values.len()];
    for slot in nulls.valid_indices() {
        present.push(values[slot]);
        definition[slot] = 1;
    }
    Levels {
        definition: Some(definition),
        repetition: None,
        values: present.into(),
    }
}

/// `field` says what may be null, which the array's own type need not agree with. `depth` counts the lists above it.
fn descend<T: ArrowNativeType>(
    field: &Field,
    array: ArrayRef,
    leaf: usize,
    mut entries: Vec<Entry>,
    mut depth: u16,
    numbers_of: fn(&ArrayRef) -> ScalarBuffer<T>,
) -> Result<Levels<T>> {
    let array = flatten(array)?;
    if leaves::is_nullable(field) {
        let nulls = array.nulls();
        for entry in &mut entries {
            entry.slot = entry
                .slot
                .filter(|slot| nulls.is_none_or(|nulls| nulls.is_valid(*slot)));
            entry.definition += u16::from(entry.slot.is_some());
        }
    }
    let Some(children) = leaves::children(field.data_type()) else {
        return Ok(of_entries(&entries, depth > 0, &numbers_of(&array)));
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
        numbers_of,
    )
}

fn of_entries<T: ArrowNativeType>(
    entries: &[Entry],
    is_in_a_list: bool,
    values: &[T],
) -> Levels<T> {
    Levels {
        definition: Some(entries.iter().map(|entry| entry.definition).collect()),
        repetition: is_in_a_list.then(|| entries.iter().map(|entry| entry.repetition).collect()),
        values: entries
            .iter()
            .filter_map(|entry| Some(values[entry.slot?]))
            .collect(),
    }
}

/// Replaces each list by its items.
fn expand(lists: &Parent, entries: Vec<Entry>, depth: u16) -> Vec<Entry> {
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
