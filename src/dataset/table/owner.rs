//! Finds the table that a path belongs to. Every input, output, backup and deletion is checked here.

use std::path::Component;

use super::logs::LogKind;
use super::names::{is_part_of_table, name_of};
use super::probes::Probes;
use crate::dataset::parallel;
use crate::dataset::store::Location;
use crate::error::Result;

pub(crate) struct Owner {
    /// The table's directory, with links followed.
    pub directory: Location,
    pub log: Option<LogKind>,
}

/// The nearest table with a log that is `directory` or holds it. Without one, the table is the nearest directory that is no
/// partition. `directory` need not exist.
pub(crate) fn owner_of(directory: &Location, probes: &Probes) -> Result<Owner> {
    let real = directory.with_path(directory.real_path()?);
    let mut candidates = with_all_above(real.clone());
    // A log may name a file by a path that leads out of its table through a link.
    let spelled = directory.with_path(directory.portable_path()?);
    if !directory.is_remote()
        && !spelled
            .path()
            .components()
            .any(|part| part == Component::ParentDir)
    {
        candidates.extend(with_all_above(spelled));
    }
    if let Some(owner) = first_with_a_log(&candidates, probes)? {
        return Ok(owner);
    }

    let mut table = real;
    while is_part_of_table(&name_of(table.path()))
        && let Some(parent) = table.parent()
    {
        table = parent;
    }
    Ok(Owner {
        directory: table,
        log: None,
    })
}

/// Rejects a directory inside a table with a log. The log records sizes and statistics, which a direct write would invalidate.
pub(crate) fn refuse_logged(directory: &Location, probes: &Probes) -> Result<Owner> {
    let owner = owner_of(directory, probes)?;
    match owner.log {
        Some(kind) => Err(kind.refusal(
            owner.directory.path(),
            "name the table's own directory as the input, and no part of it as an output",
        )),
        None => Ok(owner),
    }
}

fn with_all_above(directory: Location) -> Vec<Location> {
    std::iter::successors(Some(directory), Location::parent).collect()
}

fn first_with_a_log(directories: &[Location], probes: &Probes) -> Result<Option<Owner>> {
    let questions: Vec<_> = directories
        .iter()
        .flat_map(|directory| LogKind::ALL.map(|kind| (directory, kind)))
        .collect();
    // In a store each open question is a request, so those are all asked at once.
    let is_request = |(directory, kind): &&(&Location, LogKind)| {
        directory.is_remote() && probes.known(&directory.join(kind.directory())).is_none()
    };
    let threads = questions.iter().filter(is_request).count();
    let answers = parallel::try_map(questions, threads, |(directory, kind)| {
        let has_log = probes.exists(&directory.join(kind.directory()), || kind.is_in(directory));
        Ok(has_log.map(|has_log| {
            has_log.then(|| Owner {
                directory: directory.clone(),
                log: Some(kind),
            })
        }))
    })?;
    answers.into_iter().find_map(Result::transpose).transpose()
}
