//! Converts a folder into another, so that a second run finishes what the first left.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::job::{Destination, Job};
use super::markers::{Markers, marked_folder};
use super::places::Places;
use super::round::{Course, FileResult, Round, Work};
use super::run::Run;
use super::strays::{self, Strays};
use super::tables::Tables;
use super::{ConvertOptions, Outcome, stamp};
use crate::dataset::listing::{self, Listing, below};
use crate::dataset::source::about_file;
use crate::dataset::{DataFile, Dataset};
use crate::error::Result;
use crate::store::Claim;

pub(super) struct Mirror {
    destination: Arc<Destination>,
    /// `None` for a single file, and in a dry run.
    tables: Option<Tables>,
}

impl Course for Mirror {
    fn file_is_done(
        &mut self,
        round: &Round,
        file: &DataFile,
        result: FileResult,
        run: &mut Run,
    ) -> Result<()> {
        let outcome = result.into_outcome()?;
        let has_failed = matches!(outcome, Outcome::Failed(_));
        run.tell(file.path(), outcome);
        match &mut self.tables {
            Some(tables) => {
                tables.file_is_done(&Job::new(round, &self.destination), file, has_failed, run)
            }
            None => Ok(()),
        }
    }
}

fn round_into(
    destination: Destination,
    dataset: Dataset,
    options: &ConvertOptions,
    claim: Option<Arc<dyn Claim>>,
) -> (Round, Mirror) {
    let destination = Arc::new(destination);
    let round = Round {
        dataset,
        options: options.clone(),
        claim,
        work: Work::Mirror(destination.clone()),
        may_have_run: false,
    };
    (
        round,
        Mirror {
            destination,
            tables: None,
        },
    )
}

pub(super) fn plan_file(
    dataset: &Dataset,
    places: Places,
    options: &ConvertOptions,
) -> Result<(Round, Mirror)> {
    let claim = if options.dry_run {
        None
    } else {
        Some(places.output.claim(false)?)
    };
    let markers = Markers::new(&places.output, []);
    Ok(round_into(
        Destination { places, markers },
        dataset.clone(),
        options,
        claim,
    ))
}

pub(super) fn plan_folder(
    dataset: &Dataset,
    places: Places,
    options: &ConvertOptions,
    run: &mut Run,
) -> Result<(Round, Mirror)> {
    let mut source = listing::list_folder(
        places.input.path(),
        &places.input,
        &dataset.opening.selection,
    )?;
    source
        .unselected
        .extend_from_slice(&dataset.unselected_delta_files);
    let links = about_file(places.output.path(), || {
        places.refuse_links_between(&dataset.files, &source)
    });
    // What the output holds is known only once no other run can change it.
    let mut claim = None;
    if links.is_ok() && !options.dry_run {
        places.create_folders(Path::new(""))?;
        claim = Some(run.claim(&places.output, true)?);
    }
    let existing = strays::list_output(dataset, &places)?;
    let marked_folders = existing.hidden_files.iter().filter_map(marked_folder);
    let markers = Markers::new(&places.output, marked_folders.map(Path::to_owned));
    let checked = links.and_then(|()| Strays::among(&existing.files, dataset, &places, options));
    // A refused run must not leave its folder looking finished. Another table's folder is not ours to touch.
    if checked.is_err() && !options.dry_run && has_earlier_output(dataset, &places) {
        markers.take_back_above(Path::new(""))?;
    }
    let strays = checked?;

    let mut dataset = dataset.clone();
    dataset.files.retain(|file| {
        !strays
            .refusals
            .iter()
            .any(|refusal| file.path().starts_with(&refusal.table))
    });
    dataset.refusals.extend(strays.refusals.iter().cloned());
    run.tell_refused_tables(&dataset);
    let (round, mut mirror) = round_into(Destination { places, markers }, dataset, options, claim);
    if options.dry_run {
        for output in &strays.outdated {
            run.tell(output.path(), Outcome::Removed);
        }
        return Ok((round, mirror));
    }

    let job = Job::new(&round, &mirror.destination);
    job.markers.take_back_above(Path::new(""))?;
    for refusal in &job.dataset.refusals {
        job.markers
            .take_back_above(below(job.places.input.path(), &refusal.table))?;
    }
    remove_outdated(&strays.outdated, &source, &job, run)?;

    let mut tables = Tables::new(&job, source);
    tables.finish_idle(&job, run)?;
    mirror.tables = Some(tables);
    Ok((round, mirror))
}

/// Whether an earlier run has converted one of these inputs into this place, with whatever options.
fn has_earlier_output(dataset: &Dataset, places: &Places) -> bool {
    let is_converted =
        |file: &DataFile| stamp::is_made_from(&places.target(file).entry()?, &file.entry);
    dataset
        .files
        .iter()
        .any(|file| is_converted(file).unwrap_or(false))
}

/// Removes `outputs`, and with them the folders that the input no longer has.
fn remove_outdated(outputs: &[DataFile], source: &Listing, job: &Job, run: &mut Run) -> Result<()> {
    let root = job.places.input.path();
    let in_input: HashSet<&Path> = source
        .folders
        .iter()
        .map(|folder| below(root, folder))
        .collect();
    for output in outputs {
        if let Some(claim) = job.claim {
            claim.check()?;
        }
        job.markers.take_back_above(&output.relative)?;
        output.entry.place.remove()?;
        let is_gone = |folder: &&Path| !folder.as_os_str().is_empty() && !in_input.contains(folder);
        for folder in output.relative.ancestors().skip(1).take_while(is_gone) {
            job.places.output.join(folder).remove_empty_folder();
        }
        run.tell(output.path(), Outcome::Removed);
    }
    Ok(())
}
