//! Reads footers with `parquet`, and hands them out as the Arrow readers' `metadata()` does.

#![expect(missing_docs, reason = "each method does what its namesake does")]

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::DecodeResult;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::bloom_filter::Sbbf;
#[cfg(feature = "encryption")]
use parquet::encryption::decrypt::FileDecryptionProperties;
use parquet::errors::Result;
use parquet::file::metadata::{
    self as upstream, ColumnChunkMask, PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions,
};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::SchemaDescriptor;
use parquet_rebase::ReadOptions;
use parquet_rebase::arrow::array::ArrayRef;
use parquet_rebase::drop_in::{rebased_footer, stored_footer};

#[cfg(feature = "async")]
use crate::fetch::{ForParquet, MetadataFetch, MetadataSuffixFetch};

/// Defines builder methods that pass their one argument on.
macro_rules! forward_settings {
    ($($(#[$attribute:meta])* $name:ident($type:ty);)*) => {$(
        $(#[$attribute])*
        pub fn $name(mut self, value: $type) -> Self {
            self.inner = self.inner.$name(value);
            self
        }
    )*};
}

/// As [its namesake](upstream::ParquetMetaDataReader), with bounds in the proleptic calendar.
#[derive(Debug, Default)]
pub struct ParquetMetaDataReader {
    inner: upstream::ParquetMetaDataReader,
    /// Those of the rebased footer that it started from.
    options: Option<ReadOptions>,
}

impl ParquetMetaDataReader {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn new_with_metadata(metadata: ParquetMetaData) -> Self {
        // A footer whose note cannot be read stays as it is, and `finish` reports that.
        let (stored, options) = stored_footer(metadata.clone()).unwrap_or((metadata, None));
        Self {
            inner: upstream::ParquetMetaDataReader::new_with_metadata(stored),
            options,
        }
    }

    forward_settings! {
        with_page_index_policy(PageIndexPolicy);
        with_column_index_policy(PageIndexPolicy);
        with_offset_index_policy(PageIndexPolicy);
        with_page_index_mask(ColumnChunkMask);
        with_column_index_mask(ColumnChunkMask);
        with_offset_index_mask(ColumnChunkMask);
        with_metadata_options(Option<ParquetMetaDataOptions>);
        with_prefetch_hint(Option<usize>);
        with_arrow_reader_options(Option<&ArrowReaderOptions>);
        #[cfg(feature = "encryption")]
        with_decryption_properties(Option<Arc<FileDecryptionProperties>>);
    }

    pub fn has_metadata(&self) -> bool {
        self.inner.has_metadata()
    }

    pub fn metadata_size(&self) -> Option<usize> {
        self.inner.metadata_size()
    }

    pub fn finish(&mut self) -> Result<ParquetMetaData> {
        rebased_footer(self.inner.finish()?, self.options.take())
    }

    pub fn parse_and_finish<R: ChunkReader>(mut self, reader: &R) -> Result<ParquetMetaData> {
        self.try_parse(reader)?;
        self.finish()
    }

    pub fn try_parse<R: ChunkReader>(&mut self, reader: &R) -> Result<()> {
        self.inner.try_parse(reader)
    }

    pub fn try_parse_sized<R: ChunkReader>(&mut self, reader: &R, file_size: u64) -> Result<()> {
        self.inner.try_parse_sized(reader, file_size)
    }

    pub fn read_page_indexes<R: ChunkReader>(&mut self, reader: &R) -> Result<()> {
        self.inner.read_page_indexes(reader)
    }

    pub fn read_page_indexes_sized<R: ChunkReader>(
        &mut self,
        reader: &R,
        file_size: u64,
    ) -> Result<()> {
        self.inner.read_page_indexes_sized(reader, file_size)
    }

    pub fn read_column_bloom_filter<R: ChunkReader>(
        reader: &R,
        metadata: &ParquetMetaData,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<Sbbf>> {
        upstream::ParquetMetaDataReader::read_column_bloom_filter(
            reader,
            metadata,
            row_group_idx,
            column_idx,
        )
    }

    pub fn read_column_dictionary<R: ChunkReader>(
        reader: &R,
        metadata: &ParquetMetaData,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<ArrayRef>> {
        upstream::ParquetMetaDataReader::read_column_dictionary(
            reader,
            metadata,
            row_group_idx,
            column_idx,
        )
    }

    pub fn decode_metadata(buf: &[u8]) -> Result<ParquetMetaData> {
        Self::decode_metadata_with_options(buf, None)
    }

    pub fn decode_metadata_with_options(
        buf: &[u8],
        options: Option<&ParquetMetaDataOptions>,
    ) -> Result<ParquetMetaData> {
        rebased_footer(
            upstream::ParquetMetaDataReader::decode_metadata_with_options(buf, options)?,
            None,
        )
    }

    pub fn decode_schema(buf: &[u8]) -> Result<Arc<SchemaDescriptor>> {
        upstream::ParquetMetaDataReader::decode_schema(buf)
    }
}

#[cfg(feature = "async")]
impl ParquetMetaDataReader {
    pub async fn load_and_finish<F: MetadataFetch>(
        mut self,
        fetch: F,
        file_size: u64,
    ) -> Result<ParquetMetaData> {
        self.try_load(fetch, file_size).await?;
        self.finish()
    }

    pub async fn load_via_suffix_and_finish<F: MetadataSuffixFetch>(
        mut self,
        fetch: F,
    ) -> Result<ParquetMetaData> {
        self.try_load_via_suffix(fetch).await?;
        self.finish()
    }

    pub async fn try_load<F: MetadataFetch>(&mut self, fetch: F, file_size: u64) -> Result<()> {
        self.inner.try_load(ForParquet(fetch), file_size).await
    }

    pub async fn try_load_via_suffix<F: MetadataSuffixFetch>(&mut self, fetch: F) -> Result<()> {
        self.inner.try_load_via_suffix(ForParquet(fetch)).await
    }

    pub async fn load_page_index<F: MetadataFetch>(&mut self, fetch: F) -> Result<()> {
        self.inner.load_page_index(ForParquet(fetch)).await
    }

    pub async fn read_column_bloom_filter_async<F: MetadataFetch>(
        fetch: F,
        metadata: &ParquetMetaData,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<Sbbf>> {
        upstream::ParquetMetaDataReader::read_column_bloom_filter_async(
            ForParquet(fetch),
            metadata,
            row_group_idx,
            column_idx,
        )
        .await
    }

    pub async fn read_column_dictionary_async<F: MetadataFetch>(
        fetch: F,
        metadata: &ParquetMetaData,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<ArrayRef>> {
        upstream::ParquetMetaDataReader::read_column_dictionary_async(
            ForParquet(fetch),
            metadata,
            row_group_idx,
            column_idx,
        )
        .await
    }
}

/// As [its namesake](upstream::ParquetMetaDataPushDecoder), with bounds in the proleptic calendar.
#[derive(Debug)]
pub struct ParquetMetaDataPushDecoder {
    inner: upstream::ParquetMetaDataPushDecoder,
    /// Those of the rebased footer that it started from.
    options: Option<ReadOptions>,
}

impl ParquetMetaDataPushDecoder {
    pub fn try_new(file_len: u64) -> Result<Self> {
        Ok(Self {
            inner: upstream::ParquetMetaDataPushDecoder::try_new(file_len)?,
            options: None,
        })
    }

    pub fn try_new_with_metadata(file_len: u64, metadata: ParquetMetaData) -> Result<Self> {
        let (stored, options) = stored_footer(metadata)?;
        Ok(Self {
            inner: upstream::ParquetMetaDataPushDecoder::try_new_with_metadata(file_len, stored)?,
            options,
        })
    }

    forward_settings! {
        with_page_index_policy(PageIndexPolicy);
        with_column_index_policy(PageIndexPolicy);
        with_offset_index_policy(PageIndexPolicy);
        with_page_index_mask(ColumnChunkMask);
        with_column_index_mask(ColumnChunkMask);
        with_offset_index_mask(ColumnChunkMask);
        with_metadata_options(Option<Arc<ParquetMetaDataOptions>>);
        #[cfg(feature = "encryption")]
        with_file_decryption_properties(Option<Arc<FileDecryptionProperties>>);
    }

    pub fn push_ranges(&mut self, ranges: Vec<Range<u64>>, buffers: Vec<Bytes>) -> Result<()> {
        self.inner.push_ranges(ranges, buffers)
    }

    pub fn push_range(&mut self, range: Range<u64>, buffer: Bytes) -> Result<()> {
        self.inner.push_range(range, buffer)
    }

    pub fn clear_all_ranges(&mut self) {
        self.inner.clear_all_ranges();
    }

    pub fn try_decode(&mut self) -> Result<DecodeResult<ParquetMetaData>> {
        Ok(match self.inner.try_decode()? {
            DecodeResult::Data(footer) => {
                DecodeResult::Data(rebased_footer(footer, self.options.take())?)
            }
            other => other,
        })
    }
}
