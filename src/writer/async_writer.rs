//! The async writer.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::async_writer::AsyncFileWriter;
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaData, RowGroupMetaData};
use parquet::file::properties::WriterProperties;

use super::{ArrowWriter, ArrowWriterOptions};

/// An [`ArrowWriter`] that hands each finished row group to an async sink, as
/// [its namesake](parquet::arrow::AsyncArrowWriter) does. Its methods fail as those of [`ArrowWriter`] do.
///
/// ```
/// use parquet_rebase::AsyncArrowWriter;
/// use parquet_rebase::arrow::array::{Date32Array, RecordBatch};
///
/// # futures::executor::block_on(async {
/// let batch = RecordBatch::try_from_iter([("day", std::sync::Arc::new(Date32Array::from(vec![-719_162])) as _)])?;
/// let mut writer = AsyncArrowWriter::try_new(Vec::new(), batch.schema(), None)?;
/// writer.write(&batch).await?;
/// assert_eq!(writer.close().await?.file_metadata().num_rows(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct AsyncArrowWriter<W> {
    encoder: ArrowWriter<Vec<u8>>,
    sink: W,
}

impl<W: AsyncFileWriter> AsyncArrowWriter<W> {
    /// Starts a corrected file.
    pub fn try_new(
        writer: W,
        arrow_schema: SchemaRef,
        props: Option<WriterProperties>,
    ) -> Result<Self> {
        Ok(Self {
            encoder: ArrowWriter::try_new(Vec::new(), arrow_schema, props)?,
            sink: writer,
        })
    }

    /// Starts a file with `options`.
    pub fn try_new_with_options(
        writer: W,
        arrow_schema: SchemaRef,
        options: ArrowWriterOptions,
    ) -> Result<Self> {
        Ok(Self {
            encoder: ArrowWriter::try_new_with_options(Vec::new(), arrow_schema, options)?,
            sink: writer,
        })
    }

    /// See [`ArrowWriter::moved_labels`].
    pub fn moved_labels(&self) -> usize {
        self.encoder.moved_labels()
    }

    /// See [`ArrowWriter::flushed_row_groups`].
    pub fn flushed_row_groups(&self) -> &[RowGroupMetaData] {
        self.encoder.flushed_row_groups()
    }

    /// See [`ArrowWriter::memory_size`].
    pub fn memory_size(&self) -> usize {
        self.encoder.memory_size()
    }

    /// See [`ArrowWriter::in_progress_size`].
    pub fn in_progress_size(&self) -> usize {
        self.encoder.in_progress_size()
    }

    /// See [`ArrowWriter::in_progress_rows`].
    pub fn in_progress_rows(&self) -> usize {
        self.encoder.in_progress_rows()
    }

    /// See [`ArrowWriter::bytes_written`].
    pub fn bytes_written(&self) -> usize {
        self.encoder.bytes_written()
    }

    /// Encodes `batch`, and sends on any row group that it fills.
    pub async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let groups = self.flushed_row_groups().len();
        self.encoder.write(batch)?;
        if self.flushed_row_groups().len() == groups {
            Ok(())
        } else {
            self.send().await
        }
    }

    /// Ends the open row group, and sends it on.
    pub async fn flush(&mut self) -> Result<()> {
        self.encoder.flush()?;
        self.send().await
    }

    /// See [`ArrowWriter::append_key_value_metadata`].
    pub fn append_key_value_metadata(&mut self, kv_metadata: KeyValue) {
        self.encoder.append_key_value_metadata(kv_metadata);
    }

    /// Finishes the file, completes the sink, and returns the footer as [`ArrowWriter::finish`] does.
    pub async fn finish(&mut self) -> Result<ParquetMetaData> {
        let footer = self.encoder.finish()?;
        self.send().await?;
        self.sink.complete().await.map(|()| footer)
    }

    /// As [`Self::finish`], and drops the writer.
    pub async fn close(mut self) -> Result<ParquetMetaData> {
        self.finish().await
    }

    /// The sink. This does not finish the file.
    pub fn into_inner(self) -> W {
        self.sink
    }

    async fn send(&mut self) -> Result<()> {
        self.sink
            .write(std::mem::take(self.encoder.inner_mut()).into())
            .await
    }
}
