//! Gives outputs their place: in a mirror, or in a Delta table by a commit.

pub(crate) mod copy;
pub(crate) mod delta;
pub(crate) mod mirror;
mod route;

pub(crate) use route::{Route, refusal, refuse_link};
