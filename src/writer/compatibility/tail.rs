//! Rewrites the page index and the footer that `parquet` wrote, so that they have only what is allowed.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use parquet::basic::{Encoding, PageType, Type as Physical};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::FooterTail;
use parquet::file::page_index::offset_index::PageLocation;

use super::allowed::{COLUMN_INDEX, Compatibility, FILE_METADATA, Feature, Field, OFFSET_INDEX};
use crate::footer::thrift::Kind;
use crate::footer::thrift_fields::Fields;

/// The data pages of some chunks, by the number of the chunk in the file. Offsets count from the start of the chunk.
pub(crate) type PagesByChunk = HashMap<usize, Vec<PageLocation>>;

/// Field ids in `parquet.thrift`. The place of an index is its offset, and in the next field its length.
const ROW_GROUPS: i64 = 4;
const COLUMN_ORDERS: i64 = 7;
const COLUMNS: i64 = 1;
const METADATA: i64 = 3;
const OFFSET_INDEX_PLACE: i64 = 4;
const COLUMN_INDEX_PLACE: i64 = 6;
const NULL_PAGES: i64 = 1;
const PHYSICAL_TYPE: i64 = 1;
const ENCODINGS: i64 = 2;
const DATA_PAGE_OFFSET: i64 = 9;
const DICTIONARY_PAGE_OFFSET: i64 = 11;
const STATISTICS: i64 = 12;
const ENCODING_STATS: i64 = 13;
const PAGE_TYPE: i64 = 1;
const PAGE_ENCODING: i64 = 2;
const NULL_COUNT: i64 = 3;
const NAN_COUNT: i64 = 9;
const TYPE_ORDER: i64 = 1;
const IEEE_754_TOTAL_ORDER: i64 = 2;
const INT96_TIMESTAMP_ORDER: i64 = 3;

/// The page index of one chunk, in Thrift.
struct ChunkIndex {
    columns: Option<Vec<u8>>,
    offsets: Option<Vec<u8>>,
}

/// The allowed form of `tail`, which is the end of a file from `position` on.
pub(super) fn rewritten(
    tail: &[u8],
    position: u64,
    allowed: &Compatibility,
    unindexed_pages: &PagesByChunk,
) -> parquet::errors::Result<Vec<u8>> {
    let (rest, length_and_magic) = tail.split_at(tail.len().saturating_sub(FOOTER_SIZE));
    let footer_start = rest.len() - FooterTail::try_from(length_and_magic)?.metadata_length();
    let mut footer = Fields::parse(&rest[footer_start..])?;
    keep_allowed(&mut footer, FILE_METADATA, allowed)?;
    footer.edit(COLUMN_ORDERS, |order| {
        allow_order(order, allowed);
        Ok(())
    })?;

    let mut index_start = footer_start;
    let mut indexes = Vec::new();
    edit_chunks(&mut footer, |chunk| {
        let mut take_index = |place: i64, fields: &[Field]| -> io::Result<Option<Vec<u8>>> {
            let Some(offset) = chunk.integer(place) else {
                return Ok(None);
            };
            let start = (offset.unsigned_abs() - position) as usize;
            index_start = index_start.min(start);
            let mut index = Fields::parse(&tail[start..])?;
            keep_allowed(&mut index, fields, allowed)?;
            if place == COLUMN_INDEX_PLACE {
                // DataFusion 43 refuses the number that `parquet` writes.
                index.set_boolean_list_type(NULL_PAGES);
            }
            Ok(Some(bytes_of(&index)))
        };
        let mut index = ChunkIndex {
            columns: take_index(COLUMN_INDEX_PLACE, COLUMN_INDEX)?,
            offsets: take_index(OFFSET_INDEX_PLACE, OFFSET_INDEX)?,
        };
        chunk.retain(|id| id < OFFSET_INDEX_PLACE);
        chunk.edit(METADATA, |metadata| {
            if allowed.renames_dictionaries() {
                rename_dictionary(metadata)?;
            }
            if drop_misleading_bounds(metadata, allowed)? {
                index.columns = None;
            }
            if let Some(pages) = unindexed_pages.get(&indexes.len()) {
                index.offsets = Some(offset_index_of(pages, metadata));
            }
            Ok(())
        })?;
        indexes.push(index);
        Ok(())
    })?;

    let mut output = tail[..index_start].to_vec();
    if indexes.iter().all(|index| index.offsets.is_some()) {
        write_page_index(indexes, &mut footer, position, &mut output)?;
    }
    let footer = bytes_of(&footer);
    output.extend_from_slice(&footer);
    output.extend(u32::try_from(footer.len())?.to_le_bytes());
    output.extend_from_slice(b"PAR1");
    Ok(output)
}

fn bytes_of(fields: &Fields) -> Vec<u8> {
    let mut bytes = Vec::new();
    fields.write(&mut bytes);
    bytes
}

fn edit_chunks(
    footer: &mut Fields,
    mut edit: impl FnMut(&mut Fields) -> io::Result<()>,
) -> io::Result<()> {
    footer.edit(ROW_GROUPS, |group| group.edit(COLUMNS, &mut edit))
}

fn keep_allowed(fields: &mut Fields, list: &[Field], allowed: &Compatibility) -> io::Result<()> {
    fields.retain(|id| {
        list.iter().any(|field| match *field {
            Field::Whole(listed) | Field::Struct(listed, _) => listed == id,
            Field::With(feature, listed) => listed == id && allowed.has(feature),
        })
    });
    for field in list {
        if let Field::Struct(id, inner_list) = field {
            fields.edit(*id, |inner| keep_allowed(inner, inner_list, allowed))?;
        }
    }
    Ok(())
}

/// An order is a union of empty structs. Any that is not allowed becomes TYPE_ORDER.
fn allow_order(order: &mut Fields, allowed: &Compatibility) {
    order.retain(|id| match id {
        IEEE_754_TOTAL_ORDER => allowed.has(Feature::FloatTotalOrder),
        INT96_TIMESTAMP_ORDER => allowed.has(Feature::Int96Order),
        _ => false,
    });
    if order.is_empty() {
        order.set_struct(TYPE_ORDER, &Fields::default());
    }
}

/// Makes the lists of a chunk's encodings follow its renamed pages.
fn rename_dictionary(metadata: &mut Fields) -> io::Result<()> {
    let [plain, old_name, new_name] = [
        Encoding::PLAIN,
        Encoding::PLAIN_DICTIONARY,
        Encoding::RLE_DICTIONARY,
    ]
    .map(|encoding| encoding as i64);
    let mut encodings = metadata.integers(ENCODINGS)?;
    if !encodings.contains(&new_name) {
        return Ok(());
    }
    let mut of_pages = Vec::new();
    metadata.edit(ENCODING_STATS, |pages| {
        let is_dictionary = pages.integer(PAGE_TYPE) == Some(PageType::DICTIONARY_PAGE as i64);
        if is_dictionary || pages.integer(PAGE_ENCODING) == Some(new_name) {
            pages.set_integer(PAGE_ENCODING, Kind::I32, old_name);
        }
        of_pages.extend(pages.integer(PAGE_ENCODING));
        Ok(())
    })?;
    // Beside PLAIN_DICTIONARY, PLAIN tells parquet-mr that a filter cannot go by the dictionary.
    let may_have_plain_pages = of_pages.is_empty() || of_pages.contains(&plain);
    encodings.retain(|encoding| ![old_name, new_name].contains(encoding));
    encodings.retain(|encoding| *encoding != plain || may_have_plain_pages);
    encodings.push(old_name);
    metadata.set_integers(ENCODINGS, &encodings);
    Ok(())
}

/// Drops the bounds that are not true under TYPE_ORDER, and returns whether the chunk is of that kind.
///
/// INT96 has no such order. And bounds leave NaN out, though Spark puts it above every number and would go by them.
fn drop_misleading_bounds(metadata: &mut Fields, allowed: &Compatibility) -> io::Result<bool> {
    let mut misleads = metadata.integer(PHYSICAL_TYPE) == Some(Physical::INT96 as i64)
        && !allowed.has(Feature::Int96Order);
    metadata.edit(STATISTICS, |statistics| {
        misleads |= allowed.floats_have_type_order() && statistics.integer(NAN_COUNT) > Some(0);
        if misleads {
            statistics.retain(|id| id == NULL_COUNT || id == NAN_COUNT);
        }
        Ok(())
    })?;
    Ok(misleads)
}

/// Also points the chunk at its dictionary. parquet-mr 1.10 leaves that out, and a reader that skips pages needs it.
fn offset_index_of(pages: &[PageLocation], metadata: &mut Fields) -> Vec<u8> {
    let start = metadata
        .integer(DICTIONARY_PAGE_OFFSET)
        .or(metadata.integer(DATA_PAGE_OFFSET))
        .unwrap_or(0);
    if let Some(first) = pages.first().filter(|first| first.offset > 0) {
        metadata.set_integer(DICTIONARY_PAGE_OFFSET, Kind::I64, start);
        metadata.set_integer(DATA_PAGE_OFFSET, Kind::I64, start + first.offset);
    }
    let mut locations = Vec::with_capacity(pages.len());
    for page in pages {
        let mut location = Fields::default();
        location.set_integer(1, Kind::I64, start + page.offset);
        location.set_integer(2, Kind::I32, page.compressed_page_size.into());
        location.set_integer(3, Kind::I64, page.first_row_index);
        locations.push(location);
    }
    let mut index = Fields::default();
    index.set_structs(1, &locations);
    bytes_of(&index)
}

/// Appends all column indexes and then all offset indexes to `output`, and puts their places into the `footer`.
fn write_page_index(
    indexes: Vec<ChunkIndex>,
    footer: &mut Fields,
    position: u64,
    output: &mut Vec<u8>,
) -> io::Result<()> {
    let mut append = |index: &Option<Vec<u8>>| -> Option<Range<i64>> {
        let start = position.cast_signed() + output.len() as i64;
        output.extend_from_slice(index.as_ref()?);
        Some(start..position.cast_signed() + output.len() as i64)
    };
    let columns: Vec<_> = indexes.iter().map(|index| append(&index.columns)).collect();
    let offsets: Vec<_> = indexes.iter().map(|index| append(&index.offsets)).collect();
    let mut places = columns.into_iter().zip(offsets);
    edit_chunks(footer, |chunk| {
        let (columns, offsets) = places.next().unwrap_or_default();
        for (id, place) in [(COLUMN_INDEX_PLACE, columns), (OFFSET_INDEX_PLACE, offsets)] {
            if let Some(place) = place {
                chunk.set_integer(id, Kind::I64, place.start);
                chunk.set_integer(id + 1, Kind::I32, place.end - place.start);
            }
        }
        Ok(())
    })
}
