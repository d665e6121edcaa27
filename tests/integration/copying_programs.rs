//! Programs that copy or reopen a legacy file, and are right on plain `parquet`. With our types, each is right or fails.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::parquet::arrow::arrow_reader::{self as plain, ArrowReaderOptions};
use parquet_rebase::parquet::column::writer::ColumnCloseResult;
use parquet_rebase::parquet::data_type::Int32Type;
use parquet_rebase::parquet::errors::Result;
use parquet_rebase::parquet::file::metadata::{
    KeyValue, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet_rebase::parquet::file::properties::WriterProperties;
use parquet_rebase::parquet::file::statistics::Statistics;
use parquet_rebase::parquet::file::writer::SerializedFileWriter;
use parquet_rebase::{
    ArrowReaderMetadata, ArrowWriter, ArrowWriterOptions, Error, ErrorKind,
    ParquetRecordBatchReaderBuilder, ReadOptions, RebaseMode, WriteOptions,
};

use crate::support::*;

const DAYS: [i64; 2] = [PROLEPTIC_DAY as i64, 0];

fn legacy_days() -> Bytes {
    store(
        &batch([("day", days([HYBRID_DAY, 0]))]),
        legacy_in("UTC").set_bloom_filter_enabled(true),
    )
}

fn writer_like(footer: &ParquetMetaData) -> SerializedFileWriter<Vec<u8>> {
    let file = footer.file_metadata();
    let properties =
        WriterProperties::builder().set_key_value_metadata(file.key_value_metadata().cloned());
    SerializedFileWriter::new(
        Vec::new(),
        file.schema_descr().root_schema_ptr(),
        Arc::new(properties.build()),
    )
    .unwrap()
}

fn spliced(file: &Bytes, footer: &ParquetMetaData) -> Result<Bytes> {
    let mut writer = writer_like(footer);
    let mut group = writer.next_row_group()?;
    let chunk = footer.row_group(0).column(0);
    let closed = ColumnCloseResult {
        bytes_written: chunk.compressed_size() as u64,
        rows_written: footer.row_group(0).num_rows() as u64,
        metadata: chunk.clone(),
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    group.append_column(file, closed)?;
    group.close()?;
    Ok(writer.into_inner()?.into())
}

fn day_bounds(group: &RowGroupMetaData, leaf: usize) -> [i64; 2] {
    let Some(Statistics::Int32(days)) = group.column(leaf).statistics() else {
        panic!("there are no statistics");
    };
    [days.min_opt(), days.max_opt()].map(|bound| i64::from(*bound.unwrap()))
}

fn reopened(file: &Bytes, footer: ParquetMetaData) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let metadata = ArrowReaderMetadata::try_new(Arc::new(footer), Default::default()).unwrap();
    ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata)
}

#[test]
fn rows_that_are_written_with_the_keys_of_metadata_stay_right() {
    let builder = open(&legacy_days());
    let mut writer = writer_like(builder.metadata());
    let read_days = values(&collect(builder.build().unwrap()).unwrap()["day"]);
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let numbers = Vec::from_iter(read_days.iter().map(|day| *day as i32));
    column
        .typed::<Int32Type>()
        .write_batch(&numbers, Some(&[1, 1]), None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();

    let copy = Bytes::from(writer.into_inner().unwrap());
    assert_eq!(values(&read(&copy)["day"]), DAYS);
    assert_eq!(footer_key(&copy, "org.apache.spark.legacyDateTime"), None);
}

#[test]
fn chunks_are_spliced_by_the_stored_footer_alone() {
    let file = legacy_days();
    let builder = open(&file);
    spliced(&file, builder.metadata()).unwrap_err();
    assert_eq!(
        values(&read(&spliced(&file, builder.stored_metadata()).unwrap())["day"]),
        DAYS
    );

    let modern = store(&batch([("day", days([0, 1]))]), legacy_in("UTC"));
    assert_eq!(
        values(&read(&spliced(&modern, open(&modern).metadata()).unwrap())["day"]),
        [0, 1]
    );
}

#[test]
fn a_file_that_is_reopened_from_metadata_keeps_its_bounds_and_its_options() {
    let file = load("spark-2.4.8-int96.parquet");
    let first = open(&file).with_rebase_options(in_los_angeles()).unwrap();
    let mut footer = first.metadata().as_ref().clone();
    for _ in 0..2 {
        let again = reopened(&file, footer);
        assert_eq!(again.decision(), first.decision());
        assert_eq!(day_bounds(again.metadata().row_group(0), 1)[0], DAYS[0]);
        assert_eq!(
            day_bounds(again.stored_metadata().row_group(0), 1)[0],
            i64::from(HYBRID_DAY)
        );
        footer = again.metadata().as_ref().clone();
        assert_eq!(
            values(&collect(again.build().unwrap()).unwrap()["at"].slice(0, 1)),
            [PROLEPTIC_MICROS]
        );
    }
}

#[test]
fn a_reopened_file_gets_its_bloom_filter_and_its_page_index_back() {
    let file = legacy_days();
    let with_index = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required);
    let first = ArrowReaderMetadata::load(&file, with_index).unwrap();
    let again = reopened(&file, first.metadata().as_ref().clone());
    let [before, after] = [first.stored_metadata(), again.stored_metadata()];
    assert_eq!(
        before.row_group(0).column(0).bloom_filter_offset(),
        after.row_group(0).column(0).bloom_filter_offset()
    );
    let index_of = |footer: &ParquetMetaData| {
        footer
            .page_index()
            .unwrap()
            .column_index(0, 0)
            .unwrap()
            .clone()
    };
    assert_eq!(index_of(before), index_of(after));
}

#[test]
fn the_footer_of_a_modern_file_is_the_stored_one() {
    let builder = open(&store(&batch([("day", days([0, 1]))]), legacy_in("UTC")));
    assert_eq!(builder.metadata(), builder.stored_metadata());
}

#[test]
fn a_rebased_footer_survives_a_cache_of_bytes_but_is_refused_as_the_end_of_a_file() {
    let file = legacy_days();
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, open(&file).metadata())
        .finish()
        .unwrap();
    let cached = ParquetMetaDataReader::new()
        .parse_and_finish(&Bytes::from(bytes.clone()))
        .unwrap();
    let again = reopened(&file, cached);
    assert_eq!(day_bounds(again.metadata().row_group(0), 0), DAYS);
    assert_eq!(
        values(&collect(again.build().unwrap()).unwrap()["day"]),
        DAYS
    );

    let rewritten = Bytes::from([without_footer(&file), &bytes].concat());
    assert_mentions(
        ParquetRecordBatchReaderBuilder::try_new(rewritten).unwrap_err(),
        &["stored_metadata()"],
    );
}

#[test]
fn a_file_with_the_key_that_release_0_1_kept_in_memory_is_refused_until_its_calendar_is_given() {
    let keys = [("version", "2.4.8"), ("parquet-rebase.rebased-bounds", "")];
    let file = store(&batch([("day", days([-353_920]))]), marked(&keys));
    assert_mentions(
        read_with(&file, ReadOptions::new()).unwrap_err(),
        &["copied the footer's keys", "`ignore_footer`"],
    );
    let as_corrected = ReadOptions::new()
        .with_ignore_footer(true)
        .with_datetime_rebase_mode(RebaseMode::Corrected);
    assert_eq!(
        values(&read_with(&file, as_corrected).unwrap()["day"]),
        [-353_920]
    );
}

#[test]
fn the_rows_of_a_plain_reader_are_not_marked_as_corrected() {
    let file = load("spark-2.4.8-int96.parquet");
    let builder = plain::ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let keys = builder
        .metadata()
        .file_metadata()
        .key_value_metadata()
        .cloned();
    let schema = Arc::new(builder.schema().project(&[1]).unwrap());
    let rows = builder
        .build()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .project(&[1])
        .unwrap();
    let is_refused = |outcome: Result<()>| {
        let error = Error::from(outcome.unwrap_err());
        assert_eq!(
            (error.kind(), error.column()),
            (ErrorKind::AncientValue, Some("day"))
        );
        assert_mentions(error, &["read the rows with parquet-rebase"]);
    };

    let mut by_schema = ArrowWriter::try_new(Vec::new(), schema.clone(), None).unwrap();
    is_refused(by_schema.write(&rows));
    by_schema.write(&batch([("day", days([0]))])).unwrap();

    let properties = WriterProperties::builder()
        .set_key_value_metadata(keys)
        .build();
    is_refused(
        ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties))
            .unwrap()
            .write(&rows),
    );

    let mut by_late_key = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    by_late_key.write(&rows).unwrap();
    by_late_key.append_key_value_metadata(KeyValue::new(
        "org.apache.spark.version".to_owned(),
        "2.4.8".to_owned(),
    ));
    is_refused(by_late_key.close().map(drop));
}

#[test]
fn a_legacy_writer_reports_the_bounds_of_the_values_that_it_was_given() {
    let rows = batch([("day", days([PROLEPTIC_DAY, 0]))]);
    let start = |options: WriteOptions| {
        ArrowWriter::try_new_with_options(
            Vec::new(),
            rows.schema(),
            ArrowWriterOptions::new().with_rebase_options(options),
        )
        .unwrap()
    };
    let mut writer = start(for_spark());
    writer.write(&rows).unwrap();
    writer.flush().unwrap();
    assert_eq!(day_bounds(&writer.flushed_row_groups()[0], 0), DAYS);
    let footer = writer.finish().unwrap();
    assert_eq!(day_bounds(footer.row_group(0), 0), DAYS);
    let file = Bytes::from(writer.inner().clone());
    assert_eq!(
        values(&collect(reopened(&file, footer).build().unwrap()).unwrap()["day"]),
        DAYS
    );

    let (mut file, factory) = start(for_spark()).into_serialized_writer().unwrap();
    let mut column = factory.create_column_writers(0).unwrap().remove(0);
    column.write(rows.column(0)).unwrap();
    file.append_row_group(vec![column.close().unwrap()])
        .unwrap();
    assert_eq!(day_bounds(&file.flushed_row_groups()[0], 0), DAYS);
    assert_eq!(day_bounds(file.close().unwrap().row_group(0), 0), DAYS);
}
