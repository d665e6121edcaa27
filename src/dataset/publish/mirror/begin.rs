//! Checks the place of a mirror, takes its lock, and clears away what is outdated.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::finish::Mirroring;
use super::markers::{Markers, marked_directory};
use super::outputs::Mirror;
use super::strays::{BEING_WRITTEN, Strays};
use super::tables::Tables;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::convert::outcome::Outcome;
use crate::dataset::convert::reporter::{NothingClaimed, Reporter};
use crate::dataset::file::about_file;
use crate::dataset::publish::route::Route;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::source::Dataset;
use crate::dataset::store::{Entry, Lock, Version};
use crate::dataset::table::names::below;
use crate::dataset::table::{DataFile, Listing, list_output, refuse_logged, refuse_originals};
use crate::dataset::warning::WarningKind;
use crate::error::Result;

pub(crate) fn begin_file(
    dataset: &Dataset,
    route: Route,
    options: &ConvertOptions,
    reporter: &mut Reporter,
) -> Result<Mirroring> {
    refuse_logged(&route.output.directory()?)?;
    refuse_originals(
        &route.output.directory()?,
        &[],
        &Vec::from_iter(&route.output.head()?),
    )?;
    Ok(Mirroring {
        lock: reporter.lock(&route.output, false, options)?,
        mirror: Arc::new(Mirror {
            markers: Markers::new(&route.output, []),
            route,
            may_have_run: false,
        }),
        dataset: dataset.clone(),
        options: options.clone(),
        versions: Arc::default(),
        whole_parts: None,
    })
}

/// `rest` is what the input directory holds beside the dataset's files. There are no tables to follow in a dry run.
pub(crate) fn begin_directory(
    dataset: &Dataset,
    rest: &Listing,
    route: Route,
    options: &ConvertOptions,
    whole_parts: Option<Arc<AtomicUsize>>,
    reporter: &mut Reporter,
) -> Result<(Mirroring, Option<Tables>)> {
    refuse_logged(&route.output)?;
    let links = about_file(route.output.path(), || {
        route.refuse_links_between(&dataset.files, rest)
    });
    // What the output holds is known only once no other run can change it.
    let mut lock: Arc<dyn Lock> = Arc::new(NothingClaimed);
    if links.is_ok() && !options.dry_run {
        route.create_directories(Path::new(""))?;
        lock = reporter.lock(&route.output, true, options)?;
    }
    let existing = list_output(&route.output, &dataset.found.request.selection)?;
    refuse_originals(
        &route.output,
        &existing.hidden_directories,
        &Vec::from_iter(&existing.files),
    )?;
    let hidden_files = existing
        .hidden_files
        .iter()
        .map(|file| below(route.output.path(), file.path()));
    let markers = Markers::new(
        &route.output,
        hidden_files
            .filter_map(marked_directory)
            .map(Path::to_owned),
    );
    let checked =
        links.and_then(|()| Strays::among(&existing.files, dataset, &route, options.sync));
    // A refused run must not leave its directory looking finished. Another table's directory is not ours to touch.
    if checked.is_err() && !options.dry_run && has_earlier_output(dataset, &route) {
        markers.take_back_above(Path::new(""))?;
    }
    let mut strays = checked?;
    let busy = strays.spare_tables_being_written(rest, &route);
    for table in &busy {
        reporter.warn(WarningKind::IncompleteTable, &table.table, BEING_WRITTEN);
    }

    let refusals = [dataset.found.refusals.as_slice(), &strays.refusals].concat();
    reporter.tell_refusals(&refusals);
    let mut dataset = dataset.clone();
    dataset.files.retain(|file| {
        !route.is_in_any(&file.relative, &strays.refusals)
            && !route.is_in_any(&file.relative, &busy)
    });
    let mirroring = Mirroring {
        mirror: Arc::new(Mirror {
            route,
            markers,
            may_have_run: false,
        }),
        versions: Arc::new(versions_of(&dataset.files)),
        dataset,
        options: options.clone(),
        lock,
        whole_parts,
    };
    if options.dry_run {
        for (output, _) in &strays.outdated {
            reporter.tell(output.path(), Outcome::Removed);
        }
        return Ok((mirroring, None));
    }

    let Mirror { route, markers, .. } = mirroring.mirror.as_ref();
    if route.is_in_any(Path::new(""), &busy) {
        return Ok((mirroring, None));
    }
    markers.take_back_above(Path::new(""))?;
    for refusal in &refusals {
        markers.take_back_above(below(route.input.path(), &refusal.table))?;
    }
    remove_outdated(&strays.outdated, rest, &mirroring, reporter)?;
    let mut tables = Tables::new(mirroring.clone(), rest, &[refusals, busy].concat());
    tables.finish_idle(reporter)?;
    Ok((mirroring, Some(tables)))
}

/// A file that cannot be reached is left out. Its conversion will report it.
fn versions_of(files: &[DataFile]) -> HashMap<PathBuf, Version> {
    let mut versions = HashMap::new();
    for file in files {
        if let Ok(version) = file.entry.version() {
            versions.insert(file.path().to_owned(), version);
        }
    }
    versions
}

/// Whether an earlier run has converted one of these inputs into this place, with whatever options.
fn has_earlier_output(dataset: &Dataset, route: &Route) -> bool {
    let is_converted =
        |file: &DataFile| match Stamp::found_in(&route.output.join(&file.relative).entry()?)? {
            Some(stamp) => stamp.is_made_from(&file.entry),
            None => Ok(false),
        };
    dataset
        .files
        .iter()
        .any(|file| is_converted(file).unwrap_or(false))
}

/// Removes `outputs`, and with them the directories that the input no longer has.
fn remove_outdated(
    outputs: &[(Entry, Version)],
    rest: &Listing,
    mirroring: &Mirroring,
    reporter: &mut Reporter,
) -> Result<()> {
    let Mirror { route, markers, .. } = mirroring.mirror.as_ref();
    let in_input: HashSet<&Path> = rest
        .directories
        .iter()
        .map(|directory| below(route.input.path(), directory))
        .collect();
    for (output, version) in outputs {
        let relative = below(route.output.path(), output.path());
        mirroring.lock.check()?;
        markers.take_back_above(relative)?;
        output.location.remove_version(version)?;
        let is_gone =
            |directory: &&Path| !directory.as_os_str().is_empty() && !in_input.contains(directory);
        for directory in relative.ancestors().skip(1).take_while(is_gone) {
            route.output.join(directory).remove_empty_directory();
        }
        reporter.tell(output.path(), Outcome::Removed);
    }
    Ok(())
}
