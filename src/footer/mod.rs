//! What a Parquet footer says, how far that can be believed, and how to mend it. No I/O happens here.

pub(crate) mod bounds;
mod counts;
#[cfg(feature = "dataset")]
pub(crate) mod encrypted;
pub(crate) mod extents;
#[cfg(feature = "dataset")]
pub(crate) mod limits;
mod lists;
pub(crate) mod normalize;
pub(crate) mod origin;
pub(crate) mod page_check;
pub(crate) mod page_header;
pub(crate) mod page_index;
pub(crate) mod page_places;
mod rebased;
pub(crate) mod retype;
pub(crate) mod sentinels;
pub(crate) mod stored;
pub(crate) mod thrift;
pub(crate) mod thrift_fields;
pub(crate) mod undisclosed;
pub(crate) mod view;
pub(crate) mod writer_bugs;

use crate::error::{Error, ErrorKind};

/// The error for a file that contradicts itself.
pub(crate) fn damaged(message: String) -> Error {
    Error::new(ErrorKind::InvalidFile, message)
        .with_advice("the file is damaged, so restore it from its source")
}

/// Whether a file asks for much memory at once, without having the bytes that would explain it.
pub(crate) fn is_absurd(memory: u64, stored_bytes: u64) -> bool {
    const ALWAYS_ALLOWED: u64 = 512 << 20;
    const MOST_GROWTH: u64 = 100;
    memory > ALWAYS_ALLOWED && memory / MOST_GROWTH > stored_bytes
}
