//! Prints what our format costs beside DataFusion's own, on legacy files that hold only modern values.

mod support;

use std::path::Path;

use arrow::array::RecordBatch;
use arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::StreamExt;
use parquet_rebase::ReadOptions;
use support::report::{Goal, compare, heading, is_chosen, timed};
use support::workload::*;
use tokio::runtime::Runtime;

const QUERIES: [(&str, &str); 2] = [
    (
        "filter",
        "SELECT count(*), sum(c2) FROM t WHERE c0 >= '2020-01-01' AND c1 < '1971-01-01T00:00:00Z'",
    ),
    (
        "group by",
        "SELECT c0, count(*), max(c1) FROM t GROUP BY c0 ORDER BY c0",
    ),
];

/// Decodes every row, and keeps none.
async fn scan(context: &SessionContext) -> usize {
    let query = context.sql("SELECT * FROM t").await.unwrap();
    let mut batches = query.execute_stream().await.unwrap();
    let mut rows = 0;
    while let Some(batch) = batches.next().await {
        rows += batch.unwrap().num_rows();
    }
    rows
}

fn run(runtime: &Runtime, context: &SessionContext, sql: &str) -> Vec<RecordBatch> {
    runtime.block_on(async { context.sql(sql).await.unwrap().collect().await.unwrap() })
}

/// A session that reads INT96 in the type that we return, so that both do the same work.
fn new_session() -> SessionContext {
    let config = SessionConfig::new()
        .set_str("datafusion.execution.parquet.coerce_int96", "us")
        .set_str("datafusion.execution.parquet.coerce_int96_tz", "UTC");
    SessionContext::new_with_config(config)
}

fn compare_on(runtime: &Runtime, file: &Path, columns: &str) {
    let ours = new_session();
    let stock = new_session();
    parquet_rebase::datafusion::register(&ours, ReadOptions::new()).unwrap();
    let location = file.display();
    let create_table = format!("CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{location}'");
    run(runtime, &ours, &create_table);
    run(runtime, &stock, &create_table);

    let time_scan = |context| timed(|| assert_eq!(runtime.block_on(scan(context)), ROWS));
    compare(
        &format!("{columns}, scan"),
        Goal::AtMost(1.1),
        || time_scan(&ours),
        || time_scan(&stock),
    );

    for (name, sql) in QUERIES {
        let answer = |context| {
            let batches = run(runtime, context, sql);
            pretty_format_batches(&batches).unwrap().to_string()
        };
        assert!(answer(&ours) == answer(&stock), "{sql}");
        compare(
            &format!("{columns}, {name}"),
            Goal::AtMost(1.1),
            || timed(|| run(runtime, &ours, sql)),
            || timed(|| run(runtime, &stock, sql)),
        );
    }
}

fn main() {
    if !is_chosen("datafusion") {
        return;
    }
    let runtime = Runtime::new().unwrap();
    let folder = tempfile::tempdir().unwrap();
    heading("DataFusion, modern values", "Stock");
    for storage in [Storage::Micros, Storage::Int96] {
        let rows = mixed_table(&[Storage::Date, storage], Values::Modern, ROWS, 3);
        let file = folder.path().join(format!("{storage:?}.parquet"));
        write_legacy(&file, &rows, storage);
        compare_on(&runtime, &file, &format!("Date and {storage:?}"));
    }
}
