//! Hands `parquet`'s Arrow reader its pages, after each has had its work done.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::shared_prefixes::SharedPrefixes;
use super::values::{ChunkValues, PageWork};
use crate::error::Error;
use crate::footer::writer_bugs::may_share_prefix_across_pages;
use crate::panics::catch_own_panic;

/// Some row groups of a file.
pub(super) struct Chunks<T> {
    pub input: Arc<T>,
    pub footer: Arc<ParquetMetaData>,
    pub groups: Vec<usize>,
    /// By leaf.
    pub work: HashMap<usize, PageWork>,
    /// `parquet` keeps only the text of an error from its pages, so the reader gets the error itself from here.
    pub failure: Arc<OnceLock<Error>>,
}

pub(super) struct PageSource<T>(pub Arc<Chunks<T>>);

impl<T: ChunkReader + 'static> RowGroups for PageSource<T> {
    fn num_rows(&self) -> usize {
        self.row_groups()
            .map(|group| group.num_rows() as usize)
            .sum()
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(LeafChunks {
            chunks: self.0.clone(),
            leaf,
            started: 0,
        }))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(
            self.0
                .groups
                .iter()
                .map(|group| self.0.footer.row_group(*group)),
        )
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.0.footer
    }
}

/// The chunks of one leaf, in turn.
struct LeafChunks<T> {
    chunks: Arc<Chunks<T>>,
    leaf: usize,
    started: usize,
}

impl<T: ChunkReader + 'static> LeafChunks<T> {
    fn open(&self, group: usize) -> Result<Box<dyn PageReader>> {
        let Chunks {
            input,
            footer,
            work,
            failure,
            ..
        } = self.chunks.as_ref();
        let chunk = footer.row_group(group).column(self.leaf);
        let locations = footer
            .page_index_for_row_group(group)
            .page_locations(self.leaf)
            .cloned();
        let stored = SerializedPageReader::new(
            input.clone(),
            chunk,
            footer.row_group_num_rows(group)?,
            locations,
        )?;
        let rewriter = match work.get(&self.leaf) {
            Some(work) => Rewriter::Numbers(Box::new(ChunkValues::new(work.clone()))),
            None if may_share_prefix_across_pages(footer.file_metadata(), chunk) => {
                Rewriter::Text(SharedPrefixes::default())
            }
            None => return Ok(Box::new(stored)),
        };
        Ok(Box::new(RewrittenPages {
            stored,
            rewriter,
            column: chunk.column_descr_ptr(),
            failure: failure.clone(),
        }))
    }
}

impl<T: ChunkReader + 'static> Iterator for LeafChunks<T> {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        let group = *self.chunks.groups.get(self.started)?;
        self.started += 1;
        Some(self.open(group))
    }
}

impl<T: ChunkReader + 'static> PageIterator for LeafChunks<T> {}

enum Rewriter {
    Numbers(Box<ChunkValues>),
    Text(SharedPrefixes),
}

/// The pages of one chunk. It does not offer to put the dictionary off, so that always passes through here first.
struct RewrittenPages<T: ChunkReader> {
    stored: SerializedPageReader<T>,
    rewriter: Rewriter,
    column: ColumnDescPtr,
    failure: Arc<OnceLock<Error>>,
}

impl<T: ChunkReader> PageReader for RewrittenPages<T> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else {
            return Ok(None);
        };
        let rewrite = || match &mut self.rewriter {
            Rewriter::Numbers(values) => values.apply(&mut page, &self.column),
            Rewriter::Text(prefixes) => prefixes.expand(&mut page, &self.column),
        };
        if let Err(error) = catch_own_panic(rewrite) {
            return Err(self
                .failure
                .get_or_init(|| error.in_column(&self.column.path().string()))
                .clone()
                .into());
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        match self.rewriter {
            Rewriter::Numbers(_) => self.stored.skip_next_page(),
            // The next page may start with a part of this one's last value.
            Rewriter::Text(_) => self.get_next_page().map(drop),
        }
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.stored.at_record_boundary()
    }
}

impl<T: ChunkReader> Iterator for RewrittenPages<T> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
