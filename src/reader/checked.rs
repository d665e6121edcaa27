//! Inputs that show each page header to the [`PageCheck`] on its way to `parquet`.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::error::Error;
use crate::footer::page_check::{PageCheck, PageWalk};
use crate::footer::page_header::PageHeader;
use crate::panics::{CallersInput, catch_own_panic};

/// With each page, this much of what follows in its chunk is read too. That is enough for most headers.
const HEADER_BYTES_AHEAD: u64 = 128;

/// The input of the blocking reader, which asks for one header and one page at a time.
///
/// A header comes with the page before it. For a `File`, that saves four system calls a page.
pub(crate) struct CheckedInput<T> {
    input: Arc<T>,
    check: Arc<PageCheck>,
    /// The chunks that are being read, by the position of their next header.
    walks: Mutex<HashMap<u64, OpenChunk>>,
    /// `parquet` keeps only the text of an error from its input, so the reader gets the error itself from here.
    pub failure: Arc<OnceLock<Error>>,
}

struct OpenChunk {
    walk: PageWalk,
    /// The bytes at the position of `walk`, as far as they have been read.
    ahead: Vec<u8>,
}

impl<T: ChunkReader> CheckedInput<T> {
    pub fn new(input: T, check: Arc<PageCheck>) -> Self {
        Self {
            input: Arc::new(input),
            check,
            walks: Mutex::default(),
            failure: Arc::default(),
        }
    }

    /// Another input for the same read, which has not begun.
    pub fn twin(&self, check: Arc<PageCheck>) -> Self {
        Self {
            input: self.input.clone(),
            check,
            walks: Mutex::default(),
            failure: self.failure.clone(),
        }
    }

    /// As [`Self::twin`], for a second look at the file whose failure is not the read's.
    pub fn apart(&self) -> Self {
        Self {
            failure: Arc::default(),
            ..self.twin(self.check.clone())
        }
    }

    fn walks(&self) -> MutexGuard<'_, HashMap<u64, OpenChunk>> {
        self.walks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The chunk whose next header is at `position`, if a header is there.
    fn take_chunk(&self, position: u64) -> Option<OpenChunk> {
        if let Some(chunk) = self.walks().remove(&position) {
            return Some(chunk);
        }
        let walk = *self.check.walks_from(position).first()?;
        (walk.position == position).then(|| OpenChunk {
            walk,
            ahead: Vec::new(),
        })
    }

    /// Moves `walk` past the page with this `header`, and keeps it for the next.
    fn step(&self, mut walk: PageWalk, header: &PageHeader) -> Result<(), Error> {
        self.check.step(&mut walk, header)?;
        if !walk.is_done() {
            let ahead = Vec::new();
            self.walks()
                .insert(walk.position, OpenChunk { walk, ahead });
        }
        Ok(())
    }

    /// How many bytes from `position` on are worth reading, because the next header of a chunk is there.
    fn bytes_ahead(&self, position: u64) -> usize {
        let Some(end_of_chunk) = self.walks().get(&position).map(|chunk| chunk.walk.end) else {
            return 0;
        };
        HEADER_BYTES_AHEAD.min(end_of_chunk - position) as usize
    }

    /// Reads and checks the next header of `walk`, and returns the bytes that this took from `input`.
    fn check_header(&self, walk: PageWalk, input: impl Read) -> Result<Vec<u8>, Error> {
        let mut recorder = Recorder {
            input: input.take(walk.end - walk.position),
            bytes: Vec::with_capacity(64),
        };
        match PageHeader::read(&mut recorder) {
            Ok(header) => catch_own_panic(|| self.step(walk, &header))?,
            // The header is encrypted, or `parquet` will report it.
            Err(error) if PageHeader::is_damage(&error) => {
                return Ok(recorder.bytes);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(recorder.bytes)
    }

    fn remember_if_ours(&self, error: &ParquetError) {
        if let Some(ours) = Error::find(error) {
            self.failure.get_or_init(|| ours.clone());
        }
    }

    pub fn remember(&self, error: Error) -> ParquetError {
        self.failure.get_or_init(|| error.clone());
        error.into()
    }
}

impl<T: Length> Length for CheckedInput<T> {
    fn len(&self) -> u64 {
        CallersInput(self.input.as_ref()).len()
    }
}

impl<T: ChunkReader> ChunkReader for CheckedInput<T> {
    type T = HeaderReader<CallersInput<T::T>>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let chunk = self.take_chunk(start);
        if let Some(OpenChunk { walk, ahead }) = &chunk
            && let Ok(header) = PageHeader::read(ahead.as_slice())
        {
            catch_own_panic(|| self.step(*walk, &header)).map_err(|error| self.remember(error))?;
            return Ok(HeaderReader {
                header: io::Cursor::new(ahead.clone()),
                rest: None,
            });
        }

        let mut rest = CallersInput(self.input.as_ref())
            .get_read(start)
            .inspect_err(|error| self.remember_if_ours(error))?;
        let header = match chunk {
            Some(chunk) => self
                .check_header(chunk.walk, &mut rest)
                .map_err(|error| self.remember(error))?,
            None => Vec::new(),
        };
        Ok(HeaderReader {
            header: io::Cursor::new(header),
            rest: Some(rest),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let end = start.saturating_add(length as u64);
        let mut bytes = CallersInput(self.input.as_ref())
            .get_bytes(start, length + self.bytes_ahead(end))
            .inspect_err(|error| self.remember_if_ours(error))?;
        if bytes.len() > length {
            if let Some(chunk) = self.walks().get_mut(&end) {
                chunk.ahead = bytes[length..].to_vec();
            }
            bytes.truncate(length);
        }
        catch_own_panic(|| self.check.check_bytes(start, &bytes))
            .map_err(|error| self.remember(error))?;
        Ok(bytes)
    }
}

/// A header that has been read already, and then the input after it. `parquet` reads no more than the header from it.
pub(crate) struct HeaderReader<R> {
    header: io::Cursor<Vec<u8>>,
    rest: Option<R>,
}

impl<R: Read> Read for HeaderReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.header.read(buffer)?, &mut self.rest) {
            (0, Some(rest)) => rest.read(buffer),
            (count, _) => Ok(count),
        }
    }
}

/// Keeps a copy of what is read through it.
struct Recorder<R> {
    input: R,
    bytes: Vec<u8>,
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}
