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
//!
//! The mode comes from the keys that Spark or Hive put in the header. A file without them is read in the mode `exception`,
//! unless you set `unknown_calendar`. Our writer sets Spark's keys, so Spark needs no option.
//!
//! - Every codec that Spark writes is read: deflate, snappy, bzip2, xz and zstandard.
//! - As in Spark, a `uuid` string is text, and an invalid logical type is ignored.
//! - Names that Spark or Java wrote are read even if Avro forbids them. The writer refuses such names.
//! - `replace_invalid_utf8` does not reach map keys, or strings in a union of several types.
//!
//! # Reading into a schema
//!
//! As in Spark, you can give [`AvroReaderBuilder`] the schema that you want the rows in. Fields match by name, in any letter
//! case. On request they match by position, at every depth. Take a file of `(id int, label string)` and the schema
//! `(label int, id string)`. By position, you get the integers under `label`. By name, you get an error that shows both types.
//!
//! Avro's rules for defaults, aliases and promotions apply. A field that the file lacks takes its default. Without one it is
//! null, or an error if it cannot be null. In a union, a record, enum or fixed value goes to the branch with its name or alias.
//! Three things differ from Spark on purpose:
//!
//! - A default value is not rebased, because values are rebased before they are resolved to your schema.
//! - Millis that are read as micros are scaled. The reverse is an error if it would drop digits.
//! - A bare `int` or `long` has no calendar. It converts to or from a date or millis only if no value is ancient, and never to
//!   or from micros.
//!
//! A schema file may be UTF-8, with or without a byte order mark, or UTF-16 with one. It may hold `//` and `/* */` comments.
//!
//! # Limits
//!
//! | | At most |
//! |---|--:|
//! | A schema file | 16 MiB |
//! | Nesting of a schema; a recursive one is refused | 40 levels |
//! | Types in a schema, with named ones written out | 200,000 |
//! | Entries in a header | 100,000 |
//! | Digits of a decimal that is read. A wider one can be left out, or converted from Avro to Avro. | 76 |
//! | One block, decompressed | 1 GiB |
//! | The size of a `fixed` type | 16 MiB |
//! | Array items that take no bytes, in one record. An array of the type `null` must be empty. | 16,777,216 |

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
