//! Tables as a catalog has them: by name, and with partitions that may lie anywhere.

mod definition;
mod list;
mod plan_fields;
mod roots;
pub(super) mod settings;

pub(crate) use definition::Definition;
pub use list::TableList;
pub(crate) use plan_fields::Verdict;
pub(super) use roots::RootFinder;
pub(crate) use settings::TableSettings;
