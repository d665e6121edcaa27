//! The drop-in readers. Each wraps the `parquet` type of the same name, and rebases what comes out.

#[cfg(feature = "async")]
pub(crate) mod async_input;
#[cfg(feature = "dataset")]
pub(crate) mod batch_size;
mod batches;
mod builder;
pub(crate) mod checked;
mod column_scan;
pub(crate) mod decoding;
mod file_rebaser;
pub(crate) mod leaf;
#[cfg(feature = "async")]
mod lent;
pub(crate) mod metadata;
pub(crate) mod opened_file;
mod paged;
#[cfg(feature = "dataset")]
pub(crate) mod parts;
mod push;
mod rebaser;
mod row_trail;
mod rows;
mod settings;
#[cfg(feature = "async")]
mod stream;
mod sync;

pub use batches::ParquetRecordBatchReader;
pub use builder::ArrowReaderBuilder;
pub use file_rebaser::FileRebaser;
pub use metadata::ArrowReaderMetadata;
pub use push::{ParquetPushDecoder, ParquetPushDecoderBuilder};
#[cfg(feature = "async")]
pub use stream::{ParquetRecordBatchStream, ParquetRecordBatchStreamBuilder};
pub use sync::ParquetRecordBatchReaderBuilder;
