//! Decides a file as DataFusion opens it, and shows DataFusion the normalized footer in the proleptic calendar.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::ParquetFileReaderFactory;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::basic::Type as Physical;
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, PageIndexPolicy, ParquetMetaData};

use crate::error::{Error, ErrorKind};
use crate::footer::normalize;
use crate::footer::view::{Audience, view};
use crate::reader::decoding::ReadRequest;
use crate::reader::leaf::ReadLeaf;
use crate::reader::opened_file::OpenedFile;
use crate::reader::{ArrowReaderMetadata, ParquetRecordBatchStreamBuilder};

/// DataFusion skips the adapter for a file whose schema equals the table's. This key makes the two differ.
const NEEDS_ADAPTER_KEY: &str = "parquet-rebase.needs-adapter";

/// What has to happen to the decoded columns of one file.
#[derive(Debug)]
pub(super) struct FileWork {
    pub file: ArrowReaderMetadata,
    pub leaves: Vec<Option<ReadLeaf>>,
}

impl FileWork {
    pub fn new(file: ArrowReaderMetadata) -> Self {
        let groups: Vec<usize> = (0..file.normalized().num_row_groups()).collect();
        let leaves = file.work(|_| true, &groups);
        Self { file, leaves }
    }

    /// Whether the leaf would come out wrong if DataFusion decoded it in another type, or left it as it is decoded.
    pub fn is_delicate(&self, leaf: usize) -> bool {
        self.leaves[leaf].is_some()
            || self.file.parquet_schema().column(leaf).physical_type() == Physical::INT96
    }

    pub fn needs_adapter(&self) -> bool {
        (0..self.leaves.len()).any(|leaf| self.is_delicate(leaf))
    }

    /// Whether a chunk that is rebased has a column index.
    fn has_stored_page_bounds(&self) -> bool {
        self.file.normalized().row_groups().iter().any(|group| {
            let mut chunks = group.columns().iter().zip(&self.leaves);
            chunks.any(|(chunk, work)| work.is_some() && chunk.column_index_offset().is_some())
        })
    }

    /// The footer by which DataFusion is to prune and decode.
    fn footer(&self) -> Result<Arc<ParquetMetaData>> {
        let footer = view(
            self.file.normalized(),
            self.file.decision(),
            Audience::QueryEngine,
        )?;
        if !self.needs_adapter() {
            return Ok(footer);
        }
        let decoder = self.file.decoder();
        let keys = vec![
            KeyValue::new(
                ARROW_SCHEMA_META_KEY.to_owned(),
                encode_arrow_schema(decoder.schema()),
            ),
            KeyValue::new(NEEDS_ADAPTER_KEY.to_owned(), String::new()),
        ];
        let schema = decoder.metadata().file_metadata().schema_descr_ptr();
        let footer = if Arc::ptr_eq(&schema, &footer.file_metadata().schema_descr_ptr()) {
            footer.as_ref().clone()
        } else {
            normalize::with_schema(&footer, schema)
        };
        Ok(Arc::new(
            footer
                .into_builder()
                .set_key_value_metadata(Some(keys))
                .build(),
        ))
    }
}

/// The scan of one file, which its readers and its adapter share.
#[derive(Debug)]
pub(super) struct FileScan {
    file: PartitionedFile,
    stock_readers: Arc<dyn ParquetFileReaderFactory>,
    request: ReadRequest,
    /// Set by the reader, when DataFusion asks it for the footer.
    work: OnceLock<Arc<FileWork>>,
    /// Set as long as there is work that no adapter has taken on.
    awaits_adapter: AtomicBool,
}

impl FileScan {
    pub fn new(
        file: PartitionedFile,
        stock_readers: Arc<dyn ParquetFileReaderFactory>,
        request: ReadRequest,
    ) -> Self {
        Self {
            file,
            stock_readers,
            request,
            work: OnceLock::new(),
            awaits_adapter: AtomicBool::new(false),
        }
    }

    /// The file's name for messages.
    pub fn location(&self) -> String {
        #[cfg(feature = "dataset")]
        if let Some(file) = self.file.extension::<crate::dataset::DataFile>() {
            return file.path().display().to_string();
        }
        self.file.path().to_string()
    }

    /// Hands the work to the adapter.
    pub fn take_on_work(&self) -> Result<Arc<FileWork>, Error> {
        let work = self.work.get().cloned().ok_or_else(lost_calendar)?;
        self.awaits_adapter.store(false, Ordering::Relaxed);
        Ok(work)
    }

    /// Reads the file again to find a column whose text is not UTF-8.
    pub async fn find_invalid_text(&self) -> Option<Error> {
        let metadata = self
            .work
            .get()?
            .file
            .with_request(&ReadRequest::to_find_invalid_text())
            .ok()?;
        let input: Box<dyn AsyncFileReader> = self
            .stock_readers
            .create_reader(0, self.file.clone(), None, &ExecutionPlanMetricsSet::new())
            .ok()?;
        let batches = ParquetRecordBatchStreamBuilder::new_with_metadata(input, metadata)
            .build()
            .ok()?;
        let error = batches
            .try_for_each(|_| std::future::ready(Ok(())))
            .await
            .err()?;
        Some(error.into())
    }
}

pub(super) fn lost_calendar() -> Error {
    Error::new(
        ErrorKind::Unsupported,
        "the file's calendar did not reach its scan, so its values would not be rebased",
    )
    .with_advice("take the schema provider off the Parquet source")
}

#[derive(Debug)]
pub(super) struct ReaderFactory(pub Arc<FileScan>);

impl ParquetFileReaderFactory for ReaderFactory {
    fn create_reader(
        &self,
        partition: usize,
        file: PartitionedFile,
        metadata_size_hint: Option<usize>,
        metrics: &ExecutionPlanMetricsSet,
    ) -> datafusion::error::Result<Box<dyn AsyncFileReader + Send>> {
        let stock =
            self.0
                .stock_readers
                .create_reader(partition, file, metadata_size_hint, metrics)?;
        Ok(Box::new(Reader {
            stock,
            scan: self.0.clone(),
        }))
    }
}

struct Reader {
    stock: Box<dyn AsyncFileReader>,
    scan: Arc<FileScan>,
}

impl Reader {
    async fn footer(&mut self, options: ArrowReaderOptions) -> Result<Arc<ParquetMetaData>> {
        let mut work = self.load(&options).await?;
        // DataFusion would load the page index behind our back, with stored values.
        if work.has_stored_page_bounds() {
            work = self
                .load(&options.with_page_index_policy(PageIndexPolicy::Optional))
                .await?;
        }
        let footer = work.footer()?;
        self.scan.work.get_or_init(|| {
            self.scan
                .awaits_adapter
                .store(work.needs_adapter(), Ordering::Relaxed);
            Arc::new(work)
        });
        Ok(footer)
    }

    async fn load(&mut self, options: &ArrowReaderOptions) -> Result<FileWork> {
        let stored = self.stock.get_metadata(Some(options)).await?;
        let file =
            OpenedFile::fetch_rest(stored, &mut self.stock, ArrowReaderOptions::new()).await?;
        let file = file.plan(&self.scan.request)?;
        file.check_readable(|_| true)?;
        Ok(FileWork::new(file))
    }

    /// No page reaches the decoder unless its values will be rebased, and its chunk agrees with the footer.
    fn check(&self, ranges: &[Range<u64>], data: &[Bytes]) -> Result<(), Error> {
        match self.scan.work.get() {
            Some(work) if !self.scan.awaits_adapter.load(Ordering::Relaxed) => {
                work.file.page_check().check_ranges(ranges, data)
            }
            _ => Err(lost_calendar()),
        }
    }
}

impl AsyncFileReader for Reader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
        Box::pin(async move {
            let bytes = self.stock.get_bytes(range.clone()).await?;
            self.check(&[range], std::slice::from_ref(&bytes))?;
            Ok(bytes)
        })
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>>> {
        Box::pin(async move {
            let data = self.stock.get_byte_ranges(ranges.clone()).await?;
            self.check(&ranges, &data)?;
            Ok(data)
        })
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
        Box::pin(self.footer(options.cloned().unwrap_or_default()))
    }
}
