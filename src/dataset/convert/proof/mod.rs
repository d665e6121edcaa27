//! Verifies a copy or a repair: pairs the files of two datasets, and compares each pair by what its rows mean.

mod pairs;
mod start;

pub(crate) use pairs::Partners;
pub(crate) use start::missing;
