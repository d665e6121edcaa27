//! The async reader.

use std::fmt;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use futures::Stream;
use futures::future::BoxFuture;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, RowGroupSelection};
use parquet::bloom_filter::Sbbf;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaDataReader;

use super::async_input::AsyncFileReader;
use super::lent::Lent;
use super::push::{ParquetPushDecoder, PushDecoderInput};
use super::{ArrowReaderBuilder, ArrowReaderMetadata, ParquetRecordBatchReader};
use crate::prune::{Predicate, PruneMetrics};

#[doc(hidden)]
#[derive(Debug)]
pub struct AsyncReader<T>(T);

/// Builds a [`ParquetRecordBatchStream`], as [`parquet`'s](parquet::arrow::ParquetRecordBatchStreamBuilder) does.
///
/// ```
/// use futures::TryStreamExt;
/// use parquet_rebase::{Column, ParquetRecordBatchStreamBuilder};
///
/// # futures::executor::block_on(async {
/// let file = std::io::Cursor::new(std::fs::read("testdata/spark-3.5.10-legacy-micros.parquet")?);
/// let builder = ParquetRecordBatchStreamBuilder::new(file).await?;
/// let mut stream = builder.with_predicate(Column::new("day").eq("0001-01-01")).await?.build()?;
/// assert_eq!(stream.try_next().await?.unwrap().num_rows(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
/// ```
pub type ParquetRecordBatchStreamBuilder<T> = ArrowReaderBuilder<AsyncReader<T>>;

impl<T: AsyncFileReader + Send + 'static> ParquetRecordBatchStreamBuilder<T> {
    /// Reads the footer of `input`.
    ///
    /// # Errors
    /// If the input is not a whole Parquet file.
    pub async fn new(input: T) -> Result<Self> {
        Self::new_with_options(input, ArrowReaderOptions::default()).await
    }

    /// Reads the footer of `input`, with `parquet`'s options.
    ///
    /// # Errors
    /// As for [`ArrowReaderMetadata::load`].
    pub async fn new_with_options(mut input: T, options: ArrowReaderOptions) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load_async(&mut input, options).await?;
        Ok(Self::new_with_metadata(input, metadata))
    }

    /// Uses metadata that is loaded already.
    pub fn new_with_metadata(input: T, metadata: ArrowReaderMetadata) -> Self {
        Self::with_input(AsyncReader(input), metadata)
    }

    /// A chunk's bloom filter. It is `None` too if the filter may hold hybrid values.
    ///
    /// # Errors
    /// If there is no such chunk, or its filter cannot be read.
    pub async fn get_row_group_column_bloom_filter(
        &mut self,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<Sbbf>> {
        let chunk = self
            .settings
            .metadata
            .try_metadata()?
            .column_chunk(row_group_idx, column_idx)?;
        Sbbf::read_from_column_chunk_async(chunk, &mut Lent(&mut self.input.0)).await
    }

    /// The dictionary of a BYTE_ARRAY chunk.
    ///
    /// # Errors
    /// If there is no such chunk, or its dictionary cannot be read.
    pub async fn get_column_chunk_dictionary(
        &mut self,
        row_group_idx: usize,
        column_idx: usize,
    ) -> Result<Option<ArrayRef>> {
        let metadata = self.settings.metadata.normalized();
        ParquetMetaDataReader::read_column_dictionary_async(
            &mut Lent(&mut self.input.0),
            metadata,
            row_group_idx,
            column_idx,
        )
        .await
    }

    /// Reads these row groups, each with a selection of its own.
    pub fn with_row_group_selections(
        mut self,
        row_group_selections: Vec<RowGroupSelection>,
    ) -> Self {
        self.settings.rows.per_group = Some(row_group_selections);
        self
    }

    /// Keeps only the rows that pass `predicate`. Row groups and pages that hold none are never fetched.
    ///
    /// It fetches the bloom filters and page index that can help. A second predicate narrows the first.
    ///
    /// # Errors
    /// If the predicate does not fit the schema, or fetching fails.
    pub async fn with_predicate(mut self, predicate: Predicate) -> Result<Self> {
        self.add_predicate(predicate)?;
        loop {
            let ranges = self.settings.missing_ranges()?;
            if ranges.is_empty() {
                return Ok(self);
            }
            let data = self.input.0.get_byte_ranges(ranges.clone()).await?;
            self.settings.push_ranges(ranges, data)?;
        }
    }

    /// Builds the stream.
    ///
    /// # Errors
    /// If the settings do not fit the file.
    pub fn build(self) -> Result<ParquetRecordBatchStream<T>> {
        let Self { input, settings } = self;
        let (mask, stored_leaves) = (
            &settings.projection,
            settings.metadata.parquet_schema().num_columns(),
        );
        let is_read = |leaf| {
            if leaf < stored_leaves {
                mask.leaf_included(leaf)
            } else {
                *mask == ProjectionMask::all()
            }
        };
        let decoded = Schema::new(
            settings
                .metadata
                .decoder()
                .schema()
                .fields()
                .filter_leaves(|leaf, _| is_read(leaf)),
        );
        let decoder = ArrowReaderBuilder {
            input: PushDecoderInput::default(),
            settings,
        }
        .build()?;
        Ok(ParquetRecordBatchStream {
            schema: decoder.output.rebaser.output_schema(&decoded),
            decoder,
            input: Input::Idle(input.0),
        })
    }
}

/// A stream of batches in the proleptic calendar. It ends after an error.
pub struct ParquetRecordBatchStream<T> {
    decoder: ParquetPushDecoder,
    input: Input<T>,
    schema: SchemaRef,
}

enum Input<T> {
    Idle(T),
    /// The request has the input, and gives it back with the bytes of these ranges.
    Fetching(Vec<Range<u64>>, BoxFuture<'static, Result<(T, Vec<Bytes>)>>),
    Ended,
}

impl<T> ParquetRecordBatchStream<T> {
    /// The schema of the batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// What the predicate ruled out. All zero without one.
    pub fn prune_metrics(&self) -> PruneMetrics {
        self.decoder.prune_metrics()
    }
}

impl<T: AsyncFileReader + Unpin + Send + 'static> ParquetRecordBatchStream<T> {
    /// Fetches the next row group, to be decoded without further I/O.
    ///
    /// # Errors
    /// If fetching or a filter fails.
    pub async fn next_row_group(&mut self) -> Result<Option<ParquetRecordBatchReader>> {
        std::future::poll_fn(|context| {
            self.poll_decoder(context, ParquetPushDecoder::try_next_reader)
        })
        .await
    }

    /// Fetches what the decoder asks for, until `step` has its result. An error leaves the input ended.
    fn poll_decoder<R: fmt::Debug>(
        &mut self,
        context: &mut Context<'_>,
        step: fn(&mut ParquetPushDecoder) -> Result<DecodeResult<R>>,
    ) -> Poll<Result<Option<R>>> {
        loop {
            match std::mem::replace(&mut self.input, Input::Ended) {
                Input::Ended => return Poll::Ready(Ok(None)),
                Input::Idle(mut input) => match step(&mut self.decoder)? {
                    DecodeResult::Finished => {}
                    DecodeResult::Data(result) => {
                        self.input = Input::Idle(input);
                        return Poll::Ready(Ok(Some(result)));
                    }
                    DecodeResult::NeedsData(ranges) => {
                        let asked = ranges.clone();
                        let request = async move {
                            input.get_byte_ranges(asked).await.map(|data| (input, data))
                        };
                        self.input = Input::Fetching(ranges, Box::pin(request));
                    }
                },
                Input::Fetching(ranges, mut request) => {
                    let Poll::Ready((input, data)) = request.as_mut().poll(context)? else {
                        self.input = Input::Fetching(ranges, request);
                        return Poll::Pending;
                    };
                    self.decoder.push_ranges(ranges, data)?;
                    self.input = Input::Idle(input);
                }
            }
        }
    }
}

impl<T: AsyncFileReader + Unpin + Send + 'static> Stream for ParquetRecordBatchStream<T> {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_decoder(context, ParquetPushDecoder::try_decode)
            .map(Result::transpose)
    }
}

impl<T> fmt::Debug for ParquetRecordBatchStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParquetRecordBatchStream")
            .field("decoder", &self.decoder)
            .finish_non_exhaustive()
    }
}
