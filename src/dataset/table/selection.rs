//! The patterns by which a user chooses among the files below a directory.

use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};

use super::scope::Scope;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub included: Vec<Pattern>,
    /// A file has to match one of these too, if its table's line has any.
    pub included_by_list: Vec<Pattern>,
    pub excluded: Vec<Pattern>,
    /// Set if the path that was opened has wildcards.
    pub glob: Option<Glob>,
    pub scope: Arc<Scope>,
}

/// The part of a path from its first wildcard on.
#[derive(Clone, Debug)]
pub(crate) struct Glob {
    whole: Pattern,
    /// The directories that lead to a match. `None` if they cannot be told, as when braces hold a slash.
    on_the_way: Option<Vec<Pattern>>,
}

pub(super) fn has_wildcard(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', '{'])
}

impl Glob {
    pub(super) fn new(relative: &Path) -> Result<Self> {
        let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
        let of_first = |count: usize| Pattern::new(&format!("/{}", names[..count].join("/")));
        // A pattern that ends in `**` stands for its directory, but the directories below lead on too.
        let is_of_any_depth = |count: usize| names[..count].iter().any(|name| name == "**");
        let mut on_the_way = Some(Vec::new());
        for count in 1..names.len() {
            match (of_first(count), &mut on_the_way) {
                (Ok(pattern), Some(patterns)) if !is_of_any_depth(count) => patterns.push(pattern),
                _ => on_the_way = None,
            }
        }
        let whole = if names == ["**"] {
            Pattern::new("*")?
        } else {
            of_first(names.len())?
        };
        Ok(Self { whole, on_the_way })
    }

    fn rules_out(&self, relative: &Path) -> bool {
        let Some(on_the_way) = &self.on_the_way else {
            return false;
        };
        let is_root = relative.as_os_str().is_empty();
        let leads_on = on_the_way
            .iter()
            .any(|pattern| pattern.glob.is_match(relative));
        !is_root && !leads_on && !self.whole.covers(relative)
    }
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
        // What matches a directory matches all that is in it, so `text/**` means no more than `/text`.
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

    pub fn message_if_unused(&self) -> String {
        format!("nothing below it matches the pattern {:?}", self.text)
    }

    /// Whether it matches this path below the root, or a directory above it.
    pub fn covers(&self, relative: &Path) -> bool {
        relative
            .ancestors()
            .any(|path| !path.as_os_str().is_empty() && self.glob.is_match(path))
    }
}

impl Selection {
    /// For a backup or a mirror of the directory.
    pub fn for_copies(&self) -> Self {
        Self {
            scope: Arc::new(self.scope.for_copies()),
            ..self.clone()
        }
    }

    pub fn excludes(&self, relative: &Path) -> bool {
        self.excluded.iter().any(|pattern| pattern.covers(relative))
            || self
                .glob
                .as_ref()
                .is_some_and(|glob| glob.rules_out(relative))
    }

    pub fn selects(&self, relative: &Path) -> bool {
        let is_included = [&self.included, &self.included_by_list]
            .iter()
            .all(|patterns| {
                patterns.is_empty() || patterns.iter().any(|pattern| pattern.covers(relative))
            });
        let is_matched = self
            .glob
            .as_ref()
            .is_none_or(|glob| glob.whole.covers(relative));
        is_included && is_matched && !self.excludes(relative)
    }
}
