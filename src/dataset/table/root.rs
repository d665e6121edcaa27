//! A directory or a file that is locked, mirrored and backed up as one.

use std::path::PathBuf;

use super::kinds::ListOptions;
use super::listing::Listing;
use crate::dataset::store::{Entry, Kind, Location};
use crate::error::Result;

/// A path that was opened. In a list, it is a table's directory or one partition that lies elsewhere.
#[derive(Debug)]
pub(crate) struct TableRoot {
    pub entry: Entry,
    pub request: ListOptions,
    pub listing: Listing,
    /// The position of its table in the list.
    pub table: usize,
    /// Where the backup or the mirror of a list has it: under the table's name, and there under any partition values.
    pub in_copies: PathBuf,
    /// Set in a table's own directory, if one of its partitions is missing or skipped.
    pub lacks_partitions: bool,
}

impl TableRoot {
    pub fn new(entry: Entry, request: ListOptions, listing: Listing) -> Self {
        Self {
            entry,
            request,
            listing,
            table: 0,
            in_copies: PathBuf::new(),
            lacks_partitions: false,
        }
    }

    pub fn is_directory(&self) -> bool {
        self.entry.kind() == Kind::Directory
    }

    /// The root itself, or its directory if it is a file.
    pub fn directory(&self) -> Result<Location> {
        if self.is_directory() {
            return Ok(self.entry.location.clone());
        }
        self.entry.location.directory()
    }

    pub fn is_delta_table(&self) -> bool {
        let mut tables = self.listing.logged_tables.iter();
        tables.any(|table| table.is_root() && table.log().is_some())
    }
}
