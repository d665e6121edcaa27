//! Reads one file of a table, and gives its batches the table's columns and types.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{filter_record_batch, take};
use arrow::datatypes::{Schema, SchemaRef};
use parquet::arrow::ProjectionMask;

use crate::dataset::file::{InputFile, ParquetFile, ReadSettings, Split, has_instants};
use crate::dataset::table::{Columns, DataFile};
use crate::error::Result;
use crate::prune::{Condition, FileInTable, Predicate, PruneMetrics};
use crate::reader::decoding::{ReadRequest, TextHandling};
use crate::schema_evolution::conform::{Conformer, Matching};

/// What a scan wants from one file.
pub(crate) struct FileScan<'a> {
    /// The columns that files store, and then the partition columns.
    pub table: &'a Schema,
    pub settings: &'a ReadSettings,
    pub request: ReadRequest,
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
    pub fn open(&self, file: &DataFile) -> Result<(Vec<Split>, PruneMetrics)> {
        let declared = file.table.columns();
        let stored_columns = self.table.fields().len() - self.partitions.num_columns();
        let request = ReadRequest {
            table: Some(match declared {
                Some(columns) => columns.physical.clone(),
                None => self.table.fields()[..stored_columns].into(),
            }),
            text: TextHandling::AsInTable,
            true_types: true,
            raw_int96: false,
            ..self.request.clone()
        };
        let input = file.open(Default::default(), request, self.settings)?;
        let (stored_parts, metrics) = self.stored_parts(input, declared)?;

        let mut parts = Vec::new();
        for part in stored_parts {
            let conformer = Conformer::new(self.output.clone(), Matching::AsInTable);
            let partitions = self.partitions.clone();
            parts.push(part.map(move |batch| as_in_table(batch?, &partitions, &conformer)));
        }
        Ok((parts, metrics))
    }

    /// The rows that pass, with the file's own types. Their names are the file's too, unless the table maps them.
    fn stored_parts(
        &self,
        file: InputFile,
        declared: Option<&Columns>,
    ) -> Result<(Vec<Split>, PruneMetrics)> {
        let decoded = file.schema()?;
        let view = declared.map(|columns| columns.view_of(decoded.fields()));
        let shown = view.as_ref().map_or(&decoded, |view| &view.shown).clone();
        let wall_clocks = self.settings.wall_clock_step(&file, &shown);
        let schema = match &wall_clocks {
            Some(step) => step.output_schema(&shown)?,
            None => shown.clone(),
        };
        let in_table = FileInTable::new(self.table.fields(), schema.fields(), &self.partitions);
        let position_in_file = |column: &usize| *in_table.positions.get(*column)?;
        let columns: BTreeSet<usize> = self.columns.iter().filter_map(position_in_file).collect();

        // Only the reader of Parquet filters rows itself, and it sees them as they are stored.
        let mut predicate = None;
        let mut late_filter = None;
        let mut read = columns.clone();
        if let Some(on_table) = self.predicate {
            let condition = Condition::new(&in_table.restate(on_table)?, &schema)?;
            let tested: Vec<usize> = (0..schema.fields().len())
                .filter(|column| condition.reads_column(schema.field(*column).name()))
                .collect();
            let tests_wall_clocks = wall_clocks.is_some() && has_instants(&shown.project(&tested)?);
            let tests_other_types = view.as_ref().is_some_and(|view| view.retypes(&tested));
            // The page index of an encrypted column cannot be parsed, and it is loaded with the others.
            let cannot_filter =
                !matches!(&file, InputFile::Parquet(file) if file.encrypted_leaves.is_empty());
            if tests_wall_clocks || tests_other_types || cannot_filter {
                late_filter = Some(Arc::new(condition));
                read.extend(tested);
            } else {
                predicate = Some(in_table.spelled_as(decoded.fields()).restate(on_table)?);
            }
        }
        let read = Vec::from_iter(read);

        let limit = self.limit.filter(|_| late_filter.is_none());
        let (mut parts, metrics) = match file {
            InputFile::Parquet(file) => self.parquet_parts(file, &read, predicate, limit)?,
            InputFile::Avro(file) => (
                file.splits(read.clone(), self.batch_size)?,
                PruneMetrics::default(),
            ),
        };
        if let Some(view) = view {
            parts = map_batches(parts, view.step(&read)?);
        }
        if let Some(step) = wall_clocks {
            let plan = Arc::new(step.plan(&shown.project(&read)?)?);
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
    ) -> Result<(Vec<Split>, PruneMetrics)> {
        let projection =
            ProjectionMask::roots(file.metadata.parquet_schema(), columns.iter().copied());
        file.refuse_encrypted(|leaf| projection.leaf_included(leaf))?;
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
}

fn map_batches(
    parts: Vec<Split>,
    change: impl Fn(Result<RecordBatch>) -> Result<RecordBatch> + Clone + Send + 'static,
) -> Vec<Split> {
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
