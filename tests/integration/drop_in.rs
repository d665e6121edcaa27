//! Changing the imports changes nothing but ancient values.

use parquet_rebase::arrow::datatypes::{DataType, Field};
use parquet_rebase::parquet::arrow::arrow_reader::{
    self as plain, ArrowReaderOptions, RowSelection,
};
use parquet_rebase::parquet::arrow::{ProjectionMask, RowNumber};

use crate::support::*;

#[test]
fn the_example_differs_from_its_twin_only_in_its_imports() {
    let body = |source: &'static str| {
        Vec::from_iter(source.lines().filter(|line| !line.starts_with("use ")))
    };
    let (ours, plain) = (
        include_str!("../../examples/print_days.rs"),
        include_str!("../../examples/print_days_plain.rs"),
    );
    assert_eq!(body(ours), body(plain));
    assert_ne!(ours, plain);
}

#[test]
fn every_setting_of_the_builder_is_forwarded() {
    let rows = batch([("id", ints(0..100)), ("day", days(0..100))]);
    let file = store(
        &rows,
        legacy_in("UTC").set_max_row_group_row_count(Some(30)),
    );
    macro_rules! read {
        ($builder:expr) => {{
            let builder = $builder;
            let mask = ProjectionMask::leaves(builder.parquet_schema(), [1]);
            let selection = RowSelection::from_consecutive_ranges([3..20, 25..55].into_iter(), 60);
            let builder = builder
                .with_projection(mask)
                .with_row_groups(vec![2, 0])
                .with_row_selection(selection);
            Vec::from_iter(
                builder
                    .with_offset(2)
                    .with_limit(40)
                    .with_batch_size(7)
                    .build()
                    .unwrap()
                    .map(Result::unwrap),
            )
        }};
    }
    assert_eq!(
        read!(open(&file)),
        read!(plain::ParquetRecordBatchReaderBuilder::try_new(file.clone()).unwrap())
    );
}

#[test]
fn virtual_columns_work_beside_int96() {
    let row_number = Field::new("row", DataType::Int64, false).with_extension_type(RowNumber);
    let options = ArrowReaderOptions::new()
        .with_virtual_columns(vec![row_number.into()])
        .unwrap();
    let builder = parquet_rebase::ParquetRecordBatchReaderBuilder::try_new_with_options(
        load("spark-4.3.0-legacy-int96.parquet"),
        options,
    );
    let rows = collect(builder.unwrap().build().unwrap()).unwrap();
    assert_eq!(
        (values(&rows["row"]), numbers(&rows["at"])[0]),
        (Vec::from_iter(0..12), Some(PROLEPTIC_MICROS))
    );
}
