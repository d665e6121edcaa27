//! Converts one file of a dataset: skips it if it is done, and else writes, checks and renames its output.

use std::path::Path;

use super::cautions::{self, SentinelWatch};
use super::pipeline::{Conversion, Written};
use super::places::{Places, refusal};
use super::{ConvertOptions, Outcome, output, stamp};
use crate::dataset::source::format_of;
use crate::dataset::{DataFile, Dataset, Format};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Claim, Entry, Input, Kind, Place};

pub(super) struct Job<'a> {
    pub dataset: &'a Dataset,
    pub options: &'a ConvertOptions,
    pub places: &'a Places<'a>,
    options_stamp: String,
}

impl<'a> Job<'a> {
    pub fn new(dataset: &'a Dataset, options: &'a ConvertOptions, places: &'a Places<'a>) -> Self {
        Self {
            dataset,
            options,
            places,
            options_stamp: stamp::of_options(dataset, options),
        }
    }

    /// Whether an earlier run has converted one of these inputs into this place, with whatever options.
    pub fn has_earlier_output(&self) -> bool {
        let is_converted = |file: &DataFile| -> Result<bool> {
            let found = stamp::found(&self.places.target(file).entry()?)?;
            let of_input = stamp::expected(&file.entry, "")?;
            Ok(found.is_some_and(|found| found.starts_with(&of_input)))
        };
        self.dataset
            .files
            .iter()
            .any(|file| is_converted(file).unwrap_or(false))
    }

    /// `claim` is `None` in a dry run.
    pub fn run(&self, file: &DataFile, claim: Option<&dyn Claim>) -> Result<Outcome> {
        self.options.check_not_cancelled()?;
        let target = self.places.target(file);
        let stamp = stamp::expected(&file.entry, &self.options_stamp)?;
        let input = file.entry.open()?;
        let sentinels = SentinelWatch::default();
        let read_options = sentinels.attached_to(&self.dataset.options);
        let conversion = Conversion {
            dataset: self.dataset,
            format: self.format_of_output(&input, target.path())?,
            input: Conversion::open_input(input, &read_options)?,
            read_options,
            options: self.options,
            stamp: &stamp,
        };
        if self.is_done(&conversion, &target)? {
            return Ok(Outcome::AlreadyDone);
        }

        let written = match claim {
            Some(claim) => self.write(file, &conversion, claim)?,
            None => conversion.rehearse()?,
        };
        let mut warnings = cautions::about_types(file.path(), &written, self.options);
        warnings.extend(sentinels.warning(file.path(), &self.dataset.options));
        if !self.options.dry_run {
            warnings.extend(cautions::about_buckets(
                self.dataset,
                file,
                &self.options.write,
            ));
        }
        Ok(Outcome::Converted {
            rows: written.rows,
            moved_labels: written.moved_labels,
            warnings,
        })
    }

    fn format_of_output(&self, input: &Input, target: &Path) -> Result<Format> {
        let own = format_of(input)?;
        if self.places.is_folder {
            return Ok(own);
        }
        Ok(
            match target.extension().and_then(|extension| extension.to_str()) {
                Some("parquet") => Format::Parquet,
                Some("avro") => Format::Avro,
                _ => own,
            },
        )
    }

    /// Whether `target` is this conversion's finished work. Anything else in its place is an error, unless it may go.
    fn is_done(&self, conversion: &Conversion, target: &Place) -> Result<bool> {
        let refused = |message, advice| refusal(message, advice, target.path());
        let Some(mut existing) = target.occupant()? else {
            return Ok(false);
        };
        if matches!(existing.kind(), Kind::Folder | Kind::Special) {
            return Err(refused(
                "this is not a regular file, so it is never replaced",
                "move it away",
            ));
        }
        let objection = if self.places.is_folder {
            existing.start_opening();
            if stamp::found(&existing)?.as_deref() == Some(conversion.stamp) {
                match self.check(conversion, &existing) {
                    Ok(()) => return Ok(true),
                    Err(error) if error.is_about_access() => return Err(error),
                    Err(error) => error,
                }
            } else {
                let message =
                    "the file exists, and was not made from this input with these options";
                refused(message, "set `overwrite` to replace it")
            }
        } else {
            refused("the file exists", "set `overwrite` to replace it")
        };
        if self.options.overwrite {
            Ok(false)
        } else {
            Err(objection)
        }
    }

    fn check(&self, conversion: &Conversion, output: &Entry) -> Result<()> {
        conversion.check_whole(output)?;
        if self.options.verify {
            conversion.verify(output)?;
        }
        Ok(())
    }

    fn write(
        &self,
        file: &DataFile,
        conversion: &Conversion,
        claim: &dyn Claim,
    ) -> Result<Written> {
        let target = self.places.target(file);
        self.places.create_folders(file)?;
        let mut staged = target.stage(Some(&file.entry.place), self.options.overwrite)?;
        let written = conversion.write(output::Sink {
            file: staged.as_mut(),
            target: &target,
            options: self.options,
        })?;

        claim.check()?;
        let mut output = target.finish(staged.as_mut())?;
        output.start_opening();
        self.check(conversion, &output)?;
        if stamp::expected(&file.entry.place.entry()?, &self.options_stamp)? != conversion.stamp {
            let error = Error::new(ErrorKind::Io, "the file changed while it was converted");
            return Err(error.with_advice("convert again when it is at rest"));
        }
        claim.check()?;
        target.commit(staged)?;
        Ok(written)
    }
}
