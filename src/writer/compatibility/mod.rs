//! The parts of the Parquet format that a file for old readers may use.
//!
//! The rule is a list of what is allowed, so that a new convention of `parquet` cannot reach such a file. Everything that
//! parquet-mr 1.10 knows is allowed. Beyond that, a file has only what its input had, or what the caller asked for.
//!
//! `parquet` has no options for most of this. So `pages` checks each page header on its way out, and `tail` rewrites
//! the page index and the footer.
//!
//! | Part of the format | In such a file | Otherwise this would fail |
//! |---|---|---|
//! | Offset index | On all chunks or on none. A copied chunk gets one, unless it is in a list and has several pages. | DataFusion 43 to 50, deltalake 1.1 and 1.2, Trino |
//! | Column order | `TYPE_ORDER`. So INT96 has no bounds, and neither has a chunk that we encode with NaN in it. | Hive 2.3, Polars 1.x, DataFusion 43 to 50 |
//! | Dictionaries | Named `PLAIN_DICTIONARY` | Impala before 4.0 |
//! | A chunk of dates | In its dictionary throughout, or not at all | Spark 2.4 |
//!
//! A file for Spark 2.4 takes nothing newer from its input, apart from bloom filters and the logical types of its columns.

mod allowed;
mod pages;
mod sink;
mod tail;

pub(crate) use allowed::Compatibility;
pub(crate) use pages::CheckedPageStores;
pub(crate) use sink::FooterSink;
