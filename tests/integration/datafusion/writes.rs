//! `COPY` and `INSERT`.

use super::*;

fn only_file(folder: &Path) -> Bytes {
    let mut entries = folder.read_dir().unwrap();
    let path = entries.next().unwrap().unwrap().path();
    assert!(entries.next().is_none());
    std::fs::read(path).unwrap().into()
}

#[tokio::test]
async fn copy_and_insert_write_legacy_or_corrected_files() {
    let folder = tempfile::tempdir().unwrap();
    let context = rebasing_session(false);
    let source = "spark-2.4.8-int96.parquet";
    create(&context, "t", &testdata(source), IN_LOS_ANGELES).await;
    let copy = |name: &str, options: &str| {
        format!(
            "COPY t TO '{}/{name}/' STORED AS PARQUET {options}",
            folder.path().display()
        )
    };

    let options = "OPTIONS (for_spark_2_4 true, time_zone 'PST', timestamp_type 'int96', compression 'snappy')";
    run(&context, &copy("legacy", options)).await.unwrap();
    let legacy = only_file(&folder.path().join("legacy"));
    assert_eq!(numbers(&read_plain(&legacy)["at"])[0], Some(HYBRID_MICROS));
    assert_eq!(footer_key(&legacy, "timeZone").unwrap(), LOS_ANGELES);

    run(&context, &copy("corrected", "")).await.unwrap();
    let corrected = only_file(&folder.path().join("corrected"));
    let expected = read_with(&load(source), in_los_angeles()).unwrap();
    assert_eq!(read_plain(&corrected).columns(), expected.columns());

    let create_table = format!(
        "CREATE EXTERNAL TABLE new (day DATE, p INT) STORED AS PARQUET PARTITIONED BY (p) \
         LOCATION '{}/new/' OPTIONS (datetime_rebase_mode 'legacy', time_zone 'UTC')",
        folder.path().display()
    );
    run(&context, &create_table).await.unwrap();
    let insert = "INSERT INTO new VALUES ('0001-01-01', 7)";
    run(&context, insert).await.unwrap();
    let inserted = read_plain(&only_file(&folder.path().join("new/p=7")));
    assert_eq!(values(&inserted["day"]), [i64::from(HYBRID_DAY)]);
    assert_result_mentions(&context, "SELECT * FROM new", "| 0001-01-01 | 7 |").await;
}

#[tokio::test]
async fn a_failed_write_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let context = rebasing_session(false);
    let target = folder.path().join("out.parquet");
    let failures = [
        ("SELECT 1 / (value - 50000) FROM range(100000)", "", "zero"),
        (
            "SELECT DATE '0001-01-01'",
            "OPTIONS (datetime_rebase_mode 'exception')",
            "ancient",
        ),
        (
            "SELECT 1",
            "OPTIONS (datetime_rebase_mode 'legacy')",
            "`output_time_zone`",
        ),
    ];
    for (query, options, cause) in failures {
        let copy = format!("COPY ({query}) TO '{}' {options}", target.display());
        assert_mentions(run(&context, &copy).await.unwrap_err(), &[cause]);
        assert!(!target.exists());
    }
}

#[tokio::test]
async fn a_table_from_register_parquet_gets_marked_files_too() {
    let folder = tempfile::tempdir().unwrap();
    let context = session(false);
    let legacy = ReadOptions::new().with_datetime_rebase_mode(parquet_rebase::RebaseMode::Legacy);
    parquet_rebase::datafusion::register(&context, legacy).unwrap();
    let file = store(&batch([("day", days([HYBRID_DAY]))]), unmarked());
    put(&folder.path().join("f.parquet"), &file);
    context
        .register_parquet(
            "t",
            format!("{}/", folder.path().display()),
            Default::default(),
        )
        .await
        .unwrap();
    run(&context, "INSERT INTO t VALUES (DATE '0001-01-01')")
        .await
        .unwrap();
    assert_result_mentions(
        &context,
        "SELECT day, count(*) FROM t GROUP BY day",
        "| 0001-01-01 | 2 ",
    )
    .await;
}
