//! Builds files with plain `parquet`, and reads them with ours.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::*;
use parquet_rebase::arrow::compute::{cast, concat_batches};
use parquet_rebase::arrow::datatypes::{DataType, Int64Type};
use parquet_rebase::parquet::DecodeResult;
use parquet_rebase::parquet::arrow as plain;
use parquet_rebase::parquet::file::metadata::{
    ColumnChunkMetaDataBuilder, KeyValue, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet_rebase::{
    ArrowWriter, ArrowWriterOptions, Error, ParquetPushDecoderBuilder, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder, ReadOptions, TimeZone, TimestampType, WriteOptions,
};

/// A day in microseconds.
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
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("testdata")
        .join(name)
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
    let array = TimestampMicrosecondArray::from_iter(values.into_iter().map(Into::into));
    Arc::new(array.with_timezone("UTC"))
}

pub fn nanos(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(values).with_timezone("UTC"))
}

pub fn ints(values: impl IntoIterator<Item = i32>) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(values))
}

/// A batch whose columns are all nullable.
pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    let nullable = columns.map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(nullable).unwrap()
}

/// The integers behind `array`: days for dates, and ticks of the unit for timestamps.
pub fn numbers(array: &dyn Array) -> Vec<Option<i64>> {
    let integers = cast(array, &DataType::Int64).unwrap();
    integers.as_primitive::<Int64Type>().iter().collect()
}

/// [`numbers`], for an array without nulls.
pub fn values(array: &dyn Array) -> Vec<i64> {
    numbers(array).into_iter().map(Option::unwrap).collect()
}

/// Properties with these footer keys. A key without a dot gets Spark's prefix.
pub fn marked(keys: &[(&str, &str)]) -> WriterPropertiesBuilder {
    let mut entries = Vec::new();
    for (key, value) in keys {
        let full_key = if key.contains('.') {
            key.to_string()
        } else {
            format!("org.apache.spark.{key}")
        };
        entries.push(KeyValue::new(full_key, value.to_string()));
    }
    WriterProperties::builder().set_key_value_metadata(Some(entries))
}

/// The properties of a file that Spark 3.5 wrote in the hybrid calendar, in `zone`.
pub fn legacy_in(zone: &str) -> WriterPropertiesBuilder {
    marked(&[
        ("version", "3.5.0"),
        ("legacyDateTime", ""),
        ("legacyINT96", ""),
        ("timeZone", zone),
    ])
    .set_created_by("parquet-mr version 1.13.1".to_owned())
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

/// A file of `batch` by our writer.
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

/// All of `reader`'s rows in one batch.
pub fn collect(reader: impl RecordBatchReader) -> Result<RecordBatch, Error> {
    let schema = reader.schema();
    let batches = reader.collect::<Result<Vec<_>, _>>()?;
    Ok(concat_batches(&schema, &batches)?)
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
    let reader = plain::arrow_reader::ParquetRecordBatchReader::try_new(file.clone(), 1024);
    collect(reader.unwrap()).unwrap()
}

/// The value of the first footer entry whose key ends with `key`.
pub fn footer_key(file: &Bytes, key: &str) -> Option<String> {
    let footer = open(file).stored_metadata().clone();
    let entries = footer.file_metadata().key_value_metadata()?;
    let entry = entries.iter().find(|entry| entry.key.ends_with(key))?;
    entry.value.clone()
}

fn fetch(file: &Bytes, ranges: &[Range<u64>]) -> Vec<Bytes> {
    ranges
        .iter()
        .map(|range| file.slice(range.start as usize..range.end as usize))
        .collect()
}

/// Runs a push decoder to its end, and serves it from `file`, for pruning too.
pub fn decode_pushed(file: &Bytes, mut builder: ParquetPushDecoderBuilder) -> Vec<RecordBatch> {
    while let Some(ranges) = builder.pruning_ranges().unwrap() {
        let data = fetch(file, &ranges);
        builder.push_pruning_ranges(ranges, data).unwrap();
    }

    let mut decoder = builder.build().unwrap();
    let mut batches = Vec::new();
    loop {
        match decoder.try_decode().unwrap() {
            DecodeResult::NeedsData(ranges) => {
                let data = fetch(file, &ranges);
                decoder.push_ranges(ranges, data).unwrap();
            }
            DecodeResult::Data(batch) => batches.push(batch),
            DecodeResult::Finished => return batches,
        }
    }
}

pub fn push_builder(file: &Bytes) -> ParquetPushDecoderBuilder {
    let footer = open(file).stored_metadata().clone();
    ParquetPushDecoderBuilder::try_new_decoder(footer).unwrap()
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

/// Where `part` first occurs in `bytes`.
#[track_caller]
pub fn position_of(part: &[u8], bytes: &[u8]) -> usize {
    let mut windows = bytes.windows(part.len());
    windows.position(|window| window == part).unwrap()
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

    let changed = stored.into_builder().set_row_groups(groups).build();
    let mut footer = Vec::new();
    ParquetMetaDataWriter::new(&mut footer, &changed)
        .finish()
        .unwrap();

    // The writer counts the total itself, so another one has to be patched into its output.
    let position = position_of(&total_rows_in_thrift(counted), &footer);
    footer[position..position + 3].copy_from_slice(&total_rows_in_thrift(total));

    [without_footer(file), &footer].concat().into()
}

/// The footer's total of rows in Thrift's compact form, and the start of the list of row groups,
/// which follows it.
fn total_rows_in_thrift(rows: i64) -> [u8; 3] {
    const NEXT_FIELD_IS_I64: u8 = 0x16;
    const NEXT_FIELD_IS_LIST: u8 = 0x19;

    assert!(rows < 64, "a greater number takes two bytes");
    let zigzag = 2 * rows as u8;
    [NEXT_FIELD_IS_I64, zigzag, NEXT_FIELD_IS_LIST]
}

/// A file ends with its footer, the footer's length in four bytes, and "PAR1".
pub fn without_footer(file: &[u8]) -> &[u8] {
    let (before_tail, tail) = file.split_at(file.len() - 8);
    let footer_length = u32::from_le_bytes(tail[..4].try_into().unwrap()) as usize;
    &before_tail[..before_tail.len() - footer_length]
}

pub fn change_chunk(
    group: &mut RowGroupMetaData,
    leaf: usize,
    change: impl FnOnce(ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder,
) {
    let chunk = group.column(leaf).clone().into_builder();
    group.columns_mut()[leaf] = change(chunk).build().unwrap();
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
    let file = forty_ids(marked(&[]).set_dictionary_enabled(false));
    with_footer(&file, 40, |groups| {
        let one_page = groups[0].column(0).compressed_size() / 2;
        change_chunk(&mut groups[0], 0, |chunk| {
            chunk.set_total_compressed_size(one_page)
        });
    })
}

/// The rows' `id`, and a column `c` of these stored instants as INT96, from `parquet`'s column writer, which gives it bounds in time order.
pub fn int96_with_bounds(stored: &[Option<i64>], properties: WriterPropertiesBuilder) -> Bytes {
    use parquet_rebase::parquet::data_type::{Int32Type, Int96, Int96Type};
    use parquet_rebase::parquet::file::writer::SerializedFileWriter;
    use parquet_rebase::parquet::schema::parser::parse_message_type;

    const JULIAN_DAY_OF_1970: i64 = 2_440_588;
    let encode = |micros: &i64| {
        let nanos = micros.rem_euclid(DAY) * 1000;
        let day = micros.div_euclid(DAY) + JULIAN_DAY_OF_1970;
        Int96::from(vec![nanos as u32, (nanos >> 32) as u32, day as u32])
    };
    let properties = Arc::new(properties.build());
    let schema = parse_message_type("message m { required int32 id; optional int96 c; }").unwrap();
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema.into(), properties.clone()).unwrap();
    let mut ids = 0..;
    for rows in stored.chunks(properties.max_row_group_row_count().unwrap()) {
        let values = Vec::from_iter(rows.iter().flatten().map(encode));
        let levels = Vec::from_iter(rows.iter().map(|row| i16::from(row.is_some())));
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        let ids = Vec::from_iter(ids.by_ref().take(rows.len()));
        column
            .typed::<Int32Type>()
            .write_batch(&ids, None, None)
            .unwrap();
        column.close().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<Int96Type>()
            .write_batch(&values, Some(&levels), None)
            .unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    file.into_inner().unwrap().into()
}
