//! Follows the tables of a mirror, and finishes each as soon as its files are done.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::state::{Mirror, UnfinishedTable, marked_directory};
use crate::dataset::run::{Outcome, Reporter};
use crate::dataset::store::{Entry, Kind, TEMPORARY_PREFIX};
use crate::dataset::table::Refusal;
use crate::dataset::table::names::{SUMMARY_FILES, below, name_of, table_of};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

impl Mirror<'_> {
    /// Sorts the input by table, and finishes the tables that have no data file to wait for.
    pub(super) fn expect_tables(
        &mut self,
        left_out: &[Refusal],
        reporter: &mut Reporter,
    ) -> Result<()> {
        self.unfinished = self.tables_without(left_out);
        for file in &self.files {
            for_each_above(&mut self.unfinished, &file.relative, |table| {
                table.files_left += 1
            });
        }
        for refusal in left_out {
            let path = below(self.route.input.path(), &refusal.table);
            for_each_above(&mut self.unfinished, path, |table| table.is_spoiled = true);
        }
        let innermost_first: Vec<PathBuf> = self.unfinished.keys().rev().cloned().collect();
        innermost_first
            .iter()
            .try_for_each(|path| self.finish_if_done(path, reporter))
    }

    /// `relative` is the file's path below the root.
    pub fn file_is_done(
        &mut self,
        relative: &Path,
        has_failed: bool,
        reporter: &mut Reporter,
    ) -> Result<()> {
        for_each_above(&mut self.unfinished, relative, |table| {
            table.files_left -= 1
        });
        if has_failed && !self.unfinished.is_empty() {
            self.spoil(relative)?;
        }
        relative
            .ancestors()
            .try_for_each(|path| self.finish_if_done(path, reporter))
    }

    fn spoil(&mut self, path: &Path) -> Result<()> {
        for_each_above(&mut self.unfinished, path, |table| table.is_spoiled = true);
        self.remove_markers_above(path)
    }

    /// Only the failure of the root is an error. That of another table is reported, and the rest go on.
    fn finish_if_done(&mut self, path: &Path, reporter: &mut Reporter) -> Result<()> {
        if self
            .unfinished
            .get(path)
            .is_none_or(|table| table.files_left > 0)
        {
            return Ok(());
        }
        let Some(table) = self
            .unfinished
            .remove(path)
            .filter(|table| !table.is_spoiled)
        else {
            return Ok(());
        };
        self.options.check_not_cancelled()?;
        let input = self.route.input.join(path);
        match self.finish_table(path, &table, reporter) {
            Ok(None) => return Ok(()),
            Ok(Some(reason)) => {
                let message = format!("its mirror gets no _SUCCESS yet, as {reason}");
                reporter.warn(Warning::new(
                    WarningKind::IncompleteTable,
                    input.path(),
                    message,
                ));
            }
            Err(error) if path.as_os_str().is_empty() => return Err(error),
            Err(error) => reporter.tell(input.path(), Outcome::Failed(error)),
        }
        self.spoil(path)
    }

    /// The tables that the mirror will have, each with what it holds beside the files to convert.
    fn tables_without(&self, left_out: &[Refusal]) -> BTreeMap<PathBuf, UnfinishedTable> {
        let (root, listing, selection) = (
            self.route.input.path(),
            &self.root.listing,
            &self.root.request.selection,
        );
        let table_of = |directory: &Path| table_of(Path::new(""), directory).to_owned();
        let is_left_out = |relative: &Path| self.route.is_in_any(relative, left_out);
        let with_selected_files: HashSet<&Path> = self
            .files
            .iter()
            .map(|file| file.table.relative.as_path())
            .collect();
        let mut tables = BTreeMap::<PathBuf, UnfinishedTable>::new();
        for table in with_selected_files.iter().copied().chain([Path::new("")]) {
            tables.entry(table.to_owned()).or_default();
        }

        let data_files = self.files.iter().chain(&listing.unselected);
        let with_data: HashSet<&Path> = data_files
            .flat_map(|file| file.relative.ancestors())
            .collect();
        for directory in listing
            .directories
            .iter()
            .map(|directory| below(root, directory))
        {
            if !with_data.contains(directory)
                && selection.selects(directory)
                && !is_left_out(directory)
            {
                let table = tables.entry(table_of(directory)).or_default();
                table.empty_directories.push(directory.to_owned());
            }
        }
        for file in &listing.hidden_files {
            let relative = below(root, file.path());
            if is_left_out(relative) || selection.excludes(relative) {
                continue;
            }
            let table = table_of(relative.parent().unwrap_or(Path::new("")));
            if selection.selects(relative) {
                tables.entry(table.clone()).or_default();
            }
            // A table that is converted in parts has its marker, though no pattern names that.
            match (tables.get_mut(&table), marked_directory(relative)) {
                (Some(table), Some(directory)) => {
                    table.marked_directories.push(directory.to_owned())
                }
                (Some(table), None) if is_sidecar_file(file) => {
                    table.sidecar_files.push(file.clone())
                }
                _ => {}
            }
        }
        for file in &listing.unselected {
            let table = &file.table.relative;
            if with_selected_files.contains(table.as_path()) {
                tables
                    .entry(table.clone())
                    .or_default()
                    .unselected
                    .push(file.clone());
            } else if !table.as_os_str().is_empty() {
                // Without any of its data, it must not look like a finished table that is empty.
                tables.remove(table);
            }
        }
        tables
    }
}

fn for_each_above(
    tables: &mut BTreeMap<PathBuf, UnfinishedTable>,
    path: &Path,
    change: impl Fn(&mut UnfinishedTable),
) {
    for directory in path.ancestors() {
        if let Some(table) = tables.get_mut(directory) {
            change(table);
        }
    }
}

/// Whether a hidden file says something that still holds for the mirror. Checksums and summaries describe the old bytes.
fn is_sidecar_file(file: &Entry) -> bool {
    let name = name_of(file.path());
    let is_stale = name.ends_with(".crc") || SUMMARY_FILES.contains(&name.as_ref());
    let is_passing = name.contains(TEMPORARY_PREFIX)
        || name.ends_with("._COPYING_")
        || name.ends_with("_$folder$");
    file.kind() != Kind::Special && !is_stale && !is_passing
}
