//! Each query on legacy files gives what stock DataFusion gives on their corrected twins.

mod old_writers;
mod queries;
#[cfg(feature = "__test-extras")]
mod s3;
#[cfg(feature = "__test-extras")]
mod serialized;
mod tables;
mod writes;

use std::path::Path;
use std::sync::Arc;

use ::datafusion::error::Result;
use ::datafusion::prelude::{SessionConfig, SessionContext};
use bytes::Bytes;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::buffer::OffsetBuffer;
use parquet_rebase::arrow::datatypes::Field;
use parquet_rebase::arrow::util::display::array_value_to_string;
use parquet_rebase::arrow::util::pretty::pretty_format_batches;
use parquet_rebase::calendar::{hybrid_to_proleptic_days, hybrid_to_proleptic_micros};
use parquet_rebase::parquet::file::properties::WriterPropertiesBuilder;
use parquet_rebase::{ReadOptions, TimestampType, WriteOptions};

use crate::support::*;

fn session(pushdown: bool) -> SessionContext {
    let config = SessionConfig::new()
        .with_target_partitions(2)
        .set_bool("datafusion.execution.parquet.pushdown_filters", pushdown);
    SessionContext::new_with_config(config)
}

fn rebasing_session(pushdown: bool) -> SessionContext {
    let context = session(pushdown);
    parquet_rebase::datafusion::register(&context, ReadOptions::new()).unwrap();
    context
}

/// The result of `sql`, printed as a table.
async fn run(context: &SessionContext, sql: &str) -> Result<String> {
    let batches = context.sql(sql).await?.collect().await?;
    Ok(pretty_format_batches(&batches)?.to_string())
}

async fn assert_result_mentions(context: &SessionContext, sql: &str, part: &str) {
    let table = run(context, sql).await.unwrap();
    assert!(
        table.contains(part),
        "{sql} does not give {part:?}:\n{table}"
    );
}

/// The first column of a query's result, as text.
async fn first_column(context: &SessionContext, sql: &str) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for batch in context.sql(sql).await?.collect().await? {
        for row in 0..batch.num_rows() {
            values.push(array_value_to_string(batch.column(0), row)?);
        }
    }
    Ok(values)
}

async fn create(context: &SessionContext, name: &str, location: &Path, clauses: &str) {
    let sql = format!(
        "CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION '{}' {clauses}",
        location.display()
    );
    run(context, &sql).await.unwrap();
}

fn put(path: &Path, file: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, file).unwrap();
}

const FILE_ROWS: i32 = 400;

#[derive(Clone, Copy)]
enum Calendar {
    Hybrid,
    Proleptic,
}

/// Ascending times in the hybrid calendar, in quarters of a day. There are a hundred each in the
/// year 1, across the Julian 1000-02-29, across the 1582 gap, and in 2019.
fn hybrid_quarter_days() -> Vec<i64> {
    const GAP_END: i32 = -141_427;
    const APRIL_2019: i32 = 18_000;

    let mut quarters = Vec::new();
    for first_day in [HYBRID_DAY, LEAP_DAY - 12, GAP_END - 12, APRIL_2019] {
        let noon = i64::from(first_day) * 4 + 2;
        quarters.extend(noon..noon + 100);
    }
    quarters
}

/// The rows of one file: [`hybrid_quarter_days`] as dates and as timestamps, plain and nested.
fn rows(first_id: i32, calendar: Calendar) -> RecordBatch {
    let los_angeles = zone(LOS_ANGELES);
    let mut day_values = Vec::new();
    let mut instants = Vec::new();
    for quarters in hybrid_quarter_days() {
        let day = (quarters / 4) as i32;
        let at = quarters * DAY / 4;
        match calendar {
            Calendar::Hybrid => {
                day_values.push(day);
                instants.push(at);
            }
            Calendar::Proleptic => {
                day_values.push(hybrid_to_proleptic_days(day));
                instants.push(hybrid_to_proleptic_micros(at, &los_angeles));
            }
        }
    }
    let day = days(day_values);
    let at = micros(instants);

    let list = ListArray::new(
        Field::new_list_field(day.data_type().clone(), true).into(),
        OffsetBuffer::from_repeated_length(1, day.len()),
        day.clone(),
        None,
    );
    let keys = std::iter::repeat_n("k", day.len());
    let one_entry_each = Vec::from_iter(0..=day.len() as u32);
    let map = MapArray::new_from_strings(keys, &day, &one_entry_each).unwrap();
    let nested = StructArray::from(batch([
        ("n", ints(0..FILE_ROWS)),
        ("at", at.clone()),
        ("map", Arc::new(map.clone())),
    ]));
    batch([
        ("id", ints(first_id..first_id + FILE_ROWS)),
        ("day", day),
        ("at", at),
        ("list", Arc::new(list)),
        ("s", Arc::new(nested)),
        ("m", Arc::new(map)),
    ])
}

/// Four row groups of ten pages.
fn paged(properties: WriterPropertiesBuilder) -> WriterPropertiesBuilder {
    properties
        .set_max_row_group_row_count(Some(100))
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10)
}

fn by_spark_2(first_id: i32) -> Bytes {
    // Only our writer stores INT96. It leaves these values as they are, and marks the file as
    // corrected, so the version in the footer is then made that of Spark 2.
    let as_given = WriteOptions::new().with_timestamp_type(TimestampType::Int96);
    let file = write_with(
        &rows(first_id, Calendar::Hybrid),
        as_given,
        paged(marked(&[])),
    );
    let mut file = file.unwrap().to_vec();
    let version = file
        .windows(5)
        .rposition(|bytes| bytes == b"3.5.0")
        .unwrap();
    file[version..version + 5].copy_from_slice(b"2.4.8");
    file.into()
}

fn by_legacy_spark_3(first_id: i32) -> Bytes {
    store(
        &rows(first_id, Calendar::Hybrid),
        paged(legacy_in(LOS_ANGELES)),
    )
}

fn by_spark_4(first_id: i32) -> Bytes {
    let properties = paged(marked(&[("version", "4.3.0")]));
    store(&rows(first_id, Calendar::Proleptic), properties)
}

/// A corrected file with the same rows, which stock DataFusion reads right.
fn twin(first_id: i32) -> Bytes {
    store(&rows(first_id, Calendar::Proleptic), marked(&[]))
}

/// Files of three generations of Spark, by their paths in a partitioned table, each with its twin.
fn files_and_twins() -> Vec<(String, Bytes, Bytes)> {
    let mut files = Vec::new();
    for (partition, write_file) in (0..).zip([by_spark_2, by_legacy_spark_3, by_spark_4]) {
        let path = format!("p={partition}/f.parquet");
        let first_id = partition * FILE_ROWS;
        files.push((path, write_file(first_id), twin(first_id)));
    }
    files
}

const IN_LOS_ANGELES: &str = "OPTIONS (time_zone 'America/Los_Angeles')";
