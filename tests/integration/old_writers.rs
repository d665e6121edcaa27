//! Files with the habits of old writers, and footers that contradict themselves. Every reader must treat them alike.

use bytes::Bytes;
use parquet_rebase::arrow::array::{Array, AsArray, RecordBatch};
use parquet_rebase::arrow::util::display::array_value_to_string;
use parquet_rebase::parquet::DecodeResult;
use parquet_rebase::parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet_rebase::parquet::arrow::push_decoder::PushBuffers;
use parquet_rebase::parquet::file::metadata::PageIndexPolicy;
use parquet_rebase::{
    ArrowReaderBuilder, ArrowReaderMetadata, Column, Error, ErrorKind, ParquetPushDecoderBuilder,
    ParquetRecordBatchReaderBuilder, ReadOptions,
};

use crate::support::*;

type Outcome = Result<Vec<RecordBatch>, Error>;

fn with_options<T>(builder: ArrowReaderBuilder<T>, options: &ReadOptions) -> ArrowReaderBuilder<T> {
    builder.with_rebase_options(options.clone()).unwrap()
}

fn by_sync_reader(file: &Bytes, options: &ReadOptions) -> Outcome {
    let reader = with_options(
        ParquetRecordBatchReaderBuilder::try_new(file.clone())?,
        options,
    )
    .build()?;
    Ok(reader.collect::<Result<_, _>>()?)
}

fn by_push_decoder(file: &Bytes, options: &ReadOptions, buffers: PushBuffers) -> Outcome {
    let builder = ParquetPushDecoderBuilder::new_with_metadata(ArrowReaderMetadata::load(
        file,
        Default::default(),
    )?);
    let mut decoder = with_options(builder, options)
        .with_buffers(buffers)
        .build()?;
    let mut batches = Vec::new();
    loop {
        match decoder.try_decode()? {
            DecodeResult::NeedsData(ranges) => {
                let data = ranges
                    .iter()
                    .map(|range| file.slice(range.start as usize..range.end as usize))
                    .collect();
                decoder.push_ranges(ranges, data)?;
            }
            DecodeResult::Data(batch) => batches.push(batch),
            DecodeResult::Finished => return Ok(batches),
        }
    }
}

#[cfg(feature = "async")]
fn by_async_reader(file: &Bytes, options: &ReadOptions) -> Outcome {
    use futures::TryStreamExt;

    futures::executor::block_on(async {
        let builder = parquet_rebase::ParquetRecordBatchStreamBuilder::new(std::io::Cursor::new(
            file.clone(),
        ))
        .await?;
        Ok(with_options(builder, options)
            .build()?
            .try_collect()
            .await?)
    })
}

fn by_every_reader(file: &Bytes, options: &ReadOptions) -> Vec<Outcome> {
    let mut whole_file = PushBuffers::new(file.len() as u64);
    whole_file
        .push_range(0..file.len() as u64, file.clone())
        .unwrap();
    vec![
        by_sync_reader(file, options),
        by_push_decoder(file, options, PushBuffers::new(file.len() as u64)),
        by_push_decoder(file, options, whole_file),
        #[cfg(feature = "async")]
        by_async_reader(file, options),
    ]
}

#[track_caller]
fn assert_all_read(file: &Bytes, options: ReadOptions, column: &str, expected: &[impl ToString]) {
    let expected: Vec<String> = expected.iter().map(ToString::to_string).collect();
    for outcome in by_every_reader(file, &options) {
        let mut found = Vec::new();
        for batch in outcome.unwrap() {
            found.extend(
                (0..batch.num_rows())
                    .map(|row| array_value_to_string(&batch[column], row).unwrap()),
            );
        }
        assert_eq!(found, expected);
    }
}

#[track_caller]
fn assert_all_refuse(file: &Bytes, kind: ErrorKind, parts: &[&str]) {
    for outcome in by_every_reader(file, &ReadOptions::new()) {
        let error = outcome.unwrap_err();
        assert_mentions(&error, parts);
        assert_eq!(error.kind(), kind);
    }
}

#[track_caller]
fn assert_all_read_forty_ids(file: &Bytes) {
    assert_all_read(file, ReadOptions::new(), "id", &Vec::from_iter(0..40));
}

fn with_rows_in_last_group(total: i64, rows: i64) -> Bytes {
    with_footer(&forty_ids(marked(&[])), total, |groups| {
        groups[1] = groups[1]
            .clone()
            .into_builder()
            .set_num_rows(rows)
            .build()
            .unwrap();
    })
}

#[test]
fn a_total_of_zero_hides_no_row() {
    assert_all_read_forty_ids(&with_rows_in_last_group(0, 20));
}

#[test]
fn a_row_groups_count_yields_to_its_chunks_if_the_total_agrees_with_them() {
    for rows in [0, 7, 33] {
        let file = with_rows_in_last_group(40, rows);
        assert_all_read_forty_ids(&file);
        let last = open(&file)
            .with_predicate(Column::new("id").gt(30))
            .unwrap()
            .build()
            .unwrap();
        assert_eq!(collect(last).unwrap().num_rows(), 9);

        let unresolved = with_rows_in_last_group(20 + rows, rows);
        assert_all_refuse(
            &unresolved,
            ErrorKind::InvalidFile,
            &["row group 1", "its columns have 20"],
        );
    }
}

#[test]
fn a_chunk_that_ends_before_its_values_do_is_refused() {
    assert_all_refuse(
        &with_a_short_chunk(),
        ErrorKind::InvalidFile,
        &["\"id\"", "10 values", "20 by the footer"],
    );

    let without_bytes = with_footer(&forty_ids(marked(&[])), 40, |groups| {
        change_chunk(&mut groups[1], 0, |chunk| {
            chunk.set_total_compressed_size(0)
        });
    });
    assert_all_refuse(
        &without_bytes,
        ErrorKind::InvalidFile,
        &["\"id\"", "0 bytes"],
    );
}

#[test]
fn the_lengths_that_early_parquet_mr_understates_are_allowed_for() {
    let understated = |writer: &str| {
        with_footer(
            &forty_ids(marked(&[]).set_created_by(writer.to_owned())),
            40,
            |groups| {
                for group in groups {
                    // The chunk is its dictionary of 20 integers and its data pages, without the dictionary's header.
                    let chunk = group.column(0).clone();
                    let header =
                        chunk.data_page_offset() - chunk.dictionary_page_offset().unwrap() - 20 * 4;
                    change_chunk(group, 0, |builder| {
                        builder.set_total_compressed_size(chunk.compressed_size() - header)
                    });
                }
            },
        )
    };
    assert_all_read_forty_ids(&understated("parquet-mr"));
    assert_all_read_forty_ids(&understated("parquet-mr version 1.2.8 (build 0)"));
    assert_all_refuse(
        &understated("parquet-mr version 1.2.9 (build 0)"),
        ErrorKind::InvalidFile,
        &["past the end"],
    );
}

#[test]
fn a_dictionary_offset_of_zero_means_none() {
    let file = with_footer(
        &forty_ids(marked(&[]).set_dictionary_enabled(false)),
        40,
        |groups| {
            change_chunk(&mut groups[0], 0, |chunk| {
                chunk.set_dictionary_page_offset(Some(0))
            });
        },
    );
    assert_all_read_forty_ids(&file);
}

#[test]
fn a_dictionary_cannot_have_more_entries_than_bytes() {
    assert_all_refuse(
        &field_file("huge-dictionary-count"),
        ErrorKind::InvalidFile,
        &["\"s\"", "entries"],
    );
}

#[test]
fn row_groups_of_another_schema_are_an_error_and_not_an_empty_file() {
    let wide = open(&store(
        &batch([("id", ints([1])), ("day", days([HYBRID_DAY]))]),
        legacy_in("UTC"),
    ));
    let narrow_groups = open(&forty_ids(marked(&[])))
        .stored_metadata()
        .row_groups()
        .to_vec();
    let mixed = wide
        .stored_metadata()
        .as_ref()
        .clone()
        .into_builder()
        .set_row_groups(narrow_groups)
        .build();
    let error = ArrowReaderMetadata::try_new(mixed.into(), Default::default()).unwrap_err();
    assert_mentions(error, &["row group 0 has 1 columns"]);
}

#[test]
fn sparks_legacy_lists_of_lists_and_of_maps_keep_their_shape() {
    assert_all_read(
        &field_file("list-of-lists"),
        ReadOptions::new(),
        "aa",
        &["[[0001-01-01, ]]"],
    );
    assert_all_read(
        &field_file("list-of-maps"),
        ReadOptions::new(),
        "am",
        &["[{k: 1}]"],
    );
}

#[test]
fn bounds_that_were_compared_wrongly_are_withheld() {
    for (name, column, value) in [("hive-1.2-decimals", "c", 1), ("hive-1.2-nan", "x", 42)] {
        let builder = open(&field_file(name));
        assert!(
            builder
                .stored_metadata()
                .row_group(0)
                .column(0)
                .statistics()
                .unwrap()
                .max_bytes_opt()
                .is_some()
        );
        assert!(
            builder
                .metadata()
                .row_group(0)
                .column(0)
                .statistics()
                .unwrap()
                .max_bytes_opt()
                .is_none()
        );
        let matches = builder
            .with_predicate(Column::new(column).eq(value))
            .unwrap()
            .build()
            .unwrap();
        assert_eq!(collect(matches).unwrap().num_rows(), 1, "{name}");
    }
}

#[test]
fn hive_3_1_stores_proleptic_int96() {
    let expected = ["0001-01-01T00:00:00Z", "1001-01-01T00:00:00Z"];
    assert_all_read(
        &field_file("hive-3.1.2"),
        ReadOptions::new(),
        "at",
        &expected,
    );
}

#[test]
fn int96_timestamp_conversion_shifts_every_writer_but_parquet_mr() {
    let converting = || in_los_angeles().with_int96_timestamp_conversion(true);
    let impala = field_file("impala");
    let instants = read_with(&impala, converting()).unwrap();
    assert_eq!(
        array_value_to_string(&read(&impala)["t"], 1).unwrap(),
        "2001-01-01T01:01:01Z"
    );
    assert_eq!(
        array_value_to_string(&instants["t"], 1).unwrap(),
        "2001-01-01T09:01:01Z"
    );
    assert_all_read(
        &field_file("spark-2.4-noon"),
        converting(),
        "t",
        &["2020-01-15T20:00:00Z"],
    );

    let without_zone = read_with(
        &impala,
        ReadOptions::new().with_int96_timestamp_conversion(true),
    )
    .unwrap_err();
    assert_eq!(
        (without_zone.kind(), without_zone.column()),
        (ErrorKind::MissingTimeZone, Some("t"))
    );
}

#[test]
fn text_that_is_not_utf8_is_named_or_replaced() {
    assert_all_refuse(
        &field_file("not-utf8-nested"),
        ErrorKind::InvalidText,
        &["\"r.s\"", "`replace_invalid_utf8`"],
    );

    let replacing = ReadOptions::new().with_replace_invalid_utf8(true);
    assert_all_read(
        &field_file("not-utf8"),
        replacing.clone(),
        "s",
        &["caf\u{fffd}"],
    );
    // The stored bounds end in the byte E9, and so lie below the replaced text.
    let builder = with_options(open(&field_file("not-utf8")), &replacing);
    let matches = collect(
        builder
            .with_predicate(Column::new("s").eq("caf\u{fffd}"))
            .unwrap()
            .build()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(matches["s"].as_string::<i32>().len(), 1);
}

#[test]
fn an_offset_index_whose_page_sizes_lack_their_headers_is_mended() {
    let properties = marked(&[])
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10);
    let whole = store(
        &batch([("id", ints(0..40))]),
        properties.set_dictionary_enabled(false),
    );
    let with_index = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Required);
    let footer = ArrowReaderMetadata::load(&whole, with_index.clone())
        .unwrap()
        .stored_metadata()
        .clone();
    let page_bytes = footer
        .page_index_for_row_group(0)
        .offset_index(0)
        .unwrap()
        .page_locations()[0]
        .compressed_page_size;

    // In Thrift, 0x15 starts the size of a page, and the size follows doubled. Ten ids take 40 bytes.
    let index = footer.row_group(0).column(0).offset_index_offset().unwrap() as usize;
    let mut file = whole.to_vec();
    let mut pages = 0;
    for position in index..file.len() - 1 {
        if file[position..position + 2] == [0x15, u8::try_from(2 * page_bytes).unwrap()]
            && pages < 4
        {
            file[position + 1] = 2 * 40;
            pages += 1;
        }
    }
    assert_eq!(pages, 4);
    let file = Bytes::from(file);

    let loaded =
        ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), with_index).unwrap();
    assert_eq!(
        values(&collect(loaded.build().unwrap()).unwrap()["id"]),
        Vec::from_iter(0..40)
    );
    let filtered = open(&file)
        .with_predicate(Column::new("id").gt(34))
        .unwrap();
    assert_eq!(
        values(&collect(filtered.build().unwrap()).unwrap()["id"]),
        Vec::from_iter(35..40)
    );
}

#[test]
fn a_column_that_the_footer_hides_fails_only_the_reads_that_need_it() {
    use parquet_rebase::parquet::arrow::ProjectionMask;

    let whole = store(
        &batch([("id", ints([7])), ("secret", ints([8]))]),
        marked(&[]),
    );
    let file = with_footer(&whole, 1, |groups| {
        change_chunk(&mut groups[0], 1, |chunk| {
            chunk
                .set_dictionary_page_offset(None)
                .set_data_page_offset(0)
                .set_total_compressed_size(0)
                .set_num_values(0)
        });
    });
    let reader_of = |leaf| {
        let mask = ProjectionMask::leaves(open(&file).parquet_schema(), [leaf]);
        open(&file).with_projection(mask).build()
    };
    assert_eq!(values(&collect(reader_of(0).unwrap()).unwrap()["id"]), [7]);
    assert_mentions(reader_of(1).unwrap_err(), &["\"secret\"", "key"]);
}
