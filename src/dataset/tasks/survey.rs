//! Finds out whether a repair has to rewrite a file. It writes nothing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::task::{FileTask, TaskKind};
use crate::dataset::file::{Hint, InputFile};
use crate::dataset::inspect::{ColumnReport, FileReport, Storage};
use crate::dataset::rewrite::outdated::is_outdated_output;
use crate::dataset::rewrite::stamp::Stamp;
use crate::dataset::rewrite::{Purpose, RewritePlan, Settings, options_in_place, refusals};
use crate::dataset::run::{Context, Outcome};
use crate::dataset::table::DataFile;
use crate::error::{Error, Result};
use crate::policy::{ReadOptions, RebaseMode, WriteOptions};

#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    /// Iceberg's own type is microseconds, and pyiceberg takes INT96 for nanoseconds. So a value that overflows those counts.
    pub is_for_iceberg: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Finding {
    /// The file needs no work.
    Done(Outcome),
    /// The file needs no work, but an earlier repair rebased it in this other zone.
    RepairedIn(String),
    Affected(Affected),
}

/// What is known about a file that has to be rewritten.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Affected {
    /// Set if the file's table has to stay as it is.
    pub refusal: Option<Error>,
    /// Whether the refusal is that the file contradicts the zone in the options.
    pub contradicts_zone: bool,
    /// Whether the output would be another in another zone.
    pub rests_on_zone: bool,
    /// In a dry run, the error that the real run would meet among the file's values.
    pub failure: Option<Error>,
    /// Whether Spark will read other values from the new file than it does from this one.
    pub changes_data: bool,
    /// The columns that will store other numbers.
    pub changing_columns: Vec<String>,
}

impl FileTask for Survey {
    const KIND: TaskKind = TaskKind::Survey;
    type Input = ();
    /// With the facts for the record of the run.
    type Output = (Finding, Option<Value>);

    fn run(
        &self,
        file: &DataFile,
        _: Option<&DataFile>,
        (): &(),
        context: &Context,
    ) -> Result<Self::Output> {
        context.with_options_of(file, |context| survey(file, self.is_for_iceberg, context))
    }
}

fn survey(
    file: &DataFile,
    is_for_iceberg: bool,
    context: &Context,
) -> Result<(Finding, Option<Value>)> {
    let input = InputFile::peek(&file.entry)?;
    let stamp = Stamp::in_file(&input);
    let read_options = options_in_place(&context.reading.rebase, stamp.as_ref());
    let settings = Settings::new(context.reading, context.options, true);
    if stamp
        .as_ref()
        .is_some_and(|stamp| stamp.settings == settings && !stamp.is_outdated)
    {
        return Ok((
            Finding::Done(Outcome::AlreadyDone),
            facts_for_record(file, &read_options, context),
        ));
    }
    let report = file.inspect(&read_options, context.threads)?;
    let finding = match judge(
        file,
        &input,
        &report,
        &read_options,
        is_for_iceberg,
        context,
    )? {
        Some(affected) => Finding::Affected(affected),
        None => finding_if_unchanged(stamp.as_ref(), &report, &read_options),
    };
    Ok((
        finding,
        context
            .options
            .on_record
            .is_some()
            .then(|| facts_in(&report, context)),
    ))
}

/// `None` if the file can stay as it is.
fn judge(
    file: &DataFile,
    input: &InputFile,
    report: &FileReport,
    read_options: &ReadOptions,
    is_for_iceberg: bool,
    context: &Context,
) -> Result<Option<Affected>> {
    let write = &context.options.write;
    let plan = || RewritePlan::new(file, Purpose::Replace, context);
    let changes_values = report.changes_values(write);
    let needs_new_keys = !changes_values && needs_new_keys(file, report, read_options, write)?;
    let has_int96 = report
        .columns
        .iter()
        .any(|column| column.storage == Storage::Int96);
    let may_change_types = write.timestamp_type.is_some()
        || write.for_spark_2_4
        || write.zoneless_as_wall_clock
        || context.reading.wall_clock;
    let partition_refusal = refusals::of_partition(file, write);
    let must_change = changes_values
        || report.decision.is_contradicted()
        || report.regains_instants
        || (has_int96 && report.decision.int96_wall_clocks.is_some())
        || needs_new_keys
        || (is_for_iceberg && report.overflows_nanos())
        || is_outdated_output(input)
        || partition_refusal.is_some()
        || (may_change_types && plan()?.changes_storage(report)?);

    // At a fixed offset, timestamps from 1582 to 1899 seem to need no change. So the zone counts for such a file too.
    let zone_matters = must_change || report.hints.contains(&Hint::OffsetAsZone);
    let zone_refusal = refusals::of_zone(report, read_options).filter(|_| zone_matters);
    if !must_change && zone_refusal.is_none() {
        return Ok(None);
    }
    let mut affected = Affected {
        contradicts_zone: zone_refusal.is_some(),
        refusal: zone_refusal
            .or(report.contradiction.clone())
            .or(partition_refusal)
            .or_else(|| refusals::of_table_definition(file, input, changes_values, context))
            .map(|error| error.in_file(file.path())),
        // Spark goes by a footer only if that has its version. It reads any other file as its session says.
        changes_data: ((changes_values || needs_new_keys) && !report.has_spark_version)
            || read_options.ignore_footer
            || read_options.replace_invalid_utf8
            || read_options.int96_timestamp_conversion
            || write.allow_truncation,
        changing_columns: changing_columns(report, context),
        rests_on_zone: report.rests_on_given_zone(context.reading.wall_clock),
        failure: None,
    };
    if affected.refusal.is_none() && context.options.dry_run && lacks_calendar_or_zone(report) {
        affected.failure = plan()?
            .write(std::io::sink())
            .err()
            .map(|error| error.in_file(file.path()));
    }
    Ok(Some(affected))
}

/// What the record says about an input. `None` without a record, or if the file cannot be read.
pub(super) fn facts_for_record(
    file: &DataFile,
    read_options: &ReadOptions,
    context: &Context,
) -> Option<Value> {
    context.options.on_record.as_ref()?;
    Some(facts_in(
        &file.inspect(read_options, context.threads).ok()?,
        context,
    ))
}

fn facts_in(report: &FileReport, context: &Context) -> Value {
    let mut facts = report.decision_as_json();
    facts["rows"] = report.rows.into();
    facts["misread"] = report.misread().into();
    facts["changed_columns"] = json!(changing_columns(report, context));
    facts
}

/// The columns in which a conversion stores other numbers.
fn changing_columns(report: &FileReport, context: &Context) -> Vec<String> {
    let changes = |column: &&ColumnReport| {
        let changes_clock = match column.storage {
            Storage::Date => false,
            Storage::Int96 if report.decision.int96_wall_clocks.is_some() => true,
            _ => context.reading.wall_clock,
        };
        changes_clock || report.rebases(column, &context.options.write)
    };
    report
        .columns
        .iter()
        .filter(changes)
        .map(|column| column.path.clone())
        .collect()
}

/// Whether readers would change or doubt the right values of a file, since they lack the options that it is read with.
fn needs_new_keys(
    file: &DataFile,
    report: &FileReport,
    read: &ReadOptions,
    write: &WriteOptions,
) -> Result<bool> {
    if report.columns.iter().all(|column| column.ancient == 0) {
        return Ok(false);
    }
    if !write.is_legacy() {
        return Ok(file.inspect(&ReadOptions::new(), 1)?.is_affected());
    }
    // The old readers go by their own zone, and by no footer key.
    Ok(read.ignore_footer
        && file
            .inspect(&read.by_footer_alone(), 1)?
            .changes_values(write))
}

fn finding_if_unchanged(
    stamp: Option<&Stamp>,
    report: &FileReport,
    options: &ReadOptions,
) -> Finding {
    let Some(stamp) = stamp.filter(|stamp| stamp.settings.is_in_place) else {
        return Finding::Done(Outcome::Unaffected);
    };
    let has_ancient_instants = report
        .columns
        .iter()
        .any(|column| column.ancient > 0 && column.storage != Storage::Date);
    match (stamp.given_zone(), options.time_zone()) {
        (Some(then), Some(now)) if has_ancient_instants && then != now => {
            Finding::RepairedIn(then.to_string())
        }
        _ => Finding::Done(Outcome::AlreadyDone),
    }
}

fn lacks_calendar_or_zone(report: &FileReport) -> bool {
    let mut misread = report.columns.iter().filter(|column| column.misread > 0);
    misread.any(|column| {
        column.mode == RebaseMode::Exception
            || (column.storage != Storage::Date && report.decision.time_zone().is_none())
    })
}
