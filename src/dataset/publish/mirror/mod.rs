//! A mirror is a converted copy of a file or a directory. A second run finishes what the first left.

mod begin;
mod existing;
mod finish;
mod progress;
mod state;
mod unexpected;

pub(crate) use existing::{format_by_name, precondition_for};
pub(crate) use state::{Mirror, remove_markers};
