//! The file format, which hands each question to the part that answers it.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{Statistics, not_impl_err};
use datafusion::config::TableParquetOptions;
use datafusion::datasource::file_format::file_compression_type::FileCompressionType;
use datafusion::datasource::file_format::parquet::{
    ParquetFormat, transform_binary_to_string, transform_schema_to_view,
};
use datafusion::datasource::file_format::{FileFormat, FileMeta};
use datafusion::datasource::physical_plan::{FileScanConfig, FileSinkConfig, FileSource};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::logical_expr::dml::InsertOp;
use datafusion::object_store::{ObjectMeta, ObjectStore};
use datafusion::physical_expr::{LexOrdering, LexRequirement};
use datafusion::physical_plan::ExecutionPlan;

use super::footers::Footers;
use super::sink::Sink;
use crate::error::{Error, ErrorKind};
use crate::policy::{ReadOptions, WriteOptions};
use crate::reader::decoding::ReadRequest;
use crate::schema_evolution::merge::SchemaMerger;
use crate::schema_evolution::names::LetterCase;

/// DataFusion's Parquet format, with each file rebased as its own footer says.
///
/// ```
/// use parquet_rebase::ReadOptions;
/// use parquet_rebase::datafusion::RebaseFormat;
/// use parquet_rebase::datafusion::datafusion::{datasource::listing::ListingOptions, prelude::SessionContext};
///
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// let context = SessionContext::new();
/// let listing = ListingOptions::new(std::sync::Arc::new(RebaseFormat::new(ReadOptions::new())));
/// context.register_listing_table("t", "testdata/spark-4.3.0-legacy-int96.parquet", listing, None, None).await?;
/// assert_eq!(context.sql("SELECT id FROM t WHERE day = '0001-01-01'").await?.count().await?, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
/// ```
#[derive(Debug)]
pub struct RebaseFormat {
    pub(super) stock: ParquetFormat,
    pub(super) read: ReadRequest,
    write: WriteOptions,
}

impl RebaseFormat {
    pub(super) fn footers<'a>(
        &'a self,
        state: &'a dyn Session,
        store: &'a Arc<dyn ObjectStore>,
    ) -> Footers<'a> {
        Footers::new(&self.read, self.stock.metadata_size_hint(), state, store)
    }

    /// A format that reads with `options`, and writes corrected files.
    pub fn new(options: ReadOptions) -> Self {
        Self {
            stock: ParquetFormat::new(),
            read: options.into(),
            write: WriteOptions::new(),
        }
    }

    /// How `COPY` and `INSERT INTO` store dates and timestamps.
    pub fn with_write_options(self, write: WriteOptions) -> Self {
        Self { write, ..self }
    }

    /// DataFusion's own Parquet settings. Those for INT96 give way to [`ReadOptions::with_int96_unit`].
    pub fn with_parquet_options(self, mut options: TableParquetOptions) -> Self {
        options.global.coerce_int96 = None;
        options.global.coerce_int96_tz = None;
        Self {
            stock: self.stock.with_options(options),
            ..self
        }
    }
}

#[async_trait]
#[deny(clippy::missing_trait_methods)]
impl FileFormat for RebaseFormat {
    fn get_ext(&self) -> String {
        self.stock.get_ext()
    }

    fn get_ext_with_compression(&self, compression: &FileCompressionType) -> Result<String> {
        self.stock.get_ext_with_compression(compression)
    }

    fn compression_type(&self) -> Option<FileCompressionType> {
        self.stock.compression_type()
    }

    async fn infer_schema(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        objects: &[ObjectMeta],
    ) -> Result<SchemaRef> {
        let mut objects = objects.to_vec();
        objects.sort_by(|left, right| left.location.cmp(&right.location));
        let schemas = self
            .footers(state, store)
            .each(&objects, |file| Ok(file.schema().clone()))
            .await?;
        let mut merger = SchemaMerger::new(LetterCase::Matters);
        for (object, schema) in objects.iter().zip(schemas) {
            merger.add(object.location.as_ref(), &schema)?;
        }
        let mut schema = merger.schema();
        if self.stock.skip_metadata() {
            schema = Schema::new(schema.fields);
        }
        if self.stock.binary_as_string() {
            schema = transform_binary_to_string(&schema);
        }
        if self.stock.force_view_types() {
            schema = transform_schema_to_view(&schema);
        }
        Ok(Arc::new(schema))
    }

    async fn infer_stats(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        table_schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Statistics> {
        Ok(self
            .infer_stats_and_ordering(state, store, table_schema, object)
            .await?
            .statistics)
    }

    async fn infer_ordering(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        table_schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<Option<LexOrdering>> {
        Ok(self
            .infer_stats_and_ordering(state, store, table_schema, object)
            .await?
            .ordering)
    }

    async fn infer_stats_and_ordering(
        &self,
        state: &dyn Session,
        store: &Arc<dyn ObjectStore>,
        table_schema: SchemaRef,
        object: &ObjectMeta,
    ) -> Result<FileMeta> {
        super::footers::summarize(
            &self.footers(state, store).load(object).await?,
            &table_schema,
        )
    }

    async fn create_physical_plan(
        &self,
        state: &dyn Session,
        config: FileScanConfig,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        // DataFusion has the decoder make text of bytes itself, before our adapter could see them.
        if self.read.options.replace_invalid_utf8 {
            let error = Error::new(
                ErrorKind::Unsupported,
                "DataFusion's Parquet scan cannot replace text that is not UTF-8",
            );
            return Err(error
                .with_advice("read the table through dataset_table")
                .into());
        }
        super::scan::plan(self, state, config).await
    }

    async fn create_writer_physical_plan(
        &self,
        input: Arc<dyn ExecutionPlan>,
        _: &dyn Session,
        config: FileSinkConfig,
        order: Option<LexRequirement>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if config.insert_op != InsertOp::Append {
            return not_impl_err!("Parquet tables can only be appended to");
        }
        let sink = Sink::new(config, self.stock.options(), &self.write)?;
        Ok(Arc::new(DataSinkExec::new(input, Arc::new(sink), order)))
    }

    fn file_source(&self, table_schema: TableSchema) -> Arc<dyn FileSource> {
        self.stock.file_source(table_schema)
    }
}
