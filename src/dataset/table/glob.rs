//! A path with wildcards. It stands for a folder and a pattern, so the tables in that folder still decide which files are live.

use std::path::Path;

use super::names::below;
use super::selection::{Glob, has_wildcard};
use crate::dataset::store::{Entry, Location};
use crate::error::{Error, ErrorKind, Result};

/// The deepest folder of `location` that exists as it is written, and the rest of it. `None` if that has no wildcard.
///
/// `failure` is what looking for `location` itself gave.
pub(crate) fn split(location: &Location, failure: &Error) -> Result<Option<(Entry, Glob)>> {
    // Windows refuses a name with a wildcard, where others do not find it.
    if !matches!(failure.kind(), ErrorKind::NotFound | ErrorKind::Io)
        || !has_wildcard(location.path())
    {
        return Ok(None);
    }
    let mut folder = location.clone();
    while let Some(parent) = folder.parent() {
        folder = parent;
        let rest = below(folder.path(), location.path()).to_owned();
        if folder.path() == Path::new("") {
            folder = folder.with_path(".");
        }
        if folder.is_folder()? {
            if !has_wildcard(&rest) {
                break;
            }
            let glob = Glob::new(&rest).map_err(|error| error.in_file(location.path()))?;
            return Ok(Some((folder.entry()?, glob)));
        }
        if !has_wildcard(folder.path()) {
            break;
        }
    }
    Ok(None)
}
