//! Rewrites the affected files of a dataset under their own names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::backup::Backup;
use super::conversion::Conversion;
use super::places::refusal;
use super::progress::FileProgress;
use super::round::{Course, FileResult, Round, Work};
use super::run::Run;
use super::survey::{Survey, contradiction};
use super::{ConvertOptions, Outcome, cautions, stamp};
use crate::dataset::listing::{below, is_part_of_table};
use crate::dataset::{DataFile, Dataset};
use crate::error::Result;
use crate::store::{Claim, Entry, Kind, Place};

/// parquet-mr can sum up the footers of a folder in these.
pub(super) const SUMMARY_FILES: [&str; 2] = ["_metadata", "_common_metadata"];

/// First surveys all files, and then rewrites those that need it.
pub(super) struct InPlace {
    backup: Option<Backup>,
    survey: Survey,
    _claim_on_backup: Option<Arc<dyn Claim>>,
}

pub(super) fn plan(
    dataset: &Dataset,
    backup: Option<Backup>,
    options: ConvertOptions,
    run: &mut Run,
) -> Result<(Round, InPlace)> {
    let mut claim = None;
    if !options.dry_run {
        claim = Some(dataset.root()?.place.claim(dataset.is_of_a_folder())?);
    }
    run.tell_refused_tables(dataset);
    let round = Round {
        dataset: dataset.clone(),
        options,
        claim,
        work: Work::Survey,
        may_have_run: false,
    };
    Ok((
        round,
        InPlace {
            backup,
            survey: Survey::default(),
            _claim_on_backup: None,
        },
    ))
}

impl Course for InPlace {
    fn file_is_done(
        &mut self,
        _: &Round,
        file: &DataFile,
        result: FileResult,
        run: &mut Run,
    ) -> Result<()> {
        match result {
            FileResult::Done(outcome) => run.tell(file.path(), outcome),
            FileResult::Affected(finding) => self.survey.add(file, finding),
        }
        Ok(())
    }

    fn next_round(&mut self, round: &Round, run: &mut Run) -> Result<Option<Round>> {
        if !matches!(round.work, Work::Survey) {
            return Ok(None);
        }
        let affected = self.survey.conclude(&round.dataset, run);
        if let Some(backup) = self.backup.as_ref().filter(|_| !affected.files.is_empty()) {
            backup.refuse_links_to(&affected.files)?;
            if backup.0.is_folder && !round.options.dry_run {
                backup.0.create_folders(Path::new(""))?;
                self._claim_on_backup = Some(backup.0.output.claim(true)?);
            }
        }
        let repair = Repair::new(self.backup.take(), std::mem::take(&mut self.survey.doomed));
        Ok(Some(Round {
            dataset: affected,
            options: round.options.clone(),
            claim: round.claim.clone(),
            work: Work::Rewrite(repair),
            may_have_run: false,
        }))
    }
}

pub(super) struct Repair {
    pub backup: Option<Backup>,
    /// The files with a value whose calendar or zone is unknown.
    pub doomed: HashSet<PathBuf>,
    /// The folders whose summary files have been removed.
    cleared_folders: Mutex<HashSet<PathBuf>>,
}

impl Repair {
    pub fn new(backup: Option<Backup>, doomed: HashSet<PathBuf>) -> Self {
        Self {
            backup,
            doomed,
            cleared_folders: Mutex::default(),
        }
    }

    pub fn rewrite(
        &self,
        round: &Round,
        file: &DataFile,
        progress: &mut FileProgress,
    ) -> Result<Outcome> {
        let Round {
            dataset, options, ..
        } = round;
        let root = dataset.root()?;
        let place = &file.entry.place;
        if round.may_have_run
            && stamp::has_options(stamp::read(&place.entry()?)?.as_deref(), dataset, options)
        {
            return Ok(Outcome::AlreadyDone);
        }
        if is_behind_a_link(root, file)? {
            return Err(refusal(
                "this is a link or lies behind one, so the backup could not restore it",
                "convert what the link leads to",
                file.path(),
            ));
        }
        let conversion = Conversion::new(dataset, file, options)?;
        let Some(claim) = round.claim.as_deref() else {
            return self.rehearse(&conversion);
        };

        let about_buckets = cautions::about_buckets(dataset, file, &options.write);
        let (staged, written) = conversion.stage(place, true, claim, progress)?;
        // The survey has looked for this, but the file may have been replaced since.
        if conversion.doubt_about_zone().is_some() && !options.trusts_time_zone {
            return Err(contradiction(file.path(), &[]));
        }
        if let Some(backup) = &self.backup {
            conversion.check_input_is_unchanged()?;
            backup.save(file)?;
        }
        self.remove_summaries_above(root, file)?;
        checksum_of(place).remove()?;
        conversion.commit(staged, place)?;
        Ok(conversion.outcome(&written, about_buckets))
    }

    fn rehearse(&self, conversion: &Conversion) -> Result<Outcome> {
        if let Some(backup) = &self.backup {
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
    fn remove_summaries_above(&self, root: &Entry, file: &DataFile) -> Result<()> {
        // The lock is held throughout, so that no other thread replaces a file that a summary still describes.
        let mut cleared = self
            .cleared_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        for folder in file.path().ancestors().skip(1) {
            if !cleared.contains(folder) {
                self.remove_summaries_in(root, &file.entry.place.with_path(folder))?;
                cleared.insert(folder.to_owned());
            }
            if !is_part_of_table(&folder.file_name().unwrap_or_default().to_string_lossy()) {
                break;
            }
        }
        Ok(())
    }

    fn remove_summaries_in(&self, root: &Entry, folder: &Place) -> Result<()> {
        for name in SUMMARY_FILES {
            let Some(entry) = folder
                .join(name)
                .occupant()?
                .filter(|entry| entry.kind() != Kind::Folder)
            else {
                continue;
            };
            let relative = below(root.path(), entry.path()).to_owned();
            let summary = DataFile::new(entry, relative);
            if let Some(backup) = self
                .backup
                .as_ref()
                .filter(|_| summary.path().starts_with(root.path()))
            {
                backup.save(&summary)?;
            }
            checksum_of(&summary.entry.place).remove()?;
            summary.entry.place.remove()?;
        }
        Ok(())
    }
}

fn is_behind_a_link(root: &Entry, file: &DataFile) -> Result<bool> {
    let place = &file.entry.place;
    if root.kind() != Kind::Folder {
        return Ok(place
            .occupant()?
            .is_some_and(|entry| entry.kind() == Kind::Special));
    }
    Ok(place.real_path()? != root.place.real_path()?.join(&file.relative))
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
