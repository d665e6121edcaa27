//! Tables as a catalog has them: by name, and with partitions that may lie anywhere.

mod definition;
mod list;
mod parts;

pub use list::TableList;
pub(crate) use parts::{Catalog, Part};
