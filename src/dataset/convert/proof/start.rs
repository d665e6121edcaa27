//! Where a verification starts: which files belong together, and which are missing or extra.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::pairs::Partners;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::{ConvertSummary, Outcome};
use crate::dataset::convert::reporter::{NothingClaimed, Reporter};
use crate::dataset::convert::schedule::{ConvertPlan, Pass, Tracker, Work};
use crate::dataset::publish::refusal;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::source::Dataset;
use crate::dataset::store::Kind;
use crate::dataset::table::DataFile;
use crate::dataset::warning::WarningKind;
use crate::error::{Error, ErrorKind, Result};

impl Dataset {
    /// Compares this file or directory with `new` by what their rows mean. Each side is read with its own rebase options.
    ///
    /// Files are paired by their path below the directory, and rows by their order. If this is the backup of a repair, only the
    /// files in it are compared. `on_file` hears [`Outcome::Same`] or [`Outcome::Differs`] of each, or that it cannot be read.
    ///
    /// ```
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let directory = tempfile::tempdir()?;
    /// let output = directory.path().join("corrected.parquet");
    /// let legacy = Dataset::open(["testdata/spark-4.3.0-legacy-int96.parquet"])?;
    /// legacy.convert(&output, &ConvertOptions::default(), |_, _| {})?;
    ///
    /// let summary = legacy.verify(&Dataset::open([output])?, &ConvertOptions::default(), |_, _| {})?;
    /// assert_eq!((summary.same, summary.different, summary.failed), (1, 0, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a side has several paths, this one has no file, a file is set against a directory, or the work is cancelled.
    pub fn verify(
        &self,
        new: &Self,
        options: &ConvertOptions,
        on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        self.plan_verify(new, options, on_file)?.finish()
    }

    /// Begins [`Self::verify`] so that other processes can compare the files.
    ///
    /// # Errors
    /// As for [`Self::verify`].
    pub fn plan_verify<F: FnMut(&Path, &Outcome)>(
        &self,
        new: &Self,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        self.require_files()?;
        ConvertPlan::new(on_file, options, |reporter| {
            self.begin_verify(new, options, reporter)
        })
    }

    pub(crate) fn begin_verify(
        &self,
        new: &Self,
        options: &ConvertOptions,
        reporter: &mut Reporter,
    ) -> Result<(Pass, Tracker)> {
        let (old_root, _) = self.whole_input()?;
        let (new_root, _) = new.whole_input()?;
        let is_backup = self.holds_originals()?;
        let mut pairing = Pairing::by_path(self, new);
        match (
            old_root.kind() == Kind::Directory,
            new_root.kind() == Kind::Directory,
        ) {
            (true, false) if is_backup => pairing = Pairing::by_name_of_one(self, new)?,
            (true, false) | (false, true) => {
                return Err(refusal(
                    "one side is a file, and the other a directory",
                    "name two files or two directories",
                    new_root.path(),
                ));
            }
            _ => pairing.add_renamed()?,
        }

        reporter.tell_refusals(&self.found.refusals);
        if !is_backup {
            reporter.tell_refusals(&new.found.refusals);
        }
        if !is_backup && !pairing.extra.is_empty() && pairing.are_all_repairs()? {
            let message = "a repair has replaced every file in it, so it is taken for a backup, and no other files are compared";
            reporter.warn(WarningKind::Backup, old_root.path(), message);
        } else if !is_backup {
            for file in &pairing.extra {
                reporter.tell(
                    file.path(),
                    differs(file.path(), "this file is extra", old_root.path()),
                );
            }
        }
        for file in &pairing.missing {
            let expected = new_root.location.join(&file.relative);
            reporter.tell(file.path(), missing(expected.path(), old_root.path()));
        }

        let (old_files, new_files) = pairing.pairs.into_iter().unzip();
        let dataset = self.with_files(old_files);
        let pass = Pass {
            work: Work::Verify(Box::new(Partners::new(&dataset, new.with_files(new_files)))),
            dataset,
            options: options.clone(),
            lock: Arc::new(NothingClaimed),
        };
        Ok((pass, Tracker::Plain))
    }
}

pub(crate) fn missing(expected: &Path, old_root: &Path) -> Outcome {
    differs(expected, "this file is missing", old_root)
}

fn differs(file: &Path, what: &str, old_root: &Path) -> Outcome {
    let message = format!("{what}, compared with {}", old_root.display());
    Outcome::Differs(Error::new(ErrorKind::InvalidFile, message).in_file(file))
}

#[derive(Default)]
struct Pairing {
    pairs: Vec<(DataFile, DataFile)>,
    /// The old files without a partner, and the new ones.
    missing: Vec<DataFile>,
    extra: Vec<DataFile>,
}

impl Pairing {
    fn by_path(old: &Dataset, new: &Dataset) -> Self {
        let mut unpaired: BTreeMap<&Path, &DataFile> = new
            .files
            .iter()
            .map(|file| (file.relative.as_path(), file))
            .collect();
        let mut pairing = Self::default();
        for file in &old.files {
            match unpaired.remove(file.relative.as_path()) {
                Some(partner) => pairing.pairs.push((file.clone(), partner.clone())),
                None => pairing.missing.push(file.clone()),
            }
        }
        pairing.extra.extend(unpaired.into_values().cloned());
        pairing
    }

    /// The backup of a single file has it under its name.
    fn by_name_of_one(backup: &Dataset, new: &Dataset) -> Result<Self> {
        let path = new.root()?.path();
        let original = backup
            .files
            .iter()
            .find(|file| Some(file.relative.as_os_str()) == path.file_name());
        let original = original.ok_or_else(|| {
            refusal(
                "the backup has no file of this name",
                "name its original itself",
                path,
            )
        })?;
        Ok(Self {
            pairs: vec![(original.clone(), new.files[0].clone())],
            ..Self::default()
        })
    }

    /// In a table with a log, a repaired file has a new name. Its stamp tells which file it was made from.
    fn add_renamed(&mut self) -> Result<()> {
        let mut by_input = HashMap::new();
        for file in self.extra.iter().filter(|file| file.logged.is_some()) {
            if let Some(input) = Stamp::found_in(&file.entry)?
                .as_ref()
                .and_then(Stamp::input)
            {
                by_input
                    .entry((input.to_owned(), file.relative.parent().map(Path::to_owned)))
                    .or_insert_with(Vec::new)
                    .push(file.clone());
            }
        }
        if by_input.is_empty() {
            return Ok(());
        }
        for file in std::mem::take(&mut self.missing) {
            let key = (
                file.entry.fingerprint()?,
                file.relative.parent().map(Path::to_owned),
            );
            match by_input.get_mut(&key).and_then(Vec::pop) {
                Some(partner) => self.pairs.push((file, partner)),
                None => self.missing.push(file),
            }
        }
        let paired: HashSet<&Path> = self.pairs.iter().map(|(_, new)| new.path()).collect();
        self.extra.retain(|file| !paired.contains(file.path()));
        Ok(())
    }

    /// That is all that shows a backup without a journal.
    fn are_all_repairs(&self) -> Result<bool> {
        for (old, new) in &self.pairs {
            let is_repair = match Stamp::found_in(&new.entry)? {
                Some(stamp) => {
                    new.logged.is_none()
                        && stamp.is_of_a_repair()
                        && stamp.is_made_from_the_like_of(&old.entry)?
                }
                None => false,
            };
            if !is_repair {
                return Ok(false);
            }
        }
        Ok(!self.pairs.is_empty())
    }
}
