//! Turns the ranges that a reader expects into requests, and says which to send and which to forget.

use std::ops::Range;

use crate::dataset::store::Order;

/// Larger ranges are cut, so that their pieces arrive side by side and need not all be held.
const SEGMENT_BYTES: u64 = 4 << 20;
/// Fetching this much that no one wants costs less than another request.
const LARGEST_GAP: u64 = 64 << 10;
const AHEAD_IN_TURN: usize = 3;
const AHEAD_IN_ONE_RANGE: usize = 2;
/// A decoder may go over a column twice. Up to this much, it finds the bytes still there.
const KEPT_BYTES: u64 = 128 << 20;

/// What one request fetches.
#[derive(Debug, PartialEq)]
pub(super) struct Segment {
    pub range: Range<u64>,
    /// Whether it and the segment before it are pieces of one range.
    continues: bool,
}

pub(super) struct Segments {
    /// In the order of the file. None overlaps another.
    pub all: Vec<Segment>,
    order: Order,
}

impl Segments {
    pub fn new(mut ranges: Vec<Range<u64>>, order: Order) -> Self {
        ranges.sort_by_key(|range| range.start);
        let mut all: Vec<Segment> = Vec::new();
        for range in ranges {
            let start = range.start.max(all.last().map_or(0, |last| last.range.end));
            if start >= range.end {
                continue;
            }
            if let Some(last) = all.last_mut()
                && !last.continues
                && start - last.range.end <= LARGEST_GAP
                && range.end - last.range.start <= SEGMENT_BYTES
            {
                last.range.end = range.end;
                continue;
            }
            for piece in (start..range.end).step_by(SEGMENT_BYTES as usize) {
                all.push(Segment {
                    range: piece..range.end.min(piece + SEGMENT_BYTES),
                    continues: piece != start,
                });
            }
        }
        Self { all, order }
    }

    pub fn holding(&self, position: u64) -> Option<usize> {
        let index = self
            .all
            .partition_point(|segment| segment.range.end <= position);
        self.all
            .get(index)?
            .range
            .contains(&position)
            .then_some(index)
    }

    /// The segments to ask for before any is read.
    pub fn first(&self) -> Vec<usize> {
        let indexes = 0..self.all.len();
        match self.order {
            Order::InTurn => indexes.take(1).collect(),
            Order::SideBySide => indexes
                .filter(|index| !self.all[*index].continues)
                .collect(),
        }
    }

    /// The segments to ask for when the one at `index` is read.
    pub fn following(&self, index: usize) -> Vec<usize> {
        let later = index + 1..self.all.len();
        match self.order {
            Order::InTurn => later.take(AHEAD_IN_TURN).collect(),
            Order::SideBySide => later
                .take_while(|later| self.all[*later].continues)
                .take(AHEAD_IN_ONE_RANGE)
                .collect(),
        }
    }

    /// Whether the segment at `held` can go when the one at `read` is read. The one just before stays, as a page may start there.
    pub fn is_passed(&self, held: usize, read: usize, held_bytes: u64) -> bool {
        if held + 1 >= read {
            return false;
        }
        match self.order {
            Order::InTurn => true,
            Order::SideBySide => {
                held_bytes > KEPT_BYTES
                    && self.all[held + 1..=read]
                        .iter()
                        .rev()
                        .all(|segment| segment.continues)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn neighbours_share_a_request_and_a_long_range_takes_several() {
        let ranges = vec![
            MIB..10 * MIB,
            100..200,
            0..150,
            1000..2000,
            10 * MIB..11 * MIB,
        ];
        let segments = Segments::new(ranges, Order::SideBySide);
        let requests: Vec<_> = segments
            .all
            .iter()
            .map(|segment| segment.range.clone())
            .collect();
        assert_eq!(
            requests,
            [
                0..2000,
                MIB..5 * MIB,
                5 * MIB..9 * MIB,
                9 * MIB..10 * MIB,
                10 * MIB..11 * MIB
            ]
        );
        assert_eq!(segments.first(), [0, 1, 4]);
        assert_eq!(segments.following(2), [3]);
        assert_eq!(
            (segments.holding(1999), segments.holding(2000)),
            (Some(0), None)
        );
    }

    #[test]
    fn a_decoder_forgets_only_the_start_of_the_column_that_it_reads_and_only_when_short_of_room() {
        let segments = Segments::new(vec![0..MIB, 2 * MIB..20 * MIB], Order::SideBySide);
        let passed = |held_bytes| {
            Vec::from_iter((0..6).filter(|held| segments.is_passed(*held, 4, held_bytes)))
        };
        assert_eq!(passed(KEPT_BYTES + 1), [1, 2]);
        assert!(passed(KEPT_BYTES).is_empty());
    }
}
