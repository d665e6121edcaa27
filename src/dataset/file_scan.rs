//! Reads one file of a table, and gives its batches the table's columns and types.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, RecordBatchReader, UInt32Array};
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::{Fields, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::file::reader::Length;

use super::parquet_file::ParquetFile;
use super::source::{InputFile, Part, boxed};
use super::table::Table;
use crate::error::Result;
use crate::prune::{Condition, FileInTable, Predicate, PruneMetrics};
use crate::reader::decoding::{ReadRequest, TextHandling};
use crate::resolve::conform::{Conformer, Matching};
use crate::store::Input;

/// What a scan wants from one file.
pub(super) struct FileScan<'a> {
    pub table: &'a Table,
    /// One row, with the file's partition values.
    pub partitions: RecordBatch,
    /// The positions in the table of the columns of `output`.
    pub columns: &'a [usize],
    pub output: &'a SchemaRef,
    pub predicate: Option<&'a Predicate>,
    pub batch_size: usize,
    pub limit: Option<usize>,
}

impl FileScan<'_> {
    pub fn open(&self, input: Input) -> Result<(Vec<Part>, PruneMetrics)> {
        let request = ReadRequest {
            table: Some(self.table.stored_fields()),
            text: TextHandling::AsInTable,
            ..self.table.dataset.options.clone().into()
        };
        let (stored_parts, metrics) = match InputFile::open(input, Default::default(), request)? {
            InputFile::Parquet(file) => self.open_parquet(file)?,
            InputFile::Avro(input) => (vec![self.open_avro(input)?], PruneMetrics::default()),
        };

        let mut parts = Vec::new();
        for part in stored_parts {
            let conformer = Conformer::new(self.output.clone(), Matching::AsInTable);
            let partitions = self.partitions.clone();
            parts.push(part.map(move |batch| as_in_table(batch?, &partitions, &conformer)));
        }
        Ok((parts, metrics))
    }

    /// For a file with these `fields`: the columns that the output needs, and the predicate in the file's own terms.
    fn restate(&self, fields: &Fields) -> Result<(BTreeSet<usize>, Option<Predicate>)> {
        let file = FileInTable::new(self.table.schema.fields(), fields, &self.partitions);
        let columns = self
            .columns
            .iter()
            .filter_map(|column| *file.positions.get(*column)?)
            .collect();
        let predicate = self
            .predicate
            .map(|predicate| file.restate(predicate))
            .transpose()?;
        Ok((columns, predicate))
    }

    fn open_parquet(&self, file: ParquetFile) -> Result<(Vec<Part>, PruneMetrics)> {
        let (columns, predicate) = self.restate(file.metadata.schema().fields())?;
        let mut builder = file.builder().with_projection(ProjectionMask::roots(
            file.metadata.parquet_schema(),
            columns,
        ));
        if let Some(limit) = self.limit {
            builder = builder.with_limit(limit);
        }
        if let Some(predicate) = predicate {
            builder = builder
                .with_predicate_fetching(predicate, |input, ranges| Ok(input.read_each(ranges)?))?;
        }
        let (parts, metrics) = file.parts(builder, self.batch_size)?;
        let naming_text_columns = parts.into_iter().map(|part| {
            let file = file.clone();
            part.map(move |batch| batch.map_err(|error| file.with_text_column(error)))
        });
        Ok((naming_text_columns.collect(), metrics))
    }

    fn open_avro(&self, input: Input) -> Result<Part> {
        let builder = self
            .table
            .dataset
            .avro_reader()
            .with_batch_size(self.batch_size);
        let schema = builder.clone().build(input.reader_at(0))?.schema();
        let reading = |columns: Vec<usize>| {
            Part::new(input.len(), move || {
                let reader = input.read_through();
                move || Ok(boxed(builder.with_projection(columns).build(reader)?))
            })
        };

        let (columns, predicate) = self.restate(schema.fields())?;
        let Some(predicate) = predicate else {
            return Ok(reading(columns.into_iter().collect()));
        };
        let predicate = Condition::new(&predicate, &schema)?;
        let is_read = |column: &usize| {
            columns.contains(column) || predicate.reads_column(schema.field(*column).name())
        };
        let read: Vec<usize> = (0..schema.fields().len()).filter(is_read).collect();
        let kept: Vec<usize> = (0..read.len())
            .filter(|position| columns.contains(&read[*position]))
            .collect();

        Ok(reading(read).map(move |batch| {
            let batch = batch?;
            Ok(filter_record_batch(
                &batch.project(&kept)?,
                &predicate.evaluate(&batch)?,
            )?)
        }))
    }
}

/// A file's batch with its partition values, in the types and the order that `conformer` wants.
fn as_in_table(
    batch: RecordBatch,
    partitions: &RecordBatch,
    conformer: &Conformer,
) -> Result<RecordBatch> {
    let (schema, mut arrays, rows) = batch.into_parts();
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    if schema.fields() == conformer.wanted.fields() {
        return Ok(RecordBatch::try_new_with_options(
            conformer.wanted.clone(),
            arrays,
            &options,
        )?);
    }

    let mut fields = schema.fields().to_vec();
    let first_row_repeated = UInt32Array::from(vec![0; rows]);
    for (field, value) in partitions
        .schema_ref()
        .fields()
        .iter()
        .zip(partitions.columns())
    {
        fields.push(field.clone());
        arrays.push(take(value, &first_row_repeated, None)?);
    }
    conformer.apply(&RecordBatch::try_new_with_options(
        Arc::new(Schema::new(fields)),
        arrays,
        &options,
    )?)
}
