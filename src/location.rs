//! Tells local paths from URLs.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorKind, Result};

/// The scheme of a URL, and what follows its colon. `None` for a path.
pub(crate) fn split_scheme(location: &Path) -> Option<(&str, &str)> {
    let (scheme, rest) = location.to_str()?.split_once(':')?;
    let is_allowed = |symbol: char| symbol.is_ascii_alphanumeric() || "+-.".contains(symbol);
    // A single letter is a drive on Windows.
    let is_scheme = scheme.len() > 1 && scheme.chars().all(is_allowed);
    (is_scheme && rest.starts_with('/')).then_some((scheme, rest))
}

/// A path as it is, or the path of a `file:` URL on this machine.
pub(crate) fn local_path(location: &Path) -> Result<PathBuf> {
    let Some((scheme, rest)) = split_scheme(location) else {
        return Ok(location.to_owned());
    };
    let path = rest
        .strip_prefix("//localhost")
        .or(rest.strip_prefix("//"))
        .unwrap_or(rest);
    if !scheme.eq_ignore_ascii_case("file") || !path.starts_with('/') {
        let error = Error::new(
            ErrorKind::Unsupported,
            "this URL is not one of a local file",
        );
        return Err(error.with_advice("give a path, or a URL that starts with file:///"));
    }

    // To Hadoop, and in Spark's partitions, a % is part of the name. Other programs write a space as %20.
    let literal = PathBuf::from(path);
    let decoded = PathBuf::from(percent_decode_str(path).decode_utf8_lossy().as_ref());
    let missing_parts = |path: &Path| path.ancestors().take_while(|part| !part.exists()).count();
    if missing_parts(&decoded) < missing_parts(&literal) {
        return Ok(decoded);
    }
    Ok(literal)
}
