//! Finds how many rows fit into a batch of bounded size. A small file can hold long values many times over.

use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;

use crate::error::{Error, ErrorKind, Result};
use crate::footer::is_absurd;
use crate::footer::page_header::PageHeader;
use crate::panics::catch_decoder_panic;

/// What the decoded values of one batch should not exceed.
pub(crate) const BATCH_BYTES: u64 = 32 << 20;

/// Estimates the decoded size of the rows of one file.
pub(super) struct RowSizes<'a, R> {
    pub input: Arc<R>,
    pub footer: &'a ParquetMetaData,
}

/// The bytes that a read takes from one chunk. Each range starts at a page.
pub(super) struct ChunkRanges {
    pub group: usize,
    pub leaf: usize,
    pub ranges: Vec<Range<u64>>,
}

impl<R: ChunkReader> RowSizes<'_, R> {
    /// The most rows that fit [`BATCH_BYTES`] in each row group of `chunks`. It is at least 1.
    pub fn rows_per_batch(&self, chunks: &[ChunkRanges]) -> Result<usize> {
        let mut widest_row = 1;
        for group in chunks.chunk_by(|left, right| left.group == right.group) {
            let mut row = 0_u64;
            for read in group {
                let chunk = self.footer.row_group(read.group).column(read.leaf);
                let bytes = self
                    .bytes_per_row(read)
                    .map_err(|error| error.in_column(&chunk.column_path().string()))?;
                row = row.saturating_add(bytes);
            }
            widest_row = widest_row.max(row);
        }
        Ok((BATCH_BYTES / widest_row).max(1) as usize)
    }

    fn bytes_per_row(&self, read: &ChunkRanges) -> Result<u64> {
        let &ChunkRanges { group, leaf, .. } = read;
        let rows = self.footer.row_group(group).num_rows().unsigned_abs();
        if rows == 0 {
            return Ok(0);
        }
        let chunk = self.footer.row_group(group).column(leaf);
        let values_per_row = chunk.num_values().unsigned_abs().div_ceil(rows);
        // A null takes as much room as any other value of a fixed width. A decimal may be widened to 16 bytes.
        let fixed_width = match chunk.column_type() {
            Physical::BOOLEAN => 1,
            Physical::FIXED_LEN_BYTE_ARRAY => {
                u64::from(chunk.column_descr().type_length().unsigned_abs()).max(16)
            }
            Physical::INT96 => 12,
            _ => 8,
        };
        let fixed_bytes = values_per_row.saturating_mul(fixed_width);
        if is_absurd(fixed_bytes, chunk.compressed_size().unsigned_abs()) {
            let error = Error::new(
                ErrorKind::Unsupported,
                format!("one row asks for {fixed_bytes} bytes of memory"),
            );
            return Err(error.with_advice("leave this column out"));
        }
        if chunk.column_type() != Physical::BYTE_ARRAY {
            return Ok(fixed_bytes);
        }
        Ok(fixed_bytes.saturating_add(values_per_row.saturating_mul(self.string_length(read)?)))
    }

    /// A length that the strings of a chunk do not exceed for long.
    fn string_length(&self, read: &ChunkRanges) -> Result<u64> {
        let &ChunkRanges { group, leaf, .. } = read;
        let chunk = self.footer.row_group(group).column(leaf);
        let values = chunk.num_values().unsigned_abs().max(1);
        // If the whole chunk fits into a batch, it does not matter where its long strings are.
        if let Some(total) = chunk
            .unencoded_byte_array_data_bytes()
            .map(i64::unsigned_abs)
            && total <= BATCH_BYTES
        {
            return Ok(total / values);
        }

        let stored = chunk.uncompressed_size().unsigned_abs();
        let shares_prefixes = chunk.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY);
        let in_data_pages = if shares_prefixes || stored > BATCH_BYTES {
            self.length_by_page_headers(&read.ranges, shares_prefixes)?
        } else {
            stored / values
        };
        Ok(in_data_pages.max(self.longest_in_dictionary(group, leaf)?))
    }

    /// The greatest mean length in any page. Strings that share prefixes can each be as long as their whole page.
    fn length_by_page_headers(&self, ranges: &[Range<u64>], shares_prefixes: bool) -> Result<u64> {
        let mut length = 0;
        for range in ranges {
            // Decoding will report a damaged header.
            PageHeader::read_each(self.input.as_ref(), range.clone(), |header| {
                if header.data_values() > 0 {
                    let sharers = if shares_prefixes {
                        1
                    } else {
                        header.data_values()
                    };
                    length = length.max(header.uncompressed_bytes / sharers);
                }
            })?;
        }
        Ok(length)
    }

    fn longest_in_dictionary(&self, group: usize, leaf: usize) -> Result<u64> {
        let chunk = self.footer.row_group(group).column(leaf);
        let first_page = catch_decoder_panic(|| {
            let mut pages = SerializedPageReader::new(self.input.clone(), chunk, 0, None)?;
            match pages.peek_next_page()? {
                Some(first) if first.is_dict => pages.get_next_page(),
                _ => Ok(None),
            }
        })?;
        let Some(Page::DictionaryPage { buf, .. }) = first_page else {
            return Ok(0);
        };

        // Each entry is its length in four bytes, and then its bytes.
        let mut rest = buf.as_ref();
        let mut longest = 0;
        while let Some((length, after)) = rest.split_first_chunk() {
            let length = (u32::from_le_bytes(*length) as usize).min(after.len());
            longest = longest.max(length);
            rest = &after[length..];
        }
        Ok(longest as u64)
    }
}
