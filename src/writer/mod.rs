//! The drop-in writers.

#[cfg(feature = "async")]
mod async_writer;
mod batch_types;
mod chunk;
pub(crate) mod compatibility;
pub(crate) mod encoder;
mod fit;
mod footer_entries;
pub(crate) mod layout;
pub(crate) mod leaf;
mod leaf_values;
mod levels;
mod maps;
pub(crate) mod options;
mod own_file;
#[cfg(feature = "dataset")]
mod pandas_key;
mod parallel;
mod reported;
pub(crate) mod spark_2_4;
pub(crate) mod stale_keys;
mod sync;

#[cfg(feature = "async")]
pub use async_writer::AsyncArrowWriter;
pub use options::ArrowWriterOptions;
pub use parallel::{ColumnWriter, ColumnWriterFactory, EncodedColumn, ParallelFileWriter};
pub use sync::ArrowWriter;
