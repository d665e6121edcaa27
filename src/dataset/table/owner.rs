//! Finds the table that a path belongs to. Every input, output, backup and deletion is checked here.

use std::path::Component;

use super::logs::LogKind;
use super::names::{is_part_of_table, name_of};
use crate::dataset::store::Location;
use crate::error::{ErrorKind, Result};

pub(crate) struct Owner {
    /// The table's directory, with links followed.
    pub directory: Location,
    pub log: Option<LogKind>,
}

/// The nearest table with a log that is `directory` or holds it. Without one, the table is the nearest directory that is no
/// partition. `directory` need not exist.
pub(crate) fn owner_of(directory: &Location) -> Result<Owner> {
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
    if let Some(owner) = first_with_a_log(&candidates)? {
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

/// Fails if a log owns `directory`. That holds the size and the bounds of each file, which any change behind it makes wrong.
pub(crate) fn refuse_logged(directory: &Location) -> Result<Owner> {
    let owner = owner_of(directory)?;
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

fn first_with_a_log(directories: &[Location]) -> Result<Option<Owner>> {
    let mut questions = Vec::new();
    for directory in directories {
        questions.extend(LogKind::ALL.map(|kind| (directory, kind)));
    }
    // In a store each question is a request, so they are all asked at once.
    let answers: Vec<Result<bool>> = std::thread::scope(|scope| {
        let mut asked = Vec::new();
        for &(directory, kind) in &questions {
            let ask = move || kind.is_in(directory);
            let thread = directory
                .is_remote()
                .then(|| std::thread::Builder::new().spawn_scoped(scope, ask));
            asked.push((thread.and_then(Result::ok), ask));
        }
        let answers = asked.into_iter().map(|(thread, ask)| match thread {
            Some(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            None => ask(),
        });
        answers.collect()
    });

    for ((directory, kind), answer) in questions.into_iter().zip(answers) {
        match answer {
            Ok(true) => {
                return Ok(Some(Owner {
                    directory: directory.clone(),
                    log: Some(kind),
                }));
            }
            // A user may well be let into one directory alone.
            Err(error) if error.kind() != ErrorKind::Denied => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}
