//! Holds the pages of a chunk until its row group is written.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use bytes::{Buf, Bytes};
use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

/// Bytes in the pieces in which they were written. One growing vector would take up to twice the memory.
#[derive(Clone, Default)]
pub(crate) struct Pieces {
    all: VecDeque<Bytes>,
    length: usize,
    /// The contents of the page that is being written, which need not be copied.
    page: Bytes,
}

impl Pieces {
    pub fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        self.page = page.compressed_page().buffer().clone();
        let mut sink = TrackedWrite::new(self);
        let spec = SerializedPageWriter::new(&mut sink).write_page(page)?;
        sink.flush()?;
        Ok(spec)
    }

    pub fn append(&mut self, other: Self) {
        self.length += other.length;
        self.all.extend(other.all);
    }

    /// The bytes that have been written.
    pub fn length(&self) -> usize {
        self.length
    }
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_page = std::ptr::eq(bytes, self.page.as_ref());
        self.all.push_back(if is_page {
            self.page.clone()
        } else {
            Bytes::copy_from_slice(bytes)
        });
        self.length += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.all.front().is_some_and(Bytes::is_empty) {
            self.all.pop_front();
        }
        self.all
            .front_mut()
            .map_or(Ok(0), |piece| piece.reader().read(buffer))
    }
}

impl Length for Pieces {
    fn len(&self) -> u64 {
        self.length as u64
    }
}

impl ChunkReader for Pieces {
    type T = Self;

    fn get_read(&self, start: u64) -> Result<Self> {
        let mut rest = self.clone();
        io::copy(&mut (&mut rest).take(start), &mut io::sink())?;
        Ok(rest)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
