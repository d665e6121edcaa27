//! Writes a file whose columns are encoded on the caller's threads.

use std::fmt;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaData, RowGroupMetaData};
use parquet::file::writer::SerializedFileWriter;

use super::batch_types::{in_type_of, mismatch};
use super::compatibility::FooterSink;
use super::encoder::{ColumnEncoder, EncodedLeaf, Encoders, LeafEncoder};
use super::layout::Layout;
use super::leaf::WriteLeaf;
use super::reported::Reported;
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind};

pub(super) fn split<W: Write>(
    file: SerializedFileWriter<FooterSink<W>>,
    encoders: Encoders,
    schema: SchemaRef,
    layout: Layout,
    reported: Reported,
    moved_labels: usize,
) -> (ParallelFileWriter<W>, ColumnWriterFactory) {
    let shared = Arc::new(FileLayout { schema, layout });
    (
        ParallelFileWriter {
            file,
            shared: shared.clone(),
            reported,
            moved_labels,
        },
        ColumnWriterFactory { encoders, shared },
    )
}

/// Its address tells the columns of one file from those of another, whose calendar may differ.
#[derive(Debug)]
struct FileLayout {
    schema: SchemaRef,
    layout: Layout,
}

/// The place in a file for which a column is encoded.
#[derive(Clone, Debug)]
struct ColumnPlace {
    file: Arc<FileLayout>,
    row_group: usize,
    column: usize,
}

/// Makes the [`ColumnWriter`]s of one file. It comes from [`ArrowWriter::into_serialized_writer`](super::ArrowWriter::into_serialized_writer).
#[derive(Debug)]
pub struct ColumnWriterFactory {
    encoders: Encoders,
    shared: Arc<FileLayout>,
}

impl ColumnWriterFactory {
    /// A writer for each top-level column, for the row group that will have this index in the file.
    ///
    /// # Errors
    /// If `parquet` cannot encode a column.
    pub fn create_column_writers(&self, row_group_index: usize) -> Result<Vec<ColumnWriter>> {
        let FileLayout { schema, layout } = self.shared.as_ref();
        let encoders = self.encoders.start(row_group_index, |_| true)?.columns;
        let mut writers = Vec::with_capacity(encoders.len());
        for (column, (encoder, own_leaves)) in encoders
            .into_iter()
            .zip(leaves::ranges(schema.fields()))
            .enumerate()
        {
            let pending_labels = Arc::new(AtomicUsize::new(0));
            let with_own_count = |leaf: &WriteLeaf| {
                WriteLeaf {
                    moved_labels: pending_labels.clone(),
                    ..leaf.clone()
                }
                .into_op()
            };
            let schema = Arc::new(Schema::new([schema.fields()[column].clone()]));
            writers.push(ColumnWriter {
                place: ColumnPlace {
                    file: self.shared.clone(),
                    row_group: row_group_index,
                    column,
                },
                plan: BatchPlan::new(
                    &schema,
                    layout.leaves[own_leaves]
                        .iter()
                        .map(with_own_count)
                        .collect(),
                ),
                schema,
                encoder,
                pending_labels,
                rows: 0,
                moved_labels: 0,
            });
        }
        Ok(writers)
    }
}

/// Rebases and encodes one top-level column of one row group, on any thread.
///
/// ```
/// use std::sync::Arc;
/// use parquet_rebase::arrow::array::{Date32Array, Int32Array, RecordBatch};
/// use parquet_rebase::parquet::arrow::arrow_reader::ParquetRecordBatchReader as PlainReader;
/// use parquet_rebase::{ArrowWriter, ArrowWriterOptions, WriteOptions};
///
/// let first_day = Arc::new(Date32Array::from(vec![-719_162])); // 0001-01-01
/// let batch = RecordBatch::try_from_iter([("id", Arc::new(Int32Array::from(vec![1])) as _), ("day", first_day as _)])?;
/// let options = ArrowWriterOptions::new().with_rebase_options(WriteOptions::for_spark_2_4("Europe/Paris".parse()?));
/// let (mut file, factory) = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)?.into_serialized_writer()?;
///
/// let mut threads = Vec::new();
/// for (mut writer, array) in factory.create_column_writers(0)?.into_iter().zip(batch.columns().to_vec()) {
///     threads.push(std::thread::spawn(move || {
///         writer.write(&array)?;
///         writer.close()
///     }));
/// }
/// let columns: Result<Vec<_>, _> = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
/// file.append_row_group(columns?)?;
///
/// let stored = PlainReader::try_new(bytes::Bytes::from(file.into_inner()?), 1)?.next().unwrap()?;
/// assert_eq!(stored["day"].as_ref(), &Date32Array::from(vec![-719_164]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ColumnWriter {
    place: ColumnPlace,
    /// Of this column alone.
    schema: SchemaRef,
    plan: BatchPlan<WriteLeaf>,
    encoder: ColumnEncoder,
    /// The leaves add to it while they rebase an array, which may yet be refused.
    pending_labels: Arc<AtomicUsize>,
    rows: usize,
    moved_labels: usize,
}

impl ColumnWriter {
    /// Encodes `array`, which is in the proleptic calendar and is not changed.
    ///
    /// # Errors
    /// If a value is refused or the array does not fit its field. It adds no rows then, and the writer stays usable.
    pub fn write(&mut self, array: &ArrayRef) -> Result<()> {
        let stored = self
            .as_batch(array)
            .and_then(|batch| self.plan.apply_if_needed(batch));
        let moved_labels = self.pending_labels.swap(0, Ordering::Relaxed);
        self.encoder.write(stored?.column(0))?;
        self.rows += array.len();
        self.moved_labels += moved_labels;
        Ok(())
    }

    fn as_batch(&self, array: &ArrayRef) -> Result<RecordBatch, Error> {
        let field = self.schema.field(0);
        let unfit = |details: String| mismatch(details).in_column(field.name());
        let conformed = if array.data_type() == field.data_type() {
            Some(array.clone())
        } else {
            in_type_of(field, array)
        };
        let conformed = conformed.ok_or_else(|| {
            unfit(format!(
                "found {}, expected {}",
                array.data_type(),
                field.data_type()
            ))
        })?;
        RecordBatch::try_new(self.schema.clone(), vec![conformed])
            .map_err(|error| unfit(error.to_string()))
    }

    /// An estimate of the memory that the column takes so far.
    pub fn memory_size(&self) -> usize {
        self.encoder.size(LeafEncoder::memory_size)
    }

    /// An estimate of the encoded size of the column so far.
    pub fn get_estimated_total_bytes(&self) -> usize {
        self.encoder.size(LeafEncoder::encoded_size)
    }

    /// Finishes the column.
    ///
    /// # Errors
    /// If encoding fails.
    pub fn close(self) -> Result<EncodedColumn> {
        let leaves = self
            .encoder
            .leaves
            .into_iter()
            .flatten()
            .map(|leaf| leaf.close());
        Ok(EncodedColumn {
            leaves: leaves.collect::<Result<_>>()?,
            place: self.place,
            rows: self.rows,
            moved_labels: self.moved_labels,
        })
    }
}

/// What a [`ColumnWriter`] has encoded, for [`ParallelFileWriter::append_row_group`].
pub struct EncodedColumn {
    place: ColumnPlace,
    leaves: Vec<EncodedLeaf>,
    rows: usize,
    moved_labels: usize,
}

/// A file that takes only the columns of its own [`ColumnWriterFactory`], so that its calendar marks stay true.
pub struct ParallelFileWriter<W: Write> {
    file: SerializedFileWriter<FooterSink<W>>,
    shared: Arc<FileLayout>,
    reported: Reported,
    moved_labels: usize,
}

impl<W: Write + Send> ParallelFileWriter<W> {
    /// Writes the next row group. `columns` are all those of one call of [`ColumnWriterFactory::create_column_writers`], in order.
    ///
    /// # Errors
    /// If they are for another file or row group, or differ in their rows. Nothing is written then. Also if writing fails.
    pub fn append_row_group(&mut self, columns: Vec<EncodedColumn>) -> Result<()> {
        self.check(&columns)?;
        let mut group = self.file.next_row_group()?;
        for column in columns {
            self.moved_labels += column.moved_labels;
            for leaf in column.leaves {
                leaf.append_to(&mut group)?;
            }
        }
        group.close()?;
        self.reported.update(self.file.flushed_row_groups())
    }

    fn check(&self, columns: &[EncodedColumn]) -> Result<(), Error> {
        let fields = self.shared.schema.fields();
        let refusal = |message: String| Error::new(ErrorKind::SchemaMismatch, message);
        if columns.len() != fields.len() {
            return Err(refusal(format!(
                "a row group needs {} columns, not {}",
                fields.len(),
                columns.len()
            )));
        }
        let next_group = self.file.flushed_row_groups().len();
        for (position, (column, field)) in columns.iter().zip(fields).enumerate() {
            let ColumnPlace {
                file,
                row_group,
                column: own_position,
            } = &column.place;
            let fault = if !Arc::ptr_eq(file, &self.shared) {
                "it was encoded for another file".to_owned()
            } else if *own_position != position {
                format!("the column {own_position} stands in its place")
            } else if *row_group != next_group {
                format!(
                    "it was encoded for the row group {row_group}, but the next is {next_group}"
                )
            } else if column.rows != columns[0].rows {
                format!(
                    "it has {} rows, but the first column has {}",
                    column.rows, columns[0].rows
                )
            } else {
                continue;
            };
            return Err(refusal(fault).in_column(field.name()));
        }
        Ok(())
    }

    /// How many values so far fell on 1582-10-05 to 1582-10-14, and were moved to 1582-10-15.
    pub fn moved_labels(&self) -> usize {
        self.moved_labels
    }

    /// The row groups that are written already, with the bounds of the values that you gave.
    pub fn flushed_row_groups(&self) -> &[RowGroupMetaData] {
        self.reported.row_groups(self.file.flushed_row_groups())
    }

    /// The sink. Writing to it would damage the file.
    pub fn inner_mut(&mut self) -> &mut W {
        &mut self.file.inner_mut().inner
    }

    /// The bytes written so far.
    pub fn bytes_written(&self) -> usize {
        self.file.bytes_written()
    }

    /// Adds an entry to the footer, unless its key names a calendar.
    pub fn append_key_value_metadata(&mut self, kv_metadata: KeyValue) {
        self.reported.note_key(&kv_metadata);
        if let Some(pair) = self.shared.layout.admit(kv_metadata) {
            self.file.append_key_value_metadata(pair);
        }
    }

    /// Finishes the file, and returns the underlying writer.
    ///
    /// # Errors
    /// If writing fails.
    pub fn into_inner(mut self) -> Result<W> {
        self.reported.check(self.file.flushed_row_groups())?;
        self.file.inner_mut().hold_back();
        let mut sink = self.file.into_inner()?;
        sink.release()?;
        Ok(sink.inner)
    }

    /// Finishes the file, and returns its footer as [`ArrowWriter::finish`](super::ArrowWriter::finish) does.
    ///
    /// # Errors
    /// If writing fails.
    pub fn close(mut self) -> Result<ParquetMetaData> {
        self.reported.check(self.file.flushed_row_groups())?;
        self.file.inner_mut().hold_back();
        let footer = self.file.finish()?;
        self.reported
            .footer(self.file.inner_mut().release_footer(footer)?)
    }
}

impl fmt::Debug for ColumnWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ColumnWriter")
            .field("field", self.schema.field(0))
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for EncodedColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EncodedColumn")
            .field("column", &self.place.column)
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}

impl<W: Write> fmt::Debug for ParallelFileWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParallelFileWriter")
            .field("schema", &self.shared.schema)
            .finish_non_exhaustive()
    }
}
