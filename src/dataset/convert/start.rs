//! Where a conversion starts: the checks of its input and its options, and its first pass.

use std::path::Path;

use super::options::ConvertOptions;
use super::outcome::{ConvertSummary, Outcome};
use super::schedule::{ConvertPlan, Pass, Tracker, Work};
use super::survey::Survey;
use crate::dataset::file::about_file;
use crate::dataset::publish::{Backup, Route, mirror, refusal};
use crate::dataset::source::Dataset;
use crate::dataset::store::{Entry, Kind, Location};
use crate::dataset::table::{Journal, Listing, originals_among, refuse_logged};
use crate::error::{Error, ErrorKind, Result};
use crate::policy::TimestampType;

impl Dataset {
    /// Converts a dataset of one file into the file `output`, or mirrors one of a directory into the directory `output`.
    ///
    /// Each file is checked and then put in place whole, and `on_file` hears of it. One that fails does not stop the
    /// others. A directory gets `_SUCCESS` last, and only if none failed; so does each table in it that has one. Files keep
    /// their format, unless a single `output` ends in the other's extension.
    ///
    /// # Errors
    /// If the options are invalid, the dataset has several paths, or `output` overlaps the input, holds other data files
    /// or cannot be made. Also if the input directory has gained or lost a file since it was opened, or the conversion is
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
        self.refuse_unused_patterns(false)?;
        if self.found.catalog.is_some() {
            return self.plan_mirror_of_list(output.as_ref(), options, on_file);
        }
        let output = self.found.request.storage.locate(output.as_ref())?;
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
        let (input, rest) = self
            .whole_input()
            .map_err(|error| error.in_file(output.path()))?;
        let route = about_file(output.path(), || Route::new(input, &output))?;
        self.require_files()?;

        ConvertPlan::new(on_file, options, |reporter| {
            let (mirroring, tables) = if route.is_directory {
                mirror::begin_directory(self, rest, route, options, None, reporter)?
            } else {
                (mirror::begin_file(self, route, options, reporter)?, None)
            };
            Ok((mirroring.into(), Tracker::Mirror(tables.map(Box::new))))
        })
    }

    /// Rewrites the files whose values or timestamp types have to change, each under its own name, and leaves the rest.
    ///
    /// Each new file is verified, and its original is copied into the directory `backup`, before it takes the original's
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
        self.refuse_unused_patterns(true)?;
        if self.reading.avro_schema.is_some() {
            let message =
                "a repair keeps every column, and a reader's schema would drop those that it lacks";
            return Err(Error::new(ErrorKind::InvalidOption, message)
                .with_advice("leave `avro_schema` out, or convert into a new directory"));
        }
        let mut options = options.clone().with_verify(true);
        options.is_in_place = true;
        if self.found.catalog.is_some() {
            return self.plan_repair_of_list(backup, &options, on_file);
        }
        let (root, _) = self.whole_input()?;
        self.require_files()?;
        let is_directory = root.kind() == Kind::Directory;
        self.check_can_change_in_place()?;

        let backup = match backup {
            Some(directory) => Some(Backup::for_repair(
                root,
                self.found.request.storage.locate(directory)?,
            )?),
            None => None,
        };
        ConvertPlan::new(on_file, &options, |reporter| {
            let pass = Pass {
                dataset: self.clone(),
                lock: reporter.lock(&root.location, is_directory, &options)?,
                options: options.clone(),
                work: Work::Survey,
            };
            reporter.tell_refusals(&self.found.refusals);
            Ok((pass, Tracker::Survey(Survey::default(), backup)))
        })
    }

    /// Fails if the files belong to a log above the one path of the dataset, or are the originals in a backup.
    pub(super) fn check_can_change_in_place(&self) -> Result<()> {
        let root = self.root()?;
        if self.found.request.table_version.is_some() {
            return Err(refusal(
                "only the latest version of a table can be repaired",
                "leave `table_version` out",
                root.path(),
            ));
        }
        let is_logged_table = self
            .found
            .logged_tables
            .iter()
            .any(|table| table.relative.as_os_str().is_empty());
        if !is_logged_table {
            refuse_logged(&self.top_directory()?)?;
        }
        if !is_logged_table && self.holds_originals()? {
            let advice = "name the table that it was made from, or convert it into a new directory";
            return Err(refusal(
                "this is the backup of a repair, whose originals are never changed",
                advice,
                root.path(),
            ));
        }
        Ok(())
    }

    /// Whether a journal says that any of the files is an original in a backup.
    pub(super) fn holds_originals(&self) -> Result<bool> {
        let (_, rest) = self.whole_input()?;
        let journals = Journal::around(&self.top_directory()?, &rest.hidden_directories)?;
        let files: Vec<&Entry> = self.files.iter().map(|file| &file.entry).collect();
        Ok(!originals_among(&journals, &files)?.is_empty())
    }

    /// The one path of the dataset, or the directory of that if it is a file.
    pub(super) fn top_directory(&self) -> Result<Location> {
        let root = self.root()?;
        match root.kind() {
            Kind::Directory => Ok(root.location.clone()),
            _ => root.location.directory(),
        }
    }

    fn check_options(&self, options: &ConvertOptions) -> Result<()> {
        options.write.validate()?;
        let needs_instants =
            options.write.is_legacy() || options.write.timestamp_type == Some(TimestampType::Int96);
        if self.reading.wall_clock && (needs_instants || options.write.for_spark_2_4) {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "neither INT96 nor a legacy file can hold wall clocks",
            );
            return Err(error.with_advice("leave `wall_clock` out"));
        }
        Ok(())
    }

    /// The one path that is converted, and what it holds beside the dataset's files.
    pub(super) fn whole_input(&self) -> Result<(&Entry, &Listing)> {
        let root = self.root()?;
        match &self.found.rest {
            Some(rest) if self.left_out.is_empty() => Ok((root, rest)),
            _ => Err(Error::new(
                ErrorKind::InvalidOption,
                "a conversion takes all files of its input",
            )),
        }
    }
}
