//! Where a restore starts: what the backup holds, and which of that may go back.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::original::{GONE, Restoration, kept};
use super::summaries::SavedSummaries;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::{ConvertSummary, Outcome};
use crate::dataset::convert::reporter::Reporter;
use crate::dataset::convert::schedule::{ConvertPlan, Pass, Tracker, Work};
use crate::dataset::publish::{Backup, refusal, refuse_link};
use crate::dataset::source::{Dataset, OpenedPaths};
use crate::dataset::store::{Entry, Kind, Location};
use crate::dataset::table::{
    DataFile, Journal, Listing, ReplaceMode, Table, Undo, Undone, list_backup,
};
use crate::dataset::warning::WarningKind;
use crate::error::Result;

impl Dataset {
    /// Undoes [`Self::convert_in_place`]: gives this file or directory the originals back that are in the directory `backup`.
    ///
    /// It replaces only the files that are still what the repair left, and `on_file` hears [`Outcome::Kept`] of the others.
    /// The backup stays as it is, and a second run changes nothing. A Delta table is restored by a commit, and needs no backup.
    ///
    /// ```
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let (table, backup) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// let original = std::fs::read("testdata/spark-4.3.0-legacy-int96.parquet")?;
    /// std::fs::write(table.path().join("part-0"), &original)?;
    /// let options = ConvertOptions::default();
    /// Dataset::open([&table])?.convert_in_place(Some(backup.path()), &options, |_, _| {})?;
    ///
    /// assert_eq!(Dataset::open([&table])?.restore(Some(backup.path()), &options, |_, _| {})?.restored, 1);
    /// assert_eq!(std::fs::read(table.path().join("part-0"))?, original);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the dataset has several paths, `backup` is missing or overlaps it, or the work is cancelled.
    pub fn restore(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        self.plan_restore(backup, options, on_file)?.finish()
    }

    /// Begins [`Self::restore`] so that other processes can copy the files. The commits are made here.
    ///
    /// # Errors
    /// As for [`Self::restore`].
    pub fn plan_restore<F: FnMut(&Path, &Outcome)>(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        self.refuse_unused_patterns(true)?;
        if self.found.catalog.is_some() {
            return self.plan_restore_of_list(backup, options, on_file);
        }
        let (root, _) = self.whole_input()?;
        self.check_can_change_in_place()?;
        let is_one_logged_table = self
            .found
            .logged_tables
            .iter()
            .any(|table| table.relative.as_os_str().is_empty() && table.log().is_some());
        let backup = match backup {
            _ if is_one_logged_table => None,
            Some(directory) => Some(self.found.request.storage.locate(directory)?),
            None => {
                return Err(refusal(
                    "only a Delta table keeps its own originals",
                    "set `backup` to the directory that the repair was given",
                    root.path(),
                ));
            }
        };

        ConvertPlan::new(on_file, options, |reporter| {
            self.begin_restore(backup, options, reporter)
        })
    }

    pub(crate) fn begin_restore(
        &self,
        backup: Option<Location>,
        options: &ConvertOptions,
        reporter: &mut Reporter,
    ) -> Result<(Pass, Tracker)> {
        let root = self.root()?;
        let saved = backup
            .map(|directory| Saved::open(self, directory))
            .transpose()?;
        let lock = reporter.lock(&root.location, root.kind() == Kind::Directory, options)?;
        for table in &self.found.logged_tables {
            options.check_not_cancelled()?;
            if let Err(error) = self.undo_commits(table, saved.as_ref(), options, reporter) {
                reporter.tell(
                    table.location.path(),
                    Outcome::Failed(error.in_file(table.location.path())),
                );
            }
        }

        let mut restoration = Restoration {
            target: root.location.clone(),
            journals: Vec::new(),
            unnoted: HashSet::new(),
            summaries: Default::default(),
        };
        let mut dataset = self.with_files(Vec::new());
        let mut summaries = SavedSummaries::default();
        if let Some(saved) = saved {
            summaries = SavedSummaries::find(
                &saved.root.location,
                &saved.listing.hidden_files,
                &saved.journals,
                &self.top_directory()?,
            )?;
            restoration.unnoted = saved.unnoted()?;
            restoration.journals = saved.journals;
            let files = self.that_may_go_back(saved.listing.files, &mut summaries, reporter)?;
            let found = OpenedPaths {
                request: self.found.request.clone(),
                roots: vec![saved.root],
                ..OpenedPaths::default()
            };
            dataset = Self {
                threads: self.threads,
                ..Self::new(found, files)
            };
        }
        let pass = Pass {
            dataset,
            options: options.clone(),
            lock,
            work: Work::Restore(restoration),
        };
        Ok((pass, Tracker::Restore(summaries)))
    }

    /// Those of the `originals` whose place has a live file that no log owns. It reports the others.
    fn that_may_go_back(
        &self,
        originals: Vec<DataFile>,
        summaries: &mut SavedSummaries,
        reporter: &mut Reporter,
    ) -> Result<Vec<DataFile>> {
        let live: HashMap<&Path, &DataFile> = self
            .files
            .iter()
            .map(|file| (file.relative.as_path(), file))
            .collect();
        let mut files = Vec::new();
        for original in originals {
            let location = self.root()?.location.join(&original.relative);
            let refused = self
                .found
                .refusals
                .iter()
                .find(|refusal| location.path().starts_with(&refusal.table));
            let outcome = match (live.get(original.relative.as_path()), refused) {
                (_, Some(refusal)) => Outcome::Failed(refusal.error.clone()),
                (None, _) => kept(location.path(), GONE),
                (Some(file), _) if !matches!(file.table.replace_mode, ReplaceMode::Overwrite) => {
                    kept(location.path(), "a log owns this file by now, so it stays")
                }
                (Some(file), _) => match refuse_link(file) {
                    Err(error) => Outcome::Failed(error),
                    Ok(()) => {
                        files.push(original);
                        continue;
                    }
                },
            };
            summaries.hear(&location, &outcome)?;
            reporter.tell(location.path(), outcome);
        }
        Ok(files)
    }

    /// With a backup, it undoes the repairs that its journal tells of. Without one, it undoes all.
    fn undo_commits(
        &self,
        table: &Table,
        saved: Option<&Saved>,
        options: &ConvertOptions,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let Some(log) = table.log() else {
            return Ok(());
        };
        let mut read_versions = None;
        if let Some(saved) = saved {
            if saved.journals.is_empty() {
                let message = "the backup does not tell whether this table was repaired with it; to restore it, name the table itself";
                reporter.warn(WarningKind::NotRestored, table.location.path(), message);
            }
            let mut versions = Vec::new();
            for journal in &saved.journals {
                versions
                    .extend(journal.versions_of_table(&saved.root.location.join(&table.relative))?);
            }
            if versions.is_empty() {
                return Ok(());
            }
            read_versions = Some(versions);
        }

        let own_files = self
            .files
            .iter()
            .filter(|file| file.table.relative == table.relative);
        let undo = Undo {
            selected: own_files
                .filter_map(|file| Some(file.logged.as_ref()?.path.as_str()))
                .collect(),
            read_versions,
            is_dry_run: options.dry_run,
        };
        for (location, undone) in log.undo_repairs(&undo)? {
            let outcome = match undone {
                Undone::Now => Outcome::Restored,
                Undone::Earlier => Outcome::AlreadyDone,
                Undone::Not(reason) => kept(location.path(), reason),
            };
            reporter.tell(location.path(), outcome);
        }
        Ok(())
    }
}

/// A backup, or the part of it that is for the path to restore.
struct Saved {
    root: Entry,
    listing: Listing,
    journals: Vec<Journal>,
}

impl Saved {
    fn open(dataset: &Dataset, mut directory: Location) -> Result<Self> {
        let target = dataset.root()?;
        // It is an error if there is none.
        directory.entry()?;
        // One table can be restored from the backup of a whole warehouse.
        if let Some(repaired) = Journal::of(&directory)?.repaired_directory()?
            && let Ok(within) = dataset.top_directory()?.real_path()?.strip_prefix(repaired)
        {
            directory = directory.join(within);
        }
        let root = Backup::new(target, directory.clone())?
            .route
            .output
            .entry()?;
        let listing = list_backup(&root, &dataset.found.request.selection)?;
        let journals = Journal::around(&directory, &listing.hidden_directories)?;
        if listing.files.is_empty() && listing.unselected.is_empty() && journals.is_empty() {
            return Err(refusal(
                "there is no original here",
                "set `backup` to the directory that the repair was given",
                root.path(),
            ));
        }
        Ok(Self {
            root,
            listing,
            journals,
        })
    }

    fn unnoted(&self) -> Result<HashSet<PathBuf>> {
        let entries: Vec<&Entry> = self.listing.files.iter().map(|file| &file.entry).collect();
        let mut noted = HashSet::new();
        for journal in &self.journals {
            noted.extend(journal.noted(&entries)?);
        }
        let others = self
            .listing
            .files
            .iter()
            .filter(|file| !noted.contains(file.path()));
        Ok(others.map(|file| file.relative.clone()).collect())
    }
}
