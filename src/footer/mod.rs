//! What a Parquet footer says, and how far that can be believed.

pub(crate) mod bounds;
pub(crate) mod page_index;
pub(crate) mod retype;
pub(crate) mod stored;
