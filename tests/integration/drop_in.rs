//! Changing the imports changes nothing but ancient values.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::ParquetRecordBatchReaderBuilder;
use parquet_rebase::arrow::array::{RecordBatch, StringArray};
use parquet_rebase::arrow::datatypes::{DataType, Field};
use parquet_rebase::parquet::arrow::arrow_reader::metrics::ArrowReaderMetrics;
use parquet_rebase::parquet::arrow::arrow_reader::{
    self as plain, ArrowPredicateFn, ArrowReaderOptions, RowFilter, RowSelection,
    RowSelectionPolicy, RowSelector,
};
use parquet_rebase::parquet::arrow::{ProjectionMask, RowNumber};
use parquet_rebase::parquet::file::properties::EnabledStatistics;

use crate::support::*;

fn lines_without_imports(source: &str) -> Vec<&str> {
    let is_import = |line: &str| line.starts_with("use ");
    source.lines().filter(|line| !is_import(line)).collect()
}

#[test]
fn the_example_differs_from_its_twin_only_in_its_imports() {
    let ours = include_str!("../../examples/print_days.rs");
    let plain = include_str!("../../examples/print_days_plain.rs");
    assert_eq!(lines_without_imports(ours), lines_without_imports(plain));
    assert_ne!(ours, plain);
}

/// A file that is marked as legacy, and stores 100 days from `first_day` on.
fn hundred_days(first_day: i32) -> Bytes {
    let rows = batch([
        ("id", ints(0..100)),
        ("day", days(first_day..first_day + 100)),
    ]);
    let properties = legacy_in("UTC").set_max_row_group_row_count(Some(30));
    store(&rows, properties)
}

/// Drops every tenth row of [`hundred_days`].
fn without_round_ids() -> RowFilter {
    let is_kept = |rows: RecordBatch| {
        let ids = values(&rows["id"]);
        Ok(ids.iter().map(|id| Some(id % 10 != 0)).collect())
    };
    let predicate = ArrowPredicateFn::new(ProjectionMask::all(), is_kept);
    RowFilter::new(vec![Box::new(predicate)])
}

#[test]
fn every_setting_that_shapes_the_batches_is_forwarded() {
    // A macro, since our builder and `parquet`'s share no trait.
    macro_rules! read_with_settings {
        ($builder:expr) => {{
            let builder = $builder;
            let only_days = ProjectionMask::leaves(builder.parquet_schema(), [1]);
            let selection = RowSelection::from_consecutive_ranges([3..20, 25..55].into_iter(), 60);
            let reader = builder
                .with_projection(only_days)
                .with_row_groups(vec![2, 0])
                .with_row_selection(selection)
                .with_row_filter(without_round_ids())
                .with_offset(2)
                .with_limit(40)
                .with_batch_size(7)
                .build()
                .unwrap();
            Vec::from_iter(reader.map(Result::unwrap))
        }};
    }

    // Plain `parquet` never rebases, so it reads a file that stores the expected days.
    for (stored_day, expected_day) in [(0, 0), (HYBRID_DAY, PROLEPTIC_DAY)] {
        let ours = open(&hundred_days(stored_day));
        let plain = plain::ParquetRecordBatchReaderBuilder::try_new(hundred_days(expected_day));
        assert_eq!(
            read_with_settings!(ours),
            read_with_settings!(plain.unwrap())
        );
    }
}

#[test]
fn the_metrics_and_the_size_of_the_predicate_cache_are_forwarded() {
    let file = hundred_days(HYBRID_DAY);
    let kept_ids = (0..100).filter(|id| id % 10 != 0);
    let expected_days = Vec::from_iter(kept_ids.map(|id| i64::from(PROLEPTIC_DAY + id)));

    for (cache_size, is_cache_used) in [(1 << 20, true), (0, false)] {
        let metrics = ArrowReaderMetrics::enabled();
        let builder = push_builder(&file)
            .with_row_filter(without_round_ids())
            .with_metrics(metrics.clone())
            .with_max_predicate_cache_size(cache_size);

        let batches = decode_pushed(&file, builder);
        assert_eq!(column_of(&batches, "day"), expected_days);
        let from_cache = metrics.records_read_from_cache().unwrap();
        assert_eq!(from_cache > 0, is_cache_used, "a cache of {cache_size}");
    }
}

/// A legacy file of three days from 0001-01-01 on. The text in the second row is not UTF-8.
fn with_invalid_text_in_the_middle() -> Bytes {
    let texts = StringArray::from(vec!["first", "second", "third"]);
    let rows = batch([
        ("day", days(HYBRID_DAY..HYBRID_DAY + 3)),
        ("text", Arc::new(texts)),
    ]);
    let properties = legacy_in("UTC")
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None);

    let mut file = store(&rows, properties).to_vec();
    let second = position_of(b"second", &file);
    file[second] = 0xff;
    file.into()
}

/// The policies return the same rows. What tells them apart is that a mask decodes the rows
/// that it drops, and so trips over one that is damaged.
#[test]
fn the_row_selection_policy_is_forwarded() {
    let file = with_invalid_text_in_the_middle();
    let first_and_third = RowSelection::from(vec![
        RowSelector::select(1),
        RowSelector::skip(1),
        RowSelector::select(1),
    ]);
    let read_by = |policy| {
        let builder = open(&file)
            .with_row_selection(first_and_third.clone())
            .with_row_selection_policy(policy);
        collect(builder.build().unwrap())
    };

    let rows = read_by(RowSelectionPolicy::Selectors).unwrap();
    let expected = [PROLEPTIC_DAY, PROLEPTIC_DAY + 2].map(i64::from);
    assert_eq!(values(&rows["day"]), expected);
    assert_mentions(read_by(RowSelectionPolicy::Mask).unwrap_err(), &["UTF-8"]);
}

#[test]
fn virtual_columns_work_beside_int96() {
    let row_number = Field::new("row", DataType::Int64, false).with_extension_type(RowNumber);
    let options = ArrowReaderOptions::new()
        .with_virtual_columns(vec![row_number.into()])
        .unwrap();
    let file = load("spark-4.3.0-legacy-int96.parquet");
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).unwrap();

    let rows = collect(builder.build().unwrap()).unwrap();
    assert_eq!(values(&rows["row"]), Vec::from_iter(0..12));
    assert_eq!(numbers(&rows["at"])[0], Some(PROLEPTIC_MICROS));
}
