//! Gives our format to the tables that `register_parquet` and `read_parquet` make without asking the session.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::config::ConfigOptions;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingTable, ListingTableConfig};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::error::Result;
use datafusion::logical_expr::{DmlStatement, LogicalPlan, TableScan};
use datafusion::optimizer::AnalyzerRule;

use super::RebaseFormat;
use crate::policy::ReadOptions;

pub(super) const RULE: &str = "parquet_rebase_stock_tables";

#[derive(Debug)]
pub(super) struct StockTables(pub ReadOptions);

impl StockTables {
    /// The same table in our format. It keeps its schema, which the query was planned with.
    fn twin(&self, provider: &dyn TableProvider) -> Result<Option<ListingTable>> {
        let Some(table) = provider.downcast_ref::<ListingTable>() else {
            return Ok(None);
        };
        let Some(stock) = table.options().format.downcast_ref::<ParquetFormat>() else {
            return Ok(None);
        };
        let mut options = table.options().clone();
        options.format = Arc::new(
            RebaseFormat::new(self.0.clone()).with_parquet_options(stock.options().clone()),
        );
        // The partition columns come last, and the configuration adds them again.
        let stored_count = table.schema().fields().len() - options.table_partition_cols.len();
        let file_schema = table.schema().project(&Vec::from_iter(0..stored_count))?;
        let mut config = ListingTableConfig::new_with_multi_paths(table.table_paths().clone())
            .with_listing_options(options)
            .with_schema(Arc::new(file_schema));
        if let Some(factory) = table.expr_adapter_factory() {
            config = config.with_expr_adapter_factory(factory.clone());
        }
        let constraints = table.constraints().cloned().unwrap_or_default();
        Ok(Some(
            ListingTable::try_new(config)?.with_constraints(constraints),
        ))
    }
}

impl AnalyzerRule for StockTables {
    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let replace = |mut plan: LogicalPlan| {
            if let LogicalPlan::TableScan(TableScan { source, .. })
            | LogicalPlan::Dml(DmlStatement { target: source, .. }) = &mut plan
                && let Ok(provider) = source_as_provider(source)
                && let Some(twin) = self.twin(provider.as_ref())?
            {
                *source = provider_as_source(Arc::new(twin));
                return Ok(Transformed::yes(plan));
            }
            Ok(Transformed::no(plan))
        };
        plan.transform_up_with_subqueries(replace).data()
    }

    fn name(&self) -> &str {
        RULE
    }
}
