//! The ways to choose rows and to supply bytes that the sync reader does not have.

use std::ops::Range;

use bytes::Bytes;
use parquet_rebase::arrow::array::RecordBatch;
use parquet_rebase::parquet::DecodeResult;
use parquet_rebase::parquet::arrow::arrow_reader::RowSelection;
use parquet_rebase::parquet::arrow::push_decoder::{PushBuffers, RowGroupSelection};
use parquet_rebase::{Column, ErrorKind};

use crate::support::*;

const GROUP_ROWS: usize = 10;

/// A legacy file of three row groups, which hold the 30 days from 0001-01-01 on.
fn thirty_days() -> Bytes {
    let rows = batch([("day", days(HYBRID_DAY..HYBRID_DAY + 30))]);
    let properties = legacy_in("UTC").set_max_row_group_row_count(Some(GROUP_ROWS));
    store(&rows, properties)
}

/// The proleptic days in these rows of [`thirty_days`].
fn days_of_rows(rows: impl IntoIterator<Item = i64>) -> Vec<i64> {
    let first_day = i64::from(PROLEPTIC_DAY);
    rows.into_iter().map(|row| first_day + row).collect()
}

fn rows_in_group(group: usize, rows: Range<usize>) -> RowGroupSelection {
    let selection = RowSelection::from_consecutive_ranges(std::iter::once(rows), GROUP_ROWS);
    RowGroupSelection::new(group, Some(selection))
}

/// The rows 21 to 23 of [`thirty_days`], and then its whole first row group.
fn selections() -> Vec<RowGroupSelection> {
    vec![rows_in_group(2, 1..4), RowGroupSelection::new(0, None)]
}

fn slice(file: &Bytes, range: &Range<u64>) -> Bytes {
    file.slice(range.start as usize..range.end as usize)
}

/// Where the only column of a row group lies, by the footer.
fn chunk_range(file: &Bytes, group: usize) -> Range<u64> {
    let footer = open(file).stored_metadata().clone();
    let (start, length) = footer.row_group(group).column(0).byte_range();
    start..start + length
}

/// Decodes to the end, and fails if the decoder asks for bytes.
fn decode_without_fetching(mut decoder: parquet_rebase::ParquetPushDecoder) -> Vec<RecordBatch> {
    let mut batches = Vec::new();
    loop {
        match decoder.try_decode().unwrap() {
            DecodeResult::NeedsData(ranges) => panic!("the decoder asks for {ranges:?}"),
            DecodeResult::Data(batch) => batches.push(batch),
            DecodeResult::Finished => return batches,
        }
    }
}

#[test]
fn each_row_group_takes_a_selection_of_its_own() {
    let file = thirty_days();
    let builder = push_builder(&file).with_row_group_selections(selections());

    let batches = decode_pushed(&file, builder);
    let expected = days_of_rows((21..24).chain(0..10));
    assert_eq!(column_of(&batches, "day"), expected);
}

#[test]
fn a_predicate_narrows_the_selections_of_row_groups() {
    let file = thirty_days();
    // The rows 8 to 21 have these days.
    let predicate = Column::new("day").between("0001-01-09", "0001-01-22");
    let builder = push_builder(&file)
        .with_row_group_selections(selections())
        .with_predicate(predicate)
        .unwrap();

    let batches = decode_pushed(&file, builder);
    assert_eq!(column_of(&batches, "day"), days_of_rows([21, 8, 9]));
}

#[test]
fn selections_of_row_groups_do_not_go_with_a_list_of_row_groups() {
    let builder = push_builder(&thirty_days())
        .with_row_group_selections(selections())
        .with_row_groups(vec![0]);
    let error = builder.build().unwrap_err();
    assert_mentions(error, &["with_row_group_selections", "with_row_groups"]);
}

#[cfg(feature = "async")]
#[tokio::test]
async fn the_async_reader_takes_a_selection_for_each_row_group() {
    use futures::TryStreamExt;
    use parquet_rebase::ParquetRecordBatchStreamBuilder;

    let input = std::io::Cursor::new(thirty_days());
    let builder = ParquetRecordBatchStreamBuilder::new(input).await.unwrap();
    let builder = builder.with_row_group_selections(selections());

    let batches: Vec<_> = builder.build().unwrap().try_collect().await.unwrap();
    let expected = days_of_rows((21..24).chain(0..10));
    assert_eq!(column_of(&batches, "day"), expected);
}

#[test]
fn the_reader_of_each_row_group_rebases() {
    let file = thirty_days();
    let mut decoder = push_builder(&file).build().unwrap();

    let mut days_by_reader = Vec::new();
    loop {
        match decoder.try_next_reader().unwrap() {
            DecodeResult::NeedsData(ranges) => {
                let data = ranges.iter().map(|range| slice(&file, range)).collect();
                decoder.push_ranges(ranges, data).unwrap();
            }
            DecodeResult::Data(reader) => {
                let rows = collect(reader).unwrap();
                days_by_reader.push(values(&rows["day"]));
            }
            DecodeResult::Finished => break,
        }
    }
    assert_eq!(days_by_reader, [0..10, 10..20, 20..30].map(days_of_rows));
}

#[test]
fn the_reader_of_a_row_group_refuses_an_ambiguous_value() {
    let file = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    let mut decoder = push_builder(&file).build().unwrap();
    decoder.push_range(0..file.len() as u64, file).unwrap();

    let DecodeResult::Data(reader) = decoder.try_next_reader().unwrap() else {
        panic!("the decoder has the whole file, but gives no reader");
    };
    assert_eq!(collect(reader).unwrap_err().kind(), ErrorKind::AncientValue);
}

#[test]
fn bytes_in_the_given_buffers_are_not_asked_for() {
    let file = thirty_days();
    let mut buffers = PushBuffers::new(file.len() as u64);
    let whole_file = 0..file.len() as u64;
    buffers.push_range(whole_file, file.clone()).unwrap();
    let decoder = push_builder(&file).with_buffers(buffers).build().unwrap();

    let batches = decode_without_fetching(decoder);
    assert_eq!(column_of(&batches, "day"), days_of_rows(0..30));
}

#[test]
fn the_scan_plan_names_only_the_row_group_whose_rebased_days_match() {
    let file = thirty_days();
    // The first and the last day of the second row group. By the stored bounds, which are two
    // days lower, the last one would be in the third.
    let first_and_last = Column::new("day").is_in(["0001-01-11", "0001-01-20"]);
    let builder = push_builder(&file).with_predicate(first_and_last).unwrap();
    let mut decoder = builder.build().unwrap();

    let planned: Vec<_> = decoder.scan_plan().map(|entry| entry.range).collect();
    assert_eq!(planned, [chunk_range(&file, 1)]);

    for range in planned {
        let bytes = slice(&file, &range);
        decoder.push_range(range, bytes).unwrap();
    }
    let batches = decode_without_fetching(decoder);
    assert_eq!(column_of(&batches, "day"), days_of_rows([10, 19]));
}
