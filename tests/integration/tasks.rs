//! Conversions and scans whose pieces travel as text, as they do to the workers of a cluster.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use parquet_rebase::__private::Successors;
use parquet_rebase::dataset::{
    ConvertOptions, ConvertPlan, ConvertSummary, ConvertTask, Dataset, Outcome, ScanOptions, Shard,
    StorageOptions, TaskReport,
};
use parquet_rebase::{ErrorKind, ReadOptions, WriteOptions};
use tempfile::TempDir;

use crate::support::*;

const MANY: NonZeroUsize = NonZeroUsize::new(100).unwrap();
const NAMES: [&str; 3] = ["a/p=1/0", "a/p=2/0", "b/0"];

/// Two tables in `in`, whose files each hold one 0001-01-01 in the hybrid calendar.
fn warehouse() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let file = store(
        &batch([("day", days([HYBRID_DAY]))]),
        legacy_in(LOS_ANGELES),
    );
    for name in NAMES {
        put(&folder.path().join("in").join(name), &file);
    }
    put(&folder.path().join("in/a/_SUCCESS"), b"");
    folder
}

fn put(path: &Path, contents: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}

fn stored_day(path: PathBuf) -> i32 {
    let rows = read_plain(&std::fs::read(path).unwrap().into());
    values(&rows["day"])[0].try_into().unwrap()
}

fn options() -> ConvertOptions {
    ConvertOptions::new(WriteOptions::new())
}

fn plan_mirror(folder: &TempDir, options: &ConvertOptions) -> ConvertPlan<fn(&Path, &Outcome)> {
    let dataset = Dataset::open([folder.path().join("in")]).unwrap();
    dataset
        .plan_convert(
            folder.path().join("out"),
            options,
            (|_, _| {}) as fn(&Path, &Outcome),
        )
        .unwrap()
}

fn on_worker(task: &ConvertTask) -> TaskReport {
    let task: ConvertTask = task.to_string().parse().unwrap();
    task.run(&StorageOptions::new())
        .unwrap()
        .to_string()
        .parse()
        .unwrap()
}

/// Runs each task twice, and records the second report first, as if the first worker had been given up for dead.
fn run_twice(mut plan: ConvertPlan<impl FnMut(&Path, &Outcome)>) -> ConvertSummary {
    while let Some(tasks) = plan.next_tasks(MANY).unwrap() {
        for task in tasks.iter().rev() {
            let late = on_worker(task);
            plan.record(&on_worker(task)).unwrap();
            plan.record(&late).unwrap();
        }
    }
    plan.finish().unwrap()
}

#[test]
fn tasks_of_a_mirror_may_run_twice() {
    let folder = warehouse();
    let summary = run_twice(plan_mirror(&folder, &options()));
    assert_eq!(
        (summary.converted, summary.already_done, summary.failed),
        (0, 3, 0)
    );
    for name in NAMES {
        assert_eq!(
            stored_day(folder.path().join("out").join(name)),
            PROLEPTIC_DAY
        );
    }
    assert!(folder.path().join("out/a/_SUCCESS").exists());
    assert!(folder.path().join("out/_SUCCESS").exists());
}

#[test]
fn the_task_of_a_single_file_may_run_twice() {
    let folder = warehouse();
    let output = folder.path().join("single");
    let dataset = Dataset::open([folder.path().join("in/b/0")]).unwrap();
    let summary = run_twice(
        dataset
            .plan_convert(&output, &options(), |_, _| {})
            .unwrap(),
    );
    assert_eq!((summary.already_done, summary.failed), (1, 0));
    assert_eq!(stored_day(output), PROLEPTIC_DAY);
}

#[test]
fn tasks_of_a_repair_may_run_twice() {
    let folder = warehouse();
    let backup = folder.path().join("backup");
    let dataset = Dataset::open([folder.path().join("in")]).unwrap();
    let summary = run_twice(
        dataset
            .plan_convert_in_place(Some(&backup), &options(), |_, _| {})
            .unwrap(),
    );
    assert_eq!((summary.already_done, summary.failed), (3, 0));
    for name in NAMES {
        assert_eq!(
            stored_day(folder.path().join("in").join(name)),
            PROLEPTIC_DAY
        );
        assert_eq!(stored_day(backup.join(name)), HYBRID_DAY);
    }
}

#[test]
fn a_plan_does_not_finish_without_every_report() {
    let folder = warehouse();
    let mut plan = plan_mirror(&folder, &options());
    let tasks = plan.next_tasks(MANY).unwrap().unwrap();
    assert_eq!(tasks.len(), 3);
    plan.record(&on_worker(&tasks[0])).unwrap();
    plan.record(&on_worker(&tasks[1])).unwrap();
    assert!(folder.path().join("out/a/_SUCCESS").exists());

    // The same file in another plan is no substitute.
    let other_folder = warehouse();
    let mut other_plan = plan_mirror(&other_folder, &options());
    let other_tasks = other_plan.next_tasks(MANY).unwrap().unwrap();
    plan.record(&on_worker(&other_tasks[2])).unwrap();
    assert_mentions(plan.finish().unwrap_err(), &["b/0", "no report"]);
    assert!(!folder.path().join("out/_SUCCESS").exists());
}

#[test]
fn a_worker_takes_back_the_marker_of_a_table_that_it_changes() {
    let folder = warehouse();
    plan_mirror(&folder, &options()).finish().unwrap();
    let marker = folder.path().join("out/a/_SUCCESS");
    std::fs::remove_file(folder.path().join("out/a/p=1/0")).unwrap();

    let mut plan = plan_mirror(&folder, &options());
    let tasks = plan.next_tasks(NonZeroUsize::MIN).unwrap().unwrap();
    let report = on_worker(&tasks[0]);
    assert!(!marker.exists());
    plan.record(&report).unwrap();
    assert!(marker.exists());
}

#[test]
fn an_output_that_has_gone_since_its_report_holds_back_the_marker() {
    let folder = warehouse();
    let mut plan = plan_mirror(&folder, &options());
    let report = on_worker(&plan.next_tasks(NonZeroUsize::MIN).unwrap().unwrap()[0]);
    std::fs::remove_file(folder.path().join("out/b/0")).unwrap();
    assert_mentions(plan.record(&report).unwrap_err(), &["out/b/0", "removed"]);
    assert!(plan.finish().is_err());
    assert!(!folder.path().join("out/_SUCCESS").exists());
}

#[test]
fn a_task_that_outlives_its_plan_writes_nothing() {
    let folder = warehouse();
    let tasks = plan_mirror(&folder, &options())
        .next_tasks(MANY)
        .unwrap()
        .unwrap();
    let error = tasks[0].run(&StorageOptions::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 0);
}

#[test]
fn twins_of_a_task_that_run_at_once_both_succeed() {
    for in_place in [false, true] {
        let folder = warehouse();
        let dataset = Dataset::open([folder.path().join("in")]).unwrap();
        let other = folder.path().join("other");
        let ignore: fn(&Path, &Outcome) = |_, _| {};
        let planned = match in_place {
            true => dataset.plan_convert_in_place(Some(&other), &options(), ignore),
            false => dataset.plan_convert(&other, &options(), ignore),
        };
        let mut plan = planned.unwrap();
        while let Some(tasks) = plan.next_tasks(MANY).unwrap() {
            for task in &tasks {
                let reports = std::thread::scope(|scope| {
                    [(); 2]
                        .map(|()| scope.spawn(|| on_worker(task)))
                        .map(|twin| twin.join().unwrap())
                });
                for report in reports {
                    assert!(!report.to_string().contains("Failed"), "{report}");
                    plan.record(&report).unwrap();
                }
            }
        }
        assert_eq!(plan.finish().unwrap().failed, 0);
    }
}

#[test]
fn what_a_killed_worker_left_is_cleared_away() {
    let folder = warehouse();
    let plan = plan_mirror(&folder, &options());
    let left = folder.path().join("out/b/.parquet-rebase-killed.tmp");
    put(&left, b"half a file");
    run_twice(plan);
    assert!(!left.exists());
}

#[test]
fn shards_scan_with_the_columns_and_types_of_the_whole() {
    let folder = tempfile::tempdir().unwrap();
    let narrow = batch([("day", days([HYBRID_DAY]))]);
    let wide = batch([("day", days([HYBRID_DAY])), ("added", ints([7]))]);
    put(
        &folder.path().join("p=1/0"),
        &store(&narrow, legacy_in(LOS_ANGELES)),
    );
    put(
        &folder.path().join("p=x/q=2/0"),
        &store(&wide, legacy_in(LOS_ANGELES)),
    );
    let dataset = Dataset::open([&folder]).unwrap();
    let whole = collect(dataset.scan(ScanOptions::new()).unwrap()).unwrap();

    let shards = dataset.with_fixed_schema().unwrap().shards(MANY).unwrap();
    assert_eq!(shards.len(), 2);
    for (row, shard) in shards.iter().enumerate() {
        let shard: Shard = shard.to_string().parse().unwrap();
        let opened = shard.open(&StorageOptions::new()).unwrap();
        let rows = collect(opened.scan(ScanOptions::new()).unwrap()).unwrap();
        assert_eq!(rows, whole.slice(row, 1));
        assert_eq!(values(&rows["day"]), [i64::from(PROLEPTIC_DAY)]);
        assert_mentions(
            opened
                .convert_in_place(None, &options(), |_, _| {})
                .unwrap_err(),
            &["all files"],
        );
    }
}

#[test]
fn what_cannot_travel_is_refused() {
    let folder = warehouse();
    let dataset = Dataset::open([folder.path().join("in")]).unwrap();
    let text = dataset.shards(MANY).unwrap()[0].to_string();
    let of_other_release = text.replace(env!("CARGO_PKG_VERSION"), "0.0.1");
    assert_mentions(
        of_other_release.parse::<Shard>().unwrap_err(),
        &["0.0.1", "same release"],
    );
    assert_eq!(
        text.parse::<ConvertTask>().unwrap_err().kind(),
        ErrorKind::InvalidOption
    );

    let guessing = ReadOptions::new().with_fallback_time_zone(zone(LOS_ANGELES), || {});
    assert_mentions(
        dataset
            .with_rebase_options(guessing)
            .shards(MANY)
            .unwrap_err(),
        &["fallback", "time_zone"],
    );
}

#[test]
fn a_plan_takes_the_markers_back_before_it_removes_or_writes_anything() {
    let folder = warehouse();
    let exists = |name: &str| folder.path().join(name).exists();
    plan_mirror(&folder, &options()).finish().unwrap();
    drop(plan_mirror(&folder, &options()));
    assert_eq!(
        (exists("out/_SUCCESS"), exists("out/a/_SUCCESS")),
        (false, true)
    );

    std::fs::remove_file(folder.path().join("in/a/p=1/0")).unwrap();
    drop(plan_mirror(&folder, &options().with_sync(true)));
    assert!(!exists("out/a/p=1/0") && !exists("out/a/_SUCCESS"));
    assert!(exists("out/a/p=1"), "the input still has this partition");
}

#[test]
fn a_table_that_gains_a_file_gets_no_marker_and_the_others_do() {
    let folder = warehouse();
    put(&folder.path().join("in/b/_SUCCESS"), b"");
    let plan = plan_mirror(&folder, &options());
    put(&folder.path().join("in/a/p=1/late"), b"rows");
    assert_eq!(plan.finish().unwrap().failed, 1);
    let markers = ["a/_SUCCESS", "b/_SUCCESS", "_SUCCESS"]
        .map(|name| folder.path().join("out").join(name).exists());
    assert_eq!(markers, [false, true, false]);
}

#[test]
fn only_a_run_that_writes_clears_temporary_files_away() {
    let folder = warehouse();
    let backup = folder.path().join("saved");
    let left =
        ["in/b", "saved/b"].map(|name| folder.path().join(name).join(".parquet-rebase-killed.tmp"));
    for is_dry_run in [true, false] {
        let dataset = Dataset::open([folder.path().join("in")]).unwrap();
        let options = options().with_dry_run(is_dry_run);
        let mut plan = dataset
            .plan_convert_in_place(Some(&backup), &options, |_, _| {})
            .unwrap();
        while let Some(tasks) = plan.next_tasks(MANY).unwrap() {
            for path in &left {
                put(path, b"half a file");
            }
            for task in tasks {
                plan.record(&on_worker(&task)).unwrap();
            }
        }
        assert_eq!(left.each_ref().map(|path| path.exists()), [is_dry_run; 2]);
    }
}

#[test]
fn a_successor_is_done_if_its_twin_wrote_it_and_never_replaces_another_file() {
    let folder = warehouse();
    let dataset = Dataset::open([folder.path().join("in/a")]).unwrap();
    let run = |names: [&str; 2], options: ConvertOptions| {
        let locations = names.map(|name| folder.path().join(name)).to_vec();
        let successors = Successors {
            locations,
            name_mapping: r#"[{"field-id": 1, "names": ["day"]}]"#.to_owned(),
            is_zoneless: false,
        };
        let summary = run_twice(successors.plan(&dataset, &options, |_, _| {}).unwrap());
        (summary.already_done, summary.failed)
    };
    let with_other_options = ConvertOptions::new(WriteOptions::new().with_allow_truncation(true));
    assert_eq!(run(["x", "y"], options()), (2, 0));
    assert_eq!(run(["x", "y"], with_other_options), (0, 2));
    assert_eq!(stored_day(folder.path().join("x")), PROLEPTIC_DAY);
}
