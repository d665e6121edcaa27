//! An open file of any store. Many threads can read it at once.

use std::fmt::Debug;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::error::Result;
use crate::footer::damaged;

/// A reader may want no more than a page header, so it starts with a small block and takes ever larger ones.
const FIRST_BLOCK_BYTES: u64 = 1 << 10;
const LARGEST_BLOCK_BYTES: u64 = 256 << 10;

/// The bytes of one file. Every range lies within it. The defaults are for a store that takes no requests.
pub(super) trait Source: Debug + Send + Sync {
    fn len(&self) -> u64;

    fn read(&self, range: Range<u64>) -> Result<Bytes>;

    /// At least one byte from the start of `range`. It gives more or fewer than `range` has if that saves a request.
    fn read_about(&self, range: Range<u64>) -> Result<Bytes> {
        self.read(range)
    }

    fn is_at_hand(&self, _range: Range<u64>) -> bool {
        true
    }

    fn hold_from(&self, _start: u64) -> Result<()> {
        Ok(())
    }

    /// A source that has started to fetch `ranges`.
    fn expecting(&self, _ranges: Vec<Range<u64>>, _order: Order) -> Option<Arc<dyn Source>> {
        None
    }

    /// A source that holds no more than it needs for the bytes from `start` on, and how many that is.
    fn remembering(&self, _start: u64) -> Option<(Arc<dyn Source>, usize)> {
        None
    }
}

/// How the ranges that an [`Input`] expects will be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// One after another, as a copy reads them.
    InTurn,
    /// Each from its start to its end, but all at the same time, as a decoder reads columns.
    SideBySide,
}

#[derive(Clone, Debug)]
pub(crate) struct Input(pub(super) Arc<dyn Source>);

impl Input {
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        if range.end > self.len() || range.start > range.end {
            return Err(damaged(
                "data that the file refers to lies beyond its end".to_owned(),
            ));
        }
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        self.0.read(range)
    }

    /// Reads all of `ranges` at once.
    pub fn read_each(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let input = self.expecting(ranges.to_vec(), Order::SideBySide);
        ranges
            .iter()
            .map(|range| input.read(range.clone()))
            .collect()
    }

    /// Whether `range` can be read without a request.
    pub fn is_at_hand(&self, range: Range<u64>) -> bool {
        self.0.is_at_hand(range)
    }

    /// Keeps the bytes from `start` to the end of the file at hand, for all clones of this input.
    pub fn hold_from(&self, start: u64) -> Result<()> {
        self.0.hold_from(start)
    }

    /// The same file, for a caller who is about to read `ranges`. A store fetches them ahead, and neighbours together.
    pub fn expecting(&self, mut ranges: Vec<Range<u64>>, order: Order) -> Self {
        ranges.retain(|range| !range.is_empty() && range.end <= self.len());
        match self.0.expecting(ranges, order) {
            Some(source) => Self(source),
            None => self.clone(),
        }
    }

    /// A reader for a few bytes from `start` on.
    pub fn reader_at(&self, start: u64) -> InputReader {
        InputReader {
            source: self.0.clone(),
            block: Bytes::new(),
            block_end: start,
            next_block_bytes: FIRST_BLOCK_BYTES,
        }
    }

    /// A reader for the whole file.
    pub fn read_through(&self) -> InputReader {
        let whole = 0..self.len();
        self.expecting(vec![whole], Order::InTurn).reader_at(0)
    }

    pub fn has_same_bytes(&self, other: &Self) -> Result<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        let mut own = self.read_through();
        let mut others = other.read_through();
        loop {
            let own_block = own.fill_buf()?;
            let other_block = others.fill_buf()?;
            let count = own_block.len().min(other_block.len());
            if count == 0 || own_block[..count] != other_block[..count] {
                return Ok(own_block.is_empty() && other_block.is_empty());
            }
            own.consume(count);
            others.consume(count);
        }
    }
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for Input {
    type T = InputReader;

    fn get_read(&self, start: u64) -> Result<InputReader, ParquetError> {
        let mut reader = self.reader_at(start);
        // A failure of the store is reported here, since a parser would take it for a damaged header.
        reader.refill()?;
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.read(start..start.saturating_add(length as u64))?)
    }
}

pub(crate) struct InputReader {
    source: Arc<dyn Source>,
    /// What has been fetched, but not yet handed out.
    block: Bytes,
    block_end: u64,
    next_block_bytes: u64,
}

impl InputReader {
    /// Where in the file the next byte is.
    pub fn position(&self) -> u64 {
        self.block_end - self.block.len() as u64
    }

    fn refill(&mut self) -> Result<()> {
        let length = self.source.len();
        if self.block.is_empty() && self.block_end < length {
            let end = length.min(self.block_end + self.next_block_bytes);
            self.block = self.source.read_about(self.block_end..end)?;
            self.block_end += self.block.len() as u64;
            self.next_block_bytes = LARGEST_BLOCK_BYTES.min(4 * self.next_block_bytes);
        }
        Ok(())
    }
}

impl BufRead for InputReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.refill().map_err(io::Error::other)?;
        Ok(&self.block)
    }

    fn consume(&mut self, count: usize) {
        self.block.advance(count);
    }
}

impl Read for InputReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
