//! The rows of a file as batches, in parts that can be read apart.

use arrow::array::RecordBatch;
use arrow::error::ArrowError;

use crate::error::{Error, Result};

/// The most rows in a batch, unless the caller chooses.
pub(crate) const BATCH_ROWS: usize = 8192;

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Some rows of a file, of which no byte has been asked for yet.
pub(crate) struct Split {
    /// How many bytes of the file it reads.
    pub bytes: u64,
    /// Sends the first requests. Nothing is decoded until the batches are taken.
    pub start: Box<dyn FnOnce() -> Batches + Send>,
}

impl Split {
    /// `start` sends the requests, and returns the function that makes the reader once a batch is asked for.
    pub fn new<F>(bytes: u64, start: impl FnOnce() -> F + Send + 'static) -> Self
    where
        F: FnOnce() -> Result<Batches> + Send + 'static,
    {
        let start = move || -> Batches {
            let opened = std::iter::once_with(start());
            Box::new(opened.flat_map(|batches| batches.unwrap_or_else(failed)))
        };
        Self {
            bytes,
            start: Box::new(start),
        }
    }

    pub fn map(
        self,
        change: impl FnMut(Result<RecordBatch>) -> Result<RecordBatch> + Send + 'static,
    ) -> Self {
        Self {
            bytes: self.bytes,
            start: Box::new(move || Box::new((self.start)().map(change))),
        }
    }
}

/// Batches that are no more than `error`.
pub(crate) fn failed(error: Error) -> Batches {
    Box::new(std::iter::once(Err(error)))
}

pub(crate) fn boxed(
    reader: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> Batches {
    Box::new(reader.map(|batch| Ok(batch?)))
}
