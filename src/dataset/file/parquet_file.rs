//! An open Parquet file of a dataset, which is read with limits on what it may ask for.

use std::collections::BTreeSet;
use std::io::Read;

use arrow::buffer::BooleanBuffer;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, RowSelection};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, PageIndexPolicy, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};

use super::splits::{BATCH_ROWS, Batches, Split, boxed};
use crate::dataset::store::{Input, Order};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::extents::bytes_of;
use crate::footer::{damaged, encrypted, limits};
use crate::prune::PruneMetrics;
use crate::reader::decoding::ReadRequest;
use crate::reader::opened_file::OpenedFile;
use crate::reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

type Builder = ParquetRecordBatchReaderBuilder<Input>;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub input: Input,
    pub metadata: ArrowReaderMetadata,
    /// Set if its table has deleted some rows. No read gives those, and no count includes them.
    pub live_rows: Option<BooleanBuffer>,
    /// The other leaves can be read without a key.
    pub encrypted_leaves: BTreeSet<usize>,
}

impl ParquetFile {
    pub fn open(
        input: Input,
        mut arrow_options: ArrowReaderOptions,
        request: ReadRequest,
    ) -> Result<Self> {
        let encrypted_leaves = check_footer(&input)?;
        if !encrypted_leaves.is_empty() {
            arrow_options = arrow_options.with_page_index_policy(PageIndexPolicy::Skip);
        }
        let request = ReadRequest {
            has_limits: true,
            ..request
        };
        let metadata = OpenedFile::load(&input, arrow_options)?.plan(&request)?;
        metadata.check_readable(|leaf| !encrypted_leaves.contains(&leaf))?;
        Ok(Self {
            input,
            metadata,
            live_rows: None,
            encrypted_leaves,
        })
    }

    /// Fails if a leaf that `is_read` is encrypted.
    pub fn refuse_encrypted(&self, is_read: impl Fn(usize) -> bool) -> Result<()> {
        let columns = self.metadata.parquet_schema().columns();
        match self.encrypted_leaves.iter().find(|leaf| is_read(**leaf)).and_then(|leaf| columns.get(*leaf)) {
            Some(column) => Err(Error::new(ErrorKind::Unsupported, "it is encrypted")
                .with_advice("read only the other `columns`, or decrypt the file with the program that wrote it")
                .in_column(&column.path().string())),
            None => Ok(()),
        }
    }

    pub(crate) fn builder(&self) -> Builder {
        self.builder_with(self.live_rows.clone())
    }

    pub(crate) fn builder_of_group(&self, group: usize) -> Builder {
        self.builder_with(self.live_rows_of(group))
            .with_row_groups(vec![group])
    }

    fn builder_with(&self, live_rows: Option<BooleanBuffer>) -> Builder {
        let builder = Builder::new_with_metadata(self.input.clone(), self.metadata.clone());
        match live_rows {
            Some(is_live) => {
                builder.with_row_selection(RowSelection::from_filters(&[is_live.into()]))
            }
            None => builder,
        }
    }

    fn live_rows_of(&self, group: usize) -> Option<BooleanBuffer> {
        let is_live = self.live_rows.as_ref()?;
        let groups = self.metadata.normalized().row_groups();
        let rows = |group: &RowGroupMetaData| group.num_rows().unsigned_abs() as usize;
        Some(is_live.slice(groups[..group].iter().map(rows).sum(), rows(&groups[group])))
    }

    /// The live rows of one row group.
    pub fn rows_of(&self, group: usize) -> u64 {
        match self.live_rows_of(group) {
            Some(is_live) => is_live.count_set_bits() as u64,
            None => self
                .metadata
                .normalized()
                .row_group(group)
                .num_rows()
                .unsigned_abs(),
        }
    }

    /// Finishes a [`Self::builder`], with batches of at most `most_rows` that are bounded in bytes too.
    pub(crate) fn parts(
        &self,
        builder: Builder,
        most_rows: usize,
    ) -> Result<(Vec<Split>, PruneMetrics)> {
        let (reads, metrics) = builder.into_parts()?;
        let mut parts = Vec::new();
        for read in reads {
            let input = self.input.clone();
            let lengths = read
                .ranges()
                .into_iter()
                .map(|range| range.end.saturating_sub(range.start));
            parts.push(Split::new(
                lengths.fold(0, u64::saturating_add),
                move || {
                    let input = input.expecting(read.ranges(), Order::SideBySide);
                    move || Ok(boxed(read.read(input, most_rows)?))
                },
            ));
        }
        Ok((parts, metrics))
    }

    /// The batches of a [`Self::builder`], one part after another.
    pub(crate) fn read(&self, builder: Builder) -> Result<Batches> {
        let (parts, _) = self.parts(builder, BATCH_ROWS)?;
        Ok(Box::new(parts.into_iter().flat_map(|part| (part.start)())))
    }

    pub(crate) fn read_all(&self) -> Result<Batches> {
        self.read(self.builder())
    }

    /// How many rows fit into a batch of bounded size.
    #[cfg(feature = "datafusion")]
    pub fn sample_rows_per_batch(&self) -> Result<usize> {
        let mut fewest = usize::MAX;
        // Our own scan reads such a file, and bounds its batches itself.
        if !self.encrypted_leaves.is_empty() {
            return Ok(fewest);
        }
        for read in self.builder().into_parts()?.0 {
            fewest = fewest.min(read.rows_per_batch(self.input.clone())?);
        }
        Ok(fewest)
    }

    /// Where the last chunk ends. Bloom filters, the page index and the footer follow.
    pub fn data_end(&self) -> u64 {
        let groups = self.metadata.normalized().row_groups().iter();
        let chunks = groups.flat_map(|group| group.columns());
        chunks.map(|chunk| bytes_of(chunk).end).max().unwrap_or(0)
    }

    /// `threads`, or one if the row groups are too short to be worth a thread each.
    pub fn useful_threads(&self, threads: usize) -> usize {
        const FEWEST_ROWS: u64 = 20_000;
        let groups = self.metadata.normalized().num_row_groups() as u64;
        if self.rows() >= FEWEST_ROWS * groups {
            threads
        } else {
            1
        }
    }

    pub fn rows(&self) -> u64 {
        (0..self.metadata.normalized().num_row_groups())
            .map(|group| self.rows_of(group))
            .sum()
    }

    /// If `error` is about text but names no column, reads the file again to find one.
    pub fn with_text_column(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::InvalidText || error.column().is_some() {
            return error;
        }
        match self.check_all_text() {
            Err(with_column) if with_column.kind() == ErrorKind::InvalidText => with_column,
            _ => error,
        }
    }

    fn check_all_text(&self) -> Result<()> {
        let checking = Self {
            metadata: self
                .metadata
                .with_request(&ReadRequest::to_find_invalid_text())?,
            ..self.clone()
        };
        for batch in checking.read_all()? {
            batch?;
        }
        Ok(())
    }
}

/// Refuses a footer that is beyond the limits or encrypted, and returns the leaves that are encrypted.
fn check_footer(input: &Input) -> Result<BTreeSet<usize>> {
    let too_short = || damaged("the file is shorter than its footer".to_owned());
    let tail_start = input
        .len()
        .checked_sub(FOOTER_SIZE as u64)
        .ok_or_else(too_short)?;
    let tail = FooterTail::try_from(input.get_bytes(tail_start, FOOTER_SIZE)?.as_ref())?;
    if tail.is_encrypted_footer() {
        let error = Error::new(ErrorKind::Unsupported, "the file is encrypted");
        return Err(error.with_advice("decrypt it with the program that wrote it"));
    }
    let footer_bytes = tail.metadata_length() as u64;
    let footer_start = tail_start.checked_sub(footer_bytes).ok_or_else(too_short)?;
    input.hold_from(footer_start)?;
    if limits::check(input.get_read(footer_start)?.take(footer_bytes))? {
        return encrypted::leaves(&input.read(footer_start..tail_start)?);
    }
    Ok(BTreeSet::new())
}
