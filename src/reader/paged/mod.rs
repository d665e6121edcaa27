//! The fast way to read, which the blocking, async and push readers share. It rewrites pages before `parquet` decodes them.
//!
//! A dictionary is rebased once, and not each row that refers to it. Its indices are looked up here, and INT96 becomes
//! microseconds in one vector pass. `parquet` then only has to copy plain numbers into its arrays.
//! [`PagedRead::plan`] lists the reads that go to `parquet`'s own builder instead.
//!
//! Those reads are rebased batch by batch, with the same rule. So is a leaf whose rule can refuse a value, since only a batch
//! shows which values are in a row. A page that looks damaged is passed on as it is, for `parquet` to report.

mod decoder;
mod fetched;
mod indices;
mod read;
mod selection;
mod shared_prefixes;
mod source;
mod values;

pub(super) use decoder::PagedDecoder;
pub(super) use read::PagedRead;
pub(super) use selection::has_short_runs;
