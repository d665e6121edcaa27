//! Files and folders of Parquet and Avro: reading them as one table, inspecting them, and converting them.
//!
//! ```
//! use parquet_rebase::dataset::{ConvertOptions, Dataset};
//! use parquet_rebase::{ReadOptions, WriteOptions};
//!
//! let zone = ReadOptions::new().with_time_zone("America/Los_Angeles".parse()?);
//! let legacy = Dataset::open(["testdata/spark-2.4.8-int96.parquet"])?.with_rebase_options(zone);
//! assert!(legacy.inspect(&legacy.files()[0])?.is_affected());
//!
//! let folder = tempfile::tempdir()?;
//! let output = folder.path().join("corrected.parquet");
//! assert_eq!(legacy.convert(&output, &ConvertOptions::new(WriteOptions::new()), |_, _| {})?.converted, 1);
//! let corrected = Dataset::open([output])?;
//! assert!(!corrected.inspect(&corrected.files()[0])?.is_affected());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use crate::convert::{
    Codec, ConvertOptions, ConvertPlan, ConvertSummary, ConvertTask, Objection, Outcome,
    Successors, TaskReport,
};
pub use crate::file::{Format, Hint};
pub use crate::inspect::{ColumnReport, FileReport, Storage};
pub use crate::new_table::{TableJob, TableWriter};
pub use crate::scan::{Scan, ScanOptions};
pub use crate::source::{Dataset, OpenOptions, Shard};
pub use crate::store::StorageOptions;
pub use crate::table::{DataFile, OutputFile, TableList};
pub use crate::warning::{Warning, WarningKind};
