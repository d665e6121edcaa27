//! Tells local paths from URLs.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorKind, Result};

/// Refuses what looks like a URL, rather than looking for a folder called `s3:`.
pub(crate) fn refuse_url(path: &Path) -> Result<()> {
    let is_scheme = |scheme: &str| {
        scheme.len() > 1
            && scheme
                .chars()
                .all(|symbol| symbol.is_ascii_alphanumeric() || "+-.".contains(symbol))
    };
    match path.to_str().and_then(|text| text.split_once(":/")) {
        Some((scheme, _)) if is_scheme(scheme) => Err(Error::new(
            ErrorKind::Unsupported,
            "this is a URL, and only local paths work here; copy or mount it first",
        )
        .in_file(path)),
        _ => Ok(()),
    }
}

/// A path as it is, or the path of a `file:` URL on this machine.
pub(crate) fn local_path(location: &Path) -> Result<PathBuf> {
    let in_url = location.to_str().and_then(|text| {
        ["file://localhost", "file://", "file:"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
    });
    match in_url.filter(|path| path.starts_with('/')) {
        Some(path) => Ok(percent_decode_str(path).decode_utf8_lossy().as_ref().into()),
        None => refuse_url(location).map(|()| location.to_owned()),
    }
}
