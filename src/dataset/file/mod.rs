//! One Parquet or Avro file, opened. Nothing here knows of tables.

mod avro_file;
mod avro_splits;
mod hint;
mod input_file;
mod parquet_file;
mod reading;
mod splits;
mod wall_clock;

pub(crate) use avro_file::AvroFile;
pub use hint::Hint;
pub(crate) use hint::{BUCKET_REMEDY, is_named_as_bucket};
pub use input_file::Format;
pub(crate) use input_file::{InputFile, about_file, format_of};
pub(crate) use parquet_file::ParquetFile;
pub(crate) use reading::ReadSettings;
pub use reading::parse_time_zones;
pub(crate) use splits::{BATCH_ROWS, Batches, Split, failed};
pub(crate) use wall_clock::has_instants;
