//! Holds the pages of an INT96 chunk until its row group is written.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, Bytes};
use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

/// Shared with the column writer that fills it.
#[derive(Clone)]
pub(super) struct Pages(Arc<Mutex<TrackedWrite<Pieces>>>);

impl Pages {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(TrackedWrite::new(Pieces::default()))))
    }

    pub fn take(&self) -> Result<Pieces> {
        let mut sink = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sink.flush()?;
        Ok(std::mem::take(sink.inner_mut()))
    }
}

impl PageWriter for Pages {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        let mut sink = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sink.inner_mut().page = page.compressed_page().buffer().clone();
        SerializedPageWriter::new(&mut sink).write_page(page)
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Bytes in the pieces in which they were written. One growing vector would take up to twice the memory.
#[derive(Clone, Default)]
pub(crate) struct Pieces {
    all: VecDeque<Bytes>,
    /// The contents of the page that is being written, which need not be copied.
    page: Bytes,
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_page = std::ptr::eq(bytes, self.page.as_ref());
        self.all.push_back(if is_page {
            self.page.clone()
        } else {
            Bytes::copy_from_slice(bytes)
        });
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.all.pop_front_if(|piece| piece.is_empty()).is_some() {}
        self.all
            .front_mut()
            .map_or(Ok(0), |piece| piece.reader().read(buffer))
    }
}

impl Length for Pieces {
    fn len(&self) -> u64 {
        self.all.iter().map(|piece| piece.len() as u64).sum()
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
