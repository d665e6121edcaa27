//! Tells when INT96 is read faster as twelve raw bytes, which we then convert in one vector pass.

use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataBuilder};

use crate::policy::CreatedBy;

/// `parquet` needs a copy of the footer in which the leaf has another type. Each chunk in it costs what this many values save.
const VALUES_PER_CHUNK: u64 = 1024;
/// Below this, building the second footer and its schema is the larger cost.
const FEWEST_VALUES: u64 = 1 << 16;

pub(super) fn pays_off(footer: &ParquetMetaData, leaf: usize) -> bool {
    // `parquet` refuses raw bytes from a page with padding at its end, such as fastparquet writes.
    if !CreatedBy::new(footer.file_metadata().created_by()).is_like_parquet_mr() {
        return false;
    }
    let mut values = 0_u64;
    let mut bytes = 0_u64;
    for group in footer.row_groups() {
        let chunk = group.column(leaf);
        if chunk
            .statistics()
            .and_then(|statistics| statistics.null_count_opt())
            .is_some_and(|nulls| nulls > 0)
        {
            return false;
        }
        values = values.saturating_add(chunk.num_values().unsigned_abs());
        bytes = bytes.saturating_add(chunk.uncompressed_size().unsigned_abs());
    }
    // `parquet` moves raw bytes one value at a time if they come from a dictionary or lie between nulls.
    let is_plain = bytes / 12 >= values - values / 128;
    let chunks = footer.num_row_groups() * footer.file_metadata().schema_descr().num_columns();
    is_plain && values >= FEWEST_VALUES.max(VALUES_PER_CHUNK * chunks as u64)
}

/// A copy of the footer would lose the keys of an encrypted file. They have no getter, but they take part in comparing.
pub(super) fn can_be_retyped(footer: &ParquetMetaData) -> bool {
    let with_keys = footer
        .clone()
        .into_builder()
        .set_row_groups(Vec::new())
        .set_page_index(None)
        .build();
    with_keys == ParquetMetaDataBuilder::new(footer.file_metadata().clone()).build()
}
