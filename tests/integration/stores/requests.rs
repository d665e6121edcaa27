//! How many requests a job takes, and for how many bytes.

use parquet_rebase::parquet::file::properties::EnabledStatistics;

use super::*;

#[test]
fn a_file_that_statistics_clear_takes_one_request() {
    let lake = Lake::new();
    let rows = batch([("day", days(0..50_000))]);
    let file = store(&rows, legacy_in("UTC").set_dictionary_enabled(false));
    for number in 0..30 {
        lake.put(&format!("t/{number:02}"), file.clone());
    }

    let mut seen = Vec::new();
    let dataset = lake.open("s3://lake/t").unwrap();
    let inspected = dataset.inspect_all(|file, report| {
        assert!(!report?.is_affected());
        seen.push(file.path().to_owned());
        Ok::<(), Error>(())
    });
    inspected.unwrap();
    assert!(seen.is_sorted() && seen.len() == 30);
    assert_eq!(lake.take_gets().len(), 30);
}

#[test]
fn a_scan_fetches_each_byte_once_and_neighbours_together() {
    let lake = Lake::new();
    let file = legacy_file(100_000);
    lake.put("t/a", file.clone());
    assert_eq!(
        lake.scan("s3://lake/t", ScanOptions::new())
            .unwrap()
            .columns(),
        read(&file).columns()
    );
    let gets = lake.take_gets();
    assert_eq!(gets.len(), 2, "{gets:?}");
    // The end of the data comes with the footer too.
    assert!(gets[0].bytes + gets[1].bytes <= file.len() as u64 + (64 << 10));

    lake.scan("s3://lake/t", ScanOptions::new().with_columns(["id"]))
        .unwrap();
    let for_data = lake.take_gets()[1].bytes;
    assert!((400_000..401_000).contains(&for_data), "{for_data}");
}

#[test]
fn a_long_footer_takes_two_requests_and_is_not_fetched_again() {
    let lake = Lake::new();
    let rows = batch([("id", ints(0..3000))]);
    let properties = unmarked()
        .set_max_row_group_row_count(Some(1))
        .set_statistics_enabled(EnabledStatistics::Chunk);
    lake.put("t/a", store(&rows, properties));
    let none = ScanOptions::new().with_predicate(Column::new("id").lt(0));
    assert_eq!(lake.scan("s3://lake/t", none).unwrap().num_rows(), 0);
    assert_eq!(lake.take_gets().len(), 2);
}

#[test]
fn a_point_filter_reads_one_page_of_each_column() {
    let lake = Lake::new();
    lake.put("t/a", legacy_file(1_000_000));
    let point = ScanOptions::new().with_predicate(Column::new("id").eq(123_456));
    let found = lake.scan("s3://lake/t", point).unwrap();
    assert_eq!(values(&found["day"]), [i64::from(PROLEPTIC_DAY)]);
    // A page has 20,480 rows, and the footer comes with 64 KiB.
    let bytes: u64 = lake.take_gets().iter().map(|get| get.bytes).sum();
    assert!(bytes < 20_480 * 12 + 70_000, "{bytes}");
}

#[test]
fn a_filter_on_partitions_opens_no_file_of_another() {
    let lake = Lake::new();
    lake.put("t/p=1/a", legacy_file(1))
        .put("t/p=2/a", legacy_file(2));
    lake.put(
        "t/p=007/a",
        store(&batch([("added", ints([5]))]), unmarked()),
    );
    let keys_read = |predicate, rows| {
        let found = lake.scan("s3://lake/t", ScanOptions::new().with_predicate(predicate));
        assert_eq!(found.unwrap().num_rows(), rows);
        let mut keys: Vec<String> = lake.take_gets().into_iter().map(|get| get.key).collect();
        keys.sort();
        keys.dedup();
        keys
    };

    // One value that is no plain number keeps the column text, though its file is left out.
    let second = || Column::new("p").eq("2");
    assert_eq!(
        keys_read(second().and(Column::new("id").gt(0)), 1),
        ["t/p=2/a"]
    );
    assert_eq!(
        keys_read(
            !(Column::new("p").not_eq("2").or(Column::new("id").gt(0))),
            1
        ),
        ["t/p=2/a"]
    );
    assert_eq!(keys_read(second().or(Column::new("id").eq(0)), 3).len(), 3);
    assert_eq!(
        keys_read(second().and(Column::new("added").is_null()), 2).len(),
        3
    );
    assert_eq!(keys_read(Column::new("p").eq("9"), 0).len(), 1);
}

#[test]
fn a_large_file_is_copied_in_pieces_and_a_second_run_reads_footers_alone() {
    let lake = Lake::new();
    let file = legacy_file(1_500_000);
    lake.put("in/a", file.clone());
    lake.convert(&to_corrected()).unwrap();
    assert_is_corrected(&lake.tree("out")["a"], 1_500_000);
    let gets = lake.take_gets();
    assert!(
        gets.len() < 15 && gets.iter().all(|get| get.bytes <= 4 << 20),
        "{gets:?}"
    );
    assert!(gets.iter().map(|get| get.bytes).sum::<u64>() < file.len() as u64 + 200_000);

    assert_eq!(lake.convert(&to_corrected()).unwrap().already_done, 1);
    assert_eq!(lake.take_gets().len(), 2);
}

#[test]
fn the_other_partitions_give_their_columns_only_on_request() {
    let lake = Lake::new();
    lake.put("t/p=1/a", legacy_file(1))
        .put("t/p=2/a", store(&batch([("added", ints([5]))]), unmarked()));
    for merges in [false, true] {
        let dataset = lake.open("s3://lake/t").unwrap().with_merge_schema(merges);
        let rows = collect(
            dataset
                .scan(ScanOptions::new().with_predicate(Column::new("p").eq(1)))
                .unwrap(),
        );
        assert_eq!(rows.unwrap().column_by_name("added").is_some(), merges);
    }
}
