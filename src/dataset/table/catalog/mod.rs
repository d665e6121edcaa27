//! Tables as a catalog has them: by name, and with partitions that may lie anywhere.

mod definition;
mod files;
mod list;
mod parts;

pub(crate) use files::Catalog;
pub use list::TableList;
pub(crate) use parts::TableRoot;
