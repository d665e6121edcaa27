//! Turns one file into the checked bytes of its output. Nothing here knows where those go.

mod chunk;
pub(crate) mod codec;
mod copier;
mod field_ids;
pub(crate) mod outdated;
mod pipeline;
mod properties;
mod setup;
mod stage;
pub(crate) mod stamp;
mod treatment;
mod verify;
pub(crate) mod warnings;

pub(crate) use field_ids::NameMapping;
pub(crate) use setup::{Rewrite, options_in_place, refuse_missing_days_in_partition};
pub(crate) use stage::Staged;
