//! Follows the tables of a mirror, and finishes each as soon as its files are done.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::finish::{Belongings, Mirroring};
use super::markers::marked_directory;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::store::{Entry, Kind, TEMPORARY_PREFIX};
use crate::dataset::table::names::{SUMMARY_FILES, below, name_of, table_of};
use crate::dataset::table::{DataFile, Listing, Refusal};
use crate::dataset::warning::WarningKind;
use crate::error::Result;

pub(crate) struct Tables {
    mirroring: Mirroring,
    /// By their path below the root. The root is one too, and each waits for those below it.
    unfinished: BTreeMap<PathBuf, UnfinishedTable>,
}

#[derive(Default)]
struct UnfinishedTable {
    files_left: usize,
    /// Set if a file has failed in it or below it, or if such a table is incomplete.
    is_spoiled: bool,
    belongings: Belongings,
}

impl Tables {
    /// `rest` is what the input directory holds beside the dataset's files.
    pub fn new(mirroring: Mirroring, rest: &Listing, refusals: &[Refusal]) -> Self {
        let mut tables = Self {
            unfinished: with_belongings(&mirroring, rest, refusals),
            mirroring: mirroring.clone(),
        };
        for file in &mirroring.dataset.files {
            tables.for_each_above(&file.relative, |table| table.files_left += 1);
        }
        for refusal in refusals {
            let path = below(mirroring.mirror.route.input.path(), &refusal.table);
            tables.for_each_above(path, |table| table.is_spoiled = true);
        }
        tables
    }

    /// Finishes the tables that have no data file to wait for.
    pub fn finish_idle(&mut self, reporter: &mut Reporter) -> Result<()> {
        let idle = self
            .unfinished
            .iter()
            .filter(|(_, table)| table.files_left == 0);
        let innermost_first: Vec<PathBuf> = idle.map(|(path, _)| path.clone()).rev().collect();
        for path in innermost_first {
            self.finish(&path, reporter)?;
        }
        Ok(())
    }

    pub fn file_is_done(
        &mut self,
        file: &DataFile,
        has_failed: bool,
        reporter: &mut Reporter,
    ) -> Result<()> {
        self.for_each_above(&file.relative, |table| table.files_left -= 1);
        if has_failed {
            self.spoil(&file.relative)?;
        }
        for path in file.relative.ancestors() {
            if self
                .unfinished
                .get(path)
                .is_some_and(|table| table.files_left == 0)
            {
                self.finish(path, reporter)?;
            }
        }
        Ok(())
    }

    fn for_each_above(&mut self, path: &Path, change: impl Fn(&mut UnfinishedTable)) {
        for directory in path.ancestors() {
            if let Some(table) = self.unfinished.get_mut(directory) {
                change(table);
            }
        }
    }

    fn spoil(&mut self, path: &Path) -> Result<()> {
        self.for_each_above(path, |table| table.is_spoiled = true);
        self.mirroring.mirror.markers.take_back_above(path)
    }

    /// Only the failure of the root is an error. That of another table is reported, and the rest go on.
    fn finish(&mut self, path: &Path, reporter: &mut Reporter) -> Result<()> {
        let Some(table) = self
            .unfinished
            .remove(path)
            .filter(|table| !table.is_spoiled)
        else {
            return Ok(());
        };
        self.mirroring.options.check_not_cancelled()?;
        let input = self.mirroring.mirror.route.input.join(path);
        match self
            .mirroring
            .finish_table(path, &table.belongings, reporter)
        {
            Ok(None) => return Ok(()),
            Ok(Some(reason)) => {
                let message = format!("its mirror gets no _SUCCESS yet, as {reason}");
                reporter.warn(WarningKind::IncompleteTable, input.path(), message);
            }
            Err(error) if path.as_os_str().is_empty() => return Err(error),
            Err(error) => reporter.tell(input.path(), Outcome::Failed(error)),
        }
        self.spoil(path)
    }
}

/// The tables that the mirror will have, each with its part of `rest`.
fn with_belongings(
    mirroring: &Mirroring,
    rest: &Listing,
    refusals: &[Refusal],
) -> BTreeMap<PathBuf, UnfinishedTable> {
    let Mirroring {
        dataset, mirror, ..
    } = mirroring;
    let root = mirror.route.input.path();
    let selection = &dataset.found.request.selection;
    let table_of = |directory: &Path| table_of(Path::new(""), directory).to_owned();
    let is_refused = |relative: &Path| mirror.route.is_in_any(relative, refusals);
    let with_selected_files: HashSet<&Path> = dataset
        .files
        .iter()
        .map(|file| file.table.relative.as_path())
        .collect();
    let mut tables = BTreeMap::<PathBuf, UnfinishedTable>::new();
    for table in with_selected_files.iter().copied().chain([Path::new("")]) {
        tables.entry(table.to_owned()).or_default();
    }

    let data_files = dataset.files.iter().chain(&rest.unselected);
    let with_data: HashSet<&Path> = data_files
        .flat_map(|file| file.relative.ancestors())
        .collect();
    for directory in rest
        .directories
        .iter()
        .map(|directory| below(root, directory))
    {
        if !with_data.contains(directory) && selection.selects(directory) && !is_refused(directory)
        {
            let table = tables.entry(table_of(directory)).or_default();
            table
                .belongings
                .empty_directories
                .push(directory.to_owned());
        }
    }
    for file in &rest.hidden_files {
        let relative = below(root, file.path());
        if is_refused(relative) || selection.excludes(relative) {
            continue;
        }
        let table = table_of(relative.parent().unwrap_or(Path::new("")));
        if selection.selects(relative) {
            tables.entry(table.clone()).or_default();
        }
        // A table that is converted in parts has its marker, though no pattern names that.
        match (tables.get_mut(&table), marked_directory(relative)) {
            (Some(table), Some(directory)) => table
                .belongings
                .marked_directories
                .push(directory.to_owned()),
            (Some(table), None) if is_side_file(file) => {
                table.belongings.side_files.push(file.clone())
            }
            _ => {}
        }
    }
    for file in &rest.unselected {
        let table = &file.table.relative;
        if with_selected_files.contains(table.as_path()) {
            tables
                .entry(table.clone())
                .or_default()
                .belongings
                .unselected
                .push(file.clone());
        } else if !table.as_os_str().is_empty() {
            // Without any of its data, it must not look like a finished table that is empty.
            tables.remove(table);
        }
    }
    tables
}

/// Whether a hidden file says something that still holds for the mirror. Checksums and summaries describe the old bytes.
fn is_side_file(file: &Entry) -> bool {
    let name = name_of(file.path());
    let is_stale = name.ends_with(".crc") || SUMMARY_FILES.contains(&name.as_ref());
    let is_passing = name.contains(TEMPORARY_PREFIX)
        || name.ends_with("._COPYING_")
        || name.ends_with("_$folder$");
    file.kind() != Kind::Special && !is_stale && !is_passing
}
