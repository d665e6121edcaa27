//! Reads one file of a table, and gives its batches the table's columns and types.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, RecordBatchReader, UInt32Array};
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::{Fields, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;

use super::avro_parts;
use super::parquet_file::ParquetFile;
use super::source::{InputFile, Part};
use super::table::Table;
use super::wall_clock::has_instants;
use crate::avro::AvroReaderBuilder;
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
        let file = InputFile::open(input, Default::default(), request)?;
        let (stored_parts, metrics) = self.stored_parts(file)?;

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

    /// The rows that pass, with the file's own names and types.
    fn stored_parts(&self, file: InputFile) -> Result<(Vec<Part>, PruneMetrics)> {
        let decoded = match &file {
            InputFile::Parquet(file) => file.metadata.schema().clone(),
            InputFile::Avro(input) => self.avro_reader().build(input.reader_at(0))?.schema(),
        };
        let wall_clocks = self.table.dataset.wall_clock_step(&file, &decoded)?;
        let schema = match &wall_clocks {
            Some(step) => step.output_schema(&decoded)?,
            None => decoded.clone(),
        };
        let (columns, mut predicate) = self.restate(schema.fields())?;

        // Only the reader of Parquet filters rows itself, and it sees no wall clocks.
        let mut late_filter = None;
        let mut read = columns.clone();
        if let Some(restated) = &predicate {
            let condition = Condition::new(restated, &schema)?;
            let tested: Vec<usize> = (0..schema.fields().len())
                .filter(|column| condition.reads_column(schema.field(*column).name()))
                .collect();
            let tests_wall_clocks =
                wall_clocks.is_some() && has_instants(&decoded.project(&tested)?);
            if tests_wall_clocks || matches!(file, InputFile::Avro(_)) {
                predicate = None;
                late_filter = Some(Arc::new(condition));
                read.extend(tested);
            }
        }
        let read = Vec::from_iter(read);

        let limit = self.limit.filter(|_| late_filter.is_none());
        let (mut parts, metrics) = match file {
            InputFile::Parquet(file) => self.parquet_parts(file, &read, predicate, limit)?,
            InputFile::Avro(input) => {
                let builder = self.avro_reader().with_projection(read.clone());
                (avro_parts::of(&input, &builder)?, PruneMetrics::default())
            }
        };
        if let Some(step) = wall_clocks {
            let plan = Arc::new(step.plan(&decoded.project(&read)?)?);
            parts = map_batches(parts, move |batch| plan.apply(batch?));
        }
        if let Some(condition) = late_filter {
            let kept: Vec<usize> = (0..read.len())
                .filter(|position| columns.contains(&read[*position]))
                .collect();
            parts = map_batches(parts, move |batch| {
                let batch = batch?;
                Ok(filter_record_batch(
                    &batch.project(&kept)?,
                    &condition.evaluate(&batch)?,
                )?)
            });
        }
        Ok((parts, metrics))
    }

    fn parquet_parts(
        &self,
        file: ParquetFile,
        columns: &[usize],
        predicate: Option<Predicate>,
        limit: Option<usize>,
    ) -> Result<(Vec<Part>, PruneMetrics)> {
        let projection =
            ProjectionMask::roots(file.metadata.parquet_schema(), columns.iter().copied());
        let mut builder = file.builder().with_projection(projection);
        if let Some(limit) = limit {
            builder = builder.with_limit(limit);
        }
        if let Some(predicate) = predicate {
            builder = builder
                .with_predicate_fetching(predicate, |input, ranges| Ok(input.read_each(ranges)?))?;
        }
        let (parts, metrics) = file.parts(builder, self.batch_size)?;
        let parts = map_batches(parts, move |batch| {
            batch.map_err(|error| file.with_text_column(error))
        });
        Ok((parts, metrics))
    }

    fn avro_reader(&self) -> AvroReaderBuilder {
        self.table
            .dataset
            .avro_reader()
            .with_batch_size(self.batch_size)
    }
}

fn map_batches(
    parts: Vec<Part>,
    change: impl Fn(Result<RecordBatch>) -> Result<RecordBatch> + Clone + Send + 'static,
) -> Vec<Part> {
    parts
        .into_iter()
        .map(|part| part.map(change.clone()))
        .collect()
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
