//! The public methods. Each operation has one that runs it here, and one that plans it for the workers of a cluster.

use std::path::Path;

use super::any_order::verify_any_order;
use super::mirror::mirror;
use super::repair::repair;
use super::restore::restore;
use super::verify::{verify, verify_tables};
use crate::dataset::executor::{self, ConvertPlan};
use crate::dataset::run::{ConvertOptions, ConvertSummary, Outcome};
use crate::dataset::source::Dataset;
use crate::error::Result;

impl Dataset {
    /// Converts a dataset of one file into the file `output`, or mirrors one of a directory into the directory `output`.
    ///
    /// Each file is checked, put in place whole, and reported to `on_file`. A file that fails does not stop the
    /// others. A directory gets `_SUCCESS` last, and only if none failed; so does each table in it that has one. Files keep
    /// their format, unless a single `output` ends in the other's extension.
    ///
    /// ```
    /// use parquet_rebase::WriteOptions;
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let directory = tempfile::tempdir()?;
    /// let for_spark = ConvertOptions::new(WriteOptions::for_spark_2_4("America/Los_Angeles".parse()?));
    /// let modern = Dataset::open(["testdata/spark-4.3.0-corrected-micros.parquet"])?;
    /// assert_eq!(modern.convert(directory.path().join("old.parquet"), &for_spark, |_, _| {})?.rows, 12);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # What changes in a file
    ///
    /// - A column is encoded anew only in the row groups where it must change. Everything else is copied byte for byte, with its
    ///   statistics, indexes and bloom filters. Statistics that the new footer could not vouch for are dropped.
    /// - Field ids, footer entries and codecs survive. For Spark 2.4, any codec but Snappy, gzip or none becomes Snappy, and so
    ///   does Avro's zstandard.
    /// - Text is carried over as bytes, so it need not be UTF-8. In Avro it must be, if it is a map key, is in a union of several
    ///   types, or is read into a schema of yours.
    /// - INT96 with digits below a microsecond is an error, unless you keep INT96 or allow truncation. fastparquet's INT96 can
    ///   be read but not converted.
    /// - INT96 that stays INT96 keeps its meaning for Hive: an instant if parquet-mr wrote it, and else a wall clock. Hive's own
    ///   zone key stays too.
    /// - The shredded values of a VARIANT keep their types. An INTERVAL column can only be copied, so its codec cannot change.
    /// - Lists of lists get Parquet's standard three levels, and map keys become required.
    /// - From legacy to legacy in one zone, every stored number stays. Otherwise a Julian leap day becomes 1 March, and is counted.
    /// - An Avro file keeps its codec, header entries and schema. If the options change a column's type, it gets a new schema, in
    ///   which enums are strings and types have other names. [`Self::with_avro_schema`] prevents that.
    /// - Row groups that are made from Avro hold at most 128 MiB.
    ///
    /// For each file that is being converted, memory holds the columns of one row group that are encoded anew.
    ///
    /// # What else a mirror gets
    ///
    /// Empty partitions are copied, except into an object store, which has no empty directories. So are hidden files beside the
    /// data, such as `_schema.json`. Checksums, `_metadata`, `_common_metadata`, Databricks' markers and hidden directories are not.
    ///
    /// Each output has a stamp in its footer that names its input, and a sync removes or replaces only files with their own stamp.
    /// An Avro file does not name its writer, so keep no Avro files of your own in a mirror. Hidden files have no stamp: one that
    /// differs from the input's is replaced, and none is removed. If a table has lost files and has a staging directory such as
    /// `_temporary`, a job is overwriting it, so a sync leaves its mirror alone.
    ///
    /// Files and new directories get the defaults of their place, but are never more open than their inputs. The mirror of an
    /// object under a chosen key keeps that key. On the disk it is for its owner alone, and in another cloud it is refused.
    ///
    /// # Errors
    /// If the options are invalid, the dataset has several paths, or `output` overlaps the input, holds other data files
    /// or cannot be made. Also if the input directory has gained or lost a file since it was opened, or the conversion is
    /// cancelled.
    pub fn convert(
        &self,
        output: impl AsRef<Path>,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        executor::run(self, options, &mut on_file, |executor, reporter| {
            mirror(output.as_ref(), executor, reporter)
        })
    }

    /// As [`Self::convert`], but the plan hands the files to other processes. It has made the checks and taken the lock.
    ///
    /// # Errors
    /// As for [`Self::convert`].
    pub fn plan_convert<F: FnMut(&Path, &Outcome)>(
        &self,
        output: impl AsRef<Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let output = output.as_ref().to_owned();
        ConvertPlan::start(self, options, on_file, move |executor, reporter| {
            mirror(&output, executor, reporter)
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
    /// A file is rewritten if it has a misread value, or if it reads right only with the options that you passed. Its `.crc` is
    /// removed, and its table's `_metadata` and `_common_metadata` go to the backup, since they describe the old bytes. A file behind
    /// a symbolic link is refused. Another hard link to a file keeps the old contents.
    ///
    /// A file fails if it or its backup would be more open than the original, or not under its key. That happens in these cases:
    ///
    /// - The original is encrypted under a chosen key, and the backup is in another kind of store, or outside HDFS's encryption
    ///   zones. We cannot tell one such zone from another.
    /// - The backup is on a mount that gives all files one wider mode.
    /// - Only a closed directory protects the original, and the backup's directory exists and is open.
    /// - On GCS or in a data lake of Azure, a new file in that place is open to someone whom the original keeps out.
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
    #[doc(alias = "repair")]
    pub fn convert_in_place(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        executor::run(self, options, &mut on_file, |executor, reporter| {
            repair(backup, executor, reporter)
        })
    }

    /// As [`Self::convert_in_place`], but the plan hands the files to other processes, which inspect and rewrite them.
    ///
    /// # Errors
    /// As for [`Self::convert_in_place`].
    pub fn plan_convert_in_place<F: FnMut(&Path, &Outcome)>(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let backup = backup.map(Path::to_owned);
        ConvertPlan::start(self, options, on_file, move |executor, reporter| {
            repair(backup.as_deref(), executor, reporter)
        })
    }

    /// Compares this file or directory with `new` by what their rows mean. Each side is read with its own rebase options.
    ///
    /// Files are paired by their path below the directory, and rows by their order. `on_file` is called with [`Outcome::Same`],
    /// [`Outcome::Differs`] or [`Outcome::Failed`] for each. If this is the backup of a repair, its journal tells which files
    /// to compare, and the options that they were read with.
    ///
    /// Columns are paired by their name. Formats, codecs and types may differ, as long as each value is the same. A lost nanosecond
    /// is a difference, and so is a day that had to move. A timestamp without a zone is taken for UTC, which is how pyarrow and
    /// DuckDB copy INT96. If [`Self::with_wall_clock`] is set or has written it, it is compared with the other side's wall clock.
    ///
    /// ```
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let directory = tempfile::tempdir()?;
    /// let output = directory.path().join("corrected.parquet");
    /// let legacy = Dataset::open(["testdata/spark-4.3.0-legacy-int96.parquet"])?;
    /// legacy.convert(&output, &ConvertOptions::default(), |_, _| {})?;
    ///
    /// let summary = legacy.verify(&Dataset::open([output])?, &ConvertOptions::default(), |_, _| {})?;
    /// assert_eq!((summary.same, summary.different, summary.failed), (1, 0, 0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a side has several paths, this one has no file, a file is set against a directory, or the work is cancelled.
    pub fn verify(
        &self,
        new: &Self,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        executor::run(self, options, &mut on_file, |executor, reporter| {
            verify(new, executor, reporter)
        })
    }

    /// As [`Self::verify`], but the plan hands the files to other processes.
    ///
    /// # Errors
    /// As for [`Self::verify`].
    pub fn plan_verify<F: FnMut(&Path, &Outcome)>(
        &self,
        new: &Self,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let new = new.clone();
        ConvertPlan::start(self, options, on_file, move |executor, reporter| {
            verify(&new, executor, reporter)
        })
    }

    /// Compares this table with `new` as multisets of rows, partition values included, whatever their files, order and types.
    ///
    /// `on_file` gets an [`Outcome::Fingerprint`] for each side, and then one [`Outcome::Same`], or one [`Outcome::Differs`]
    /// and a few [`Outcome::UnmatchedRow`]. The hash is XXH3 with 128 bits, which guards against accidents but not forgers.
    ///
    /// ```
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let [a, b] = ["testdata/spark-4.3.0-legacy-int96.parquet", "testdata/spark-4.3.0-corrected-micros.parquet"];
    /// let summary = Dataset::open([a, b])?.verify_any_order(&Dataset::open([b, a])?, &ConvertOptions::default(), |_, _| {})?;
    /// assert_eq!((summary.same, summary.different), (1, 0));
    /// # Ok::<(), parquet_rebase::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a side has no file or is a list of tables, or the work is cancelled.
    pub fn verify_any_order(
        &self,
        new: &Self,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        executor::run(self, options, &mut on_file, |executor, reporter| {
            verify_any_order(new, executor, reporter)
        })
    }

    /// As [`Self::verify_any_order`], but the plan hands the files to other processes.
    ///
    /// # Errors
    /// As for [`Self::verify_any_order`].
    pub fn plan_verify_any_order<F: FnMut(&Path, &Outcome)>(
        &self,
        new: &Self,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let new = new.clone();
        ConvertPlan::start(self, options, on_file, move |executor, reporter| {
            verify_any_order(&new, executor, reporter)
        })
    }

    /// As [`Self::verify`] for the tables of [`Self::open_tables`], and the backup of their repair or their mirror.
    ///
    /// Its journal tells that `copies` is a backup. The rebase options of this dataset are for the older side.
    ///
    /// # Errors
    /// If this is no list of tables, or `copies` is missing or overlaps one of them.
    pub fn verify_tables(
        &self,
        copies: impl AsRef<Path>,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        executor::run(self, options, &mut on_file, |executor, reporter| {
            verify_tables(copies.as_ref(), executor, reporter)
        })
    }

    /// As [`Self::verify_tables`], but the plan hands the files to other processes.
    ///
    /// # Errors
    /// As for [`Self::verify_tables`].
    pub fn plan_verify_tables<F: FnMut(&Path, &Outcome)>(
        &self,
        copies: impl AsRef<Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let copies = copies.as_ref().to_owned();
        ConvertPlan::start(self, options, on_file, move |executor, reporter| {
            verify_tables(&copies, executor, reporter)
        })
    }

    /// Undoes [`Self::convert_in_place`]: gives this file or directory the originals back that are in the directory `backup`.
    ///
    /// It replaces only the files that are still what the repair left, and calls `on_file` with [`Outcome::Kept`] for the others.
    /// The backup stays as it is, and a second run changes nothing. A Delta table is restored by a commit, and needs no backup.
    ///
    /// An original gets its time and its permissions back. An object in a store gets a new time. So does a file from a backup in
    /// another store or bucket, and it keeps the permissions and the key that the repaired file had. `_metadata` and
    /// `_common_metadata` come back last. Those that were written after the repair are removed, as they describe its files.
    ///
    /// ```
    /// use parquet_rebase::dataset::{ConvertOptions, Dataset};
    ///
    /// let (table, backup) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// let original = std::fs::read("testdata/spark-4.3.0-legacy-int96.parquet")?;
    /// std::fs::write(table.path().join("part-0"), &original)?;
    /// let options = ConvertOptions::default();
    /// Dataset::open([&table])?.convert_in_place(Some(backup.path()), &options, |_, _| {})?;
    ///
    /// assert_eq!(Dataset::open([&table])?.restore(Some(backup.path()), &options, |_, _| {})?.restored, 1);
    /// assert_eq!(std::fs::read(table.path().join("part-0"))?, original);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the dataset has several paths, `backup` is missing or overlaps it, or the work is cancelled.
    pub fn restore(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        executor::run(self, options, &mut on_file, |executor, reporter| {
            restore(backup, executor, reporter)
        })
    }

    /// As [`Self::restore`], but the plan hands the files to other processes. The commits are made here.
    ///
    /// # Errors
    /// As for [`Self::restore`].
    pub fn plan_restore<F: FnMut(&Path, &Outcome)>(
        &self,
        backup: Option<&Path>,
        options: &ConvertOptions,
        on_file: F,
    ) -> Result<ConvertPlan<F>> {
        let backup = backup.map(Path::to_owned);
        ConvertPlan::start(self, options, on_file, move |executor, reporter| {
            restore(backup.as_deref(), executor, reporter)
        })
    }
}
