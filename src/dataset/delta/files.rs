//! Turns the entries of a log into data files, each under the path that it would have in a plain folder.
//!
//! A Delta table may keep a file anywhere. Its path in a plain folder has a `name=value` folder for each partition
//! column, so partitions, patterns and exports work as they do for any other table.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;

use super::{DeltaFile, DeltaTable, LogEntry};
use crate::dataset::listing::is_data;
use crate::dataset::{DataFile, StorageOptions, partition};
use crate::error::{Error, ErrorKind, Result};
use crate::location::split_scheme;
use crate::store::{Entry, Place};

impl DeltaTable {
    /// The live files. The table lies at `below_root`, and `listed` has those files that a listing has found.
    pub(in crate::dataset) fn files(
        self: &Arc<Self>,
        below_root: &Path,
        listed: &mut HashMap<PathBuf, Entry>,
    ) -> Result<Vec<DataFile>> {
        let mut entries = self
            .log
            .live_files()
            .map_err(|error| error.in_file(self.place.path()))?;
        entries.sort_by(|left, right| left.path.cmp(&right.path));

        let mut taken = HashSet::new();
        let mut files = Vec::with_capacity(entries.len());
        for logged in entries {
            let place = self.place_of(&logged.path)?;
            let folder = below_root.join(self.partition_folders(&logged));
            let name = place.path().file_name().unwrap_or_default();
            let mut relative = folder.join(name);
            if !is_data(name, false) || !taken.insert(relative.clone()) {
                relative = folder.join(format!(
                    "part-{:08x}.parquet",
                    crc32fast::hash(logged.path.as_bytes())
                ));
            }

            let entry = match listed.remove(place.path()) {
                Some(entry) => entry,
                None => place
                    .entry()
                    .map_err(|error| self.explain_missing(error, &place))?,
            };
            let delta = Some(Arc::new(DeltaFile {
                table: self.clone(),
                logged,
            }));
            files.push(DataFile {
                entry,
                relative,
                delta,
            });
        }
        Ok(files)
    }

    /// The place of a path or a URL in the log.
    pub(in crate::dataset) fn place_of(&self, logged: &str) -> Result<Place> {
        place_of(logged, &self.place, &self.storage)
    }

    fn partition_folders(&self, logged: &LogEntry) -> PathBuf {
        let mut folders = PathBuf::new();
        for (name, physical_name) in self.columns.partition_names() {
            // In the protocol, an empty value is null.
            let value = logged
                .partition_values
                .get(physical_name)
                .and_then(Option::as_deref);
            folders.push(partition::folder_name(
                name,
                value.filter(|value| !value.is_empty()),
            ));
        }
        folders
    }

    fn explain_missing(&self, error: Error, place: &Place) -> Error {
        if !place.occupant().is_ok_and(|occupant| occupant.is_none()) {
            return error;
        }
        let message = format!(
            "version {} of its Delta table needs this file, which is gone",
            self.version
        );
        let error = Error::new(ErrorKind::InvalidFile, message);
        error
            .with_advice("if VACUUM has removed it, read a later `table_version`")
            .in_file(place.path())
    }
}

pub(super) fn place_of(logged: &str, table: &Place, storage: &StorageOptions) -> Result<Place> {
    let decoded = percent_decode_str(logged).decode_utf8_lossy();
    let path = Path::new(decoded.as_ref());
    if split_scheme(Path::new(logged)).is_some() {
        return storage.place(path);
    }
    if path
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Ok(table.join(path));
    }
    let message = format!(
        "its log names the file {logged:?}, which is neither a URL nor a path below the table"
    );
    Err(Error::new(ErrorKind::Unsupported, message).in_file(table.path()))
}
