//! Finishes one table of a mirror: its empty directories, its sidecar files, and last its markers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::state::{Mirror, UnfinishedTable};
use super::unexpected::UnexpectedOutputs;
use crate::dataset::publish::copy::{copy, is_copy_of};
use crate::dataset::run::Reporter;
use crate::dataset::store::{Entry, Kind, Precondition, PutResult, Role};
use crate::dataset::table::names::below;
use crate::dataset::table::{DataFile, ReplaceMode, list_output, list_plain_files};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind, Result};

impl Mirror<'_> {
    /// Returns the reason if the markers have to wait.
    pub(super) fn finish_table(
        &mut self,
        path: &Path,
        table: &UnfinishedTable,
        reporter: &mut Reporter,
    ) -> Result<Option<&'static str>> {
        for directory in &table.empty_directories {
            self.route.create_directories(directory)?;
        }
        for file in &table.sidecar_files {
            if let Some(warning) = self.copy_sidecar_file(file)? {
                reporter.warn(warning);
            }
        }
        for file in &table.unselected {
            let is_foreign = || {
                file.format()
                    .is_err_and(|error| error.kind() == ErrorKind::InvalidFile)
            };
            if !self.has_output_of(file)? && !is_foreign() {
                return Ok(Some("files that the patterns leave out have no output"));
            }
        }

        let is_root = path.as_os_str().is_empty();
        if (is_root || !table.marked_directories.is_empty()) && !self.has_same_files(path)? {
            if self.options.sync {
                return Ok(Some("it gained, lost or changed a file during this run"));
            }
            let error = Error::new(
                ErrorKind::Io,
                "the directory gained or lost a file, or one changed, while it was converted",
            );
            return Err(error
                .with_advice("convert again when it is at rest")
                .in_file(self.route.input.join(path).path()));
        }
        if is_root {
            self.check_outputs()?;
        }
        // The marker of a partition comes before that of its table.
        let mut marked: Vec<&PathBuf> = table.marked_directories.iter().collect();
        marked.sort_by(|left, right| right.cmp(left));
        for directory in marked
            .into_iter()
            .filter(|directory| !directory.as_os_str().is_empty())
        {
            self.write_marker(directory)?;
        }
        self.is_whole = is_root;
        Ok(None)
    }

    /// Returns a warning if it leaves the file out.
    fn copy_sidecar_file(&self, file: &Entry) -> Result<Option<Warning>> {
        let not_copied = |reason| {
            Warning::new(
                WarningKind::SideFileNotCopied,
                file.path(),
                format!("this is not copied, as {reason}"),
            )
        };
        if !file.location.is_remote() && file.open().is_err() {
            return Ok(Some(not_copied("it cannot be read")));
        }
        let relative = below(self.route.input.path(), file.path());
        let target = self.route.output.join(relative);
        let mut precondition = Precondition::Create;
        if let Some(existing) = target.head()? {
            precondition = Precondition::Replace(existing.version()?);
            if is_copy_of(&existing, file)? {
                return Ok(None);
            }
            let is_file = matches!(existing.kind(), Kind::File | Kind::EmptyObject);
            if !is_file || !(self.options.overwrite || self.options.sync) {
                let warning = not_copied("the mirror has another file of this name");
                return Ok(Some(warning.with_advice("set `overwrite` to replace that")));
            }
        }
        self.route.create_directories_above(relative)?;
        match copy(
            file,
            &file.location,
            Role::Mirror,
            self.options.allows_lost_attributes,
            &target,
            &precondition,
        )? {
            PutResult::Done { .. } => Ok(None),
            PutResult::Refused(conflict) => Err(target.error_of(conflict)),
        }
    }

    /// `_SUCCESS` says that the output is the whole table, so the input must still be what was listed. A writer may use
    /// the old names again, and the outputs would then be of two versions of the table.
    fn has_same_files(&self, table: &Path) -> Result<bool> {
        let input = &self.route.input;
        let now = list_plain_files(input, &input.join(table), &self.root.request)?;
        let first = self
            .files
            .partition_point(|file| file.relative.as_path() < table);
        let before = self.files[first..]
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

    /// Fails if the mirror lacks an output now, or has an unexpected one. No lock keeps other programs out.
    fn check_outputs(&self) -> Result<()> {
        let mirror = &self.route.output;
        let outputs = list_output(mirror, &self.root.request)?.files;
        let present: HashSet<&Path> = outputs
            .iter()
            .map(|output| below(mirror.path(), output.path()))
            .collect();
        if let Some(file) = self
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
                .in_file(mirror.join(&file.relative).path()));
        }
        let mut refusals = UnexpectedOutputs::among(&outputs, self, &[], false)?.refusals;
        refusals.pop().map_or(Ok(()), |refusal| Err(refusal.error))
    }
}
