//! Decodes DELTA_BYTE_ARRAY pages whose first value may share a prefix with the last value of the page before.
//!
//! `parquet` decodes each page by itself, and would give other text without an error. See [`crate::footer::writer_bugs`].

use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::values::levels_and_values;
use crate::error::Result;
use crate::footer::thrift::Thrift;
use crate::footer::{damaged, is_absurd};

/// Has to see every page of one chunk, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct SharedPrefixes {
    last_value: Vec<u8>,
}

impl SharedPrefixes {
    /// Makes such a page a PLAIN one.
    pub fn expand(&mut self, page: &mut Page, column: &ColumnDescriptor) -> Result<()> {
        if page.encoding() != Encoding::DELTA_BYTE_ARRAY {
            return Ok(());
        }
        let plain = self.plain_contents(page, column);
        let plain =
            plain.ok_or_else(|| damaged("a DELTA_BYTE_ARRAY page cannot be decoded".to_owned()))?;
        if let Page::DataPage { buf, encoding, .. } | Page::DataPageV2 { buf, encoding, .. } = page
        {
            *buf = plain.into();
            *encoding = Encoding::PLAIN;
        }
        Ok(())
    }

    fn plain_contents(&mut self, page: &Page, column: &ColumnDescriptor) -> Option<Vec<u8>> {
        let (levels, mut rest) = levels_and_values(page, column)?;
        let prefixes = read_lengths(&mut rest, page)?;
        let suffixes = read_lengths(&mut rest, page)?;
        let total: u64 = prefixes.iter().map(|length| u64::from(*length)).sum();
        if prefixes.len() != suffixes.len() || is_absurd(total, page.buffer().len() as u64) {
            return None;
        }
        let mut plain = levels.to_vec();
        for (prefix, suffix) in prefixes.into_iter().zip(suffixes) {
            if prefix as usize > self.last_value.len() {
                return None;
            }
            self.last_value.truncate(prefix as usize);
            self.last_value
                .extend_from_slice(rest.split_off(..suffix as usize)?);
            if column.physical_type() == Physical::BYTE_ARRAY {
                plain.extend(u32::try_from(self.last_value.len()).ok()?.to_le_bytes());
            }
            plain.extend_from_slice(&self.last_value);
        }
        Some(plain)
    }
}

/// Takes one run of DELTA_BINARY_PACKED numbers from the start of `bytes`.
fn read_lengths(bytes: &mut &[u8], page: &Page) -> Option<Vec<u32>> {
    let mut header = Thrift::new(&mut *bytes);
    let block_size = header.varint().ok()?;
    let miniblocks = header.varint().ok()?;
    let count = header.varint().ok()?;
    let mut length = header.integer().ok()? as u32;
    let miniblock_size = usize::try_from(block_size.checked_div(miniblocks)?).ok()?;
    if count > u64::from(page.num_values()) || is_absurd(4 * count, page.buffer().len() as u64) {
        return None;
    }
    let count = count as usize;
    let mut lengths = Vec::from_iter((count > 0).then_some(length));
    while lengths.len() < count {
        let least_delta = Thrift::new(&mut *bytes).integer().ok()? as u32;
        for width in bytes.split_off(..usize::try_from(miniblocks).ok()?)? {
            let wanted = miniblock_size.min(count - lengths.len());
            if wanted == 0 {
                break;
            }
            let width = usize::from(*width);
            let packed = bytes.split_off(..miniblock_size.checked_mul(width)?.div_ceil(8))?;
            for position in 0..wanted {
                let mut delta = 0_u32;
                for bit in (position * width..(position + 1) * width).rev() {
                    delta = delta << 1 | u32::from(packed[bit / 8] >> (bit % 8) & 1);
                }
                length = length.wrapping_add(least_delta).wrapping_add(delta);
                lengths.push(length);
            }
        }
    }
    Some(lengths)
}
