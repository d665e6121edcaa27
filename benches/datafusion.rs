//! Prints what our format costs beside DataFusion's own, on legacy files that hold only modern values.

mod support;

use datafusion::prelude::{SessionConfig, SessionContext};
use futures::StreamExt;
use parquet_rebase::ReadOptions;
use support::report::{Goal, compare, heading, is_chosen, timed};
use support::workload::*;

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
    let batches = context
        .sql("SELECT * FROM t")
        .await
        .unwrap()
        .execute_stream()
        .await
        .unwrap();
    batches
        .fold(0, async |rows, batch| rows + batch.unwrap().num_rows())
        .await
}

fn main() {
    if !is_chosen("datafusion") {
        return;
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let run = |context: &SessionContext, sql: &str| {
        runtime.block_on(async { context.sql(sql).await.unwrap().collect().await.unwrap() })
    };
    let folder = tempfile::tempdir().unwrap();
    heading("DataFusion, modern values", "Stock");
    for storage in [Storage::Micros, Storage::Int96] {
        let rows = table(
            [Storage::Date, storage]
                .map(|storage| temporal(storage, Values::Modern, ROWS))
                .into(),
            3,
        );
        let file = folder.path().join(format!("{storage:?}.parquet"));
        write_legacy(&file, &rows, storage);
        let config = SessionConfig::new()
            .set_str("datafusion.execution.parquet.coerce_int96", "us")
            .set_str("datafusion.execution.parquet.coerce_int96_tz", "UTC");
        let [ours, stock] = [config.clone(), config].map(SessionContext::new_with_config);
        parquet_rebase::datafusion::register(&ours, ReadOptions::new()).unwrap();
        for context in [&ours, &stock] {
            run(
                context,
                &format!(
                    "CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION '{}'",
                    file.display()
                ),
            );
        }
        let time_scan = |context| timed(|| assert_eq!(runtime.block_on(scan(context)), ROWS));
        compare(
            &format!("Date and {storage:?}, scan"),
            Goal::AtMost(1.1),
            || time_scan(&ours),
            || time_scan(&stock),
        );
        for (name, sql) in QUERIES {
            let answer = |context| {
                arrow::util::pretty::pretty_format_batches(&run(context, sql))
                    .unwrap()
                    .to_string()
            };
            assert!(answer(&ours) == answer(&stock), "{sql}");
            let time = |context| timed(|| run(context, sql));
            compare(
                &format!("Date and {storage:?}, {name}"),
                Goal::AtMost(1.1),
                || time(&ours),
                || time(&stock),
            );
        }
    }
}
