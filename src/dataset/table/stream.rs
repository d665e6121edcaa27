//! The sink of a Spark stream. Its log has a file for each batch, which lists the data files that the batch committed.
//!
//! Every few batches, that file ends in `.compact`, and lists those of all earlier batches too.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::data_file::{DataFile, ReplaceMode, Table};
use super::logs::LogKind;
use super::names::{below, name_of};
use crate::dataset::store::{Entry, Location};
use crate::error::{Error, ErrorKind, Result};

const FORMAT: &str = "v1";

#[derive(Deserialize)]
struct Line {
    /// A URL.
    path: String,
    #[serde(default)]
    action: String,
}

/// The table, its live files, and the paths of the others among `found`.
pub(super) fn open(
    root: &Location,
    relative: &Path,
    found: Vec<Entry>,
) -> Result<(Arc<Table>, Vec<DataFile>, Vec<PathBuf>)> {
    let location = root.join(relative);
    let refusal = LogKind::Stream.refusal(location.path(), "convert it into a new directory");
    let table = Arc::new(Table {
        replace_mode: ReplaceMode::Unsupported(refusal),
        ..Table::plain(root, relative)
    });

    let mut unclaimed: HashMap<PathBuf, Entry> = HashMap::new();
    for entry in found {
        unclaimed.insert(below(location.path(), entry.path()).to_owned(), entry);
    }
    let mut files = Vec::new();
    for logged in committed_paths(&location)? {
        // The directory may have been moved or mounted elsewhere, so only the end of the path counts.
        let mut endings = logged.ancestors().map(|start| below(start, &logged));
        let Some((within, entry)) = endings.find_map(|ending| unclaimed.remove_entry(ending))
        else {
            let message = format!(
                "the log of this stream's sink lists {:?}, which is gone",
                name_of(&logged)
            );
            return Err(Error::new(ErrorKind::InvalidFile, message)
                .with_advice("restore it, or name the other files"));
        };
        files.push(DataFile::new(entry, relative.join(within), &table));
    }
    let mut dead_files: Vec<PathBuf> = unclaimed
        .values()
        .map(|entry| entry.path().to_owned())
        .collect();
    dead_files.sort();
    Ok((table, files, dead_files))
}

fn committed_paths(table: &Location) -> Result<BTreeSet<PathBuf>> {
    let mut batches = current_batches(table)?;
    for batch in &mut batches {
        batch.start_opening();
    }
    let mut paths = BTreeSet::new();
    for batch in batches {
        let damaged = |reason: String| unusable(&reason).in_file(batch.path());
        let bytes = batch.read_whole()?;
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        if lines.next() != Some(FORMAT) {
            return Err(damaged(format!("it does not start with {FORMAT}")));
        }
        for line in lines {
            let line: Line =
                serde_json::from_str(line).map_err(|error| damaged(error.to_string()))?;
            let path = PathBuf::from(percent_decode_str(&line.path).decode_utf8_lossy().as_ref());
            if line.action == "delete" {
                paths.remove(&path);
            } else {
                paths.insert(path);
            }
        }
    }
    Ok(paths)
}

/// The last compacted batch, or else the first of all, and those that follow it.
fn current_batches(table: &Location) -> Result<Vec<Entry>> {
    let mut by_number = BTreeMap::new();
    let mut first = 0;
    for entry in table.join(LogKind::Stream.directory()).walk(&|_| false)? {
        let name = name_of(entry.path()).into_owned();
        let compacted = name.strip_suffix(".compact");
        if let Ok(number) = compacted.unwrap_or(&name).parse::<u64>() {
            if compacted.is_some() {
                first = first.max(number);
            }
            by_number.insert(number, entry);
        }
    }
    let mut batches = Vec::new();
    for (number, entry) in by_number.split_off(&first) {
        let expected = first + batches.len() as u64;
        if number != expected {
            return Err(unusable(&format!("its batch {expected} is gone")));
        }
        batches.push(entry);
    }
    Ok(batches)
}

fn unusable(reason: &str) -> Error {
    let message =
        format!("the log of this stream's sink cannot tell which files are live ({reason})");
    Error::new(ErrorKind::InvalidFile, message)
        .with_advice("name single files, or leave the table out with `exclude`")
}
