//! Reads the files of a dataset as one table.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, RecordBatchReader, UInt32Array, new_null_array};
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::{FieldRef, Schema, SchemaRef};
use arrow::error::ArrowError;
use parquet::arrow::ProjectionMask;

use super::names::Names;
use super::source::{BATCH_ROWS, Batches, Source, about_file, boxed};
use super::{DataFile, Dataset};
use crate::error::{Error, ErrorKind, Result};
use crate::prune::{Bound, Predicate, PruneMetrics, find_field, unknown_column};
use crate::reader::ParquetRecordBatchReaderBuilder;
use crate::resolve::conform::{Conformer, Matching};
use crate::resolve::merge::SchemaMerger;

/// Which columns and rows a [`Scan`] returns. The default is all.
///
/// ```
/// use parquet_rebase::Column;
/// use parquet_rebase::dataset::{Dataset, ScanOptions};
///
/// let dataset = Dataset::open(["testdata/spark-2.4.8-millis.parquet", "testdata/spark-4.3.0-legacy.avro"])?;
/// let options = ScanOptions::new().with_columns(["id"]).with_predicate(Column::new("day").eq("0001-01-01"));
/// assert_eq!(dataset.scan(options)?.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 2);
/// # Ok::<(), parquet_rebase::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ScanOptions {
    columns: Option<Vec<String>>,
    predicate: Option<Predicate>,
    limit: Option<usize>,
}

impl ScanOptions {
    /// Every column of every row.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only these top-level columns, in this order.
    pub fn with_columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// Only the rows that pass. It may test any column, partition columns included.
    pub fn with_predicate(self, predicate: Predicate) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    /// At most this many rows.
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

impl Dataset {
    /// The schema of the files together, and then the partition columns. It reads every footer.
    ///
    /// Files may differ by added columns and in the unit of a timestamp, of which the finest wins.
    ///
    /// # Errors
    /// If there is no file, one cannot be opened, or two give a column different types or letter cases.
    pub fn schema(&self) -> Result<SchemaRef> {
        if let (true, Some(root)) = (self.files.is_empty(), self.roots.first()) {
            return Err(Error::new(ErrorKind::InvalidFile, "there is no data file here").in_file(root));
        }
        let (mut merger, partitions) = (SchemaMerger::default(), self.partitions()?.schema());
        let mut names = Names::of_folders(&self.files);
        for file in &self.files {
            let schema = about_file(&file.path, || self.file_schema(file))?;
            names.add(file, &schema)?;
            merger.add(&file.path.to_string_lossy(), &without(&schema, &partitions))?;
        }
        let stored = merger.finish();
        let fields: Vec<FieldRef> = stored.fields().iter().chain(partitions.fields()).cloned().collect();
        Ok(Arc::new(Schema::new_with_metadata(fields, stored.metadata)))
    }

    fn file_schema(&self, file: &DataFile) -> Result<SchemaRef> {
        Ok(match Source::open(&file.path, Default::default())? {
            Source::Parquet(_, metadata) => metadata.with_rebase_options(self.options.clone())?.schema().clone(),
            Source::Avro(input) => self.avro_reader().build(input)?.schema(),
        })
    }

    /// Reads the files, one after another, as one table.
    ///
    /// # Errors
    /// As for [`Self::schema`], and if a column or the predicate does not fit that schema.
    pub fn scan(&self, options: ScanOptions) -> Result<Scan> {
        let table = self.schema()?;
        options.predicate.as_ref().map(|predicate| Bound::new(predicate, &table)).transpose()?;
        let find = |name: &String| find_field(table.fields(), name).ok_or_else(|| unknown_column(name, table.fields()));
        let columns = options.columns.map(|names| names.iter().map(find).collect::<Result<Vec<_>>>()).transpose()?;
        Ok(Scan {
            dataset: self.clone(),
            partitions: self.partitions()?,
            output: columns.map_or(Ok(table.clone()), |columns| table.project(&columns).map(Arc::new))?,
            table,
            predicate: options.predicate,
            rows_left: options.limit.unwrap_or(usize::MAX),
            opened: 0,
            current: Box::new(std::iter::empty()),
            prune_metrics: PruneMetrics::default(),
        })
    }
}

/// As in Spark, a folder's value wins over a column of the same name in the file.
fn without(schema: &Schema, partitions: &Schema) -> Schema {
    let fields = schema.fields().iter().filter(|field| partitions.column_with_name(field.name()).is_none());
    Schema::new_with_metadata(fields.cloned().collect::<Vec<_>>(), schema.metadata().clone())
}

/// The batches of a [`Dataset`]. It ends after an error, which names the file.
pub struct Scan {
    dataset: Dataset,
    partitions: RecordBatch,
    table: SchemaRef,
    output: SchemaRef,
    predicate: Option<Predicate>,
    rows_left: usize,
    opened: usize,
    current: Batches,
    prune_metrics: PruneMetrics,
}

impl Scan {
    /// What the predicate has ruled out in the Parquet files so far.
    pub fn prune_metrics(&self) -> PruneMetrics {
        self.prune_metrics
    }

    /// One row of the table, with a file's partition values and nulls elsewhere.
    fn constants(&self, file: usize) -> Result<RecordBatch> {
        let value = |field: &FieldRef| {
            let value = self.partitions.column_by_name(field.name()).map(|values| values.slice(file, 1));
            (field.name().clone(), value.unwrap_or_else(|| new_null_array(field.data_type(), 1)), true)
        };
        Ok(RecordBatch::try_from_iter_with_nullable(self.table.fields().iter().map(value))?)
    }

    fn open(&mut self, number: usize) -> Result<Batches> {
        let (file, partitions) = (&self.dataset.files[number], self.partitions.schema());
        let narrowed = |schema: &Schema| {
            let for_file =
                |predicate: &Predicate| predicate.for_file(&without(schema, &partitions), &self.constants(number)?);
            self.predicate.as_ref().map(for_file).transpose()
        };
        let is_wanted =
            |name: &str| self.output.column_with_name(name).is_some() && partitions.column_with_name(name).is_none();
        let batches = match Source::open(&file.path, Default::default())? {
            Source::Parquet(input, metadata) => {
                let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input, metadata)
                    .with_rebase_options(self.dataset.options.clone())?;
                let roots = builder.parquet_schema().root_schema().get_fields().iter().enumerate();
                let mask = ProjectionMask::roots(
                    builder.parquet_schema(),
                    roots.filter(|(_, root)| is_wanted(root.name())).map(|(index, _)| index),
                );
                let predicate = narrowed(builder.schema())?;
                let mut builder = builder.with_projection(mask).with_batch_size(BATCH_ROWS);
                if self.rows_left != usize::MAX {
                    builder = builder.with_limit(self.rows_left);
                }
                let reader = predicate
                    .into_iter()
                    .try_fold(builder, |builder, predicate| builder.with_predicate(predicate))?
                    .build()?;
                self.prune_metrics += reader.prune_metrics();
                boxed(reader)
            }
            Source::Avro(input) => {
                let schema = self.dataset.file_schema(file)?;
                let bound = narrowed(&schema)?.map(|predicate| Bound::new(&predicate, &schema)).transpose()?;
                let is_needed =
                    |name: &str| is_wanted(name) || bound.as_ref().is_some_and(|bound| bound.reads_column(name));
                let columns =
                    (0..schema.fields().len()).filter(|column| is_needed(schema.field(*column).name())).collect();
                let batches = boxed(self.dataset.avro_reader().with_projection(columns).build(input)?);
                Box::new(batches.map(move |batch| {
                    let batch = batch?;
                    bound
                        .as_ref()
                        .map_or(Ok(batch.clone()), |bound| Ok(filter_record_batch(&batch, &bound.evaluate(&batch)?)?))
                }))
            }
        };
        let (output, values) = (self.output.clone(), self.partitions.slice(number, 1));
        Ok(Box::new(batches.map(move |batch| as_table(batch?, &values, &output))))
    }

    fn read(&mut self) -> Result<Option<RecordBatch>> {
        while self.rows_left > 0 {
            let Some(file) = self.dataset.files.get(self.opened.saturating_sub(1)) else { break };
            match about_file(&file.path, || self.current.next().transpose())? {
                Some(batch) if batch.num_rows() == 0 => {}
                Some(batch) => {
                    let rows = batch.num_rows().min(self.rows_left);
                    self.rows_left -= if self.rows_left == usize::MAX { 0 } else { rows };
                    return Ok(Some(batch.slice(0, rows)));
                }
                None => {
                    let Some(path) = self.dataset.files.get(self.opened).map(|file| file.path.clone()) else { break };
                    self.current = about_file(&path, || self.open(self.opened))?;
                    self.opened += 1;
                }
            }
        }
        Ok(None)
    }
}

/// A file's batch with its partition values, in the types and order of `output`.
fn as_table(batch: RecordBatch, partitions: &RecordBatch, output: &SchemaRef) -> Result<RecordBatch> {
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    if batch.schema_ref().fields() == output.fields() {
        return Ok(RecordBatch::try_new_with_options(output.clone(), batch.columns().to_vec(), &rows)?);
    }
    let first_row = UInt32Array::from(vec![0; batch.num_rows()]);
    let repeated =
        partitions.columns().iter().map(|value| take(value, &first_row, None)).collect::<Result<Vec<ArrayRef>, _>>()?;
    let fields: Vec<FieldRef> =
        partitions.schema_ref().fields().iter().chain(batch.schema_ref().fields()).cloned().collect();
    let joined =
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), [&repeated, batch.columns()].concat(), &rows)?;
    Conformer::new(output.clone(), Matching::ExactName).apply(&joined)
}

impl Iterator for Scan {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.rows_left = 0).map_err(ArrowError::from).transpose()
    }
}

impl RecordBatchReader for Scan {
    fn schema(&self) -> SchemaRef {
        self.output.clone()
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("schema", &self.output).field("opened", &self.opened).finish_non_exhaustive()
    }
}
