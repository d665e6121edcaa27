//! The sink of a file. It holds back what `parquet` writes last, and writes the allowed form of that instead.

use std::io::{self, Write};

use bytes::Bytes;
use parquet::errors::Result;
use parquet::file::metadata::{
    PageIndexPolicy, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
};

use super::allowed::Compatibility;
use super::tail::{self, PagesByChunk};

pub(crate) struct FooterSink<W> {
    pub inner: W,
    /// `None` for a file with `parquet`'s own conventions, which passes unchanged.
    allowed: Option<Compatibility>,
    /// The bytes that `inner` has taken.
    position: u64,
    /// What has been written since [`Self::hold_back`].
    held: Option<Vec<u8>>,
    /// The pages of copied chunks that came without an offset index.
    pub unindexed_pages: PagesByChunk,
}

impl<W: Write> FooterSink<W> {
    pub fn new(inner: W, allowed: Option<Compatibility>) -> Self {
        Self {
            inner,
            allowed,
            position: 0,
            held: None,
            unindexed_pages: PagesByChunk::new(),
        }
    }

    /// Call it before the file is finished, and [`Self::release`] afterwards.
    pub fn hold_back(&mut self) {
        if self.allowed.is_some() {
            self.held.get_or_insert_default();
        }
    }

    /// Returns the end of the file as it is stored, if that is not what `parquet` wrote.
    pub fn release(&mut self) -> Result<Option<Bytes>> {
        let (Some(held), Some(allowed)) = (self.held.take(), &self.allowed) else {
            return Ok(None);
        };
        let tail = tail::rewritten(&held, self.position, allowed, &self.unindexed_pages)?;
        self.write_all(&tail)?;
        self.flush()?;
        Ok(Some(tail.into()))
    }

    /// As [`Self::release`], and returns the `footer` that `parquet` made as it is stored.
    pub fn release_footer(&mut self, footer: ParquetMetaData) -> Result<ParquetMetaData> {
        let Some(tail) = self.release()? else {
            return Ok(footer);
        };
        let in_full = ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false);
        let mut reader = ParquetMetaDataReader::new()
            .with_page_index_policy(PageIndexPolicy::Optional)
            .with_metadata_options(Some(in_full));
        reader.try_parse_sized(&tail, self.position)?;
        reader.finish()
    }
}

impl<W: Write> Write for FooterSink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(held) = &mut self.held {
            return held.write(bytes);
        }
        let count = self.inner.write(bytes)?;
        self.position += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
