//! The parts of the Parquet format that a file for old readers may use.
//!
//! The rule is a list of what is allowed, so that a new convention of `parquet` cannot reach such a file. Everything that
//! parquet-mr 1.10 knows is allowed. Beyond that, a file has only what its input had, or what the caller asked for.
//!
//! `parquet` has no options for most of this. So `pages` checks each page header on its way out, and `tail` rewrites
//! the page index and the footer.

mod allowed;
mod pages;
mod sink;
mod tail;

pub(crate) use allowed::Compatibility;
pub(crate) use pages::CheckedPageStores;
pub(crate) use sink::FooterSink;
