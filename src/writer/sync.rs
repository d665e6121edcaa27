//! The blocking writer.

use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::{RecordBatch, RecordBatchOptions, RecordBatchWriter};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use parquet::arrow::arrow_writer::{self as upstream, PageStoreFactory};
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaData, RowGroupMetaData};
use parquet::file::properties::WriterProperties;

use super::ArrowWriterOptions;
use super::batch_types::{in_type_of, mismatch};
use super::compatibility::FooterSink;
use super::encoder::Encoders;
use super::layout::Layout;
use super::options::WriterSpec;
use super::own_file::OwnFile;
use super::parallel::{self, ColumnWriterFactory, ParallelFileWriter};
use super::reported::Reported;
use crate::error::Error;

/// Writes batches in the proleptic calendar to a Parquet file, as [its namesake](upstream::ArrowWriter) does,
/// and marks the file with the calendar that it is stored in.
///
/// ```
/// use parquet_rebase::arrow::array::{Date32Array, RecordBatch};
/// use parquet_rebase::parquet::arrow::arrow_reader::ParquetRecordBatchReader as PlainReader;
/// use parquet_rebase::{ArrowWriter, ArrowWriterOptions, WriteOptions};
///
/// let first_day = Date32Array::from(vec![-719_162]); // 0001-01-01
/// let batch = RecordBatch::try_from_iter([("day", std::sync::Arc::new(first_day) as _)])?;
/// let options = ArrowWriterOptions::new().with_rebase_options(WriteOptions::for_spark_2_4("Europe/Paris".parse()?));
/// let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)?;
/// writer.write(&batch)?;
///
/// let stored = PlainReader::try_new(bytes::Bytes::from(writer.into_inner()?), 1)?.next().unwrap()?;
/// assert_eq!(stored["day"].as_ref(), &Date32Array::from(vec![-719_164]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # What differs from `parquet`
///
/// - The footer names the calendar, and calendar keys in your schema or properties are dropped. If those say "legacy", the rows
///   came from a reader that does not rebase, so an ancient value is an error.
/// - Spark trusts its key `org.apache.spark.sql.parquet.row.metadata` over the Parquet schema, and parquet-avro trusts
///   `parquet.avro.schema`. So such a key is dropped when a column's type changes. The key `pandas` is dropped when a timestamp
///   gains or loses its zone, or its nanoseconds.
/// - A supplied Parquet schema may name INT96. One that the values would not be encoded in is refused: a decimal of another
///   width, other nesting, or a null in a required column.
/// - A legacy file, and one with INT96, uses only the parts of the format that old readers know. The pages of its dates and
///   timestamps wait in memory, whatever the page store.
/// - A file with INT96 names its writer `parquet-mr version 1.13.1 (build parquet-rebase-VERSION)`, because Hive takes the
///   INT96 of any other writer for wall clocks. A `created_by` in your properties wins.
/// - A Date64 that does not fit a DATE, or has a time of day, is an error where `parquet` would wrap or cut it.
/// - In a legacy mode, the declared sort order ends before the first rebased column.
/// - [`Self::into_serialized_writer`] returns types of ours, which rebase too.
pub struct ArrowWriter<W: Write> {
    file: File<FooterSink<W>>,
    schema: SchemaRef,
    layout: Layout,
    reported: Reported,
    moved_labels: usize,
}

enum File<W: Write> {
    Stock(Box<upstream::ArrowWriter<W>>),
    Own(Box<OwnFile<W>>),
}

/// Calls the same method on either file writer, or with `.file` on the serialized writer inside ours.
macro_rules! either {
    ($file:expr, .file $($call:tt)*) => {
        match $file {
            File::Stock(writer) => writer$($call)*,
            File::Own(writer) => writer.file$($call)*,
        }
    };
    ($file:expr, $($call:tt)*) => {
        match $file {
            File::Stock(writer) => writer$($call)*,
            File::Own(writer) => writer$($call)*,
        }
    };
}

impl<W: Write + Send> ArrowWriter<W> {
    /// Starts a corrected file.
    ///
    /// # Errors
    /// If Parquet cannot hold the schema.
    pub fn try_new(
        writer: W,
        arrow_schema: SchemaRef,
        props: Option<WriterProperties>,
    ) -> Result<Self> {
        Self::try_new_with_options(
            writer,
            arrow_schema,
            ArrowWriterOptions::new().with_properties(props.unwrap_or_default()),
        )
    }

    /// Starts a file with `options`.
    ///
    /// # Errors
    /// If the schema or the properties do not go with the rebase options. Nothing is written then.
    pub fn try_new_with_options(
        writer: W,
        arrow_schema: SchemaRef,
        options: ArrowWriterOptions,
    ) -> Result<Self> {
        Self::with_spec(writer, arrow_schema, options, &WriterSpec::default())
    }

    pub(crate) fn with_spec(
        writer: W,
        arrow_schema: SchemaRef,
        options: ArrowWriterOptions,
        spec: &WriterSpec,
    ) -> Result<Self> {
        let layout = Layout::new(&arrow_schema, &options, spec)?;
        let writer = layout.sink(writer);
        let file = if layout.needs_our_file_writer() {
            File::Own(Box::new(OwnFile::new(
                writer,
                &layout,
                options.page_store_factory,
            )?))
        } else {
            File::Stock(Box::new(stock_writer(
                writer,
                &layout,
                options.page_store_factory,
            )?))
        };
        Ok(Self {
            file,
            schema: arrow_schema,
            reported: Reported::new(&layout),
            layout,
            moved_labels: 0,
        })
    }

    /// Encodes `batch`, which is not changed.
    ///
    /// # Errors
    /// If a value is refused or the batch does not fit the schema. It adds no rows then, and the writer stays usable.
    /// Also if writing fails.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let encoded = self
            .conformed(batch)
            .and_then(|batch| self.layout.plan.apply_if_needed(batch));
        let moved_labels = self.layout.moved_labels.swap(0, Ordering::Relaxed);
        either!(&mut self.file, .write(&encoded?))?;
        self.moved_labels += moved_labels;
        self.reported
            .update(either!(&self.file, .file.flushed_row_groups()))
    }

    /// `parquet` takes some batches whose types differ from the schema, but finds the others out half way through.
    fn conformed(&self, batch: &RecordBatch) -> Result<RecordBatch, Error> {
        if batch.schema_ref().fields() == self.schema.fields() {
            return Ok(batch.clone());
        }
        let expected = self.schema.fields();
        if batch.num_columns() != expected.len() {
            return Err(mismatch(format!(
                "it has {} columns, not {}",
                batch.num_columns(),
                expected.len()
            )));
        }
        let mut arrays = Vec::with_capacity(expected.len());
        for (field, array) in expected.iter().zip(batch.columns()) {
            let Some(conformed) = in_type_of(field, array) else {
                let details = format!(
                    "found {}, expected {}",
                    array.data_type(),
                    field.data_type()
                );
                return Err(mismatch(details).in_column(field.name()));
            };
            arrays.push(conformed);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
            .map_err(|error| mismatch(error.to_string()))
    }

    /// How many values so far fell on 1582-10-05 to 1582-10-14, and were moved to 1582-10-15.
    pub fn moved_labels(&self) -> usize {
        self.moved_labels
    }

    /// The row groups that are written already, with the bounds of the values that you gave.
    pub fn flushed_row_groups(&self) -> &[RowGroupMetaData] {
        self.reported
            .row_groups(either!(&self.file, .file.flushed_row_groups()))
    }

    /// An estimate of the memory that the open row group takes.
    pub fn memory_size(&self) -> usize {
        either!(&self.file, .memory_size())
    }

    /// An estimate of the encoded size of the open row group.
    pub fn in_progress_size(&self) -> usize {
        either!(&self.file, .in_progress_size())
    }

    /// The rows in the open row group.
    pub fn in_progress_rows(&self) -> usize {
        either!(&self.file, .in_progress_rows())
    }

    /// The bytes written so far.
    pub fn bytes_written(&self) -> usize {
        either!(&self.file, .file.bytes_written())
    }

    /// Writes bytes of the caller's own, such as a custom index, between row groups.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_all(&mut self, buf: &[u8]) -> std::io::Result<()> {
        either!(&mut self.file, .file.write_all(buf))
    }

    /// Flushes the underlying writer.
    ///
    /// # Errors
    /// If writing fails.
    pub fn sync(&mut self) -> std::io::Result<()> {
        match &mut self.file {
            File::Stock(writer) => writer.sync(),
            File::Own(writer) => writer.file.flush(),
        }
    }

    /// Ends the open row group.
    ///
    /// # Errors
    /// If writing fails.
    pub fn flush(&mut self) -> Result<()> {
        either!(&mut self.file, .flush())?;
        self.reported
            .update(either!(&self.file, .file.flushed_row_groups()))
    }

    /// Ends the open row group, before the footer.
    fn flush_last(&mut self) -> Result<()> {
        self.flush()?;
        self.reported
            .check(either!(&self.file, .file.flushed_row_groups()))?;
        self.sink().hold_back();
        Ok(())
    }

    /// Adds an entry to the footer, unless its key names a calendar.
    pub fn append_key_value_metadata(&mut self, kv_metadata: KeyValue) {
        self.reported.note_key(&kv_metadata);
        if let Some(pair) = self.layout.admit(kv_metadata) {
            either!(&mut self.file, .file.append_key_value_metadata(pair));
        }
    }

    /// The underlying writer.
    pub fn inner(&self) -> &W {
        &either!(&self.file, .file.inner()).inner
    }

    /// The underlying writer. Writing to it directly corrupts the file.
    pub fn inner_mut(&mut self) -> &mut W {
        &mut self.sink().inner
    }

    fn sink(&mut self) -> &mut FooterSink<W> {
        either!(&mut self.file, .file.inner_mut())
    }

    /// Finishes the file, and returns the underlying writer.
    ///
    /// # Errors
    /// If writing fails.
    pub fn into_inner(mut self) -> Result<W> {
        self.flush_last()?;
        let mut sink = either!(self.file, .file.into_inner())?;
        sink.release()?;
        Ok(sink.inner)
    }

    /// Ends the open row group, and gives the parts with which columns are encoded on threads of your own.
    ///
    /// Unlike its namesake's, they rebase, and the file takes no other chunks. See [`ColumnWriter`](super::ColumnWriter).
    ///
    /// # Errors
    /// If writing fails.
    pub fn into_serialized_writer(
        mut self,
    ) -> Result<(ParallelFileWriter<W>, ColumnWriterFactory)> {
        self.flush()?;
        let (file, encoders) = match self.file {
            File::Stock(writer) => {
                let (file, stock) = writer.into_serialized_writer()?;
                (file, Encoders::with_stock(&self.layout, stock)?)
            }
            File::Own(writer) => (writer.file, writer.encoders),
        };
        Ok(parallel::split(
            file,
            encoders,
            self.schema,
            self.layout,
            self.reported,
            self.moved_labels,
        ))
    }

    /// Finishes the file, and returns its footer as a reader's `metadata()` gives it: with the bounds of the values that you gave.
    ///
    /// # Errors
    /// If writing fails.
    pub fn finish(&mut self) -> Result<ParquetMetaData> {
        self.flush_last()?;
        let footer = either!(&mut self.file, .file.finish())?;
        let stored = self.sink().release_footer(footer)?;
        self.reported.footer(stored)
    }

    /// As [`Self::finish`], and drops the writer.
    ///
    /// # Errors
    /// If writing fails.
    pub fn close(mut self) -> Result<ParquetMetaData> {
        self.finish()
    }
}

/// `parquet`'s own writer, which alone can encrypt and chunk by content. It encodes with the same checked fields as ours.
fn stock_writer<W: Write + Send>(
    sink: W,
    layout: &Layout,
    page_store: Option<Arc<dyn PageStoreFactory>>,
) -> Result<upstream::ArrowWriter<W>> {
    let schema = Schema::new(layout.fit.checked_fields(|_| true)?.clone());
    let options = upstream::ArrowWriterOptions::new()
        .with_properties(layout.properties.clone())
        .with_parquet_schema(layout.parquet.clone())
        .with_skip_arrow_metadata(true)
        .with_page_store_factory(layout.page_store(page_store));
    upstream::ArrowWriter::try_new_with_options(sink, Arc::new(schema), options)
}

impl<W: Write + Send> RecordBatchWriter for ArrowWriter<W> {
    fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        // `From<ParquetError>` would keep only the message.
        self.write(batch).map_err(|error| {
            Error::find(&error)
                .cloned()
                .map_or_else(|| error.into(), ArrowError::from)
        })
    }

    fn close(self) -> Result<(), ArrowError> {
        self.close()?;
        Ok(())
    }
}

impl<W: Write + Send> fmt::Debug for ArrowWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArrowWriter")
            .field("schema", &self.schema)
            .field("in_progress_rows", &self.in_progress_rows())
            .finish_non_exhaustive()
    }
}
