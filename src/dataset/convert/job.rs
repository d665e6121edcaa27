//! Converts one file into another place, unless that holds its finished output.

use super::conversion::{Checked, Conversion};
use super::markers::Markers;
use super::places::{Places, refusal};
use super::progress::FileProgress;
use super::round::Round;
use super::{ConvertOptions, Outcome, cautions, stamp};
use crate::dataset::{DataFile, Dataset, Format};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Claim, Condition, Kind, Place, Publication};

/// Where the outputs go.
pub(super) struct Destination {
    pub places: Places,
    pub markers: Markers,
}

pub(super) struct Job<'a> {
    pub dataset: &'a Dataset,
    pub options: &'a ConvertOptions,
    pub places: &'a Places,
    pub markers: &'a Markers,
    /// `None` in a dry run.
    pub claim: Option<&'a dyn Claim>,
    may_have_run: bool,
}

/// What is in the place of an output.
enum Found {
    FinishedWork,
    /// The output may be published on this condition.
    Room(Condition),
}

impl<'a> Job<'a> {
    pub fn new(round: &'a Round, destination: &'a Destination) -> Self {
        Self {
            dataset: &round.dataset,
            options: &round.options,
            places: &destination.places,
            markers: &destination.markers,
            claim: round.claim.as_deref(),
            may_have_run: round.may_have_run,
        }
    }

    pub fn run(&self, file: &DataFile, progress: &mut FileProgress) -> Result<Outcome> {
        let target = self.places.target(file);
        let mut conversion = Conversion::new(self.dataset, file, self.options)?;
        match target.path().extension().filter(|_| !self.places.is_folder) {
            Some(extension) if extension == "parquet" => conversion.format = Format::Parquet,
            Some(extension) if extension == "avro" => conversion.format = Format::Avro,
            _ => {}
        }
        let condition = match self.look_at(&target, &conversion) {
            Ok(Found::FinishedWork) => return Ok(Outcome::AlreadyDone),
            Ok(Found::Room(condition)) => condition,
            Err(error) if error.kind() == ErrorKind::Changed => {
                return self.after_race(&target, &conversion, error);
            }
            Err(error) => return Err(error),
        };
        let Some(claim) = self.claim else {
            return Ok(conversion.outcome(&conversion.rehearse()?, None));
        };

        claim.check()?;
        self.markers.take_back_above(&file.relative)?;
        self.places.create_folders_for(file)?;
        let Checked { draft, written, .. } = conversion.stage(&target, progress)?;
        if let Publication::Refused(conflict) = conversion.publish(draft, &condition, claim)? {
            return self.after_race(&target, &conversion, target.error_of(conflict));
        }
        Ok(conversion.outcome(
            &written,
            cautions::about_buckets(self.dataset, file, &self.options.write),
        ))
    }

    /// Another writer has been at `target`. Its file stays, and `error` stands unless that was a twin of this task.
    fn after_race(&self, target: &Place, conversion: &Conversion, error: Error) -> Result<Outcome> {
        match self.look_at(target, conversion) {
            Ok(Found::FinishedWork) => Ok(Outcome::AlreadyDone),
            _ => Err(error),
        }
    }

    /// Anything at `target` that is neither this conversion's finished work nor may be replaced is an error.
    fn look_at(&self, target: &Place, conversion: &Conversion) -> Result<Found> {
        let refused = |message, advice| refusal(message, advice, target.path());
        let Some(mut existing) = target.occupant()? else {
            return Ok(Found::Room(Condition::Create));
        };
        if matches!(existing.kind(), Kind::Folder | Kind::Special) {
            return Err(refused(
                "this is not a regular file, so it is never replaced",
                "choose another place",
            ));
        }

        let version = existing.version()?;
        let mut stamp = None;
        if self.places.is_folder || self.options.sync || self.may_have_run {
            existing.start_opening();
            stamp = stamp::found(&existing)?;
        }
        let is_mirrored = match &stamp {
            Some(stamp) => stamp::is_from_mirror_of(self.dataset, stamp)?,
            None => false,
        };
        let objection = if stamp.as_deref().map(stamp::without_notes)
            == Some(stamp::without_notes(&conversion.stamp))
        {
            match conversion.check(&existing) {
                Ok(()) => return Ok(Found::FinishedWork),
                Err(error) if error.is_about_access() => return Err(error),
                Err(error) => error,
            }
        } else if self.places.is_folder {
            let advice = if is_mirrored {
                "set `sync` or `overwrite` to replace it"
            } else {
                "set `overwrite` to replace it"
            };
            refused(
                "the file exists, and was not made from this input with these options",
                advice,
            )
        } else {
            refused("the file exists", "set `overwrite` to replace it")
        };
        if self.options.overwrite || (self.options.sync && is_mirrored) {
            return Ok(Found::Room(Condition::Replace(version)));
        }
        Err(objection)
    }
}
