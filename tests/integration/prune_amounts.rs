//! How much a predicate skips, so that keeping everything fails.

use std::sync::Arc;

use bytes::Bytes;
use parquet_rebase::arrow::array::{ArrayRef, BooleanArray, Float64Array};
use parquet_rebase::arrow::compute::cast;
use parquet_rebase::arrow::datatypes::DataType;
use parquet_rebase::calendar::Label;
use parquet_rebase::parquet::arrow::ProjectionMask;
use parquet_rebase::parquet::file::metadata::KeyValue;
use parquet_rebase::parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use parquet_rebase::{Column, Literal, Predicate, PruneMetrics, TimestampType};

use crate::support::*;

/// Ten row groups of ten pages of ten rows.
fn layout() -> WriterPropertiesBuilder {
    marked(&[])
        .set_max_row_group_row_count(Some(100))
        .set_data_page_row_count_limit(10)
        .set_write_batch_size(10)
        .set_dictionary_enabled(false)
}

/// How many rows pass `predicate`, and what it skipped.
fn read_where(file: &Bytes, predicate: Predicate) -> (usize, PruneMetrics) {
    let builder = open(file).with_predicate(predicate).unwrap();
    let only_c = ProjectionMask::columns(builder.parquet_schema(), ["c"]);
    let builder = builder.with_projection(only_c);
    let reader = builder.build().unwrap();
    let metrics = reader.prune_metrics();
    (collect(reader).unwrap().num_rows(), metrics)
}

/// A column of 1000 ascending values.
struct SortedColumn {
    array: ArrayRef,
    /// The literal for the value in a row.
    literal_of_row: fn(i32) -> Literal,
    timestamp_type: TimestampType,
}

impl SortedColumn {
    /// Every 200th day from the year 1001 on, which ends before 1582.
    fn instants(timestamp_type: TimestampType) -> Self {
        fn instant(row: i32) -> i64 {
            PROLEPTIC_MICROS + i64::from(row) * 200 * DAY
        }
        Self {
            array: micros((0..1000).map(instant)),
            literal_of_row: |row| Label::instant(i128::from(instant(row)) * 1000).into(),
            timestamp_type,
        }
    }

    /// Every 500th day from the year 1 on, which ends before 1582.
    fn dates() -> Self {
        fn day(row: i32) -> i32 {
            PROLEPTIC_DAY + row * 500
        }
        Self {
            array: days((0..1000).map(day)),
            literal_of_row: |row| Label::date(day(row).into()).into(),
            timestamp_type: TimestampType::Micros,
        }
    }

    /// Numbers of four digits, whose order as text is their order as numbers.
    fn texts() -> Self {
        Self {
            array: cast(&ints(1000..2000), &DataType::Utf8).unwrap(),
            literal_of_row: |row| (row + 1000).to_string().into(),
            timestamp_type: TimestampType::Micros,
        }
    }

    fn numbers(data_type: DataType) -> Self {
        Self {
            array: cast(&ints(-500..500), &data_type).unwrap(),
            literal_of_row: |row| (row - 500).into(),
            timestamp_type: TimestampType::Micros,
        }
    }

    fn of_every_type() -> Vec<Self> {
        vec![
            Self::instants(TimestampType::Micros),
            Self::instants(TimestampType::Int96),
            Self::dates(),
            Self::texts(),
            Self::numbers(DataType::Int32),
            Self::numbers(DataType::Int64),
            Self::numbers(DataType::Float32),
            Self::numbers(DataType::Float64),
            Self::numbers(DataType::Decimal128(30, 0)),
        ]
    }

    /// A legacy file with this column as `c`.
    fn write(&self, properties: WriterPropertiesBuilder) -> Bytes {
        let rows = batch([("c", self.array.clone())]);
        let options = for_spark().with_timestamp_type(self.timestamp_type);
        let file = write_with(&rows, options, properties.clone()).unwrap();
        if self.timestamp_type != TimestampType::Int96 {
            return file;
        }
        // Our writer gives INT96 no bounds, since old readers refuse their column order.
        let mut keys = open(&file)
            .stored_metadata()
            .file_metadata()
            .key_value_metadata()
            .cloned();
        keys.as_mut()
            .unwrap()
            .retain(|pair| pair.key != "ARROW:schema");
        int96_with_bounds(
            &numbers(&read_plain(&file)["c"]),
            properties.set_key_value_metadata(keys),
        )
    }
}

#[test]
fn a_point_reads_one_page_and_a_list_skips_the_pages_between_its_values() {
    for column in SortedColumn::of_every_type() {
        let name = column.array.data_type();
        let literal = column.literal_of_row;
        let file = column.write(layout());

        let (rows, point) = read_where(&file, Column::new("c").eq(literal(255)));
        assert_eq!(rows, 1, "{name}");
        assert_eq!(point.row_groups, 10, "{name}");
        assert_eq!(point.row_groups_skipped_by_statistics, 9, "{name}");
        assert_eq!(point.pages, 10, "{name}");
        assert_eq!(point.pages_skipped_by_page_index, 9, "{name}");

        // One page is about a hundredth of the file.
        let bytes_skipped = point.bytes_skipped_by_statistics + point.bytes_skipped_by_page_index;
        let times_fewer = point.bytes / (point.bytes - bytes_skipped);
        assert!((90..=110).contains(&times_fewer), "{name}: {point:?}");

        let (rows, list) = read_where(&file, Column::new("c").is_in([995, 5, 95].map(literal)));
        assert_eq!(rows, 3, "{name}");
        assert_eq!(list.row_groups_skipped_by_statistics, 8, "{name}");
        assert_eq!(list.pages_skipped_by_page_index, 17, "{name}");

        let (rows, ends) = read_where(&file, !Column::new("c").between(literal(15), literal(984)));
        assert_eq!(rows, 30, "{name}");
        assert_eq!(ends.row_groups_skipped_by_statistics, 8, "{name}");
        assert_eq!(ends.pages_skipped_by_page_index, 16, "{name}");

        let mut twice = point;
        twice += point;
        assert_eq!(twice.bytes, 2 * point.bytes);
        assert_eq!(twice.pages_skipped_by_page_index, 18);
    }
}

/// The INT96 bloom filters of a file that names us as its writer are not used, since we may store
/// digits below a microsecond.
fn without_our_key(file: &Bytes) -> Bytes {
    let mut changed = file.to_vec();
    changed[position_of(b"parquet-rebase.version", file)] = b'x';
    changed.into()
}

#[test]
fn bloom_filters_skip_what_statistics_cannot() {
    let sparks_schema_key = KeyValue::new(
        "org.apache.spark.sql.parquet.row.metadata".to_owned(),
        "{}".to_owned(),
    );
    let like_spark = layout()
        .set_key_value_metadata(Some(vec![sparks_schema_key]))
        .set_created_by("parquet-mr version 1.15.0".to_owned())
        .set_statistics_enabled(EnabledStatistics::None)
        .set_bloom_filter_fpp(0.0001);

    for column in SortedColumn::of_every_type() {
        let name = column.array.data_type();
        let file = without_our_key(&column.write(like_spark.clone()));

        let wanted = [255, 755].map(column.literal_of_row);
        let (rows, metrics) = read_where(&file, Column::new("c").is_in(wanted));
        assert_eq!(rows, 2, "{name}");
        assert_eq!(metrics.row_groups_skipped_by_bloom_filter, 8, "{name}");
        let skipped_share = metrics.bytes_skipped_by_bloom_filter as f64 / metrics.bytes as f64;
        assert!((0.75..0.85).contains(&skipped_share), "{name}: {metrics:?}");
    }
}

#[test]
fn null_counts_nan_counts_and_booleans_skip_too() {
    const ODD_ROW: usize = 5;
    let mut one_null = Vec::from_iter((0..1000).map(Some));
    one_null[ODD_ROW] = None;
    let mut one_value = vec![None; 1000];
    one_value[ODD_ROW] = Some(5);
    let mut one_true = vec![false; 1000];
    one_true[ODD_ROW] = true;
    let mut one_nan = vec![1.0; 1000];
    one_nan[ODD_ROW] = f64::NAN;

    let c = || Column::new("c");
    let cases: [(ArrayRef, Predicate); 5] = [
        (days(one_null), c().is_null()),
        (days(one_value.clone()), !c().is_null()),
        (days(one_value), c().gt("1900-01-01")),
        (Arc::new(BooleanArray::from(one_true)), c().eq(true)),
        (Arc::new(Float64Array::from(one_nan)), c().gt(2)),
    ];
    for (column, predicate) in cases {
        let file = store(&batch([("c", column)]), layout());
        let (rows, metrics) = read_where(&file, predicate.clone());
        assert_eq!(rows, 1, "{predicate:?}");
        assert_eq!(metrics.row_groups_skipped_by_statistics, 9, "{predicate:?}");
        assert_eq!(metrics.pages_skipped_by_page_index, 9, "{predicate:?}");
    }
}

#[test]
fn an_unmarked_file_is_read_where_no_calendar_would_match_an_ancient_value() {
    let file = store(
        &batch([("c", days([HYBRID_DAY, 0]))]),
        unmarked().set_max_row_group_row_count(Some(1)),
    );
    let (rows, _) = read_where(&file, Column::new("c").gt("0002-01-01"));
    assert_eq!(rows, 1);
}

#[cfg(feature = "async")]
#[tokio::test]
async fn the_async_reader_never_fetches_a_skipped_page() {
    use std::ops::Range;
    use std::sync::atomic::{AtomicU64, Ordering};

    use futures::TryStreamExt;
    use futures::future::{BoxFuture, ready};
    use parquet_rebase::ParquetRecordBatchStreamBuilder;
    use parquet_rebase::parquet::arrow::{
        arrow_reader::ArrowReaderOptions, async_reader::AsyncFileReader,
    };
    use parquet_rebase::parquet::{errors::Result, file::metadata::ParquetMetaData};

    struct CountingInput {
        file: Bytes,
        fetched_bytes: Arc<AtomicU64>,
    }

    impl AsyncFileReader for CountingInput {
        fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
            let bytes = self.file.slice(range.start as usize..range.end as usize);
            self.fetched_bytes
                .fetch_add(bytes.len() as u64, Ordering::Relaxed);
            Box::pin(ready(Ok(bytes)))
        }

        fn get_metadata<'a>(
            &'a mut self,
            _: Option<&'a ArrowReaderOptions>,
        ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
            Box::pin(ready(Ok(open(&self.file).stored_metadata().clone())))
        }
    }

    let rows = batch([
        ("id", ints(0..1000)),
        ("c", days(PROLEPTIC_DAY..PROLEPTIC_DAY + 1000)),
    ]);
    let fetched_bytes = Arc::new(AtomicU64::new(0));
    let input = CountingInput {
        file: write_with(&rows, for_spark(), layout()).unwrap(),
        fetched_bytes: fetched_bytes.clone(),
    };

    let builder = ParquetRecordBatchStreamBuilder::new(input).await.unwrap();
    let predicate = Column::new("c").eq("0001-02-01");
    let builder = builder.with_predicate(predicate).await.unwrap();
    let stream = builder.build().unwrap();
    let metrics = stream.prune_metrics();
    let index_bytes = fetched_bytes.load(Ordering::Relaxed);

    let batches: Vec<_> = stream.try_collect().await.unwrap();
    let page_bytes = fetched_bytes.load(Ordering::Relaxed) - index_bytes;
    assert_eq!(column_of(&batches, "id"), [31]);
    assert_eq!(page_bytes, metrics.bytes / 100);
    assert!(index_bytes < metrics.bytes / 10, "{index_bytes}");
}

#[test]
fn metrics_add_up_field_by_field() {
    // The bounds of the first two row groups overlap, so only a bloom filter tells them apart.
    let evens = (0..200).step_by(2);
    let odds = (1..200).step_by(2);
    let rows = batch([("c", ints(evens.chain(odds).chain(200..1000)))]);
    let file = store(&rows, layout().set_bloom_filter_fpp(0.0001));

    let (_, once) = read_where(&file, Column::new("c").eq(50));
    let mut thrice = once;
    thrice += once;
    thrice += once;

    assert_eq!(thrice.row_groups, 30);
    assert_eq!(thrice.row_groups_skipped_by_statistics, 24);
    assert_eq!(thrice.row_groups_skipped_by_bloom_filter, 3);
    assert_eq!(thrice.pages, 30);
    assert_eq!(thrice.pages_skipped_by_page_index, 27);
    let byte_counts = |metrics: PruneMetrics| {
        [
            metrics.bytes,
            metrics.bytes_skipped_by_statistics,
            metrics.bytes_skipped_by_bloom_filter,
            metrics.bytes_skipped_by_page_index,
        ]
    };
    assert_eq!(
        byte_counts(thrice),
        byte_counts(once).map(|count| 3 * count)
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
    let (rows, metrics) = read_where(&file, Column::new("other").lt(0).or(Column::new("c").eq(5)));
    assert_eq!(rows, 1);
    assert_eq!(metrics.pages_skipped_by_page_index, 18);
}
