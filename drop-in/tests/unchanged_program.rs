//! A program that knows only `parquet`'s paths.

use std::fs::File;

use parquet_rebase_drop_in as parquet;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::rebase::arrow::array::AsArray;
use parquet::rebase::arrow::datatypes::Date32Type;
use parquet::record::Field;

/// 0001-01-01, as Spark 2.4 and as Spark 3 store it.
const HYBRID_DAY: i32 = -719_164;
const PROLEPTIC_DAY: i32 = -719_162;

fn file_from_spark_2_4() -> File {
    File::open("../testdata/spark-2.4.8-int96.parquet").unwrap()
}

#[test]
fn the_arrow_reader_rebases_and_the_arrow_writer_names_the_calendar() {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file_from_spark_2_4()).unwrap();
    let only_days = ProjectionMask::columns(builder.parquet_schema(), ["day"]);
    let mut reader = builder.with_projection(only_days).build().unwrap();
    let batch = reader.next().unwrap().unwrap();
    assert_eq!(
        batch["day"].as_primitive::<Date32Type>().value(1),
        PROLEPTIC_DAY
    );

    let writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    let footer = writer.close().unwrap();
    let entries = footer.file_metadata().key_value_metadata().unwrap();
    assert!(
        entries
            .iter()
            .any(|entry| entry.key == "org.apache.spark.version")
    );
}

#[test]
fn the_record_api_still_gives_stored_values() {
    let reader = SerializedFileReader::new(file_from_spark_2_4()).unwrap();
    let row = reader.get_row_iter(None).unwrap().nth(1).unwrap().unwrap();
    let (_, day) = row
        .get_column_iter()
        .find(|(name, _)| *name == "day")
        .unwrap();
    assert_eq!(*day, Field::Date(HYBRID_DAY));
}
