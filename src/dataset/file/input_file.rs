//! Opens one file, whose format its first bytes tell.

use std::path::Path;

use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::reader::Length;

use arrow::datatypes::SchemaRef;

use super::avro_file::AvroFile;
use super::parquet_file::ParquetFile;
use super::reading::ReadSettings;
use crate::avro::container::MAGIC;
use crate::dataset::store::{Entry, Input};
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_own_panic;
use crate::policy::footer_keys::FooterKeys;
use crate::reader::decoding::ReadRequest;

/// The format of a data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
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
    Avro(Box<AvroFile>),
}

/// Runs `work` so that whatever goes wrong, a panic included, is an error that names the file.
pub(crate) fn about_file<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_own_panic(work).map_err(|error| error.in_file(path))
}

pub(crate) fn format_of(input: &Input) -> Result<Format> {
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
        [b'O', b'R', b'C', ..] => invalid(
            "this is an ORC file, which we cannot read, though its ancient dates can be wrong in the same way",
            "check it with Spark, and leave it out here with `exclude`",
        ),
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
    /// Opens a file for what its footer or header says.
    pub fn peek(entry: &Entry) -> Result<Self> {
        Self::open(
            entry.open()?,
            Default::default(),
            Default::default(),
            &ReadSettings::default(),
        )
    }

    /// `arrow_options` apply if the file is Parquet, and the Avro schema in `settings` if it is Avro.
    pub fn open(
        input: Input,
        arrow_options: ArrowReaderOptions,
        request: ReadRequest,
        settings: &ReadSettings,
    ) -> Result<Self> {
        if format_of(&input)? == Format::Avro {
            return Ok(Self::Avro(Box::new(AvroFile::open(
                input, request, settings,
            )?)));
        }
        Ok(Self::Parquet(ParquetFile::open(
            input,
            arrow_options,
            request,
        )?))
    }

    /// Fails unless every column can be read.
    pub fn refuse_encrypted(&self) -> Result<()> {
        match self {
            Self::Parquet(file) => file.refuse_encrypted(|_| true),
            Self::Avro(_) => Ok(()),
        }
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Parquet(_) => Format::Parquet,
            Self::Avro(_) => Format::Avro,
        }
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        match self {
            Self::Parquet(file) => Ok(file.metadata.schema().clone()),
            Self::Avro(file) => file.schema(),
        }
    }

    /// The live rows. An Avro file is read to its end for that.
    pub fn count_rows(&self) -> Result<u64> {
        match self {
            Self::Parquet(file) => Ok(file.rows()),
            Self::Avro(file) => file.count_rows(),
        }
    }

    pub fn footer_keys(&self) -> FooterKeys<'_> {
        match self {
            Self::Parquet(file) => {
                FooterKeys::Parquet(file.metadata.stored_metadata().file_metadata())
            }
            Self::Avro(file) => FooterKeys::Avro(&file.header.entries),
        }
    }
}
