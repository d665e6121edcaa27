//! Queries: their answers, what they prune, and the types of their literals.

use ::datafusion::physical_plan::metrics::MetricValue;
use ::datafusion::physical_plan::{ExecutionPlan, collect};

use super::*;

/// `{text}` is a timestamp literal. Stock DataFusion gets it in microseconds, which it would not choose itself.
pub const QUERIES: [&str; 20] = [
    "SELECT * FROM t ORDER BY id",
    "SELECT id FROM t WHERE day = '1000-03-01' ORDER BY id",
    "SELECT id FROM t WHERE day IN ('0001-01-05', '1582-10-04', '1582-10-10') ORDER BY id",
    "SELECT count(*) FROM t WHERE day > '1582-10-10'",
    "SELECT count(*) FROM t WHERE day <> '1000-03-01' AND p < 2",
    "SELECT id FROM t WHERE at BETWEEN {1000-03-01T09:00:00Z} AND {1000-03-01T20:00:00Z} ORDER BY id",
    "SELECT count(*) FROM t WHERE at < {9999-12-31T23:59:59Z} AND at >= {0001-01-10T00:00:00Z}",
    "SELECT count(*) FROM t WHERE at > {2019-05-01T00:00:00Z}",
    "SELECT min(day), max(day), min(at), max(at) FROM t",
    "SELECT min(day), max(day), min(at), max(at) FROM t WHERE p = 1",
    "SELECT day, count(*) FROM t GROUP BY day ORDER BY day",
    "SELECT at FROM t ORDER BY at LIMIT 20",
    "SELECT at FROM t WHERE day < '1001-01-01' ORDER BY at DESC LIMIT 150",
    "SELECT t.id FROM (SELECT day FROM t WHERE id = 950) a JOIN t USING (day) ORDER BY 1",
    "SELECT t.id FROM (SELECT at FROM t WHERE id IN (801, 947)) a JOIN t USING (at) ORDER BY 1",
    "SELECT id, s.at FROM t WHERE s.at < {0001-01-03T00:00:00Z} ORDER BY id",
    "SELECT id, s.map FROM t WHERE m['k'] = DATE '1000-03-01' ORDER BY id",
    "SELECT id FROM t WHERE array_has(list, DATE '1000-03-01') ORDER BY id",
    "SELECT id FROM t WHERE date_part('month', day) = 3 AND s.n > 150 ORDER BY id",
    "SELECT count(*) FROM t WHERE day IN (SELECT day FROM t WHERE at < {0001-01-02T00:00:00Z})",
];

/// Compares the tables `t` of two sessions.
pub async fn assert_same_answers(ours: &SessionContext, stock: &SessionContext, queries: &[&str]) {
    for query in queries {
        let in_micros = query
            .replace('{', "arrow_cast('")
            .replace('}', "', 'Timestamp(Microsecond, Some(\"UTC\"))')");
        let expected = run(stock, &in_micros).await.unwrap();
        // The header and the borders take four lines.
        assert!(expected.lines().count() > 4, "{query} finds nothing");

        // We must take a timestamp literal both as plain text and with its type.
        let mut openings = vec!["'"];
        if query.contains('{') {
            openings.push("TIMESTAMP '");
        }
        for opening in openings {
            let query = query.replace('{', opening).replace('}', "'");
            assert_eq!(
                run(ours, &query).await.map_err(|error| error.to_string()),
                Ok(expected.clone()),
                "{query}"
            );
        }
    }
}

pub async fn stock_session_on_twins(folder: &Path) -> SessionContext {
    for (path, _, twin) in files_and_twins() {
        put(&folder.join(path), &twin);
    }
    let stock = session(false);
    create(&stock, "t", folder, "").await;
    stock
}

#[tokio::test]
async fn queries_on_a_mixed_table_equal_those_on_its_twin() {
    let folder = tempfile::tempdir().unwrap();
    let stock = stock_session_on_twins(&folder.path().join("twins")).await;
    let table = folder.path().join("t");
    for (path, file, _) in files_and_twins() {
        put(&table.join(path), &file);
    }
    for pushdown in [false, true] {
        let ours = rebasing_session(pushdown);
        create(&ours, "t", &table, IN_LOS_ANGELES).await;
        assert_same_answers(&ours, &stock, &QUERIES).await;
    }
}

#[tokio::test]
async fn far_literals_and_dates_compare_with_timestamps() {
    let context = rebasing_session(false);
    let file = testdata("spark-4.3.0-legacy-int96.parquet");
    create(&context, "t", &file, "").await;
    let counts = [
        ("t WHERE at = TIMESTAMP '9999-12-31 23:59:59'", 1),
        ("t WHERE at < now() - INTERVAL '1 day'", 10),
        ("t WHERE at < DATE '1000-01-01'", 1),
        ("t WHERE day < at", 11),
        ("t WHERE day < TIMESTAMP '1000-03-01 00:00:01'", 2),
        (
            "t WHERE at IN ('0001-01-01T07:52:58Z', TIMESTAMP WITH TIME ZONE '1001-01-01T08:55:01.123456Z')",
            2,
        ),
        (
            "t WHERE coalesce(at, TIMESTAMP '9999-12-31 00:00:00') > '9000-01-01'",
            2,
        ),
        (
            "t JOIN (VALUES (TIMESTAMP '0001-01-01 07:52:58'), (TIMESTAMP '2020-07-01 19:00:00')) v(x) ON at = x",
            2,
        ),
    ];
    for (source, count) in counts {
        let rows = context
            .sql(&format!("SELECT id FROM {source}"))
            .await
            .unwrap()
            .count()
            .await;
        assert_eq!(
            rows.map_err(|error| error.to_string()),
            Ok(count),
            "{source}"
        );
    }
}

/// How many of something the scans in `plan` skipped.
fn pruned(plan: &Arc<dyn ExecutionPlan>, metric: &str) -> usize {
    let mut total = 0;
    if let Some(metrics) = plan.metrics()
        && let Some(MetricValue::PruningMetrics {
            pruning_metrics, ..
        }) = metrics.sum_by_name(metric)
    {
        total += pruning_metrics.pruned();
    }
    for child in plan.children() {
        total += pruned(child, metric);
    }
    total
}

#[tokio::test]
async fn row_groups_and_pages_are_pruned_on_ancient_and_modern_ranges() {
    let folder = tempfile::tempdir().unwrap();
    let context = rebasing_session(true);
    put(
        &folder.path().join("f.parquet"),
        &by_legacy_spark_3(FILE_ROWS),
    );
    create(&context, "t", folder.path(), "").await;
    let queries = [
        "SELECT id FROM t WHERE day = '0001-01-02'",
        "SELECT id FROM t WHERE at BETWEEN '1000-02-18T00:00:00Z' AND '1000-02-19T00:00:00Z'",
        "SELECT id FROM t WHERE day > '2019-05-08'",
        "SELECT id FROM (VALUES (DATE '0001-01-02')) v(x) JOIN t ON day = x",
    ];
    for query in queries {
        let frame = context.sql(query).await.unwrap();
        let plan = frame.create_physical_plan().await.unwrap();
        let batches = collect(plan.clone(), context.task_ctx()).await.unwrap();

        assert!(batches.iter().any(|batch| batch.num_rows() > 0), "{query}");
        assert_eq!(pruned(&plan, "row_groups_pruned_statistics"), 3, "{query}");
        assert_eq!(pruned(&plan, "page_index_rows_pruned"), 90, "{query}");
    }
}

#[tokio::test]
async fn a_filter_on_a_struct_field_that_needs_a_cast_is_applied() {
    use parquet_rebase::arrow::{compute::cast, datatypes::DataType};
    let folder = tempfile::tempdir().unwrap();
    let context = rebasing_session(true);
    let amount = cast(&ints([5, 50]), &DataType::Decimal128(9, 2)).unwrap();
    let day = days([HYBRID_DAY; 2]);
    let item = StructArray::from(batch([("amount", amount.clone()), ("day", day.clone())]));
    let field = Field::new_list_field(item.data_type().clone(), true).into();
    let items = ListArray::new(
        field,
        OffsetBuffer::from_lengths([1, 1]),
        Arc::new(item),
        Some(vec![false, true].into()),
    );
    let nested = StructArray::from(batch([
        ("amount", amount),
        ("day", day),
        ("items", Arc::new(items)),
    ]));
    let file = store(&batch([("s", Arc::new(nested))]), legacy_in("UTC"));
    put(&folder.path().join("f.parquet"), &file);
    let columns = "s STRUCT<amount DOUBLE, day DATE, items ARRAY<STRUCT<amount DOUBLE, day DATE>>>";
    create(&context, &format!("t ({columns})"), folder.path(), "").await;
    for condition in ["s.amount > 10", "s.items IS NOT NULL"] {
        let query = format!("SELECT s.items FROM t WHERE {condition}");
        let found = run(&context, &query).await.unwrap();
        assert_eq!(found.lines().count(), 5, "{found}");
        assert_mentions(found, &["{amount: 50.0, day: 0001-01-01}"]);
    }
}

#[tokio::test]
async fn nanoseconds_stay_where_no_far_value_can_occur_or_a_column_has_them() {
    let context = rebasing_session(false);
    let type_of_literal = "SELECT TIMESTAMP '2020-01-01 00:00:00'";
    let frame = context.sql(type_of_literal).await.unwrap();
    let rows = frame.collect().await.unwrap();
    assert_eq!(rows[0].column(0).data_type().to_string(), "Timestamp(ns)");

    let rows = batch([("fine", nanos([1001])), ("coarse", micros([1]))]);
    context.register_batch("t", rows).unwrap();
    let comparisons = "SELECT fine > coarse AND fine = '1970-01-01 00:00:00.000001001Z' FROM t";
    assert_eq!(first_column(&context, comparisons).await.unwrap(), ["true"]);

    let insert = "INSERT INTO t SELECT coarse, TIMESTAMP '0001-01-01 00:00:00' FROM t";
    run(&context, insert).await.unwrap();
    let select = "SELECT fine FROM t WHERE coarse < DATE '1000-01-01'";
    let inserted = first_column(&context, select).await.unwrap();
    assert_eq!(inserted, ["1970-01-01T00:00:00.000001Z"]);
}
