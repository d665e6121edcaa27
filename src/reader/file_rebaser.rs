//! Rebases one file for an engine that has a reader of its own.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, FieldRef, Fields, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    self as upstream, ArrowPredicateFn, ArrowReaderOptions, RowFilter,
};
use parquet::file::metadata::ParquetMetaData;

use super::ArrowReaderMetadata;
use super::leaf::ReadLeaf;
use crate::arrays::{BatchPlan, leaves};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::footer_keys::without_calendar_keys;
use crate::policy::{Decision, ReadOptions};

/// Gives the batches of another decoder the values, the types and the errors that our readers give.
///
/// Decode the file in [`Self::decoder_schema`], prune by [`Self::metadata`], pass filters through [`Self::row_filter`]
/// and batches through [`Self::rebase`]. The example `own_reader` does so with `parquet`'s async reader.
///
/// ```
/// use parquet_rebase::arrow::{array::AsArray, datatypes::TimestampMicrosecondType};
/// use parquet_rebase::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder as PlainBuilder;
/// use parquet_rebase::parquet::file::metadata::ParquetMetaDataReader;
/// use parquet_rebase::{FileRebaser, ReadOptions};
///
/// let file = std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?;
/// let footer = ParquetMetaDataReader::new().parse_and_finish(&file)?;
/// let rebaser = FileRebaser::try_new(footer.into(), ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?))?;
///
/// let decoded = PlainBuilder::new_with_metadata(file, rebaser.decoder_metadata().clone()).build()?.next().unwrap()?;
/// let batch = rebaser.rebase(decoded)?;
/// // 1001-01-01 01:02:03.123456 in Los Angeles
/// assert_eq!(batch["at"].as_primitive::<TimestampMicrosecondType>().value(0), -30_578_655_898_876_544);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct FileRebaser {
    file: ArrowReaderMetadata,
    /// One for each shape of batch that has come.
    plans: Arc<Mutex<Vec<KnownPlan>>>,
}

type KnownPlan = (SchemaRef, Arc<BatchPlan<ReadLeaf>>);

impl FileRebaser {
    /// Decides the modes and the zone of the file with this `footer`.
    ///
    /// # Errors
    /// If the footer contradicts itself.
    pub fn try_new(footer: Arc<ParquetMetaData>, options: ReadOptions) -> Result<Self> {
        Self::try_new_with_options(footer, options, ArrowReaderOptions::new())
    }

    /// As [`Self::try_new`], with `parquet`'s options, such as a schema of your own or virtual columns.
    ///
    /// # Errors
    /// Also if the file does not fit the schema in `arrow_options`.
    pub fn try_new_with_options(
        footer: Arc<ParquetMetaData>,
        options: ReadOptions,
        arrow_options: ArrowReaderOptions,
    ) -> Result<Self> {
        let file =
            ArrowReaderMetadata::try_new(footer, arrow_options)?.with_rebase_options(options)?;
        file.check_readable(|_| false)?;
        file.try_metadata()?;
        Ok(Self {
            file,
            plans: Arc::default(),
        })
    }

    /// The types to decode the file in. INT96 has microseconds here, since nanoseconds would wrap.
    pub fn decoder_schema(&self) -> &SchemaRef {
        self.file.decoder().schema()
    }

    /// What to give `new_with_metadata` of `parquet`'s builders, so that they decode in [`Self::decoder_schema`].
    ///
    /// Its bounds are the stored ones, so do not prune by them.
    pub fn decoder_metadata(&self) -> &upstream::ArrowReaderMetadata {
        self.file.decoder()
    }

    /// The schema of the rebased batches, before any projection.
    pub fn schema(&self) -> &SchemaRef {
        self.file.schema()
    }

    /// The footer to prune by. See [`ArrowReaderMetadata::metadata`].
    pub fn metadata(&self) -> &Arc<ParquetMetaData> {
        self.file.metadata()
    }

    /// The modes and the zone that the file is read in, and why.
    pub fn decision(&self) -> &Decision {
        self.file.decision()
    }

    /// Rebases a decoded batch. It may hold any of the file's columns and struct fields, in any order.
    ///
    /// # Errors
    /// For an ancient value whose calendar or zone is unknown. Also for a column that [`Self::decoder_schema`] lacks
    /// or gives another type, since its values could be wrong unseen.
    pub fn rebase(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let plan = self.plan_for(batch.schema_ref())?;
        plan.apply(batch)
            .map_err(|error| self.file.with_parquet_path(error))
    }

    /// `filter`, with predicates that see rebased values.
    pub fn row_filter(&self, filter: RowFilter) -> RowFilter {
        let mut rebasing = Vec::new();
        for mut predicate in filter.into_predicates() {
            let rebaser = self.clone();
            let mask: ProjectionMask = predicate.projection().clone();
            let evaluate = move |batch| predicate.evaluate(rebaser.rebase(batch)?);
            rebasing.push(Box::new(ArrowPredicateFn::new(mask, evaluate)) as _);
        }
        RowFilter::new(rebasing)
    }

    fn plan_for(&self, schema: &SchemaRef) -> Result<Arc<BatchPlan<ReadLeaf>>> {
        let mut plans = self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, plan)) = plans.iter().find(|(known, _)| known == schema) {
            return Ok(plan.clone());
        }
        let mut numbers = Vec::new();
        find_fields(
            schema.fields(),
            self.decoder_schema().fields(),
            0,
            &mut numbers,
        )?;
        let groups: Vec<usize> = (0..self.file.normalized().num_row_groups()).collect();
        let mut work = Vec::with_capacity(numbers.len());
        for leaf in numbers {
            self.file.check_readable(|read| read == leaf)?;
            work.push(self.file.work_for(leaf, &groups));
        }
        let plan = Arc::new(BatchPlan::new(&without_calendar_keys(schema), work));
        plans.push((schema.clone(), plan.clone()));
        Ok(plan)
    }
}

/// Adds the number in the file of each leaf of `given`. The leaves of `stored` start at the number `first`.
fn find_fields(
    given: &Fields,
    stored: &Fields,
    first: usize,
    numbers: &mut Vec<usize>,
) -> Result<()> {
    let ranges = leaves::ranges(stored);
    // Only by its place can a field be told from another of the same name.
    let is_whole = given
        .iter()
        .map(|field| field.name())
        .eq(stored.iter().map(|field| field.name()));
    for (place, field) in given.iter().enumerate() {
        let namesakes =
            Vec::from_iter((0..stored.len()).filter(|other| stored[*other].name() == field.name()));
        let position = match namesakes[..] {
            [only] => only,
            _ if is_whole => place,
            _ => {
                return Err(mismatch(
                    field,
                    "the file has no field of this name, or several",
                ));
            }
        };
        find_leaves(
            field,
            &stored[position],
            first + ranges[position].start,
            numbers,
        )?;
    }
    Ok(())
}

fn find_leaves(
    given: &FieldRef,
    stored: &FieldRef,
    first: usize,
    numbers: &mut Vec<usize>,
) -> Result<()> {
    let (given_type, stored_type) = (
        leaves::value_type(given.data_type()),
        leaves::value_type(stored.data_type()),
    );
    if let (DataType::Struct(given), DataType::Struct(stored)) = (given_type, stored_type) {
        return find_fields(given, stored, first, numbers);
    }
    let has_a_struct =
        matches!(given_type, DataType::Struct(_)) || matches!(stored_type, DataType::Struct(_));
    match (
        leaves::children(given_type).as_deref(),
        leaves::children(stored_type).as_deref(),
    ) {
        (Some([given]), Some([stored])) if !has_a_struct => {
            find_leaves(given, stored, first, numbers)
        }
        (None, None) if given_type == stored_type => {
            numbers.push(first);
            Ok(())
        }
        _ => Err(mismatch(
            given,
            &format!("it was decoded as {given_type}, and not as {stored_type}"),
        )),
    }
}

fn mismatch(field: &FieldRef, message: &str) -> Error {
    Error::new(ErrorKind::SchemaMismatch, message)
        .with_advice("decode the file in decoder_schema(), and rebase before you rename, cast or add columns")
        .in_column(field.name())
}
