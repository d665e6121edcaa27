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
    let config = SessionConfig::new().with_target_partitions(2);
    SessionContext::new_with_config(
        config.set_bool("datafusion.execution.parquet.pushdown_filters", pushdown),
    )
}

fn rebasing_session(pushdown: bool) -> SessionContext {
    let context = session(pushdown);
    parquet_rebase::datafusion::register(&context, ReadOptions::new()).unwrap();
    context
}

async fn run(context: &SessionContext, sql: &str) -> Result<String> {
    Ok(pretty_format_batches(&context.sql(sql).await?.collect().await?)?.to_string())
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

/// 400 rows in stored order: across the Julian 1000-02-29, across the 1582 gap, and modern. `rebase` maps each value.
fn rows(first_id: i32, rebases: bool) -> RecordBatch {
    let starts = [LEAP_DAY - 12, -141_439, -719_164, 18_000];
    let quarter_days = || {
        (0..400).map(|row| i64::from(starts[[2, 0, 1, 3][row / 100]]) * 4 + row as i64 % 100 + 2)
    };
    let day = |quarters: i64| {
        if rebases {
            hybrid_to_proleptic_days((quarters / 4) as i32)
        } else {
            (quarters / 4) as i32
        }
    };
    let at = |quarters: i64| {
        if rebases {
            hybrid_to_proleptic_micros(quarters * DAY / 4, &zone(LOS_ANGELES))
        } else {
            quarters * DAY / 4
        }
    };
    let (day, at) = (
        days(quarter_days().map(day)),
        micros(quarter_days().map(at)),
    );
    let list = ListArray::new(
        Field::new_list_field(day.data_type().clone(), true).into(),
        OffsetBuffer::from_repeated_length(1, 400),
        day.clone(),
        None,
    );
    let map =
        MapArray::new_from_strings(["k"; 400].into_iter(), &day, &Vec::from_iter(0..=400)).unwrap();
    let nested = StructArray::from(batch([
        ("n", ints(0..400)),
        ("at", at.clone()),
        ("map", Arc::new(map.clone())),
    ]));
    batch([
        ("id", ints(first_id..first_id + 400)),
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

/// Files of three generations of Spark, by their paths in a partitioned table, each with its corrected twin.
fn files_and_twins() -> Vec<(String, Bytes, Bytes)> {
    // Our writer stores INT96 under its own marks, so the version in the footer is made that of Spark 2.
    let as_given = WriteOptions::new().with_timestamp_type(TimestampType::Int96);
    let mut int96 = write_with(&rows(0, false), as_given, paged(marked(&[])))
        .unwrap()
        .to_vec();
    let version = int96
        .windows(5)
        .rposition(|bytes| bytes == b"3.5.0")
        .unwrap();
    int96[version..version + 5].copy_from_slice(b"2.4.8");
    let legacy = store(&rows(400, false), paged(legacy_in(LOS_ANGELES)));
    let corrected = store(&rows(800, true), paged(marked(&[("version", "4.3.0")])));
    let with_twin = |(number, file)| {
        (
            format!("p={number}/f.parquet"),
            file,
            store(&rows(number * 400, true), marked(&[])),
        )
    };
    (0..)
        .zip([int96.into(), legacy, corrected])
        .map(with_twin)
        .collect()
}

const IN_LOS_ANGELES: &str = "OPTIONS (time_zone 'America/Los_Angeles')";
