//! Files that are large enough to be rebased page by page. `parquet`'s own decoder gives the expected values.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{ArrayRef, BooleanArray, ListArray, RecordBatch};
use parquet_rebase::arrow::buffer::OffsetBuffer;
use parquet_rebase::arrow::compute::{concat_batches, filter_record_batch};
use parquet_rebase::arrow::datatypes::{DataType, Field, TimeUnit};
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReaderBuilder as Plain, RowSelection,
};
use parquet_rebase::parquet::basic::Encoding;
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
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
    let as_micros = ArrowReaderOptions::new().with_schema(open(file).schema().clone());
    let stored = collect(
        Plain::try_new_with_options(file.clone(), as_micros)
            .unwrap()
            .build()
            .unwrap(),
    );
    rebase_batch(stored.unwrap(), Direction::ToProleptic, &zone(LOS_ANGELES)).unwrap()
}

#[test]
fn int96_pages_give_what_parquets_decoder_gives() {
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
fn int96_pages_come_in_any_unit_and_zone() {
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

const RANDOM_ROWS: usize = 6000;

/// Days, instants and lists of instants, with few or many distinct values, and with or without nulls.
fn random_rows(random: &mut fastrand::Rng) -> RecordBatch {
    let mut draw = |count: usize| {
        let distinct = [3, 300, 30_000][random.usize(..3)];
        let pool: Vec<i64> = (0..distinct)
            .map(|_| random.i64(-800_000 * DAY..30_000 * DAY) / 1000 * 1000)
            .collect();
        let null_percent = [0, 10, 100][random.usize(..3)];
        let mut value =
            || (random.u8(..100) >= null_percent).then(|| pool[random.usize(..distinct)]);
        (0..count).map(|_| value()).collect::<Vec<_>>()
    };
    let day_numbers = draw(RANDOM_ROWS)
        .into_iter()
        .map(|at| at.map(|at| (at / DAY) as i32));
    let instants = micros(draw(RANDOM_ROWS));
    let lengths = (0..RANDOM_ROWS).map(|row| row % 3);
    let items = micros(draw(lengths.clone().sum()));
    let item = Arc::new(Field::new("item", items.data_type().clone(), true));
    let lists: ArrayRef = Arc::new(ListArray::new(
        item,
        OffsetBuffer::from_lengths(lengths),
        items,
        None,
    ));
    batch([
        ("id", ints(0..RANDOM_ROWS as i32)),
        ("day", days(day_numbers)),
        ("at", instants),
        ("ats", lists),
    ])
}

/// A small limit on the dictionary makes a chunk fall back to plain pages, or in version 2 to deltas.
fn random_file(random: &mut fastrand::Rng) -> Bytes {
    let storage = [
        TimestampType::Int96,
        TimestampType::Micros,
        TimestampType::Millis,
    ][random.usize(..3)];
    let is_version_2 = storage != TimestampType::Int96 && random.bool();
    let properties = WriterProperties::builder()
        .set_writer_version(if is_version_2 {
            WriterVersion::PARQUET_2_0
        } else {
            WriterVersion::PARQUET_1_0
        })
        .set_dictionary_enabled(random.u8(..4) > 0)
        .set_dictionary_page_size_limit([1000, 1 << 20][random.usize(..2)])
        .set_write_batch_size(97)
        .set_data_page_row_count_limit(random.usize(100..3000))
        .set_max_row_group_row_count(Some(random.usize(2000..7000)));
    let options = parquet_rebase::WriteOptions::new()
        .with_datetime_rebase_mode(parquet_rebase::RebaseMode::Legacy)
        .with_int96_rebase_mode(parquet_rebase::RebaseMode::Legacy)
        .with_output_time_zone(zone(LOS_ANGELES))
        .with_allow_moved_labels(true)
        .with_timestamp_type(storage);
    write_with(&random_rows(random), options, properties).unwrap()
}

#[test]
fn every_way_to_read_a_random_file_gives_the_same_rows() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let file = random_file(&mut random);
        let expected = expected(&file);
        let check = |found: RecordBatch, expected: &RecordBatch| {
            assert!(found.columns() == expected.columns(), "seed {seed}");
        };

        check(
            collect(
                open(&file)
                    .with_batch_size(random.usize(50..9000))
                    .build()
                    .unwrap(),
            )
            .unwrap(),
            &expected,
        );
        let pushed = decode_pushed(&file, push_builder(&file));
        check(
            concat_batches(&pushed[0].schema(), &pushed).unwrap(),
            &expected,
        );

        let column = random.usize(1..4);
        let mask = ProjectionMask::roots(open(&file).parquet_schema(), [column]);
        let first_rows = open(&file).metadata().row_group(0).num_rows() as usize;
        let part = open(&file).with_projection(mask).with_row_groups(vec![0]);
        check(
            collect(part.build().unwrap()).unwrap(),
            &expected.project(&[column]).unwrap().slice(0, first_rows),
        );

        let is_chosen: BooleanArray = (0..RANDOM_ROWS).map(|row| Some(row % 1000 < 300)).collect();
        let selection = RowSelection::from_filters(std::slice::from_ref(&is_chosen));
        let selected = open(&file).with_row_selection(selection);
        check(
            collect(selected.build().unwrap()).unwrap(),
            &filter_record_batch(&expected, &is_chosen).unwrap(),
        );

        let predicate = Column::new("day").lt("1000-01-01");
        let passing =
            filter_record_batch(&expected, &predicate.evaluate(&expected).unwrap()).unwrap();
        let filtered = || open(&file).with_predicate(predicate.clone()).unwrap();
        check(collect(filtered().build().unwrap()).unwrap(), &passing);
        let only_days = ProjectionMask::roots(open(&file).parquet_schema(), [1]);
        check(
            collect(filtered().with_projection(only_days).build().unwrap()).unwrap(),
            &passing.project(&[1]).unwrap(),
        );
    }
}

#[test]
fn a_dictionary_of_an_unknown_calendar_is_refused_too() {
    let file = store(
        &batch([("day", days(vec![HYBRID_DAY; ROWS as usize]))]),
        unmarked(),
    );
    let error = read_with(&file, ReadOptions::new()).unwrap_err();
    assert_eq!(error.column(), Some("day"));
}

#[test]
fn a_page_may_end_in_padding_as_fastparquets_do() {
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
