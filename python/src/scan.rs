//! Hands the batches of a scan to Python, without copying them.

use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use parquet_rebase::Error;
use parquet_rebase::arrow::array::{RecordBatch, RecordBatchReader};
use parquet_rebase::arrow::datatypes::{Schema, SchemaRef};
use parquet_rebase::arrow::error::ArrowError;
use parquet_rebase::arrow::ffi::FFI_ArrowSchema;
use parquet_rebase::dataset::Scan;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatchReader, PyTable};

use crate::background::{Watch, lock};
use crate::errors::{Result, describe};

/// A scan that has begun.
#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct Batches {
    scan: Arc<Mutex<Scan>>,
    schema: SchemaRef,
    calls_python: bool,
}

/// Arrow's C interface ends names at a zero byte. Inside a stream, such a name would end the process.
fn check_exportable(schema: &Schema) -> Result<()> {
    match std::panic::catch_unwind(|| FFI_ArrowSchema::try_from(schema).is_ok()) {
        Ok(true) => Ok(()),
        _ => {
            let message = "a column has a name or a type that Arrow cannot pass to Python";
            Err(ArrowError::NotYetImplemented(message.to_owned()).into())
        }
    }
}

impl Batches {
    pub fn new(scan: Scan, calls_python: bool) -> Result<Self> {
        let schema = scan.schema();
        check_exportable(&schema)?;
        Ok(Self {
            scan: Arc::new(Mutex::new(scan)),
            schema,
            calls_python,
        })
    }
}

#[pymethods]
impl Batches {
    /// The next batches, at most `count`, as a table.
    #[pyo3(signature = (count, on_tick=None))]
    fn read(
        &self,
        py: Python<'_>,
        count: Option<usize>,
        on_tick: Option<&Bound<'_, PyAny>>,
    ) -> Result<PyTable> {
        let watch = Arc::new(Watch::default());
        let watched = watch.clone();
        let scan = self.scan.clone();
        let batches = watch.run(py, on_tick, move || {
            let mut scan = lock(&scan);
            let mut batches = Vec::new();
            while count != Some(batches.len()) && !watched.is_cancelled() {
                let batch = scan.next().transpose()?;
                let (done, total) = scan.progress();
                watched.set_progress(done, total);
                match batch {
                    Some(batch) => batches.push(batch),
                    None => break,
                }
            }
            Ok(batches)
        })?;
        PyTable::try_new(batches, self.schema.clone())
            .map_err(|error| PyValueError::new_err(error.to_string()).into())
    }

    /// All batches, as a stream that another library pulls from.
    fn stream(&self) -> PyRecordBatchReader {
        PyRecordBatchReader::new(Box::new(Stream {
            scan: self.scan.clone(),
            schema: self.schema.clone(),
            calls_python: self.calls_python,
            callers_thread: std::thread::current().id(),
        }))
    }
}

struct Stream {
    scan: Arc<Mutex<Scan>>,
    schema: SchemaRef,
    calls_python: bool,
    callers_thread: ThreadId,
}

impl Stream {
    /// Only the caller's thread may ask. An engine's own thread could wait for the GIL for ever.
    fn is_interrupted(&self) -> bool {
        if std::thread::current().id() != self.callers_thread {
            return false;
        }
        let check = |py: Python<'_>| {
            let is_interrupted = py.check_signals().is_err();
            if is_interrupted {
                // A stream carries only text, so the signal is sent anew to give `KeyboardInterrupt`.
                _ = py
                    .import("_thread")
                    .and_then(|module| module.call_method0("interrupt_main"));
            }
            is_interrupted
        };
        Python::try_attach(check).unwrap_or(false)
    }
}

impl Iterator for Stream {
    type Item = std::result::Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let as_text =
            |message: String| ArrowError::ExternalError(message.replace('\0', "\\0").into());
        if self.is_interrupted() {
            return Some(Err(as_text("the scan was interrupted".to_owned())));
        }
        let next = || lock(&self.scan).next();
        // An engine may pull while it holds the GIL, which the file system then could not get.
        let batch = if self.calls_python {
            Python::try_attach(|py| py.detach(next)).unwrap_or_else(next)?
        } else {
            next()?
        };
        Some(batch.map_err(|error| as_text(describe(&Error::from(error)))))
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
