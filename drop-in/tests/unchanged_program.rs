//! Programs that know only `parquet`'s paths.

use std::fs::File;
use std::sync::Arc;

use parquet_rebase_drop_in as parquet;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowWriter, ProjectionMask, parquet_to_arrow_schema};
use parquet::file::metadata::{
    PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use parquet::rebase::arrow::array::AsArray;
use parquet::rebase::arrow::datatypes::Date32Type;

/// 0001-01-01, as Spark 2.4 and as Spark 3 store it.
const HYBRID_DAY: i32 = -719_164;
const PROLEPTIC_DAY: i32 = -719_162;

fn file_from_spark_2_4() -> File {
    File::open("../testdata/spark-2.4.8-int96.parquet").unwrap()
}

fn least_day(footer: &ParquetMetaData) -> i32 {
    let bytes = footer
        .row_group(0)
        .column(1)
        .statistics()
        .unwrap()
        .min_bytes_opt()
        .unwrap();
    i32::from_le_bytes(bytes.try_into().unwrap())
}

fn second_day(builder: ParquetRecordBatchReaderBuilder<File>) -> i32 {
    let only_days = ProjectionMask::columns(builder.parquet_schema(), ["day"]);
    let batch = builder
        .with_projection(only_days)
        .build()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    batch["day"].as_primitive::<Date32Type>().value(1)
}

#[test]
fn the_arrow_reader_rebases_and_the_arrow_writer_names_the_calendar() {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file_from_spark_2_4()).unwrap();
    let writer = ArrowWriter::try_new(Vec::new(), builder.schema().clone(), None).unwrap();
    assert_eq!(second_day(builder), PROLEPTIC_DAY);

    let footer = writer.close().unwrap();
    let entries = footer.file_metadata().key_value_metadata().unwrap();
    assert!(
        entries
            .iter()
            .any(|entry| entry.key == "org.apache.spark.version")
    );
}

#[test]
fn a_footer_that_is_read_alone_agrees_with_the_rows() {
    let footer = ParquetMetaDataReader::new()
        .parse_and_finish(&file_from_spark_2_4())
        .unwrap();
    assert_eq!(least_day(&footer), PROLEPTIC_DAY);

    let file = footer.file_metadata();
    let schema = parquet_to_arrow_schema(file.schema_descr(), file.key_value_metadata()).unwrap();
    let metadata = ArrowReaderMetadata::try_new(Arc::new(footer), Default::default()).unwrap();
    assert_eq!(least_day(metadata.metadata()), PROLEPTIC_DAY);
    assert_eq!(&schema, metadata.schema().as_ref());
    let builder =
        ParquetRecordBatchReaderBuilder::new_with_metadata(file_from_spark_2_4(), metadata);
    assert_eq!(second_day(builder), PROLEPTIC_DAY);
}

#[test]
fn a_page_index_that_is_loaded_later_is_rebased_once() {
    use parquet::file::page_index::column_index::ColumnIndexMetaData;

    let file = File::open("../testdata/spark-3.5.10-legacy-micros.parquet").unwrap();
    let footer = ParquetMetaDataReader::new()
        .parse_and_finish(&file)
        .unwrap();
    let mut reader = ParquetMetaDataReader::new_with_metadata(footer)
        .with_page_index_policy(PageIndexPolicy::Required);
    reader.read_page_indexes(&file).unwrap();
    let footer = reader.finish().unwrap();
    let Some(ColumnIndexMetaData::INT32(pages)) = footer.page_index().unwrap().column_index(0, 1)
    else {
        panic!("the dates have no column index");
    };
    assert_eq!(
        (least_day(&footer), pages.min_value(0)),
        (PROLEPTIC_DAY, Some(&PROLEPTIC_DAY))
    );
}

#[test]
fn a_footer_is_written_as_its_file_stores_it() {
    let footer = ParquetMetaDataReader::new()
        .parse_and_finish(&file_from_spark_2_4())
        .unwrap();
    let mut cache = Vec::new();
    ParquetMetaDataWriter::new(&mut cache, &footer)
        .finish()
        .unwrap();
    let cache = bytes::Bytes::from(cache);

    let stored =
        parquet::stored::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&cache);
    assert_eq!(least_day(&stored.unwrap()), HYBRID_DAY);
    assert_eq!(
        least_day(
            &ParquetMetaDataReader::new()
                .parse_and_finish(&cache)
                .unwrap()
        ),
        PROLEPTIC_DAY
    );
}

#[cfg(feature = "async")]
#[test]
fn async_inputs_give_footers_that_agree_with_the_rows() {
    use std::ops::Range;

    use bytes::Bytes;
    use futures::TryStreamExt;
    use futures::future::BoxFuture;
    use parquet::arrow::ParquetRecordBatchStreamBuilder;
    use parquet::arrow::arrow_reader::ArrowReaderOptions;
    use parquet::arrow::async_reader::AsyncFileReader;
    use parquet::errors::Result;

    struct InMemory(Bytes);

    impl AsyncFileReader for InMemory {
        fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes>> {
            Box::pin(async move { Ok(self.0.slice(range.start as usize..range.end as usize)) })
        }

        fn get_metadata<'a>(
            &'a mut self,
            _: Option<&'a ArrowReaderOptions>,
        ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>>> {
            let size = self.0.len() as u64;
            Box::pin(async move {
                Ok(Arc::new(
                    ParquetMetaDataReader::new()
                        .load_and_finish(self, size)
                        .await?,
                ))
            })
        }
    }

    let bytes =
        Bytes::from(std::fs::read("../testdata/spark-3.5.10-legacy-micros.parquet").unwrap());
    let inputs: [Box<dyn AsyncFileReader>; 2] = [
        Box::new(std::io::Cursor::new(bytes.clone())),
        Box::new(InMemory(bytes)),
    ];
    for mut input in inputs {
        futures::executor::block_on(async {
            assert_eq!(
                least_day(&input.get_metadata(None).await.unwrap()),
                PROLEPTIC_DAY
            );
            let builder = ParquetRecordBatchStreamBuilder::new(input).await.unwrap();
            assert_eq!(least_day(builder.metadata()), PROLEPTIC_DAY);
            let batch = builder.build().unwrap().try_next().await.unwrap().unwrap();
            assert_eq!(
                batch["day"].as_primitive::<Date32Type>().value(1),
                PROLEPTIC_DAY
            );
        });
    }
}

#[test]
fn stored_values_are_under_a_name_that_says_so() {
    use parquet::stored::file::reader::{FileReader, SerializedFileReader};

    let reader = SerializedFileReader::new(file_from_spark_2_4()).unwrap();
    let row = reader.get_row_iter(None).unwrap().nth(1).unwrap().unwrap();
    let (_, day) = row
        .get_column_iter()
        .find(|(name, _)| *name == "day")
        .unwrap();
    assert_eq!(*day, parquet::stored::record::Field::Date(HYBRID_DAY));
}
