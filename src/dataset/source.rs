//! Opens one file, whose format its first bytes tell.

use std::path::Path;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::reader::Length;

use super::DataFile;
use super::parquet_file::ParquetFile;
use crate::avro::container::{Header, MAGIC};
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_own_panic;
use crate::policy::marks::Marks;
use crate::reader::decoding::ReadRequest;
use crate::store::Input;

/// The most rows in a batch, unless the caller chooses.
pub(crate) const BATCH_ROWS: usize = 8192;

pub(super) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Some rows of a file, of which no byte has been asked for yet.
pub(super) struct Part {
    /// How many bytes of the file it reads.
    pub bytes: u64,
    /// Sends the first requests. Nothing is decoded until the batches are taken.
    pub start: Box<dyn FnOnce() -> Batches + Send>,
}

impl Part {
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
pub(super) fn failed(error: Error) -> Batches {
    Box::new(std::iter::once(Err(error)))
}

/// The format of a data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Apache Parquet.
    Parquet,
    /// An Avro container file.
    Avro,
}

#[derive(Clone)]
pub(crate) enum InputFile {
    Parquet(ParquetFile),
    Avro(Input),
}

impl DataFile {
    /// The format, by the file's first bytes and not by its name.
    ///
    /// # Errors
    /// If the file cannot be read, or is in neither format.
    pub fn format(&self) -> Result<Format> {
        about_file(self.path(), || format_of(&self.entry.open()?))
    }

    /// As [`InputFile::open`] for this file's `bytes`, without the rows that its table has deleted.
    pub(super) fn open(
        &self,
        bytes: Input,
        arrow_options: ArrowReaderOptions,
        request: ReadRequest,
    ) -> Result<InputFile> {
        let Some(delta) = &self.delta else {
            return InputFile::open(bytes, arrow_options, request);
        };
        // The log gives the types, and an Arrow schema in the footer may lack the field ids.
        let mut file =
            ParquetFile::open(bytes, arrow_options.with_skip_arrow_metadata(true), request)?;
        file.live_rows = delta.live_rows(file.rows())?;
        Ok(InputFile::Parquet(file))
    }
}

/// Runs `work` so that whatever goes wrong, a panic included, is an error that names the file.
pub(super) fn about_file<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_own_panic(work).map_err(|error| error.in_file(path))
}

pub(super) fn format_of(input: &Input) -> Result<Format> {
    const MAGIC_BYTES: u64 = 4;
    let is_parquet = |magic: &[u8]| matches!(magic, b"PAR1" | b"PARE");
    let invalid =
        |message, advice| Err(Error::new(ErrorKind::InvalidFile, message).with_advice(advice));

    let start = 0..MAGIC_BYTES.min(input.len());
    let end = input.len() - start.end..input.len();
    // Parquet ends as it starts, and the end has to be fetched in any case.
    if !input.is_at_hand(start.clone()) && is_parquet(&input.read(end)?) {
        return Ok(Format::Parquet);
    }
    match input.read(start)?.as_ref() {
        magic if is_parquet(magic) => Ok(Format::Parquet),
        magic if magic == MAGIC => Ok(Format::Avro),
        [] => invalid(
            "the file is empty",
            "remove it, or restore it from its source",
        ),
        _ => invalid(
            "this is neither a Parquet nor an Avro file",
            "leave it out with `exclude`",
        ),
    }
}

impl InputFile {
    /// `arrow_options` and `request` apply if the file is Parquet.
    pub fn open(
        input: Input,
        arrow_options: ArrowReaderOptions,
        request: ReadRequest,
    ) -> Result<Self> {
        if format_of(&input)? == Format::Avro {
            return Ok(Self::Avro(input));
        }
        Ok(Self::Parquet(ParquetFile::open(
            input,
            arrow_options,
            request,
        )?))
    }

    /// What `look` makes of the keys in the file's footer or header.
    pub fn with_marks<T>(&self, look: impl FnOnce(&Marks) -> T) -> Result<T> {
        Ok(match self {
            Self::Parquet(file) => look(&Marks::Parquet(
                file.metadata.stored_metadata().file_metadata(),
            )),
            Self::Avro(input) => look(&Marks::Avro(
                &Header::read(&mut input.reader_at(0))?.entries,
            )),
        })
    }
}

pub(super) fn boxed(
    reader: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> Batches {
    Box::new(reader.map(|batch| Ok(batch?)))
}
