//! The one place that mends a footer. Every reader decodes with its result.
//!
//! Bounds are not touched here, because few reads look at them. [`super::bounds`] judges them when one does.

use std::sync::Arc;

use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataBuilder, RowGroupMetaData,
};
use parquet::schema::types::SchemaDescPtr;

use super::extents::{self, Lengths};
use super::undisclosed::is_undisclosed;
use super::{counts, damaged, lists, page_places};
use crate::error::Result;

pub(crate) struct Normalized {
    pub footer: Arc<ParquetMetaData>,
    /// Whether a read has to look out for [undisclosed](super::undisclosed) chunks.
    pub may_hide_chunks: bool,
}

/// `stored` with counts, offsets and a schema by which `parquet` reads every row right.
///
/// `last_chunk` holds the bytes of [`extents::last_chunk_range`], if there is such a range and a way to read it.
pub(crate) fn normalize(
    stored: &Arc<ParquetMetaData>,
    last_chunk: Option<&[u8]>,
) -> Result<Normalized> {
    let lengths = Lengths::new(stored, last_chunk);
    let mut footer = stored.clone();
    let is_sound = has_sound_chunks(stored, &lengths);
    if !is_sound {
        footer = with_true_chunks(stored, &counts::rows_by_group(stored)?, &lengths)?;
    }
    footer = page_places::with_true_offset_indexes(footer);

    let file = footer.file_metadata();
    let rows: Vec<i64> = footer
        .row_groups()
        .iter()
        .map(RowGroupMetaData::num_rows)
        .collect();
    let total = counts::total(&rows)?;
    let schema = lists::with_three_levels(file.schema_descr())?;
    // `parquet` reads no row under a total of 0. A total that is too high is what a caller leaves who drops row groups.
    if schema.is_some() || file.num_rows() < total {
        let schema = schema.map_or_else(|| file.schema_descr_ptr(), Arc::new);
        footer = Arc::new(with_schema_and_rows(&footer, schema, total));
    }
    Ok(Normalized {
        footer,
        may_hide_chunks: !is_sound,
    })
}

/// Whether every chunk agrees with its row group and needs no mending.
///
/// Nearly every footer is so. A wide one is too large for the processor's cache, so this takes just one pass over it.
fn has_sound_chunks(footer: &ParquetMetaData, lengths: &Lengths) -> bool {
    let leaves = footer.file_metadata().schema_descr().num_columns();
    footer.row_groups().iter().all(|group| {
        let rows = group.num_rows();
        let is_sound = |chunk| {
            !is_undisclosed(chunk) && matches!(mended_chunk(chunk, rows, lengths), Ok(None))
        };
        rows > 0 && group.num_columns() == leaves && group.columns().iter().all(is_sound)
    })
}

/// Whether `footer` carries the keys of an encrypted file. They have no getter, but they take part in comparing.
pub(crate) fn has_keys(footer: &ParquetMetaData) -> bool {
    let with_keys = footer
        .clone()
        .into_builder()
        .set_row_groups(Vec::new())
        .set_page_index(None);
    with_keys.build() != ParquetMetaDataBuilder::new(footer.file_metadata().clone()).build()
}

/// `footer` under another schema with the same leaves. The keys of an encrypted file cannot be carried over.
pub(crate) fn with_schema(footer: &ParquetMetaData, schema: SchemaDescPtr) -> ParquetMetaData {
    with_schema_and_rows(footer, schema, footer.file_metadata().num_rows())
}

fn with_schema_and_rows(
    footer: &ParquetMetaData,
    schema: SchemaDescPtr,
    rows: i64,
) -> ParquetMetaData {
    let old = footer.file_metadata();
    let file = FileMetaData::new(
        old.version(),
        rows,
        old.created_by().map(str::to_owned),
        old.key_value_metadata().cloned(),
        schema,
        old.column_orders().cloned(),
    );
    ParquetMetaDataBuilder::new(file)
        .set_row_groups(footer.row_groups().to_vec())
        .set_page_index(footer.page_index().cloned())
        .build()
}

/// `footer` with `rows` in its row groups, and with each chunk mended. Most footers come back as they are.
fn with_true_chunks(
    footer: &Arc<ParquetMetaData>,
    rows: &[i64],
    lengths: &Lengths,
) -> Result<Arc<ParquetMetaData>> {
    let mut mended_groups = None;
    for (number, (group, rows)) in footer.row_groups().iter().zip(rows).enumerate() {
        if group.num_rows() != *rows {
            let groups = mended_groups.get_or_insert_with(|| footer.row_groups().to_vec());
            groups[number] = group.clone().into_builder().set_num_rows(*rows).build()?;
        }
        for (leaf, chunk) in group.columns().iter().enumerate() {
            if let Some(normalized) = mended_chunk(chunk, *rows, lengths)? {
                let groups = mended_groups.get_or_insert_with(|| footer.row_groups().to_vec());
                groups[number].columns_mut()[leaf] = normalized;
            }
        }
    }
    Ok(match mended_groups {
        Some(groups) => Arc::new(
            footer
                .as_ref()
                .clone()
                .into_builder()
                .set_row_groups(groups)
                .build(),
        ),
        None => footer.clone(),
    })
}

/// `None` if the chunk is right as it is.
fn mended_chunk(
    chunk: &ColumnChunkMetaData,
    rows: i64,
    lengths: &Lengths,
) -> Result<Option<ColumnChunkMetaData>> {
    if is_undisclosed(chunk) {
        return Ok(None);
    }
    let length = lengths.of(chunk);
    if extents::start(chunk) < 0 || length < 0 || (length == 0 && rows > 0) {
        let message = format!(
            "a chunk of {rows} rows claims {length} bytes at offset {}",
            extents::start(chunk)
        );
        return Err(damaged(message).in_column(&chunk.column_path().string()));
    }
    let dictionary_offset = extents::dictionary_offset(chunk);
    let is_in_a_list = chunk.column_descr().max_rep_level() > 0;
    let values = if is_in_a_list {
        chunk.num_values().max(rows)
    } else {
        rows
    };
    if length == chunk.compressed_size()
        && dictionary_offset == chunk.dictionary_page_offset()
        && values == chunk.num_values()
    {
        return Ok(None);
    }

    let mut builder = chunk
        .clone()
        .into_builder()
        .set_total_compressed_size(length)
        .set_dictionary_page_offset(dictionary_offset);
    if values != chunk.num_values() {
        // The pages are checked against this count as they are read. Statistics that miscount are not believed.
        builder = builder.set_num_values(values).clear_statistics();
    }
    Ok(Some(builder.build()?))
}
