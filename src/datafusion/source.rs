//! DataFusion's Parquet source, with a reader and an expression adapter of their own for each file.
//!
//! Only the reader sees a file's footer, and only the adapter can rebase its columns. DataFusion makes the two apart, so
//! this source makes a pair that shares one [`FileScan`].
//!
//! The reader shows DataFusion a footer with rebased statistics, so its own pruning is right. DataFusion's caches hold only
//! stored footers, and cached bounds that may be ancient are worked out anew for each plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{internal_datafusion_err, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileOpener, FileScanConfig, FileSource, ParquetFileReaderFactory, ParquetSource,
};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::object_store::ObjectStore;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_expr_adapter::{
    DefaultPhysicalExprAdapterFactory, PhysicalExprAdapterFactory,
};
use datafusion::physical_plan::filter_pushdown::FilterPushdownPropagation;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, SortOrderPushdownResult};
use datafusion_datasource::morsel::{MorselPlanner, Morselizer};

use super::adapter::AdapterFactory;
use super::errors::NamingPlanner;
use super::reader::{FileScan, ReaderFactory};
use crate::error::{Error, ErrorKind};
use crate::reader::decoding::ReadRequest;

/// It has no protobuf form, so a plan that holds it cannot be serialized and come back without rebasing.
#[derive(Clone)]
pub(super) struct RebaseSource {
    /// Always a [`ParquetSource`].
    pub stock: Arc<dyn FileSource>,
    pub stock_readers: Arc<dyn ParquetFileReaderFactory>,
    pub request: ReadRequest,
}

impl RebaseSource {
    /// This source around what a pushdown has made of the stock one.
    fn around(&self, stock: Arc<dyn FileSource>) -> Arc<dyn FileSource> {
        Arc::new(Self {
            stock,
            ..self.clone()
        })
    }
}

impl FileSource for RebaseSource {
    fn create_file_opener(
        &self,
        _: Arc<dyn ObjectStore>,
        _: &FileScanConfig,
        _: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        not_impl_err!("a Parquet source opens its files through create_morselizer")
    }

    fn create_morselizer(
        &self,
        store: Arc<dyn ObjectStore>,
        config: &FileScanConfig,
        partition: usize,
    ) -> Result<Box<dyn Morselizer>> {
        let Some(stock) = self.stock.downcast_ref::<ParquetSource>() else {
            return Err(internal_datafusion_err!(
                "a pushdown has replaced the Parquet source"
            ));
        };
        // The configuration is copied for each file, so it must not list them all.
        let mut config = config.clone();
        config.file_groups.clear();
        let stock_adapters = config
            .expr_adapter_factory
            .take()
            .unwrap_or_else(|| Arc::new(DefaultPhysicalExprAdapterFactory));
        Ok(Box::new(FileByFile {
            stock: stock.clone(),
            stock_readers: self.stock_readers.clone(),
            stock_adapters,
            request: self.request.clone(),
            store,
            config,
            partition,
        }))
    }

    fn table_schema(&self) -> &TableSchema {
        self.stock.table_schema()
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        self.around(self.stock.with_batch_size(batch_size))
    }

    fn filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        self.stock.filter()
    }

    fn exact_filter(&self) -> Option<Arc<dyn PhysicalExpr>> {
        self.stock.exact_filter()
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        self.stock.projection()
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        self.stock.metrics()
    }

    fn file_type(&self) -> &str {
        self.stock.file_type()
    }

    fn fmt_extra(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.stock.fmt_extra(format, f)
    }

    fn try_pushdown_filters(
        &self,
        filters: Vec<Arc<dyn PhysicalExpr>>,
        config: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn FileSource>>> {
        let mut pushed = self.stock.try_pushdown_filters(filters, config)?;
        pushed.updated_node = pushed.updated_node.map(|stock| self.around(stock));
        Ok(pushed)
    }

    fn try_pushdown_sort(
        &self,
        order: &[PhysicalSortExpr],
        properties: &EquivalenceProperties,
    ) -> Result<SortOrderPushdownResult<Arc<dyn FileSource>>> {
        Ok(self
            .stock
            .try_pushdown_sort(order, properties)?
            .map(|stock| self.around(stock)))
    }

    fn try_pushdown_projection(
        &self,
        projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn FileSource>>> {
        Ok(self
            .stock
            .try_pushdown_projection(projection)?
            .map(|stock| self.around(stock)))
    }

    fn reorder_files(&self, files: Vec<PartitionedFile>) -> Vec<PartitionedFile> {
        self.stock.reorder_files(files)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.stock.apply_expressions(visit)
    }
}

/// Opens each file through a stock source that was set up for that file alone.
struct FileByFile {
    stock: ParquetSource,
    stock_readers: Arc<dyn ParquetFileReaderFactory>,
    stock_adapters: Arc<dyn PhysicalExprAdapterFactory>,
    request: ReadRequest,
    store: Arc<dyn ObjectStore>,
    config: FileScanConfig,
    partition: usize,
}

impl Morselizer for FileByFile {
    fn plan_file(&self, file: PartitionedFile) -> Result<Box<dyn MorselPlanner>> {
        if file.arrow_schema.is_some() {
            let error = Error::new(
                ErrorKind::Unsupported,
                "a schema supplied for one file would hide its calendar",
            );
            return Err(error
                .with_advice("set it on the table instead")
                .in_file(file.path().as_ref())
                .into());
        }
        let scan = Arc::new(FileScan::new(
            file.clone(),
            self.stock_readers.clone(),
            self.request.clone(),
        ));
        let mut config = self.config.clone();
        config.expr_adapter_factory = Some(Arc::new(AdapterFactory {
            stock: self.stock_adapters.clone(),
            scan: scan.clone(),
        }));
        let source = self
            .stock
            .clone()
            .with_parquet_file_reader_factory(Arc::new(ReaderFactory(scan.clone())));

        let planner = source
            .create_morselizer(self.store.clone(), &config, self.partition)?
            .plan_file(file)?;
        Ok(NamingPlanner::around(planner, scan))
    }
}

impl fmt::Debug for FileByFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileByFile")
            .field("partition", &self.partition)
            .finish_non_exhaustive()
    }
}
