//! Plans a scan on DataFusion's own Parquet source.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::catalog::Session;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::CachedParquetFileReaderFactory;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfig, FileScanConfigBuilder, ParquetFileReaderFactory, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::object_store::ObjectMeta;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_datasource::compute_all_files_statistics;

use super::RebaseFormat;
use super::footers::{Footers, summarize};
use super::reader::FileWork;
use super::source::RebaseSource;
use crate::arrays::leaves;
use crate::calendar::shift::Scale;
use crate::reader::ArrowReaderMetadata;
use crate::reader::decoding::ReadRequest;

pub(super) async fn plan(
    format: &RebaseFormat,
    state: &dyn Session,
    config: FileScanConfig,
) -> Result<Arc<dyn ExecutionPlan>> {
    let store = state.runtime_env().object_store(&config.object_store_url)?;
    let footers = format.footers(state, &store);
    let config = with_own_bounds(&footers, config).await?;
    let config = without_broken_orders(&footers, config).await?;

    let cache = state.runtime_env().cache_manager.get_file_metadata_cache();
    let readers = CachedParquetFileReaderFactory::new(store.clone(), cache);
    plan_with_readers(format, config, Arc::new(readers))
}

/// For a `config` whose statistics and sort orders are those of the rebased values.
pub(super) fn plan_with_readers(
    format: &RebaseFormat,
    config: FileScanConfig,
    stock_readers: Arc<dyn ParquetFileReaderFactory>,
) -> Result<Arc<dyn ExecutionPlan>> {
    let Some(stock) = config.file_source().downcast_ref::<ParquetSource>() else {
        return Err(internal_datafusion_err!(
            "the scan's source is not that of this format"
        ));
    };
    let mut stock = stock
        .clone()
        .with_table_parquet_options(format.stock.options().clone());
    if let Some(hint) = format.stock.metadata_size_hint() {
        stock = stock.with_metadata_size_hint(hint);
    }
    let source = RebaseSource {
        stock: Arc::new(stock),
        stock_readers,
        request: ReadRequest {
            table: Some(config.file_schema().fields().clone()),
            ..format.read.clone()
        },
    };
    let config = FileScanConfigBuilder::from(config)
        .with_source(Arc::new(source))
        .build();
    Ok(DataSourceExec::from_data_source(config))
}

fn files(config: &FileScanConfig) -> impl Iterator<Item = &PartitionedFile> {
    config.file_groups.iter().flat_map(FileGroup::iter)
}

/// Whether a column's bounds could be others under other options.
fn may_be_ancient(column: &ColumnStatistics) -> bool {
    let Some(least) = column.min_value.get_value() else {
        return false;
    };
    if !least.data_type().is_temporal() {
        return false;
    }
    // Rebasing moves no value near 1900 by as much as two days.
    let surely_modern = Scale::Seconds.first_modern() + 2 * Scale::Seconds.ticks_per_day();
    match least.cast_to(&DataType::Timestamp(TimeUnit::Second, None)) {
        Ok(ScalarValue::TimestampSecond(Some(seconds), _)) => seconds <= surely_modern,
        _ => true,
    }
}

/// DataFusion caches a file's statistics without regard to the options, so ancient ones may be another table's.
async fn with_own_bounds(footers: &Footers<'_>, config: FileScanConfig) -> Result<FileScanConfig> {
    let mut doubtful = Vec::new();
    for file in files(&config) {
        if let Some(cached) = &file.statistics
            && cached.column_statistics.iter().any(may_be_ancient)
        {
            doubtful.push(file.object_meta.clone());
        }
    }
    if doubtful.is_empty() {
        return Ok(config);
    }
    let statistics_of = |file| Ok(summarize(&file, config.file_schema())?.statistics);
    let own = footers.each(&doubtful, statistics_of).await?;
    let own: HashMap<_, _> = doubtful
        .iter()
        .map(|object| &object.location)
        .zip(own)
        .collect();

    let mut groups = Vec::new();
    for group in &config.file_groups {
        let refreshed = group
            .iter()
            .map(|file| with_statistics(file.clone(), own.get(&file.object_meta.location)));
        groups.push(refreshed.collect());
    }
    let schema = config.file_source().table_schema().table_schema().clone();
    let is_inexact = config.statistics().num_rows.is_exact() != Some(true);
    let (groups, statistics) = compute_all_files_statistics(groups, schema, true, is_inexact)?;
    Ok(FileScanConfigBuilder::from(config)
        .with_file_groups(groups)
        .with_statistics(statistics)
        .build())
}

/// Replaces the statistics of the file's own columns. Those of the partition columns follow them, and stay.
fn with_statistics(mut file: PartitionedFile, own: Option<&Statistics>) -> PartitionedFile {
    if let (Some(cached), Some(own)) = (&mut file.statistics, own) {
        let cached_columns = &mut Arc::make_mut(cached).column_statistics;
        for (cached, own) in cached_columns.iter_mut().zip(&own.column_statistics) {
            cached.clone_from(own);
        }
    }
    file
}

/// Rebasing reorders and merges values, so a declared order ends at the first column that it touches in any file.
async fn without_broken_orders(
    footers: &Footers<'_>,
    config: FileScanConfig,
) -> Result<FileScanConfig> {
    let schema = config.file_source().table_schema().table_schema();
    let may_be_rebased = |name: &str| {
        schema
            .column_with_name(name)
            .is_some_and(|(_, field)| may_hold_times(field.data_type()))
    };
    let mut keys = config.output_ordering.iter().flatten();
    if !keys.any(|key| reads_any(key, may_be_rebased)) {
        return Ok(config);
    }

    let objects: Vec<ObjectMeta> = files(&config)
        .map(|file| file.object_meta.clone())
        .collect();
    let touched = footers
        .each(&objects, |file| Ok(touched_columns(file)))
        .await?
        .concat();
    let is_touched = |name: &str| touched.iter().any(|column| column == name);
    let mut orders = Vec::new();
    for order in &config.output_ordering {
        let intact_keys = order.iter().take_while(|key| !reads_any(key, is_touched));
        orders.extend(LexOrdering::new(intact_keys.cloned()));
    }
    Ok(FileScanConfigBuilder::from(config)
        .with_output_ordering(orders)
        .build())
}

fn may_hold_times(data_type: &DataType) -> bool {
    data_type.is_temporal()
        || data_type.is_nested()
        || matches!(data_type, DataType::Dictionary(..))
}

/// Whether the sort `key` reads a column whose name is one of the `wanted`.
fn reads_any(key: &PhysicalSortExpr, wanted: impl Fn(&str) -> bool) -> bool {
    collect_columns(&key.expr)
        .iter()
        .any(|column| wanted(column.name()))
}

/// The names of the columns whose values change between the file and the query.
fn touched_columns(file: ArrowReaderMetadata) -> Vec<String> {
    let work = FileWork::new(file);
    let fields = work.file.schema().fields();
    let mut names = Vec::new();
    for (field, leaves) in fields.iter().zip(leaves::ranges(fields)) {
        if work.leaves[leaves].iter().any(Option::is_some) {
            names.push(field.name().clone());
        }
    }
    names
}
