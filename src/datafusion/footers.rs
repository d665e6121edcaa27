//! Loads footers for planning, through DataFusion's cache. That cache only ever holds them as they are stored.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::datasource::file_format::FileMeta;
use datafusion::datasource::physical_plan::parquet::metadata::{
    DFParquetMetadata, ordering_from_parquet_metadata,
};
use datafusion::error::Result;
use datafusion::object_store::{ObjectMeta, ObjectStore};
use futures::{StreamExt, TryStreamExt};
use parquet::arrow::arrow_reader::ArrowReaderOptions;

use crate::error::Error;
use crate::footer::view::{Audience, view};
use crate::reader::ArrowReaderMetadata;
use crate::reader::decoding::ReadRequest;
use crate::reader::opened_file::OpenedFile;

pub(super) struct Footers<'a> {
    read: &'a ReadRequest,
    size_hint: Option<usize>,
    state: &'a dyn Session,
    store: &'a dyn ObjectStore,
}

impl<'a> Footers<'a> {
    pub fn new(
        read: &'a ReadRequest,
        size_hint: Option<usize>,
        state: &'a dyn Session,
        store: &'a Arc<dyn ObjectStore>,
    ) -> Self {
        Self {
            read,
            size_hint,
            state,
            store: store.as_ref(),
        }
    }

    pub async fn load(&self, object: &ObjectMeta) -> Result<ArrowReaderMetadata> {
        let stored = DFParquetMetadata::new(self.store, object)
            .with_metadata_size_hint(self.size_hint)
            .with_file_metadata_cache(Some(
                self.state
                    .runtime_env()
                    .cache_manager
                    .get_file_metadata_cache(),
            ))
            .fetch_metadata()
            .await
            .map_err(|error| error.context(format!("cannot read {}", object.location)))?;
        let file = OpenedFile::new(stored, None, ArrowReaderOptions::new())
            .and_then(|file| file.plan(self.read));
        Ok(file.map_err(|error| Error::from(error).in_file(object.location.as_ref()))?)
    }

    /// What `take` makes of each footer. The footers themselves are not kept.
    pub async fn each<T: Send>(
        &self,
        objects: &[ObjectMeta],
        take: impl Fn(ArrowReaderMetadata) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let concurrency = self
            .state
            .config_options()
            .execution
            .meta_fetch_concurrency
            .get();
        let results =
            futures::stream::iter(objects).map(|object| async { take(self.load(object).await?) });
        results.boxed().buffered(concurrency).try_collect().await
    }
}

/// The statistics and the sort order of the rebased values.
pub(super) fn summarize(file: &ArrowReaderMetadata, schema: &SchemaRef) -> Result<FileMeta> {
    let footer = view(file.normalized(), file.decision(), Audience::QueryEngine)?;
    let statistics = DFParquetMetadata::statistics_from_parquet_metadata(&footer, schema)?;
    Ok(FileMeta::new(statistics).with_ordering(ordering_from_parquet_metadata(&footer, schema)?))
}
