//! Builds files with plain `parquet`, and reads them with ours.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::compute::{cast, concat_batches};
use parquet_rebase::arrow::datatypes::{DataType, Int64Type};
use parquet_rebase::parquet::arrow as plain;
use parquet_rebase::parquet::file::metadata::{
    ColumnChunkMetaDataBuilder, KeyValue, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet_rebase::{
    ArrowWriter, ArrowWriterOptions, Error, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder, ReadOptions, TimeZone, TimestampType, WriteOptions,
};

pub const DAY: i64 = 86_400_000_000;
pub const LOS_ANGELES: &str = "America/Los_Angeles";
/// 0001-01-01, as a day in each calendar.
pub const HYBRID_DAY: i32 = -719_164;
pub const PROLEPTIC_DAY: i32 = -719_162;
/// 1001-01-01 01:02:03.123456 in Los Angeles, as Spark stores it in each calendar.
pub const HYBRID_MICROS: i64 = -30_578_137_076_876_544;
pub const PROLEPTIC_MICROS: i64 = -30_578_655_898_876_544;
/// The Julian 1000-02-29.
pub const LEAP_DAY: i32 = -354_221;

pub fn testdata(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "testdata", name]
        .iter()
        .collect()
}

pub fn load(name: &str) -> Bytes {
    std::fs::read(testdata(name)).unwrap().into()
}

pub fn zone(id: &str) -> TimeZone {
    id.parse().unwrap()
}

pub fn in_los_angeles() -> ReadOptions {
    ReadOptions::new().with_time_zone(zone(LOS_ANGELES))
}

pub fn for_spark() -> WriteOptions {
    WriteOptions::for_spark_2_4(zone(LOS_ANGELES))
}

pub fn days(values: impl IntoIterator<Item = impl Into<Option<i32>>>) -> ArrayRef {
    Arc::new(Date32Array::from_iter(values.into_iter().map(Into::into)))
}

pub fn micros(values: impl IntoIterator<Item = impl Into<Option<i64>>>) -> ArrayRef {
    Arc::new(
        TimestampMicrosecondArray::from_iter(values.into_iter().map(Into::into))
            .with_timezone("UTC"),
    )
}

pub fn nanos(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(values).with_timezone("UTC"))
}

pub fn ints(values: impl IntoIterator<Item = i32>) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(values))
}

pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

pub fn numbers(array: &dyn Array) -> Vec<Option<i64>> {
    cast(array, &DataType::Int64)
        .unwrap()
        .as_primitive::<Int64Type>()
        .iter()
        .collect()
}

pub fn values(array: &dyn Array) -> Vec<i64> {
    numbers(array).into_iter().map(Option::unwrap).collect()
}

/// Properties with these footer keys. A key without a dot gets Spark's prefix.
pub fn marked(keys: &[(&str, &str)]) -> WriterPropertiesBuilder {
    let full = |key: &str| {
        if key.contains('.') {
            key.to_owned()
        } else {
            format!("org.apache.spark.{key}")
        }
    };
    let keys = keys
        .iter()
        .map(|(key, value)| KeyValue::new(full(key), value.to_string()));
    WriterProperties::builder().set_key_value_metadata(Some(keys.collect()))
}

pub fn legacy_in(zone: &str) -> WriterPropertiesBuilder {
    marked(&[
        ("version", "3.5.0"),
        ("legacyDateTime", ""),
        ("legacyINT96", ""),
        ("timeZone", zone),
    ])
}

/// The properties of a file whose calendar nothing shows.
pub fn unmarked() -> WriterPropertiesBuilder {
    WriterProperties::builder().set_created_by("parquet-mr version 1.8.1".to_owned())
}

/// A file that stores `batch` as it is.
pub fn store(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Bytes {
    let mut writer =
        plain::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap().into()
}

pub fn write_with(
    batch: &RecordBatch,
    options: WriteOptions,
    properties: WriterPropertiesBuilder,
) -> Result<Bytes, Error> {
    let options = ArrowWriterOptions::new()
        .with_rebase_options(options)
        .with_properties(properties.build());
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options)?;
    writer.write(batch)?;
    Ok(writer.into_inner()?.into())
}

pub fn write(batch: &RecordBatch, options: WriteOptions) -> Result<Bytes, Error> {
    write_with(batch, options, WriterProperties::builder())
}

pub fn as_int96(rows: &RecordBatch, options: WriteOptions) -> Bytes {
    write(rows, options.with_timestamp_type(TimestampType::Int96)).unwrap()
}

pub fn collect(reader: impl RecordBatchReader) -> Result<RecordBatch, Error> {
    let schema = reader.schema();
    Ok(concat_batches(
        &schema,
        &reader.collect::<Result<Vec<_>, _>>()?,
    )?)
}

pub fn open(file: &Bytes) -> ParquetRecordBatchReaderBuilder<Bytes> {
    ParquetRecordBatchReaderBuilder::try_new(file.clone()).unwrap()
}

pub fn read_with(file: &Bytes, options: ReadOptions) -> Result<RecordBatch, Error> {
    collect(open(file).with_rebase_options(options)?.build()?)
}

pub fn read(file: &Bytes) -> RecordBatch {
    collect(ParquetRecordBatchReader::try_new(file.clone(), 1024).unwrap()).unwrap()
}

/// What a reader that never rebases returns.
pub fn read_plain(file: &Bytes) -> RecordBatch {
    collect(plain::arrow_reader::ParquetRecordBatchReader::try_new(file.clone(), 1024).unwrap())
        .unwrap()
}

pub fn footer_key(file: &Bytes, key: &str) -> Option<String> {
    let keys = open(file)
        .stored_metadata()
        .file_metadata()
        .key_value_metadata()?
        .clone();
    keys.into_iter().find(|pair| pair.key.ends_with(key))?.value
}

pub fn decode_pushed(
    file: &Bytes,
    builder: parquet_rebase::ParquetPushDecoderBuilder,
) -> Vec<RecordBatch> {
    use parquet_rebase::parquet::DecodeResult;
    let fetch = |ranges: &[std::ops::Range<u64>]| {
        ranges
            .iter()
            .map(|range| file.slice(range.start as usize..range.end as usize))
            .collect()
    };
    let (mut builder, mut batches) = (builder, Vec::new());
    while let Some(ranges) = builder.pruning_ranges().unwrap() {
        builder
            .push_pruning_ranges(ranges.clone(), fetch(&ranges))
            .unwrap();
    }
    let mut decoder = builder.build().unwrap();
    loop {
        match decoder.try_decode().unwrap() {
            DecodeResult::NeedsData(ranges) => {
                decoder.push_ranges(ranges.clone(), fetch(&ranges)).unwrap()
            }
            DecodeResult::Data(batch) => batches.push(batch),
            DecodeResult::Finished => return batches,
        }
    }
}

pub fn push_builder(file: &Bytes) -> parquet_rebase::ParquetPushDecoderBuilder {
    parquet_rebase::ParquetPushDecoderBuilder::try_new_decoder(open(file).stored_metadata().clone())
        .unwrap()
}

/// The values of one column over all `batches`.
pub fn column_of(batches: &[RecordBatch], name: &str) -> Vec<i64> {
    batches
        .iter()
        .flat_map(|batch| values(&batch[name]))
        .collect()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// A file of `testdata/field`.
pub fn field_file(name: &str) -> Bytes {
    load(&format!("field/{name}.parquet"))
}

/// `file` under a footer that `change` has edited. The footer claims `total` rows.
pub fn with_footer(
    file: &Bytes,
    total: i64,
    change: impl FnOnce(&mut Vec<RowGroupMetaData>),
) -> Bytes {
    let stored = ParquetMetaDataReader::new().parse_and_finish(file).unwrap();
    let mut groups = stored.row_groups().to_vec();
    change(&mut groups);
    let counted: i64 = groups.iter().map(RowGroupMetaData::num_rows).sum();
    let mut footer = Vec::new();
    ParquetMetaDataWriter::new(
        &mut footer,
        &stored.into_builder().set_row_groups(groups).build(),
    )
    .finish()
    .unwrap();

    // The writer counts the total itself. It is the last field before the list of row groups.
    let total_field = |rows: i64| {
        assert!(rows < 64, "a greater number takes two bytes");
        [0x16, 2 * rows as u8, 0x19]
    };
    let position = footer
        .windows(3)
        .position(|bytes| bytes == total_field(counted))
        .unwrap();
    footer[position..position + 3].copy_from_slice(&total_field(total));

    let footer_length =
        u32::from_le_bytes(file[file.len() - 8..file.len() - 4].try_into().unwrap()) as usize;
    [&file[..file.len() - 8 - footer_length], &footer]
        .concat()
        .into()
}

pub fn change_chunk(
    group: &mut RowGroupMetaData,
    leaf: usize,
    change: impl FnOnce(ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder,
) {
    group.columns_mut()[leaf] = change(group.column(leaf).clone().into_builder())
        .build()
        .unwrap();
}

/// The ids 0 to 39, in two row groups of two pages each.
pub fn forty_ids(properties: WriterPropertiesBuilder) -> Bytes {
    let properties = properties
        .set_max_row_group_row_count(Some(20))
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    store(&batch([("id", ints(0..40))]), properties)
}

/// [`forty_ids`], but by its footer the first chunk ends after its first page.
pub fn with_a_short_chunk() -> Bytes {
    with_footer(
        &forty_ids(marked(&[]).set_dictionary_enabled(false)),
        40,
        |groups| {
            let one_page = groups[0].column(0).compressed_size() / 2;
            change_chunk(&mut groups[0], 0, |chunk| {
                chunk.set_total_compressed_size(one_page)
            });
        },
    )
}
