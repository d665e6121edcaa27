//! Repairs Delta tables: the affected files are written under new names, and one commit for each table swaps them in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::conversion::{Checked, Conversion};
use super::progress::FileProgress;
use super::round::{FileResult, Round};
use super::run::Run;
use super::{ConvertOptions, Outcome, cautions};
use crate::dataset::delta::{Commit, DeltaFile, DeltaTable, LogEntry, NewFile};
use crate::dataset::source::InputFile;
use crate::dataset::{DataFile, Dataset};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::{LabelClock, ReadOptions, TimestampType, WriteOptions};
use crate::store::{Claim, Condition, Publication};

/// The Delta tables of a conversion in place that have not had their commit, by their folder.
#[derive(Default)]
pub(super) struct DeltaRepairs(BTreeMap<PathBuf, TableRepair>);

struct TableRepair {
    table: Arc<DeltaTable>,
    files_left: usize,
    has_failed: bool,
    /// The new files are removed when this is dropped, unless the log may have them.
    replacements: Vec<(LogEntry, NewFile)>,
    /// They are told once they are true.
    outcomes: Vec<(PathBuf, Outcome)>,
}

/// Whether Spark will read other rows from the new files than it does from the old ones.
fn changes_data(dataset: &Dataset, options: &ConvertOptions) -> bool {
    let read = &dataset.options;
    read.ignore_footer
        || read.replace_invalid_utf8
        || read.int96_timestamp_conversion
        || options.write.allow_truncation
}

impl DeltaRepairs {
    /// Reports each table of `affected` that cannot be repaired, and drops its files.
    pub fn plan(affected: &mut Dataset, options: &ConvertOptions, run: &mut Run) -> Self {
        let mut repairs = BTreeMap::new();
        for delta in affected.files.iter().filter_map(|file| file.delta.as_ref()) {
            let repair = repairs
                .entry(delta.table.place.path().to_owned())
                .or_insert_with(|| TableRepair {
                    table: delta.table.clone(),
                    files_left: 0,
                    has_failed: false,
                    replacements: Vec::new(),
                    outcomes: Vec::new(),
                });
            repair.files_left += 1;
        }
        repairs.retain(
            |path, repair| match check_repairable(&repair.table, affected, options) {
                Ok(()) => true,
                Err(error) => {
                    run.tell(path, Outcome::Failed(error.in_file(path)));
                    false
                }
            },
        );
        affected
            .files
            .retain(|file| file.delta.is_none() || repairs.contains_key(file.table()));
        Self(repairs)
    }

    /// Commits the table of `file` if that is its last. `new_file` is `None` for a failure, and in a dry run.
    pub fn file_is_done(
        &mut self,
        round: &Round,
        file: &DataFile,
        outcome: Outcome,
        new_file: Option<NewFile>,
        run: &mut Run,
    ) -> Result<()> {
        let (Some(delta), Some(repair)) = (&file.delta, self.0.get_mut(file.table())) else {
            run.tell(file.path(), outcome);
            return Ok(());
        };
        repair.files_left -= 1;
        if let Some(new_file) = new_file {
            repair.replacements.push((delta.logged.clone(), new_file));
            repair.outcomes.push((file.path().to_owned(), outcome));
        } else {
            repair.has_failed |= matches!(outcome, Outcome::Failed(_));
            run.tell(file.path(), outcome);
        }

        if repair.files_left == 0 && !repair.replacements.is_empty() {
            round.check_goes_on()?;
            if let Err(error) = repair.commit(changes_data(&round.dataset, &round.options), run) {
                run.tell(file.table(), Outcome::Failed(error.in_file(file.table())));
            }
            self.0.remove(file.table());
        }
        Ok(())
    }
}

fn check_repairable(table: &DeltaTable, dataset: &Dataset, options: &ConvertOptions) -> Result<()> {
    let write = &options.write;
    if write.is_legacy()
        || write.for_spark_2_4
        || write.zoneless_as_wall_clock
        || dataset.wall_clock
    {
        let message = "a Delta table is repaired in place only to the corrected calendar, and keeps the types of its columns";
        return Err(Error::new(ErrorKind::InvalidOption, message)
            .with_advice("convert it into a new folder"));
    }
    table.log.check_rewritable(changes_data(dataset, options))?;
    if !options.dry_run && !table.place.keeps_names_exclusive()? {
        let message = "this store would let our commit overwrite that of another writer";
        return Err(Error::new(ErrorKind::Unsupported, message).with_advice(
            "use a store with conditional writes, or convert the table into a new folder",
        ));
    }
    Ok(())
}

impl TableRepair {
    fn commit(&mut self, changes_data: bool, run: &mut Run) -> Result<()> {
        if self.has_failed {
            let error = Error::new(
                ErrorKind::Other,
                "nothing was committed, since not all affected files could be converted",
            );
            return Err(error.with_advice("settle their errors, and run the conversion again"));
        }
        let outcome = self.table.log.replace(&self.replacements, changes_data);
        if let Ok(Commit::Refused(error)) = outcome {
            return Err(error);
        }
        self.replacements.clear();
        outcome.map_err(|error| {
            let message = format!("it is unknown whether the commit was made ({error})");
            Error::new(error.kind(), message)
                .with_advice("run the conversion again, which is safe in either case")
        })?;
        for (path, outcome) in self.outcomes.drain(..) {
            run.tell(&path, outcome);
        }
        Ok(())
    }
}

impl Drop for TableRepair {
    fn drop(&mut self) {
        for (_, new_file) in &self.replacements {
            // What stays is in no log, so no reader sees it, and VACUUM removes it.
            _ = self
                .table
                .place_of(&new_file.path)
                .and_then(|place| place.remove());
        }
    }
}

/// Has the file that replaces `input` store timestamps as its table declares them, unless the user has chosen a type.
///
/// Many readers of Delta wrap ancient INT96, and some cannot filter an instant that is declared to have no zone.
pub(super) fn choose_timestamp_type(
    delta: &DeltaFile,
    input: &InputFile,
    write: &mut WriteOptions,
) -> Result<()> {
    let (InputFile::Parquet(file), None) = (input, write.timestamp_type) else {
        return Ok(());
    };
    write.timestamp_type = Some(TimestampType::Micros);
    // A conversion reads INT96 as bare bytes, so its own schema does not show the instants.
    let as_read = file
        .metadata
        .with_request(&ReadOptions::as_stored().into())?;
    if delta
        .table
        .columns
        .view_of(as_read.schema().fields())
        .drops_all_zones()
    {
        write.as_wall_clocks = Some(LabelClock::utc());
    }
    Ok(())
}

/// Writes the file that is to take the place of the conversion's input. Each attempt has its own name, so two cannot collide.
pub(super) fn write_replacement(
    conversion: &Conversion,
    delta: &DeltaFile,
    claim: &dyn Claim,
    progress: &mut FileProgress,
) -> Result<FileResult> {
    let path = delta.new_path();
    let target = delta.table.place_of(&path)?;
    let Checked {
        draft,
        stored,
        written,
    } = conversion.stage(&target, progress)?;
    conversion.check_zone_is_trusted()?;

    let logged = LogEntry {
        deletion_vector: None,
        ..delta.logged.clone()
    };
    let new_file = DataFile {
        entry: stored,
        relative: conversion.file.relative.clone(),
        delta: Some(Arc::new(DeltaFile {
            table: delta.table.clone(),
            logged,
        })),
    };
    let scan =
        |columns: &[usize]| Dataset::scan_of_delta_file(&new_file, ReadOptions::new(), columns);
    let statistics = delta.table.log.statistics(&delta.table.columns, &scan)?;
    let left_behind = match conversion.publish(draft, &Condition::Create, claim)? {
        Publication::Done { left_behind } => left_behind,
        Publication::Refused(conflict) => return Err(target.error_of(conflict)),
    };
    let warning = cautions::about_attachments(conversion.file.path(), left_behind);
    Ok(FileResult::Rewritten(
        conversion.outcome(&written, warning),
        NewFile {
            path,
            size: new_file.size(),
            statistics,
        },
    ))
}
