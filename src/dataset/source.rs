//! Opens one file, whose format its first bytes tell.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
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

pub(super) enum InputFile {
    Parquet(ParquetFile),
    Avro(BufReader<File>),
}

/// An open Parquet file, and how it is to be read.
pub(super) struct ParquetFile {
    pub input: File,
    pub metadata: ArrowReaderMetadata,
}

impl DataFile {
    /// The format, by the file's first bytes and not by its name.
    ///
    /// # Errors
    /// If the file cannot be read, or is in neither format.
    pub fn format(&self) -> Result<Format> {
        about_file(&self.path, || Ok(sniff(&self.path)?.1))
    }
}

/// Runs `work` so that whatever goes wrong, a panic included, is an error that names the file.
pub(super) fn about_file<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_own_panic(work).map_err(|error| error.in_file(path))
}

fn sniff(path: &Path) -> Result<(File, Format)> {
    let invalid =
        |message, advice| Err(Error::new(ErrorKind::InvalidFile, message).with_advice(advice));
    // Opening a named pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return invalid("this is not a regular file", "save its contents to one");
    }
    let mut file = File::open(path)?;
    let mut magic = Vec::new();
    (&file).take(4).read_to_end(&mut magic)?;
    file.rewind()?;

    match magic.as_slice() {
        b"PAR1" | b"PARE" => Ok((file, Format::Parquet)),
        start if start == MAGIC => Ok((file, Format::Avro)),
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
        path: &Path,
        arrow_options: ArrowReaderOptions,
        request: ReadRequest,
    ) -> Result<Self> {
        let (input, format) = sniff(path)?;
        if format == Format::Avro {
            return Ok(Self::Avro(BufReader::new(input)));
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

fn check_limits(input: &File) -> Result<()> {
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
    limits::check(input.get_read(footer_start)?.take(footer_bytes))
}

impl ParquetFile {
    pub fn builder(&self) -> Result<ParquetRecordBatchReaderBuilder<File>> {
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.input.try_clone()?,
            self.metadata.clone(),
        ))
    }

    /// Finishes a [`Self::builder`], with batches of at most `most_rows` that are bounded in bytes too.
    pub fn build(
        &self,
        builder: ParquetRecordBatchReaderBuilder<File>,
        most_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        Ok(builder
            .with_bounded_batches(self.input.try_clone()?, most_rows)?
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
            input: self.input.try_clone()?,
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
