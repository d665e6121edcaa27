//! The pieces of a file that were read for pruning.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// A reader that does no I/O. It answers a range that it lacks with `NeedMoreDataRange`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fetched(BTreeMap<u64, Bytes>);

impl Fetched {
    pub fn insert(&mut self, start: u64, bytes: Bytes) {
        if self
            .get(&(start..start.saturating_add(bytes.len() as u64)))
            .is_none()
        {
            self.0.insert(start, bytes);
        }
    }

    pub fn get(&self, range: &Range<u64>) -> Option<Bytes> {
        let (start, bytes) = self
            .0
            .range(..=range.start)
            .rfind(|(start, bytes)| range.end.saturating_sub(**start) <= bytes.len() as u64)?;
        (range.start <= range.end)
            .then(|| bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }

    /// The `ranges` that are not here yet, with neighbours joined.
    pub fn missing(&self, mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
        ranges.retain(|range| !range.is_empty() && self.get(range).is_none());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        ranges
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        u64::MAX
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(self.0.get(&start).cloned().unwrap_or_default().reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let range = start..start.saturating_add(length as u64);
        self.get(&range)
            .ok_or(ParquetError::NeedMoreDataRange(range))
    }
}
