//! Lets the kernel read a table's directory through our stores, on the caller's thread.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use bytes::{Buf, Bytes};
use delta_kernel::engine::arrow_conversion::TryIntoKernel;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::engine::arrow_expression::ArrowEvaluationHandler;
use delta_kernel::engine::{arrow_utils, reader_options};
use delta_kernel::schema::SchemaRef;
use delta_kernel::{
    Engine, EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSlice,
    FilteredEngineData, JsonHandler, KernelError, KernelResult, KernelResultIterator,
    KernelResultIteratorStatic, ParquetFooter, ParquetHandler, PredicateRef, StorageHandler,
};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use percent_encoding::percent_decode_str;
use url::Url;

use super::normalize::with_todays_types;
use crate::dataset::store::{Entry, Kind, Location};
use crate::dataset::table::names::name_of;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_decoder_panic;

/// The URL under which the kernel knows the directory. The real one may hold signs that the kernel would decode.
pub(super) const ROOT: &str = "table:///";

/// Runs `work` with an engine for `directory`. What the engine has listed is forgotten afterwards.
pub(super) fn with_engine<T>(
    directory: &Location,
    work: impl FnOnce(&dyn Engine) -> KernelResult<T>,
) -> Result<T> {
    let engine = DirectoryEngine {
        directory: directory.clone(),
        listed: Arc::default(),
    };
    catch_decoder_panic(|| work(&engine).map_err(explain))
}

pub(crate) fn explain(error: KernelError) -> Error {
    if let Some(ours) = Error::find(&error) {
        return ours.clone();
    }
    let (kind, trouble) = match error {
        KernelError::Backtraced { source, .. } => return explain(*source),
        KernelError::FileNotFound(name) => {
            let error = Error::new(
                ErrorKind::InvalidFile,
                format!("its Delta table needs the file {name:?}, which is gone"),
            );
            return error.with_advice("if VACUUM has removed it, read a later `table_version`");
        }
        KernelError::Unsupported(_) | KernelError::MaxCatalogVersion(_) => {
            (ErrorKind::Unsupported, "that is not supported")
        }
        _ => (
            ErrorKind::InvalidFile,
            "whose log cannot tell which files are live",
        ),
    };
    let reason = error.to_string().replace(ROOT, "");
    let error = Error::new(kind, format!("this is a Delta table {trouble} ({reason})"));
    error.with_advice("use the engine that wrote it, or leave the table out with `exclude`")
}

#[derive(Clone)]
struct DirectoryEngine {
    directory: Location,
    /// Reading one of these takes no further request.
    listed: Arc<Mutex<HashMap<Url, Entry>>>,
}

/// Summaries that may be stale, or hold a schema that we could not mend. The commits and checkpoints say it all.
fn is_mere_hint(name: &str) -> bool {
    name.ends_with("_last_checkpoint") || name.ends_with(".crc")
}

impl DirectoryEngine {
    fn location_of(&self, url: &Url) -> Location {
        let path = percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy();
        self.directory.join(path.as_ref())
    }

    fn entry(&self, url: &Url) -> KernelResult<Entry> {
        if let Some(entry) = self
            .listed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(url)
        {
            return Ok(entry.clone());
        }
        let location = self.location_of(url);
        if is_mere_hint(url.path()) || location.head().map_err(KernelError::generic_err)?.is_none()
        {
            return Err(KernelError::file_not_found(
                url.path().trim_start_matches('/'),
            ));
        }
        location.entry().map_err(KernelError::generic_err)
    }

    /// The batches that `read` gives for each file in turn. In a store, the next files are on their way meanwhile.
    fn read_each<Batches>(
        &self,
        files: &[FileMeta],
        read: impl Fn(Entry, String) -> KernelResult<Batches> + Send + 'static,
    ) -> KernelResult<FileDataReadResultIterator>
    where
        Batches: Iterator<Item = KernelResult<ArrowEngineData>> + Send + 'static,
    {
        let mut waiting = VecDeque::new();
        for file in files {
            waiting.push_back((self.entry(&file.location)?, file.location.to_string()));
        }
        let ahead = self.directory.concurrent_requests().unwrap_or(0);
        let entries = std::iter::from_fn(move || {
            for (entry, _) in waiting.iter_mut().take(ahead) {
                entry.start_opening();
            }
            waiting.pop_front()
        });
        let batches = entries.flat_map(
            move |(entry, url)| -> KernelResultIteratorStatic<ArrowEngineData> {
                match read(entry, url) {
                    Ok(batches) => Box::new(batches),
                    Err(error) => Box::new(std::iter::once(Err(error))),
                }
            },
        );
        Ok(Box::new(batches.map(|batch| {
            let normalized = with_todays_types(RecordBatch::from(batch?))?;
            Ok(Box::new(ArrowEngineData::new(normalized)) as _)
        })))
    }
}

fn only_reads<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("this engine only reads"))
}

impl Engine for DirectoryEngine {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        Arc::new(ArrowEvaluationHandler)
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(self.clone())
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        Arc::new(self.clone())
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(self.clone())
    }
}

impl StorageHandler for DirectoryEngine {
    fn list_from(&self, start: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        let directory = start.join(".")?;
        let mut files = Vec::new();
        for entry in self
            .location_of(&directory)
            .walk(&|_| false)
            .map_err(KernelError::generic_err)?
        {
            let name = name_of(entry.path()).into_owned();
            let location = directory.join(&format!("./{name}"))?;
            if entry.kind() != Kind::Directory && !is_mere_hint(&name) && location > *start {
                files.push(Ok(FileMeta::new(location.clone(), 0, entry.size())));
                self.listed
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(location, entry);
            }
        }
        Ok(Box::new(files.into_iter()))
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        let engine = self.clone();
        Ok(Box::new(files.into_iter().map(move |(url, range)| {
            let entry = engine.entry(&url)?;
            let range = range.unwrap_or(0..entry.size());
            let bytes = entry.open().and_then(|input| input.read(range));
            bytes.map_err(|error| KernelError::generic_err(error.in_file(entry.path())))
        })))
    }

    fn head(&self, url: &Url) -> KernelResult<FileMeta> {
        Ok(FileMeta::new(url.clone(), 0, self.entry(url)?.size()))
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        only_reads()
    }

    fn put(&self, _: &Url, _: Bytes, _: bool) -> KernelResult<()> {
        only_reads()
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        only_reads()
    }
}

impl JsonHandler for DirectoryEngine {
    fn parse_json(
        &self,
        texts: Box<dyn EngineData>,
        schema: SchemaRef,
    ) -> KernelResult<Box<dyn EngineData>> {
        arrow_utils::parse_json(texts, schema)
    }

    fn read_json_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        let in_file = Arc::new(arrow_utils::json_arrow_schema(&schema)?);
        let order = Arc::new(arrow_utils::build_json_reorder_indices(&schema)?);
        self.read_each(files, move |entry, url| {
            let lines = entry.read_whole().map_err(KernelError::generic_err)?;
            let builder =
                arrow::json::ReaderBuilder::new(in_file.clone()).with_coerce_primitive(true);
            let order = order.clone();
            let batches = builder.build(lines.reader())?;
            Ok(batches.map(move |batch| arrow_utils::fixup_json_read(batch?, &order, &url)))
        })
    }

    fn write_json_file(
        &self,
        _: &Url,
        _: KernelResultIterator<'_, FilteredEngineData>,
        _: bool,
    ) -> KernelResult<u64> {
        only_reads()
    }
}

impl ParquetHandler for DirectoryEngine {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        _: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        self.read_each(files, move |entry, url| {
            let bytes = entry.read_whole().map_err(KernelError::generic_err)?;
            let metadata = ArrowReaderMetadata::load(&bytes, reader_options())?;
            let (order, wanted) = arrow_utils::parquet_read_plan(&schema, &metadata)?;
            let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, metadata);
            if let Some(wanted) = wanted {
                builder = builder.with_projection(wanted);
            }
            let schema = schema.clone();
            let batches = builder.build()?;
            Ok(batches.map(move |batch| {
                arrow_utils::fixup_parquet_read(batch?, &order, None, Some(&url), Some(&schema))
            }))
        })
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        let input = self
            .entry(&file.location)?
            .open()
            .map_err(KernelError::generic_err)?;
        let metadata = ArrowReaderMetadata::load(&input, reader_options())?;
        let schema = Arc::new(metadata.schema().as_ref().try_into_kernel()?);
        Ok(ParquetFooter { schema })
    }

    fn write_parquet_file(
        &self,
        _: Url,
        _: KernelResultIteratorStatic<Box<dyn EngineData>>,
    ) -> KernelResult<u64> {
        only_reads()
    }
}
