//! A dataset gives the same on several threads as on one.

use std::num::NonZeroUsize;
use std::path::Path;

use bytes::Bytes;
use parquet_rebase::WriteOptions;
use parquet_rebase::arrow::array::{BinaryArray, RecordBatch};
use parquet_rebase::avro::AvroWriterBuilder;
use parquet_rebase::dataset::{ConvertOptions, Dataset, ScanOptions};

use crate::support::*;

const GROUP_ROWS: i32 = 70_000;

fn on_four_threads(path: &Path) -> Dataset {
    Dataset::open([path])
        .unwrap()
        .with_threads(NonZeroUsize::new(4).unwrap())
}

/// Ids that count up from `first`, in three row groups. Every tenth day is 0001-01-01.
fn legacy_file(first: i32) -> Bytes {
    let ids = first..first + 3 * GROUP_ROWS;
    let column = || {
        days(
            ids.clone()
                .map(|id| if id % 10 == 0 { HYBRID_DAY } else { id % 1000 }),
        )
    };
    let rows = batch([
        ("from", column()),
        ("id", ints(ids.clone())),
        ("to", column()),
    ]);
    store(
        &rows,
        legacy_in("UTC").set_max_row_group_row_count(Some(GROUP_ROWS as usize)),
    )
}

#[track_caller]
fn assert_is_right(rows: &RecordBatch, count: i32) {
    assert!(values(&rows["id"]).into_iter().eq(0..count.into()));
    let expected = days((0..count).map(|id| {
        if id % 10 == 0 {
            PROLEPTIC_DAY
        } else {
            id % 1000
        }
    }));
    assert!(rows["from"].as_ref() == expected.as_ref() && rows["to"].as_ref() == expected.as_ref());
}

#[test]
fn rows_come_in_order_and_an_error_comes_after_the_rows_before_it() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..3 {
        std::fs::write(
            folder.path().join(number.to_string()),
            legacy_file(number * 3 * GROUP_ROWS),
        )
        .unwrap();
    }
    let scan = |options| on_four_threads(folder.path()).scan(options).unwrap();
    assert_is_right(&collect(scan(ScanOptions::new())).unwrap(), 9 * GROUP_ROWS);

    std::fs::write(
        folder.path().join("1"),
        store(&batch([("from", days([HYBRID_DAY]))]), unmarked()),
    )
    .unwrap();
    let mut batches: Vec<_> = scan(ScanOptions::new()).collect();
    assert_mentions(
        batches.pop().unwrap().unwrap_err(),
        &["/1: column \"from\""],
    );
    assert_eq!(
        batches
            .into_iter()
            .map(|batch| batch.unwrap().num_rows())
            .sum::<usize>(),
        3 * GROUP_ROWS as usize
    );
    // With a limit, the file that would fail is not reached.
    assert_is_right(
        &collect(scan(ScanOptions::new().with_limit(100_000))).unwrap(),
        100_000,
    );
}

#[test]
fn one_file_is_inspected_and_converted_in_shares() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in", "out"].map(|name| folder.path().join(name));
    std::fs::write(&input, legacy_file(0)).unwrap();
    let dataset = on_four_threads(&input);
    let report = dataset.inspect(&dataset.files()[0]).unwrap();
    assert_eq!(
        Vec::from_iter(report.columns.iter().map(|column| column.misread)),
        [21_000, 21_000]
    );

    dataset
        .convert(
            &output,
            &ConvertOptions::new(WriteOptions::new()),
            |_, _| {},
        )
        .unwrap();
    assert_is_right(
        &read_plain(&std::fs::read(output).unwrap().into()),
        3 * GROUP_ROWS,
    );
}

#[test]
fn a_large_avro_file_loses_and_repeats_no_block_and_damage_still_shows() {
    // Blocks of a few bytes and of several runs, so that runs start at every kind of place.
    let lengths = [1, 100_000, 9 << 20, 3, 1 << 20, 3 << 20, 70_000];
    let block = |id: usize| {
        let filler = BinaryArray::from_iter_values([vec![id as u8; lengths[id % lengths.len()]]]);
        batch([
            ("id", ints([id as i32])),
            ("day", days([PROLEPTIC_DAY])),
            ("filler", std::sync::Arc::new(filler) as _),
        ])
    };
    let builder = AvroWriterBuilder::new(block(0).schema())
        .with_compression(None)
        .with_rebase_options(for_spark());
    let mut writer = builder.build(Vec::new()).unwrap();
    for id in 0..14 {
        writer.write(&block(id)).unwrap();
    }
    let mut file = writer.finish().unwrap();
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let ids = |file: &[u8]| {
        std::fs::write(&path, file).unwrap();
        collect(on_four_threads(&path).scan(ScanOptions::new().with_columns(["id"]))?)
            .map(|rows| values(&rows["id"]))
    };

    assert_eq!(ids(&file).unwrap(), Vec::from_iter(0..14));
    let dataset = on_four_threads(&path);
    assert_eq!(
        dataset.inspect(&dataset.files()[0]).unwrap().columns[0].misread,
        14
    );
    assert!(ids(&file[..file.len() - 1]).is_err());
    let sync = file[file.len() - 16..].to_vec();
    let in_the_middle = (10 << 20) + position_of(&sync, &file[10 << 20..]);
    file[in_the_middle] ^= 1;
    assert_mentions(ids(&file).unwrap_err(), &["sync marker"]);
}
