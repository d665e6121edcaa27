//! Avro container files, with the same rebasing as Parquet.
//!
//! `date`, `timestamp-millis` and `timestamp-micros` are rebased at any depth. `local-timestamp-*` never is.
//!
//! ```
//! use parquet_rebase::arrow::array::{Date32Array, RecordBatch};
//! use parquet_rebase::avro::{AvroReaderBuilder, AvroWriterBuilder};
//! use parquet_rebase::{RebaseMode, TimeZone, WriteOptions};
//!
//! let batch = RecordBatch::try_from_iter([("day", std::sync::Arc::new(Date32Array::from(vec![-719_162])) as _)])?;
//! let legacy = WriteOptions::for_spark_2_4(TimeZone::UTC);
//! let mut writer = AvroWriterBuilder::new(batch.schema()).with_rebase_options(legacy).build(Vec::new())?;
//! writer.write(&batch)?;
//! let file = writer.finish()?;
//!
//! let mut reader = AvroReaderBuilder::new().build(file.as_slice())?;
//! assert_eq!(reader.decision().datetime_rebase_mode(), RebaseMode::Legacy);
//! assert_eq!(reader.next().unwrap()?.columns(), batch.columns());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod container;
pub(crate) mod decoder;
mod derive;
mod empty_items;
mod encoder;
mod reader;
mod schema;
mod schema_tree;
mod writer;

pub use arrow_avro::compression::CompressionCodec;
pub use reader::{AvroReader, AvroReaderBuilder};
pub use schema::AvroSchema;
pub use writer::{AvroWriter, AvroWriterBuilder};
