use parquet_rebase::object_store::aws::AmazonS3Builder;
use parquet_rebase::object_store::{ObjectStore, ObjectStoreExt};

use super::*;

fn endpoint() -> String {
    std::env::var("TEST_S3_ENDPOINT").unwrap()
}

fn store() -> Arc<dyn ObjectStore> {
    let builder = AmazonS3Builder::new()
        .with_endpoint(endpoint())
        .with_allow_http(true)
        .with_bucket_name("lake")
        .with_access_key_id(std::env::var("TEST_S3_KEY").unwrap())
        .with_secret_access_key(std::env::var("TEST_S3_SECRET").unwrap());
    Arc::new(builder.build().unwrap())
}

#[tokio::test]
#[ignore = "needs the server that tests/stores/run.sh starts"]
async fn queries_over_s3_equal_those_on_local_twins() {
    let store = store();
    let ours = rebasing_session(true);
    for (path, file, _) in files_and_twins() {
        store
            .put(&format!("t/{path}").into(), file.into())
            .await
            .unwrap();
    }
    ours.register_object_store(&"s3://lake".parse().unwrap(), store);
    let folder = tempfile::tempdir().unwrap();
    let stock = queries::stock_session_on_twins(folder.path()).await;
    create(&ours, "t", Path::new("s3://lake/t/"), IN_LOS_ANGELES).await;
    queries::assert_same_answers(&ours, &stock, &queries::QUERIES).await;

    let legacy = "OPTIONS (for_spark_2_4 true, time_zone 'America/Los_Angeles')";
    run(
        &ours,
        &format!("COPY t TO 's3://lake/copy/' STORED AS PARQUET {legacy}"),
    )
    .await
    .unwrap();
    ours.deregister_table("t").unwrap();
    create(&ours, "t", Path::new("s3://lake/copy/"), "").await;
    queries::assert_same_answers(&ours, &stock, &queries::QUERIES[1..3]).await;
}

#[tokio::test]
#[ignore = "needs the server that tests/stores/run.sh starts"]
async fn a_query_fails_in_the_middle_of_an_upload_to_s3() {
    let context = rebasing_session(false);
    context.register_object_store(&"s3://lake".parse().unwrap(), store());
    run(
        &context,
        "SET datafusion.execution.objectstore_writer_buffer_size = 1024",
    )
    .await
    .unwrap();
    run(&context, "SET datafusion.execution.target_partitions = 1")
        .await
        .unwrap();

    // Many row groups are uploaded before the writer meets the one date that it refuses.
    let copy = "COPY (SELECT value, CASE WHEN value < 90000 THEN DATE '2020-01-01' ELSE DATE '0001-01-01' END AS day \
                FROM generate_series(1, 90000)) TO 's3://lake/failed.parquet' \
                OPTIONS (datetime_rebase_mode 'exception', max_row_group_size 1000)";
    assert_mentions(run(&context, copy).await.unwrap_err(), &["is ancient"]);

    // The script that runs this test then asks the server for uploads that are still open.
}
