//! The distinct values of a chunk, each with its index.

use std::hash::{BuildHasher, RandomState};

use super::number::Number;

const FIRST_SLOTS: usize = 64;
const FREE: u32 = u32::MAX;
/// Up to this many slots, at most one in eight is used. Nearly every look-up then ends at its first slot, which the
/// processor can predict. A larger table no longer fits its cache, and is kept small instead.
const MOST_SPARSE_SLOTS: usize = 1 << 16;

/// A hash table with linear probing. A slot holds only the index, so that a sparse table is still small.
pub(super) struct Dictionary<T> {
    pub entries: Vec<T>,
    slots: Vec<u32>,
    /// Random, so that no input can be made to collide.
    seed: u64,
}

impl<T: Number> Dictionary<T> {
    pub fn new() -> Self {
        Self {
            entries: Vec::new(),
            slots: vec![FREE; FIRST_SLOTS],
            seed: RandomState::new().hash_one(0),
        }
    }

    /// Fills `indices` with that of each value, and adds the values that are new.
    pub fn look_up(&mut self, values: &[T], indices: &mut Vec<u32>) {
        indices.clear();
        indices.resize(values.len(), 0);
        let mut done = 0;
        loop {
            done += self.look_up_known(&values[done..], &mut indices[done..]);
            let Some(new) = values.get(done) else {
                return;
            };
            indices[done] = self.add(*new);
            done += 1;
        }
    }

    /// Stops at the first value that is new, and returns its position.
    fn look_up_known(&self, values: &[T], indices: &mut [u32]) -> usize {
        for (position, (value, index)) in values.iter().zip(indices).enumerate() {
            *index = self.slots[self.slot_of(*value)];
            if *index == FREE {
                return position;
            }
        }
        values.len()
    }

    /// The slot that has `value`, or the free one in which it belongs.
    #[inline(always)]
    fn slot_of(&self, value: T) -> usize {
        const ODD: u128 = 0x9e37_79b9_7f4a_7c15;
        let product = u128::from(value.bits() ^ self.seed) * ODD;
        let folded = (product >> 64) as u64 ^ product as u64;
        let mut slot = (folded.wrapping_mul(ODD as u64) >> 32) as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.entries.get(self.slots[slot] as usize) {
                Some(entry) if *entry != value => slot += 1,
                _ => return slot,
            }
        }
    }

    fn add(&mut self, value: T) -> u32 {
        let index = self.entries.len();
        self.entries.push(value);
        let slots_per_entry = if self.slots.len() < MOST_SPARSE_SLOTS {
            8
        } else {
            2
        };
        let mut unplaced = index..index + 1;
        if self.entries.len() * slots_per_entry > self.slots.len() {
            self.slots = vec![FREE; 2 * self.slots.len()];
            unplaced.start = 0;
        }
        for index in unplaced {
            let slot = self.slot_of(self.entries[index]);
            self.slots[slot] = index as u32;
        }
        index as u32
    }

    pub fn memory_size(&self) -> usize {
        self.entries.capacity() * size_of::<T>() + size_of_val(self.slots.as_slice())
    }
}
