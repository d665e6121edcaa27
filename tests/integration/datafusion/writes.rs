use super::*;

fn only_file(folder: &Path) -> Bytes {
    let [entry] = Vec::from_iter(folder.read_dir().unwrap())
        .try_into()
        .unwrap();
    std::fs::read(entry.unwrap().path()).unwrap().into()
}

#[tokio::test]
async fn copy_and_insert_write_legacy_or_corrected_files() {
    let (folder, context) = (tempfile::tempdir().unwrap(), rebasing_session(false));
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
    assert_eq!(
        (
            numbers(&read_plain(&legacy)["at"])[0],
            footer_key(&legacy, "timeZone").unwrap()
        ),
        (Some(HYBRID_MICROS), LOS_ANGELES.to_owned())
    );
    run(&context, &copy("corrected", "")).await.unwrap();
    assert_eq!(
        read_plain(&only_file(&folder.path().join("corrected"))).columns(),
        read_with(&load(source), in_los_angeles())
            .unwrap()
            .columns()
    );

    let table = format!(
        "(day DATE, p INT) STORED AS PARQUET PARTITIONED BY (p) LOCATION '{}/new/'",
        folder.path().display()
    );
    run(
        &context,
        &format!("CREATE EXTERNAL TABLE new {table} OPTIONS (datetime_rebase_mode 'legacy', time_zone 'UTC')"),
    )
    .await
    .unwrap();
    run(&context, "INSERT INTO new VALUES ('0001-01-01', 7)")
        .await
        .unwrap();
    assert_eq!(
        values(&read_plain(&only_file(&folder.path().join("new/p=7")))["day"]),
        [i64::from(HYBRID_DAY)]
    );
    assert_mentions(
        run(&context, "SELECT * FROM new").await.unwrap(),
        &["| 0001-01-01 | 7 |"],
    );
}

#[tokio::test]
async fn a_failed_write_leaves_no_file() {
    let (folder, context) = (tempfile::tempdir().unwrap(), rebasing_session(false));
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
        assert_mentions(
            run(
                &context,
                &format!("COPY ({query}) TO '{}' {options}", target.display()),
            )
            .await
            .unwrap_err(),
            &[cause],
        );
        assert!(!target.exists());
    }
}

#[tokio::test]
async fn a_table_from_register_parquet_gets_marked_files_too() {
    let (folder, context) = (tempfile::tempdir().unwrap(), session(false));
    let legacy = ReadOptions::new().with_datetime_rebase_mode(parquet_rebase::RebaseMode::Legacy);
    parquet_rebase::datafusion::register(&context, legacy).unwrap();
    put(
        &folder.path().join("f.parquet"),
        &store(&batch([("day", days([HYBRID_DAY]))]), unmarked()),
    );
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
    assert_mentions(
        run(&context, "SELECT day, count(*) FROM t GROUP BY day")
            .await
            .unwrap(),
        &["| 0001-01-01 | 2 "],
    );
}
