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

mod compare;
mod convert;
pub(crate) mod file;
mod inspect;
mod publish;
mod rewrite;
mod scan;
pub(crate) mod source;
pub(crate) mod store;
mod table;
mod warning;
mod write;

pub use convert::{
    ConvertOptions, ConvertPlan, ConvertSummary, ConvertTask, Objection, Outcome, Successors,
    TaskReport,
};
pub use file::{Format, Hint};
pub use inspect::{ColumnReport, FileReport, Storage};
pub use rewrite::codec::Codec;
pub use scan::{Scan, ScanOptions};
pub use source::{Dataset, OpenOptions, Shard};
pub use store::StorageOptions;
pub use table::{DataFile, TableList};
pub use warning::{Warning, WarningKind};
pub use write::{OutputFile, TableJob, TableWriter};
