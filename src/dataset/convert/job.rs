//! Converts one file of a dataset: skips it if it is done, and else writes, checks and renames its output.

use std::path::Path;

use super::cautions::{self, SentinelWatch};
use super::pipeline::{Conversion, Written};
use super::places::{Places, refusal};
use super::{ConvertOptions, Outcome, output, stamp};
use crate::dataset::{DataFile, Dataset, Format};
use crate::error::{Error, ErrorKind, Result};

pub(super) struct Job<'a> {
    pub dataset: &'a Dataset,
    pub options: &'a ConvertOptions,
    places: &'a Places<'a>,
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
        self.dataset.files.iter().any(|file| {
            let found = stamp::found(&self.places.target(file));
            match (found, stamp::expected(&file.path, "")) {
                (Some(found), Ok(of_input)) => found.starts_with(&of_input),
                _ => false,
            }
        })
    }

    pub fn run(&self, file: &DataFile) -> Result<Outcome> {
        self.options.check_not_cancelled()?;
        let target = self.places.target(file);
        let stamp = stamp::expected(&file.path, &self.options_stamp)?;
        let sentinels = SentinelWatch::default();
        let conversion = Conversion {
            dataset: self.dataset,
            read_options: sentinels.attached_to(&self.dataset.options),
            input: &file.path,
            format: self.format_of_output(file, &target)?,
            options: self.options,
            stamp: &stamp,
        };
        if self.is_done(&conversion, &target)? {
            return Ok(Outcome::AlreadyDone);
        }

        let written = if self.options.dry_run {
            conversion.rehearse()?
        } else {
            self.write(file, &conversion, &target)?
        };
        let mut warnings = cautions::about_types(&file.path, &written, self.options);
        warnings.extend(sentinels.warning(&file.path, &self.dataset.options));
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

    fn format_of_output(&self, file: &DataFile, target: &Path) -> Result<Format> {
        let own = file.format()?;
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
    fn is_done(&self, conversion: &Conversion, target: &Path) -> Result<bool> {
        let Ok(existing) = target.symlink_metadata() else {
            return Ok(false);
        };
        if !existing.is_file() {
            return Err(refusal(
                "this is not a regular file, so it is never replaced",
                "move it away",
                target,
            ));
        }
        let has_our_stamp =
            self.places.is_folder && stamp::found(target).as_deref() == Some(conversion.stamp);
        let objection = if has_our_stamp {
            match self.check(conversion, target) {
                Ok(()) => return Ok(true),
                Err(error) => error,
            }
        } else if self.places.is_folder {
            let message = "the file exists, and was not made from this input with these options";
            refusal(message, "set `overwrite` to replace it", target)
        } else {
            refusal("the file exists", "set `overwrite` to replace it", target)
        };
        if self.options.overwrite {
            Ok(false)
        } else {
            Err(objection)
        }
    }

    fn check(&self, conversion: &Conversion, output: &Path) -> Result<()> {
        conversion.check_whole(output)?;
        if self.options.verify {
            conversion.verify(output)?;
        }
        Ok(())
    }

    fn write(&self, file: &DataFile, conversion: &Conversion, target: &Path) -> Result<Written> {
        let in_target = |error: Error| error.in_file(target);
        for (source, mirror) in self.places.mirrored_folders(file) {
            output::create_folder_like(&mirror, &source).map_err(in_target)?;
        }
        let staged = output::stage(target, &file.path).map_err(in_target)?;
        let written = conversion.write(output::Sink {
            file: staged.as_file(),
            target,
            options: self.options,
        })?;
        self.check(conversion, staged.path())?;

        if stamp::expected(&file.path, &self.options_stamp)? != conversion.stamp {
            let error = Error::new(ErrorKind::Io, "the file changed while it was converted");
            return Err(error.with_advice("convert again when it is at rest"));
        }
        output::commit(staged, target, self.options.overwrite).map_err(in_target)?;
        Ok(written)
    }
}
