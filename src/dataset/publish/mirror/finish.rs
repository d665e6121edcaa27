//! Finishes one table of a mirror: its empty directories, the files beside its data, and last its markers.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::outputs::Mirror;
use super::strays::Strays;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::publish::copy::{copy, is_copy_of};
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::source::Dataset;
use crate::dataset::store::{Entry, Kind, Lock, Precondition, PutResult, Role, Version};
use crate::dataset::table::names::below;
use crate::dataset::table::{DataFile, ReplaceMode, list_output, list_plain_files};
use crate::dataset::warning::WarningKind;
use crate::error::{Error, ErrorKind, Result};

/// A mirror that is under way.
#[derive(Clone)]
pub(crate) struct Mirroring {
    pub mirror: Arc<Mirror>,
    pub dataset: Dataset,
    pub options: ConvertOptions,
    pub lock: Arc<dyn Lock>,
    /// Of the inputs of a directory, from before any was read.
    pub versions: Arc<HashMap<PathBuf, Version>>,
    /// Set if the input is one part of a table. It then counts itself here, and leaves the root's marker to the caller.
    pub whole_parts: Option<Arc<AtomicUsize>>,
}

/// What a table has beside the files that are converted. The paths are below the root.
#[derive(Default)]
pub(crate) struct Belongings {
    pub side_files: Vec<Entry>,
    pub empty_directories: Vec<PathBuf>,
    pub marked_directories: Vec<PathBuf>,
    /// Its data files that the patterns leave out.
    pub unselected: Vec<DataFile>,
}

impl Mirroring {
    /// Returns the reason if the markers have to wait.
    pub fn finish_table(
        &self,
        table: &Path,
        belongings: &Belongings,
        reporter: &mut Reporter,
    ) -> Result<Option<&'static str>> {
        let Mirror { route, markers, .. } = self.mirror.as_ref();
        for directory in &belongings.empty_directories {
            route.create_directories(directory)?;
        }
        for file in &belongings.side_files {
            if let Some(reason) = self.copy_side_file(file)? {
                reporter.warn(
                    WarningKind::SideFileNotCopied,
                    file.path(),
                    format!("this is not copied, as {reason}"),
                );
            }
        }
        if !self.has_outputs_for(&belongings.unselected)? {
            return Ok(Some("files that the patterns leave out have no output"));
        }

        let is_root = table.as_os_str().is_empty();
        if (is_root || !belongings.marked_directories.is_empty()) && !self.has_same_files(table)? {
            if self.options.sync {
                return Ok(Some("it gained, lost or changed a file during this run"));
            }
            let error = Error::new(
                ErrorKind::Io,
                "the directory gained or lost a file, or one changed, while it was converted",
            );
            return Err(error
                .with_advice("convert again when it is at rest")
                .in_file(route.input.join(table).path()));
        }
        if is_root {
            self.check_outputs()?;
        }
        let mut marked: Vec<&Path> = belongings
            .marked_directories
            .iter()
            .map(PathBuf::as_path)
            .collect();
        marked.extend(is_root.then_some(table));
        // The marker of a partition comes before that of its table.
        marked.sort_by(|left, right| right.cmp(left));
        marked.dedup();
        let whole_parts = self.whole_parts.as_ref().filter(|_| is_root);
        marked.retain(|directory| whole_parts.is_none() || *directory != table);
        for directory in marked {
            self.lock.check()?;
            route.create_directories(directory)?;
            markers.write(directory)?;
        }
        if let Some(whole_parts) = whole_parts {
            whole_parts.fetch_add(1, Ordering::Relaxed);
        }
        Ok(None)
    }

    /// Returns the reason if it leaves the file out.
    fn copy_side_file(&self, file: &Entry) -> Result<Option<&'static str>> {
        let route = &self.mirror.route;
        if !file.location.is_remote() && file.open().is_err() {
            return Ok(Some("it cannot be read"));
        }
        let relative = below(route.input.path(), file.path());
        let target = route.output.join(relative);
        let mut condition = Precondition::Create;
        if let Some(existing) = target.head()? {
            condition = Precondition::Replace(existing.version()?);
            if is_copy_of(&existing, file)? {
                return Ok(None);
            }
            let is_file = matches!(existing.kind(), Kind::File | Kind::EmptyObject);
            if !is_file || !(self.options.overwrite || self.options.sync) {
                return Ok(Some(
                    "the mirror has another file of this name; set `overwrite` to replace that",
                ));
            }
        }
        route.create_directories_above(relative)?;
        match copy(
            file,
            &file.location,
            Role::Mirror,
            self.options.allows_lost_attributes,
            &target,
            &condition,
        )? {
            PutResult::Done { .. } => Ok(None),
            PutResult::Refused(conflict) => Err(target.error_of(conflict)),
        }
    }

    /// Whether another run has converted each of `files` that is Parquet or Avro.
    fn has_outputs_for(&self, files: &[DataFile]) -> Result<bool> {
        for file in files {
            let is_foreign = || {
                file.format()
                    .is_err_and(|error| error.kind() == ErrorKind::InvalidFile)
            };
            if !self.has_output_of(file)? && !is_foreign() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the mirror has an output of `file` as that is now, with whatever options.
    pub fn has_output_of(&self, file: &DataFile) -> Result<bool> {
        if let Some(output) = self.mirror.route.output.join(&file.relative).head()?
            && let Some(stamp) = Stamp::found_in(&output)?
        {
            return stamp.is_made_from(&file.entry);
        }
        Ok(false)
    }

    /// `_SUCCESS` says that the output is the whole table, so the input must still be what was listed. A writer may use
    /// the old names again, and the outputs would then be of two versions of the table.
    fn has_same_files(&self, table: &Path) -> Result<bool> {
        let input = &self.mirror.route.input;
        let now = list_plain_files(
            input,
            &input.join(table),
            &self.dataset.found.request.selection,
        )?;
        let files = &self.dataset.files;
        let first = files.partition_point(|file| file.relative.as_path() < table);
        let before = files[first..]
            .iter()
            .take_while(|file| file.relative.starts_with(table))
            // A table with a log is exported as it was, whatever has been committed since.
            .filter(|file| matches!(file.table.replace_mode, ReplaceMode::Overwrite));
        let is_unchanged = |file: &DataFile| {
            file.entry
                .version()
                .is_ok_and(|now| self.versions.get(file.path()) == Some(&now))
        };
        Ok(now
            .iter()
            .map(DataFile::path)
            .eq(before.map(DataFile::path))
            && now.iter().all(is_unchanged))
    }

    /// Fails if the mirror has a stray now, or lacks an output.
    ///
    /// Locks do not keep out a run into one of its subdirectories, nor a worker that was given up for dead.
    fn check_outputs(&self) -> Result<()> {
        let route = &self.mirror.route;
        let outputs = list_output(&route.output, &self.dataset.found.request.selection)?.files;
        let present: HashSet<&Path> = outputs
            .iter()
            .map(|output| below(route.output.path(), output.path()))
            .collect();
        if let Some(file) = self
            .dataset
            .files
            .iter()
            .find(|file| !present.contains(file.relative.as_path()))
        {
            let error = Error::new(
                ErrorKind::Io,
                "this output was removed after it was written",
            );
            return Err(error
                .with_advice("run the conversion again")
                .in_file(route.output.join(&file.relative).path()));
        }
        match Strays::among(&outputs, &self.dataset, route, false)?
            .refusals
            .pop()
        {
            Some(refusal) => Err(refusal.error),
            None => Ok(()),
        }
    }
}
