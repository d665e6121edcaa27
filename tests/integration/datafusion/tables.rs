//! The ways to define a table, and whose options apply to it.

use ::datafusion::datasource::listing::ListingOptions;
use parquet_rebase::datafusion::RebaseFormat;
use parquet_rebase::parquet::file::metadata::SortingColumn;
use parquet_rebase::{Error, ErrorKind, RebaseMode};

use super::*;

#[tokio::test]
async fn tables_over_one_path_do_not_share_cached_bounds() {
    let folder = tempfile::tempdir().unwrap();
    let context = rebasing_session(false);
    let file = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    put(&folder.path().join("f.parquet"), &file);
    for (mode, expected) in [
        (RebaseMode::Legacy, "0001-01-01"),
        (RebaseMode::Corrected, "0000-12-30"),
    ] {
        // The cache goes by the table's name, so both get the same one.
        context.deregister_table("same").unwrap();
        let options = ReadOptions::new().with_datetime_rebase_mode(mode);
        let listing = ListingOptions::new(Arc::new(RebaseFormat::new(options)));
        context
            .register_listing_table("same", folder.path().to_str().unwrap(), listing, None, None)
            .await
            .unwrap();
        let clause = format!("OPTIONS (datetimeRebaseMode '{mode}')");
        create(&context, &mode.to_string(), folder.path(), &clause).await;
        for query in [
            "SELECT min(day) FROM same",
            "SELECT day FROM same",
            &format!("SELECT max(day) FROM {mode}"),
        ] {
            assert_result_mentions(&context, query, expected).await;
        }
    }
    create(&context, "undecided", folder.path(), "").await;
    let carrier = run(&context, "SELECT min(day) FROM undecided")
        .await
        .unwrap_err();
    let error = Error::find(&carrier).unwrap();
    assert_eq!(error.kind(), ErrorKind::AncientValue);
    assert!(error.file().unwrap().ends_with("f.parquet"));
}

#[tokio::test]
async fn an_order_that_rebasing_breaks_is_not_believed() {
    let folder = tempfile::tempdir().unwrap();
    let legacy_path = folder.path().join("f.parquet");
    let twin_path = folder.path().join("twin.parquet");
    let by_at = vec![SortingColumn {
        column_idx: 2,
        descending: false,
        nulls_first: false,
    }];
    let sorted = legacy_in(LOS_ANGELES).set_sorting_columns(Some(by_at));
    put(&legacy_path, &store(&rows(0, Calendar::Hybrid), sorted));
    put(&twin_path, &twin(0));

    let ours = rebasing_session(false);
    let stock = session(false);
    create(&stock, "t", &twin_path, "").await;
    let sorting_queries = [
        "SELECT at FROM t ORDER BY at",
        "SELECT at FROM t ORDER BY day, at",
    ];
    for declared in ["", "WITH ORDER (at)", "WITH ORDER (day, at)"] {
        ours.deregister_table("t").unwrap();
        create(&ours, "t", &legacy_path, declared).await;
        queries::assert_same_answers(&ours, &stock, &sorting_queries).await;
    }

    // An order that holds still saves the sort.
    create(&ours, "kept", &twin_path, "WITH ORDER (day)").await;
    let plan = run(&ours, "EXPLAIN SELECT day FROM kept ORDER BY day").await;
    assert!(!plan.unwrap().contains("SortExec"));
}

#[tokio::test]
async fn tables_made_by_read_parquet_are_rebased_too() {
    let context = rebasing_session(false);
    for (name, file) in [
        ("micros", "spark-3.5.10-legacy-micros.parquet"),
        ("int96", "spark-4.3.0-legacy-int96.parquet"),
    ] {
        context
            .register_parquet(name, testdata(file).to_str().unwrap(), Default::default())
            .await
            .unwrap();
        assert_result_mentions(
            &context,
            &format!("SELECT min(day) FROM {name}"),
            "0001-01-01",
        )
        .await;
    }
    assert_result_mentions(
        &context,
        "SELECT min(at) FROM micros",
        "0001-01-01T07:52:58Z",
    )
    .await;
    // DataFusion has typed this column as nanoseconds, which cannot hold it.
    assert!(run(&context, "SELECT at FROM int96").await.is_err());
}

#[tokio::test]
async fn int96_keeps_its_nanoseconds_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let context = rebasing_session(true);
    let at = nanos([-3_000_000_000_000_000_001, 0]);
    let rows = batch([
        ("at", at.clone()),
        ("s", Arc::new(StructArray::from(batch([("at", at)])))),
    ]);
    let file = as_int96(&rows, for_spark());
    put(&folder.path().join("f.parquet"), &file);
    create(&context, "t", folder.path(), "OPTIONS (int96_unit 'nanos')").await;
    let found = run(
        &context,
        "SELECT at FROM t WHERE s.at = '1874-12-07T18:39:59.999999999Z' AND at < '1900-01-01'",
    )
    .await;
    assert_mentions(found.unwrap(), &["1874-12-07T18:39:59.999999999Z"]);
}

#[tokio::test]
async fn an_unknown_option_or_value_is_refused() {
    for (options, cause) in [
        ("time_zone 'Mars'", "Mars"),
        ("datetime_rebase_mod 'legacy'", "datetime_rebase_mod"),
    ] {
        let sql = format!(
            "CREATE EXTERNAL TABLE t (a INT) STORED AS PARQUET LOCATION 'testdata/' OPTIONS ({options})"
        );
        assert_mentions(
            run(&rebasing_session(false), &sql).await.unwrap_err(),
            &[cause],
        );
    }
}

#[tokio::test]
async fn a_tables_options_win_over_the_registered_ones_which_fill_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let context = session(false);
    let defaults = ReadOptions::new()
        .with_ignore_footer(true)
        .with_datetime_rebase_mode(RebaseMode::Legacy);
    parquet_rebase::datafusion::register(&context, defaults).unwrap();
    let file = store(
        &batch([("day", days([HYBRID_DAY]))]),
        marked(&[("version", "4.0.0")]),
    );
    put(&folder.path().join("f.parquet"), &file);
    for (name, options, day) in [
        ("a", "", "0001-01-01"),
        (
            "b",
            "OPTIONS (datetime_rebase_mode 'corrected')",
            "0000-12-30",
        ),
    ] {
        create(&context, name, folder.path(), options).await;
        assert_result_mentions(&context, &format!("SELECT day FROM {name}"), day).await;
    }
}

#[tokio::test]
async fn a_table_that_sets_auto_or_false_overrides_the_session() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.parquet");
    let file = store(&batch([("day", days([HYBRID_DAY]))]), legacy_in("UTC"));
    put(&path, &file);
    let context = session(false);
    let as_stored = "datetime_rebase_mode=corrected,ignore_footer=true"
        .parse()
        .unwrap();
    parquet_rebase::datafusion::register(&context, as_stored).unwrap();

    create(&context, "inherits", &path, "").await;
    assert_result_mentions(&context, "SELECT day FROM inherits", "0000-12-30").await;

    let options = "OPTIONS (ignore_footer false)";
    create(&context, "heeds_footer", &path, options).await;
    assert_result_mentions(&context, "SELECT day FROM heeds_footer", "0001-01-01").await;

    let options = "OPTIONS (datetime_rebase_mode 'auto')";
    create(&context, "has_no_mode", &path, options).await;
    let refusal = run(&context, "SELECT day FROM has_no_mode").await;
    assert_mentions(refusal.unwrap_err(), &["the mode is exception"]);
}
