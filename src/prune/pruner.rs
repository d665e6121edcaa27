//! Decides which row groups and pages a predicate needs. It does no I/O, and keeps whatever it cannot rule out.

use std::ops::Range;

use parquet::arrow::arrow_reader::{RowSelection, RowSelector};
use parquet::bloom_filter::Sbbf;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::metadata::page_index::PageIndexProvider;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;

use super::bind::Check;
use super::summary::LeafTest;
use super::{Bound, Fetched, PruneMetrics};
use crate::footer::page_index::Overlay;
use crate::footer::page_places;
use crate::policy::Decision;

/// A row group, and its rows to read if not all.
pub(crate) type GroupRows = (usize, Option<RowSelection>);

pub(crate) struct Pruner<'a> {
    pub predicate: &'a Bound,
    /// With the bounds as stored.
    pub metadata: &'a ParquetMetaData,
    pub decision: &'a Decision,
    pub fetched: &'a Fetched,
}

impl<'a> Pruner<'a> {
    fn test(&self, check: &'a Check) -> Option<LeafTest<'a>> {
        LeafTest::new(check, self.metadata.file_metadata(), self.decision)
    }

    fn rows(&self, group: usize) -> usize {
        usize::try_from(self.metadata.row_group(group).num_rows()).unwrap_or(0)
    }

    fn may_match(&self, mut may_pass: impl FnMut(&LeafTest) -> bool) -> bool {
        let join = |all: bool, parts: Vec<bool>| {
            if all {
                !parts.contains(&false)
            } else {
                parts.contains(&true)
            }
        };
        self.predicate.fold(
            &mut |check| self.test(check).is_none_or(|test| may_pass(&test)),
            &join,
        )
    }

    fn passes_statistics(&self, group: usize) -> bool {
        self.may_match(|test| {
            test.may_pass(&test.of_chunk(
                self.metadata.row_group(group).column(test.leaf),
                self.rows(group) as u64,
            ))
        })
    }

    /// Adds the ranges of the filters that it lacks to `missing`.
    fn passes_bloom_filters(&self, group: usize, missing: &mut Vec<Range<u64>>) -> bool {
        self.may_match(|test| {
            let chunk = self.metadata.row_group(group).column(test.leaf);
            let summary = test.of_chunk(chunk, self.rows(group) as u64);
            if !test.may_pass(&summary) || !test.is_list() {
                return test.may_pass(&summary);
            }
            match Sbbf::read_from_column_chunk(chunk, self.fetched) {
                Ok(Some(filter)) => return test.may_be_in(&filter, &summary),
                Err(ParquetError::NeedMoreDataRange(range)) => missing.push(range),
                _ => {}
            }
            true
        })
    }

    /// The next byte ranges that would let more be skipped: bloom filters first, then the page index.
    pub fn missing_ranges(&self, groups: impl Iterator<Item = usize>) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        let groups: Vec<usize> = groups
            .filter(|group| {
                self.passes_statistics(*group) && self.passes_bloom_filters(*group, &mut ranges)
            })
            .collect();
        if ranges.is_empty() {
            let (loaded, tested) = (Overlay::over(self.metadata), self.predicate.leaves());
            for group in groups {
                for (leaf, chunk) in self.metadata.row_group(group).columns().iter().enumerate() {
                    ranges.extend(chunk.column_index_range().filter(|_| {
                        tested.contains(&leaf) && loaded.column_index(group, leaf).is_none()
                    }));
                    ranges.extend(
                        chunk
                            .offset_index_range()
                            .filter(|_| loaded.offset_index(group, leaf).is_none()),
                    );
                }
            }
        }
        self.fetched.missing(ranges)
    }

    /// Narrows `groups`, for a read of the leaves `needed`. The page index that it returns lets the reader skip.
    pub fn prune(
        &self,
        groups: Vec<GroupRows>,
        needed: &[usize],
    ) -> (Vec<GroupRows>, Overlay, PruneMetrics) {
        let (mut kept, mut index, mut metrics) = (
            Vec::new(),
            Overlay::over(self.metadata),
            PruneMetrics::default(),
        );
        for (group, chosen) in groups {
            let sizes = needed.iter().map(|leaf| {
                self.metadata
                    .row_group(group)
                    .column(*leaf)
                    .compressed_size()
                    .unsigned_abs()
            });
            let bytes = sizes.fold(0, u64::saturating_add);
            metrics.row_groups += 1;
            metrics.bytes += bytes;
            if !self.passes_statistics(group) {
                metrics.row_groups_skipped_by_statistics += 1;
                metrics.bytes_skipped_by_statistics += bytes;
            } else if !self.passes_bloom_filters(group, &mut Vec::new()) {
                metrics.row_groups_skipped_by_bloom_filter += 1;
                metrics.bytes_skipped_by_bloom_filter += bytes;
            } else {
                self.load_page_index(group, needed, &mut index);
                let pages = self.select_pages(group, &index);
                for offsets in needed
                    .iter()
                    .filter_map(|leaf| index.offset_index(group, *leaf))
                {
                    count_pages(offsets, &pages, &mut metrics);
                }
                let rows = chosen.map_or(pages.clone(), |chosen| {
                    padded(chosen, self.rows(group)).intersection(&pages)
                });
                if rows.selects_any() {
                    kept.push((group, (rows.skipped_row_count() > 0).then_some(rows)));
                }
            }
        }
        (kept, index, metrics)
    }

    /// An index that cannot be decoded, such as an encrypted one, is left out.
    fn load_page_index(&self, group: usize, leaves: &[usize], index: &mut Overlay) {
        for &leaf in leaves {
            let chunk = self.metadata.row_group(group).column(leaf);
            let bytes = |range: Option<Range<u64>>| self.fetched.get(&range?);
            if let Some(decoded) = bytes(chunk.column_index_range())
                .and_then(|bytes| decode_column_index(&bytes, chunk.column_type()).ok())
            {
                index.columns.insert((group, leaf), Some(decoded));
            }
            if let Some(bytes) = bytes(chunk.offset_index_range())
                && let Ok(stored) = decode_offset_index(&bytes)
                && let Some(offsets) = page_places::mended(&stored, chunk)
                && page_rows(&offsets, self.rows(group)).is_some()
            {
                index
                    .offsets
                    .insert((group, leaf), Some(offsets.into_owned()));
            }
        }
    }

    fn select_pages(&self, group: usize, index: &Overlay) -> RowSelection {
        let rows = self.rows(group);
        let uniform = |selected: bool| {
            RowSelection::from(vec![if selected {
                RowSelector::select(rows)
            } else {
                RowSelector::skip(rows)
            }])
        };
        let by_page = |test: &LeafTest| {
            let (bounds, pages) = (
                index.column_index(group, test.leaf)?,
                page_rows(index.offset_index(group, test.leaf)?, rows)?,
            );
            let may_pass = |(page, range): &(usize, Range<usize>)| {
                test.may_pass(&test.of_page(bounds, *page, range.len() as u64))
            };
            let is_aligned = bounds.num_pages() == pages.len() as u64;
            is_aligned.then(|| {
                RowSelection::from_consecutive_ranges(
                    pages
                        .into_iter()
                        .enumerate()
                        .filter(may_pass)
                        .map(|(_, range)| range),
                    rows,
                )
            })
        };
        let mut select = |check| match self.test(check) {
            Some(test)
                if !test.may_pass(&test.of_chunk(
                    self.metadata.row_group(group).column(test.leaf),
                    rows as u64,
                )) =>
            {
                uniform(false)
            }
            test => test
                .as_ref()
                .and_then(by_page)
                .unwrap_or_else(|| uniform(true)),
        };
        let join = |all: bool, parts: Vec<RowSelection>| {
            parts.iter().fold(uniform(all), |joined, part| {
                if all {
                    joined.intersection(part)
                } else {
                    joined.union(part)
                }
            })
        };
        self.predicate.fold(&mut select, &join)
    }
}

/// The rows of each page, or `None` if the index does not tile the row group.
fn page_rows(offsets: &OffsetIndexMetaData, rows: usize) -> Option<Vec<Range<usize>>> {
    let starts = offsets
        .page_locations()
        .iter()
        .map(|page| usize::try_from(page.first_row_index).ok());
    let edges: Vec<usize> = starts.chain([Some(rows)]).collect::<Option<_>>()?;
    (edges[0] == 0 && edges.is_sorted_by(|a, b| a < b))
        .then(|| edges.windows(2).map(|pair| pair[0]..pair[1]).collect())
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
    metrics.pages += pages.len() as u64;
    metrics.pages_skipped_by_page_index += pages.len().saturating_sub(read.len()) as u64;
    metrics.bytes_skipped_by_page_index +=
        all_bytes.saturating_sub(read.iter().map(|range| range.end - range.start).sum());
}

/// A selection that stops early skips the remaining rows, but `intersection` would not.
fn padded(selection: RowSelection, rows: usize) -> RowSelection {
    let rest = rows.saturating_sub(selection.row_count() + selection.skipped_row_count());
    Vec::from(selection)
        .into_iter()
        .chain([RowSelector::skip(rest)])
        .collect()
}
