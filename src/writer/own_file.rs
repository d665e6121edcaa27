//! A file writer in which dates and timestamps get our own encoder.

use std::io::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parquet::arrow::arrow_writer::PageStoreFactory;
use parquet::errors::Result;
use parquet::file::writer::SerializedFileWriter;

use super::encoder::{Encoders, GroupEncoder, LeafEncoder};
use super::layout::Layout;

/// A limit on the bytes of a row group is checked between slices of this many rows.
const ROWS_BETWEEN_CHECKS: usize = 256;

pub(super) struct OwnFile<W: Write> {
    pub file: SerializedFileWriter<W>,
    pub encoders: Encoders,
    group: Option<GroupEncoder>,
    rows: usize,
}

impl<W: Write + Send> OwnFile<W> {
    pub fn new(
        sink: W,
        layout: &Layout,
        page_store: Option<Arc<dyn PageStoreFactory>>,
    ) -> Result<Self> {
        let encoders = Encoders::new(layout, |_| true, page_store)?;
        let file = SerializedFileWriter::new(
            sink,
            layout.parquet.root_schema_ptr(),
            Arc::new(layout.properties.clone()),
        )?;
        Ok(Self {
            file,
            encoders,
            group: None,
            rows: 0,
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let max_rows = self
            .file
            .properties()
            .max_row_group_row_count()
            .unwrap_or(usize::MAX);
        let max_bytes = self.file.properties().max_row_group_bytes();
        let max_slice = if max_bytes.is_some() {
            ROWS_BETWEEN_CHECKS
        } else {
            usize::MAX
        };
        let mut done = 0;
        while done < batch.num_rows() {
            let rows = (batch.num_rows() - done)
                .min(max_rows - self.rows)
                .min(max_slice);
            let group = match &mut self.group {
                Some(group) => group,
                none => none.insert(self.encoders.start(0, |_| true)?),
            };
            for (column, array) in batch.columns().iter().enumerate() {
                group.write(column, &array.slice(done, rows))?;
            }
            done += rows;
            self.rows += rows;
            if self.rows == max_rows
                || max_bytes.is_some_and(|max_bytes| self.in_progress_size() >= max_bytes)
            {
                self.flush()?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let Some(encoded) = self.group.take() else {
            return Ok(());
        };
        self.rows = 0;
        let mut group = self.file.next_row_group()?;
        for leaf in encoded.into_leaves().flatten() {
            leaf.close()?.append_to(&mut group)?;
        }
        group.close()?;
        Ok(())
    }

    pub fn in_progress_rows(&self) -> usize {
        self.rows
    }

    pub fn in_progress_size(&self) -> usize {
        self.group
            .as_ref()
            .map_or(0, |group| group.size(LeafEncoder::encoded_size))
    }

    pub fn memory_size(&self) -> usize {
        self.group
            .as_ref()
            .map_or(0, |group| group.size(LeafEncoder::memory_size))
    }
}
