//! Decides which row groups and pages a predicate needs. It does no I/O, and keeps whatever it cannot rule out.

use std::ops::Range;

use bytes::Bytes;
use parquet::arrow::arrow_reader::{RowSelection, RowSelector};
use parquet::arrow::push_decoder::PushBuffers;
use parquet::bloom_filter::Sbbf;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::reader::ChunkReader;

use super::PruneMetrics;
use super::condition::{ColumnCheck, Condition, Join};
use super::summary::{LeafTest, Summary};
use crate::footer::page_index::Overlay;
use crate::footer::page_places;
use crate::policy::Decision;

/// A row group, and its rows to read if not all.
pub(crate) type GroupRows = (usize, Option<RowSelection>);

pub(crate) struct Pruner<'a> {
    pub condition: &'a Condition,
    /// With the bounds as stored.
    pub metadata: &'a ParquetMetaData,
    pub decision: &'a Decision,
    /// The bloom filters and the parts of the page index that have been read so far.
    pub fetched: &'a PushBuffers,
}

/// What is left to read after pruning.
pub(crate) struct Pruned {
    pub groups: Vec<GroupRows>,
    /// It lets the reader skip the pages between the chosen rows.
    pub page_index: Overlay,
    pub metrics: PruneMetrics,
}

impl<'a> Pruner<'a> {
    /// The next byte ranges that would let more be skipped: bloom filters first, then the page index.
    pub fn missing_ranges(&self, groups: &[usize]) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        let mut remaining = Vec::new();
        for &group in groups {
            if self.passes_statistics(group) && self.passes_bloom_filters(group, &mut ranges) {
                remaining.push(group);
            }
        }
        if ranges.is_empty() {
            ranges = self.page_index_ranges(&remaining);
        }
        ranges.retain(|range| !range.is_empty() && self.fetched_bytes(range).is_none());
        joined(ranges)
    }

    /// Narrows `groups`, for a read of the leaves `needed`.
    pub fn prune(&self, groups: Vec<GroupRows>, needed: &[usize]) -> Pruned {
        let mut pruned = Pruned {
            groups: Vec::new(),
            page_index: Overlay::over(self.metadata),
            metrics: PruneMetrics::default(),
        };
        for (group, chosen) in groups {
            let bytes = self.bytes_of(group, needed);
            let metrics = &mut pruned.metrics;
            metrics.row_groups += 1;
            metrics.bytes += bytes;
            if !self.passes_statistics(group) {
                metrics.row_groups_skipped_by_statistics += 1;
                metrics.bytes_skipped_by_statistics += bytes;
            } else if !self.passes_bloom_filters(group, &mut Vec::new()) {
                metrics.row_groups_skipped_by_bloom_filter += 1;
                metrics.bytes_skipped_by_bloom_filter += bytes;
            } else {
                self.prune_pages(group, chosen, needed, &mut pruned);
            }
        }
        pruned
    }

    fn test(&self, check: &'a ColumnCheck) -> Option<LeafTest<'a>> {
        LeafTest::new(check, self.metadata.file_metadata(), self.decision)
    }

    fn rows(&self, group: usize) -> usize {
        usize::try_from(self.metadata.row_group(group).num_rows()).unwrap_or(0)
    }

    fn bytes_of(&self, group: usize, leaves: &[usize]) -> u64 {
        let chunks = self.metadata.row_group(group).columns();
        let sizes = leaves
            .iter()
            .map(|leaf| chunks[*leaf].compressed_size().unsigned_abs());
        sizes.fold(0, u64::saturating_add)
    }

    fn fetched_bytes(&self, range: &Range<u64>) -> Option<Bytes> {
        let length = usize::try_from(range.end.checked_sub(range.start)?).ok()?;
        self.fetched.get_bytes(range.start, length).ok()
    }

    fn summary(&self, group: usize, test: &LeafTest) -> Summary {
        test.of_chunk(
            self.metadata.row_group(group).column(test.leaf),
            self.rows(group) as u64,
        )
    }

    /// Whether the condition may hold, given whether each of its tests may pass.
    fn may_match(&self, mut may_pass: impl FnMut(&LeafTest) -> bool) -> bool {
        let mut of_check = |check| self.test(check).is_none_or(|test| may_pass(&test));
        self.condition
            .fold(&mut of_check, &|join, results| match join {
                Join::All => !results.contains(&false),
                Join::Any => results.contains(&true),
            })
    }

    fn passes_statistics(&self, group: usize) -> bool {
        self.may_match(|test| test.may_pass(&self.summary(group, test)))
    }

    /// Adds the ranges of the filters that it lacks to `missing`.
    fn passes_bloom_filters(&self, group: usize, missing: &mut Vec<Range<u64>>) -> bool {
        self.may_match(|test| {
            let summary = self.summary(group, test);
            if !test.may_pass(&summary) {
                return false;
            }
            if !test.can_use_bloom_filter() {
                return true;
            }
            let chunk = self.metadata.row_group(group).column(test.leaf);
            match Sbbf::read_from_column_chunk(chunk, self.fetched) {
                Ok(Some(filter)) => test.may_be_in(&filter, &summary),
                Err(ParquetError::NeedMoreDataRange(range)) => {
                    missing.push(range);
                    true
                }
                Ok(None) | Err(_) => true,
            }
        })
    }

    /// Where the parts of the page index are that were not loaded with the footer.
    fn page_index_ranges(&self, groups: &[usize]) -> Vec<Range<u64>> {
        let loaded = Overlay::over(self.metadata);
        let tested = self.condition.leaves();
        let mut ranges = Vec::new();
        for &group in groups {
            for (leaf, chunk) in self.metadata.row_group(group).columns().iter().enumerate() {
                if tested.contains(&leaf) && loaded.column_index(group, leaf).is_none() {
                    ranges.extend(chunk.column_index_range());
                }
                if loaded.offset_index(group, leaf).is_none() {
                    ranges.extend(chunk.offset_index_range());
                }
            }
        }
        ranges
    }

    fn prune_pages(
        &self,
        group: usize,
        chosen: Option<RowSelection>,
        needed: &[usize],
        pruned: &mut Pruned,
    ) {
        for &leaf in needed {
            self.decode_page_index(group, leaf, &mut pruned.page_index);
        }
        let mut rows = self.select_pages(group, &pruned.page_index);
        for &leaf in needed {
            if let Some(offsets) = pruned.page_index.offset_index(group, leaf) {
                count_pages(offsets, &rows, &mut pruned.metrics);
            }
        }
        if let Some(chosen) = chosen {
            rows = padded(chosen, self.rows(group)).intersection(&rows);
        }
        if rows.selects_any() {
            let skips_rows = rows.skipped_row_count() > 0;
            pruned.groups.push((group, skips_rows.then_some(rows)));
        }
    }

    /// An index that cannot be decoded, such as an encrypted one, is left out.
    fn decode_page_index(&self, group: usize, leaf: usize, index: &mut Overlay) {
        let chunk = self.metadata.row_group(group).column(leaf);
        if let Some(range) = chunk.column_index_range()
            && let Some(bytes) = self.fetched_bytes(&range)
            && let Ok(bounds) = decode_column_index(&bytes, chunk.column_type())
        {
            index.columns.insert((group, leaf), Some(bounds));
        }
        if let Some(range) = chunk.offset_index_range()
            && let Some(bytes) = self.fetched_bytes(&range)
            && let Ok(stored) = decode_offset_index(&bytes)
            && let Some(offsets) = page_places::normalized(&stored, chunk)
            && page_rows(&offsets, self.rows(group)).is_some()
        {
            index
                .offsets
                .insert((group, leaf), Some(offsets.into_owned()));
        }
    }

    /// The rows of the pages in which the condition may hold.
    fn select_pages(&self, group: usize, index: &Overlay) -> RowSelection {
        let rows = self.rows(group);
        let mut of_check = |check| {
            let Some(test) = self.test(check) else {
                return uniform(rows, true);
            };
            if !test.may_pass(&self.summary(group, &test)) {
                return uniform(rows, false);
            }
            self.passing_pages(group, &test, index)
                .unwrap_or_else(|| uniform(rows, true))
        };
        self.condition.fold(&mut of_check, &|join, selections| {
            let mut joined = uniform(rows, join == Join::All);
            for selection in &selections {
                joined = match join {
                    Join::All => joined.intersection(selection),
                    Join::Any => joined.union(selection),
                };
            }
            joined
        })
    }

    /// `None` if the leaf has no page index that can be used.
    fn passing_pages(
        &self,
        group: usize,
        test: &LeafTest,
        index: &Overlay,
    ) -> Option<RowSelection> {
        let bounds = index.column_index(group, test.leaf)?;
        let pages = page_rows(index.offset_index(group, test.leaf)?, self.rows(group))?;
        if bounds.num_pages() != pages.len() as u64 {
            return None;
        }
        let mut passing = Vec::new();
        for (page, rows) in pages.into_iter().enumerate() {
            if test.may_pass(&test.of_page(bounds, page, rows.len() as u64)) {
                passing.push(rows);
            }
        }
        Some(RowSelection::from_consecutive_ranges(
            passing.into_iter(),
            self.rows(group),
        ))
    }
}

/// `ranges` in order, with those that touch made one, so that they take one read.
fn joined(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

fn uniform(rows: usize, is_selected: bool) -> RowSelection {
    let selector = if is_selected {
        RowSelector::select(rows)
    } else {
        RowSelector::skip(rows)
    };
    RowSelection::from(vec![selector])
}

/// The rows of each page, or `None` if the index does not tile the row group.
fn page_rows(offsets: &OffsetIndexMetaData, rows: usize) -> Option<Vec<Range<usize>>> {
    let mut edges = Vec::new();
    for page in offsets.page_locations() {
        edges.push(usize::try_from(page.first_row_index).ok()?);
    }
    edges.push(rows);
    if edges[0] != 0 || !edges.is_sorted_by(|earlier, later| earlier < later) {
        return None;
    }
    Some(edges.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

fn count_pages(
    offsets: &OffsetIndexMetaData,
    selection: &RowSelection,
    metrics: &mut PruneMetrics,
) {
    let pages = offsets.page_locations();
    let read = selection.scan_ranges(pages);
    let all_bytes: u64 = pages
        .iter()
        .map(|page| u64::from(page.compressed_page_size.unsigned_abs()))
        .sum();
    let read_bytes: u64 = read.iter().map(|range| range.end - range.start).sum();
    metrics.pages += pages.len() as u64;
    metrics.pages_skipped_by_page_index += pages.len().saturating_sub(read.len()) as u64;
    metrics.bytes_skipped_by_page_index += all_bytes.saturating_sub(read_bytes);
}

/// A selection that stops early skips the remaining rows, but `intersection` would not.
fn padded(selection: RowSelection, rows: usize) -> RowSelection {
    let covered = selection.row_count() + selection.skipped_row_count();
    let mut selectors = Vec::from(selection);
    selectors.push(RowSelector::skip(rows.saturating_sub(covered)));
    selectors.into()
}
