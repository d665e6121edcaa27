//! Compares one file with its original, by what their rows mean.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::task::{FileTask, TaskKind};
use crate::dataset::backup::{check_is_saved_original, original_is_gone};
use crate::dataset::compare::{Side, Tolerance, Verdict, compare};
use crate::dataset::file::ReadSettings;
use crate::dataset::rewrite::options_in_place;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::run::{Context, Outcome, checksums_for_record};
use crate::dataset::table::{DataFile, Digest, FileEntry};
use crate::error::{Error, ErrorKind, Result};

/// The originals are read with the settings of the run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Verify {
    pub reading_of_copies: ReadSettings,
}

pub(crate) fn still_its_original(file: &std::path::Path) -> Outcome {
    let message = "this file is still its original, so its repair did not finish or was undone";
    Outcome::Differs(Error::new(ErrorKind::InvalidFile, message).in_file(file))
}

impl FileTask for Verify {
    const KIND: TaskKind = TaskKind::Verify;
    /// Set if the file is a repair of its original. It has the journal's entries for the file.
    type Input = Option<Vec<FileEntry>>;
    /// With the facts for the record of the run.
    type Output = (Outcome, Option<Value>);

    fn run(
        &self,
        file: &DataFile,
        original: Option<&DataFile>,
        journal: &Self::Input,
        context: &Context,
    ) -> Result<Self::Output> {
        let file = DataFile {
            entry: file.entry.held_open()?,
            ..file.clone()
        };
        let mut stamp = None;
        if let Some(entries @ [latest, ..]) = journal.as_deref() {
            let digest = Digest::of(&file.entry)?;
            if entries.iter().any(|entry| entry.original == digest) {
                return Ok((still_its_original(file.path()), None));
            }
            let entry = entries
                .iter()
                .find(|entry| entry.replacement == digest)
                .unwrap_or(latest);
            original
                .map(|original| check_is_saved_original(&original.entry, entry))
                .transpose()?;
            stamp = Stamp::parse(&entry.stamp);
        }
        let original = original.ok_or_else(|| original_is_gone(file.path()))?;
        // A list may name either side.
        let original = &DataFile {
            naming: original.naming.clone().or(file.naming.clone()),
            ..original.clone()
        };
        let mut of_copy = original.listed_settings(&self.reading_of_copies)?;
        of_copy.rebase = of_copy.rebase.for_copies();
        let new = Side::copy(
            &file,
            &file.with_any_zone_that_fits(of_copy, context.threads),
        )?;
        let stamp = stamp.or_else(|| Stamp::in_file(new.input()));

        let mut reading = original
            .with_any_zone_that_fits(original.listed_settings(context.reading)?, context.threads);
        let mut tolerance = Tolerance::default();
        if let Some(repair) = stamp
            .as_ref()
            .filter(|stamp| journal.is_some() && stamp.is_of_a_repair())
        {
            let options = repair.settings.read_options_under(&reading.rebase)?;
            reading.rebase = options_in_place(&options, Stamp::found_in(&original.entry)?.as_ref());
            tolerance.to_instants_in = repair.settings.zone_of_new_instants();
        }
        if reading.wall_clock {
            tolerance.to_instants_in = reading.rebase.time_zone.clone();
        }
        let keeps_wall_clocks = stamp
            .as_ref()
            .is_some_and(|stamp| stamp.settings.keeps_wall_clocks);
        // Nothing but the stamp tells wall clocks from times in UTC.
        tolerance.to_wall_clocks = reading.wall_clock
            || (new.has_wall_clocks() && stamp.is_some_and(|stamp| stamp.settings.wall_clock));

        let old = Side::old(original, &reading, true)?;
        tolerance.moves_to = new
            .zone()
            .filter(|zone| keeps_wall_clocks && old.zone() != Some(zone))
            .cloned();
        let outcome = match compare(&old, &new, &tolerance, context)? {
            Verdict::Same(rows) => Outcome::Same { rows },
            Verdict::Differs(error) => Outcome::Differs(error),
        };
        Ok((
            outcome,
            checksums_for_record(&original.entry, &file.entry, context.options)?,
        ))
    }
}
