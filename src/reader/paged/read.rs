//! Decides whether a read takes the page path, and opens the columns of its filters and of its batches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatchReader;
use arrow::datatypes::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::{self as upstream, DEFAULT_BATCH_SIZE, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{Encoding, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;

use super::fetched::Fetched;
use super::selection::{Answers, FEWEST_ROWS, Window, has_short_runs, is_dense};
use super::source::{Chunks, PageSource};
use super::values::PageWork;
use crate::arrays::leaves;
use crate::error::Error;
use crate::footer::extents::bytes_of;
use crate::footer::page_check::PageCheck;
use crate::footer::retype::{LeafType, retyped};
use crate::footer::stored::Stored;
use crate::footer::writer_bugs::may_share_prefix_across_pages;
use crate::policy::CreatedBy;
use crate::reader::batches::ParquetRecordBatchReader;
use crate::reader::leaf::ReadLeaf;
use crate::reader::rebaser::{Rebaser, SharedPredicate};
use crate::reader::row_trail::{Cursor, RowTrail};
use crate::reader::rows::ChosenRows;
use crate::reader::settings::{Output, Prepared, ReadSettings};

/// Below this many rows for each chunk of the file, planning would cost more than it saves.
const FEWEST_ROWS_PER_CHUNK: usize = 64;

#[derive(Debug)]
pub(in crate::reader) struct PagedRead {
    pub(super) settings: ReadSettings,
    pub(super) decoder: upstream::ArrowReaderMetadata,
    pub(super) filters: Vec<SharedPredicate>,
    output: Output,
    /// What the input has to show its pages to.
    pub check: Arc<PageCheck>,
}

/// Some row groups, and the rows among them that are still wanted.
#[derive(Debug)]
pub(super) struct Rows {
    pub groups: Vec<usize>,
    pub selection: Option<RowSelection>,
}

impl PagedRead {
    /// `None` if the read needs something that only `parquet`'s builder offers, or would be no faster. With
    /// `has_predicate_cache`, that builder would decode a column only once for a filter and for the batches.
    pub fn plan(
        settings: &ReadSettings,
        prepared: &Prepared,
        has_predicate_cache: bool,
    ) -> Option<Self> {
        let (decoder, footer) = (&prepared.decoder, prepared.decoder.metadata());
        let file = footer.file_metadata();
        let groups = prepared.rows.row_groups(footer).ok()?;
        let read_leaves = settings.leaves_in(&prepared.output.read_leaves);
        let chunks_of = |leaf: usize| {
            groups
                .iter()
                .map(move |group| footer.row_group(*group).column(leaf))
        };

        // Only the page path gives the right text for these chunks, so speed is no reason against it.
        let shares_prefixes = read_leaves
            .iter()
            .flat_map(|leaf| chunks_of(*leaf))
            .any(|chunk| may_share_prefix_across_pages(file, chunk));
        let all_chunks = footer.num_row_groups() * file.schema_descr().num_columns();
        let is_small = file.num_rows().unsigned_abs()
            < FEWEST_ROWS.max(FEWEST_ROWS_PER_CHUNK * all_chunks) as u64;
        if is_small && !shares_prefixes {
            return None;
        }
        let filters = settings.filters();
        let gains = |leaf: &usize| {
            chunks_of(*leaf).any(|chunk| {
                chunk.column_type() == Physical::INT96 || has_dictionary_of_numbers(chunk)
            })
        };
        let is_decoded_twice = |leaf: &usize| {
            settings.projection.leaf_included(*leaf)
                && filters
                    .iter()
                    .any(|filter| filter.projection.leaf_included(*leaf))
        };
        // Our own loop over a filter needs no record of its answers to tell the row of an error.
        let is_no_faster = (!read_leaves.iter().any(gains) && filters.is_empty())
            || prepared
                .rows
                .selection
                .as_ref()
                .is_some_and(|selection| !is_dense(selection))
            || (has_predicate_cache
                && read_leaves
                    .iter()
                    .any(|leaf| is_decoded_twice(leaf) && !gains(leaf)));
        let has_virtual_columns = || {
            leaves::ranges(decoder.schema().fields())
                .last()
                .is_some_and(|last| last.end > file.schema_descr().num_columns())
        };
        let needs_parquets_builder = || {
            settings.metadata.has_keys()
                || settings.forwarded.metrics.is_some()
                || settings.forwarded.selection_policy.is_some()
                || has_virtual_columns()
        };
        // Pages are little-endian, and are written from numbers in memory.
        if (is_no_faster && !shares_prefixes)
            || needs_parquets_builder()
            || cfg!(target_endian = "big")
        {
            return None;
        }

        let check = settings.metadata.page_check();
        let read = Self {
            settings: settings.clone(),
            decoder: decoder.clone(),
            filters,
            output: prepared.output.clone(),
            check: if shares_prefixes {
                Arc::new(check.following_shared_prefixes())
            } else {
                check.clone()
            },
        };
        // A part of a map, for one, has another shape on this path.
        let has_parquets_types = |mask: &ProjectionMask| {
            let expected = decoder
                .schema()
                .fields()
                .filter_leaves(|leaf, _| mask.leaf_included(leaf));
            let rows = Rows {
                groups: groups.clone(),
                selection: None,
            };
            read.decode(mask, Arc::new(Fetched::default()), &rows, Arc::default())
                .is_ok_and(|(found, _)| *found.schema().fields() == expected)
        };
        let masks = read.filters.iter().map(|filter| &filter.projection);
        let suits = masks.chain([&settings.projection]).all(has_parquets_types);
        suits.then_some(read)
    }

    /// For the blocking reader. As in `parquet`, each filter first goes through all row groups.
    pub fn read_all<T: ChunkReader + 'static>(
        &self,
        chosen: ChosenRows,
        new_input: impl Fn() -> T,
        failure: &Arc<OnceLock<Error>>,
    ) -> Result<ParquetRecordBatchReader> {
        let mut rows = Rows {
            groups: chosen.row_groups(self.decoder.metadata())?,
            selection: chosen.selection,
        };
        let mut window = self.window();
        for filter in 0..self.filters.len() {
            self.filter(
                filter,
                Arc::new(new_input()),
                &mut rows,
                window,
                failure.clone(),
            )?;
        }
        let count = self.count(&rows);
        window.cut(&mut rows.selection, count);
        self.open(
            &self.settings.projection,
            Arc::new(new_input()),
            &rows,
            failure.clone(),
        )
    }

    pub(super) fn window(&self) -> Window {
        let forwarded = &self.settings.forwarded;
        Window {
            offset: forwarded.offset.unwrap_or(0),
            limit: forwarded.limit,
        }
    }

    pub(super) fn count(&self, rows: &Rows) -> usize {
        let rows_of = |group: &usize| self.decoder.metadata().row_group(*group).num_rows() as usize;
        rows.selection.as_ref().map_or_else(
            || rows.groups.iter().map(rows_of).sum(),
            RowSelection::row_count,
        )
    }

    /// Narrows `rows` by the filter of this `number`. The last one stops once the `window` is full.
    pub(super) fn filter(
        &self,
        number: usize,
        input: Arc<impl ChunkReader + 'static>,
        rows: &mut Rows,
        window: Window,
        failure: Arc<OnceLock<Error>>,
    ) -> Result<()> {
        let filter = &self.filters[number];
        let wanted = if number + 1 == self.filters.len() {
            window.rows_wanted()
        } else {
            usize::MAX
        };
        let mut batches = self.open(&filter.projection, input, rows, failure)?;
        let mut answers = Answers::new();
        while answers.passed < wanted
            && let Some(batch) = batches.next().transpose()?
        {
            let length = batch.num_rows();
            let answer = filter.evaluate(batch)?;
            if answer.len() != length {
                return Err(ParquetError::ArrowError(format!(
                    "a row filter answered for {} rows of {length}",
                    answer.len()
                )));
            }
            answers.add(&answer);
        }
        let count = self.count(rows);
        answers.narrow(&mut rows.selection, count);
        Ok(())
    }

    /// The rebased batches of the leaves in `mask`. Nothing is read here.
    pub(super) fn open(
        &self,
        mask: &ProjectionMask,
        input: Arc<impl ChunkReader + 'static>,
        rows: &Rows,
        failure: Arc<OnceLock<Error>>,
    ) -> Result<ParquetRecordBatchReader> {
        let (decoded, rest) = self.decode(mask, input, rows, failure.clone())?;
        let can_refuse = rest.iter().flatten().any(ReadLeaf::can_refuse);
        let chosen = can_refuse.then(|| ChosenRows {
            groups: Some(rows.groups.clone()),
            selection: rows.selection.clone(),
            per_group: None,
        });
        let output = Output {
            rebaser: Arc::new(Rebaser::of_leaves(rest)),
            ..self.output.clone()
        };
        let mut reader = ParquetRecordBatchReader::new(
            decoded,
            output,
            Cursor::new(RowTrail::new(&self.settings.metadata, chosen, None)),
        );
        (reader.input_failure, reader.is_paged) = (failure, true);
        Ok(reader)
    }

    /// `parquet`'s reader on our pages, and what is left to do for each leaf of its batches.
    fn decode(
        &self,
        mask: &ProjectionMask,
        input: Arc<impl ChunkReader + 'static>,
        rows: &Rows,
        failure: Arc<OnceLock<Error>>,
    ) -> Result<(upstream::ParquetRecordBatchReader, Vec<Option<ReadLeaf>>)> {
        let (metadata, footer, stored) = (
            &self.settings.metadata,
            self.decoder.metadata(),
            self.decoder.parquet_schema(),
        );
        let mut rest = metadata.work(|leaf| mask.leaf_included(leaf), &rows.groups);
        let mut work = HashMap::new();
        // Of a few rows here and there, `parquet` decodes only those, and the batches are rebased.
        if rows.selection.as_ref().is_none_or(is_dense) {
            let lists_encodings =
                lists_its_encodings(&CreatedBy::new(footer.file_metadata().created_by()));
            for (leaf, rest) in self.settings.leaves_in(mask).into_iter().zip(&mut rest) {
                let chunks: Vec<_> = rows
                    .groups
                    .iter()
                    .map(|group| footer.row_group(*group).column(leaf))
                    .collect();
                let for_pages = take_page_work(
                    &chunks,
                    metadata.decoding().decoded_type(leaf),
                    lists_encodings,
                    rest,
                );
                work.extend(for_pages.map(|for_pages| (leaf, for_pages)));
            }
        }

        let is_int96 = |leaf: &usize| stored.column(*leaf).physical_type() == Physical::INT96;
        let mut read_int96 = self
            .settings
            .leaves_in(mask)
            .into_iter()
            .filter(is_int96)
            .peekable();
        let schema = if read_int96.peek().is_none() {
            footer.file_metadata().schema_descr_ptr()
        } else if read_int96.all(|leaf| work.contains_key(&leaf))
            && let Some(schema) = metadata.decoding().int96_as_int64()
        {
            schema.clone()
        } else {
            let as_int64 = |leaf| {
                (is_int96(&leaf) && work.contains_key(&leaf))
                    .then(|| LeafType::new(Physical::INT64, None))
            };
            Arc::new(retyped(stored, (0..stored.num_columns()).map(as_int64))?)
        };
        let levels = parquet_to_arrow_field_levels(
            &schema,
            mask.clone(),
            Some(self.decoder.schema().fields()),
        )?;
        let batch_size = self
            .settings
            .forwarded
            .batch_size
            .unwrap_or(DEFAULT_BATCH_SIZE)
            .min(usize::try_from(footer.file_metadata().num_rows())?);
        let source = PageSource(Arc::new(Chunks {
            input,
            footer: footer.clone(),
            groups: rows.groups.clone(),
            work,
            failure,
        }));
        let reader = upstream::ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            &source,
            batch_size,
            rows.selection.clone(),
        )?;
        Ok((reader, rest))
    }

    /// The bytes that [`Self::open`] needs: whole chunks, or where pages are indexed, the dictionary and the pages with rows.
    pub(super) fn ranges(&self, mask: &ProjectionMask, rows: &Rows) -> Vec<Range<u64>> {
        let footer = self.decoder.metadata();
        let decodes_rows_between = rows.selection.as_ref().is_some_and(has_short_runs);
        let mut ranges = Vec::new();
        for &group in &rows.groups {
            for leaf in self.settings.leaves_in(mask) {
                let chunk = footer.row_group(group).column(leaf);
                let index = footer.page_index_for_row_group(group);
                let (Some(selection), Some(pages @ [first, ..]), false) = (
                    &rows.selection,
                    index.page_locations(leaf).map(Vec::as_slice),
                    may_share_prefix_across_pages(footer.file_metadata(), chunk),
                ) else {
                    ranges.push(bytes_of(chunk));
                    continue;
                };
                ranges.push(bytes_of(chunk).start..first.offset.unsigned_abs());
                let with_rows = selection.scan_ranges(pages);
                match (with_rows.first(), with_rows.last()) {
                    (Some(first), Some(last)) if decodes_rows_between => {
                        let all = pages.iter().map(|page| {
                            (
                                page.offset.unsigned_abs(),
                                u64::from(page.compressed_page_size.unsigned_abs()),
                            )
                        });
                        let between =
                            all.filter(|(start, _)| (first.start..last.end).contains(start));
                        ranges.extend(between.map(|(start, length)| start..start + length));
                    }
                    _ => ranges.extend(with_rows),
                }
            }
        }
        ranges.retain(|range| !range.is_empty());
        ranges
    }
}

/// These writers list each chunk's encodings truly, and put nothing in a page that could pass for a value.
fn lists_its_encodings(writer: &CreatedBy) -> bool {
    writer.is_like_parquet_mr()
        || ["parquet-rs", "parquet-cpp", "parquet-cpp-arrow"].contains(&writer.application())
}

fn has_dictionary_of_numbers(chunk: &ColumnChunkMetaData) -> bool {
    let encodings = chunk.encodings_mask();
    matches!(
        chunk.column_type(),
        Physical::INT32 | Physical::INT64 | Physical::INT96 | Physical::FLOAT | Physical::DOUBLE
    ) && (encodings.is_set(Encoding::PLAIN_DICTIONARY)
        || encodings.is_set(Encoding::RLE_DICTIONARY))
}

/// The work for the pages of one leaf. If that includes its rule, it is taken out of the `rest`.
fn take_page_work(
    chunks: &[&ColumnChunkMetaData],
    decoded: &DataType,
    lists_encodings: bool,
    rest: &mut Option<ReadLeaf>,
) -> Option<PageWork> {
    let column = chunks.first()?.column_descr();
    let keeps_its_numbers = matches!(
        (Stored::of(column), decoded),
        (Some(Stored::Date), DataType::Date32)
            | (
                Some(Stored::Millis),
                DataType::Timestamp(TimeUnit::Millisecond, _)
            )
            | (
                Some(Stored::Micros | Stored::Int96),
                DataType::Timestamp(TimeUnit::Microsecond, _)
            )
    );
    let is_int96 = column.physical_type() == Physical::INT96;
    let can_rewrite = keeps_its_numbers
        && lists_encodings
        && chunks.iter().all(|chunk| is_plain_or_indexed(chunk));
    // A plain page of other numbers would have to be copied, while its batch is rebased in place.
    if can_rewrite && (is_int96 || is_mostly_indexed(chunks)) {
        return Some(PageWork {
            rule: ReadLeaf::take_rule_for_pages(rest),
        });
    }
    (!is_int96 && chunks.iter().any(|chunk| has_dictionary_of_numbers(chunk)))
        .then_some(PageWork { rule: None })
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
        let width = if chunk.column_type() == Physical::INT32 {
            4
        } else {
            8
        };
        bytes += u128::from(chunk.uncompressed_size().unsigned_abs());
        plain_bytes += width * u128::from(chunk.num_values().unsigned_abs());
    }
    chunks.iter().all(|chunk| has_dictionary_of_numbers(chunk)) && bytes * 4 <= plain_bytes * 3
}
