//! Converts a file, or mirrors a folder on all cores, so that a second run finishes what the first left.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::listing::Entries;
use super::rewrite::Rewrite;
use super::source::about_file;
use super::{DataFile, Dataset, Format, output, stamp};
use crate::error::{Error, ErrorKind, Result};
use crate::location::refuse_url;
use crate::policy::WriteOptions;

const SUCCESS_MARKER: &str = "_SUCCESS";

/// How [`Dataset::convert`] writes. See [the module](super) for an example.
#[derive(Clone, Debug)]
pub struct ConvertOptions {
    write: WriteOptions,
    overwrite: bool,
    verify: bool,
    dry_run: bool,
}

impl ConvertOptions {
    /// Stores values as `write` says. Without a timestamp type, INT96 stays so only if its mode is `Legacy`,
    /// and otherwise becomes microseconds, which every reader gets right.
    pub fn new(write: WriteOptions) -> Self {
        Self { write, overwrite: false, verify: false, dry_run: false }
    }

    /// Replaces existing files that are not this conversion's finished work.
    pub fn with_overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Reads each output back, and compares it with its input row for row, before it gets its name.
    pub fn with_verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Checks footers, schemas and existing files, and writes nothing.
    pub fn with_dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }
}

/// What became of one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// It was converted, or in a dry run would be.
    #[non_exhaustive]
    Converted {
        /// The rows in it. A dry run does not count those of Avro files.
        rows: u64,
        /// The values that fell on 1582-10-05 to 1582-10-14, and were moved to 1582-10-15.
        moved_labels: u64,
    },
    /// An earlier run converted the same input with the same options.
    AlreadyDone,
    /// It was not converted, and any earlier output is as it was.
    Failed(Error),
}

/// The totals of a conversion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConvertSummary {
    /// Files converted.
    pub converted: u64,
    /// Files that an earlier run had finished.
    pub already_done: u64,
    /// Files that failed.
    pub failed: u64,
    /// Rows in the files converted.
    pub rows: u64,
    /// Values moved to 1582-10-15.
    pub moved_labels: u64,
}

impl ConvertSummary {
    fn add(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Converted { rows, moved_labels } => {
                (self.converted, self.rows, self.moved_labels) =
                    (self.converted + 1, self.rows + rows, self.moved_labels + moved_labels);
            }
            Outcome::AlreadyDone => self.already_done += 1,
            Outcome::Failed(_) => self.failed += 1,
        }
    }
}

fn refusal(message: &str, path: &Path) -> Error {
    Error::new(ErrorKind::InvalidOption, message).in_file(path)
}

impl Dataset {
    /// Converts a dataset of one file into the file `output`, or mirrors one of a folder into the folder `output`.
    ///
    /// Each file is synced and renamed into place, and `on_file` hears of it. One that fails does not stop the
    /// others. A folder gets `_SUCCESS` last, and only if none failed. Files keep their format, unless a single
    /// `output` ends in the other's extension.
    ///
    /// # Errors
    /// If the options are invalid, the dataset has several paths, or `output` overlaps the input, holds other data files
    /// or cannot be made.
    pub fn convert(
        &self,
        output: impl AsRef<Path>,
        options: &ConvertOptions,
        mut on_file: impl FnMut(&Path, &Outcome),
    ) -> Result<ConvertSummary> {
        let output = output.as_ref();
        options.write.validate()?;
        refuse_url(output)?;
        let [input] = self.roots.as_slice() else { return Err(refusal("a conversion takes one input path", output)) };
        let is_folder = input.is_dir();
        about_file(output, || check_paths(input, output, is_folder))?;
        self.require_files()?;
        let job =
            Job { dataset: self, options, output, is_folder, options_stamp: stamp::of_options(self, &options.write) };
        let is_live_folder = is_folder && !options.dry_run;
        if is_folder && output.exists() {
            job.refuse_strays()?;
        }
        let _lock = is_live_folder.then(|| about_file(output, || output::claim(output))).transpose()?;

        if is_live_folder {
            about_file(output, || {
                output::remove_if_present(&output.join(SUCCESS_MARKER)).and_then(|()| output::sync_folder(output))
            })?;
        }
        let mut summary = ConvertSummary::default();
        let mut report = |path: &Path, outcome: Outcome| {
            summary.add(&outcome);
            on_file(path, &outcome);
        };
        job.run_all(&mut report);
        if is_live_folder && summary.failed == 0 {
            let marker = output.join(SUCCESS_MARKER);
            about_file(&marker, || output::commit(output::stage(&marker)?, &marker, true))?;
        }
        Ok(summary)
    }
}

fn check_paths(input: &Path, output: &Path, is_folder: bool) -> Result<()> {
    let (real_input, real_output) = (input.canonicalize()?, output::resolved(output)?);
    if real_output.starts_with(&real_input) || real_input.starts_with(&real_output) && is_folder {
        return Err(refusal("the output is the input, lies inside it or holds it; choose another place", output));
    }
    match (is_folder, output.exists() && output.is_dir() != is_folder) {
        (true, true) => Err(refusal("the input is a folder, but the output is a file; name a folder", output)),
        (false, true) => Err(refusal("the input is a file, but the output is a folder; name a file", output)),
        _ => Ok(()),
    }
}

struct Job<'a> {
    dataset: &'a Dataset,
    options: &'a ConvertOptions,
    output: &'a Path,
    is_folder: bool,
    options_stamp: String,
}

impl Job<'_> {
    /// A data file that no input accounts for may be another table's, so nothing is touched then.
    fn refuse_strays(&self) -> Result<()> {
        let expected: HashSet<&Path> = self.dataset.files.iter().map(|file| file.relative.as_path()).collect();
        let message =
            "the input has no such file, so the output would hold extra rows; choose another place, or move it away";
        let stray =
            Entries::under(self.output)?.files.into_iter().find(|file| !expected.contains(file.relative.as_path()));
        stray.map_or(Ok(()), |file| Err(refusal(message, &file.path)))
    }

    fn run_all(&self, report: &mut impl FnMut(&Path, Outcome)) {
        let (files, next) = (&self.dataset.files, AtomicUsize::new(0));
        let (sender, receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(files.len()) {
                let (sender, next) = (sender.clone(), &next);
                let worker = std::thread::Builder::new().stack_size(64 << 20);
                _ = worker.spawn_scoped(scope, move || {
                    while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let outcome = about_file(&file.path, || self.run(file)).unwrap_or_else(Outcome::Failed);
                        if sender.send((file, outcome)).is_err() {
                            break;
                        }
                    }
                });
            }
            drop(sender);
            receiver.into_iter().for_each(|(file, outcome)| report(&file.path, outcome));
        });
    }

    fn run(&self, file: &DataFile) -> Result<Outcome> {
        let target = if self.is_folder { self.output.join(&file.relative) } else { self.output.to_owned() };
        let named = [("parquet", Format::Parquet), ("avro", Format::Avro)]
            .into_iter()
            .find(|(name, _)| target.extension() == Some(name.as_ref()));
        let format = named
            .filter(|_| !self.is_folder)
            .map_or_else(|| file.format(), |(_, format)| file.format().map(|_| format))?;
        let stamp = stamp::expected(&file.path, &self.options_stamp)?;
        let rewrite =
            Rewrite { dataset: self.dataset, input: &file.path, format, options: &self.options.write, stamp: &stamp };
        if target.symlink_metadata().is_ok() {
            if self.is_folder && stamp::found(&target).as_ref() == Some(&stamp) {
                match self.options.verify.then(|| rewrite.verify(&target)) {
                    None | Some(Ok(())) => return Ok(Outcome::AlreadyDone),
                    Some(Err(error)) if !self.options.overwrite => return Err(error),
                    Some(Err(_)) => {}
                }
            } else if !self.options.overwrite {
                let detail = if self.is_folder { ", and was not made from this input with these options" } else { "" };
                return Err(
                    refusal(&format!("the file exists{detail}"), &target).with_advice("set `overwrite` to replace it")
                );
            }
            if target.canonicalize().ok() == Some(file.path.canonicalize()?) {
                return Err(refusal("a link makes this the input itself; choose another place", &target));
            }
        }
        if self.options.dry_run {
            return rewrite.check();
        }
        let in_target = |error: Error| if error.kind() == ErrorKind::Io { error.in_file(&target) } else { error };
        let staged = output::stage(&target).map_err(in_target)?;
        let outcome = rewrite.write(output::Sink { file: staged.as_file(), target: &target })?;
        if self.options.verify {
            rewrite.verify(staged.path())?;
        }
        if stamp::expected(&file.path, &self.options_stamp)? != stamp {
            return Err(Error::new(
                ErrorKind::Io,
                "the file changed while it was converted; convert again when it is at rest",
            ));
        }
        output::commit(staged, &target, self.options.overwrite).map_err(in_target)?;
        Ok(outcome)
    }
}
