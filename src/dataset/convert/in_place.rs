//! Rewrites the affected files of a dataset under their own names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::backup::Backup;
use super::conversion::{Checked, Conversion};
use super::delta::{self, DeltaRepairs};
use super::places::refusal;
use super::progress::FileProgress;
use super::round::{Course, FileResult, Round, Work};
use super::run::Run;
use super::survey::Survey;
use super::{ConvertOptions, Outcome, cautions, stamp};
use crate::dataset::listing::{below, is_part_of_table};
use crate::dataset::{DataFile, Dataset};
use crate::error::{ErrorKind, Result};
use crate::store::{
    Claim, Condition, Conflict, Entry, Kind, Place, Publication, remove_checksum_of,
};

/// parquet-mr can sum up the footers of a folder in these.
pub(super) const SUMMARY_FILES: [&str; 2] = ["_metadata", "_common_metadata"];

/// First surveys all files, and then rewrites those that need it.
pub(super) struct InPlace {
    backup: Option<Backup>,
    survey: Survey,
    delta_repairs: DeltaRepairs,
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
        claim = Some(run.claim(&dataset.root()?.place, dataset.is_of_a_folder())?);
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
            delta_repairs: DeltaRepairs::default(),
            _claim_on_backup: None,
        },
    ))
}

impl Course for InPlace {
    fn file_is_done(
        &mut self,
        round: &Round,
        file: &DataFile,
        result: FileResult,
        run: &mut Run,
    ) -> Result<()> {
        match result {
            FileResult::Affected(finding) => {
                self.survey.add(file, finding);
                Ok(())
            }
            FileResult::Done(outcome) => self
                .delta_repairs
                .file_is_done(round, file, outcome, None, run),
            FileResult::Rewritten(outcome, new_file) => {
                self.delta_repairs
                    .file_is_done(round, file, outcome, Some(new_file), run)
            }
        }
    }

    fn next_round(&mut self, round: &Round, run: &mut Run) -> Result<Option<Round>> {
        if !matches!(round.work, Work::Survey) {
            return Ok(None);
        }
        let mut affected = self.survey.conclude(&round.dataset, run);
        self.delta_repairs = DeltaRepairs::plan(&mut affected, &round.options, run);
        // A Delta table keeps its originals itself.
        let backed_up: Vec<DataFile> = affected
            .files
            .iter()
            .filter(|file| file.delta.is_none())
            .cloned()
            .collect();
        if let Some(backup) = self.backup.as_ref().filter(|_| !backed_up.is_empty()) {
            backup.refuse_links_to(backed_up)?;
            if backup.0.is_folder && !round.options.dry_run {
                backup.0.create_folders(Path::new(""))?;
                self._claim_on_backup = Some(run.claim(&backup.0.output, true)?);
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
    ) -> Result<FileResult> {
        let Round {
            dataset, options, ..
        } = round;
        if file.delta.is_none() {
            refuse_link(dataset.root()?, file)?;
        }
        let conversion = || Conversion::new(dataset, file, options);
        match (round.claim.as_deref(), &file.delta) {
            (None, _) => self.rehearse(&conversion()?).map(FileResult::Done),
            (Some(claim), Some(in_table)) => {
                delta::write_replacement(&conversion()?, in_table, claim, progress)
            }
            (Some(claim), None) => {
                let replaced =
                    conversion().and_then(|conversion| self.replace(&conversion, claim, progress));
                let outcome = match replaced {
                    Ok(Some(outcome)) => outcome,
                    Ok(None) => after_change(round, file)?,
                    // An object is read in the version that was listed.
                    Err(error)
                        if error.kind() == ErrorKind::Changed && is_repaired(round, file)? =>
                    {
                        Outcome::AlreadyDone
                    }
                    Err(error) => return Err(error),
                };
                Ok(FileResult::Done(outcome))
            }
        }
    }

    /// `None` if the file has changed in the meantime, and so stays.
    fn replace(
        &self,
        conversion: &Conversion,
        claim: &dyn Claim,
        progress: &mut FileProgress,
    ) -> Result<Option<Outcome>> {
        let Conversion { dataset, file, .. } = *conversion;
        let found_stamp = stamp::of_file(&conversion.input)?;
        if stamp::has_options(found_stamp.as_deref(), dataset, &conversion.options) {
            return Ok(Some(Outcome::AlreadyDone));
        }
        let about_buckets = cautions::about_buckets(dataset, file, &conversion.options.write);
        let Checked { draft, written, .. } = conversion.stage(&file.entry.place, progress)?;
        conversion.check_zone_is_trusted()?;
        claim.check()?;
        if !conversion.is_input_unchanged()? {
            return Ok(None);
        }

        let mut not_in_backup = Vec::new();
        if let Some(backup) = &self.backup {
            let original = DataFile::new(conversion.original.clone(), file.relative.clone());
            not_in_backup = backup.save(&original)?;
        }
        self.remove_summaries_above(dataset.root()?, file)?;
        claim.check()?;
        let condition = Condition::Replace(conversion.version.clone());
        let Publication::Done { left_behind } = draft.publish(&condition)? else {
            return Ok(None);
        };
        let about_attachments =
            cautions::about_attachments(file.path(), [not_in_backup, left_behind].concat());
        let warnings = about_buckets.into_iter().chain(about_attachments);
        Ok(Some(conversion.outcome(&written, warnings)))
    }

    fn rehearse(&self, conversion: &Conversion) -> Result<Outcome> {
        if let Some(backup) = self
            .backup
            .as_ref()
            .filter(|_| conversion.file.delta.is_none())
        {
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
            let place = entry.place.clone();
            if let Err(error) = self.remove_summary(root, entry) {
                // A twin of this task may have saved and removed it under our eyes.
                if place.occupant()?.is_some() {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn remove_summary(&self, root: &Entry, summary: Entry) -> Result<()> {
        let place = summary.place.clone();
        let version = summary.version()?;
        if let Some(backup) = &self.backup
            && place.path().starts_with(root.path())
        {
            let relative = below(root.path(), place.path()).to_owned();
            backup.save(&DataFile::new(summary, relative))?;
        }
        remove_checksum_of(&place)?;
        if !place.has_version(&version)? {
            return Err(place.error_of(Conflict::HasChanged));
        }
        place.remove()
    }
}

/// Whether `file`, as it is now, has had this repair. A twin of this task may have been faster.
fn is_repaired(round: &Round, file: &DataFile) -> Result<bool> {
    let Some(now) = file.entry.place.occupant()? else {
        return Ok(false);
    };
    let stamp = stamp::found(&now)?;
    Ok(stamp::has_options(
        stamp.as_deref(),
        &round.dataset,
        &round.options,
    ))
}

fn after_change(round: &Round, file: &DataFile) -> Result<Outcome> {
    if is_repaired(round, file)? {
        return Ok(Outcome::AlreadyDone);
    }
    Err(file.entry.place.error_of(Conflict::HasChanged))
}

fn refuse_link(root: &Entry, file: &DataFile) -> Result<()> {
    if is_behind_a_link(root, file)? {
        return Err(refusal(
            "this is a link or lies behind one, so the backup could not restore it",
            "convert what the link leads to",
            file.path(),
        ));
    }
    Ok(())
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
