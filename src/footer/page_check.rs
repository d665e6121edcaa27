//! Compares the pages of each chunk with what the footer says about it.
//!
//! `parquet` reads a chunk until its bytes end, however many values that gives. So a chunk that is cut short loses rows
//! without an error, or pairs its column with the wrong rows. The readers let the page headers pass through here.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::basic::Type as Physical;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::page_header::{PageHeader, PageKind};
use super::{damaged, is_absurd, writer_bugs};
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_own_panic;

/// Follows the pages of one chunk from the first to the last.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageWalk {
    group: usize,
    leaf: usize,
    /// Where in the file the next header is.
    pub position: u64,
    /// Where the chunk ends.
    pub end: u64,
    /// The values in the pages so far.
    pub values: u64,
}

impl PageWalk {
    pub fn new(footer: &ParquetMetaData, group: usize, leaf: usize) -> Self {
        let (start, length) = footer.row_group(group).column(leaf).byte_range();
        Self {
            group,
            leaf,
            position: start,
            end: start + length,
            values: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.position >= self.end
    }
}

/// Checks the pages of one file, whose footer has been mended.
#[derive(Debug)]
pub(crate) struct PageCheck {
    footer: Arc<ParquetMetaData>,
    refuses_absurd_pages: bool,
    /// Whether the reader lets a page of text start with a part of the page before.
    follows_shared_prefixes: bool,
    /// A walk for each chunk, in the order of the file. Opening a file does not pay for it.
    starts: OnceLock<Vec<PageWalk>>,
}

impl PageCheck {
    pub fn new(footer: Arc<ParquetMetaData>, refuses_absurd_pages: bool) -> Self {
        Self {
            footer,
            refuses_absurd_pages,
            follows_shared_prefixes: false,
            starts: OnceLock::new(),
        }
    }

    pub fn following_shared_prefixes(&self) -> Self {
        Self {
            follows_shared_prefixes: true,
            ..Self::new(self.footer.clone(), self.refuses_absurd_pages)
        }
    }

    /// A new walk for each chunk that starts at `position` or after it.
    pub fn walks_from(&self, position: u64) -> &[PageWalk] {
        let starts = self.starts.get_or_init(|| all_walks(&self.footer));
        &starts[starts.partition_point(|walk| walk.position < position)..]
    }

    /// Checks the chunks that start in `bytes`, as far as `bytes` reach. They lie at `start` in the file.
    pub fn check_bytes(&self, start: u64, bytes: &[u8]) -> Result<()> {
        let end = start.saturating_add(bytes.len() as u64);
        for walk in self
            .walks_from(start)
            .iter()
            .take_while(|walk| walk.position < end)
        {
            let mut walk = *walk;
            while !walk.is_done() && walk.position < end {
                let rest = &bytes[(walk.position - start) as usize..];
                // A header that makes no sense here is encrypted, or `parquet` will report it.
                let Ok(header) = PageHeader::read(rest) else {
                    break;
                };
                self.step(&mut walk, &header)?;
            }
        }
        Ok(())
    }

    /// As [`Self::check_bytes`], for each of `ranges` with its `data`.
    pub fn check_ranges(&self, ranges: &[Range<u64>], data: &[Bytes]) -> Result<()> {
        for (range, bytes) in ranges.iter().zip(data) {
            catch_own_panic(|| self.check_bytes(range.start, bytes))?;
        }
        Ok(())
    }

    /// Moves `walk` past the page with this `header`.
    pub fn step(&self, walk: &mut PageWalk, header: &PageHeader) -> Result<()> {
        let chunk = self.footer.row_group(walk.group).column(walk.leaf);
        let file = self.footer.file_metadata();
        let mut check = || {
            if walk.values > 0 && !self.follows_shared_prefixes {
                writer_bugs::refuse_shared_prefix(file, chunk, header)?;
            }
            writer_bugs::refuse_false_compression_flag(file, chunk, header)?;
            walk.position += header.total_bytes();
            walk.values += header.data_values();
            self.check_sizes(header, chunk)?;
            check_progress(walk, chunk)
        };
        check().map_err(|error| error.in_column(&chunk.column_path().string()))
    }

    fn check_sizes(&self, header: &PageHeader, chunk: &ColumnChunkMetaData) -> Result<()> {
        let page_bytes = header.uncompressed_bytes.max(header.stored_bytes);
        // Only a boolean takes less than a byte.
        let most_entries = if chunk.column_type() == Physical::BOOLEAN {
            8 * page_bytes
        } else {
            page_bytes
        };
        if header.kind == PageKind::Dictionary && header.values > most_entries {
            return Err(damaged(format!(
                "a dictionary of {page_bytes} bytes claims {} entries",
                header.values
            )));
        }
        if self.refuses_absurd_pages && is_absurd(page_bytes, header.stored_bytes) {
            let message = format!(
                "a page of {} bytes asks for {page_bytes} bytes of memory",
                header.stored_bytes
            );
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_advice("write the file with smaller pages"));
        }
        Ok(())
    }
}

fn check_progress(walk: &PageWalk, chunk: &ColumnChunkMetaData) -> Result<()> {
    let stated = chunk.num_values().unsigned_abs();
    if walk.position > walk.end {
        return Err(damaged("a page runs past the end of its chunk".to_owned()));
    }
    let has_too_few = walk.is_done() && walk.values < stated;
    // Writers differ in how they count the values of lists, but outside a list there is one for each row.
    let has_too_many = walk.values > stated && chunk.column_descr().max_rep_level() == 0;
    if has_too_few || has_too_many {
        return Err(damaged(format!(
            "a chunk has {} values in its pages, but {stated} by the footer",
            walk.values
        )));
    }
    Ok(())
}

fn all_walks(footer: &ParquetMetaData) -> Vec<PageWalk> {
    let mut walks = Vec::new();
    for (group, chunks) in footer.row_groups().iter().enumerate() {
        for (leaf, chunk) in chunks.columns().iter().enumerate() {
            // A summary file lists the chunks of many other files, whose offsets overlap.
            let is_in_this_file = chunk.file_path().is_none_or(str::is_empty);
            if is_in_this_file && chunk.num_values() > 0 {
                walks.push(PageWalk::new(footer, group, leaf));
            }
        }
    }
    walks.sort_by_key(|walk| walk.position);
    walks
}
