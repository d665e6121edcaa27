//! A verdict for each table, its writer's zone, and the plan that repairs it.

mod daily_pattern;
mod findings;
mod includes;
mod plan;
mod table;
mod tables;
mod zone;

pub use findings::Findings;
pub(crate) use table::TableAudit;
pub use tables::Audit;
