//! Tells local paths from URLs.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorKind, Result};

/// Refuses what looks like a URL, rather than looking for a folder called `s3:`.
fn refuse_url(path: &Path) -> Result<()> {
    if let Some((start, _)) = path.to_string_lossy().split_once(":/")
        && is_scheme(start)
    {
        let error = Error::new(
            ErrorKind::Unsupported,
            "this is a URL, and only local paths work here",
        );
        return Err(error.with_advice("copy or mount it first").in_file(path));
    }
    Ok(())
}

/// A single letter is a drive on Windows.
fn is_scheme(text: &str) -> bool {
    let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "+-.".contains(symbol);
    text.len() > 1 && text.chars().all(is_allowed)
}

/// A path as it is, or the path of a `file:` URL on this machine.
pub(crate) fn local_path(location: &Path) -> Result<PathBuf> {
    let text = location.to_str().unwrap_or_default();
    let after_prefix = ["file://localhost", "file://", "file:"]
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix));
    if let Some(path) = after_prefix
        && path.starts_with('/')
    {
        return Ok(percent_decode_str(path).decode_utf8_lossy().as_ref().into());
    }
    refuse_url(location)?;
    Ok(location.to_owned())
}
