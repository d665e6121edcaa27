//! Undoes a repair: gives back the originals of the files that are still what the repair left.

mod original;
mod start;
mod summaries;

pub(crate) use original::Restoration;
pub(crate) use summaries::SavedSummaries;
