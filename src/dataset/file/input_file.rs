//! Opens one file, whose format its first bytes tell.

use std::path::Path;

use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::file::reader::Length;

use super::parquet_file::ParquetFile;
use crate::avro::container::{Header, MAGIC};
use crate::dataset::store::Input;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_own_panic;
use crate::policy::footer_keys::FooterKeys;
use crate::reader::decoding::ReadRequest;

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
    pub fn with_footer_keys<T>(&self, look: impl FnOnce(&FooterKeys) -> T) -> Result<T> {
        Ok(match self {
            Self::Parquet(file) => look(&FooterKeys::Parquet(
                file.metadata.stored_metadata().file_metadata(),
            )),
            Self::Avro(input) => look(&FooterKeys::Avro(
                &Header::read(&mut input.reader_at(0))?.entries,
            )),
        })
    }
}
