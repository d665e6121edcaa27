//! Opens one file, whose format its first bytes tell.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use arrow::array::RecordBatch;
use parquet::arrow::arrow_reader::ArrowReaderOptions;

use super::DataFile;
use crate::avro::container::MAGIC;
use crate::error::{Error, ErrorKind, Result};
use crate::panics::catch_own_panic;
use crate::reader::ArrowReaderMetadata;

pub(super) const BATCH_ROWS: usize = 8192;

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

pub(super) enum Source {
    Parquet(File, ArrowReaderMetadata),
    Avro(BufReader<File>),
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
    let invalid = |message| Err(Error::new(ErrorKind::InvalidFile, message));
    // Opening a named pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return invalid("this is not a regular file; save its contents to one");
    }
    let (mut file, mut magic) = (File::open(path)?, Vec::new());
    (&file).take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    match magic.as_slice() {
        b"PAR1" | b"PARE" => Ok((file, Format::Parquet)),
        start if start == MAGIC => Ok((file, Format::Avro)),
        [] => invalid("the file is empty; remove it, or restore it from its source"),
        _ => invalid("this is neither a Parquet nor an Avro file; move it away, or start its name with _"),
    }
}

impl Source {
    pub fn open(path: &Path, options: ArrowReaderOptions) -> Result<Self> {
        Ok(match sniff(path)? {
            (file, Format::Avro) => Self::Avro(BufReader::new(file)),
            (file, Format::Parquet) => {
                let metadata = ArrowReaderMetadata::load(&file, options)?;
                Self::Parquet(file, metadata)
            }
        })
    }
}

pub(super) fn boxed(
    reader: impl Iterator<Item = Result<RecordBatch, arrow::error::ArrowError>> + Send + 'static,
) -> Batches {
    Box::new(reader.map(|batch| Ok(batch?)))
}
