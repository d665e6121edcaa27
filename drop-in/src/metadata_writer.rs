//! Writes a footer alone, as for a cache.

use std::io::Write;

use parquet::errors::Result;
use parquet::file::metadata::{self as upstream, ParquetMetaData};
use parquet::file::writer::TrackedWrite;
use parquet_rebase::drop_in::stored_footer;

/// As [its namesake](upstream::ParquetMetaDataWriter). A rebased footer is written as its file stores it.
pub struct ParquetMetaDataWriter<'a, W: Write> {
    sink: TrackedWrite<W>,
    metadata: &'a ParquetMetaData,
    write_path_in_schema: Option<bool>,
    preserve_page_index_locations: Option<bool>,
}

#[expect(missing_docs, reason = "each method does what its namesake does")]
impl<'a, W: Write> ParquetMetaDataWriter<'a, W> {
    pub fn new(buf: W, metadata: &'a ParquetMetaData) -> Self {
        Self::new_with_tracked(TrackedWrite::new(buf), metadata)
    }

    pub fn new_with_tracked(buf: TrackedWrite<W>, metadata: &'a ParquetMetaData) -> Self {
        Self {
            sink: buf,
            metadata,
            write_path_in_schema: None,
            preserve_page_index_locations: None,
        }
    }

    pub fn with_write_path_in_schema(mut self, val: bool) -> Self {
        self.write_path_in_schema = Some(val);
        self
    }

    pub fn with_preserve_page_index_locations(mut self, val: bool) -> Self {
        self.preserve_page_index_locations = Some(val);
        self
    }

    pub fn finish(self) -> Result<()> {
        let (stored, _) = stored_footer(self.metadata.clone())?;
        let mut writer = upstream::ParquetMetaDataWriter::new_with_tracked(self.sink, &stored);
        if let Some(val) = self.write_path_in_schema {
            writer = writer.with_write_path_in_schema(val);
        }
        if let Some(val) = self.preserve_page_index_locations {
            writer = writer.with_preserve_page_index_locations(val);
        }
        writer.finish()
    }
}
