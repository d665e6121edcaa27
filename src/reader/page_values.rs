//! Rewrites the values in one page, so that `parquet` decodes numbers that are final.

use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::ArrowNativeType;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use crate::arrays::rule::Rule;
use crate::calendar::int96;
use crate::calendar::kernel::Lane;
use crate::error::Result;
use crate::footer::damaged;
use crate::footer::stored::Stored;

/// What happens to the pages of one leaf. INT96 becomes INT64, in microseconds.
#[derive(Clone, Debug)]
pub(super) struct PageWork {
    pub stored: Stored,
    /// It [cannot fail](Rule::is_infallible).
    pub rule: Option<Rule>,
}

impl PageWork {
    /// A page of indices stays as it is, since its dictionary has the values.
    pub fn apply(&self, page: &mut Page, column: &ColumnDescriptor) -> Result<()> {
        if page.is_data_page() {
            match page.encoding() {
                Encoding::PLAIN => {}
                Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => return Ok(()),
                other => {
                    let message =
                        format!("a page has the encoding {other}, which the footer does not list");
                    return Err(damaged(message));
                }
            }
        }
        let Some((levels, values)) = levels_and_values(page, column) else {
            return Err(damaged(
                "the levels of a page do not fit into it".to_owned(),
            ));
        };
        let rewritten = match self.stored {
            Stored::Date => self.rewrite(levels, values, |stored, days| {
                copy_numbers(stored, days, i32::from_le_bytes)
            }),
            Stored::Millis | Stored::Micros => self.rewrite(levels, values, |stored, ticks| {
                copy_numbers(stored, ticks, i64::from_le_bytes)
            }),
            Stored::Int96 => self.rewrite(levels, values, int96::decode_micros),
        }?;
        let (Page::DataPage { buf, .. }
        | Page::DataPageV2 { buf, .. }
        | Page::DictionaryPage { buf, .. }) = page;
        *buf = rewritten;
        Ok(())
    }

    /// The contents of the new page. Bytes that make no whole value are padding, and are dropped.
    fn rewrite<T: Lane + ArrowNativeType, const WIDTH: usize>(
        &self,
        levels: &[u8],
        values: &[u8],
        decode: impl Fn(&[[u8; WIDTH]], &mut [T]),
    ) -> Result<Bytes> {
        let (values, _padding) = values.as_chunks::<WIDTH>();
        // The numbers must be aligned, so the levels end where they start, and do not start where the memory does.
        let room_for_levels = levels.len().div_ceil(size_of::<T>());
        let mut numbers = vec![T::default(); room_for_levels + values.len()];
        decode(values, &mut numbers[room_for_levels..]);
        if let Some(rule) = &self.rule {
            rule.rebase_numbers(&mut numbers[room_for_levels..])?;
        }

        let end_of_levels = room_for_levels * size_of::<T>();
        let start = end_of_levels - levels.len();
        let mut contents = MutableBuffer::from(numbers);
        contents[start..end_of_levels].copy_from_slice(levels);
        Ok(Bytes::from(Buffer::from(contents)).slice(start..))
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
