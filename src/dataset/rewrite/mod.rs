//! Turns one file into the checked bytes of its output. Nothing here knows where those go.

mod chunk;
pub(crate) mod codec;
mod copier;
mod field_ids;
pub(crate) mod outdated;
mod pipeline;
mod plan;
mod properties;
pub(crate) mod refusals;
mod settings;
mod stage;
pub(crate) mod stamp;
mod treatment;
mod verify;
pub(crate) mod warnings;

pub(crate) use plan::{IcebergColumns, Purpose, RewritePlan, options_in_place};
pub(crate) use settings::Settings;
