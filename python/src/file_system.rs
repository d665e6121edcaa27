//! Lets the library read through a file system of fsspec or pyarrow. Only this code calls Python from other threads.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use parquet_rebase::object_store::path::Path as Key;
use parquet_rebase::object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use pyo3::exceptions::{PyFileNotFoundError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// A `FileSystem` of `_file_system.py`.
#[derive(Clone, Debug)]
pub struct PythonStore(pub Arc<Py<PyAny>>);

impl PythonStore {
    /// Runs `call` with the GIL, on a thread that may block.
    async fn ask<T: Send + 'static>(
        &self,
        key: &Key,
        call: impl FnOnce(&Bound<'_, PyAny>, &str) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let files = self.0.clone();
        let path = key.to_string();
        let ask = move || {
            let answer = Python::try_attach(|py| {
                call(files.bind(py), &path).map_err(|error| translate(py, error, &path))
            });
            answer.unwrap_or_else(|| Err(failure("Python is shutting down".to_owned())))
        };
        tokio::task::spawn_blocking(ask)
            .await
            .map_err(|error| failure(error.to_string()))?
    }
}

/// The error keeps only text, so that no other thread needs the GIL to print it.
fn translate(py: Python<'_>, error: PyErr, path: &str) -> Error {
    if error.is_instance_of::<PyFileNotFoundError>(py) {
        return Error::NotFound {
            path: path.to_owned(),
            source: error.to_string().into(),
        };
    }
    failure(error.to_string())
}

fn failure(reason: String) -> Error {
    Error::Generic {
        store: "filesystem",
        source: reason.into(),
    }
}

fn only_reads<T>() -> Result<T> {
    Err(failure(
        "filesystem= serves only to read; give a path or a URL".to_owned(),
    ))
}

fn describe(location: Key, size: u64) -> ObjectMeta {
    ObjectMeta {
        location,
        size,
        last_modified: Default::default(),
        e_tag: None,
        version: None,
    }
}

#[async_trait]
impl ObjectStore for PythonStore {
    async fn get_opts(&self, location: &Key, options: GetOptions) -> Result<GetResult> {
        let read = move |files: &Bound<'_, PyAny>, path: &str| {
            let size: u64 = files.call_method1("size", (path,))?.extract()?;
            let range = match &options.range {
                _ if options.head => return Ok((size, 0..0, Bytes::new())),
                Some(range) => range
                    .as_range(size)
                    .map_err(|error| PyRuntimeError::new_err(error.to_string()))?,
                None => 0..size,
            };
            let bytes: PyBackedBytes = files
                .call_method1("read", (path, range.start, range.end))?
                .extract()?;
            Ok((size, range, Bytes::from_owner(bytes)))
        };
        let (size, range, bytes) = self.ask(location, read).await?;
        Ok(GetResult {
            payload: GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed()),
            meta: describe(location.clone(), size),
            range,
            attributes: Default::default(),
            extensions: Default::default(),
        })
    }

    fn list(&self, prefix: Option<&Key>) -> BoxStream<'static, Result<ObjectMeta>> {
        let store = self.clone();
        let directory = prefix.cloned().unwrap_or_default();
        let listing = async move {
            let list = |files: &Bound<'_, PyAny>, path: &str| {
                files.call_method1("files_below", (path,))?.extract()
            };
            let found: Vec<(String, u64)> = store.ask(&directory, list).await?;
            let objects = found
                .into_iter()
                .map(|(path, size)| Ok(describe(Key::parse(path)?, size)));
            Ok::<_, Error>(stream::iter(objects))
        };
        stream::once(listing).try_flatten().boxed()
    }

    async fn list_with_delimiter(&self, _: Option<&Key>) -> Result<ListResult> {
        Err(failure("it lists whole trees only".to_owned()))
    }

    async fn put_opts(&self, _: &Key, _: PutPayload, _: PutOptions) -> Result<PutResult> {
        only_reads()
    }

    async fn put_multipart_opts(
        &self,
        _: &Key,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        only_reads()
    }

    fn delete_stream(&self, _: BoxStream<'static, Result<Key>>) -> BoxStream<'static, Result<Key>> {
        stream::iter([only_reads()]).boxed()
    }

    async fn copy_opts(&self, _: &Key, _: &Key, _: CopyOptions) -> Result<()> {
        only_reads()
    }
}

impl fmt::Display for PythonStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("filesystem")
    }
}
