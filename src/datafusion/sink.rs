//! Writes the rows of `COPY` and `INSERT INTO` with our writer.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::common::not_impl_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::config::TableParquetOptions;
use datafusion::datasource::file_format::write::demux::DemuxedStreamReceiver;
use datafusion::datasource::file_format::write::get_writer_schema;
use datafusion::datasource::physical_plan::{FileSink, FileSinkConfig};
use datafusion::datasource::sink::DataSink;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::object_store::ObjectStore;
use datafusion::object_store::buffered::BufWriter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType};
use parquet::file::properties::WriterPropertiesBuilder;
use tokio::sync::mpsc::Receiver;

use crate::policy::WriteOptions;
use crate::writer::{ArrowWriter, ArrowWriterOptions, AsyncArrowWriter};

#[derive(Debug)]
pub(super) struct Sink {
    config: FileSinkConfig,
    options: ArrowWriterOptions,
}

impl Sink {
    pub fn new(
        config: FileSinkConfig,
        parquet: &TableParquetOptions,
        write: &WriteOptions,
    ) -> Result<Self> {
        if parquet.crypto.file_encryption.is_some() || parquet.crypto.factory_id.is_some() {
            return not_impl_err!("this format cannot write encrypted files; use DataFusion's own");
        }
        // Our writer adds the Arrow schema itself, in the types that it stores.
        let properties =
            WriterPropertiesBuilder::try_from(&parquet.clone().with_skip_arrow_metadata(true))?;
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(parquet.global.skip_arrow_metadata)
            .with_rebase_options(write.clone());
        // Whatever the writer refuses, it is to refuse before the query runs.
        ArrowWriter::try_new_with_options(
            std::io::sink(),
            get_writer_schema(&config),
            options.clone(),
        )?;
        Ok(Self { config, options })
    }
}

type Upload = AsyncArrowWriter<BufWriter>;

/// Writes all but the footer. The file gets its name only when it is closed.
async fn fill(
    upload: &mut Upload,
    mut batches: Receiver<RecordBatch>,
    memory: MemoryReservation,
) -> Result<()> {
    while let Some(batch) = batches.recv().await {
        upload.write(&batch).await?;
        memory.try_resize(upload.memory_size())?;
    }
    Ok(upload.flush().await?)
}

/// Stores keep the parts of an upload that is merely dropped, and charge for them.
async fn abort(uploads: impl IntoIterator<Item = Upload>) {
    for upload in uploads {
        // A part that arrived after the abort would stay. With room for one part, a write waits for all that are under way.
        let mut target = upload.into_inner().with_max_concurrency(1);
        // The error that led here is the one to report.
        _ = target.put(Default::default()).await;
        _ = target.abort().await;
    }
}

/// Closes each upload, and returns the rows in them all.
async fn complete(uploads: Vec<Upload>) -> Result<u64> {
    let mut rows = 0;
    let mut remaining = uploads.into_iter();
    while let Some(upload) = remaining.next() {
        match upload.close().await {
            Ok(footer) => rows += footer.file_metadata().num_rows().unsigned_abs(),
            Err(error) => {
                abort(remaining).await;
                return Err(error.into());
            }
        }
    }
    Ok(rows)
}

#[async_trait]
impl FileSink for Sink {
    fn config(&self) -> &FileSinkConfig {
        &self.config
    }

    async fn spawn_writer_tasks_and_join(
        &self,
        context: &Arc<TaskContext>,
        demux: SpawnedTask<Result<()>>,
        mut files: DemuxedStreamReceiver,
        store: Arc<dyn ObjectStore>,
    ) -> Result<u64> {
        let lost = |error| DataFusionError::ExecutionJoin(Box::new(error));
        let capacity = context
            .session_config()
            .options()
            .execution
            .objectstore_writer_buffer_size;
        let mut tasks = Vec::new();
        while let Some((file, batches)) = files.recv().await {
            let memory = MemoryConsumer::new(format!("RebaseSink[{}]", file.path))
                .register(context.memory_pool());
            let target = BufWriter::with_capacity(store.clone(), file.path, capacity);
            let mut upload = Upload::try_new_with_options(
                target,
                get_writer_schema(&self.config),
                self.options.clone(),
            )?;
            tasks.push(SpawnedTask::spawn(async move {
                let outcome = fill(&mut upload, batches, memory).await;
                (upload, outcome)
            }));
        }

        let mut uploads = Vec::new();
        let mut outcome = Ok(());
        for task in tasks {
            match task.join_unwind().await {
                Ok((upload, own_outcome)) => {
                    uploads.push(upload);
                    outcome = outcome.and(own_outcome);
                }
                Err(error) => outcome = outcome.and(Err(lost(error))),
            }
        }
        // A query that fails ends the files' batches too, so none is closed before it is known to have succeeded.
        let query_outcome = demux.join_unwind().await.map_err(lost).flatten();
        if let Err(error) = outcome.and(query_outcome) {
            abort(uploads).await;
            return Err(error);
        }
        complete(uploads).await
    }
}

#[async_trait]
impl DataSink for Sink {
    fn schema(&self) -> &SchemaRef {
        self.config.output_schema()
    }

    async fn write_all(
        &self,
        data: SendableRecordBatchStream,
        context: &Arc<TaskContext>,
    ) -> Result<u64> {
        FileSink::write_all(self, data, context).await
    }
}

impl DisplayAs for Sink {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RebaseSink({})", self.config.original_url)
    }
}
