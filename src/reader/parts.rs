//! Splits a read into parts that know their bytes, so that each can be fetched and decoded on its own.

use std::ops::Range;
use std::sync::Arc;

use parquet::arrow::arrow_reader as upstream;
use parquet::errors::Result;
use parquet::file::reader::ChunkReader;

use super::batch_size::{ChunkRanges, RowSizes};
use super::checked::CheckedInput;
use super::rows::ChosenRows;
use super::settings::{Output, Prepared, ReadSettings};
use super::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use crate::footer::extents::bytes_of;
use crate::prune::{GroupRows, PruneMetrics};

/// Row groups are put together until a part has this many rows or bytes, so that tiny ones still give full batches.
const PART_ROWS: u64 = 64 << 10;
const PART_BYTES: u64 = 8 << 20;

/// One or more row groups of a read that has been pruned.
pub(crate) struct ReadPart {
    shared: Arc<SharedRead>,
    groups: Vec<GroupRows>,
}

struct SharedRead {
    settings: ReadSettings,
    decoder: upstream::ArrowReaderMetadata,
    output: Output,
    leaves: Vec<usize>,
}

impl<T: ChunkReader + 'static> ParquetRecordBatchReaderBuilder<T> {
    /// The read in parts that can be read apart, and what its predicate has ruled out.
    pub(crate) fn into_parts(self) -> Result<(Vec<ReadPart>, PruneMetrics)> {
        ReadPart::all(self.settings)
    }
}

impl ReadPart {
    /// The parts in the order of their rows, and what pruning has ruled out. A limit applies to each part.
    pub(super) fn all(settings: ReadSettings) -> Result<(Vec<Self>, PruneMetrics)> {
        let Prepared {
            decoder,
            rows,
            output,
        } = settings.prepare()?;
        let footer = settings.metadata.normalized().clone();
        let metrics = output.prune_metrics;
        let shared = Arc::new(SharedRead {
            leaves: settings.leaves_in(&output.read_leaves),
            settings,
            decoder,
            output,
        });

        let mut parts = Vec::new();
        let mut part_rows = 0_u64;
        let mut part_bytes = 0_u64;
        for (group, selection) in rows.by_group(&footer)? {
            if parts.is_empty() || part_rows >= PART_ROWS || part_bytes >= PART_BYTES {
                parts.push(Self {
                    shared: shared.clone(),
                    groups: Vec::new(),
                });
                part_rows = 0;
                part_bytes = 0;
            }
            let chunks = footer.row_group(group);
            part_rows = part_rows.saturating_add(chunks.num_rows().unsigned_abs());
            for leaf in &shared.leaves {
                part_bytes = part_bytes.saturating_add(chunks.column(*leaf).byte_range().1);
            }
            if let Some(part) = parts.last_mut() {
                part.groups.push((group, selection));
            }
        }
        Ok((parts, metrics))
    }

    /// The bytes that [`Self::read`] will ask for.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let chunks = self.chunks().into_iter();
        chunks.flat_map(|chunk| chunk.ranges).collect()
    }

    /// How many of its rows fit into a batch of bounded size.
    pub fn rows_per_batch(&self, input: impl ChunkReader) -> Result<usize> {
        let metadata = &self.shared.settings.metadata;
        let sizes = RowSizes {
            input: Arc::new(CheckedInput::new(
                input,
                Arc::new(metadata.page_check().following_shared_prefixes()),
            )),
            footer: metadata.normalized(),
        };
        Ok(sizes.rows_per_batch(&self.chunks())?)
    }

    /// Reads it in batches of at most `most_rows`, which are bounded in bytes too.
    pub fn read(
        self,
        input: impl ChunkReader + Clone + 'static,
        most_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        let mut settings = self.shared.settings.clone();
        settings.forwarded.batch_size = Some(self.rows_per_batch(input.clone())?.min(most_rows));
        settings.rows = ChosenRows::of_groups(self.groups);
        let prepared = Prepared {
            decoder: self.shared.decoder.clone(),
            rows: settings.rows.clone(),
            output: self.shared.output.clone(),
        };
        ParquetRecordBatchReader::of_prepared(input, settings, prepared)
    }

    fn chunks(&self) -> Vec<ChunkRanges> {
        let mut chunks = Vec::new();
        for rows in &self.groups {
            for &leaf in &self.shared.leaves {
                chunks.push(ChunkRanges {
                    group: rows.0,
                    leaf,
                    ranges: self.ranges_in_chunk(rows, leaf),
                });
            }
        }
        chunks
    }

    /// The whole chunk, or if its pages are indexed, its dictionary and each run of pages with chosen rows.
    fn ranges_in_chunk(&self, (group, selection): &GroupRows, leaf: usize) -> Vec<Range<u64>> {
        let footer = self.shared.decoder.metadata();
        let mut before_pages = bytes_of(footer.row_group(*group).column(leaf));
        let mut pages = Vec::new();
        if let Some(selection) = selection
            && let Some(locations) = footer.page_index_for_row_group(*group).page_locations(leaf)
            && let Some(first) = locations.first()
        {
            before_pages.end = first.offset.unsigned_abs();
            pages = selection.scan_ranges(locations);
        }

        let mut runs = vec![before_pages];
        for page in pages {
            match runs.last_mut() {
                Some(run) if run.end == page.start => run.end = page.end,
                _ => runs.push(page),
            }
        }
        runs
    }
}
