//! The parts of a file that a caller has pushed.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::buf::Reader;
use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// By their position in the file. They may overlap.
#[derive(Debug, Default)]
pub(super) struct Fetched(pub BTreeMap<u64, Bytes>);

impl Fetched {
    pub fn add(&mut self, start: u64, bytes: Bytes) {
        let known = self.0.entry(start).or_default();
        if bytes.len() > known.len() {
            *known = bytes;
        }
    }

    /// The bytes from the start of `range` on, if one part has all of it.
    pub fn covering(&self, range: &Range<u64>) -> Option<Bytes> {
        let mut before = self.0.range(..=range.start).rev();
        let (start, bytes) =
            before.find(|(start, bytes)| range.end - **start <= bytes.len() as u64)?;
        Some(bytes.slice((range.start - start) as usize..))
    }

    fn expect(&self, start: u64, length: usize) -> Result<Bytes> {
        let found = self.covering(&(start..start.saturating_add(length as u64)));
        found.ok_or_else(|| {
            ParquetError::EOF(format!("a page at byte {start} lies outside its chunk"))
        })
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        u64::MAX
    }
}

impl ChunkReader for Fetched {
    type T = Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(self.expect(start, 1)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.expect(start, length)?.slice(..length))
    }
}
