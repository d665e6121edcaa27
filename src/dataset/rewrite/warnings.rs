//! Notices what a right conversion may still break, which only the user can judge.

use std::path::Path;

use super::codec::Codec;
use super::pipeline::Written;
use super::plan::RewritePlan;
use super::refusals::change_of_definition;
use crate::dataset::file::{BUCKET_REMEDY, is_named_as_bucket};
use crate::dataset::inspect::{ColumnReport, Storage};
use crate::dataset::warning::{Warning, WarningKind};
use crate::policy::{Decision, Reason, RebaseMode};

pub(super) fn about_types(plan: &RewritePlan, written: &Written) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |kind, message: &str, advice| {
        warnings.push(Warning::new(kind, plan.file.path(), message).with_advice(advice))
    };
    // Hive cannot read a table by its files if only a log knows their columns.
    let is_for_hive = plan.file.table.columns().is_none() && plan.name_mapping.is_none();
    if written.drops_int96 && is_for_hive && plan.spec.as_wall_clocks.is_none() {
        let message = "INT96 becomes a 64-bit timestamp, which Hive 2 cannot read and Impala shifts by its zone";
        warn(
            WarningKind::Int96Dropped,
            message,
            "set `timestamp_type` to int96 to keep it",
        );
    }
    if let Some(codec @ (Codec::Zstd | Codec::Brotli)) = plan.context.options.compression
        && plan.write.for_spark_2_4
    {
        let message = format!("a stock Spark 2.4 cannot read {codec}");
        warn(
            WarningKind::RareCodec,
            &message,
            "leave `compression` out unless your cluster has it",
        );
    }
    if written.has_avro_micros && plan.write.is_legacy() {
        let message = "Hive 1 reads Avro's timestamps in microseconds as garbage";
        warn(
            WarningKind::AvroMicros,
            message,
            "set `timestamp_type` to millis for it",
        );
    }
    warnings
}

/// A mode applies to every file without a Spark version, and so also to those that were right as they were.
pub(super) fn about_overridden_calendar(plan: &RewritePlan) -> Option<Warning> {
    let (options, footer_keys) = (&plan.reading.rebase, plan.input.footer_keys());
    let chosen = Decision::new(&footer_keys, options);
    let by_writer = Decision::new(&footer_keys, &options.by_footer_alone());
    let is_overridden = |is_int96: bool| {
        chosen.of(is_int96) == (RebaseMode::Legacy, Reason::Options)
            && by_writer.of(is_int96).0 == RebaseMode::Corrected
    };
    if !is_overridden(false) && !is_overridden(true) {
        return None;
    }
    let report = plan.file.inspect(options, 1).ok()?;
    let is_moved = |column: &ColumnReport| {
        column.misread > 0 && is_overridden(column.storage == Storage::Int96)
    };
    let message = "its writer uses the proleptic calendar, but a rebase mode takes it for legacy and moves its ancient values";
    let advice = "set `unknown_calendar` in place of the modes, and `copied_from_legacy` if it is a copy of a legacy file";
    let warning = Warning::new(WarningKind::OverriddenCalendar, plan.file.path(), message);
    report
        .columns
        .iter()
        .any(is_moved)
        .then(|| warning.with_advice(advice))
}

/// Reminds of the change once the files are repaired.
pub(super) fn about_table_definition(plan: &RewritePlan) -> Option<Warning> {
    let change = change_of_definition(&plan.input, plan.context).filter(|_| plan.is_in_place())?;
    Some(Warning::new(
        WarningKind::TableDefinition,
        plan.file.path(),
        change,
    ))
}

/// Spark finds a row's bucket by the hash of its stored key, and a file's bucket by its name.
pub(super) fn about_buckets(plan: &RewritePlan) -> Option<Warning> {
    let file = plan.file;
    if !is_named_as_bucket(file.path())
        || !file
            .inspect(&plan.reading.rebase, 1)
            .ok()?
            .changes_values(&plan.write)
    {
        return None;
    }
    let message = format!("values changed in a file that is named as a bucket; {BUCKET_REMEDY}");
    Some(Warning::new(
        WarningKind::ChangedBuckets,
        file.path(),
        message,
    ))
}

/// `names` are those of the attributes that `original` has, and its successor or its backup lacks.
pub(crate) fn about_lost_attributes(original: &Path, mut names: Vec<String>) -> Option<Warning> {
    names.sort();
    names.dedup();
    let message = format!(
        "the repaired file or its backup lacks what could not be read or carried over: {}",
        names.join(", ")
    );
    (!names.is_empty()).then(|| Warning::new(WarningKind::AttachmentsLeftBehind, original, message))
}
