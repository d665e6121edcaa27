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
use crate::panics::catch_own_panic;

/// The input of the blocking reader, which asks for one header and one page at a time.
pub(crate) struct CheckedInput<T> {
    input: Arc<T>,
    check: Arc<PageCheck>,
    /// The chunks that are being read, by the position of their next header.
    walks: Mutex<HashMap<u64, PageWalk>>,
    /// `parquet` keeps only the text of an error from its input, so the reader gets the error itself from here.
    pub failure: Arc<OnceLock<Error>>,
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
    pub fn twin(&self) -> Self {
        Self {
            input: self.input.clone(),
            check: self.check.clone(),
            walks: Mutex::default(),
            failure: self.failure.clone(),
        }
    }

    fn walks(&self) -> MutexGuard<'_, HashMap<u64, PageWalk>> {
        self.walks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The walk whose next header is at `position`, if a header is there.
    fn take_walk(&self, position: u64) -> Option<PageWalk> {
        if let Some(walk) = self.walks().remove(&position) {
            return Some(walk);
        }
        self.check
            .walks_from(position)
            .first()
            .copied()
            .filter(|walk| walk.position == position)
    }

    /// Reads and checks the next header of `walk`, and returns the bytes that this took from `input`.
    fn check_header(&self, mut walk: PageWalk, input: impl Read) -> Result<Vec<u8>, Error> {
        let mut recorder = Recorder {
            input: input.take(walk.end - walk.position),
            bytes: Vec::with_capacity(64),
        };
        match PageHeader::read(&mut recorder) {
            Ok(header) => self.check.step(&mut walk, &header)?,
            // The header is encrypted, or `parquet` will report it.
            Err(error) if PageHeader::is_damage(&error) => {
                return Ok(recorder.bytes);
            }
            Err(error) => return Err(error.into()),
        }
        if !walk.is_done() {
            self.walks().insert(walk.position, walk);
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
        self.input.len()
    }
}

impl<T: ChunkReader> ChunkReader for CheckedInput<T> {
    type T = io::Chain<io::Cursor<Vec<u8>>, T::T>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut rest = self
            .input
            .get_read(start)
            .inspect_err(|error| self.remember_if_ours(error))?;
        let header = match self.take_walk(start) {
            Some(walk) => catch_own_panic(|| self.check_header(walk, &mut rest))
                .map_err(|error| self.remember(error))?,
            None => Vec::new(),
        };
        Ok(io::Cursor::new(header).chain(rest))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let bytes = self
            .input
            .get_bytes(start, length)
            .inspect_err(|error| self.remember_if_ours(error))?;
        catch_own_panic(|| self.check.check_bytes(start, &bytes))
            .map_err(|error| self.remember(error))?;
        Ok(bytes)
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
