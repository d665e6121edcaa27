//! Options, footer keys, and the decision that follows from them. No I/O happens here.

pub(crate) mod created_by;
mod decision;
pub(crate) mod footer_keys;
pub(crate) mod leap_days;
mod option_info;
mod read_options;
pub(crate) mod sentinels;
pub(crate) mod strings;
mod write_options;
mod writer_zone;

pub(crate) use created_by::CreatedBy;
pub use decision::Decision;
pub(crate) use decision::WallClockZone;
pub use option_info::OptionInfo;
pub(crate) use parquet_rebase_core::Reason;
pub use parquet_rebase_core::RebaseMode;
#[cfg(feature = "dataset")]
pub(crate) use parquet_rebase_core::TimeZoneSource;
pub(crate) use read_options::Fallback;
pub use read_options::ReadOptions;
#[cfg(any(feature = "avro", feature = "datafusion"))]
pub(crate) use strings::StringOptions;
pub use write_options::{TimestampType, WriteOptions};
pub(crate) use writer_zone::WriterZone;
