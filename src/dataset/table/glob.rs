//! A path with wildcards. It stands for a directory and a pattern, so the tables in that directory still decide which files are live.

use std::path::Path;

use super::names::below;
use super::selection::{Glob, has_wildcard};
use crate::dataset::store::{Entry, Location};
use crate::error::{Error, ErrorKind, Result};

/// The deepest directory of `location` that exists as it is written, and the rest of it. `None` if that has no wildcard.
///
/// `failure` is what looking for `location` itself gave.
pub(crate) fn split(location: &Location, failure: &Error) -> Result<Option<(Entry, Glob)>> {
    // Windows refuses a name with a wildcard, where others do not find it.
    if !matches!(failure.kind(), ErrorKind::NotFound | ErrorKind::Io)
        || !has_wildcard(location.path())
    {
        return Ok(None);
    }
    let mut directory = location.clone();
    while let Some(parent) = directory.parent() {
        directory = parent;
        let rest = below(directory.path(), location.path()).to_owned();
        if directory.path() == Path::new("") {
            directory = directory.with_path(".");
        }
        if directory.is_directory()? {
            if !has_wildcard(&rest) {
                break;
            }
            let glob = Glob::new(&rest).map_err(|error| error.in_file(location.path()))?;
            return Ok(Some((directory.entry()?, glob)));
        }
        if !has_wildcard(directory.path()) {
            break;
        }
    }
    Ok(None)
}
