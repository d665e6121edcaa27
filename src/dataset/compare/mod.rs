//! Compares two files by what their rows mean, however each stores them.
//!
//! It uses only the readers, and nothing of a writer's plan, so that a mistake in that cannot hide here too.

mod files;
mod leeway;
mod nested;
mod side;
mod values;

pub(crate) use files::{Verdict, compare};
pub(crate) use leeway::Leeway;
pub(crate) use side::Side;
