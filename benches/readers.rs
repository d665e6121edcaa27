//! Prints our time over plain `parquet`'s on each way to read, for columns of several shapes, or for the file in `TIME_READS_OF`.

#[allow(dead_code, reason = "each benchmark uses a part of it")]
#[path = "support/report.rs"]
mod report;

use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use futures::executor::{block_on, block_on_stream};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{self, ArrowPredicateFn, RowFilter, RowSelection};
use parquet::basic::Compression;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterProperties;
use parquet_rebase::arrow::array::{Array, ArrayRef, BooleanArray, Int64Array, RecordBatch};
use parquet_rebase::arrow::buffer::BooleanBuffer;
use parquet_rebase::arrow::compute::{cast, concat_batches};
use parquet_rebase::arrow::datatypes::{DataType, TimeUnit};
use parquet_rebase::{ArrowWriter, ArrowWriterOptions, TimestampType, WriteOptions};

const ROWS: usize = 8_000_000;
const DAY: i64 = 86_400_000_000;

/// The names of the builders in one crate, and the same reads through each. Each read returns its rows.
macro_rules! reads {
    ($module:ident, $Blocking:path, $Async:ty, $Push:path) => {
        mod $module {
            use super::*;
            use $Blocking as Blocking;
            use $Push as Push;

            pub fn blocking(
                file: &Bytes,
                batch_size: usize,
                selection: Option<&RowSelection>,
                has_filter: bool,
            ) -> usize {
                let mut builder = Blocking::try_new(file.clone())
                    .unwrap()
                    .with_batch_size(batch_size);
                if let Some(selection) = selection {
                    builder = builder.with_row_selection(selection.clone());
                }
                if has_filter {
                    let keep_all = |batch: RecordBatch| {
                        Ok(BooleanArray::new(
                            BooleanBuffer::new_set(batch.num_rows()),
                            None,
                        ))
                    };
                    builder = builder.with_row_filter(RowFilter::new(vec![Box::new(
                        ArrowPredicateFn::new(ProjectionMask::all(), keep_all),
                    )]));
                }
                builder
                    .build()
                    .unwrap()
                    .map(|batch| batch.unwrap().num_rows())
                    .sum()
            }

            pub fn stream(file: &Bytes) -> usize {
                let builder = block_on(<$Async>::new(Cursor::new(file.clone()))).unwrap();
                block_on_stream(builder.with_batch_size(8192).build().unwrap())
                    .map(|batch| batch.unwrap().num_rows())
                    .sum()
            }

            pub fn push(file: &Bytes) -> usize {
                let footer = ParquetMetaDataReader::new().parse_and_finish(file).unwrap();
                let mut decoder = Push::try_new_decoder(Arc::new(footer))
                    .unwrap()
                    .with_batch_size(8192)
                    .build()
                    .unwrap();
                let mut rows = 0;
                loop {
                    match decoder.try_decode().unwrap() {
                        DecodeResult::NeedsData(ranges) => {
                            let data = ranges
                                .iter()
                                .map(|range| file.slice(range.start as usize..range.end as usize))
                                .collect();
                            decoder.push_ranges(ranges, data).unwrap();
                        }
                        DecodeResult::Data(batch) => rows += batch.num_rows(),
                        DecodeResult::Finished => return rows,
                    }
                }
            }
        }
    };
}

reads!(
    ours,
    parquet_rebase::ParquetRecordBatchReaderBuilder,
    parquet_rebase::ParquetRecordBatchStreamBuilder<Cursor<Bytes>>,
    parquet_rebase::ParquetPushDecoderBuilder
);
reads!(
    plain,
    arrow_reader::ParquetRecordBatchReaderBuilder,
    parquet::arrow::ParquetRecordBatchStreamBuilder<Cursor<Bytes>>,
    parquet::arrow::push_decoder::ParquetPushDecoderBuilder
);

fn ratio(ours: impl Fn() -> usize, plain: impl Fn() -> usize) -> String {
    assert_eq!(ours(), plain());
    let [ours, plain] = report::best_in_turn(ours, plain);
    format!("{:.2}×", ours / plain)
}

/// The blocking, async and push readers, a filter that keeps all rows, small batches, and random selections of 50% and 1%.
fn ratios(file: &Bytes) -> String {
    let rows = plain::push(file);
    let mut random = fastrand::Rng::with_seed(1);
    let mut selection = |percent| {
        RowSelection::from_filters(&[BooleanBuffer::collect_bool(rows, |_| {
            random.u8(..100) < percent
        })
        .into()])
    };
    let blocking = |batch_size, selection: Option<RowSelection>, has_filter| {
        ratio(
            || ours::blocking(file, batch_size, selection.as_ref(), has_filter),
            || plain::blocking(file, batch_size, selection.as_ref(), has_filter),
        )
    };
    let all = [
        blocking(8192, None, false),
        ratio(|| ours::stream(file), || plain::stream(file)),
        ratio(|| ours::push(file), || plain::push(file)),
        blocking(8192, None, true),
        blocking(1024, None, false),
        blocking(8192, Some(selection(50)), false),
        blocking(8192, Some(selection(1)), false),
    ];
    all.join(" | ")
}

/// A legacy file of `column`, which is checked to read back.
fn file_of(column: ArrayRef, timestamp_type: TimestampType) -> Bytes {
    let rows = RecordBatch::try_from_iter_with_nullable([("c", column, true)]).unwrap();
    let for_spark = WriteOptions::for_spark_2_4("America/Los_Angeles".parse().unwrap());
    let options = ArrowWriterOptions::new()
        .with_properties(
            WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .build(),
        )
        .with_rebase_options(for_spark.with_timestamp_type(timestamp_type));
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options).unwrap();
    writer.write(&rows).unwrap();
    let file = Bytes::from(writer.into_inner().unwrap());
    let reader = parquet_rebase::ParquetRecordBatchReader::try_new(file.clone(), 8192).unwrap();
    let batches: Vec<_> = reader.map(Result::unwrap).collect();
    assert!(
        concat_batches(&batches[0].schema(), &batches)
            .unwrap()
            .column(0)
            .to_data()
            == rows.column(0).to_data()
    );
    file
}

fn main() {
    if let Some(file) = std::env::var_os("TIME_READS_OF") {
        return println!("{}", ratios(&std::fs::read(file).unwrap().into()));
    }
    println!(
        "| Column | Blocking | Async | Push | Filter | Batches of 1,024 | 50% of rows | 1% of rows |\n|---|{}",
        "--:|".repeat(7)
    );
    let instant = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    // The name, the distinct values, the length of a run, and the percentage of nulls. The first value is in the year 1001.
    for (name, distinct, run, nulls) in [
        ("10 values", 10, 1, 0),
        ("300 values", 300, 1, 0),
        ("100,000 values", 100_000, 1, 0),
        ("sorted runs", 3650, 2000, 0),
        ("half nulls", 3650, 1, 50),
    ] {
        let mut random = fastrand::Rng::with_seed(distinct as u64);
        let mut day = 0;
        let days: Int64Array = (0..ROWS)
            .map(|row| {
                if row % run == 0 {
                    day = if run == 1 {
                        random.i64(0..distinct)
                    } else {
                        (row / run) as i64
                    };
                }
                (random.u8(..100) >= nulls).then_some(if day == 0 { -353_920 } else { day })
            })
            .collect();
        let micros: Int64Array = days.unary(|day| day * DAY);
        let as_int32 = cast(&days, &DataType::Int32).unwrap();
        for (kind, column, stored) in [
            (
                "DATE",
                cast(&as_int32, &DataType::Date32),
                TimestampType::Micros,
            ),
            ("Micros", cast(&micros, &instant), TimestampType::Micros),
            ("INT96", cast(&micros, &instant), TimestampType::Int96),
            (
                "DOUBLE",
                cast(&days, &DataType::Float64),
                TimestampType::Micros,
            ),
        ] {
            println!(
                "| {kind}, {name} | {} |",
                ratios(&file_of(column.unwrap(), stored))
            );
        }
    }
}
