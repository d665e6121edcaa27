//! The page path without I/O, for the push and async readers. It goes row group by row group, and asks for the bytes of each step.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use parquet::DecodeResult;
use parquet::arrow::push_decoder::{self as upstream, PushBuffers};
use parquet::errors::{ParquetError, Result};

use super::fetched::Fetched;
use super::read::{PagedRead, Rows};
use super::selection::Window;
use crate::footer::extents::bytes_of;
use crate::prune::GroupRows;
use crate::reader::batches::ParquetRecordBatchReader;
use crate::reader::row_trail::RowTrail;
use crate::reader::rows::ChosenRows;

#[derive(Debug)]
pub(in crate::reader) struct PagedDecoder {
    read: PagedRead,
    /// The row groups that are not started.
    pub waiting: VecDeque<GroupRows>,
    /// Whether the caller chose the rows by row group. `parquet` keeps the two forms apart.
    is_chosen_by_group: bool,
    window: Window,
    /// The row group that waits for bytes, and its next step: each filter, then the window, then the batches.
    started: Option<(Rows, usize)>,
    /// Set while [`Self::try_decode`] hands out the batches of a row group.
    batches: Option<ParquetRecordBatchReader>,
    fetched: Fetched,
}

impl PagedDecoder {
    pub fn new(read: PagedRead, rows: &ChosenRows) -> Result<Self> {
        Ok(Self {
            waiting: rows.by_group(read.decoder.metadata())?.into(),
            is_chosen_by_group: rows.per_group.is_some(),
            window: read.window(),
            started: None,
            batches: None,
            fetched: Fetched::default(),
            read,
        })
    }

    pub fn try_decode(&mut self) -> Result<DecodeResult<RecordBatch>> {
        loop {
            if let Some(batches) = &mut self.batches
                && let Some(batch) = batches.next().transpose()?
            {
                return Ok(DecodeResult::Data(batch));
            }
            self.batches = None;
            match self.try_next_reader()? {
                DecodeResult::Data(batches) => self.batches = Some(batches),
                DecodeResult::NeedsData(ranges) => return Ok(DecodeResult::NeedsData(ranges)),
                DecodeResult::Finished => return Ok(DecodeResult::Finished),
            }
        }
    }

    pub fn try_next_reader(&mut self) -> Result<DecodeResult<ParquetRecordBatchReader>> {
        if let Some(batches) = self.batches.take() {
            return Ok(DecodeResult::Data(batches));
        }
        let filters = self.read.filters.len();
        while let Some((mut rows, step)) = self.started.take().or_else(|| self.start_next()) {
            let count = self.read.count(&rows);
            if count == 0 {
                self.release(&rows);
                continue;
            }
            if step == filters {
                self.window.cut(&mut rows.selection, count);
                self.started = Some((rows, step + 1));
                continue;
            }

            let mask = self
                .read
                .filters
                .get(step)
                .map_or(&self.read.settings.projection, |filter| &filter.projection);
            let (mut input, mut missing) = (Fetched::default(), Vec::new());
            for range in self.read.ranges(mask, &rows) {
                match self.fetched.covering(&range) {
                    Some(bytes) => input.add(
                        range.start,
                        bytes.slice(..(range.end - range.start) as usize),
                    ),
                    None => missing.push(range),
                }
            }
            if !missing.is_empty() {
                self.started = Some((rows, step));
                return Ok(DecodeResult::NeedsData(missing));
            }
            if step > filters {
                let batches = self
                    .read
                    .open(mask, Arc::new(input), &rows, Arc::default())?;
                self.release(&rows);
                return Ok(DecodeResult::Data(batches));
            }
            self.read.filter(
                step,
                Arc::new(input),
                &mut rows,
                self.window,
                Arc::default(),
            )?;
            self.started = Some((rows, step + 1));
        }
        Ok(DecodeResult::Finished)
    }

    fn start_next(&mut self) -> Option<(Rows, usize)> {
        if self.window.limit == Some(0) {
            self.waiting.clear();
        }
        let (group, selection) = self.waiting.pop_front()?;
        Some((
            Rows {
                groups: vec![group],
                selection,
            },
            0,
        ))
    }

    /// Drops the parts that lie within the row group of `rows`.
    fn release(&mut self, rows: &Rows) {
        let chunks = || {
            rows.groups
                .iter()
                .flat_map(|group| self.read.decoder.metadata().row_group(*group).columns())
                .map(bytes_of)
        };
        if let (Some(start), Some(end)) = (
            chunks().map(|chunk| chunk.start).min(),
            chunks().map(|chunk| chunk.end).max(),
        ) {
            self.fetched
                .0
                .retain(|position, bytes| *position < start || position + bytes.len() as u64 > end);
        }
    }

    pub fn push_ranges(&mut self, ranges: Vec<Range<u64>>, data: Vec<Bytes>) -> Result<()> {
        let lengths = data.iter().map(|bytes| Some(bytes.len() as u64));
        if !ranges
            .iter()
            .map(|range| range.end.checked_sub(range.start))
            .eq(lengths)
        {
            return Err(ParquetError::General(
                "the bytes that were pushed are fewer or more than their ranges".to_owned(),
            ));
        }
        self.read.check.check_ranges(&ranges, &data)?;
        for (range, bytes) in ranges.into_iter().zip(data) {
            self.fetched.add(range.start, bytes);
        }
        Ok(())
    }

    pub fn buffered_bytes(&self) -> u64 {
        self.fetched
            .0
            .values()
            .map(|bytes| bytes.len() as u64)
            .sum()
    }

    pub fn clear_all_ranges(&mut self) {
        self.fetched.0.clear();
    }

    pub fn is_at_row_group_boundary(&self) -> bool {
        self.started.is_none() && self.batches.is_none()
    }

    /// `parquet`'s builder for the rest of the read, with the bytes that have been pushed.
    pub fn rest(&self) -> Result<upstream::ParquetPushDecoderBuilder> {
        let started = self
            .started
            .iter()
            .map(|(rows, _)| (rows.groups[0], rows.selection.clone()));
        let mut rows = ChosenRows::of_groups(started.chain(self.waiting.iter().cloned()).collect());
        if !self.is_chosen_by_group {
            rows = rows.across_groups(self.read.decoder.metadata())?;
        }
        let mut settings = self.read.settings.clone();
        // The window has moved past a row group that waits for the bytes of its batches.
        let is_cut = self
            .started
            .as_ref()
            .is_some_and(|(_, step)| *step > self.read.filters.len());
        if !is_cut {
            (settings.forwarded.offset, settings.forwarded.limit) =
                (Some(self.window.offset), self.window.limit);
        } else {
            (settings.forwarded.offset, settings.forwarded.limit) = (None, None);
        }
        let mut buffers = PushBuffers::new(u64::MAX);
        for (start, bytes) in &self.fetched.0 {
            buffers.push_range(*start..start + bytes.len() as u64, bytes.clone())?;
        }
        let builder =
            upstream::ParquetPushDecoderBuilder::new_with_metadata(self.read.decoder.clone())
                .with_buffers(buffers);
        let builder = settings.configure(
            builder,
            &mut rows,
            &RowTrail::new(&settings.metadata, None, None),
        );
        Ok(match rows.per_group {
            Some(selections) => builder.with_row_group_selections(selections),
            None => builder,
        })
    }
}
