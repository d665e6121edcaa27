//! Where each chunk really starts and ends.

use std::ops::Range;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::page_header::PageHeader;
use crate::policy::CreatedBy;

/// No page starts before the four bytes `PAR1` end.
const FIRST_PAGE_OFFSET: i64 = 4;
/// The header of a dictionary page is never longer, and no footer is shorter. So this many bytes can always be read
/// beyond the last chunk.
const MAX_DICTIONARY_HEADER: i64 = 40;

/// The offset of the dictionary page, unless it is one that cannot be meant. Some writers put 0 for "none".
pub(super) fn dictionary_offset(chunk: &ColumnChunkMetaData) -> Option<i64> {
    let offset = chunk.dictionary_page_offset()?;
    let follows_the_data =
        chunk.data_page_offset() >= FIRST_PAGE_OFFSET && offset > chunk.data_page_offset();
    (offset >= FIRST_PAGE_OFFSET && !follows_the_data).then_some(offset)
}

pub(super) fn start(chunk: &ColumnChunkMetaData) -> i64 {
    dictionary_offset(chunk).unwrap_or(chunk.data_page_offset())
}

/// parquet-mr before 1.2.9 left the header of the dictionary page out of a chunk's length.
fn understates_lengths(footer: &ParquetMetaData) -> bool {
    CreatedBy::new(footer.file_metadata().created_by()).is_parquet_mr_before([1, 2, 9])
}

fn chunks(footer: &ParquetMetaData) -> impl Iterator<Item = &ColumnChunkMetaData> {
    footer.row_groups().iter().flat_map(|group| group.columns())
}

/// Where a chunk of a normalized footer lies in its file.
pub(crate) fn bytes_of(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let (start, length) = chunk.byte_range();
    start..start.saturating_add(length)
}

/// The bytes that [`super::normalize`] needs to see, if the footer may understate the length of the last chunk.
pub(crate) fn last_chunk_range(footer: &ParquetMetaData) -> Option<Range<u64>> {
    if !understates_lengths(footer) {
        return None;
    }
    let last = chunks(footer).max_by_key(|chunk| start(chunk))?;
    let start = u64::try_from(start(last)).ok()?;
    let length = u64::try_from(last.compressed_size()).ok()?;
    Some(
        start
            ..start
                .checked_add(length)?
                .checked_add(MAX_DICTIONARY_HEADER as u64)?,
    )
}

/// Finds the true length of each chunk of one file.
pub(super) struct Lengths<'a> {
    /// Where the chunks start, in order. Empty if the writer states true lengths.
    starts: Vec<i64>,
    last_chunk: Option<&'a [u8]>,
}

impl<'a> Lengths<'a> {
    /// `last_chunk` holds the bytes of [`last_chunk_range`], if they could be read.
    pub fn new(footer: &ParquetMetaData, last_chunk: Option<&'a [u8]>) -> Self {
        let mut starts = Vec::new();
        if understates_lengths(footer) {
            starts.extend(chunks(footer).map(start));
            starts.sort_unstable();
        }
        Self { starts, last_chunk }
    }

    pub fn of(&self, chunk: &ColumnChunkMetaData) -> i64 {
        let stated = chunk.compressed_size();
        if self.starts.is_empty() {
            return stated;
        }
        // Those writers leave no gaps, so a chunk ends where the next one starts.
        let start = start(chunk);
        let found = match self
            .starts
            .get(self.starts.partition_point(|other| *other <= start))
        {
            Some(next) => next.checked_sub(start),
            None => self
                .last_chunk
                .and_then(|bytes| length_by_pages(bytes, chunk.num_values().unsigned_abs())),
        };
        let plausible = stated..=stated.saturating_add(MAX_DICTIONARY_HEADER);
        found
            .filter(|length| plausible.contains(length))
            .unwrap_or(stated)
    }
}

/// The length of the pages at the start of `bytes` that hold `values` values.
fn length_by_pages(bytes: &[u8], values: u64) -> Option<i64> {
    let mut length = 0;
    let mut seen = 0;
    while seen < values {
        let header = PageHeader::read(bytes.get(length..)?).ok()?;
        length += usize::try_from(header.total_bytes()).ok()?;
        seen += header.data_values();
    }
    i64::try_from(length).ok()
}
