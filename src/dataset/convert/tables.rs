//! Follows the tables of a mirror, and finishes each as soon as its files are done.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::copy::{copy, is_copy_of};
use super::job::Job;
use super::markers::marked_folder;
use super::run::Run;
use super::strays::Strays;
use super::{Outcome, in_place, stamp};
use crate::dataset::listing::{self, Listing, below, table_of};
use crate::dataset::{DataFile, Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Condition, Kind, Publication, Role, TEMPORARY_PREFIX};

/// The tables by their path below the root. The root is one too, and each waits for those below it.
pub(super) struct Tables {
    all: BTreeMap<PathBuf, Table>,
}

#[derive(Default)]
struct Table {
    files_left: usize,
    /// Set if a file has failed in it or below it, or if such a table is incomplete.
    is_spoiled: bool,
    side_files: Vec<DataFile>,
    empty_folders: Vec<PathBuf>,
    marked_folders: Vec<PathBuf>,
    /// Its data files that the patterns leave out.
    unselected: Vec<DataFile>,
}

impl Tables {
    /// `source` is all that the input folder holds.
    pub fn new(job: &Job, source: Listing) -> Self {
        let root = job.places.input.path();
        let selection = &job.dataset.opening.selection;
        let table_of = |folder: &Path| table_of(Path::new(""), folder).to_owned();
        let is_refused = |relative: &Path| {
            job.dataset
                .refusals
                .iter()
                .any(|refusal| relative.starts_with(below(root, &refusal.table)))
        };
        let mut all = BTreeMap::from([(PathBuf::new(), Table::default())]);
        for file in &job.dataset.files {
            all.entry(below(root, file.table()).to_owned()).or_default();
        }

        let data_files = source.files.iter().chain(&source.unselected);
        let with_data: HashSet<&Path> = data_files
            .flat_map(|file| file.relative.ancestors())
            .collect();
        for folder in source.folders.iter().map(|folder| below(root, folder)) {
            if !with_data.contains(folder) && selection.selects(folder) && !is_refused(folder) {
                all.entry(table_of(folder))
                    .or_default()
                    .empty_folders
                    .push(folder.to_owned());
            }
        }
        for file in source
            .hidden_files
            .into_iter()
            .filter(|file| !is_refused(&file.relative))
        {
            let table = table_of(file.relative.parent().unwrap_or(Path::new("")));
            if selection.selects(&file.relative) {
                all.entry(table.clone()).or_default();
            }
            // A table that is converted in parts has its marker, though no pattern names that.
            match (all.get_mut(&table), marked_folder(&file)) {
                (Some(table), Some(folder)) if !selection.excludes(&file.relative) => {
                    table.marked_folders.push(folder.to_owned())
                }
                (Some(table), None)
                    if !selection.excludes(&file.relative) && is_side_file(&file) =>
                {
                    table.side_files.push(file)
                }
                _ => {}
            }
        }
        let with_selected_files: HashSet<&Path> =
            job.dataset.files.iter().map(DataFile::table).collect();
        for file in source.unselected {
            let table = below(root, file.table()).to_owned();
            if with_selected_files.contains(file.table()) {
                all.entry(table).or_default().unselected.push(file);
            } else if !table.as_os_str().is_empty() {
                // Without any of its data, it must not look like a finished table that is empty.
                all.remove(&table);
            }
        }

        let mut tables = Self { all };
        for file in &job.dataset.files {
            tables.for_each_above(&file.relative, |table| table.files_left += 1);
        }
        for refusal in &job.dataset.refusals {
            tables.for_each_above(below(root, &refusal.table), |table| table.is_spoiled = true);
        }
        tables
    }

    /// Finishes the tables that have no data file to wait for.
    pub fn finish_idle(&mut self, job: &Job, run: &mut Run) -> Result<()> {
        let idle = self.all.iter().filter(|(_, table)| table.files_left == 0);
        let innermost_first: Vec<PathBuf> = idle.map(|(path, _)| path.clone()).rev().collect();
        for path in innermost_first {
            self.finish(job, &path, run)?;
        }
        Ok(())
    }

    pub fn file_is_done(
        &mut self,
        job: &Job,
        file: &DataFile,
        has_failed: bool,
        run: &mut Run,
    ) -> Result<()> {
        self.for_each_above(&file.relative, |table| table.files_left -= 1);
        if has_failed {
            self.spoil(job, &file.relative)?;
        }
        for path in file.relative.ancestors() {
            if self
                .all
                .get(path)
                .is_some_and(|table| table.files_left == 0)
            {
                self.finish(job, path, run)?;
            }
        }
        Ok(())
    }

    fn for_each_above(&mut self, path: &Path, change: impl Fn(&mut Table)) {
        for folder in path.ancestors() {
            if let Some(table) = self.all.get_mut(folder) {
                change(table);
            }
        }
    }

    fn spoil(&mut self, job: &Job, path: &Path) -> Result<()> {
        self.for_each_above(path, |table| table.is_spoiled = true);
        job.markers.take_back_above(path)
    }

    /// Only the failure of the root is an error. That of another table is reported, and the rest go on.
    fn finish(&mut self, job: &Job, path: &Path, run: &mut Run) -> Result<()> {
        let Some(table) = self.all.remove(path).filter(|table| !table.is_spoiled) else {
            return Ok(());
        };
        job.options.check_not_cancelled()?;
        let source = job.places.input.join(path);
        match job.complete(path, &table, run) {
            Ok(None) => return Ok(()),
            Ok(Some(reason)) => {
                let message = format!("its mirror gets no _SUCCESS yet, as {reason}");
                run.tell(
                    source.path(),
                    Outcome::Noticed(Warning::new(
                        WarningKind::IncompleteTable,
                        source.path(),
                        message,
                    )),
                );
            }
            Err(error) if path.as_os_str().is_empty() => return Err(error),
            Err(error) => run.tell(source.path(), Outcome::Failed(error)),
        }
        self.spoil(job, path)
    }
}

impl Job<'_> {
    /// Gives a table what it has beside its data, and last its markers. Returns the reason if those have to wait.
    fn complete(&self, path: &Path, table: &Table, run: &mut Run) -> Result<Option<&'static str>> {
        let Job {
            places,
            markers,
            claim,
            ..
        } = self;
        for folder in &table.empty_folders {
            places.create_folders(folder)?;
        }
        for file in &table.side_files {
            if let Some(reason) = self.copy_side_file(file)? {
                let warning = Warning::new(
                    WarningKind::SideFileNotCopied,
                    file.path(),
                    format!("this is not copied, as {reason}"),
                );
                run.tell(file.path(), Outcome::Noticed(warning));
            }
        }
        if !self.has_outputs_for(&table.unselected)? {
            return Ok(Some("files that the patterns leave out have no output"));
        }

        let is_root = path.as_os_str().is_empty();
        if (is_root || !table.marked_folders.is_empty()) && !self.has_same_files(path)? {
            if self.options.sync {
                return Ok(Some("it gained or lost a file during this run"));
            }
            let error = Error::new(
                ErrorKind::Io,
                "the folder gained or lost a file while it was converted",
            );
            return Err(error
                .with_advice("convert again when it is at rest")
                .in_file(places.input.join(path).path()));
        }
        if is_root {
            Strays::refuse_any(self.dataset, places, self.options)?;
        }
        let mut marked: Vec<&Path> = table.marked_folders.iter().map(PathBuf::as_path).collect();
        marked.extend(is_root.then_some(path));
        // The marker of a partition comes before that of its table.
        marked.sort_by(|left, right| right.cmp(left));
        for folder in marked {
            if let Some(claim) = claim {
                claim.check()?;
            }
            places.create_folders(folder)?;
            markers.write(folder)?;
        }
        Ok(None)
    }

    /// Returns the reason if it leaves the file out.
    fn copy_side_file(&self, file: &DataFile) -> Result<Option<&'static str>> {
        let Job {
            places, options, ..
        } = self;
        if !file.is_remote() && file.entry.open().is_err() {
            return Ok(Some("it cannot be read"));
        }
        let target = places.target(file);
        let mut condition = Condition::Create;
        if let Some(existing) = target.occupant()? {
            condition = Condition::Replace(existing.version()?);
            if is_copy_of(&existing, &file.entry)? {
                return Ok(None);
            }
            let is_file = matches!(existing.kind(), Kind::File | Kind::EmptyObject);
            if !is_file || !(options.overwrite || options.sync) {
                return Ok(Some(
                    "the mirror has another file of this name; set `overwrite` to replace that",
                ));
            }
        }
        places.create_folders(file.relative.parent().unwrap_or(Path::new("")))?;
        match copy(&file.entry, Role::Mirror, &target, &condition)? {
            Publication::Done { .. } => Ok(None),
            Publication::Refused(conflict) => Err(target.error_of(conflict)),
        }
    }

    /// Whether another run has converted each of `files` that is Parquet or Avro.
    fn has_outputs_for(&self, files: &[DataFile]) -> Result<bool> {
        for file in files {
            let has_output = match self.places.target(file).occupant()? {
                Some(output) => stamp::is_made_from(&output, &file.entry)?,
                None => false,
            };
            let is_foreign = || {
                file.format()
                    .is_err_and(|error| error.kind() == ErrorKind::InvalidFile)
            };
            if !has_output && !is_foreign() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `_SUCCESS` says that the output is the whole table, so the input must still be what was listed.
    fn has_same_files(&self, table: &Path) -> Result<bool> {
        let Job {
            dataset, places, ..
        } = self;
        let now = listing::list_folder(
            places.input.path(),
            &places.input.join(table),
            &dataset.opening.selection,
        )?;
        let first = dataset
            .files
            .partition_point(|file| file.relative.as_path() < table);
        let before = dataset.files[first..]
            .iter()
            .take_while(|file| file.relative.starts_with(table))
            // A Delta table is exported as of one version, whatever has been committed since.
            .filter(|file| file.delta.is_none());
        Ok(now
            .files
            .iter()
            .map(DataFile::path)
            .eq(before.map(DataFile::path)))
    }
}

/// Whether a hidden file says something that still holds for the mirror. Checksums and summaries describe the old bytes.
fn is_side_file(file: &DataFile) -> bool {
    let name = file
        .path()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let is_stale = name.ends_with(".crc") || in_place::SUMMARY_FILES.contains(&name.as_ref());
    let is_passing = name.contains(TEMPORARY_PREFIX)
        || name.ends_with("._COPYING_")
        || name.ends_with("_$folder$");
    file.entry.kind() != Kind::Special && !is_stale && !is_passing
}
