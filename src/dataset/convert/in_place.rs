//! Rewrites the affected files of a dataset under their own names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::backup::Backup;
use super::conversion::Conversion;
use super::places::refusal;
use super::progress::FileProgress;
use super::run::Run;
use super::survey::{Survey, contradiction};
use super::{ConvertOptions, Outcome, cautions};
use crate::dataset::listing::{below, is_part_of_table};
use crate::dataset::{DataFile, Dataset};
use crate::error::Result;
use crate::store::{Claim, Entry, Kind, Place};

/// parquet-mr can sum up the footers of a folder in these.
pub(super) const SUMMARY_FILES: [&str; 2] = ["_metadata", "_common_metadata"];

pub(super) fn repair(
    dataset: &Dataset,
    root: &Entry,
    backup: Option<&Backup>,
    options: &ConvertOptions,
    run: &mut Run,
) -> Result<()> {
    let is_folder = root.kind() == Kind::Folder;
    let claim = if options.dry_run {
        None
    } else {
        Some(root.place.claim(is_folder)?)
    };
    run.tell_refused_tables(dataset);
    let Survey { affected, doomed } =
        Survey::of(dataset, &root.place, options, claim.as_deref(), run)?;

    let mut _claim_on_backup = None;
    if let Some(backup) = backup.filter(|_| !affected.files.is_empty()) {
        backup.refuse_links_to(&affected.files)?;
        if is_folder && !options.dry_run {
            backup.places().create_folders(Path::new(""))?;
            _claim_on_backup = Some(backup.places().output.claim(true)?);
        }
    }

    let repair = Repair {
        dataset: &affected,
        root,
        backup,
        options,
        claim: claim.as_deref(),
        doomed,
        cleared_folders: Mutex::default(),
    };
    let work = |file: &DataFile, progress: &mut FileProgress| repair.rewrite(file, progress);
    run.work_through(
        &affected,
        &root.place,
        repair.claim,
        work,
        |run, file, outcome| {
            run.tell(file.path(), outcome.unwrap_or_else(Outcome::Failed));
            Ok(())
        },
    )
}

struct Repair<'a> {
    dataset: &'a Dataset,
    root: &'a Entry,
    backup: Option<&'a Backup<'a>>,
    options: &'a ConvertOptions,
    /// `None` in a dry run.
    claim: Option<&'a dyn Claim>,
    doomed: HashSet<PathBuf>,
    /// The folders whose summary files have been removed.
    cleared_folders: Mutex<HashSet<PathBuf>>,
}

impl Repair<'_> {
    fn rewrite(&self, file: &DataFile, progress: &mut FileProgress) -> Result<Outcome> {
        let place = &file.entry.place;
        if self.is_behind_a_link(file)? {
            return Err(refusal(
                "this is a link or lies behind one, so the backup could not restore it",
                "convert what the link leads to",
                file.path(),
            ));
        }
        let conversion = Conversion::new(self.dataset, file, self.options)?;
        let Some(claim) = self.claim else {
            return self.rehearse(&conversion);
        };

        let about_buckets = cautions::about_buckets(self.dataset, file, &self.options.write);
        let (staged, written) = conversion.stage(place, true, claim, progress)?;
        // The survey has looked for this, but the file may have been replaced since.
        if conversion.doubt_about_zone().is_some() && !self.options.trusts_time_zone {
            return Err(contradiction(file.path(), &[]));
        }
        if let Some(backup) = self.backup {
            conversion.check_input_is_unchanged()?;
            backup.save(file)?;
        }
        self.remove_summaries_above(file)?;
        checksum_of(place).remove()?;
        conversion.commit(staged, place)?;
        Ok(conversion.outcome(&written, about_buckets))
    }

    fn is_behind_a_link(&self, file: &DataFile) -> Result<bool> {
        let place = &file.entry.place;
        if self.root.kind() != Kind::Folder {
            return Ok(place
                .occupant()?
                .is_some_and(|entry| entry.kind() == Kind::Special));
        }
        Ok(place.real_path()? != self.root.place.real_path()?.join(&file.relative))
    }

    fn rehearse(&self, conversion: &Conversion) -> Result<Outcome> {
        if let Some(backup) = self.backup {
            backup.holds(conversion.file)?;
        }
        let written = if self.doomed.contains(conversion.file.path()) {
            // This ends in the error that the real run would give.
            conversion.write(std::io::sink())?
        } else {
            conversion.rehearse()?
        };
        Ok(conversion.outcome(&written, None))
    }

    /// A summary holds the offsets and the bounds of the old file. That of its table may lie above the root.
    fn remove_summaries_above(&self, file: &DataFile) -> Result<()> {
        // The lock is held throughout, so that no other thread replaces a file that a summary still describes.
        let mut cleared = self
            .cleared_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for folder in file.path().ancestors().skip(1) {
            if !cleared.contains(folder) {
                self.remove_summaries_in(&file.entry.place.with_path(folder))?;
                cleared.insert(folder.to_owned());
            }
            if !is_part_of_table(&folder.file_name().unwrap_or_default().to_string_lossy()) {
                break;
            }
        }
        Ok(())
    }

    fn remove_summaries_in(&self, folder: &Place) -> Result<()> {
        for name in SUMMARY_FILES {
            let Some(entry) = folder
                .join(name)
                .occupant()?
                .filter(|entry| entry.kind() != Kind::Folder)
            else {
                continue;
            };
            let relative = below(self.root.path(), entry.path()).to_owned();
            let summary = DataFile { entry, relative };
            if let Some(backup) = self
                .backup
                .filter(|_| summary.path().starts_with(self.root.path()))
            {
                backup.save(&summary)?;
            }
            checksum_of(&summary.entry.place).remove()?;
            summary.entry.place.remove()?;
        }
        Ok(())
    }
}

/// Hadoop checks a file against this one, if it is there.
fn checksum_of(file: &Place) -> Place {
    let name = file
        .path()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    file.with_path(file.path().with_file_name(format!(".{name}.crc")))
}
