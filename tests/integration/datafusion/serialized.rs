//! What becomes of a plan that is serialized, as a distributed engine does it.

use datafusion_proto::bytes::{
    logical_plan_from_bytes, logical_plan_to_bytes, physical_plan_to_bytes,
};

use super::*;

/// A folder with a legacy file of 0001-01-01.
fn legacy_table() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let file = store(&batch([("day", days([HYBRID_DAY]))]), legacy_in("UTC"));
    put(&folder.path().join("f.parquet"), &file);
    folder
}

#[tokio::test]
async fn a_plan_with_our_scan_or_our_sink_is_refused() {
    let table = legacy_table();
    let context = rebasing_session(false);
    create(&context, "t", table.path(), "").await;
    let copy = format!(
        "COPY (VALUES (1)) TO '{}/out.parquet'",
        table.path().display()
    );

    for sql in ["SELECT day FROM t", &copy] {
        let frame = context.sql(sql).await.unwrap();
        assert!(
            logical_plan_to_bytes(frame.logical_plan()).is_err(),
            "{sql}"
        );
        assert!(
            physical_plan_to_bytes(frame.create_physical_plan().await.unwrap()).is_err(),
            "{sql}"
        );
    }

    // The same statement can be serialized without us, so the refusal is about our parts.
    let stock = session(false).sql(&copy).await.unwrap();
    physical_plan_to_bytes(stock.create_physical_plan().await.unwrap()).unwrap();
}

#[tokio::test]
async fn an_unanalyzed_plan_on_a_stock_table_is_read_as_its_receiver_reads() {
    let table = legacy_table();
    let sender = rebasing_session(false);
    sender
        .register_parquet("t", table.path().to_str().unwrap(), Default::default())
        .await
        .unwrap();
    let frame = sender.sql("SELECT day FROM t").await.unwrap();
    let bytes = logical_plan_to_bytes(frame.logical_plan()).unwrap();

    for (receiver, expected) in [
        (rebasing_session(false), "0001-01-01"),
        (session(false), "0000-12-30"),
    ] {
        let plan = logical_plan_from_bytes(&bytes, &receiver.task_ctx()).unwrap();
        let rows = receiver
            .execute_logical_plan(plan)
            .await
            .unwrap()
            .collect()
            .await
            .unwrap();
        assert_mentions(pretty_format_batches(&rows).unwrap(), &[expected]);
    }
    assert!(logical_plan_to_bytes(&frame.into_optimized_plan().unwrap()).is_err());
}
