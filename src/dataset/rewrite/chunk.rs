//! Copies the pages of one chunk, and checks each on its way.

use std::io::{self, Read, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::{Buf, Bytes};
use parquet::bloom_filter::Sbbf;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnChunkMetaDataBuilder};
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::ColumnDescPtr;

use crate::dataset::file::ParquetFile;
use crate::dataset::store::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::bounds::{Kept, Trust};
use crate::footer::damaged;
use crate::footer::page_check::{PageCheck, PageWalk};
use crate::footer::page_header::{PageHeader, PageKind};
use crate::writer::compatibility::Compatibility;

/// One chunk of an input file.
pub(crate) struct Chunk<'a> {
    pub file: &'a ParquetFile,
    /// The bytes of `file`, through a handle that expects this chunk to be read.
    pub input: &'a Input,
    pub page_check: &'a PageCheck,
    /// How many values its pages should hold.
    pub values: u64,
    pub group: usize,
    pub leaf: usize,
    /// What the output may use.
    pub allowed: &'a Compatibility,
    /// The headers of the pages that have been copied.
    pub walked_pages: Mutex<Vec<PageHeader>>,
}

impl Chunk<'_> {
    fn metadata(&self) -> &ColumnChunkMetaData {
        self.file
            .metadata
            .normalized()
            .row_group(self.group)
            .column(self.leaf)
    }

    /// `column` is the output's own description of the leaf. Its path may differ, but its type and levels do not.
    ///
    /// Returns its data pages if it has no offset index, and they show what one needs.
    pub fn copy_to<W: Write + Send>(
        &self,
        writer: &mut SerializedRowGroupWriter<W>,
        column: ColumnDescPtr,
    ) -> Result<Option<Vec<PageLocation>>> {
        let footer = self.file.metadata.normalized();
        let chunk = self.metadata();
        let (start, length) = chunk.byte_range();
        let is_elsewhere = chunk.file_path().is_some_and(|path| !path.is_empty());
        if is_elsewhere || start.saturating_add(length) > self.file.input.len() {
            return Err(damaged("its data lies outside the file".to_owned()));
        }
        let values = i64::try_from(self.values)
            .map_err(|_| damaged("a chunk claims too many values".to_owned()))?;

        let mut metadata = under_column(chunk, column).set_num_values(values);
        let trust = Trust::new(footer.file_metadata(), self.leaf);
        let mut keeps_bounds = trust.survives_a_new_footer(self.allowed.floats_have_type_order());
        if let Some(statistics) = chunk.statistics() {
            keeps_bounds &= trust.chunk_bounds(statistics);
            if !keeps_bounds {
                metadata = metadata.set_statistics(
                    Kept::only_null_count(trust.null_count(statistics)).of(statistics),
                );
            } else if trust.is_ordered_alike_by_all() {
                metadata = metadata.set_statistics(also_in_old_fields(statistics));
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
        let has_offset_index = closed.offset_index.is_some();
        writer.append_column(&self, closed)?;
        Ok(if has_offset_index {
            None
        } else {
            self.page_locations()
        })
    }

    fn walked_pages(&self) -> MutexGuard<'_, Vec<PageHeader>> {
        self.walked_pages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The data pages, with offsets from the start of the chunk. `None` if their headers do not tell where rows start.
    fn page_locations(&self) -> Option<Vec<PageLocation>> {
        let mut locations = Vec::new();
        let mut offset = 0;
        let mut rows = 0;
        for (number, header) in self.walked_pages().iter().enumerate() {
            if header.data_values() > 0 {
                locations.push(PageLocation {
                    offset,
                    compressed_page_size: i32::try_from(header.total_bytes()).ok()?,
                    first_row_index: rows,
                });
            } else if number > 0 || header.kind != PageKind::Dictionary {
                return None;
            }
            offset += header.total_bytes().cast_signed();
            rows += header.data_values().cast_signed();
        }
        let has_a_value_per_row = self.metadata().column_descr().max_rep_level() == 0;
        (has_a_value_per_row || locations.len() == 1).then_some(locations)
    }

    /// The next page of `walk`, header and all. It must fit the chunk's counts and pass its checksum.
    fn checked_page(&self, walk: &mut PageWalk) -> Result<Bytes> {
        let start = walk.position;
        let header = match PageHeader::read(self.input.get_read(start)?.take(walk.end - start)) {
            Err(error) if PageHeader::is_damage(&error) => {
                return Err(damaged(format!("a page header is unreadable ({error})")));
            }
            header => header?,
        };
        self.page_check.step(walk, &header)?;
        if walk.is_done() && walk.values != self.values {
            let message = format!(
                "a chunk has {} values in its pages, but {} by the footer",
                walk.values, self.values
            );
            return Err(damaged(message));
        }

        let page = self.input.read(start..walk.position)?;
        let contents = &page[header.header_bytes as usize..];
        if header
            .checksum
            .is_some_and(|stated| stated != crc32fast::hash(contents))
        {
            return Err(damaged("a page fails its checksum".to_owned()));
        }
        self.walked_pages().push(header);
        Ok(self.allowed.renamed(page, &header))
    }
}

/// `parquet` would write the bounds only into the newer pair of fields, which Hive 1 and Spark 2.3 do not know.
fn also_in_old_fields(statistics: &Statistics) -> Statistics {
    match statistics.clone() {
        Statistics::Boolean(values) => values.with_backwards_compatible_min_max(true).into(),
        Statistics::Int32(values) => values.with_backwards_compatible_min_max(true).into(),
        Statistics::Int64(values) => values.with_backwards_compatible_min_max(true).into(),
        other => other,
    }
}

impl Length for &Chunk<'_> {
    fn len(&self) -> u64 {
        self.input.len()
    }
}

/// `parquet` copies a chunk through one reader, which starts where the chunk does.
impl<'a> ChunkReader for &'a Chunk<'a> {
    type T = CheckedPages<'a>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let walk = PageWalk::new(self.file.metadata.normalized(), self.group, self.leaf);
        if start != walk.position {
            return Err(read_out_of_turn());
        }
        Ok(CheckedPages {
            chunk: self,
            walk,
            page: Bytes::new(),
        })
    }

    fn get_bytes(&self, _: u64, _: usize) -> Result<Bytes, ParquetError> {
        Err(read_out_of_turn())
    }
}

fn read_out_of_turn() -> ParquetError {
    let error = Error::new(ErrorKind::Internal, "a chunk was not copied from its start");
    error.with_advice("please report it").into()
}

/// The bytes of a chunk, of which it holds one page at a time.
pub(crate) struct CheckedPages<'a> {
    chunk: &'a Chunk<'a>,
    walk: PageWalk,
    page: Bytes,
}

impl Read for CheckedPages<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.page.is_empty() && !self.walk.is_done() {
            self.page = self
                .chunk
                .checked_page(&mut self.walk)
                .map_err(io::Error::other)?;
        }
        let count = self.page.as_ref().read(buffer)?;
        self.page.advance(count);
        Ok(count)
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
