//! A [`Dataset`] as a DataFusion table, with the files and the columns that [`Dataset::scan`] would read.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::ScalarValue;
use datafusion::datasource::TableType;
use datafusion::datasource::file_format::FileFormat;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::TableProviderFilterPushDown;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::prelude::{Expr, SessionContext};
use datafusion_datasource::{TableSchema, compute_all_files_statistics};

use super::RebaseFormat;
use super::dataset_files::{DatasetReaders, partitioned_files};
use super::pushdown::predicate_of;
use super::scan::plan_with_readers;
use crate::arrays::leaves::{self, is_binary, is_text};
use crate::dataset::source::ResolvedTable;
use crate::dataset::{Dataset, Scan, ScanOptions};
use crate::prune::Predicate;
use crate::schema_evolution::names::leaf_types_in_table;

/// Makes a table of `dataset`, to be registered in `context`. It reads every footer.
///
/// Instants get the session's time zone, if it has one. If the rows are long, the session's batch size is lowered.
///
/// ```
/// use parquet_rebase::dataset::Dataset;
/// use parquet_rebase::datafusion::{dataset_table, datafusion::prelude::SessionContext};
///
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// let context = SessionContext::new();
/// let files = Dataset::open(["testdata/spark-4.3.0-legacy.avro", "testdata/spark-4.3.0-legacy-int96.parquet"])?;
/// context.register_table("t", dataset_table(&context, files)?)?;
/// assert_eq!(context.sql("SELECT id FROM t WHERE day = '0001-01-01'").await?.count().await?, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
/// ```
///
/// # Errors
/// As for [`Dataset::schema`].
pub fn dataset_table(context: &SessionContext, dataset: Dataset) -> Result<Arc<dyn TableProvider>> {
    let table = ResolvedTable::new(dataset)?;
    let rows_per_batch = table.dataset.sample_rows_per_batch()?;

    let shared = context.state_ref();
    let mut state = shared.write();
    if rows_per_batch < state.config().batch_size() {
        state.config_mut().options_mut().set(
            "datafusion.execution.batch_size",
            &rows_per_batch.to_string(),
        )?;
    }
    let zone = state
        .config_options()
        .execution
        .time_zone
        .as_ref()
        .map(|zone| zone.as_str());
    let schema = with_instants_in(&table.schema.project(&table.order)?, zone);
    Ok(Arc::new(DatasetTable {
        suits_parquet_scan: suits_parquet_scan(&table),
        table: Arc::new(table),
        schema,
    }))
}

fn with_instants_in(schema: &Schema, zone: Option<&str>) -> SchemaRef {
    let mut types = leaves::of(schema.fields())
        .into_iter()
        .map(|leaf| match leaf.value_type() {
            DataType::Timestamp(unit, Some(_)) => {
                Some(DataType::Timestamp(*unit, Some(zone?.into())))
            }
            _ => None,
        });
    Arc::new(Schema::new(leaves::retyped(schema.fields(), &mut types)))
}

/// Whether DataFusion's Parquet scan would read the files as [`Dataset::scan`] does.
fn suits_parquet_scan(table: &ResolvedTable) -> bool {
    let reading = &table.dataset.reading;
    let changes_values =
        reading.rebase.replace_invalid_utf8 || reading.wall_clock || !reading.time_zones.is_empty();
    // DataFusion's decoder drops the months of an interval.
    let has_intervals = leaves::of(table.schema.fields())
        .iter()
        .any(|leaf| matches!(leaf.value_type(), arrow::datatypes::DataType::Interval(_)));
    !changes_values && !has_intervals && files_fit_by_exact_names(table)
}

/// Whether each file is Parquet, spells its columns as the table does, and marks as text what is text there.
fn files_fit_by_exact_names(table: &ResolvedTable) -> bool {
    let Some(file_schemas) = &table.parquet_schemas else {
        return false;
    };
    let stored = table.stored_fields();
    let paths: HashSet<String> = leaves::of(&stored)
        .into_iter()
        .map(|leaf| leaf.path)
        .collect();
    for fields in file_schemas {
        for (leaf, in_table) in leaves::of(fields)
            .iter()
            .zip(leaf_types_in_table(fields, &stored))
        {
            let is_bare_text = is_binary(leaf.value_type()) && in_table.is_some_and(is_text);
            if is_bare_text || !paths.contains(&leaf.path) {
                return false;
            }
        }
    }
    true
}

#[derive(Debug)]
struct DatasetTable {
    table: Arc<ResolvedTable>,
    schema: SchemaRef,
    /// If not, our own scan reads the table.
    suits_parquet_scan: bool,
}

#[async_trait]
impl TableProvider for DatasetTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        // DataFusion's Parquet scan gets its filters later, from the physical plan.
        let support = if self.suits_parquet_scan {
            TableProviderFilterPushDown::Unsupported
        } else {
            TableProviderFilterPushDown::Inexact
        };
        Ok(vec![support; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns =
            projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[_]>::to_vec);
        if self.suits_parquet_scan {
            return self.parquet_scan(state, columns, limit).await;
        }
        let schema = Arc::new(self.schema.project(&columns)?);
        let stream = OwnScan {
            table: self.table.clone(),
            columns: columns
                .iter()
                .map(|column| self.table.order[*column])
                .collect(),
            predicate: predicate_of(filters),
            schema: schema.clone(),
        };
        Ok(Arc::new(StreamingTableExec::try_new(
            schema,
            vec![Arc::new(stream)],
            None,
            [],
            false,
            limit,
        )?))
    }
}

impl DatasetTable {
    async fn parquet_scan(
        &self,
        state: &dyn Session,
        columns: Vec<usize>,
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let mut format = RebaseFormat::new(self.table.dataset.reading.rebase.clone());
        format.read.has_limits = true;
        let partitions = &self.table.partitions;
        let (stored_fields, partition_fields) = self
            .schema
            .fields()
            .split_at(self.schema.fields().len() - partitions.num_columns());
        let stored = Arc::new(Schema::new(stored_fields));

        let mut files = Vec::new();
        let described = partitioned_files(self.table.dataset.clone(), stored.clone()).await?;
        for (row, file) in described.into_iter().enumerate() {
            let mut values = Vec::new();
            for (column, field) in partitions.columns().iter().zip(partition_fields) {
                values.push(ScalarValue::try_from_array(column, row)?.cast_to(field.data_type())?);
            }
            // Statistics that are set after the partition values get columns for those too.
            let statistics = file.statistics.clone();
            let mut file = file.with_partition_values(values);
            if let Some(statistics) = statistics {
                file = file.with_statistics(statistics);
            }
            files.push(file);
        }
        let groups = FileGroup::new(files).split_files(state.config().target_partitions());
        let (groups, statistics) =
            compute_all_files_statistics(groups, self.schema.clone(), true, false)?;

        let table_schema = TableSchema::builder(stored)
            .with_table_partition_cols(partition_fields.to_vec())
            .build();
        // Every session has this store. Our readers do not use it.
        let url = ObjectStoreUrl::local_filesystem();
        let config = FileScanConfigBuilder::new(url, format.file_source(table_schema))
            .with_file_groups(groups)
            .with_statistics(statistics)
            .with_projection_indices(Some(columns))?
            .with_limit(limit)
            .build();
        plan_with_readers(&format, config, Arc::new(DatasetReaders))
    }
}

/// The rows of [`Dataset::scan`], read on a thread of their own.
#[derive(Debug)]
struct OwnScan {
    table: Arc<ResolvedTable>,
    columns: Vec<usize>,
    predicate: Option<Predicate>,
    schema: SchemaRef,
}

impl PartitionStream for OwnScan {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        const BATCHES_AHEAD: usize = 2;
        let mut options = ScanOptions::new().with_batch_size(context.session_config().batch_size());
        if let Some(predicate) = &self.predicate {
            options = options.with_predicate(predicate.clone());
        }
        let scan = Scan::narrowed(self.table.clone(), self.columns.clone(), options);
        let schema = self.schema.clone();

        let mut builder = RecordBatchReceiverStreamBuilder::new(schema.clone(), BATCHES_AHEAD);
        let sender = builder.tx();
        builder.spawn_blocking(move || {
            for batch in scan? {
                if sender
                    .blocking_send(with_types_of(&batch?, &schema))
                    .is_err()
                {
                    break;
                }
            }
            Ok(())
        });
        builder.build()
    }
}

fn with_types_of(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let mut arrays = Vec::with_capacity(batch.num_columns());
    for (array, field) in batch.columns().iter().zip(schema.fields()) {
        arrays.push(cast(array, field.data_type())?);
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        arrays,
        &options,
    )?)
}
