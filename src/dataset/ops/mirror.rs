//! Converts a dataset into another place: a file into a file, and a directory or a list of tables into a directory.

use std::path::Path;

use super::other_zone::require_choice_if_sentinels_move;
use crate::dataset::executor::{Assignment, Executor};
use crate::dataset::publish::mirror::Mirror;
use crate::dataset::publish::refusal;
use crate::dataset::run::{LockGuard, Outcome, Reporter};
use crate::dataset::table::refuse_logged;
use crate::dataset::tasks::{Convert, Destination};
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::Result;

pub(super) fn mirror(
    output: &Path,
    executor: &mut Executor,
    reporter: &mut Reporter,
) -> Result<()> {
    let (dataset, options) = (executor.dataset, executor.options);
    reporter.account_for_every_file();
    options.check_fits(&dataset.reading)?;
    dataset.refuse_unused_patterns(false)?;
    let output = executor.locate(output)?;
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
    let tables = dataset
        .tables()
        .map_err(|error| error.in_file(output.path()))?;
    require_choice_if_sentinels_move(executor)?;
    let mut lock = None;
    if tables.is_list() {
        tables.refuse_overlap(&output)?;
        refuse_logged(&output, &dataset.found.request.probes)?;
        if !options.dry_run {
            output.create_plain_directory()?;
        }
        lock = LockGuard::take(&output, true, None, options, reporter)?;
    } else {
        dataset.require_files()?;
    }

    // Each table's mirrors, and how many of them have to become whole before it gets its `_SUCCESS`.
    let mut mirrors: Vec<(Vec<Mirror>, usize)> = Vec::new();
    let refusals_within = if tables.is_list() {
        &[]
    } else {
        dataset.found.refusals.as_slice()
    };
    for roots in tables
        .roots
        .chunk_by(|left, right| left.table == right.table)
    {
        if let Some(error) = tables.open_question_of(&roots[0]) {
            reporter.tell(roots[0].entry.path(), Outcome::Failed(error));
            continue;
        }
        let mut of_table = Vec::new();
        for root in roots {
            options.check_not_cancelled()?;
            match Mirror::begin(
                root,
                &output.join(&root.in_copies),
                refusals_within,
                lock.as_ref(),
                options,
                reporter,
            ) {
                Ok(mirror) => of_table.push(mirror),
                Err(error) => reporter.fail_root(root.entry.path(), error)?,
            }
            // If the table's own directory has failed, its old `_SUCCESS` may still be there.
            if of_table.is_empty() {
                break;
            }
        }
        if roots[0].lacks_partitions {
            let message =
                "its mirror gets no _SUCCESS, as a listed partition is missing or skipped";
            reporter.warn(Warning::new(
                WarningKind::IncompleteTable,
                roots[0].entry.path(),
                message,
            ));
        }
        let whole = of_table.iter().filter(|mirror| mirror.is_whole).count();
        let roots_left = roots.len() + usize::from(roots[0].lacks_partitions) - whole;
        if roots_left == 0 {
            of_table[0].write_marker(Path::new(""))?;
        }
        mirrors.push((of_table, roots_left));
    }
    reporter.tell_refusals(&dataset.found.refusals);

    let (mut files, mut owners) = (Vec::new(), Vec::new());
    for (table, (of_table, _)) in mirrors.iter().enumerate() {
        for (root, mirror) in of_table.iter().enumerate() {
            for file in &mirror.files {
                let destination = Destination::Mirror {
                    output: mirror.route.output.path().to_owned(),
                    marked_directories: mirror.marked_above(&file.relative),
                };
                files.push(Assignment::new(
                    file.clone(),
                    destination,
                    mirror.lock.clone(),
                ));
                owners.push((table, root));
            }
        }
    }
    executor.for_each(&Convert::default(), &files, |position, result| {
        let (file, (table, root)) = (&files[position].file, owners[position]);
        let converted = result.unwrap_or_else(|error| Outcome::Failed(error).into());
        let has_failed = matches!(converted.outcome, Outcome::Failed(_));
        reporter.keep_facts(file, converted.facts);
        reporter.tell_file(file, converted.outcome);

        let (of_table, roots_left) = &mut mirrors[table];
        let mut outcome = of_table[root].file_is_done(&file.relative, has_failed, reporter);
        *roots_left -= usize::from(of_table[root].is_whole);
        if *roots_left == 0 {
            outcome = of_table[0].write_marker(Path::new(""));
        }
        outcome.or_else(|error| reporter.fail_root(of_table[root].root.entry.path(), error))
    })
}
