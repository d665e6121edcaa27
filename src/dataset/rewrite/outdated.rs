//! Finds the files of our earlier releases that old readers refuse, so that a conversion writes them again.

use parquet::basic::{ColumnOrder, Encoding, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use crate::dataset::file::InputFile;
use crate::footer::writer_bugs::may_share_prefix_across_pages;
use crate::policy::footer_keys::{FooterKeys, LEGACY_DATETIME, LEGACY_INT96, SOURCE};

/// Whether a release up to 0.1.2 wrote the file for old readers, and put something into it that those may refuse.
pub(crate) fn is_outdated_output(file: &InputFile) -> bool {
    matches!(file, InputFile::Parquet(file) if has_outdated_footer(file.metadata.normalized()))
}

pub(crate) fn has_outdated_footer(footer: &ParquetMetaData) -> bool {
    let file = footer.file_metadata();
    let footer_keys = FooterKeys::Parquet(file);
    if !footer_keys.is_by_us_before([0, 2, 0]) {
        return false;
    }
    let is_for_old_readers = [SOURCE, LEGACY_DATETIME, LEGACY_INT96]
        .iter()
        .any(|key| footer_keys.get(key).is_some())
        || file
            .schema_descr()
            .columns()
            .iter()
            .any(|column| column.physical_type() == Physical::INT96);
    let chunks = || footer.row_groups().iter().flat_map(|group| group.columns());
    // A page index either lacks some chunks, or has its booleans in a form that DataFusion 43 refuses.
    let has_index = |chunk: &ColumnChunkMetaData| chunk.offset_index_offset().is_some();
    let has_new_order = |order: &ColumnOrder| !matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_));
    let has_new_encoding = |chunk: &ColumnChunkMetaData| {
        chunk.encodings_mask().is_set(Encoding::RLE_DICTIONARY)
            || may_share_prefix_across_pages(file, chunk)
    };
    is_for_old_readers
        && (chunks().any(has_new_encoding)
            || chunks().any(has_index)
            || file
                .column_orders()
                .into_iter()
                .flatten()
                .any(has_new_order))
}
