//! Tables as a catalog has them: by name, and with partitions that may lie anywhere.

mod definition;
mod list;
mod roots;

pub(crate) use definition::Definition;
pub use list::TableList;
pub(super) use roots::RootFinder;
