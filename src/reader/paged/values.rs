//! Rewrites the values in one page, so that `parquet` finds plain numbers that are final.

use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::ArrowNativeType;
use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::indices::{self, GROUP};
use crate::calendar::int96;
use crate::calendar::kernel::Lane;
use crate::error::Result;
use crate::footer::damaged;
use crate::reader::leaf::PageRule;

/// A page that claims more values keeps its indices, so that a few bytes cannot ask for much memory.
const MOST_VALUES_TO_LOOK_UP: usize = 1 << 20;

/// What happens to the pages of one leaf, beside the look-up of its indices. INT96 becomes INT64, in microseconds.
#[derive(Clone, Debug)]
pub(super) struct PageWork {
    pub rule: Option<PageRule>,
}

/// Does that work for the pages of one chunk.
pub(super) struct ChunkValues {
    work: PageWork,
    /// The entries as `parquet` gets them too, for the pages that keep their indices.
    dictionary: Bytes,
    /// The memory of the last two pages of looked-up values. `parquet` has let go of the older one.
    recent: [Bytes; 2],
}

impl ChunkValues {
    pub fn new(work: PageWork) -> Self {
        Self {
            work,
            dictionary: Bytes::new(),
            recent: Default::default(),
        }
    }

    pub fn apply(&mut self, page: &mut Page, column: &ColumnDescriptor) -> Result<()> {
        let stored = column.physical_type();
        let is_narrow = matches!(stored, Physical::INT32 | Physical::FLOAT);
        if page.is_data_page()
            && matches!(
                page.encoding(),
                Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY
            )
        {
            let plain = if is_narrow {
                self.look_up::<4>(page, column)
            } else {
                self.look_up::<8>(page, column)
            };
            if let (
                Some(plain),
                Page::DataPage { buf, encoding, .. } | Page::DataPageV2 { buf, encoding, .. },
            ) = (plain, page)
            {
                (*buf, *encoding) = (plain, Encoding::PLAIN);
            }
            return Ok(());
        }

        if stored == Physical::INT96 || self.work.rule.is_some() {
            if page.is_data_page() && page.encoding() != Encoding::PLAIN {
                return Err(damaged(format!(
                    "a page has the encoding {}, which the footer does not list",
                    page.encoding()
                )));
            }
            let (levels, values) = levels_and_values(page, column)
                .ok_or_else(|| damaged("the levels of a page do not fit into it".to_owned()))?;
            let rewritten = match stored {
                Physical::INT96 => self.rewrite(levels, values, int96::decode_micros),
                _ if is_narrow => self.rewrite(levels, values, |stored, days| {
                    copy_numbers(stored, days, i32::from_le_bytes)
                }),
                _ => self.rewrite(levels, values, |stored, ticks| {
                    copy_numbers(stored, ticks, i64::from_le_bytes)
                }),
            };
            let (Page::DataPage { buf, .. }
            | Page::DataPageV2 { buf, .. }
            | Page::DictionaryPage { buf, .. }) = page;
            *buf = rewritten;
        }
        if let Page::DictionaryPage {
            buf, num_values, ..
        } = page
        {
            let length = (*num_values as usize).saturating_mul(if is_narrow { 4 } else { 8 });
            self.dictionary = buf.slice(..length.min(buf.len()));
        }
        Ok(())
    }

    /// The contents of a page of indices, as a plain page. `None` leaves it to `parquet`, which reports any damage.
    fn look_up<const WIDTH: usize>(
        &mut self,
        page: &Page,
        column: &ColumnDescriptor,
    ) -> Option<Bytes> {
        let (levels, encoded) = levels_and_values(page, column)?;
        let count = page.num_values() as usize;
        // `parquet` fills in long runs of one value as fast as it would copy them.
        let is_mostly_runs =
            encoded.len() * 8 * 4 < count.checked_mul(usize::from(*encoded.first()?))?;
        if count > MOST_VALUES_TO_LOOK_UP || is_mostly_runs {
            return None;
        }
        self.recent.swap(0, 1);
        let mut memory = std::mem::take(&mut self.recent[0])
            .try_into_mut()
            .unwrap_or_default();
        memory.resize(memory.len().max(levels.len() + (count + GROUP) * WIDTH), 0);
        let (for_levels, for_values) = memory.split_at_mut(levels.len());
        for_levels.copy_from_slice(levels);
        let found = indices::look_up(
            encoded,
            self.dictionary.as_chunks::<WIDTH>().0,
            count,
            for_values.as_chunks_mut().0,
        );
        self.recent[0] = memory.freeze();
        Some(self.recent[0].slice(..levels.len() + found? * WIDTH))
    }

    /// The contents of the new page. Bytes that make no whole value are padding, and are dropped.
    fn rewrite<T: Lane + ArrowNativeType, const WIDTH: usize>(
        &self,
        levels: &[u8],
        values: &[u8],
        decode: impl Fn(&[[u8; WIDTH]], &mut [T]),
    ) -> Bytes {
        let (values, _padding) = values.as_chunks::<WIDTH>();
        // The numbers must be aligned, so the levels end where they start, and do not start where the memory does.
        let room_for_levels = levels.len().div_ceil(size_of::<T>());
        let mut numbers = vec![T::default(); room_for_levels + values.len()];
        decode(values, &mut numbers[room_for_levels..]);
        if let Some(rule) = &self.work.rule {
            rule.apply(&mut numbers[room_for_levels..]);
        }

        let end_of_levels = room_for_levels * size_of::<T>();
        let start = end_of_levels - levels.len();
        let mut contents = MutableBuffer::from(numbers);
        contents[start..end_of_levels].copy_from_slice(levels);
        Bytes::from(Buffer::from(contents)).slice(start..)
    }
}

fn copy_numbers<T, const WIDTH: usize>(
    stored: &[[u8; WIDTH]],
    numbers: &mut [T],
    from_bytes: impl Fn([u8; WIDTH]) -> T,
) {
    for (number, bytes) in numbers.iter_mut().zip(stored) {
        *number = from_bytes(*bytes);
    }
}

/// `None` if the page is too short for its levels, or they have no valid encoding.
pub(super) fn levels_and_values<'a>(
    page: &'a Page,
    column: &ColumnDescriptor,
) -> Option<(&'a [u8], &'a [u8])> {
    let contents = page.buffer().as_ref();
    let mut length = 0_usize;
    match *page {
        Page::DictionaryPage { .. } => {}
        Page::DataPageV2 {
            def_levels_byte_len,
            rep_levels_byte_len,
            ..
        } => {
            length = def_levels_byte_len.checked_add(rep_levels_byte_len)? as usize;
        }
        Page::DataPage {
            num_values,
            def_level_encoding,
            rep_level_encoding,
            ..
        } => {
            for (greatest_level, encoding) in [
                (column.max_rep_level(), rep_level_encoding),
                (column.max_def_level(), def_level_encoding),
            ] {
                let rest = contents.get(length..)?;
                length = length.checked_add(length_of_levels(
                    rest,
                    greatest_level,
                    encoding,
                    num_values,
                )?)?;
            }
        }
    }
    contents.split_at_checked(length)
}

/// The bytes that one kind of levels takes at the start of `contents`, in a page of version 1.
fn length_of_levels(
    contents: &[u8],
    greatest_level: i16,
    encoding: Encoding,
    count: u32,
) -> Option<usize> {
    if greatest_level == 0 {
        return Some(0);
    }
    match encoding {
        Encoding::RLE => {
            let stated = u32::from_le_bytes(*contents.first_chunk()?);
            (stated as usize).checked_add(size_of::<u32>())
        }
        #[expect(deprecated, reason = "old writers used it")]
        Encoding::BIT_PACKED => {
            let bits_each = u64::from(greatest_level.ilog2() + 1);
            usize::try_from((u64::from(count) * bits_each).div_ceil(8)).ok()
        }
        _ => None,
    }
}
