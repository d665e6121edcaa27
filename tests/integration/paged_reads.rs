//! Files that are large enough to be rebased page by page. `parquet`'s own decoder gives the expected values.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{ArrayRef, BooleanArray, ListArray, RecordBatch};
use parquet_rebase::arrow::buffer::OffsetBuffer;
use parquet_rebase::arrow::compute::{concat_batches, filter_record_batch};
use parquet_rebase::arrow::datatypes::{DataType, Field, TimeUnit};
use parquet_rebase::parquet::DecodeResult;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowPredicate, ArrowPredicateFn, ArrowReaderOptions, ParquetRecordBatchReaderBuilder as Plain,
    RowFilter, RowSelection,
};
use parquet_rebase::parquet::basic::Encoding;
use parquet_rebase::parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};
use parquet_rebase::parquet::file::writer::SerializedFileWriter;
use parquet_rebase::parquet::schema::parser::parse_message_type;
use parquet_rebase::{
    ArrowReaderMetadata, Column, Direction, ErrorKind, ParquetPushDecoderBuilder,
    ParquetRecordBatchReaderBuilder, ReadOptions, TimestampType, rebase_batch,
};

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

/// One random read, by each of the three builders.
macro_rules! configured {
    ($builder:expr, $seed:expr) => {{
        let mut random = fastrand::Rng::with_seed($seed);
        let mut builder = $builder.with_batch_size(random.usize(50..9000));
        let schema = builder.metadata().file_metadata().schema_descr_ptr();
        if random.bool() {
            // Short runs, long ones, or short ones between pages without a row.
            let (period, kept, gap) =
                [(2, 1, 0), (100, 97, 0), (1000, 800, 0), (2, 1, 1500)][random.usize(..4)];
            let is_chosen: BooleanArray = (0..RANDOM_ROWS)
                .map(|row| Some(row % period < kept && !(3000..3000 + gap).contains(&row)))
                .collect();
            builder = builder.with_row_selection(RowSelection::from_filters(&[is_chosen]));
        }
        let mut filters: Vec<Box<dyn ArrowPredicate>> = Vec::new();
        for _ in 0..random.usize(..3) {
            let (divisor, keeps_most) = (random.i64(2..200), random.u8(..4) > 0);
            let test = move |batch: RecordBatch| {
                Ok(numbers(batch.column(0))
                    .into_iter()
                    .map(|id| Some((id? % divisor != 0) == keeps_most))
                    .collect())
            };
            filters.push(Box::new(ArrowPredicateFn::new(
                ProjectionMask::roots(&schema, [0]),
                test,
            )));
        }
        builder = builder.with_row_filter(RowFilter::new(filters));
        if random.bool() {
            builder = builder.with_offset(random.usize(..4000));
        }
        if random.bool() {
            builder = builder.with_limit(random.usize(..9000));
        }
        builder.with_projection(ProjectionMask::roots(
            &schema,
            (0..4).filter(|column| *column == 2 || random.bool()),
        ))
    }};
}

#[test]
fn the_page_path_gives_what_parquets_builder_gives_under_filters_selections_and_limits() {
    let mut paged_reads = 0;
    for seed in 0..60 {
        let file = random_file(&mut fastrand::Rng::with_seed(seed));
        let options = ArrowReaderOptions::new().with_page_index_policy((seed % 2 == 0).into());
        let metadata = ArrowReaderMetadata::load(&file, options).unwrap();
        let blocking = || {
            configured!(
                ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone()),
                seed
            )
        };
        // Only `parquet`'s builder takes a policy.
        let fallback = blocking()
            .with_row_selection_policy(Default::default())
            .build()
            .unwrap();
        assert!(format!("{fallback:?}").contains("is_paged: false"));
        let expected = collect(fallback).unwrap();

        let reader = blocking().build().unwrap();
        paged_reads += usize::from(format!("{reader:?}").contains("is_paged: true"));
        assert!(collect(reader).unwrap() == expected, "seed {seed}");
        let pushed = decode_pushed(
            &file,
            configured!(
                ParquetPushDecoderBuilder::new_with_metadata(metadata.clone()),
                seed
            ),
        );
        assert!(
            concat_batches(&expected.schema(), &pushed).unwrap() == expected,
            "seed {seed}"
        );
        #[cfg(feature = "async")]
        {
            let input = std::io::Cursor::new(file.clone());
            let stream = configured!(
                parquet_rebase::ParquetRecordBatchStreamBuilder::new_with_metadata(
                    input,
                    metadata.clone()
                ),
                seed
            );
            let batches: Vec<_> = futures::executor::block_on_stream(stream.build().unwrap())
                .map(Result::unwrap)
                .collect();
            assert!(
                concat_batches(&expected.schema(), &batches).unwrap() == expected,
                "seed {seed}"
            );
        }
    }
    assert!(paged_reads > 30, "{paged_reads}");
}

#[test]
fn a_push_decoder_on_the_page_path_lets_go_of_its_bytes_and_can_be_resumed() {
    let rows = batch([("day", days((0..20_000).map(|row| HYBRID_DAY + row % 300)))]);
    let file = store(
        &rows,
        legacy_in("UTC").set_max_row_group_row_count(Some(5000)),
    );
    let mut decoder = push_builder(&file)
        .with_offset(100)
        .with_limit(12_000)
        .build()
        .unwrap();
    let first = loop {
        match decoder.try_next_reader().unwrap() {
            DecodeResult::NeedsData(ranges) => {
                let data = ranges
                    .iter()
                    .map(|range| file.slice(range.start as usize..range.end as usize))
                    .collect();
                decoder.push_ranges(ranges, data).unwrap();
            }
            DecodeResult::Data(reader) => break reader,
            DecodeResult::Finished => panic!("no rows"),
        }
    };
    assert!(format!("{first:?}").contains("is_paged: true"));
    assert_eq!(
        (
            decoder.buffered_bytes(),
            decoder.row_groups_remaining(),
            decoder.peek_next_row_group().unwrap()
        ),
        (0, 3, Some(1))
    );
    assert_eq!(
        Vec::from_iter(decoder.scan_plan().map(|planned| planned.row_group)),
        [1, 2]
    );
    let mut batches = vec![collect(first).unwrap()];
    batches.extend(decode_pushed(&file, decoder.into_builder().unwrap()));
    assert_eq!(
        column_of(&batches, "day"),
        Vec::from_iter((100..12_100).map(|row| i64::from(PROLEPTIC_DAY + row % 300)))
    );
}

#[test]
fn a_sentinel_in_a_dictionary_fails_only_a_read_that_returns_it() {
    // Midnight of the hybrid 0001-01-01 at Los Angeles' standard offset, as Spark 2.4 stores it.
    let sentinel = i64::from(HYBRID_DAY) * DAY + DAY / 3;
    let rows = batch([(
        "at",
        micros((0..10_000).map(|row| {
            if row == 9000 {
                sentinel
            } else {
                row % 50 * DAY
            }
        })),
    )]);
    let properties = marked(&[("org.apache.spark.version", "2.4.8")])
        .set_statistics_enabled(EnabledStatistics::None);
    let file = store(&rows, properties);
    let in_tokyo = || {
        open(&file)
            .with_rebase_options(ReadOptions::new().with_time_zone(zone("Asia/Tokyo")))
            .unwrap()
    };

    assert_eq!(
        collect(in_tokyo().with_limit(9000).build().unwrap())
            .unwrap()
            .num_rows(),
        9000
    );
    let error = collect(in_tokyo().build().unwrap()).unwrap_err();
    assert_eq!(
        (error.kind(), error.row(), error.value()),
        (ErrorKind::Contradicted, Some(9000), Some(sentinel))
    );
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
