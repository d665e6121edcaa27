//! Which table a path belongs to, and which files of a table are live.
//!
//! [`owner_of`] answers the first question, and [`list`] the second. A kind of table, such as `delta` or `stream`, is one
//! function that gives [`DataFile`]s. Only a Delta table has a [`Log`] that takes commits.

mod bounds;
mod catalog;
mod columns;
mod data_file;
#[cfg(feature = "delta")]
mod delta;
mod directory;
mod documents;
pub(crate) mod glob;
mod journal;
mod kinds;
mod listing;
#[cfg_attr(
    not(feature = "delta"),
    allow(dead_code, reason = "no kind of table has such a log")
)]
mod log;
mod logs;
pub(crate) mod names;
mod owner;
mod probes;
mod root;
mod scope;
mod selection;
mod stream;
mod table_set;
mod walk;

pub use catalog::TableList;
pub(crate) use catalog::{Definition, TableSettings, Verdict};
pub(crate) use columns::{Columns, FixedSchema};
pub use data_file::DataFile;
pub(crate) use data_file::{ReplaceMode, Table};
pub(crate) use journal::{Digest, FileEntry, Journal, originals_among, refuse_originals};
pub(crate) use kinds::{
    ListOptions, files_at_version, list, list_backup, list_output, list_plain_files,
    open_at_version,
};
pub(crate) use listing::{Listing, Refusal};
pub(crate) use log::{Commit, Log, LogEntry, NewFile, Undo, Undone};
pub(crate) use owner::{owner_of, refuse_logged};
pub(crate) use root::TableRoot;
pub(crate) use selection::Pattern;
pub(crate) use table_set::TableSet;
