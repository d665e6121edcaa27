//! The bugs that other readers allow for by a file's `created_by`. A rewrite changes that name, so it must not copy one.
//!
//! | Bug | Writers | Here |
//! |---|---|---|
//! | PARQUET-246: a page of text starts with a prefix of the page before | parquet-mr before 1.8 | decoded page after page, and encoded anew |
//! | ARROW-10353: a compressed page of version 2 is marked as uncompressed | parquet-cpp, before Arrow 3 | refused |
//! | PARQUET-816: a chunk's length lacks a header | parquet-mr before 1.2.9 | corrected in [`super::extents`] |
//! | PARQUET-251 and PARQUET-686: wrong bounds of bytes and unsigned numbers | parquet-mr before 1.10, parquet-cpp before 1.3 | dropped in [`super::bounds`] |
//! | PARQUET-1655: wrong bounds of decimals | parquet-cpp, before Arrow 4 | dropped there too |

use parquet::basic::{CompressionCodec, Encoding};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};

use super::page_header::PageHeader;
use crate::error::{Error, ErrorKind, Result};
use crate::policy::CreatedBy;
use crate::policy::footer_keys::{FooterKeys, SOURCE};

/// PARQUET-246. Like parquet-java, we suspect a writer without a name too. Our releases up to 0.1.2 copied such pages.
pub(crate) fn may_share_prefix_across_pages(
    file: &FileMetaData,
    chunk: &ColumnChunkMetaData,
) -> bool {
    if !chunk.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY) {
        return false;
    }
    let footer_keys = FooterKeys::Parquet(file);
    file.created_by().is_none_or(str::is_empty)
        || CreatedBy::new(file.created_by()).is_parquet_mr_before([1, 8, 0])
        || (footer_keys.get(SOURCE).is_some() && footer_keys.is_by_us_before([0, 2, 0]))
}

/// For a reader that decodes each page by itself. `header` is that of a data page other than the first.
pub(super) fn refuse_shared_prefix(
    file: &FileMetaData,
    chunk: &ColumnChunkMetaData,
    header: &PageHeader,
) -> Result<()> {
    if header.has_encoding(Encoding::DELTA_BYTE_ARRAY) && may_share_prefix_across_pages(file, chunk)
    {
        let message = "its writer may have started a page with a part of the page before (PARQUET-246), which this kind of read cannot follow";
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("rewrite the file with parquet-rebase convert"));
    }
    Ok(())
}

/// ARROW-10353. `parquet` would take the compressed bytes for values.
pub(super) fn refuse_false_compression_flag(
    file: &FileMetaData,
    chunk: &ColumnChunkMetaData,
    header: &PageHeader,
) -> Result<()> {
    if !header.is_compressed
        && chunk.compression_codec() != CompressionCodec::UNCOMPRESSED
        && CreatedBy::new(file.created_by()).application() == "parquet-cpp"
    {
        let message = "Arrow before 3.0 marked its compressed pages of version 2 as uncompressed (ARROW-10353)";
        return Err(Error::new(ErrorKind::Unsupported, message)
            .with_advice("read the file with pyarrow 10 or later, and write it again"));
    }
    Ok(())
}
