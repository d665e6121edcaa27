//! Compresses pages with `parquet`'s codecs.
//!
//! Those are private. But a page that holds one plain value of fixed length has nothing in it but that value. So a column
//! writer that is given our page as such a value returns it compressed.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Repetition, Type as Physical};
use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, FixedLenByteArrayType};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{ColumnDescriptor, ColumnPath, Type};

pub(super) fn compress(page: Vec<u8>, codec: Compression) -> Result<Bytes> {
    if codec == Compression::UNCOMPRESSED {
        return Ok(page.into());
    }
    let value = Type::primitive_type_builder("page", Physical::FIXED_LEN_BYTE_ARRAY)
        .with_repetition(Repetition::REQUIRED)
        .with_length(i32::try_from(page.len())?)
        .build()?;
    let column = ColumnDescriptor::new(Arc::new(value), 0, 0, ColumnPath::new(Vec::new()));
    let properties = WriterProperties::builder()
        .set_compression(codec)
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::PLAIN)
        .set_statistics_enabled(EnabledStatistics::None)
        .build();
    let (sender, pages): (_, Receiver<Bytes>) = channel();
    let mut writer = ColumnWriterImpl::<FixedLenByteArrayType>::new(
        Arc::new(column),
        Arc::new(properties),
        Box::new(Catcher(sender)),
    );
    writer.write_batch(&[ByteArray::from(page).into()], None, None)?;
    writer.close()?;
    pages
        .try_recv()
        .map_err(|error| ParquetError::External(Box::new(error)))
}

struct Catcher(Sender<Bytes>);

impl PageWriter for Catcher {
    fn write_page(&mut self, page: CompressedPage) -> Result<PageWriteSpec> {
        // The receiver outlives the writer.
        _ = self.0.send(page.compressed_page().buffer().clone());
        Ok(PageWriteSpec::new())
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}
