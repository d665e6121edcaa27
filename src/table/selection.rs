//! The patterns by which a user chooses among the files below a folder.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub included: Vec<Pattern>,
    pub excluded: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub text: String,
    glob: GlobSet,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let invalid = |reason: &str| {
            let error = Error::new(
                ErrorKind::InvalidOption,
                format!("{text:?} is not a valid pattern ({reason})"),
            );
            error.with_advice("write it as in sales/** or *.csv")
        };
        // What matches a folder matches all that is in it, so `text/**` means no more than `/text`.
        let path = text.trim_end_matches('/');
        let is_anchored = path.contains('/');
        let path = path.strip_suffix("/**").unwrap_or(path);
        let path = path
            .strip_prefix("./")
            .unwrap_or(path)
            .trim_start_matches('/');
        if path.is_empty() {
            return Err(invalid("it is empty"));
        }

        let glob = if is_anchored {
            path.to_owned()
        } else {
            format!("**/{path}")
        };
        let glob = GlobBuilder::new(&glob)
            .literal_separator(true)
            .backslash_escape(true)
            .build();
        // Unlike a single matcher, a set reports a pattern that is too large, and does not panic.
        let glob = glob
            .and_then(|glob| GlobSet::new([glob]))
            .map_err(|error| invalid(&error.kind().to_string()))?;
        Ok(Self {
            text: text.to_owned(),
            glob,
        })
    }

    /// Whether it matches this path below the root, or a folder above it.
    pub fn covers(&self, relative: &Path) -> bool {
        relative
            .ancestors()
            .any(|path| !path.as_os_str().is_empty() && self.glob.is_match(path))
    }
}

impl Selection {
    pub fn excludes(&self, relative: &Path) -> bool {
        self.excluded.iter().any(|pattern| pattern.covers(relative))
    }

    pub fn selects(&self, relative: &Path) -> bool {
        let is_included = self.included.is_empty()
            || self.included.iter().any(|pattern| pattern.covers(relative));
        is_included && !self.excludes(relative)
    }
}
