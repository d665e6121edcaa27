//! Notices what a right conversion may still break, which only the user can judge.

use std::path::Path;

use super::pipeline::Written;
use super::setup::Rewrite;
use crate::avro::container::Header;
use crate::dataset::convert::options::ConvertOptions;
use crate::dataset::file::{BUCKET_REMEDY, Hint, InputFile, is_named_as_bucket};
use crate::dataset::inspect::{ColumnReport, FileReport, Storage};
use crate::dataset::rewrite::codec::Codec;
use crate::dataset::source::Dataset;
use crate::dataset::table::DataFile;
use crate::dataset::warning::{Warning, WarningKind};
use crate::error::{Error, ErrorKind};
use crate::policy::{Decision, ReadOptions, Reason, RebaseMode, WriteOptions};

const ANOTHER_ZONE: &str = "set `time_zone` to the name of the writer's zone, repair each cluster's files separately with `include`, or insist with `trust_time_zone`";

pub(crate) fn about_types(
    input: &Path,
    written: &Written,
    options: &ConvertOptions,
) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if written.drops_int96 && options.write.as_wall_clocks.is_none() {
        let message = "INT96 becomes a 64-bit timestamp, which Hive 2 cannot read and Impala shifts by its zone; \
                       set `timestamp_type` to int96 to keep it";
        warnings.push(Warning::new(WarningKind::Int96Dropped, input, message));
    }
    if let Some(codec @ (Codec::Zstd | Codec::Brotli)) = options.compression
        && options.write.for_spark_2_4
    {
        let message = format!(
            "a stock Spark 2.4 cannot read {codec}; leave `compression` out unless your cluster has it"
        );
        warnings.push(Warning::new(WarningKind::RareCodec, input, message));
    }
    if written.has_avro_micros && options.write.is_legacy() {
        let message = "Hive 1 reads Avro's timestamps in microseconds as garbage; set `timestamp_type` to millis for it";
        warnings.push(Warning::new(WarningKind::AvroMicros, input, message));
    }
    warnings
}

/// A mode applies to every file without a Spark version, and so also to those that were right as they were.
pub(super) fn about_overridden_calendar(rewrite: &Rewrite) -> Option<Warning> {
    let options = &rewrite.read_options;
    let decide = |options| {
        rewrite
            .input
            .with_footer_keys(|footer_keys| Decision::new(footer_keys, options))
            .ok()
    };
    let without_modes = options.by_footer_alone();
    let (chosen, by_writer) = (decide(options)?, decide(&without_modes)?);
    let is_overridden = |is_int96: bool| {
        chosen.of(is_int96) == (RebaseMode::Legacy, Reason::Options)
            && by_writer.of(is_int96).0 == RebaseMode::Corrected
    };
    if !is_overridden(false) && !is_overridden(true) {
        return None;
    }
    let report = rewrite.file.inspect(options, 1).ok()?;
    let is_moved = |column: &ColumnReport| {
        column.misread > 0 && is_overridden(column.storage == Storage::Int96)
    };
    let message = "its writer uses the proleptic calendar, but a rebase mode takes it for legacy and moves its ancient values; \
                   set `unknown_calendar` in place of the modes, and `copied_from_legacy` if it is a copy of a legacy file";
    let warning = Warning::new(
        WarningKind::OverriddenCalendar,
        rewrite.file.path(),
        message,
    );
    report.columns.iter().any(is_moved).then_some(warning)
}

/// A catalog chooses the reader and the types of a table, whatever its files say. This is what has to change in it.
fn change_of_definition(
    dataset: &Dataset,
    input: &InputFile,
    options: &ConvertOptions,
) -> Option<&'static str> {
    if dataset.reading.wall_clock {
        Some(
            "its timestamps become wall clocks, so its table's definition has to declare them as TIMESTAMP_NTZ; \
        as TIMESTAMP, Spark would shift them by its zone",
        )
    } else if !options.write.is_legacy() && may_be_read_by_hives_serde(input) {
        Some(
            "if Hive made its table STORED AS AVRO, Spark reads it through Hive's SerDe, which ignores the calendar and \
        gets repaired values wrong; give Spark its own reader with CREATE TABLE new_name USING avro LOCATION 'the directory', \
        and MSCK REPAIR TABLE if it has partitions",
        )
    } else {
        None
    }
}

/// Holds a table back until the user has taken care of its definition.
pub(crate) fn refusal_for_definition(
    dataset: &Dataset,
    file: &DataFile,
    input: &InputFile,
    options: &ConvertOptions,
    changes_values: bool,
) -> Option<Error> {
    // A list of tables says how each is read.
    let is_open = dataset.reading.wall_clock || (changes_values && file.naming.is_none());
    if options.ignores_table_definitions || !is_open {
        return None;
    }
    let error = Error::new(
        ErrorKind::Unsupported,
        change_of_definition(dataset, input, options)?,
    );
    Some(error.with_advice(
        "set `ignore_table_definitions` once you have seen to that, or if no catalog has the table",
    ))
}

/// Reminds of the change once the files are repaired.
pub(super) fn about_table_definition(rewrite: &Rewrite) -> Option<Warning> {
    let change = change_of_definition(rewrite.dataset, &rewrite.input, &rewrite.options)
        .filter(|_| rewrite.options.is_in_place)?;
    Some(Warning::new(
        WarningKind::TableDefinition,
        rewrite.file.path(),
        change,
    ))
}

fn may_be_read_by_hives_serde(input: &InputFile) -> bool {
    /// Spark's own writer calls its record so, and Hive calls it after the table.
    const SPARKS_RECORD: &str = "topLevelRecord";

    let InputFile::Avro(input) = input else {
        return false;
    };
    Header::read(&mut input.reader_at(0)).is_ok_and(|header| !header.schema.contains(SPARKS_RECORD))
}

/// Spark finds a row's bucket by the hash of its stored key, and a file's bucket by its name.
pub(crate) fn about_buckets(
    dataset: &Dataset,
    file: &DataFile,
    write: &WriteOptions,
) -> Option<Warning> {
    if !is_named_as_bucket(file.path())
        || !changes_values(&file.inspect(&dataset.reading.rebase, 1).ok()?, write)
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

/// Whether the file of this `report` would store other numbers if it were written with `write`.
pub(crate) fn changes_values(report: &FileReport, write: &WriteOptions) -> bool {
    !changing_columns(report, write).is_empty()
}

pub(crate) fn changing_columns<'a>(
    report: &'a FileReport,
    write: &WriteOptions,
) -> Vec<&'a ColumnReport> {
    let has_same_zone = report.decision.time_zone() == write.output_time_zone.as_ref();
    let changes = |column: &&ColumnReport| {
        let output_mode = match column.storage {
            Storage::Int96 => write.int96_mode(),
            _ => write.datetime_rebase_mode,
        };
        if output_mode != RebaseMode::Legacy {
            return column.misread > 0;
        }
        let is_stored_alike =
            column.mode == RebaseMode::Legacy && (column.storage == Storage::Date || has_same_zone);
        column.ancient > 0 && !is_stored_alike
    };
    report.columns.iter().filter(changes).collect()
}

/// `lost_attributes` names what is attached to `original`, but not to its successor or its backup.
pub(crate) fn about_attachments(
    original: &Path,
    mut lost_attributes: Vec<String>,
) -> Option<Warning> {
    lost_attributes.sort();
    lost_attributes.dedup();
    if lost_attributes.is_empty() {
        return None;
    }
    // Between backticks, a name from the file would be taken for an option.
    let names = lost_attributes.join(", ").replace('`', "'");
    let message = format!(
        "the repaired file or its backup lacks what could not be read or carried over: {names}"
    );
    Some(Warning::new(
        WarningKind::AttachmentsLeftBehind,
        original,
        message,
    ))
}

/// Few writers ran at a fixed offset. In the zone that has that offset today, ancient timestamps are minutes off.
pub(super) fn refuse_offset_as_zone(rewrite: &Rewrite) -> Result<(), Error> {
    let options = &rewrite.read_options;
    if options.trust_time_zone
        || !options
            .time_zone()
            .is_some_and(|zone| zone.is_bare_offset())
    {
        return Ok(());
    }
    refusal_of_zone(&rewrite.file.inspect(options, 1)?, options).map_or(Ok(()), Err)
}

/// Why the file of this `report` must not be converted in the zone of `options`.
pub(crate) fn refusal_of_zone(report: &FileReport, options: &ReadOptions) -> Option<Error> {
    if report.hints.contains(&Hint::OtherZone) {
        return report.contradiction.clone();
    }
    let is_doubtful = report.hints.contains(&Hint::OffsetAsZone) && !options.trust_time_zone;
    is_doubtful.then(|| {
        Error::new(ErrorKind::InvalidOption, Hint::OffsetAsZone.to_string())
            .with_advice(ANOTHER_ZONE)
    })
}

/// For a `file` whose values rest on a zone on which `witness` casts doubt.
pub(crate) fn held_back(file: &Path, witness: &Path) -> Error {
    let message = format!(
        "this is left as it is, because {} casts doubt on the time zone",
        witness.display()
    );
    Error::new(ErrorKind::InvalidOption, message)
        .with_advice(ANOTHER_ZONE)
        .in_file(file)
}
