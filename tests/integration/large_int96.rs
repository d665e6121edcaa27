//! Files with so much plain INT96 that it is read as raw bytes. `parquet`'s own decoder gives the expected values.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReaderBuilder as Plain,
};
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder,
};
use parquet_rebase::parquet::file::writer::SerializedFileWriter;
use parquet_rebase::parquet::schema::parser::parse_message_type;
use parquet_rebase::{Column, Direction, ReadOptions, TimestampType, rebase_batch};

use crate::support::*;

const ROWS: i32 = 70_000;

/// Instants from 1000 BC on, of which a few are null. The footer counts no nulls, as in files of old writers.
fn rows() -> RecordBatch {
    let mut random = fastrand::Rng::with_seed(96);
    let instants =
        (0..ROWS).map(|id| (id % 1000 != 7).then(|| random.i64(-1_100_000 * DAY..100_000 * DAY)));
    batch([("id", ints(0..ROWS)), ("at", micros(instants))])
}

fn file() -> Bytes {
    let plain = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None);
    write_with(
        &rows(),
        for_spark().with_timestamp_type(TimestampType::Int96),
        plain,
    )
    .unwrap()
}

fn expected(file: &Bytes) -> RecordBatch {
    let as_micros = ArrowReaderOptions::new().with_schema(rows().schema());
    let stored = collect(
        Plain::try_new_with_options(file.clone(), as_micros)
            .unwrap()
            .build()
            .unwrap(),
    );
    rebase_batch(stored.unwrap(), Direction::ToProleptic, &zone(LOS_ANGELES)).unwrap()
}

#[test]
fn raw_bytes_give_what_parquets_decoder_gives() {
    let file = file();
    let expected = expected(&file);
    assert_eq!(read(&file).columns(), expected.columns());

    let first = values(&expected["at"].slice(0, 1))[0];
    let found = collect(
        open(&file)
            .with_predicate(
                Column::new("at").eq(parquet_rebase::calendar::Label::instant(
                    i128::from(first) * 1000,
                )),
            )
            .unwrap()
            .build()
            .unwrap(),
    );
    assert_eq!(found.unwrap().columns(), expected.slice(0, 1).columns());
}

#[test]
fn raw_bytes_come_in_any_unit_and_zone() {
    let file = file();
    let in_micros = numbers(&expected(&file)["at"]);
    let millis = read_with(
        &file,
        ReadOptions::new().with_int96_unit(TimeUnit::Millisecond),
    )
    .unwrap();
    assert!(
        numbers(&millis["at"]).into_iter().eq(in_micros
            .iter()
            .map(|value| value.map(|value| value.div_euclid(1000))))
    );

    let mut fields = rows().schema().fields().to_vec();
    let in_paris = DataType::Timestamp(TimeUnit::Microsecond, Some("Europe/Paris".into()));
    fields[1] = Arc::new(fields[1].as_ref().clone().with_data_type(in_paris.clone()));
    let supplied = ArrowReaderOptions::new().with_schema(Arc::new(
        parquet_rebase::arrow::datatypes::Schema::new(fields),
    ));
    let found = collect(
        parquet_rebase::ParquetRecordBatchReaderBuilder::try_new_with_options(file, supplied)
            .unwrap()
            .build()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        (found["at"].data_type(), numbers(&found["at"])),
        (&in_paris, in_micros)
    );
}

#[test]
fn a_page_may_end_in_padding_as_fastparquets_do() {
    use parquet_rebase::parquet::basic::Encoding;
    use parquet_rebase::parquet::column::page::{CompressedPage, Page, PageWriter};
    use parquet_rebase::parquet::column::writer::ColumnCloseResult;
    use parquet_rebase::parquet::file::metadata::ColumnChunkMetaData;
    use parquet_rebase::parquet::file::writer::{SerializedPageWriter, TrackedWrite};

    // One microsecond into the Julian day of 1970-01-02.
    let mut contents = [1000_u32, 0, 2_440_589]
        .map(u32::to_le_bytes)
        .concat()
        .repeat(ROWS as usize);
    contents.extend([0; 8]);
    let length = contents.len();
    let page = Page::DataPage {
        buf: contents.into(),
        num_values: ROWS as u32,
        encoding: Encoding::PLAIN,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let mut chunk = TrackedWrite::new(Vec::new());
    SerializedPageWriter::new(&mut chunk)
        .write_page(CompressedPage::new(page, length))
        .unwrap();
    let chunk = Bytes::from(chunk.into_inner().unwrap());

    let mut writer = int96_writer(
        WriterProperties::builder()
            .set_created_by("fastparquet-python version 2024.11.0".to_owned()),
    );
    let metadata = ColumnChunkMetaData::builder(writer.schema_descr().column(0))
        .set_num_values(ROWS.into())
        .set_total_compressed_size(chunk.len() as i64)
        .set_total_uncompressed_size(chunk.len() as i64);
    let closed = ColumnCloseResult {
        bytes_written: chunk.len() as u64,
        rows_written: ROWS as u64,
        metadata: metadata.build().unwrap(),
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    let mut group = writer.next_row_group().unwrap();
    group.append_column(&chunk, closed).unwrap();
    group.close().unwrap();
    assert_eq!(
        values(&read(&writer.into_inner().unwrap().into())["at"]),
        vec![DAY + 1; ROWS as usize]
    );
}

fn int96_writer(properties: WriterPropertiesBuilder) -> SerializedFileWriter<Vec<u8>> {
    let schema = parse_message_type("message m { required int96 at; }").unwrap();
    SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build())).unwrap()
}

#[cfg(feature = "__test-extras")]
#[test]
fn an_encrypted_file_keeps_its_keys() {
    use parquet_rebase::parquet::data_type::{Int96, Int96Type};
    use parquet_rebase::parquet::encryption::{
        decrypt::FileDecryptionProperties, encrypt::FileEncryptionProperties,
    };

    let key = b"0123456789012345".to_vec();
    let encryption = FileEncryptionProperties::builder(key.clone())
        .build()
        .unwrap();
    let properties = WriterProperties::builder()
        .set_created_by("parquet-mr version 1.13.1".to_owned())
        .set_dictionary_enabled(false)
        .with_file_encryption_properties(encryption);
    let mut writer = int96_writer(properties);
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    // One microsecond into the Julian day of 1970-01-02.
    let values_stored = vec![Int96::from(vec![1000, 0, 2_440_589]); ROWS as usize];
    column
        .typed::<Int96Type>()
        .write_batch(&values_stored, None, None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let file = Bytes::from(writer.into_inner().unwrap());

    let with_key = ArrowReaderOptions::new()
        .with_file_decryption_properties(FileDecryptionProperties::builder(key).build().unwrap());
    let reader =
        parquet_rebase::ParquetRecordBatchReaderBuilder::try_new_with_options(file, with_key)
            .unwrap();
    assert_eq!(
        values(&collect(reader.build().unwrap()).unwrap()["at"]),
        vec![DAY + 1; ROWS as usize]
    );
}
