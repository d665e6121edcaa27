//! The decoder that leaves all I/O to its caller.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use parquet::DecodeResult;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, RowFilter, RowGroupSelection};
use parquet::arrow::push_decoder::{self as upstream, PushBuffers, ScanPlan};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::ChunkReader;

use super::paged::{PagedDecoder, PagedRead};
use super::row_trail::{Cursor, RowTrail};
use super::rows::ChosenRows;
use super::settings::{Forwarded, Output, Prepared, ReadSettings};
use super::{ArrowReaderBuilder, ArrowReaderMetadata, ParquetRecordBatchReader};
use crate::error::{Error, ErrorKind};
use crate::footer::page_check::PageCheck;
use crate::panics::catch_decoder_panic;
use crate::policy::ReadOptions;
use crate::prune::{Predicate, PruneMetrics};

#[doc(hidden)]
#[derive(Debug, Default)]
pub struct PushDecoderInput {
    buffers: Option<PushBuffers>,
    resumed: Option<Resumed>,
}

/// What is left of a decoder that was turned back into a builder.
#[derive(Debug)]
struct Resumed {
    builder: upstream::ParquetPushDecoderBuilder,
    /// Whether the remaining rows have a selection that the caller does not know of.
    was_pruned: bool,
    /// Those that the rows were pruned with.
    options: ReadOptions,
    prune_metrics: PruneMetrics,
}

impl Resumed {
    /// `parquet`'s builder for the remaining rows, if the `settings` as they are now allow going on with it.
    fn go_on(
        self,
        settings: &ReadSettings,
        prepared: &mut Prepared,
    ) -> Result<upstream::ParquetPushDecoderBuilder> {
        let has_new_types = self.builder.schema().fields() != prepared.decoder.schema().fields();
        let has_new_options = self.options != *settings.metadata.options();
        // It would be counted over the remaining row groups, which the caller cannot know after pruning.
        let has_bare_selection =
            settings.rows.selection.is_some() && settings.rows.groups.is_none();
        if has_new_types || (self.was_pruned && (has_new_options || has_bare_selection)) {
            let message = "a resumed decoder keeps its INT96 unit, and after pruning keeps its rebase options \
                           and takes a row selection only with its row groups";
            return Err(Error::new(ErrorKind::Unsupported, message).into());
        }

        // Only `parquet` knows which rows remain, so they are pruned anew only if the caller names them.
        if settings.rows.is_unset() || !self.was_pruned {
            prepared.rows = settings.rows.clone();
            prepared.output.prune_metrics = self.prune_metrics;
        }
        // The caller may have cleared the filter, and then nothing else replaces the old one.
        Ok(self.builder.with_row_filter(RowFilter::new(Vec::new())))
    }
}

/// Builds a [`ParquetPushDecoder`], as [its namesake](upstream::ParquetPushDecoderBuilder) does.
///
/// ```
/// use parquet_rebase::parquet::DecodeResult;
/// use parquet_rebase::{ArrowReaderMetadata, Column, ParquetPushDecoderBuilder};
///
/// let file = bytes::Bytes::from(std::fs::read("testdata/spark-3.5.10-legacy-micros.parquet")?);
/// let fetch = |ranges: &[std::ops::Range<u64>]| ranges.iter().map(|r| file.slice(r.start as usize..r.end as usize)).collect();
///
/// let metadata = ArrowReaderMetadata::load(&file, Default::default())?;
/// let mut builder = ParquetPushDecoderBuilder::new_with_metadata(metadata).with_predicate(Column::new("day").eq("0001-01-01"))?;
/// while let Some(ranges) = builder.pruning_ranges()? {
///     builder.push_pruning_ranges(ranges.clone(), fetch(&ranges))?;
/// }
/// let (mut decoder, mut rows) = (builder.build()?, 0);
/// loop {
///     match decoder.try_decode()? {
///         DecodeResult::NeedsData(ranges) => decoder.push_ranges(ranges.clone(), fetch(&ranges))?,
///         DecodeResult::Data(batch) => rows += batch.num_rows(),
///         DecodeResult::Finished => break,
///     }
/// }
/// assert_eq!(rows, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type ParquetPushDecoderBuilder = ArrowReaderBuilder<PushDecoderInput>;

impl ParquetPushDecoderBuilder {
    /// Starts from a footer.
    ///
    /// # Errors
    /// If its schema has no Arrow form.
    pub fn try_new_decoder(parquet_metadata: Arc<ParquetMetaData>) -> Result<Self> {
        Self::try_new_decoder_with_options(parquet_metadata, ArrowReaderOptions::default())
    }

    /// Starts from a footer, with `parquet`'s options.
    ///
    /// # Errors
    /// As for [`ArrowReaderMetadata::try_new`].
    pub fn try_new_decoder_with_options(
        parquet_metadata: Arc<ParquetMetaData>,
        arrow_reader_options: ArrowReaderOptions,
    ) -> Result<Self> {
        Ok(Self::new_with_metadata(ArrowReaderMetadata::try_new(
            parquet_metadata,
            arrow_reader_options,
        )?))
    }

    /// Uses metadata that is loaded already.
    pub fn new_with_metadata(arrow_reader_metadata: ArrowReaderMetadata) -> Self {
        Self::with_input(PushDecoderInput::default(), arrow_reader_metadata)
    }

    /// Starts with these bytes of the file.
    pub fn with_buffers(mut self, buffers: PushBuffers) -> Self {
        self.input.buffers = Some(buffers);
        self
    }

    /// Reads these row groups, each with a selection of its own.
    pub fn with_row_group_selections(
        mut self,
        row_group_selections: Vec<RowGroupSelection>,
    ) -> Self {
        self.settings.rows.per_group = Some(row_group_selections);
        self
    }

    /// Keeps only the rows that pass `predicate`, and skips what the metadata rules out.
    ///
    /// To skip by bloom filters and by a page index that is not loaded, serve [`Self::pruning_ranges`] before
    /// building. A second predicate narrows the first.
    ///
    /// # Errors
    /// If the predicate does not fit the schema.
    pub fn with_predicate(mut self, predicate: Predicate) -> Result<Self> {
        self.add_predicate(predicate)?;
        Ok(self)
    }

    /// The next byte ranges that would let the predicate skip more, or `None` when there are no more.
    ///
    /// # Errors
    /// If the chosen row groups do not fit the file.
    pub fn pruning_ranges(&self) -> Result<Option<Vec<Range<u64>>>> {
        let ranges = self.settings.missing_ranges()?;
        Ok(if ranges.is_empty() {
            None
        } else {
            Some(ranges)
        })
    }

    /// Hands over the bytes of [`Self::pruning_ranges`].
    ///
    /// # Errors
    /// If the lengths of `data` are not those of `ranges`.
    pub fn push_pruning_ranges(&mut self, ranges: Vec<Range<u64>>, data: Vec<Bytes>) -> Result<()> {
        self.settings.push_ranges(ranges, data)
    }

    /// Builds the decoder.
    ///
    /// # Errors
    /// If the settings do not fit the file.
    pub fn build(self) -> Result<ParquetPushDecoder> {
        let Self {
            input,
            mut settings,
        } = self;
        let mut prepared = settings.prepare()?;
        let mut was_pruned = settings.predicate.is_some();
        let mut paged = None;
        // Only `parquet` can look into its buffers, and knows the rows that remain for a decoder that is resumed.
        if input.buffers.is_none() && input.resumed.is_none() {
            let has_predicate_cache = settings.predicate_cache_size(&prepared.rows) != Some(0);
            let read = PagedRead::plan(&settings, &prepared, has_predicate_cache);
            paged = read
                .map(|read| PagedDecoder::new(read, &prepared.rows).map(Box::new))
                .transpose()?;
        }
        let trail = match input.resumed.is_some() || paged.is_some() {
            true => RowTrail::new(&settings.metadata, None, None),
            false => settings.trail(&prepared.rows),
        };
        let builder = match input.resumed {
            Some(resumed) => {
                was_pruned = resumed.was_pruned;
                resumed.go_on(&settings, &mut prepared)?
            }
            None => upstream::ParquetPushDecoderBuilder::new_with_metadata(prepared.decoder),
        };

        let mut builder = settings.configure(builder, &mut prepared.rows, &trail);
        if let Some(buffers) = input.buffers {
            check_buffers(&buffers, settings.metadata.page_check())?;
            builder = builder.with_buffers(buffers);
        }
        if let Some(selections) = prepared.rows.per_group {
            builder = builder.with_row_group_selections(selections);
        }
        let inner = builder.build()?;

        // From here on `parquet` keeps track of these.
        settings.rows = ChosenRows::default();
        settings.forwarded = Forwarded::default();
        Ok(ParquetPushDecoder {
            paged,
            inner,
            settings,
            was_pruned,
            output: prepared.output,
            cursor: Cursor::new(trail),
            refusal: None,
        })
    }
}

/// Checks the chunks that `buffers` hold whole.
fn check_buffers(buffers: &PushBuffers, check: &PageCheck) -> Result<()> {
    for chunk in check.walks_from(0) {
        if let Ok(bytes) =
            buffers.get_bytes(chunk.position, usize::try_from(chunk.end - chunk.position)?)
        {
            check.check_bytes(chunk.position, &bytes)?;
        }
    }
    Ok(())
}

/// Decodes batches in the proleptic calendar from the bytes that it asks for.
#[derive(Debug)]
pub struct ParquetPushDecoder {
    /// If it is set, it does the work in place of `inner`.
    paged: Option<Box<PagedDecoder>>,
    inner: upstream::ParquetPushDecoder,
    settings: ReadSettings,
    was_pruned: bool,
    pub(super) output: Output,
    cursor: Cursor,
    /// Why a decoded batch was not returned. Going on would skip its rows.
    refusal: Option<Error>,
}

impl ParquetPushDecoder {
    /// The next batch, or the byte ranges that it needs.
    ///
    /// # Errors
    /// If the data is damaged, or a value cannot be rebased. That error then comes again on every call.
    pub fn try_decode(&mut self) -> Result<DecodeResult<RecordBatch>> {
        self.repeat_refusal()?;
        if let Some(paged) = &mut self.paged {
            let decoded = catch_decoder_panic(|| paged.try_decode());
            return decoded.map_err(|error| self.refuse(error));
        }
        let decoded = catch_decoder_panic(|| self.inner.try_decode())
            .map_err(|error| self.output.explain(error))?;
        let DecodeResult::Data(batch) = decoded else {
            return Ok(decoded);
        };
        match self.output.rebaser.apply_at(batch, &mut self.cursor) {
            Ok(rebased) => Ok(DecodeResult::Data(rebased)),
            Err(error) => {
                self.refusal = Some(error.clone());
                Err(error.into())
            }
        }
    }

    fn refuse(&mut self, error: ParquetError) -> ParquetError {
        let error = self.output.explain(error);
        self.refusal = Some(
            Error::find(&error)
                .cloned()
                .unwrap_or_else(|| Error::new(ErrorKind::InvalidFile, error.to_string())),
        );
        error
    }

    fn repeat_refusal(&self) -> Result<()> {
        match &self.refusal {
            Some(error) => Err(error.clone().into()),
            None => Ok(()),
        }
    }

    /// A reader of the next row group, or the byte ranges that it needs.
    ///
    /// # Errors
    /// If the data is damaged, or a filter fails.
    pub fn try_next_reader(&mut self) -> Result<DecodeResult<ParquetRecordBatchReader>> {
        self.repeat_refusal()?;
        if let Some(paged) = &mut self.paged {
            let next = catch_decoder_panic(|| paged.try_next_reader());
            return next.map_err(|error| self.refuse(error));
        }
        let next = catch_decoder_panic(|| self.inner.try_next_reader())
            .map_err(|error| self.output.explain(error))?;
        Ok(match next {
            DecodeResult::Data(reader) => DecodeResult::Data(ParquetRecordBatchReader::new(
                reader,
                self.output.clone(),
                self.cursor.next_group(),
            )),
            DecodeResult::NeedsData(ranges) => DecodeResult::NeedsData(ranges),
            DecodeResult::Finished => DecodeResult::Finished,
        })
    }

    /// Hands over one range of the file.
    ///
    /// # Errors
    /// If the decoder has finished, or the pages contradict the footer.
    pub fn push_range(&mut self, range: Range<u64>, data: Bytes) -> Result<()> {
        self.push_ranges(vec![range], vec![data])
    }

    /// Hands over several ranges of the file.
    ///
    /// # Errors
    /// If the decoder has finished, or the pages contradict the footer.
    pub fn push_ranges(&mut self, ranges: Vec<Range<u64>>, data: Vec<Bytes>) -> Result<()> {
        if let Some(paged) = &mut self.paged {
            return paged.push_ranges(ranges, data);
        }
        self.settings
            .metadata
            .page_check()
            .check_ranges(&ranges, &data)?;
        self.inner.push_ranges(ranges, data)
    }

    /// The bytes that the decoder holds.
    pub fn buffered_bytes(&self) -> u64 {
        self.paged
            .as_ref()
            .map_or(self.inner.buffered_bytes(), |paged| paged.buffered_bytes())
    }

    /// Drops the bytes that the decoder holds.
    pub fn clear_all_ranges(&mut self) {
        match &mut self.paged {
            Some(paged) => paged.clear_all_ranges(),
            None => self.inner.clear_all_ranges(),
        }
    }

    /// Whether the decoder is between row groups, where [`Self::into_builder`] works.
    pub fn is_at_row_group_boundary(&self) -> bool {
        self.paged
            .as_ref()
            .map_or(self.inner.is_at_row_group_boundary(), |paged| {
                paged.is_at_row_group_boundary()
            })
    }

    /// The number of row groups that are not started yet.
    pub fn row_groups_remaining(&self) -> usize {
        self.paged
            .as_ref()
            .map_or(self.inner.row_groups_remaining(), |paged| {
                paged.waiting.len()
            })
    }

    /// The row group that comes next.
    ///
    /// # Errors
    /// If the footer's row counts are invalid.
    pub fn peek_next_row_group(&self) -> Result<Option<usize>> {
        match &self.paged {
            Some(paged) if paged.is_at_row_group_boundary() => {
                paged.rest()?.build()?.peek_next_row_group()
            }
            Some(_) => Ok(None),
            None => self.inner.peek_next_row_group(),
        }
    }

    /// The byte ranges that the rest of the scan may ask for.
    pub fn scan_plan(&self) -> ScanPlan {
        let rest = self
            .paged
            .as_ref()
            .and_then(|paged| paged.rest().ok()?.build().ok());
        rest.as_ref().unwrap_or(&self.inner).scan_plan()
    }

    /// What the predicate ruled out. All zero without one.
    pub fn prune_metrics(&self) -> PruneMetrics {
        self.output.prune_metrics
    }

    /// A builder for the rest of the scan, with the same settings.
    ///
    /// # Errors
    /// Unless the decoder is between row groups.
    pub fn into_builder(self) -> Result<ParquetPushDecoderBuilder> {
        self.repeat_refusal()?;
        let resumed = Resumed {
            builder: match self.paged {
                Some(paged) if paged.is_at_row_group_boundary() => paged.rest()?,
                Some(_) => {
                    return Err(ParquetError::General(
                        "into_builder was called in the middle of a row group".to_owned(),
                    ));
                }
                None => self.inner.into_builder()?,
            },
            was_pruned: self.was_pruned,
            options: self.settings.metadata.options().clone(),
            prune_metrics: self.output.prune_metrics,
        };
        Ok(ArrowReaderBuilder {
            input: PushDecoderInput {
                buffers: None,
                resumed: Some(resumed),
            },
            settings: self.settings,
        })
    }
}
