//! Columns that are encoded on threads of the caller's.

use bytes::Bytes;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::{
    ArrowWriter, ArrowWriterOptions, ColumnWriterFactory, EncodedColumn, ParallelFileWriter,
    TimestampType, WriteOptions,
};

use crate::support::*;

/// 1582-10-10, which the hybrid calendar lacks.
const MISSING_DAY: i32 = -141_432;

fn split(
    rows: &RecordBatch,
    options: WriteOptions,
) -> (ParallelFileWriter<Vec<u8>>, ColumnWriterFactory) {
    let options = ArrowWriterOptions::new().with_rebase_options(options);
    let writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
    writer.into_serialized_writer().unwrap()
}

fn encode(
    factory: &ColumnWriterFactory,
    row_group: usize,
    rows: &RecordBatch,
) -> Vec<EncodedColumn> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for (mut writer, array) in factory
            .create_column_writers(row_group)
            .unwrap()
            .into_iter()
            .zip(rows.columns())
        {
            threads.push(scope.spawn(move || {
                writer.write(array).unwrap();
                writer.close().unwrap()
            }));
        }
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn the_file_stores_what_spark_stored_for_the_same_rows() {
    for (name, timestamp_type) in [
        ("spark-4.3.0-legacy-int96.parquet", TimestampType::Int96),
        ("spark-3.5.10-legacy-micros.parquet", TimestampType::Micros),
    ] {
        let sparks = load(name);
        let zone = open(&sparks).decision().time_zone().unwrap().clone();
        let rows = read(&sparks);
        let (mut file, factory) = split(
            &rows,
            WriteOptions::for_spark_2_4(zone).with_timestamp_type(timestamp_type),
        );
        let halves = [rows.slice(0, 3), rows.slice(3, rows.num_rows() - 3)];
        for (row_group, half) in halves.iter().enumerate() {
            file.append_row_group(encode(&factory, row_group, half))
                .unwrap();
        }

        let ours = Bytes::from(file.into_inner().unwrap());
        for column in ["day", "at", "nested"] {
            let as_stored = || {
                parquet_rebase::ReadOptions::new()
                    .with_ignore_footer(true)
                    .with_datetime_rebase_mode(parquet_rebase::RebaseMode::Corrected)
                    .with_int96_rebase_mode(parquet_rebase::RebaseMode::Corrected)
            };
            assert_eq!(
                &read_with(&ours, as_stored()).unwrap()[column],
                &read_with(&sparks, as_stored()).unwrap()[column],
                "{name} {column}"
            );
        }
        assert_eq!(read(&ours).columns(), rows.columns());
    }
}

#[test]
fn a_file_takes_only_its_own_columns_in_their_places() {
    let rows = batch([("a", days([PROLEPTIC_DAY])), ("b", days([MISSING_DAY]))]);
    let (mut file, factory) = split(&rows, for_spark().with_allow_moved_labels(true));
    let (_, corrected) = split(&rows, WriteOptions::new());
    let mut swapped = encode(&factory, 0, &rows);
    swapped.reverse();
    let mut uneven = encode(&factory, 0, &rows);
    uneven[1] = encode(&factory, 0, &rows.slice(0, 0)).remove(1);

    for (columns, fault) in [
        (encode(&corrected, 0, &rows), "another file"),
        (encode(&factory, 1, &rows), "the next is 0"),
        (swapped, "in its place"),
        (uneven, "0 rows"),
        (Vec::new(), "needs 2 columns"),
    ] {
        assert_mentions(file.append_row_group(columns).unwrap_err(), &[fault]);
    }
    file.append_row_group(encode(&factory, 0, &rows)).unwrap();
    assert_eq!(file.moved_labels(), 1);
    assert_eq!(
        values(&read_plain(&file.into_inner().unwrap().into())["a"]),
        [i64::from(HYBRID_DAY)]
    );
}

#[test]
fn a_refused_array_adds_no_rows() {
    let rows = batch([("day", days([PROLEPTIC_DAY]))]);
    let (mut file, factory) = split(&rows, for_spark());
    let mut writer = factory.create_column_writers(0).unwrap().remove(0);
    assert_mentions(
        writer.write(&days([0, MISSING_DAY])).unwrap_err(),
        &["\"day\"", "1582-10-10"],
    );
    assert_mentions(
        writer.write(&micros([0])).unwrap_err(),
        &["\"day\"", "expected Date32"],
    );
    writer.write(rows.column(0)).unwrap();
    file.append_row_group(vec![writer.close().unwrap()])
        .unwrap();
    assert_eq!(
        read(&file.into_inner().unwrap().into()).columns(),
        rows.columns()
    );
}
