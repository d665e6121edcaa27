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
use crate::errors::{Result, describe, describe_warning};

/// A scan that has begun.
#[pyclass(frozen, module = "parquet_rebase._native")]
pub struct Batches {
    scan: Arc<Mutex<Scan>>,
    schema: SchemaRef,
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
    pub fn new(scan: Scan) -> Result<Self> {
        let schema = scan.schema();
        check_exportable(&schema)?;
        Ok(Self {
            scan: Arc::new(Mutex::new(scan)),
            schema,
        })
    }
}

#[pymethods]
impl Batches {
    /// The next batches, at most `count`, as a table.
    fn read(&self, py: Python<'_>, count: Option<usize>) -> Result<PyTable> {
        let watch = Arc::new(Watch::default());
        let watched = watch.clone();
        let scan = self.scan.clone();
        let batches = watch.run(py, None, move || {
            let mut scan = lock(&scan);
            let wanted = scan.by_ref().take(count.unwrap_or(usize::MAX));
            let batches = wanted.take_while(|_| !watched.is_cancelled());
            Ok(batches.collect::<std::result::Result<Vec<_>, _>>()?)
        })?;
        PyTable::try_new(batches, self.schema.clone())
            .map_err(|error| PyValueError::new_err(error.to_string()).into())
    }

    /// What the rows so far say against the time zone.
    fn warnings(&self, py: Python<'_>) -> Vec<String> {
        let warnings = py.detach(|| lock(&self.scan).warnings());
        warnings.iter().map(describe_warning).collect()
    }

    /// All batches, as a stream that another library pulls from.
    fn stream(&self) -> PyRecordBatchReader {
        PyRecordBatchReader::new(Box::new(Stream {
            scan: self.scan.clone(),
            schema: self.schema.clone(),
            callers_thread: std::thread::current().id(),
        }))
    }
}

struct Stream {
    scan: Arc<Mutex<Scan>>,
    schema: SchemaRef,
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
        let batch = lock(&self.scan).next()?;
        Some(batch.map_err(|error| as_text(describe(&Error::from(error)))))
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
