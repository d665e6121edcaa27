//! How much a predicate skips, so that keeping everything fails.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{ArrayRef, BooleanArray, Float64Array};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::DataType;
use parquet_rebase::calendar::Label;
use parquet_rebase::parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use parquet_rebase::{Column, Literal, Predicate, PruneMetrics, TimestampType};

use crate::support::*;

/// Ten row groups of ten pages of ten rows.
fn layout() -> WriterPropertiesBuilder {
    let pages = marked(&[])
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10)
        .set_dictionary_enabled(false);
    pages.set_max_row_group_row_count(Some(100))
}

fn skipped(file: &Bytes, predicate: Predicate) -> (usize, PruneMetrics) {
    let reader = open(file)
        .with_predicate(predicate)
        .unwrap()
        .build()
        .unwrap();
    let metrics = reader.prune_metrics();
    (collect(reader).unwrap().num_rows(), metrics)
}

type Sorted = (ArrayRef, Box<dyn Fn(i32) -> Literal>, TimestampType);

/// Sorted columns of 1000 rows, each with the literal for a row's value.
fn sorted_columns() -> Vec<Sorted> {
    let at = |row: i32| PROLEPTIC_MICROS + i64::from(row) * 200 * DAY;
    let instants = |kind| {
        (
            micros((0..1000).map(at)),
            Box::new(move |row| Label::instant(i128::from(at(row)) * 1000).into()) as _,
            kind,
        )
    };
    let day = |row: i32| PROLEPTIC_DAY + row * 500;
    let dates = (
        days((0..1000).map(day)),
        Box::new(move |row| Label::date(day(row).into()).into()) as _,
        TimestampType::Micros,
    );
    let numbers = [
        DataType::Int32,
        DataType::Int64,
        DataType::Float32,
        DataType::Float64,
        DataType::Decimal128(30, 0),
    ]
    .map(|kind| {
        (
            cast(&ints(-500..500), &kind).unwrap(),
            Box::new(|row: i32| (row - 500).into()) as _,
            TimestampType::Micros,
        )
    });
    let texts = (
        cast(&ints(1000..2000), &DataType::Utf8).unwrap(),
        Box::new(|row: i32| (row + 1000).to_string().into()) as _,
        TimestampType::Micros,
    );
    [
        instants(TimestampType::Micros),
        instants(TimestampType::Int96),
        dates,
        texts,
    ]
    .into_iter()
    .chain(numbers)
    .collect()
}

#[test]
fn a_point_reads_one_page_and_a_list_skips_the_pages_between_its_values() {
    for (column, literal, kind) in sorted_columns() {
        let name = column.data_type().to_string();
        let file = write_with(
            &batch([("c", column)]),
            for_spark().with_timestamp_type(kind),
            layout(),
        )
        .unwrap();
        let (rows, point) = skipped(&file, Column::new("c").eq(literal(255)));
        let counts = (
            point.row_groups,
            point.row_groups_skipped_by_statistics,
            point.pages,
            point.pages_skipped_by_page_index,
        );
        assert_eq!((rows, counts), (1, (10, 9, 10, 9)), "{name}");
        let read =
            point.bytes - point.bytes_skipped_by_statistics - point.bytes_skipped_by_page_index;
        assert!(
            (90..=110).contains(&(point.bytes / read)),
            "{name}: {point:?}"
        );

        let (rows, list) = skipped(&file, Column::new("c").is_in([995, 5, 95].map(&literal)));
        assert_eq!(
            (
                rows,
                list.row_groups_skipped_by_statistics,
                list.pages_skipped_by_page_index
            ),
            (3, 8, 17),
            "{name}"
        );
        let (rows, ends) = skipped(&file, !Column::new("c").between(literal(15), literal(984)));
        assert_eq!(
            (
                rows,
                ends.row_groups_skipped_by_statistics,
                ends.pages_skipped_by_page_index
            ),
            (30, 8, 16),
            "{name}"
        );
        let mut total = point;
        total += point;
        assert_eq!(
            (total.bytes, total.pages_skipped_by_page_index),
            (2 * point.bytes, 18)
        );
    }
}

/// The INT96 filters of a file that names us as its writer are not used, since we may store digits below a microsecond.
fn without_our_key(file: &Bytes) -> Bytes {
    let key = b"parquet-rebase.version";
    let mut changed = file.to_vec();
    let start = changed
        .windows(key.len())
        .position(|bytes| bytes == key)
        .unwrap();
    changed[start] = b'x';
    changed.into()
}

#[test]
fn bloom_filters_skip_what_statistics_cannot() {
    for (column, literal, kind) in sorted_columns() {
        let name = column.data_type().to_string();
        let like_spark = layout().set_key_value_metadata(
            marked(&[("org.apache.spark.sql.parquet.row.metadata", "{}")])
                .build()
                .key_value_metadata()
                .cloned(),
        );
        let properties = like_spark
            .set_created_by("parquet-mr version 1.15.0".to_owned())
            .set_statistics_enabled(EnabledStatistics::None);
        let file = write_with(
            &batch([("c", column)]),
            for_spark().with_timestamp_type(kind),
            properties.set_bloom_filter_fpp(0.0001),
        )
        .unwrap();
        let file = without_our_key(&file);
        let (rows, metrics) = skipped(&file, Column::new("c").is_in([255, 755].map(&literal)));
        assert_eq!(
            (rows, metrics.row_groups_skipped_by_bloom_filter),
            (2, 8),
            "{name}"
        );
        assert_eq!(
            (metrics.bytes_skipped_by_bloom_filter * 10 + metrics.bytes / 2) / metrics.bytes,
            8,
            "{name}"
        );
    }
}

#[test]
fn null_counts_nan_counts_and_booleans_skip_too() {
    let one_null = days((0..1000).map(|row| (row != 5).then_some(row)));
    let one_value = days((0..1000).map(|row| (row == 5).then_some(row)));
    let one_true = Arc::new(BooleanArray::from_iter((0..1000).map(|row| Some(row == 5))));
    let one_nan = Arc::new(Float64Array::from_iter_values(
        (0..1000).map(|row| if row == 5 { f64::NAN } else { 1.0 }),
    ));
    let c = || Column::new("c");
    let cases: [(ArrayRef, _); 5] = [
        (one_null, c().is_null()),
        (one_value.clone(), !c().is_null()),
        (one_value, c().gt("1900-01-01")),
        (one_true, c().eq(true)),
        (one_nan, c().gt(2)),
    ];
    for (column, predicate) in cases {
        let (rows, metrics) = skipped(&store(&batch([("c", column)]), layout()), predicate.clone());
        assert_eq!(
            (
                rows,
                metrics.row_groups_skipped_by_statistics,
                metrics.pages_skipped_by_page_index
            ),
            (1, 9, 9),
            "{predicate:?}"
        );
    }
}

#[test]
fn an_unmarked_file_is_read_where_no_calendar_would_match_an_ancient_value() {
    let file = store(
        &batch([("c", days([HYBRID_DAY, 0]))]),
        unmarked().set_max_row_group_row_count(Some(1)),
    );
    assert_eq!(skipped(&file, Column::new("c").gt("0002-01-01")).0, 1);
}

#[cfg(feature = "async")]
#[tokio::test]
async fn the_async_reader_never_fetches_a_skipped_page() {
    use std::ops::Range;
    use std::sync::Mutex;

    use futures::future::{BoxFuture, ready};
    use parquet_rebase::parquet::arrow::{
        arrow_reader::ArrowReaderOptions, async_reader::AsyncFileReader,
    };
    use parquet_rebase::parquet::{errors::Result, file::metadata::ParquetMetaData};

    struct Counting(Bytes, Arc<Mutex<u64>>);

    impl AsyncFileReader for Counting {
        fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
            *self.1.lock().unwrap() += range.end - range.start;
            Box::pin(ready(Ok(self
                .0
                .slice(range.start as usize..range.end as usize))))
        }

        fn get_metadata<'a>(
            &'a mut self,
            _: Option<&'a ArrowReaderOptions>,
        ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
            Box::pin(ready(Ok(open(&self.0).stored_metadata().clone())))
        }
    }

    let rows = batch([
        ("id", ints(0..1000)),
        ("c", days(PROLEPTIC_DAY..PROLEPTIC_DAY + 1000)),
    ]);
    let fetched = Arc::new(Mutex::new(0));
    let input = Counting(
        write_with(&rows, for_spark(), layout()).unwrap(),
        fetched.clone(),
    );
    let builder = parquet_rebase::ParquetRecordBatchStreamBuilder::new(input)
        .await
        .unwrap();
    let stream = builder
        .with_predicate(Column::new("c").eq("0001-02-01"))
        .await
        .unwrap()
        .build()
        .unwrap();
    let (index_bytes, metrics) = (*fetched.lock().unwrap(), stream.prune_metrics());
    assert_eq!(
        column_of(
            &futures::TryStreamExt::try_collect::<Vec<_>>(stream)
                .await
                .unwrap(),
            "id"
        ),
        [31]
    );
    assert_eq!(*fetched.lock().unwrap() - index_bytes, metrics.bytes / 100);
    assert!(index_bytes < metrics.bytes / 10, "{index_bytes}");
}

#[test]
fn metrics_add_up_field_by_field() {
    let scattered = ints((0..1000).map(|row| {
        if row < 200 {
            row % 100 * 2 + row / 100
        } else {
            row
        }
    }));
    let file = store(
        &batch([("c", scattered)]),
        layout().set_bloom_filter_fpp(0.0001),
    );
    let (_, once) = skipped(&file, Column::new("c").eq(50));
    let mut thrice = once;
    thrice += once;
    thrice += once;
    let counts = |of: PruneMetrics| {
        let groups = [
            of.row_groups,
            of.row_groups_skipped_by_statistics,
            of.row_groups_skipped_by_bloom_filter,
        ];
        [
            groups.as_slice(),
            &[of.pages, of.pages_skipped_by_page_index],
        ]
        .concat()
    };
    let bytes = |of: PruneMetrics| {
        [
            of.bytes,
            of.bytes_skipped_by_statistics,
            of.bytes_skipped_by_bloom_filter,
            of.bytes_skipped_by_page_index,
        ]
    };
    assert_eq!(
        (counts(thrice), bytes(thrice)),
        (vec![30, 24, 3, 30, 27], bytes(once).map(|count| 3 * count))
    );
}

#[test]
fn only_the_tested_columns_index_is_fetched_and_neighbours_are_joined() {
    let file = store(
        &batch([("other", ints(0..100)), ("c", ints(0..100))]),
        layout(),
    );
    let chunk = open(&file).stored_metadata().row_group(0).column(1).clone();
    let wanted = chunk.column_index_range().unwrap().start..chunk.offset_index_range().unwrap().end;
    let builder = push_builder(&file)
        .with_predicate(Column::new("c").eq(5))
        .unwrap();
    assert_eq!(builder.pruning_ranges().unwrap(), Some(vec![wanted]));
}

#[test]
fn a_term_that_its_chunk_rules_out_needs_no_page_index() {
    let properties =
        layout().set_column_statistics_enabled("other".into(), EnabledStatistics::Chunk);
    let file = store(
        &batch([("other", ints(0..100)), ("c", ints(0..100))]),
        properties,
    );
    let (rows, metrics) = skipped(&file, Column::new("other").lt(0).or(Column::new("c").eq(5)));
    assert_eq!((rows, metrics.pages_skipped_by_page_index), (1, 18));
}
