//! Checks the place of a mirror, takes its lock, and clears away what is outdated.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::state::{Mirror, marked_directory};
use super::unexpected::{BEING_WRITTEN, UnexpectedOutputs};
use crate::dataset::file::about_file;
use crate::dataset::publish::route::Route;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::run::{ConvertOptions, LockGuard, Outcome, Reporter};
use crate::dataset::store::{Entry, Location, Version};
use crate::dataset::table::names::below;
use crate::dataset::table::{
    DataFile, Refusal, TableRoot, list_output, refuse_logged, refuse_originals,
};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

impl<'a> Mirror<'a> {
    /// Starts to mirror `root` into `output`. `refusals` are the tables in it that cannot be read, and `lock` may cover `output`.
    pub fn begin(
        root: &'a TableRoot,
        output: &Location,
        refusals: &[Refusal],
        lock: Option<&Arc<LockGuard>>,
        options: &'a ConvertOptions,
        reporter: &mut Reporter,
    ) -> Result<Self> {
        let mut mirror = Self {
            root,
            route: about_file(output.path(), || Route::new(&root.entry, output))?,
            options,
            lock: lock.cloned(),
            files: root.listing.files.clone(),
            versions: Default::default(),
            marked: Default::default(),
            unfinished: Default::default(),
            is_whole: false,
        };
        if root.is_directory() {
            mirror.begin_directory(refusals, reporter)?;
        } else {
            refuse_logged(&output.directory()?, &root.request.probes)?;
            refuse_originals(
                &output.directory()?,
                &[],
                &Vec::from_iter(&output.head()?),
                &root.request.probes,
            )?;
            mirror.lock = LockGuard::take(output, false, None, options, reporter)?;
        }
        Ok(mirror)
    }

    fn begin_directory(&mut self, refusals: &[Refusal], reporter: &mut Reporter) -> Result<()> {
        let (root, route, options) = (self.root, self.route.clone(), self.options);
        let output = &route.output;
        // The lock of a list covers all its roots, and its directory has been checked.
        if self.lock.is_none() {
            refuse_logged(output, &root.request.probes)?;
        }
        let links = about_file(output.path(), || {
            route.refuse_links_between(&self.files, &root.listing)
        });
        // What the output holds is known only once no other run can change it.
        if links.is_ok() && !options.dry_run {
            route.create_directories(Path::new(""))?;
            self.lock = LockGuard::take(output, true, self.lock.as_ref(), options, reporter)?;
        }
        let existing = list_output(output, &root.request)?;
        refuse_originals(
            output,
            &existing.hidden_directories,
            &Vec::from_iter(&existing.files),
            &root.request.probes,
        )?;
        let hidden_files = existing
            .hidden_files
            .iter()
            .map(|file| below(output.path(), file.path()));
        self.marked = hidden_files
            .filter_map(marked_directory)
            .map(Path::to_owned)
            .collect();

        let checked = links
            .and_then(|()| UnexpectedOutputs::among(&existing.files, self, refusals, options.sync));
        // A refused run must not leave its directory looking finished. Another table's directory is not ours to touch.
        if checked.is_err()
            && !options.dry_run
            && self
                .files
                .iter()
                .any(|file| self.has_output_of(file).unwrap_or(false))
        {
            self.remove_markers_above(Path::new(""))?;
        }
        let mut unexpected = checked?;
        let busy = unexpected.spare_tables_being_written(&root.listing, &route);
        for table in &busy {
            reporter.warn(Warning::new(
                WarningKind::IncompleteTable,
                &table.table,
                BEING_WRITTEN,
            ));
        }
        reporter.tell_refusals(&unexpected.refusals);
        let refusals = [refusals, &unexpected.refusals].concat();
        let left_out = [refusals.as_slice(), &busy].concat();
        self.files
            .retain(|file| !route.is_in_any(&file.relative, &left_out));
        if options.dry_run {
            for (output, _) in &unexpected.outdated {
                reporter.tell(output.path(), Outcome::Removed);
            }
            return Ok(());
        }
        if route.is_in_any(Path::new(""), &busy) {
            return Ok(());
        }

        // A file that cannot be reached has no version. Its conversion will report it.
        let version_of =
            |file: &DataFile| Some((file.path().to_owned(), file.entry.version().ok()?));
        self.versions = self.files.iter().filter_map(version_of).collect();
        self.remove_markers_above(Path::new(""))?;
        for refusal in &refusals {
            self.remove_markers_above(below(route.input.path(), &refusal.table))?;
        }
        self.remove_outdated(&unexpected.outdated, reporter)?;
        self.expect_tables(&left_out, reporter)
    }

    /// Whether the mirror has an output of `file` as that is now, with whatever options.
    pub(super) fn has_output_of(&self, file: &DataFile) -> Result<bool> {
        if let Some(output) = self.route.output.join(&file.relative).head()?
            && let Some(stamp) = Stamp::found_in(&output)?
        {
            return stamp.is_made_from(&file.entry);
        }
        Ok(false)
    }

    /// Removes `outputs`, and with them the directories that the input no longer has.
    fn remove_outdated(
        &mut self,
        outputs: &[(Entry, Version)],
        reporter: &mut Reporter,
    ) -> Result<()> {
        let (root, mirror) = (self.root, self.route.output.clone());
        let in_input: HashSet<&Path> = root
            .listing
            .directories
            .iter()
            .map(|directory| below(root.entry.path(), directory))
            .collect();
        for (output, version) in outputs {
            let relative = below(mirror.path(), output.path());
            self.check_lock()?;
            self.remove_markers_above(relative)?;
            output.location.remove_version(version)?;
            let is_gone = |directory: &&Path| {
                !directory.as_os_str().is_empty() && !in_input.contains(directory)
            };
            for directory in relative.ancestors().skip(1).take_while(is_gone) {
                mirror.join(directory).remove_empty_directory();
            }
            reporter.tell(output.path(), Outcome::Removed);
        }
        Ok(())
    }
}
