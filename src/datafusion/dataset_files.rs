//! Lets DataFusion's Parquet scan read the files of a [`Dataset`], in whatever store they are.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{ParquetFileMetrics, ParquetFileReaderFactory};
use datafusion::error::Result;
use datafusion::object_store::ObjectMeta;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::future::BoxFuture;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::Length;

use super::footers::summarize;
use crate::dataset::file::ParquetFile;
use crate::dataset::store::Input;
use crate::dataset::{DataFile, Dataset};
use crate::error::{Error, ErrorKind};

/// Each file of `dataset` with the statistics of its `stored` columns. It reads every footer.
pub(super) async fn partitioned_files(
    dataset: Dataset,
    stored: SchemaRef,
) -> Result<Vec<PartitionedFile>> {
    let describe_all = move || {
        let mut files = Vec::new();
        dataset.work_in_order(
            |file| Ok(describe(&dataset, file, &stored)),
            |_, described| -> Result<()> {
                files.push(described??);
                Ok(())
            },
        )?;
        Ok(files)
    };
    without_blocking(describe_all).await
}

fn describe(dataset: &Dataset, file: &DataFile, stored: &SchemaRef) -> Result<PartitionedFile> {
    let open = || {
        ParquetFile::open(
            file.entry.open()?,
            Default::default(),
            dataset.reading.rebase.clone().into(),
        )
    };
    let parquet = open().map_err(|error| error.in_file(file.path()))?;
    let object = ObjectMeta {
        // This is only shown in plans. The file itself travels as an extension.
        location: file.path().to_string_lossy().as_ref().into(),
        last_modified: Default::default(),
        size: parquet.input.len(),
        e_tag: None,
        version: None,
    };
    let statistics = summarize(&parquet.metadata, stored)?.statistics;
    Ok(PartitionedFile::new_from_meta(object)
        .with_statistics(Arc::new(statistics))
        .with_extension(file.clone()))
}

/// Makes readers for the files of [`partitioned_files`].
#[derive(Debug)]
pub(super) struct DatasetReaders;

impl ParquetFileReaderFactory for DatasetReaders {
    fn create_reader(
        &self,
        partition: usize,
        file: PartitionedFile,
        _: Option<usize>,
        metrics: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let Some(data_file) = file.extension::<DataFile>() else {
            return Err(Error::new(ErrorKind::Internal, "a scan has lost its file").into());
        };
        Ok(Box::new(FileReader {
            file: data_file.clone(),
            input: None,
            metrics: ParquetFileMetrics::new(partition, file.path().as_ref(), metrics),
        }))
    }
}

struct FileReader {
    file: DataFile,
    /// Opened on first use, since DataFusion may rule the file out before that.
    input: Option<Input>,
    metrics: ParquetFileMetrics,
}

impl FileReader {
    async fn with_input<T: Send + 'static>(
        &mut self,
        read: impl FnOnce(&Input) -> Result<T, ParquetError> + Send + 'static,
    ) -> Result<T, ParquetError> {
        let input = match &self.input {
            Some(input) => input.clone(),
            None => self.input.insert(self.file.entry.open()?).clone(),
        };
        without_blocking(move || read(&input)).await
    }
}

impl AsyncFileReader for FileReader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        Box::pin(async move {
            let bytes = self.with_input(|input| Ok(input.read(range)?)).await?;
            self.metrics.bytes_scanned.add(bytes.len());
            Ok(bytes)
        })
    }

    fn get_byte_ranges(
        &mut self,
        ranges: Vec<Range<u64>>,
    ) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        Box::pin(async move {
            let data = self
                .with_input(move |input| Ok(input.read_each(&ranges)?))
                .await?;
            self.metrics
                .bytes_scanned
                .add(data.iter().map(Bytes::len).sum());
            Ok(data)
        })
    }

    fn get_metadata<'a>(
        &'a mut self,
        options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let options = options.cloned();
        Box::pin(self.with_input(move |input| {
            let parser = ParquetMetaDataReader::new().with_arrow_reader_options(options.as_ref());
            Ok(Arc::new(parser.parse_and_finish(input)?))
        }))
    }
}

/// Runs `work` where it holds up no other task.
async fn without_blocking<T, E>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E>
where
    T: Send + 'static,
    E: From<Error> + Send + 'static,
{
    let Ok(runtime) = tokio::runtime::Handle::try_current() else {
        return work();
    };
    let task = runtime.spawn_blocking(|| crate::panics::catch_decoder_panic(work));
    task.await
        .unwrap_or_else(|_| Err(Error::new(ErrorKind::Cancelled, "the query was stopped").into()))
}
