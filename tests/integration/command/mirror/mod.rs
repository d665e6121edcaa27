//! `convert` into another place.

mod existing_outputs;
#[cfg(unix)]
mod interruptions;
mod keys_and_codecs;
mod logs_and_deletions;
mod old_readers;
mod sidecar_files;
mod single_files;

use super::*;
