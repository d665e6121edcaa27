//! DataFusion gets the same mended footers as our readers, and fails where a calendar would be lost.

use ::datafusion::datasource::file_format::FileFormat;
use ::datafusion::datasource::listing::PartitionedFile;
use ::datafusion::datasource::physical_plan::parquet::ParquetFileSchemaProvider;
use ::datafusion::datasource::physical_plan::{FileScanConfigBuilder, ParquetSource};
use ::datafusion::execution::object_store::ObjectStoreUrl;
use parquet_rebase::arrow::datatypes::SchemaRef;
use parquet_rebase::datafusion::RebaseFormat;
use parquet_rebase::parquet::arrow::parquet_to_arrow_schema;
use parquet_rebase::parquet::schema::types::SchemaDescriptor;

use super::*;

async fn query(file: &Bytes, sql: &str) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("the.parquet");
    put(&path, file);
    let context = rebasing_session(false);
    create(&context, "t", &path, IN_LOS_ANGELES).await;
    first_column(&context, sql).await
}

#[tokio::test]
async fn bounds_that_leave_nan_out_make_no_constant_and_lose_no_row() {
    let by_hive = field_file("hive-1.2-nan");
    let found = query(&by_hive, "SELECT x FROM t").await;
    assert_eq!(found.unwrap(), ["NaN", "42.0", "7.0"]);

    // Its bounds are both 7, and its footer counts the NaN.
    let modern = store(
        &batch([("x", Arc::new(Float64Array::from(vec![7.0, f64::NAN])))]),
        marked(&[]),
    );
    let found = query(&modern, "SELECT x FROM t").await;
    assert_eq!(found.unwrap(), ["7.0", "NaN"]);
    let found = query(&modern, "SELECT x FROM t WHERE x > 100").await;
    assert_eq!(found.unwrap(), ["NaN"]);
    let found = query(&modern, "SELECT max(x) FROM t").await;
    assert_eq!(found.unwrap(), ["NaN"]);
}

#[tokio::test]
async fn decimal_bounds_in_byte_order_lose_no_row() {
    let found = query(
        &field_file("hive-1.2-decimals"),
        "SELECT c FROM t WHERE c = 1",
    )
    .await;
    assert_eq!(found.unwrap(), ["1.00"]);
}

#[tokio::test]
async fn counts_are_mended_or_refused() {
    let total_of_zero = with_footer(&forty_ids(marked(&[])), 0, |_| {});
    let found = query(&total_of_zero, "SELECT sum(id) FROM t").await;
    assert_eq!(found.unwrap(), ["780"]);
    let error = query(&with_a_short_chunk(), "SELECT sum(id) FROM t")
        .await
        .unwrap_err();
    assert_mentions(error, &["the.parquet", "20 by the footer"]);
}

#[tokio::test]
async fn legacy_lists_keep_their_shape() {
    let found = query(&field_file("list-of-lists"), "SELECT aa[1][1] FROM t").await;
    assert_eq!(found.unwrap(), ["0001-01-01"]);
}

#[tokio::test]
async fn text_that_is_not_utf8_is_named() {
    let error = query(&field_file("not-utf8-nested"), "SELECT * FROM t")
        .await
        .unwrap_err();
    assert_mentions(error, &["the.parquet: column \"r.s\""]);
}

#[tokio::test]
async fn a_row_index_does_not_stop_the_rebasing() {
    let sql = "SELECT valid_from, file_row_index() FROM t WHERE id = 0";
    let found = query(&field_file("customers"), sql).await;
    assert_eq!(found.unwrap(), ["0001-01-01"]);
}

/// Gives each file the types that plain `parquet` would.
#[derive(Debug)]
struct PlainTypes;

impl ParquetFileSchemaProvider for PlainTypes {
    fn schema(&self, file: &SchemaDescriptor) -> Result<SchemaRef> {
        Ok(Arc::new(parquet_to_arrow_schema(file, None)?))
    }
}

#[tokio::test]
async fn a_schema_provider_cannot_make_stored_values_come_back() {
    let dates = store(&batch([("day", days([HYBRID_DAY]))]), legacy_in("UTC"));
    let int96 = as_int96(
        &batch([("at", micros([PROLEPTIC_MICROS]))]),
        WriteOptions::new(),
    );
    for file in [dates, int96] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("the.parquet");
        put(&path, &file);
        let source = ParquetSource::new(open(&file).schema().clone())
            .with_schema_provider(Arc::new(PlainTypes));
        let config =
            FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
                .with_file(PartitionedFile::new(
                    path.display().to_string(),
                    file.len() as u64,
                ))
                .build();

        let context = session(false);
        let plan = RebaseFormat::new(ReadOptions::new())
            .create_physical_plan(&context.state(), config)
            .await
            .unwrap();
        let error = ::datafusion::physical_plan::collect(plan, context.task_ctx())
            .await
            .unwrap_err();
        assert_mentions(error, &["the.parquet", "did not reach its scan"]);
    }
}
