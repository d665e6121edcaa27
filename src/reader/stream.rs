//! The async reader.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::async_input::AsyncFileReader;
use super::row_trail::Cursor;
use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use futures::{Stream, StreamExt};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, RowGroupSelection};
use parquet::arrow::async_reader::{self as upstream};
use parquet::bloom_filter::Sbbf;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaDataReader;

use super::checked_async::{CheckedAsyncInput, Lent};
use super::settings::{Output, Prepared};
use super::{ArrowReaderBuilder, ArrowReaderMetadata, ParquetRecordBatchReader};
use crate::panics::{catch_async_decoder_panic, catch_decoder_panic};
use crate::prune::{Predicate, PruneMetrics};

#[doc(hidden)]
#[derive(Debug)]
pub struct AsyncReader<T>(T);

/// Builds a [`ParquetRecordBatchStream`], as [its namesake](upstream::ParquetRecordBatchStreamBuilder) does.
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
        let Prepared {
            decoder,
            mut rows,
            output,
        } = self.settings.prepare()?;
        let input = CheckedAsyncInput {
            input: self.input.0,
            check: self.settings.metadata.page_check().clone(),
        };
        let builder = upstream::ParquetRecordBatchStreamBuilder::new_with_metadata(input, decoder);
        let trail = self.settings.trail(&rows);
        let mut builder = self.settings.configure(builder, &mut rows, &trail);
        if let Some(selections) = rows.per_group {
            builder = builder.with_row_group_selections(selections);
        }
        let inner = builder.build()?;
        Ok(ParquetRecordBatchStream {
            schema: output.rebaser.output_schema(inner.schema()),
            inner: Some(inner),
            cursor: Cursor::new(trail),
            output,
        })
    }
}

/// A stream of batches in the proleptic calendar. It ends after an error.
pub struct ParquetRecordBatchStream<T> {
    inner: Option<upstream::ParquetRecordBatchStream<CheckedAsyncInput<T>>>,
    schema: SchemaRef,
    output: Output,
    cursor: Cursor,
}

impl<T> ParquetRecordBatchStream<T> {
    /// The schema of the batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// What the predicate ruled out. All zero without one.
    pub fn prune_metrics(&self) -> PruneMetrics {
        self.output.prune_metrics
    }
}

impl<T: AsyncFileReader + Unpin + Send + 'static> ParquetRecordBatchStream<T> {
    /// Fetches the next row group, to be decoded without further I/O.
    ///
    /// # Errors
    /// If fetching or a filter fails.
    pub async fn next_row_group(&mut self) -> Result<Option<ParquetRecordBatchReader>> {
        let Some(inner) = &mut self.inner else {
            return Ok(None);
        };
        match catch_async_decoder_panic(inner.next_row_group()).await {
            Ok(Some(reader)) => Ok(Some(ParquetRecordBatchReader::new(
                reader,
                self.output.clone(),
                self.cursor.next_group(),
            ))),
            Ok(None) => Ok(None),
            Err(error) => {
                self.inner = None;
                Err(self.output.explain(error))
            }
        }
    }
}

impl<T: AsyncFileReader + Unpin + Send + 'static> Stream for ParquetRecordBatchStream<T> {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(inner) = &mut self.inner else {
            return Poll::Ready(None);
        };
        let polled = catch_decoder_panic(|| Ok::<_, ParquetError>(inner.poll_next_unpin(context)));
        let batch = match polled {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(None)) => return Poll::Ready(None),
            Ok(Poll::Ready(Some(Ok(decoded)))) => {
                let Self { output, cursor, .. } = &mut *self;
                output
                    .rebaser
                    .apply_at(decoded, cursor)
                    .map_err(ParquetError::from)
            }
            Ok(Poll::Ready(Some(Err(error)))) | Err(error) => Err(self.output.explain(error)),
        };
        if batch.is_err() {
            self.inner = None;
        }
        Poll::Ready(Some(batch))
    }
}

impl<T> fmt::Debug for ParquetRecordBatchStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParquetRecordBatchStream")
            .field("inner", &self.inner)
            .finish_non_exhaustive()
    }
}
