//! The paths in a log. They are URIs, relative to the table or absolute, which writers spell in different ways.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::dataset::store::{Location, StorageOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::location::split_scheme;

#[derive(Debug)]
pub(super) struct Paths {
    pub table: Location,
    /// A log may name files in other stores.
    pub storage: StorageOptions,
}

impl Paths {
    pub fn location_of(&self, logged: &str) -> Result<Location> {
        let decoded = percent_decode_str(logged).decode_utf8_lossy();
        let path = Path::new(decoded.as_ref());
        if split_scheme(Path::new(logged)).is_some() {
            return self.storage.locate(path);
        }
        if path.components().any(|part| part == Component::ParentDir) {
            let message = format!("its log names the file {logged:?}, whose path has .. as a part");
            return Err(Error::new(ErrorKind::Unsupported, message).in_file(self.table.path()));
        }
        let names: PathBuf = path
            .components()
            .filter(|part| matches!(part, Component::Normal(_)))
            .collect();
        if is_below_table(logged) {
            return Ok(self.table.join(names));
        }
        // It starts at the top of the table's own store.
        let table = self.table.with_path(self.table.portable_path()?);
        let top = std::iter::successors(Some(table.clone()), Location::parent).last();
        Ok(top.unwrap_or(table).join(names))
    }

    /// What all spellings of one file's path have in common.
    pub fn identity_of(&self, logged: &str) -> Result<PathBuf> {
        let location = self.location_of(logged)?;
        if is_below_table(logged) {
            return Ok(location.path().to_owned());
        }
        let real = location.real_path()?;
        Ok(match real.strip_prefix(self.table.real_path()?) {
            Ok(within) => self.table.path().join(within),
            Err(_) => real,
        })
    }
}

pub(super) fn is_below_table(logged: &str) -> bool {
    split_scheme(Path::new(logged)).is_none() && !logged.starts_with('/')
}
