//! Chunks that a footer says nothing about.
//!
//! An encrypted file can hide a column from readers that lack its key. `parquet` then shows a chunk of no bytes and no
//! values. The other columns can be read, but this one would come back without rows.

use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use crate::error::{Error, ErrorKind, Result};

pub(super) fn is_undisclosed(chunk: &ColumnChunkMetaData) -> bool {
    chunk.data_page_offset() == 0 && chunk.compressed_size() == 0 && chunk.num_values() == 0
}

/// Fails if a leaf that `is_read` has such a chunk in a row group with rows.
pub(crate) fn refuse(footer: &ParquetMetaData, is_read: impl Fn(usize) -> bool) -> Result<()> {
    for group in footer
        .row_groups()
        .iter()
        .filter(|group| group.num_rows() > 0)
    {
        for (leaf, chunk) in group.columns().iter().enumerate() {
            if is_undisclosed(chunk) && is_read(leaf) {
                let error = Error::new(
                    ErrorKind::InvalidFile,
                    "the footer does not say where its data is",
                );
                let advice = "give its key if it is encrypted, or leave it out of the projection";
                return Err(error
                    .with_advice(advice)
                    .in_column(&chunk.column_path().string()));
            }
        }
    }
    Ok(())
}
