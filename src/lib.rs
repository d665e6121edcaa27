//! A drop-in Parquet reader and writer that gets the dates and timestamps of Spark 2.4 and old Hive right.
//!
//! Those count days in the *hybrid* calendar, which is Julian before 1582-10-15. Arrow uses the *proleptic* Gregorian
//! one. The types here wrap their namesakes in [`parquet`], and *rebase* from one to the other as each footer says.
//! Only *ancient* values change: days before 1582-10-15, and instants before 1900.
//!
//! ```
//! use parquet_rebase::arrow::{array::AsArray, datatypes::Date32Type};
//! use parquet_rebase::{ParquetRecordBatchReaderBuilder, ReadOptions};
//!
//! // Spark 2 does not record its zone, which ancient timestamps need.
//! let options = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
//! let file = std::fs::File::open("testdata/spark-2.4.8-int96.parquet")?;
//! let mut reader = ParquetRecordBatchReaderBuilder::try_new(file)?.with_rebase_options(options)?.build()?;
//! let day = reader.next().unwrap()?["day"].as_primitive::<Date32Type>().value_as_date(1).unwrap();
//! assert_eq!(day.to_string(), "0001-01-01"); // plain `parquet` gives 0000-12-30
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Two more things differ from `parquet`. INT96 comes back as UTC microseconds, and an ancient value whose calendar
//! or zone is unknown is an [`Error`].
//!
//! | To | Use | Feature |
//! |---|---|---|
//! | read | [`ParquetRecordBatchReaderBuilder`] or [`ParquetPushDecoderBuilder`], with [`ReadOptions`] | |
//! | filter | [`Column`] and [`Predicate`] | |
//! | filter by SQL text | `"day < '1582-10-15'".parse::<Predicate>()` | `predicate-sql` |
//! | write | [`ArrowWriter`], with [`WriteOptions`] | |
//! | rebase in an engine that has a reader of its own | [`FileRebaser`] | |
//! | rebase what is decoded already | [`rebase_batch`], [`rebase_array`] or [`calendar`] | |
//! | read and write without blocking | `ParquetRecordBatchStreamBuilder` and `AsyncArrowWriter` | `async` |
//! | read and write Avro | the module `avro` | `avro` |
//! | inspect and convert directories | the module `dataset` | `dataset` |
//! | do so on S3, GCS, Azure or HDFS | URLs in place of paths | `stores` |
//! | do so with Delta tables | their directories | `delta` |
//! | spread that over many machines | `dataset::ConvertPlan` and `dataset::Shard` | `dataset` |
//! | run queries | the module `datafusion` | `datafusion` |
// docs.rs then marks each item with the feature that it needs.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(test, allow(clippy::unwrap_used))]

mod advice;
mod arrays;
#[cfg(feature = "avro")]
pub mod avro;
pub mod calendar;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "datafusion")]
pub mod datafusion;
#[cfg(feature = "dataset")]
pub mod dataset;
#[doc(hidden)]
pub mod drop_in;
mod error;
mod footer;
#[cfg(feature = "avro")]
mod location;
mod panics;
mod policy;
mod prune;
mod reader;
mod schema_evolution;
mod writer;

#[cfg(feature = "object-store")]
pub use object_store;
pub use {arrow, parquet};

pub use arrays::{rebase_array, rebase_batch};
pub use calendar::zone::TimeZone;
pub use error::{Error, ErrorKind, Result};
#[doc(inline)]
pub use parquet_rebase_core::{Reason, TimeZoneSource, internal::shift::Direction};
pub use policy::{Decision, ReadOptions, RebaseMode, TimestampType, WriteOptions};
pub use prune::{Column, Literal, Predicate, PruneMetrics};
pub use reader::*;
pub use writer::*;

/// What only the binary and the Python package need. It is not part of the API, and may change in any release.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "cli")]
    pub use crate::command::run_command;
    #[cfg(feature = "dataset")]
    pub use crate::dataset::{
        audit::{Audit, Findings},
        file::parse_time_zones,
        ops::{Objection, Successors},
        report::{ReportFile, run_page},
        store::may_be_a_secret_url,
        write::{FileWriter, OutputFile, TableJob, TableWriter},
    };
    pub use crate::policy::OptionInfo;
}

/// Has the tests compile and run the manual's Rust.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/rust.md")]
#[doc = include_str!("../docs/writing.md")]
struct Manual;

/// Has the tests compile and run the Rust in the last release's manual.
#[cfg(all(doctest, feature = "datafusion", feature = "avro"))]
#[doc = include_str!("../testdata/manual-0.1.2/README.md")]
#[doc = include_str!("../testdata/manual-0.1.2/drop-in.md")]
#[doc = include_str!("../testdata/manual-0.1.2/writing.md")]
#[doc = include_str!("../testdata/manual-0.1.2/filters.md")]
#[doc = include_str!("../testdata/manual-0.1.2/avro.md")]
#[doc = include_str!("../testdata/manual-0.1.2/datafusion.md")]
struct LastManual;
