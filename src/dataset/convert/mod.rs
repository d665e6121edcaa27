//! Converts a file or a folder into another, or in place.

mod backup;
mod cautions;
mod chunk;
mod conversion;
mod copier;
mod copy;
mod delta;
mod in_place;
mod job;
mod markers;
mod mirror;
mod options;
mod outcome;
mod permit;
mod pipeline;
mod places;
mod plan;
mod progress;
mod properties;
mod round;
mod run;
mod sent;
mod stamp;
mod strays;
mod survey;
mod tables;
mod task;
mod treatment;
mod verify;

use std::path::Path;

pub use options::{Codec, ConvertOptions};
pub use outcome::{ConvertSummary, Outcome};
pub use plan::ConvertPlan;
pub use task::{ConvertTask, TaskReport};

use super::source::about_file;
use super::{Dataset, listing};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::TimestampType;
use crate::store::{Entry, Kind};
use backup::Backup;
use places::{Places, refusal};

impl Dataset {
    /// Converts a dataset of one file into the file `output`, or mirrors one of a folder into the folder `output`.
    ///
    /// Each file is checked and then put in place whole, and `on_file` hears of it. One that fails does not stop the
    /// others. A folder gets `_SUCCESS` last, and only if none failed; so does each table in it that has one. Files keep
    /// their format, unless a single `output` ends in the other's extension.
    ///
    /// # Errors
    /// If the options are invalid, the dataset has several paths, or `output` overlaps the input, holds other data files
    /// or cannot be made. Also if the input folder has gained or lost a file since it was opened, or the conversion is
    /// cancelled.
    pub fn convert(
        &self,
        output: impl AsRef<Path>,
        options: &ConvertOptions,
        on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        self.plan_convert(output, options, on_file)?.finish()
    }

    /// Begins [`Self::convert`] so that other processes can convert the files. It makes the checks and takes the lock.
    ///
    /// # Errors
    /// As for [`Self::convert`].
    pub fn plan_convert<F: FnMut(&Path, &Outcome)>(
        &self,
        output: impl AsRef<Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        self.check_options(options)?;
        let output = self.opening.storage.place(output.as_ref())?;
        if output
            .path()
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
        {
            let advice = "for CSV, use the command cat with `format` csv";
            return Err(refusal(
                "a conversion writes Parquet or Avro",
                advice,
                output.path(),
            ));
        }
        let input = self
            .only_root()
            .map_err(|error| error.in_file(output.path()))?;
        let places = about_file(output.path(), || Places::new(input, &output))?;
        self.require_files()?;

        ConvertPlan::new(on_file, |run| {
            let (round, mirror) = if places.is_folder {
                mirror::plan_folder(self, places, options, run)?
            } else {
                mirror::plan_file(self, places, options)?
            };
            Ok((round, Box::new(mirror)))
        })
    }

    /// Rewrites the files whose values or timestamp types have to change, each under its own name, and leaves the rest.
    ///
    /// Each new file is verified, and its original is copied into the folder `backup`, before it takes the original's
    /// place. With `None`, the original is lost. A second run changes nothing. A table is refused if a stored 0001-01-01
    /// contradicts the zone in the rebase options.
    ///
    /// The files of a Delta table get new names, and one commit swaps them in. Its old version is their backup.
    ///
    /// ```
    /// use parquet_rebase::WriteOptions;
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let (table, backup) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// std::fs::copy("testdata/spark-4.3.0-legacy-int96.parquet", table.path().join("legacy"))?;
    /// std::fs::copy("testdata/spark-4.3.0-corrected-micros.parquet", table.path().join("corrected"))?;
    ///
    /// let options = ConvertOptions::new(WriteOptions::new());
    /// let summary = Dataset::open([&table])?.convert_in_place(Some(backup.path()), &options, |_, _| {})?;
    /// assert_eq!((summary.converted, summary.unaffected), (1, 1));
    /// assert!(backup.path().join("legacy").exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the options are invalid, the dataset has several paths, `backup` overlaps it, or the conversion is cancelled.
    pub fn convert_in_place(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        self.plan_convert_in_place(backup, options, on_file)?
            .finish()
    }

    /// Begins [`Self::convert_in_place`] so that other processes can inspect and rewrite the files.
    ///
    /// # Errors
    /// As for [`Self::convert_in_place`].
    pub fn plan_convert_in_place<F: FnMut(&Path, &Outcome)>(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        self.check_options(options)?;
        let root = self.only_root()?;
        self.require_files()?;
        if self.opening.table_version.is_some() {
            return Err(refusal(
                "only the latest version of a table can be repaired",
                "leave `table_version` out",
                root.path(),
            ));
        }
        if root.kind() != Kind::Folder {
            listing::refuse_file_of_a_log(&root.place)?;
        }
        let mut options = options.clone().with_verify(true);
        options.is_in_place = true;

        let backup = match backup {
            Some(folder) => Some(Backup::new(root, self.opening.storage.place(folder)?)?),
            None => None,
        };
        ConvertPlan::new(on_file, |run| {
            let (round, in_place) = in_place::plan(self, backup, options, run)?;
            Ok((round, Box::new(in_place)))
        })
    }

    fn check_options(&self, options: &ConvertOptions) -> Result<()> {
        options.write.validate()?;
        let needs_instants =
            options.write.is_legacy() || options.write.timestamp_type == Some(TimestampType::Int96);
        if self.wall_clock && (needs_instants || options.write.for_spark_2_4) {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "neither INT96 nor a legacy file can hold wall clocks",
            );
            return Err(error.with_advice("leave `wall_clock` out"));
        }
        Ok(())
    }

    /// [`Self::root`], if the dataset has all of its files.
    fn only_root(&self) -> Result<&Entry> {
        let root = self.root()?;
        if self.is_shard || !self.left_out.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidOption,
                "a conversion takes all files of its input",
            ));
        }
        Ok(root)
    }

    /// The one path that is converted.
    fn root(&self) -> Result<&Entry> {
        match self.roots.as_slice() {
            [root] => Ok(root),
            _ => Err(Error::new(
                ErrorKind::InvalidOption,
                "a conversion takes one input path",
            )),
        }
    }

    fn is_of_a_folder(&self) -> bool {
        self.root().is_ok_and(|root| root.kind() == Kind::Folder)
    }
}
