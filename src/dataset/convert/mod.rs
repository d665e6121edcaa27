//! Converts a file, or mirrors a folder on all cores, so that a second run finishes what the first left.

mod cautions;
mod chunk;
mod copier;
mod job;
mod options;
mod outcome;
mod output;
mod pipeline;
mod places;
mod properties;
mod stamp;
mod treatment;
mod verify;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

pub use options::{Codec, ConvertOptions};
pub use outcome::{ConvertSummary, Outcome};

use super::source::about_file;
use super::{DataFile, Dataset, listing};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Claim, Entry};
use job::Job;
use places::Places;

const SUCCESS_MARKER: &str = "_SUCCESS";

impl Dataset {
    /// Converts a dataset of one file into the file `output`, or mirrors one of a folder into the folder `output`.
    ///
    /// Each file is synced and renamed into place, and `on_file` hears of it. One that fails does not stop the
    /// others. A folder gets `_SUCCESS` last, and only if none failed. Files keep their format, unless a single
    /// `output` ends in the other's extension.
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
        options.write.validate()?;
        let output = self.opening.storage.place(output.as_ref())?;
        let [input] = self.roots.as_slice() else {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "a conversion takes one input path",
            );
            return Err(error.in_file(output.path()));
        };
        if !self.left_out.is_empty() {
            let error = Error::new(
                ErrorKind::InvalidOption,
                "a conversion takes all files of its input",
            );
            return Err(error.in_file(input.path()));
        }
        let places = about_file(output.path(), || Places::new(input, &output))?;
        self.require_files()?;
        let job = Job::new(self, options, &places);

        let checked = about_file(output.path(), || places.check_targets(&self.files));
        if options.dry_run {
            checked?;
            return run_all(&job, None, on_file);
        }
        if !places.is_folder {
            return run_all(&job, Some(output.claim(false)?.as_ref()), on_file);
        }
        let marker = output.join(SUCCESS_MARKER);
        // A refused run must not leave its folder looking finished. Another table's folder is not ours to touch.
        if let Err(refusal) = checked {
            if job.has_earlier_output() {
                marker.remove()?;
            }
            return Err(refusal);
        }

        output.create_folder(places.input)?;
        let claim = output.claim(true)?;
        marker.remove()?;
        let summary = run_all(&job, Some(claim.as_ref()), on_file)?;
        if summary.failed == 0 {
            self.check_same_files(input)?;
            claim.check()?;
            output::write_marker(&marker)?;
        }
        Ok(summary)
    }

    /// `_SUCCESS` says that the output is the whole table, so the input must still be what was listed.
    fn check_same_files(&self, input: &Entry) -> Result<()> {
        let now = listing::list(input, &self.opening)?.files;
        if now
            .iter()
            .map(DataFile::path)
            .eq(self.files.iter().map(DataFile::path))
        {
            return Ok(());
        }
        let error = Error::new(
            ErrorKind::Io,
            "the folder gained or lost a file while it was converted",
        );
        Err(error
            .with_advice("convert again when it is at rest")
            .in_file(input.path()))
    }
}

/// Converts the files on all cores, and reports each on this thread.
fn run_all(
    job: &Job,
    claim: Option<&dyn Claim>,
    mut on_file: impl FnMut(&Path, &Outcome),
) -> Result<ConvertSummary> {
    let dataset = job.dataset;
    let requests = dataset
        .concurrent_requests()
        .max(job.places.output.concurrent_requests());
    let mut summary = ConvertSummary::default();
    let mut causes_told = HashSet::new();
    let mut stopped_by = None;
    let take = |position: usize, outcome: Result<Outcome>| {
        let mut outcome = outcome.unwrap_or_else(Outcome::Failed);
        match &mut outcome {
            Outcome::Failed(error) if error.kind() == ErrorKind::Cancelled => {
                stopped_by = Some(error.clone());
                return ControlFlow::Break(());
            }
            Outcome::Converted { warnings, .. } => {
                warnings.retain(|warning| causes_told.insert(warning.kind()))
            }
            _ => {}
        }
        summary.add(&outcome);
        on_file(dataset.files[position].path(), &outcome);
        // Without the claim, every other file would fail too.
        if stopped_by.is_none()
            && let Some(Err(error)) = claim.map(Claim::check)
        {
            stopped_by = Some(error.in_file(job.places.output.path()));
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    dataset.work_on_files(dataset.workers(requests), |file| job.run(file, claim), take)?;

    job.options.check_not_cancelled()?;
    stopped_by.map_or(Ok(summary), Err)
}
