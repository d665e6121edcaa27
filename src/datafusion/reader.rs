//! Decides each file as DataFusion opens it, and shows DataFusion the footer in the proleptic calendar.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::datasource::physical_plan::parquet::CachedParquetFileReaderFactory;
use datafusion::object_store::ObjectMeta;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder};

use super::footers::decide;
use crate::arrays::leaves;
use crate::error::{Error, ErrorKind};
use crate::policy::ReadOptions;
use crate::reader::ArrowReaderMetadata;
use crate::reader::leaf::ReadLeaf;

/// The expression adapter sees only a file's schema. This key of it names the file's entry in [`OpenFiles`].
pub(super) const TICKET_KEY: &str = "parquet-rebase.ticket";

/// What has to happen to the decoded columns of one file.
#[derive(Debug)]
pub(super) struct FileWork {
    pub location: String,
    pub decoded: SchemaRef,
    pub leaves: Vec<Option<ReadLeaf>>,
}

impl FileWork {
    pub fn new(file: &ArrowReaderMetadata, location: String) -> Self {
        let groups: Vec<usize> = (0..file.stored_metadata().num_row_groups()).collect();
        Self { location, decoded: file.decoder().schema().clone(), leaves: file.work(|_| true, &groups) }
    }

    pub fn touched_columns(&self) -> Vec<String> {
        let mut work = self.leaves.iter();
        let touched = self
            .decoded
            .fields()
            .iter()
            .filter(|field| work.by_ref().take(leaves::count(field.data_type())).flatten().count() > 0);
        touched.map(|field| field.name().clone()).collect()
    }
}

/// The files of one scan that are open and have work.
#[derive(Debug, Default)]
pub(super) struct OpenFiles {
    next_ticket: AtomicU64,
    work: Mutex<HashMap<String, Arc<FileWork>>>,
}

impl OpenFiles {
    pub fn work(&self) -> MutexGuard<'_, HashMap<String, Arc<FileWork>>> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub(super) struct ReaderFactory {
    pub stock: CachedParquetFileReaderFactory,
    pub options: ReadOptions,
    pub open: Arc<OpenFiles>,
}

impl ParquetFileReaderFactory for ReaderFactory {
    fn create_reader(
        &self,
        partition: usize,
        file: PartitionedFile,
        metadata_size_hint: Option<usize>,
        metrics: &ExecutionPlanMetricsSet,
    ) -> datafusion::error::Result<Box<dyn AsyncFileReader + Send>> {
        if file.arrow_schema.is_some() {
            let message = "a schema supplied for one file would hide its calendar; set it on the table instead";
            return Err(Error::new(ErrorKind::Unsupported, message).in_file(file.path().as_ref()).into());
        }
        Ok(Box::new(Reader {
            object: file.object_meta.clone(),
            stock: self.stock.create_reader(partition, file, metadata_size_hint, metrics)?,
            options: self.options.clone(),
            ticket: self.open.next_ticket.fetch_add(1, Ordering::Relaxed).to_string(),
            open: self.open.clone(),
        }))
    }
}

struct Reader {
    stock: Box<dyn AsyncFileReader + Send>,
    object: ObjectMeta,
    options: ReadOptions,
    ticket: String,
    open: Arc<OpenFiles>,
}

impl Reader {
    async fn footer(&mut self, options: ArrowReaderOptions) -> Result<Arc<ParquetMetaData>> {
        let mut file = decide(self.stock.get_metadata(Some(&options)).await?, &self.options, &self.object)?;
        let work = FileWork::new(&file, self.object.location.to_string());
        let has_int96 = file.parquet_schema().columns().iter().any(|column| column.physical_type() == Physical::INT96);
        if !has_int96 && work.leaves.iter().all(Option::is_none) {
            return Ok(file.stored_metadata().clone());
        }
        // DataFusion would load the page index behind our back, with stored values.
        let chunks =
            file.stored_metadata().row_groups().iter().flat_map(|group| group.columns().iter().zip(&work.leaves));
        if chunks.into_iter().any(|(chunk, work)| work.is_some() && chunk.column_index_offset().is_some()) {
            let options = options.with_page_index_policy(PageIndexPolicy::Optional);
            file = decide(self.stock.get_metadata(Some(&options)).await?, &self.options, &self.object)?;
        }
        let keys = vec![
            KeyValue::new(ARROW_SCHEMA_META_KEY.to_owned(), encode_arrow_schema(&work.decoded)),
            KeyValue::new(TICKET_KEY.to_owned(), self.ticket.clone()),
        ];
        self.open.work().insert(self.ticket.clone(), Arc::new(work));
        Ok(Arc::new(as_decoded(&file).set_key_value_metadata(Some(keys)).build()))
    }
}

/// The rebased footer, with the Parquet schema that decoding needs.
fn as_decoded(file: &ArrowReaderMetadata) -> ParquetMetaDataBuilder {
    let (rebased, schema) = (file.metadata(), file.decoder().metadata().file_metadata().schema_descr_ptr());
    let old = rebased.file_metadata();
    if Arc::ptr_eq(&schema, &old.schema_descr_ptr()) {
        return rebased.as_ref().clone().into_builder();
    }
    crate::footer::mend::with_schema(rebased, schema).into_builder()
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        self.stock.get_bytes(range)
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        self.stock.get_byte_ranges(ranges)
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        Box::pin(self.footer(options.cloned().unwrap_or_default()))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.open.work().remove(&self.ticket);
    }
}
