//! `parquet`'s own writer settings hold while we rebase. A file with INT96 columns is written
//! by other code than a file without, so each test covers both.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use parquet_rebase::parquet::arrow::arrow_reader::{self as plain, ArrowReaderOptions};
use parquet_rebase::parquet::arrow::arrow_writer::{
    InMemoryPageStore, PageKey, PageStore, PageStoreArgs, PageStoreFactory,
};
use parquet_rebase::parquet::errors::Result;
use parquet_rebase::parquet::file::properties::WriterProperties;
use parquet_rebase::parquet::schema::parser::parse_message_type;
use parquet_rebase::parquet::schema::types::SchemaDescriptor;
use parquet_rebase::{ArrowWriter, ArrowWriterOptions, RebaseMode, TimestampType, WriteOptions};

use crate::support::*;

fn repeated(day: i32, at: i64, count: usize) -> RecordBatch {
    batch([
        ("day", days(vec![day; count])),
        ("at", micros(vec![at; count])),
    ])
}

fn proleptic_rows(count: usize) -> RecordBatch {
    repeated(PROLEPTIC_DAY, PROLEPTIC_MICROS, count)
}

fn legacy_options(timestamp_type: TimestampType) -> ArrowWriterOptions {
    ArrowWriterOptions::new().with_rebase_options(for_spark().with_timestamp_type(timestamp_type))
}

/// Writes `rows` this many `times`.
fn write_repeatedly(rows: &RecordBatch, times: usize, options: ArrowWriterOptions) -> Bytes {
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
    for _ in 0..times {
        writer.write(rows).unwrap();
    }
    writer.into_inner().unwrap().into()
}

/// Checks with plain `parquet` that `file` stores `count` rows of Spark's hybrid numbers.
#[track_caller]
fn assert_stores_hybrid_rows(file: &Bytes, count: usize) {
    // Unless it is asked for microseconds, `parquet` reads INT96 as nanoseconds, which overflow.
    let in_micros = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    let schema = Schema::new(vec![
        Field::new("day", DataType::Date32, true),
        Field::new("at", in_micros, true),
    ]);
    let options = ArrowReaderOptions::new().with_schema(schema.into());
    let builder =
        plain::ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options);

    let stored = collect(builder.unwrap().build().unwrap()).unwrap();
    let expected = repeated(HYBRID_DAY, HYBRID_MICROS, count);
    assert_eq!(stored.columns(), expected.columns());
}

#[test]
fn a_supplied_parquet_schema_is_the_files_schema() {
    // These options name no timestamp type, so only the schema can ask for INT96.
    let legacy = WriteOptions::new()
        .with_datetime_rebase_mode(RebaseMode::Legacy)
        .with_int96_rebase_mode(RebaseMode::Legacy)
        .with_output_time_zone(zone(LOS_ANGELES));
    for timestamp_field in ["int96 at", "int64 at (TIMESTAMP(MICROS, true))"] {
        let text = format!(
            "message supplied {{ optional int32 day (DATE) = 7; optional {timestamp_field}; }}"
        );
        let schema = Arc::new(parse_message_type(&text).unwrap());
        let options = ArrowWriterOptions::new()
            .with_rebase_options(legacy.clone())
            .with_parquet_schema(SchemaDescriptor::new(schema.clone()));
        let file = write_repeatedly(&proleptic_rows(1), 1, options);

        let footer = open(&file).stored_metadata().clone();
        assert_eq!(footer.file_metadata().schema(), schema.as_ref());
        assert_stores_hybrid_rows(&file, 1);
    }
}

/// Makes page stores that note which columns have put a page in them.
#[derive(Debug, Default)]
struct RecordingFactory {
    columns_with_pages: Arc<Mutex<BTreeSet<String>>>,
}

struct RecordingStore {
    column: String,
    columns_with_pages: Arc<Mutex<BTreeSet<String>>>,
    pages: InMemoryPageStore,
}

impl PageStoreFactory for RecordingFactory {
    fn create(&self, args: &PageStoreArgs<'_>) -> Result<Box<dyn PageStore>> {
        Ok(Box::new(RecordingStore {
            column: args.column_descriptor().name().to_owned(),
            columns_with_pages: self.columns_with_pages.clone(),
            pages: InMemoryPageStore::default(),
        }))
    }
}

impl PageStore for RecordingStore {
    fn put(&mut self, page: Bytes) -> Result<PageKey> {
        let mut columns = self.columns_with_pages.lock().unwrap();
        columns.insert(self.column.clone());
        self.pages.put(page)
    }

    fn take(&mut self, key: PageKey) -> Result<Bytes> {
        self.pages.take(key)
    }
}

#[test]
fn the_page_store_gets_the_pages_that_parquet_encodes() {
    let rows = batch([("id", ints([1])), ("day", days([PROLEPTIC_DAY]))]);
    for (options, expected) in [
        (ArrowWriterOptions::new(), vec!["day", "id"]),
        (legacy_options(TimestampType::Micros), vec!["id"]),
    ] {
        let factory = Arc::new(RecordingFactory::default());
        let file = write_repeatedly(&rows, 1, options.with_page_store_factory(factory.clone()));

        let columns = factory.columns_with_pages.lock().unwrap();
        assert_eq!(Vec::from_iter(columns.iter()), expected);
        assert_eq!(read(&file).columns(), rows.columns());
    }
}

#[test]
fn row_groups_end_near_the_limit_on_their_bytes() {
    const MAX_BYTES: usize = 40_000;
    const BATCH_ROWS: usize = 1000;
    const BATCHES: usize = 20;

    for timestamp_type in [TimestampType::Micros, TimestampType::Int96] {
        // Without a dictionary each row takes 12 or 16 bytes, so the limit is reached many times.
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(false)
            .set_max_row_group_bytes(Some(MAX_BYTES));
        let options = legacy_options(timestamp_type).with_properties(properties.build());
        let file = write_repeatedly(&proleptic_rows(BATCH_ROWS), BATCHES, options);

        let footer = open(&file).stored_metadata().clone();
        let (_last, full_groups) = footer.row_groups().split_last().unwrap();
        assert!(!full_groups.is_empty(), "{timestamp_type:?}");
        // The writers go by an estimate of the size.
        let near_the_limit = MAX_BYTES * 8 / 10..MAX_BYTES * 12 / 10;
        for group in full_groups {
            let size = group.compressed_size() as usize;
            assert!(near_the_limit.contains(&size), "{timestamp_type:?}: {size}");
        }
        assert_stores_hybrid_rows(&file, BATCH_ROWS * BATCHES);
    }
}
