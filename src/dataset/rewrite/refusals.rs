//! The reasons not to rewrite a file that could be rewritten.

use std::path::Path;

use parquet_rebase_core::internal::days::{FIRST_GREGORIAN_DAY, FIRST_MISSING_DAY};

use crate::calendar::Label;
use crate::dataset::file::{Hint, InputFile};
use crate::dataset::inspect::FileReport;
use crate::dataset::run::Context;
use crate::dataset::table::DataFile;
use crate::dataset::table::names::partitions_of;
use crate::error::{Error, ErrorKind};
use crate::policy::{ReadOptions, RebaseMode, WriteOptions};

const ANOTHER_ZONE: &str = "set `time_zone` to the name of the writer's zone, or to those of several writers, or insist with `trust_time_zone`";

/// A partition's value is in its path, which a conversion never changes.
pub(crate) fn of_partition(file: &DataFile, write: &WriteOptions) -> Option<Error> {
    if write.datetime_rebase_mode != RebaseMode::Legacy || write.allow_moved_labels {
        return None;
    }
    let values = file.naming.as_ref().map_or_else(
        || partitions_of(&file.relative),
        |naming| naming.partition.clone(),
    );
    for (column, value) in values {
        if let Some(label) = value.and_then(|text| text.parse::<Label>().ok())
            && (FIRST_MISSING_DAY..FIRST_GREGORIAN_DAY).contains(&label.days())
        {
            let message = format!(
                "the hybrid calendar lacks the partition value {label}, so Spark 2.4 would show another day"
            );
            let error = Error::new(ErrorKind::Lossy, message).in_column(&column);
            return Some(
                error.with_advice("rename the partition, or accept that with `allow_moved_labels`"),
            );
        }
    }
    None
}

/// Why the file of this `report` must not be converted in the zone of `options`.
pub(crate) fn of_zone(report: &FileReport, options: &ReadOptions) -> Option<Error> {
    if report.hints.contains(&Hint::OtherZone) {
        return report.contradiction.clone();
    }
    // Few writers ran at a fixed offset. In the zone that has that offset today, ancient timestamps are minutes off.
    let is_doubtful = report.hints.contains(&Hint::OffsetAsZone) && !options.trust_time_zone;
    is_doubtful.then(|| {
        Error::new(ErrorKind::InvalidOption, Hint::OffsetAsZone.to_string())
            .with_advice(ANOTHER_ZONE)
    })
}

/// For a `file` whose values rest on a zone that the timestamps in `witness` contradict.
pub(crate) fn held_back(file: &Path, witness: &Path) -> Error {
    let message = format!(
        "skipped, because the timestamps in {} contradict the time zone",
        witness.display()
    );
    Error::new(ErrorKind::InvalidOption, message)
        .with_advice(ANOTHER_ZONE)
        .in_file(file)
}

/// Holds a table back until the user has taken care of its definition.
pub(crate) fn of_table_definition(
    file: &DataFile,
    input: &InputFile,
    changes_values: bool,
    context: &Context,
) -> Option<Error> {
    // A catalog's list says how each table is read, and a Delta table has its definition in its log.
    let is_in_a_catalog = file
        .naming
        .as_ref()
        .is_some_and(|naming| naming.is_from_a_catalog);
    let is_unknown = context.reading.wall_clock || (changes_values && !is_in_a_catalog);
    if context.options.ignores_table_definitions || !is_unknown || file.logged.is_some() {
        return None;
    }
    let error = Error::new(
        ErrorKind::Unsupported,
        change_of_definition(input, context)?,
    );
    Some(error.with_advice(
        "set `ignore_table_definitions` once you have seen to that, or if no catalog has the table",
    ))
}

/// A catalog chooses the reader and the types of a table, whatever its files say. This is what a repair needs changed there.
pub(super) fn change_of_definition(input: &InputFile, context: &Context) -> Option<&'static str> {
    /// Spark's own writer calls its record so, and Hive calls it after the table.
    const SPARKS_RECORD: &str = "topLevelRecord";

    match input {
        _ if context.reading.wall_clock => Some(
            "its timestamps become wall clocks, so its table's definition has to declare them as TIMESTAMP_NTZ; \
             as TIMESTAMP, Spark would shift them by its zone",
        ),
        InputFile::Avro(file)
            if !context.options.write.is_legacy()
                && !file.header.schema.contains(SPARKS_RECORD) =>
        {
            Some(
                "if Hive made its table STORED AS AVRO, Spark reads it through Hive's SerDe, which ignores the calendar and \
             gets repaired values wrong; give Spark its own reader with CREATE TABLE new_name USING avro LOCATION 'the directory', \
             and MSCK REPAIR TABLE if it has partitions",
            )
        }
        _ => None,
    }
}
