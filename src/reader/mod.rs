//! The drop-in readers. Each wraps the `parquet` type of the same name, and rebases what comes out.

#[cfg(feature = "async")]
pub(crate) mod async_input;
#[cfg(feature = "dataset")]
pub(crate) mod batch_size;
mod builder;
pub(crate) mod checked;
#[cfg(feature = "async")]
mod checked_async;
mod column_scan;
pub(crate) mod decoding;
mod file_rebaser;
pub(crate) mod leaf;
pub(crate) mod metadata;
pub(crate) mod opened_file;
mod page_values;
mod pages;
#[cfg(feature = "dataset")]
pub(crate) mod parts;
mod push;
mod rebaser;
mod row_trail;
mod rows;
mod settings;
mod shared_prefixes;
#[cfg(feature = "async")]
mod stream;
mod sync;

pub use builder::ArrowReaderBuilder;
pub use file_rebaser::FileRebaser;
pub use metadata::ArrowReaderMetadata;
pub use push::{ParquetPushDecoder, ParquetPushDecoderBuilder};
#[cfg(feature = "async")]
pub use stream::{ParquetRecordBatchStream, ParquetRecordBatchStreamBuilder};
pub use sync::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
