//! Opens one file, whose format its first bytes tell.

use std::io::Read;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::FooterTail;
use parquet::file::reader::{ChunkReader, Length};

use super::DataFile;
use crate::avro::container::MAGIC;
use crate::error::{Error, ErrorKind, Result};
use crate::footer::{damaged, limits};
use crate::panics::catch_own_panic;
use crate::reader::decoding::ReadRequest;
use crate::reader::metadata::OpenedFile;
use crate::reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use crate::store::Input;

/// The most rows in a batch, unless the caller chooses.
pub(crate) const BATCH_ROWS: usize = 8192;

pub(super) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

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

/// An open Parquet file, and how it is to be read.
#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub input: Input,
    pub metadata: ArrowReaderMetadata,
}

impl DataFile {
    /// The format, by the file's first bytes and not by its name.
    ///
    /// # Errors
    /// If the file cannot be read, or is in neither format.
    pub fn format(&self) -> Result<Format> {
        about_file(self.path(), || format_of(&self.entry.open()?))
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
            "move it away, or start its name with _",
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
        check_limits(&input)?;
        let request = ReadRequest {
            has_limits: true,
            ..request
        };
        let metadata = OpenedFile::load(&input, arrow_options)?.plan(&request)?;
        metadata.check_disclosed(|_| true)?;
        Ok(Self::Parquet(ParquetFile { input, metadata }))
    }
}

fn check_limits(input: &Input) -> Result<()> {
    let too_short = || damaged("the file is shorter than its footer".to_owned());
    let tail_start = input
        .len()
        .checked_sub(FOOTER_SIZE as u64)
        .ok_or_else(too_short)?;
    let tail = FooterTail::try_from(input.get_bytes(tail_start, FOOTER_SIZE)?.as_ref())?;
    if tail.is_encrypted_footer() {
        let error = Error::new(ErrorKind::Unsupported, "the file is encrypted");
        return Err(error.with_advice("decrypt it with the program that wrote it"));
    }
    let footer_bytes = tail.metadata_length() as u64;
    let footer_start = tail_start.checked_sub(footer_bytes).ok_or_else(too_short)?;
    input.hold_from(footer_start)?;
    limits::check(input.get_read(footer_start)?.take(footer_bytes))
}

impl ParquetFile {
    pub fn builder(&self) -> Result<ParquetRecordBatchReaderBuilder<Input>> {
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.input.clone(),
            self.metadata.clone(),
        ))
    }

    /// Finishes a [`Self::builder`], with batches of at most `most_rows` that are bounded in bytes too.
    pub fn build(
        &self,
        builder: ParquetRecordBatchReaderBuilder<Input>,
        most_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        Ok(builder
            .with_bounded_batches(self.input.clone(), most_rows)?
            .build()?)
    }

    pub fn rows(&self) -> u64 {
        let groups = self.metadata.mended().row_groups();
        groups
            .iter()
            .map(|group| group.num_rows().unsigned_abs())
            .sum()
    }

    pub fn read_all(&self) -> Result<Batches> {
        Ok(boxed(self.build(self.builder()?, BATCH_ROWS)?))
    }

    /// If `error` is about text but names no column, reads the file again to find one.
    pub fn with_text_column(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::InvalidText || error.column().is_some() {
            return error;
        }
        match self.check_all_text() {
            Err(with_column) if with_column.kind() == ErrorKind::InvalidText => with_column,
            _ => error,
        }
    }

    fn check_all_text(&self) -> Result<()> {
        let metadata = self
            .metadata
            .with_request(&ReadRequest::to_find_invalid_text())?;
        let checking = Self {
            input: self.input.clone(),
            metadata,
        };
        for batch in checking.read_all()? {
            batch?;
        }
        Ok(())
    }
}

pub(super) fn boxed(
    reader: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> Batches {
    Box::new(reader.map(|batch| Ok(batch?)))
}
