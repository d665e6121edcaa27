//! The first half of a repair, which writes nothing: it finds the affected files, and decides which may be rewritten.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::rewrite::refusals;
use crate::dataset::run::{Outcome, Reporter};
use crate::dataset::table::{DataFile, ReplaceMode, TableSet};
use crate::dataset::tasks::{Affected, Finding, Survey};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

/// Returns the files that have to change, in the order of their paths, and reports all others.
pub(super) fn survey(
    task: &Survey,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<Vec<(DataFile, Affected)>> {
    let tables = executor.dataset.found.tables.as_deref();
    for roots in tables.iter().flat_map(|tables| {
        tables
            .roots
            .chunk_by(|left, right| left.table == right.table)
    }) {
        if let Some(error) = tables.and_then(|tables| tables.open_question_of(&roots[0])) {
            reporter.tell(roots[0].entry.path(), Outcome::Failed(error));
        }
    }
    let is_settled = |file: &&DataFile| {
        let mut owners = tables
            .iter()
            .flat_map(|tables| tables.tables_at(file.path()));
        owners.all(|(_, table)| table.plan.open_question.is_none())
    };
    let files: Vec<_> = executor
        .dataset
        .files
        .iter()
        .filter(is_settled)
        .map(|file| Assignment::new(file.clone(), (), None))
        .collect();
    let mut affected = Vec::new();
    let mut other_zones = HashSet::new();
    executor.for_each(task, &files, |position, result| {
        let file = &files[position].file;
        let (finding, facts) = result.unwrap_or_else(|error| (Finding::Done(Outcome::Failed(error)), None));
        reporter.keep_facts(file, facts);
        match finding {
            Finding::Done(outcome) => reporter.tell_file(file, outcome),
            Finding::Affected(finding) => affected.push((file.clone(), finding)),
            // Two clusters may have written one warehouse, so this is no failure.
            Finding::RepairedIn(zone) => {
                reporter.tell_file(file, Outcome::AlreadyDone);
                let message = format!("this was repaired in {zone}, not in the zone of this run, and stays as it is");
                if other_zones.insert((file.table(), zone)) {
                    let warning = Warning::new(WarningKind::RepairedInOtherZone, file.path(), message);
                    reporter.warn(warning.with_advice("if that zone was wrong, restore the original and repair it with this `time_zone`"));
                }
            }
        }
        Ok(())
    })?;
    affected.sort_by(|(left, _), (right, _)| left.path().cmp(right.path()));
    Ok(affected)
}

/// Takes out of `affected` the tables and the files that have to stay as they are, and reports why.
pub(super) fn hold_back(
    affected: &mut Vec<(DataFile, Affected)>,
    executor: &Executor,
    reporter: &mut Reporter,
) {
    // Few files have a sentinel, but one cluster most likely wrote them all. So one file's doubt about the zone of the
    // run counts for every table that lacks a zone of its own.
    let takes_zone_of_run = |file: &DataFile| {
        file.naming
            .as_ref()
            .is_none_or(|naming| naming.settings.time_zones.is_empty())
    };
    let witness = affected
        .iter()
        .find(|(file, finding)| finding.contradicts_zone && takes_zone_of_run(file))
        .map(|(file, _)| file.path().to_owned());
    let mut refused_tables = BTreeMap::new();
    for (file, finding) in affected.iter() {
        let refusal = match &file.table.replace_mode {
            ReplaceMode::Unsupported(refusal) => Some(refusal),
            _ => finding.refusal.as_ref(),
        };
        if let Some(refusal) = refusal {
            refused_tables
                .entry(file.table().to_owned())
                .or_insert_with(|| refusal.clone());
        }
    }
    if let Some(tables) = executor
        .dataset
        .found
        .tables
        .as_ref()
        .filter(|_| !executor.options.ignores_table_definitions)
    {
        hold_back_for_definitions(
            affected,
            tables,
            executor.options.write.is_legacy(),
            reporter,
        );
    }
    affected.retain(|(file, _)| !refused_tables.contains_key(file.table()));
    for (table, error) in refused_tables {
        reporter.tell(&table, Outcome::Failed(error));
    }
    affected.retain(|(file, finding)| {
        let doubt = witness
            .as_deref()
            .filter(|_| finding.rests_on_zone && takes_zone_of_run(file));
        let error = doubt
            .map(|witness| refusals::held_back(file.path(), witness))
            .or(finding.failure.clone());
        error
            .map(|error| reporter.tell_file(file, Outcome::Failed(error)))
            .is_none()
    });
}

/// Takes out the files of each listed table that its catalog would make engines read wrongly afterwards.
fn hold_back_for_definitions(
    affected: &mut Vec<(DataFile, Affected)>,
    tables: &TableSet,
    is_to_legacy: bool,
    reporter: &mut Reporter,
) {
    let mut changing = BTreeMap::new();
    for (file, finding) in affected.iter() {
        for (position, table) in tables.tables_at(file.path()) {
            let (_, columns) = changing.entry(position).or_insert((table, HashSet::new()));
            columns.extend(finding.changing_columns.iter().map(String::as_str));
        }
    }
    let mut held_back = HashSet::new();
    for (position, (table, columns)) in changing {
        if let Some(error) = table.objection_to_changing(&Vec::from_iter(columns), is_to_legacy) {
            reporter.tell(Path::new(&table.location), Outcome::Failed(error));
            held_back.insert(position);
        }
    }
    affected.retain(|(file, _)| {
        !tables
            .tables_at(file.path())
            .any(|(table, _)| held_back.contains(&table))
    });
}
