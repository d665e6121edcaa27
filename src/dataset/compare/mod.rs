//! Compares two files by what their rows mean, however each stores them.
//!
//! It uses only the readers, and nothing of a writer's plan, so that a mistake in that cannot hide here too.

mod files;
mod hash;
mod nested;
mod row_text;
mod side;
mod tolerance;
mod values;

pub(crate) use files::{Verdict, compare};
pub(crate) use hash::{Column, Hash, hash_of_row, hash_of_single};
pub(crate) use row_text::text_of_single;
pub(crate) use side::Side;
pub(crate) use tolerance::Tolerance;
