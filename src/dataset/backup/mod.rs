//! The backup of a repair. It keeps each original under the path that the file has below its root, with a journal.

mod contents;
mod saving;
pub(crate) mod summaries;

pub(crate) use contents::{BackupContents, SavedFile, check_is_saved_original, original_is_gone};
pub(crate) use saving::{Backup, is_needed, locate_for_repair, lock, refuse_overlap};
