//! Rebasing what another decoder has read, and writing through Arrow's own trait.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{Date32Array, RecordBatch};
use parquet_rebase::arrow::compute::{concat_batches, kernels::cmp::eq};
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ParquetRecordBatchReaderBuilder as PlainBuilder, RowFilter,
};
use parquet_rebase::parquet::file::metadata::ParquetMetaDataReader;
use parquet_rebase::{Error, ErrorKind, FileRebaser, ReadOptions};

use crate::support::*;

fn rebaser_of(file: &Bytes, options: ReadOptions) -> Result<FileRebaser, Error> {
    FileRebaser::try_new(
        Arc::new(ParquetMetaDataReader::new().parse_and_finish(file)?),
        options,
    )
}

fn plain_builder(file: &Bytes, rebaser: &FileRebaser) -> PlainBuilder<Bytes> {
    PlainBuilder::new_with_metadata(file.clone(), rebaser.decoder_metadata().clone())
}

/// `REBASE_CORPUS` may name a further folder of files to compare on.
#[test]
fn a_file_rebaser_gives_what_our_reader_gives_under_every_projection() {
    let mut paths = Vec::from_iter(
        [
            "customers",
            "list-of-lists",
            "list-of-maps",
            "not-utf8-nested",
            "shredded-variant",
            "hive-3.1.2",
        ]
        .map(|name| testdata(&format!("field/{name}.parquet"))),
    );
    for folder in std::env::var_os("REBASE_CORPUS")
        .into_iter()
        .chain([testdata("").into()])
    {
        paths.extend(
            std::fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path()),
        );
    }
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "parquet")
    });
    for path in paths {
        let file = Bytes::from(std::fs::read(&path).unwrap());
        for options in [
            ReadOptions::new(),
            in_los_angeles().with_replace_invalid_utf8(true),
        ] {
            let rebaser = rebaser_of(&file, options.clone()).unwrap();
            let schema = rebaser.metadata().file_metadata().schema_descr();
            let single_leaves =
                (0..schema.num_columns()).map(|leaf| ProjectionMask::leaves(schema, [leaf]));
            for mask in single_leaves.chain([ProjectionMask::all()]) {
                let ours = open(&file)
                    .with_rebase_options(options.clone())
                    .unwrap()
                    .with_projection(mask.clone())
                    .build();
                let expected = ours.map_err(Error::from).and_then(collect);
                let decoded = plain_builder(&file, &rebaser)
                    .with_projection(mask)
                    .build()
                    .map_err(Error::from)
                    .and_then(collect);
                match (decoded.and_then(|batch| rebaser.rebase(batch)), expected) {
                    (Ok(rebased), Ok(expected)) => assert_eq!(rebased, expected, "{path:?}"),
                    (rebased, expected) => assert!(
                        rebased.is_err() && expected.is_err(),
                        "{path:?}: {rebased:?} {expected:?}"
                    ),
                }
            }
        }
    }
}

#[test]
fn a_file_rebaser_takes_columns_in_any_order_but_in_no_other_type_or_name() {
    let file = load("spark-2.4.8-int96.parquet");
    let rebaser = rebaser_of(&file, in_los_angeles()).unwrap();
    let decoded = collect(plain_builder(&file, &rebaser).build().unwrap()).unwrap();
    let reordered = rebaser
        .rebase(batch([
            ("at", decoded["at"].clone()),
            ("day", decoded["day"].clone()),
        ]))
        .unwrap();
    assert_eq!(values(&reordered["at"].slice(0, 1)), [PROLEPTIC_MICROS]);
    assert_eq!(
        values(&reordered["day"].slice(1, 1)),
        [i64::from(PROLEPTIC_DAY)]
    );

    for wrong in [
        read_plain(&file),
        batch([("renamed", decoded["day"].clone())]),
    ] {
        assert_eq!(
            rebaser.rebase(wrong).unwrap_err().kind(),
            ErrorKind::SchemaMismatch
        );
    }
}

#[test]
fn a_file_rebasers_filter_sees_rebased_values() {
    let file = field_file("customers");
    let rebaser = rebaser_of(&file, in_los_angeles()).unwrap();
    let builder = plain_builder(&file, &rebaser);
    let is_first_day = ArrowPredicateFn::new(
        ProjectionMask::columns(builder.parquet_schema(), ["valid_from"]),
        |days: RecordBatch| eq(days.column(0), &Date32Array::new_scalar(PROLEPTIC_DAY)),
    );
    let reader = builder
        .with_row_filter(rebaser.row_filter(RowFilter::new(vec![Box::new(is_first_day)])))
        .build()
        .unwrap();
    let batches = Vec::from_iter(reader.map(|batch| rebaser.rebase(batch.unwrap()).unwrap()));
    assert_eq!(
        values(&concat_batches(&batches[0].schema(), &batches).unwrap()["valid_from"]),
        [i64::from(PROLEPTIC_DAY); 10]
    );
}

#[cfg(feature = "avro")]
#[test]
fn the_avro_writer_is_a_record_batch_writer() {
    use parquet_rebase::RebaseMode;
    use parquet_rebase::arrow::array::RecordBatchWriter;
    use parquet_rebase::avro::{AvroReaderBuilder, AvroWriterBuilder};

    let rows = batch([("day", days([PROLEPTIC_DAY]))]);
    let mut file = Vec::new();
    let mut writer = AvroWriterBuilder::new(rows.schema())
        .with_rebase_options(for_spark())
        .build(&mut file)
        .unwrap();
    RecordBatchWriter::write(&mut writer, &rows).unwrap();
    RecordBatchWriter::close(writer).unwrap();

    let as_stored = ReadOptions::new()
        .with_ignore_footer(true)
        .with_datetime_rebase_mode(RebaseMode::Corrected);
    let reader = AvroReaderBuilder::new()
        .with_rebase_options(as_stored)
        .build(file.as_slice())
        .unwrap();
    assert_eq!(
        values(&collect(reader).unwrap()["day"]),
        [i64::from(HYBRID_DAY)]
    );
}
