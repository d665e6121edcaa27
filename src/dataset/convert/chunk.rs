//! Copies one chunk byte for byte, once its pages have shown that it is whole.

use std::io::Write;

use bytes::Bytes;
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnDescPtr;

use super::stamp::checksum;
use crate::dataset::parquet_file::ParquetFile;
use crate::error::Result;
use crate::footer::bounds::{Kept, Trust};
use crate::footer::damaged;
use crate::footer::page_check::{PageCheck, PageWalk};
use crate::footer::page_header::PageHeader;
use crate::writer::spark_2_4;

/// One chunk of an input file.
pub(super) struct Chunk<'a> {
    pub file: &'a ParquetFile,
    pub page_check: &'a PageCheck,
    pub group: usize,
    pub leaf: usize,
}

impl Chunk<'_> {
    fn metadata(&self) -> &ColumnChunkMetaData {
        self.file
            .metadata
            .mended()
            .row_group(self.group)
            .column(self.leaf)
    }

    /// `column` is the output's own description of the leaf. Its path may differ, but its type and levels do not.
    pub fn copy_to<W: Write + Send>(
        &self,
        writer: &mut SerializedRowGroupWriter<W>,
        column: ColumnDescPtr,
    ) -> Result<()> {
        let footer = self.file.metadata.mended();
        let chunk = self.metadata();
        let (start, length) = chunk.byte_range();
        let is_elsewhere = chunk.file_path().is_some_and(|path| !path.is_empty());
        if is_elsewhere || start.saturating_add(length) > self.file.input.len() {
            return Err(damaged("its data lies outside the file".to_owned()));
        }
        let bytes = self.file.input.get_bytes(start, length as usize)?;
        let values = self.check_pages(&bytes)?;

        let mut metadata = under_column(chunk, column).set_num_values(values);
        let trust = Trust::new(footer.file_metadata(), self.leaf);
        let mut keeps_bounds = trust.survives_a_new_footer();
        if let Some(statistics) = chunk.statistics() {
            keeps_bounds &= trust.chunk_bounds(statistics);
            if !keeps_bounds {
                metadata = metadata.set_statistics(
                    Kept::only_null_count(trust.null_count(statistics)).of(statistics),
                );
            }
        }

        let index = footer.page_index_for_row_group(self.group);
        let closed = ColumnCloseResult {
            bytes_written: length,
            rows_written: footer.row_group(self.group).num_rows().unsigned_abs(),
            metadata: metadata.build()?,
            bloom_filter: Sbbf::read_from_column_chunk(chunk, &self.file.input)?,
            column_index: index
                .column_index(self.leaf)
                .filter(|_| keeps_bounds)
                .cloned(),
            offset_index: index.offset_index(self.leaf).cloned(),
        };
        Ok(writer.append_column(&CheckedBytes { start, bytes }, closed)?)
    }

    /// Walks the pages in `bytes`, which must add up to the chunk's counts and pass their checksums. Returns their values.
    fn check_pages(&self, mut bytes: &[u8]) -> Result<i64> {
        let mut walk = PageWalk::new(self.file.metadata.mended(), self.group, self.leaf);
        while !walk.is_done() {
            let header = PageHeader::read(bytes)
                .map_err(|error| damaged(format!("a page header is unreadable ({error})")))?;
            // This also shows that the page ends within `bytes`.
            self.page_check.step(&mut walk, &header)?;
            let (page, rest) = bytes.split_at(header.total_bytes() as usize);
            let contents = &page[header.header_bytes as usize..];
            if header
                .checksum
                .is_some_and(|stated| stated != checksum(contents))
            {
                return Err(damaged("a page fails its checksum".to_owned()));
            }
            bytes = rest;
        }
        i64::try_from(walk.values).map_err(|_| damaged("a chunk claims too many values".to_owned()))
    }
}

/// Whether Spark 2.4 reads every page of `chunk` right. Some writers list other encodings in the footer than they use.
pub(super) fn suits_spark_2_4(file: &ParquetFile, chunk: &ColumnChunkMetaData) -> Result<bool> {
    let (mut position, length) = chunk.byte_range();
    let end = position.saturating_add(length);
    while position < end {
        // Decoding will report a damaged header.
        let Ok(header) = PageHeader::read(file.input.get_read(position)?) else {
            return Ok(false);
        };
        if !spark_2_4::reads_page(&header, chunk.column_descr()) {
            return Ok(false);
        }
        position += header.total_bytes();
    }
    Ok(true)
}

/// The bytes of one chunk, at their place in the file. What is copied is thus what was checked.
struct CheckedBytes {
    start: u64,
    bytes: Bytes,
}

impl Length for CheckedBytes {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for CheckedBytes {
    type T = <Bytes as ChunkReader>::T;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.bytes.get_read(start.wrapping_sub(self.start))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.bytes.get_bytes(start.wrapping_sub(self.start), length)
    }
}

/// What `chunk` says, about `column`. `parquet` has no setter for a chunk's column.
fn under_column(chunk: &ColumnChunkMetaData, column: ColumnDescPtr) -> ColumnChunkMetaDataBuilder {
    if chunk.column_descr() == column.as_ref() {
        return chunk.clone().into_builder();
    }
    let mut builder = ColumnChunkMetaData::builder(column)
        .set_encodings_mask(*chunk.encodings_mask())
        .set_compression(chunk.compression())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset());
    if let Some(statistics) = chunk.statistics() {
        builder = builder.set_statistics(statistics.clone());
    }
    builder
}
