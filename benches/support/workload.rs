//! Seeded values, and files laid out as Spark lays them out by default.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::{DataType, Int64Type, SchemaRef};
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReaderBuilder as PlainBuilder,
};
use parquet_rebase::parquet::basic::Compression;
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet_rebase::{ArrowWriter, ArrowWriterOptions, TimeZone, TimestampType, WriteOptions};

pub const ROWS: usize = 20_000_000;
pub const BATCH_ROWS: usize = 8192;
/// A day in microseconds.
pub const DAY: i64 = 86_400_000_000;
pub const ZONE: &str = "America/Los_Angeles";
/// From 0001-01-02 to September 1582.
const ANCIENT_DAYS: Range<i64> = -719_161..-141_450;
/// From 1970 to 2030.
const MODERN_DAYS: Range<i64> = 0..22_000;
/// Midnight of 0001-01-01 in Los Angeles.
const SENTINEL: i64 = -62_135_568_422_000_000;
const PAGE_ROWS: usize = 20_000;
const ROW_GROUP_BYTES: usize = 128 << 20;
/// About what one of the texts in [`table`] takes in a page.
const TEXT_BYTES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Date,
    Micros,
    Int96,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    Modern,
    /// One value in a hundred is 0001-01-01.
    Sentinels,
    SortedAncient,
    ShuffledAncient,
}

pub fn zone() -> TimeZone {
    ZONE.parse().unwrap()
}

pub fn legacy(storage: Storage) -> WriteOptions {
    in_storage(WriteOptions::for_spark_2_4(zone()), storage)
}

pub fn in_storage(options: WriteOptions, storage: Storage) -> WriteOptions {
    let timestamp_type = match storage {
        Storage::Int96 => TimestampType::Int96,
        Storage::Date | Storage::Micros => TimestampType::Micros,
    };
    options.with_timestamp_type(timestamp_type)
}

/// A column of proleptic dates or timestamps. Equal arguments give equal values.
pub fn temporal(storage: Storage, values: Values, rows: usize) -> ArrayRef {
    let mut random = fastrand::Rng::with_seed(storage as u64);
    let step = (ANCIENT_DAYS.end - ANCIENT_DAYS.start) * DAY / rows as i64;
    let instants = (0..rows as i64).map(|row| match values {
        Values::Sentinels if random.u8(..100) == 0 => SENTINEL,
        Values::Modern | Values::Sentinels => {
            random.i64(MODERN_DAYS.start * DAY..MODERN_DAYS.end * DAY)
        }
        Values::SortedAncient => ANCIENT_DAYS.start * DAY + row * step + random.i64(0..step),
        Values::ShuffledAncient => random.i64(ANCIENT_DAYS.start * DAY..ANCIENT_DAYS.end * DAY),
    });
    match storage {
        Storage::Date => Arc::new(Date32Array::from_iter_values(
            instants.map(|at| at.div_euclid(DAY) as i32),
        )),
        _ => Arc::new(TimestampMicrosecondArray::from_iter_values(instants).with_timezone("UTC")),
    }
}

fn random_texts(random: &mut fastrand::Rng, rows: usize, distinct: u32) -> ArrayRef {
    let texts = (0..rows).map(|_| format!("item {}", random.u32(..distinct)));
    Arc::new(StringArray::from(texts.collect::<Vec<_>>()))
}

/// One of five kinds of column that have nothing to rebase, by its `position` in the table.
fn filler_column(random: &mut fastrand::Rng, rows: usize, position: usize) -> ArrayRef {
    match position % 5 {
        0 => random_texts(random, rows, 200),
        1 => random_texts(random, rows, u32::MAX),
        2 => {
            let small = (0..rows).map(|_| random.i32(0..1000));
            Arc::new(Int32Array::from_iter_values(small))
        }
        3 => {
            let large = (0..rows).map(|_| random.i64(0..1 << 40));
            Arc::new(Int64Array::from_iter_values(large))
        }
        _ => {
            let fractions = (0..rows).map(|_| random.f64());
            Arc::new(Float64Array::from_iter_values(fractions))
        }
    }
}

/// `columns`, and then texts, integers and floats up to `width`. They are named `c0`, `c1` and so on.
pub fn table(mut columns: Vec<ArrayRef>, width: usize) -> RecordBatch {
    let rows = columns[0].len();
    let mut random = fastrand::Rng::with_seed(7);
    for position in columns.len()..width {
        columns.push(filler_column(&mut random, rows, position));
    }

    let named = columns
        .into_iter()
        .enumerate()
        .map(|(number, array)| (format!("c{number}"), array, true));
    RecordBatch::try_from_iter_with_nullable(named).unwrap()
}

/// A table of one [`temporal`] column.
pub fn one_column(storage: Storage, values: Values, rows: usize) -> RecordBatch {
    table(vec![temporal(storage, values, rows)], 1)
}

/// A [`table`] that starts with a [`temporal`] column for each of `storages`.
pub fn mixed_table(storages: &[Storage], values: Values, rows: usize, width: usize) -> RecordBatch {
    let mut columns = Vec::new();
    for storage in storages {
        columns.push(temporal(*storage, values, rows));
    }
    table(columns, width)
}

/// Without the nulls.
pub fn numbers(array: &dyn Array) -> Vec<i64> {
    let integers = cast(array, &DataType::Int64).unwrap();
    integers
        .as_primitive::<Int64Type>()
        .iter()
        .flatten()
        .collect()
}

/// Spark gives up a column's dictionary unless it makes the first page smaller.
fn keeps_dictionary(array: &dyn Array) -> bool {
    let page = cast(&array.slice(0, array.len().min(PAGE_ROWS)), &DataType::Utf8).unwrap();
    let distinct = page.as_string::<i32>().iter().collect::<HashSet<_>>().len();
    let value_bits = array.data_type().primitive_width().unwrap_or(TEXT_BYTES) * 8;
    let index_bits = distinct.ilog2() as usize + 1;

    let with_dictionary = distinct * value_bits + page.len() * index_bits;
    let without_dictionary = page.len() * value_bits;
    with_dictionary < without_dictionary
}

/// Snappy, pages of 20,000 rows, row groups of 128 MiB, and no statistics for INT96.
pub fn like_spark(rows: &RecordBatch, storage: Storage) -> WriterPropertiesBuilder {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_max_row_group_row_count(None)
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
    for (field, array) in rows.schema().fields().iter().zip(rows.columns()) {
        let path = || field.name().as_str().into();
        properties = properties.set_column_dictionary_enabled(path(), keeps_dictionary(array));
        if storage == Storage::Int96 && matches!(field.data_type(), DataType::Timestamp(..)) {
            properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::None);
        }
    }
    properties
}

pub fn batches(rows: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    (0..rows.num_rows())
        .step_by(BATCH_ROWS)
        .map(|start| rows.slice(start, BATCH_ROWS.min(rows.num_rows() - start)))
}

pub fn write(
    sink: impl Write + Send,
    rows: &RecordBatch,
    options: WriteOptions,
    properties: WriterPropertiesBuilder,
) {
    let options = ArrowWriterOptions::new()
        .with_rebase_options(options)
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(sink, rows.schema(), options).unwrap();
    for batch in batches(rows) {
        writer.write(&batch).unwrap();
    }
    writer.close().unwrap();
}

/// Writes with `parquet`'s own writer, and discards the output.
pub fn write_plain(rows: &RecordBatch, properties: WriterPropertiesBuilder) {
    let properties = Some(properties.build());
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(std::io::sink(), rows.schema(), properties).unwrap();
    for batch in batches(rows) {
        writer.write(&batch).unwrap();
    }
    writer.close().unwrap();
}

pub fn write_file(
    path: &Path,
    rows: &RecordBatch,
    options: WriteOptions,
    properties: WriterPropertiesBuilder,
) {
    write(File::create(path).unwrap(), rows, options, properties);
}

pub fn write_legacy(path: &Path, rows: &RecordBatch, storage: Storage) {
    write_file(path, rows, legacy(storage), like_spark(rows, storage));
}

pub fn read_ours(path: &Path) -> impl Iterator<Item = RecordBatch> + use<> {
    let reader =
        parquet_rebase::ParquetRecordBatchReader::try_new(File::open(path).unwrap(), BATCH_ROWS);
    reader.unwrap().map(Result::unwrap)
}

/// Without a `schema`, INT96 comes back as nanoseconds.
pub fn read_plain(
    path: &Path,
    schema: Option<SchemaRef>,
) -> impl Iterator<Item = RecordBatch> + use<> {
    let mut options = ArrowReaderOptions::new();
    if let Some(schema) = schema {
        options = options.with_schema(schema);
    }
    let builder = PlainBuilder::try_new_with_options(File::open(path).unwrap(), options).unwrap();
    builder
        .with_batch_size(BATCH_ROWS)
        .build()
        .unwrap()
        .map(Result::unwrap)
}

pub fn count_rows(batches: impl Iterator<Item = RecordBatch>) -> usize {
    batches
        .map(|batch| std::hint::black_box(batch).num_rows())
        .sum()
}

/// Checks that `found` has exactly the rows of `expected`, without printing millions of them.
pub fn assert_holds(found: impl Iterator<Item = RecordBatch>, expected: &RecordBatch) {
    let mut done = 0;
    for batch in found {
        assert!(
            batch.columns() == expected.slice(done, batch.num_rows()).columns(),
            "wrong values from row {done} on"
        );
        done += batch.num_rows();
    }
    assert_eq!(done, expected.num_rows());
}
