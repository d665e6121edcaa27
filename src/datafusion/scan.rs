//! Plans a scan on DataFusion's own Parquet source.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::catalog::Session;
use datafusion::common::{ColumnStatistics, ScalarValue, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::CachedParquetFileReaderFactory;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfig, FileScanConfigBuilder, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::object_store::ObjectMeta;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_expr::utils::collect_columns;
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
    let footers = Footers::new(format, state, &store);
    let config = with_own_bounds(&footers, config).await?;
    let config = without_broken_orders(&footers, config).await?;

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
    let cache = state.runtime_env().cache_manager.get_file_metadata_cache();
    let source = RebaseSource {
        stock: Arc::new(stock),
        stock_readers: Arc::new(CachedParquetFileReaderFactory::new(store.clone(), cache)),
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
    let Some(least) = column
        .min_value
        .get_value()
        .filter(|least| least.data_type().is_temporal())
    else {
        return false;
    };
    // Rebasing moves no value near 1900 by as much as two days.
    let modern = Scale::Seconds.first_modern() + 2 * Scale::Seconds.ticks_per_day();
    let seconds = least.cast_to(&DataType::Timestamp(TimeUnit::Second, None));
    !matches!(seconds, Ok(ScalarValue::TimestampSecond(Some(seconds), _)) if seconds > modern)
}

/// DataFusion caches a file's statistics without regard to the options, so ancient ones may be another table's.
async fn with_own_bounds(footers: &Footers<'_>, config: FileScanConfig) -> Result<FileScanConfig> {
    let is_doubtful = |file: &&PartitionedFile| {
        file.statistics
            .iter()
            .any(|all| all.column_statistics.iter().any(may_be_ancient))
    };
    let doubtful: Vec<ObjectMeta> = files(&config)
        .filter(is_doubtful)
        .map(|file| file.object_meta.clone())
        .collect();
    if doubtful.is_empty() {
        return Ok(config);
    }
    let own = footers
        .each(&doubtful, |file| {
            Ok(summarize(&file, config.file_schema())?.statistics)
        })
        .await?;
    let own: HashMap<_, _> = doubtful
        .iter()
        .map(|object| &object.location)
        .zip(own)
        .collect();
    let refresh = |mut file: PartitionedFile| {
        if let Some((cached, own)) = file
            .statistics
            .as_mut()
            .zip(own.get(&file.object_meta.location))
        {
            // Those of the partition columns follow, and stay.
            let cached = Arc::make_mut(cached).column_statistics.iter_mut();
            cached
                .zip(&own.column_statistics)
                .for_each(|(cached, own)| cached.clone_from(own));
        }
        file
    };
    let groups = config
        .file_groups
        .iter()
        .map(|group| group.iter().cloned().map(refresh).collect())
        .collect();
    let schema = config.file_source().table_schema().table_schema().clone();
    let is_inexact = config.statistics().num_rows.is_exact() != Some(true);
    let (groups, statistics) = compute_all_files_statistics(groups, schema, true, is_inexact)?;
    Ok(FileScanConfigBuilder::from(config)
        .with_file_groups(groups)
        .with_statistics(statistics)
        .build())
}

/// Rebasing reorders and merges values, so a declared order ends at the first column that it touches in any file.
async fn without_broken_orders(
    footers: &Footers<'_>,
    config: FileScanConfig,
) -> Result<FileScanConfig> {
    let schema = config.file_source().table_schema().table_schema();
    let keys = config
        .output_ordering
        .iter()
        .flatten()
        .flat_map(|key| collect_columns(&key.expr));
    let is_exposed = |kind: &DataType| {
        kind.is_temporal() || kind.is_nested() || matches!(kind, DataType::Dictionary(..))
    };
    if !keys
        .filter_map(|key| schema.column_with_name(key.name()))
        .any(|(_, field)| is_exposed(field.data_type()))
    {
        return Ok(config);
    }
    let objects: Vec<ObjectMeta> = files(&config)
        .map(|file| file.object_meta.clone())
        .collect();
    let touched = footers
        .each(&objects, |file| Ok(touched_columns(file)))
        .await?
        .concat();
    let intact = |order: &LexOrdering| {
        let keys = order.iter().take_while(|key| {
            collect_columns(&key.expr)
                .iter()
                .all(|column| !touched.iter().any(|name| name == column.name()))
        });
        LexOrdering::new(keys.cloned())
    };
    let orders = config.output_ordering.iter().filter_map(intact).collect();
    Ok(FileScanConfigBuilder::from(config)
        .with_output_ordering(orders)
        .build())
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
