//! A faster way for the blocking reader to read whole row groups: it rebases pages before `parquet` decodes them.
//!
//! A dictionary is then rebased once, and not each row that refers to it. And INT96 becomes microseconds in one vector pass.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatchReader;
use arrow::datatypes::{DataType, Fields, TimeUnit};
use parquet::arrow::arrow_reader::{self as upstream, DEFAULT_BATCH_SIZE, RowGroups};
use parquet::arrow::parquet_to_arrow_field_levels;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::checked::CheckedInput;
use super::leaf::ReadLeaf;
use super::page_values::PageWork;
use super::rebaser::Rebaser;
use super::rows::ChosenRows;
use super::settings::ReadSettings;
use super::shared_prefixes::SharedPrefixes;
use crate::arrays::leaves;
use crate::footer::page_check::PageCheck;
use crate::footer::retype::{LeafType, retyped};
use crate::footer::stored::Stored;
use crate::footer::writer_bugs::may_share_prefix_across_pages;
use crate::panics::catch_own_panic;
use crate::policy::CreatedBy;

/// Below this many rows in the file, or this many for each of its chunks, planning would cost more than it saves.
const FEWEST_ROWS: u64 = 4096;
const FEWEST_ROWS_PER_CHUNK: u64 = 64;

/// A read in which some leaves are rebased page by page.
pub(super) struct PagedRead {
    chunks: Chunks,
    levels: parquet::arrow::FieldLevels,
    batch_size: usize,
    /// The fields that `parquet`'s own builder would decode.
    fields: Fields,
    /// What is left to do for each batch.
    rest: Vec<Option<ReadLeaf>>,
}

/// The chosen row groups of a file, and the work for each of its leaves.
struct Chunks {
    footer: Arc<ParquetMetaData>,
    groups: Vec<usize>,
    work: HashMap<usize, PageWork>,
    shares_prefixes: bool,
}

impl PagedRead {
    /// `None` if the read needs something that only `parquet`'s builder offers, or would be no faster.
    pub fn plan(
        settings: &ReadSettings,
        decoder: &upstream::ArrowReaderMetadata,
        rows: &ChosenRows,
    ) -> Option<Self> {
        let footer = decoder.metadata();
        if !settings.reads_every_row() || rows.selection.is_some() {
            return None;
        }
        let groups = rows.row_groups(footer).ok()?;
        let read_leaves = settings.leaves_in(&settings.projection);
        let shares_prefixes = groups.iter().any(|group| {
            let mut chunks = read_leaves
                .iter()
                .map(|leaf| footer.row_group(*group).column(*leaf));
            chunks.any(|chunk| may_share_prefix_across_pages(footer.file_metadata(), chunk))
        });
        if !shares_prefixes && !suits(footer) {
            return None;
        }
        let mut rest = settings
            .metadata
            .work(|leaf| settings.projection.leaf_included(leaf), &groups);
        let decoding = settings.metadata.decoding();
        let mut work = HashMap::new();
        let mut keeps_int96 = false;
        for (leaf, rest) in read_leaves.into_iter().zip(&mut rest) {
            let chunks: Vec<_> = groups
                .iter()
                .map(|group| footer.row_group(*group).column(leaf))
                .collect();
            match take_page_work(&chunks, decoding.decoded_type(leaf), rest) {
                Some(for_pages) => {
                    work.insert(leaf, for_pages);
                }
                None => {
                    keeps_int96 |=
                        decoder.parquet_schema().column(leaf).physical_type() == Physical::INT96
                }
            }
        }
        if (work.is_empty() && !shares_prefixes) || settings.metadata.has_keys() {
            return None;
        }

        let schema = if keeps_int96 {
            let stored_types = (0..decoder.parquet_schema().num_columns()).map(|leaf| {
                let is_int96 = work.get(&leaf)?.stored == Stored::Int96;
                is_int96.then(|| LeafType::new(Physical::INT64, None))
            });
            Arc::new(retyped(decoder.parquet_schema(), stored_types).ok()?)
        } else {
            decoding.int96_as_int64()?.clone()
        };
        let hint = decoder.schema().fields();
        let file_rows = usize::try_from(footer.file_metadata().num_rows()).ok()?;
        Some(Self {
            fields: whole_columns(settings, hint)?,
            levels: parquet_to_arrow_field_levels(&schema, settings.projection.clone(), Some(hint))
                .ok()?,
            batch_size: settings
                .forwarded
                .batch_size
                .unwrap_or(DEFAULT_BATCH_SIZE)
                .min(file_rows),
            chunks: Chunks {
                footer: footer.clone(),
                groups,
                work,
                shares_prefixes,
            },
            rest,
        })
    }

    /// `None` if its batches would not have the types that `parquet`'s builder gives. Nothing is read here.
    pub fn start<T: ChunkReader + 'static>(
        self,
        input: &CheckedInput<T>,
        check: &Arc<PageCheck>,
    ) -> Option<(upstream::ParquetRecordBatchReader, Rebaser)> {
        let mut check = check.clone();
        if self.chunks.shares_prefixes {
            check = Arc::new(check.following_shared_prefixes());
        }
        let source = Source {
            input: Arc::new(input.twin(check)),
            chunks: Arc::new(self.chunks),
        };
        let reader = upstream::ParquetRecordBatchReader::try_new_with_row_groups(
            &self.levels,
            &source,
            self.batch_size,
            None,
        )
        .ok()?;
        (reader.schema().fields() == &self.fields).then(|| (reader, Rebaser::of_leaves(self.rest)))
    }
}

/// These writers list each chunk's encodings truly, and put nothing in a page that could pass for a value.
fn suits(footer: &ParquetMetaData) -> bool {
    let file = footer.file_metadata();
    let writer = CreatedBy::new(file.created_by());
    let is_known = writer.is_like_parquet_mr() || writer.application() == "parquet-rs";
    let chunks = (footer.num_row_groups() * file.schema_descr().num_columns()) as u64;
    let is_large =
        file.num_rows().unsigned_abs() >= FEWEST_ROWS.max(FEWEST_ROWS_PER_CHUNK * chunks);
    // Pages are little-endian, and are written from numbers in memory.
    is_known && is_large && cfg!(target_endian = "little")
}

/// The work for the pages of one leaf, whose rule is then taken out of the `rest`. `None` if batches are faster.
fn take_page_work(
    chunks: &[&ColumnChunkMetaData],
    decoded: &DataType,
    rest: &mut Option<ReadLeaf>,
) -> Option<PageWork> {
    let stored = Stored::of(chunks.first()?.column_descr())?;
    let keeps_its_numbers = matches!(
        (stored, decoded),
        (Stored::Date, DataType::Date32)
            | (
                Stored::Millis,
                DataType::Timestamp(TimeUnit::Millisecond, _)
            )
            | (
                Stored::Micros | Stored::Int96,
                DataType::Timestamp(TimeUnit::Microsecond, _)
            )
    );
    if !keeps_its_numbers || !chunks.iter().all(|chunk| is_plain_or_indexed(chunk)) {
        return None;
    }
    let rule = rest.as_ref().and_then(ReadLeaf::rule);
    let rule = rule.filter(|rule| rule.is_infallible()).cloned();
    // A plain page of numbers would have to be copied, while its batch is rebased in place.
    if stored != Stored::Int96 && (rule.is_none() || !is_mostly_indexed(chunks)) {
        return None;
    }
    if rule.is_some() {
        *rest = rest.take().and_then(ReadLeaf::without_rule);
    }
    Some(PageWork { stored, rule })
}

#[expect(deprecated, reason = "old writers pack the bits of levels")]
fn is_plain_or_indexed(chunk: &ColumnChunkMetaData) -> bool {
    use Encoding::{BIT_PACKED, PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
    chunk.encodings().all(|encoding| {
        matches!(
            encoding,
            PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED
        )
    })
}

/// Whether there are dictionaries, and the pages are clearly smaller than plain ones would be.
fn is_mostly_indexed(chunks: &[&ColumnChunkMetaData]) -> bool {
    let mut bytes = 0_u128;
    let mut plain_bytes = 0_u128;
    for chunk in chunks {
        let encodings = chunk.encodings_mask();
        if !encodings.is_set(Encoding::PLAIN_DICTIONARY)
            && !encodings.is_set(Encoding::RLE_DICTIONARY)
        {
            return false;
        }
        let width = if chunk.column_type() == Physical::INT32 {
            4
        } else {
            8
        };
        bytes += u128::from(chunk.uncompressed_size().unsigned_abs());
        plain_bytes += width * u128::from(chunk.num_values().unsigned_abs());
    }
    bytes * 4 <= plain_bytes * 3
}

/// The projected columns. `None` if one is virtual or is read in part, which `parquet` treats otherwise on this way.
fn whole_columns(settings: &ReadSettings, fields: &Fields) -> Option<Fields> {
    let stored_leaves = settings.metadata.parquet_schema().num_columns();
    let mut columns = Vec::new();
    for (field, leaves) in fields.iter().zip(leaves::ranges(fields)) {
        if leaves.end > stored_leaves {
            return None;
        }
        let read = leaves
            .clone()
            .filter(|leaf| settings.projection.leaf_included(*leaf))
            .count();
        if read == leaves.len() {
            columns.push(field.clone());
        } else if read > 0 {
            return None;
        }
    }
    Some(columns.into())
}

/// Where `parquet`'s decoder gets its pages.
struct Source<T> {
    input: Arc<CheckedInput<T>>,
    chunks: Arc<Chunks>,
}

impl<T: ChunkReader + 'static> RowGroups for Source<T> {
    fn num_rows(&self) -> usize {
        self.row_groups()
            .map(|group| group.num_rows() as usize)
            .sum()
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        Ok(Box::new(LeafChunks {
            input: self.input.clone(),
            chunks: self.chunks.clone(),
            leaf,
            started: 0,
        }))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        let groups = self.chunks.groups.iter();
        Box::new(groups.map(|group| self.chunks.footer.row_group(*group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.chunks.footer
    }
}

/// The chunks of one leaf, in turn.
struct LeafChunks<T> {
    input: Arc<CheckedInput<T>>,
    chunks: Arc<Chunks>,
    leaf: usize,
    started: usize,
}

impl<T: ChunkReader + 'static> LeafChunks<T> {
    fn open(&self, group: usize) -> Result<Box<dyn PageReader>> {
        let footer = &self.chunks.footer;
        let chunk = footer.row_group(group).column(self.leaf);
        let rows = footer.row_group_num_rows(group)?;
        let locations = footer
            .page_index_for_row_group(group)
            .page_locations(self.leaf)
            .cloned();
        let stored = SerializedPageReader::new(self.input.clone(), chunk, rows, locations)?;
        let work = self.chunks.work.get(&self.leaf).cloned();
        let prefixes = may_share_prefix_across_pages(footer.file_metadata(), chunk)
            .then(SharedPrefixes::default);
        if work.is_none() && prefixes.is_none() {
            return Ok(Box::new(stored));
        }
        Ok(Box::new(RebasedPages {
            stored,
            work,
            prefixes,
            column: chunk.column_descr_ptr(),
            input: self.input.clone(),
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

/// The pages of one chunk. No row is skipped on this way, so no dictionary is put off.
struct RebasedPages<T: ChunkReader> {
    stored: SerializedPageReader<CheckedInput<T>>,
    work: Option<PageWork>,
    prefixes: Option<SharedPrefixes>,
    column: ColumnDescPtr,
    input: Arc<CheckedInput<T>>,
}

impl<T: ChunkReader> PageReader for RebasedPages<T> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.stored.get_next_page()? else {
            return Ok(None);
        };
        let rewrite = || match (&self.work, &mut self.prefixes) {
            (Some(work), _) => work.apply(&mut page, &self.column),
            (_, Some(prefixes)) => prefixes.expand(&mut page, &self.column),
            _ => Ok(()),
        };
        if let Err(error) = catch_own_panic(rewrite) {
            return Err(self
                .input
                .remember(error.in_column(&self.column.path().string())));
        }
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.stored.at_record_boundary()
    }
}

impl<T: ChunkReader> Iterator for RebasedPages<T> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
