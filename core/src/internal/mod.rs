//! What `parquet-rebase` is built on beyond the API. Any release may change it, so that crate names one exact version.

pub mod action;
pub mod created_by;
pub mod days;
pub mod int96;
pub mod kernel;
pub mod keys;
pub mod offsets;
pub mod shift;

pub use crate::footer::FooterKeys;
pub use crate::zone::{Clock, parse_offset};
