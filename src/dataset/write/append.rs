//! Checks that new rows fit the files that a table has already.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ArrowReaderOptions;

use super::TableWriter;
use crate::arrays::leaves;
use crate::dataset::file::{InputFile, about_file};
use crate::dataset::store::{Entry, Location};
use crate::dataset::table::names::{below, partitions_of};
use crate::error::{Error, ErrorKind, Result};
use crate::footer::stored::Stored;
use crate::policy::{RebaseMode, WriteOptions};
use crate::reader::ArrowReaderMetadata;
use crate::reader::opened_file::OpenedFile;
use crate::writer::ArrowWriter;

/// A larger table is judged by this many files, spread evenly.
const MOST_FILES_OPENED: usize = 32;

pub(super) fn check_fits(writer: &TableWriter, table: &Location, files: &[Entry]) -> Result<()> {
    let partition_columns: Vec<String> = writer
        .partition_columns
        .iter()
        .map(|column| writer.schema.field(*column).name().to_lowercase())
        .collect();
    for file in files {
        let directories = partitions_of(below(table.path(), file.path()));
        let existing: Vec<String> = directories
            .iter()
            .map(|(name, _)| name.to_lowercase())
            .collect();
        if existing != partition_columns {
            let message = format!(
                "the table is partitioned by {existing:?}, and the new rows by {partition_columns:?}"
            );
            return Err(mismatch(message)
                .with_advice("set `partition_cols` to the table's")
                .in_file(file.path()));
        }
    }

    let by_parquet_types = || ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let schema = Arc::new(writer.schema.project(&writer.stored_columns)?);
    let empty_file = ArrowWriter::try_new_with_options(Vec::new(), schema, writer.options.clone())?
        .into_inner()?;
    let new =
        OpenedFile::load(&Bytes::from(empty_file), by_parquet_types())?.plan(&Default::default())?;
    for file in files
        .iter()
        .step_by(files.len().div_ceil(MOST_FILES_OPENED).max(1))
    {
        about_file(file.path(), || {
            let InputFile::Parquet(old) = InputFile::open(
                file.open()?,
                by_parquet_types(),
                Default::default(),
                &Default::default(),
            )?
            else {
                return Err(mismatch(
                    "the table is Avro, and the new files would be Parquet".to_owned(),
                )
                .with_advice("choose another place"));
            };
            check_columns(&old.metadata, &new, &partition_columns)?;
            check_calendar(&old.metadata, &writer.options.rebase)
        })?;
    }
    Ok(())
}

fn mismatch(message: String) -> Error {
    Error::new(ErrorKind::SchemaMismatch, message)
}

/// By the path of each leaf in lower case: its type, and how many lists or maps hold it.
fn leaf_types(file: &ArrowReaderMetadata) -> HashMap<String, Vec<(DataType, i16)>> {
    let mut types: HashMap<String, Vec<_>> = HashMap::new();
    for (leaf, column) in leaves::of(file.schema().fields())
        .iter()
        .zip(file.parquet_schema().columns())
    {
        // Spark reads millis, micros and INT96 as one type.
        let data_type = match leaf.value_type() {
            DataType::Timestamp(TimeUnit::Millisecond, zone) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            other => other.clone(),
        };
        types
            .entry(leaf.path.to_lowercase())
            .or_default()
            .push((data_type, column.max_rep_level()));
    }
    types
}

/// The new rows may have further columns.
fn check_columns(
    old: &ArrowReaderMetadata,
    new: &ArrowReaderMetadata,
    partition_columns: &[String],
) -> Result<()> {
    let new_types = leaf_types(new);
    let spell = |types: &[(DataType, i16)]| {
        let names = types.iter().map(|(data_type, depth)| {
            format!(
                "{}{data_type}",
                "list of ".repeat(depth.unsigned_abs().into())
            )
        });
        Vec::from_iter(names).join(" and ")
    };
    let mut old_types = Vec::from_iter(leaf_types(old));
    old_types.sort_by(|(left, _), (right, _)| left.cmp(right));
    for (path, expected) in old_types {
        let message = match new_types.get(&path) {
            Some(found) if *found == expected => continue,
            None if partition_columns.contains(&path) => continue,
            Some(found) => format!(
                "the table has it as {}, and the new rows as {}",
                spell(&expected),
                spell(found)
            ),
            None => "the table has it, and the new rows do not".to_owned(),
        };
        return Err(mismatch(message)
            .with_advice("give the rows the table's columns and types")
            .in_column(&path));
    }
    Ok(())
}

fn check_calendar(old: &ArrowReaderMetadata, write: &WriteOptions) -> Result<()> {
    let decision = old.decision();
    for column in old.parquet_schema().columns() {
        let Some(stored) = Stored::of(column) else {
            continue;
        };
        let is_int96 = stored == Stored::Int96;
        let new_mode = if is_int96 {
            write.int96_mode()
        } else {
            write.datetime_rebase_mode
        };
        let (message, advice) = match (decision.of(is_int96).0, new_mode) {
            (RebaseMode::Legacy, RebaseMode::Auto | RebaseMode::Corrected) => (
                "the table is in the hybrid calendar, and the new rows would be in the proleptic one".to_owned(),
                "set `for_spark_2_4` and `output_time_zone`, or repair the table first",
            ),
            (RebaseMode::Corrected, RebaseMode::Legacy) => (
                "the table is in the proleptic calendar, and the new rows would be in the hybrid one".to_owned(),
                "leave the legacy options out, or convert the table first",
            ),
            (RebaseMode::Exception, RebaseMode::Auto) => (
                "the table does not record its calendar".to_owned(),
                "set `datetime_rebase_mode` to the table's: legacy or corrected",
            ),
            (RebaseMode::Legacy, RebaseMode::Legacy) => match (decision.time_zone(), &write.output_time_zone) {
                (Some(old_zone), Some(new_zone)) if stored != Stored::Date && old_zone != new_zone => (
                    format!("the table was written for {old_zone}, and the new rows would be for {new_zone}"),
                    "set `output_time_zone` to the table's",
                ),
                _ => continue,
            },
            _ => continue,
        };
        return Err(mismatch(message)
            .with_advice(advice)
            .in_column(&column.path().string()));
    }
    Ok(())
}
