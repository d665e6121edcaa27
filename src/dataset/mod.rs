//! Files and directories of Parquet and Avro: reading them as one table, inspecting them, and converting them.
//!
//! ```
//! use parquet_rebase::dataset::{ConvertOptions, Dataset};
//! use parquet_rebase::{ReadOptions, WriteOptions};
//!
//! let zone = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
//! let legacy = Dataset::open(["testdata/spark-2.4.8-int96.parquet"])?.with_rebase_options(zone);
//! assert!(legacy.inspect(&legacy.files()[0])?.is_affected());
//!
//! let directory = tempfile::tempdir()?;
//! let output = directory.path().join("corrected.parquet");
//! assert_eq!(legacy.convert(&output, &ConvertOptions::new(WriteOptions::new()), |_, _| {})?.converted, 1);
//! let corrected = Dataset::open([output])?;
//! assert!(!corrected.inspect(&corrected.files()[0])?.is_affected());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod audit;
mod backup;
mod compare;
mod executor;
pub(crate) mod file;
mod inspect;
pub(crate) mod ops;
pub(crate) mod parallel;
mod publish;
pub(crate) mod report;
mod rewrite;
mod run;
mod scan;
pub(crate) mod source;
pub(crate) mod store;
pub(crate) mod table;
mod tasks;
mod warning;
pub(crate) mod words;
pub(crate) mod write;

pub use executor::{ConvertPlan, ConvertTask, TaskReport};
pub use file::{Format, Hint};
pub use inspect::{ColumnReport, FileReport, Storage};
pub use rewrite::codec::Codec;
pub use run::{ConvertOptions, ConvertSummary, Keep, Outcome};
pub use scan::{Scan, ScanOptions};
pub use source::{Dataset, OpenOptions, Shard};
pub use store::StorageOptions;
pub use table::{DataFile, TableList};
pub use warning::{Warning, WarningKind};
