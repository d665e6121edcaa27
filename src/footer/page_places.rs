//! Makes an offset index agree with its chunk. With such an index, `parquet` finds pages by it alone.

use std::borrow::Cow;
use std::sync::Arc;

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;

use super::page_index::Overlay;

/// `footer` with each loaded offset index mended, or hidden if it cannot be.
pub(super) fn with_true_offset_indexes(footer: Arc<ParquetMetaData>) -> Arc<ParquetMetaData> {
    let Some(loaded) = footer.page_index() else {
        return footer;
    };
    let mut overlay = Overlay::over(&footer);
    for (group, chunks) in footer.row_groups().iter().enumerate() {
        for (leaf, chunk) in chunks.columns().iter().enumerate() {
            let Some(index) = loaded.offset_index(group, leaf) else {
                continue;
            };
            match normalized(index, chunk) {
                Some(Cow::Borrowed(_)) => {}
                other => {
                    overlay
                        .offsets
                        .insert((group, leaf), other.map(Cow::into_owned));
                }
            }
        }
    }
    if overlay.offsets.is_empty() {
        return footer;
    }
    Arc::new(
        footer
            .as_ref()
            .clone()
            .into_builder()
            .set_page_index(overlay.into_provider())
            .build(),
    )
}

/// `index` with each page reaching to the next, or `None` if its pages do not lie in order within `chunk`.
///
/// parquet-go leaves the header out of a page's size. The last page then ends with the chunk.
pub(crate) fn normalized<'a>(
    index: &'a OffsetIndexMetaData,
    chunk: &ColumnChunkMetaData,
) -> Option<Cow<'a, OffsetIndexMetaData>> {
    let (start, length) = chunk.byte_range();
    let chunk_start = i64::try_from(start).ok()?;
    let mut end = i64::try_from(start.checked_add(length)?).ok()?;

    let mut normalized = Cow::Borrowed(index);
    for (number, page) in index.page_locations().iter().enumerate().rev() {
        if !(chunk_start..end).contains(&page.offset) {
            return None;
        }
        let size = i32::try_from(end - page.offset).ok()?;
        if size != page.compressed_page_size {
            normalized.to_mut().page_locations[number].compressed_page_size = size;
        }
        end = page.offset;
    }
    Some(normalized)
}
